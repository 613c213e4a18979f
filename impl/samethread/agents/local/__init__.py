"""The embedded agent: conversations in SQLite, answered by an OpenAI-compatible model or echo."""

from pathlib import Path

from samethread.agents.local.agent import Local
from samethread.agents.local.records import ECHO, Conversation, ToolCall, Turn
from samethread.agents.local.store import Conversations

__all__ = ["ECHO", "Conversation", "Conversations", "Local", "ToolCall", "Turn", "echo", "local"]


def local(folder: Path) -> Local:
    """New conversations get the model in `config.toml`."""
    return Local(folder)


def echo(folder: Path) -> Local:
    """The same conversations, but new ones get a model that only echoes."""
    return Local(folder, model=ECHO)
