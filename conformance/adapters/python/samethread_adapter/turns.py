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


class Turns:
    def __init__(self) -> None:
        self.loop = Loop()
        asyncio.set_event_loop(self.loop)
        self._waiting: deque[threading.Event] = deque()
        """Threads that can go on."""
        self._paused = threading.Semaphore(0)
        self._busy: Counter[ThreadPoolExecutor] = Counter()
        self._queued: list[tuple[ThreadPoolExecutor, Callable[[], None]]] = []

    def settle(self) -> None:
        while self._waiting or self.loop.turn():
            if self._waiting:
                self._waiting.popleft().set()
                self._paused.acquire()

    def start(self, work: Callable[[], Any]) -> Future[Any]:
        """On a thread of its own, when its turn comes."""
        future, go = Future[Any](), threading.Event()

        def run() -> None:
            go.wait()
            _fulfil(future, work)
            self._paused.release()

        self._waiting.append(go)
        threading.Thread(target=run, daemon=True).start()
        return future

    def wait(self, future: Future[Any]) -> Any:
        """From such a thread: give up the turn until the future is done."""
        go = threading.Event()
        future.add_done_callback(lambda _: self._waiting.append(go))
        self._paused.release()
        go.wait()
        return future.result()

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
            if self._busy[pool] < pool._max_workers:
                self._queued.remove((pool, run))
                self._busy[pool] += 1
                self.start(run)


def _fulfil(future: Future[Any], work: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
