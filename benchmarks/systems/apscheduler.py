"""APScheduler 3 with its SQLAlchemy job store, on SQLite in WAL mode."""

import asyncio
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.schedulers.background import BackgroundScheduler

from benchmarks.systems import Tally, instants, wal_url
from benchmarks.trial import Span, expect, timed

tally = Tally()


def job(due: float) -> None:
    tally.add(time.time() - due)


async def job_on_loop(due: float) -> None:
    job(due)


def _paused(folder: Path, threads: int | None = 1) -> Any:
    """With no threads, it runs jobs on the event loop."""
    scheduler = (BackgroundScheduler if threads else AsyncIOScheduler)(
        jobstores={"default": SQLAlchemyJobStore(wal_url(folder))},
        executors={"default": ThreadPoolExecutor(threads)} if threads else {},
        job_defaults={"misfire_grace_time": None},  # Or it drops jobs that are a second late.
        timezone=UTC,
    )
    scheduler.start(paused=True)
    return scheduler


def _store(scheduler: Any, times: list[float], function: object = job) -> None:
    """One-off jobs, which it stores and runs faster than recurring ones."""
    for at in times:
        scheduler.add_job(function, "date", [at], run_date=datetime.fromtimestamp(at, UTC))


def _work(scheduler: Any, count: int) -> None:
    tally.goal = count
    scheduler.resume()
    tally.wait()


def prepare(folder: Path, count: int) -> None:
    _store(_paused(folder), [time.time()] * count)
    (folder / "loop").mkdir()
    _store(_paused(folder / "loop"), [time.time()] * count, job_on_loop)


def run(folder: Path, count: int, at_a_time: int) -> Span:
    """One at a time is on an event loop, which is faster than one thread."""
    if at_a_time == 1:
        return asyncio.run(_run_on_loop(folder / "loop", count))
    scheduler = _paused(folder, at_a_time)
    return timed(lambda: _work(scheduler, count))


async def _run_on_loop(folder: Path, count: int) -> Span:
    scheduler, began, tally.goal = _paused(folder, None), time.time(), count
    scheduler.resume()
    await asyncio.to_thread(tally.wait)
    return began, time.time()


def add(folder: Path, count: int) -> Span:
    scheduler = _paused(folder)
    span = timed(lambda: _store(scheduler, [time.time() + 3600] * count))
    expect("jobs", len(scheduler.get_jobs()), count)
    return span


def lateness(folder: Path, count: int, gap: float) -> list[float]:
    scheduler = _paused(folder, 10)
    _store(scheduler, instants(count, gap))
    _work(scheduler, count)
    return tally.values
