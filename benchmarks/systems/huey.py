"""huey on SQLite in WAL mode, with `fsync` on and no results stored."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from huey import SqliteHuey

from benchmarks.systems import Tally, instants
from benchmarks.trial import Span, expect, timed

tally = Tally()
POLL = 0.01


def job(due: float) -> None:
    tally.add(time.time() - due)


def _open(folder: Path) -> tuple[Any, Any]:
    huey = SqliteHuey(filename=str(folder / "peer.db"), fsync=True, results=False)
    return huey, huey.task()(job)


def _store(huey: Any, task: Any, times: list[float]) -> None:
    """Straight into its schedule. `task.schedule` would go through the queue and a worker."""
    for at in times:
        huey.add_schedule(task.s(at, eta=datetime.fromtimestamp(at, UTC)))


def _work(huey: Any, count: int, threads: int) -> None:
    tally.goal = count
    huey.create_consumer(workers=threads, periodic=False, initial_delay=POLL, backoff=1).start()
    tally.wait()


def prepare(folder: Path, count: int) -> None:
    _store(*_open(folder), [time.time()] * count)


def run(folder: Path, count: int, at_a_time: int) -> Span:
    huey, _ = _open(folder)
    return timed(lambda: _work(huey, count, at_a_time))


def add(folder: Path, count: int) -> Span:
    huey, task = _open(folder)
    span = timed(lambda: _store(huey, task, [time.time() + 3600] * count))
    expect("tasks", huey.scheduled_count(), count)
    return span


def lateness(folder: Path, count: int, gap: float) -> list[float]:
    huey, task = _open(folder)
    _store(huey, task, instants(count, gap))
    _work(huey, count, 10)
    return tally.values
