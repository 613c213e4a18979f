"""The plumbing of an adapter for the level `basic`. docs/adapter-libraries.md is the manual.

It needs nothing but the standard library and a POSIX system.
"""

from samethread_adapter.life import (
    Failed,
    ask,
    ask_async,
    every,
    fake_datetime,
    tell,
    tell_async,
    writes,
)
from samethread_adapter.server import serve, stay_offline

__all__ = [
    "Failed",
    "ask",
    "ask_async",
    "every",
    "fake_datetime",
    "serve",
    "stay_offline",
    "tell",
    "tell_async",
    "writes",
]
