"""Threads and an event loop that take turns, on a clock that moves only when told to.

One thing runs at a time, in a fixed order. So rest is known, and a test replays alike.
"""

import asyncio
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any


class Loop(asyncio.SelectorEventLoop):
    elapsed = 0.0
    _ready: deque[asyncio.Handle]
    _scheduled: list[asyncio.TimerHandle]

    def time(self) -> float:
        return self.elapsed

    def turn(self) -> bool:
        """Run what is ready, if anything is."""
        due = any(x.when() <= self.elapsed + 1e-6 and not x.cancelled() for x in self._scheduled)
        if not (self._ready or due):
            return False
        self.elapsed += 1e-6 * due  # Or rounding could leave a timer all but due for ever.
        self.stop()
        self.run_forever()
        return True


class _Turn:
    """A thread's leave to run until it next waits for the kit, or ends."""

    def __init__(self) -> None:
        self.begun, self.over = threading.Event(), threading.Event()

    def give(self, patience: float | None = None) -> None:
        self.begun.set()
        self.over.wait(patience)


class Turns:
    def __init__(self) -> None:
        self.loop = Loop()
        asyncio.set_event_loop(self.loop)
        self.eager = False
        """Whether a pool's work begins at once, and not when its submitter has finished."""
        self._waiting: deque[_Turn] = deque()
        self._own = threading.local()
        self._busy: Counter[ThreadPoolExecutor] = Counter()
        self._queued: list[tuple[ThreadPoolExecutor, Callable[[], None]]] = []

    def settle(self) -> None:
        while self._waiting or self.loop.turn():
            if self._waiting:
                self._waiting.popleft().give()

    def start(self, work: Callable[[], Any], at_once: bool = False) -> Future[Any]:
        """On a thread of its own, when its turn comes."""
        future, turn = Future[Any](), _Turn()

        def run() -> None:
            self._take(turn)
            _fulfil(future, work)
            self._own.turn.over.set()

        self._waiting.append(turn)
        threading.Thread(target=run, daemon=True).start()
        if at_once:
            turn.give(patience=1)  # It may need a lock that its submitter holds.
        return future

    def wait(self, future: Future[Any]) -> Any:
        """From such a thread: give up the turn until the future is done."""
        turn = _Turn()
        future.add_done_callback(lambda _: self._waiting.append(turn))
        self._own.turn.over.set()
        self._take(turn)
        return future.result()

    def _take(self, turn: _Turn) -> None:
        turn.begun.wait()
        self._own.turn = turn

    def submit(self, pool: ThreadPoolExecutor, work: Callable[[], Any]) -> Future[Any]:
        """What the pool would do, but taking turns."""
        future = Future[Any]()

        def run() -> None:
            _fulfil(future, work)
            self._busy[pool] -= 1
            self._fill()

        self._queued.append((pool, run))
        self._fill()
        return future

    def _fill(self) -> None:
        for pool, run in list(self._queued):
            if self._busy[pool] < pool._max_workers and (pool, run) in self._queued:
                self._queued.remove((pool, run))
                self._busy[pool] += 1
                self.start(run, self.eager)


def _fulfil(future: Future[Any], work: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
