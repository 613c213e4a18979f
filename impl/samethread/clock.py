"""The scheduler's only source of time."""

import time
from collections.abc import Callable
from math import isfinite
from typing import Protocol
lazy import asyncio  # Slow to import, and only a service sets timers.

TICK = 0.001


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since 1970 on the wall clock, which may jump. Slots follow it."""

    def monotonic(self) -> float:
        """Elapsed seconds. Timeouts, grace periods and retries follow it."""

    def call_later(self, delay: float, callback: Callable[[], None]) -> Timer:
        """Call back on the event loop after this much elapsed time."""


class SystemClock:
    def now(self) -> float:
        return time.time_ns() // 1_000_000 / 1000  # schedules.json holds whole milliseconds.

    def monotonic(self) -> float:
        return time.monotonic()

    def call_later(self, delay: float, callback: Callable[[], None]) -> Timer:
        """Fires as soon as `now`, which moves in ticks, has moved on by the delay."""
        if isfinite(delay):
            delay -= (time.time() + delay) % TICK
        at = time.monotonic() + delay

        def punctually() -> None:
            time.sleep(max(0, at - time.monotonic()))
            callback()

        # The event loop rounds its waits up to whole milliseconds, so the last one is slept.
        return asyncio.get_running_loop().call_later(delay - TICK, punctually)
