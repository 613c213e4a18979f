"""What the local agent stores. The shapes are ours, so that no library's release strands them."""

from typing import Literal

from attrs import frozen

ECHO = "echo"
"""The name of the model that only echoes."""

Status = Literal["running", "ok", "failed", "cut"]
"""A turn is `cut` when its process died, or let go of it, before it ended."""


@frozen
class Conversation:
    id: str
    title: str
    model: str
    workspace: str
    group: str
    archived: bool
    updated: float
    turns: int
    server: str
    """The `base_url` that last answered it, or empty if none has."""


@frozen
class ToolCall:
    tool: str
    arguments: str
    """A JSON object."""
    result: str | None
    """None if the call never returned. It may still have had its effect."""


@frozen
class Turn:
    number: int
    run: str | None
    """None for the user's own turn."""
    prompt: str
    status: Status
    answer: str
    """The model's answer, or the error."""
    started: float
    ended: float | None
    input_tokens: int | None
    output_tokens: int | None
    calls: tuple[ToolCall, ...] = ()


@frozen
class Summary:
    """The model's notes on the turns from the first to `through`, which it gets in their place."""

    through: int = 0
    text: str = ""
