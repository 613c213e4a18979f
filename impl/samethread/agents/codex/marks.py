"""How a tool can tell that Codex calls it for a scheduled turn.

The environment variable reaches only processes that start for the run. An MCP server that is
remote, or was already running for the user, gets the turn's metadata with each call instead.
"""

from collections.abc import Mapping

TURN_MARK = "samethread_scheduled_run"


def scheduled_call(meta: Mapping[str, object] | None) -> bool:
    """Whether the `_meta` of an MCP request comes from a scheduled Codex turn."""
    turn = (meta or {}).get("x-codex-turn-metadata")
    return isinstance(turn, Mapping) and TURN_MARK in turn
