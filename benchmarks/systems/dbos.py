"""DBOS on SQLite in WAL mode. A task is a workflow with no steps, on a queue."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dbos import DBOS, DBOSClient
from sqlalchemy import create_engine

from benchmarks.systems import Tally, instants, wal_url
from benchmarks.trial import Span, expect, timed

tally = Tally()
POLL = 0.001


def job(due: float) -> None:
    tally.add(time.time() - due)


@contextmanager
def _launched(folder: Path) -> Iterator[Any]:
    """Gives a client. Nothing runs until the queue is registered."""
    url = wal_url(folder)
    DBOS(config={"name": "bench", "system_database_url": url, "log_level": "ERROR"})
    DBOS.workflow(name="job")(job)
    DBOS.launch()
    client = DBOSClient(system_database_url=url)
    try:
        yield client
    finally:
        client.destroy()
        DBOS.destroy()


def _options(at: float) -> Any:
    wait = at - time.time()
    delay = {"delay_seconds": wait} if wait > 0 else {}
    return {"workflow_name": "job", "queue_name": "due", **delay}


def _store_all(client: Any, folder: Path, times: list[float]) -> None:
    with create_engine(wal_url(folder)).begin() as connection:
        for at in times:
            client.enqueue_in_transaction(connection, _options(at), at)


def _work(count: int, at_a_time: int) -> None:
    tally.goal = count
    DBOS.register_queue("due", worker_concurrency=at_a_time, polling_interval_sec=POLL)
    tally.wait()


def prepare(folder: Path, count: int) -> None:
    with _launched(folder) as client:
        _store_all(client, folder, [time.time()] * count)


def run(folder: Path, count: int, at_a_time: int) -> Span:
    """Timed from its first job, since it takes up to a second to notice a new queue."""
    with _launched(folder):
        _, ended = timed(lambda: _work(count, at_a_time))
    return tally.first, ended


def add(folder: Path, count: int) -> Span:
    at = time.time() + 3600
    with _launched(folder) as client:
        span = timed(lambda: [client.enqueue(_options(at), at) for _ in range(count)])
        expect("workflows", len(client.list_workflows(load_input=False)), count)
    return span


def add_all(folder: Path, count: int) -> Span:
    with _launched(folder) as client:
        span = timed(lambda: _store_all(client, folder, [time.time() + 3600] * count))
        expect("workflows", len(client.list_workflows(load_input=False)), count)
    return span


def lateness(folder: Path, count: int, gap: float) -> list[float]:
    with _launched(folder) as client:
        _store_all(client, folder, instants(count, gap))
        _work(count, 10)
    return tally.values
