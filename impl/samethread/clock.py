"""The scheduler's only source of time."""

import time
from collections.abc import Callable
from typing import Protocol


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
        import asyncio  # Slow to import, and only a service sets timers.

        return asyncio.get_running_loop().call_later(delay, callback)
