"""samethread and its peers, each behind the same functions. Every timed commit is synced.

prepare(folder, count)             stores tasks that are due, untimed
run(folder, count, at_a_time)      runs them, from starting the service to the last result
add(folder, count)                 stores tasks for later, with one call each
add_all(folder, count)             the same in one call, for a system that has one
lateness(folder, count, gap)       tasks `gap` seconds apart; how late each one's work began
"""

import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

from benchmarks.trial import PATIENCE, expect

LEAD = 2.0
"""Seconds in which a system stores the tasks of `lateness` and starts, before the first is due."""


def instants(count: int, gap: float) -> list[float]:
    first = time.time() + LEAD
    return [round(first + number * gap, 3) for number in range(count)]


class Tally:
    """Lets the main thread sleep until other threads have done so many jobs."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self.goal = 0
        self.first = 0.0
        """When the first job ran."""
        self._reached = threading.Event()

    def add(self, value: float) -> None:
        self.first = self.first or time.time()
        self.values.append(value)
        if len(self.values) >= self.goal:
            self._reached.set()

    def wait(self) -> None:
        expect("all jobs ran in time", self._reached.wait(PATIENCE), True)


def wal_url(folder: Path) -> str:
    """A SQLAlchemy address. WAL mode stays with the file, for whoever opens it later."""
    path = folder / "peer.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        expect("SQLite's default is FULL", db.execute("PRAGMA synchronous").fetchone(), (2,))
    return f"sqlite:///{path}"
