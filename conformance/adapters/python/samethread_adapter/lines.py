"""JSON lines to and from the kit."""

import json
import os
from typing import IO, Any

_out: list[IO[str]] = []


def take_stdout() -> None:
    """Whatever else is printed goes to stderr."""
    _out.append(os.fdopen(os.dup(1), "w", encoding="utf-8"))
    os.dup2(2, 1)


def say(type: str, **fields: Any) -> None:
    print(json.dumps({"type": type, **fields}), file=_out[0], flush=True)


def hear() -> Any:
    """None once the kit has gone. There is no buffer, of which each fork would have a copy."""
    with open(0, "rb", buffering=0, closefd=False) as stdin:
        return json.loads(stdin.readline() or "null")
