"""Scheduled tasks in Codex, over its app-server protocol."""

from samethread.agents.codex.agent import Codex

__all__ = ["Codex"]
