"""The shipped service, with its ledger and notices, on a runtime that does nothing."""

import asyncio
import time
from pathlib import Path
from typing import Any

import samethread as st
from benchmarks.systems import instants
from benchmarks.trial import Span, expect, timed

HOUR = 3600.0
Scheduler = st.Scheduler  # It is imported on first use, and no peer's import is timed either.


class Idle(st.Runtime):
    async def lookup(self, job: st.Job, conversation: str) -> None:
        pass

    async def resume(self, job: st.Job, conversation: str, tools: Any) -> None:
        pass

    async def create(self, job: st.Job, title: str, settings: st.Settings) -> str:
        return job.task

    async def start(self, job: st.Job, conversation: str, text: str) -> str:
        done = st.Completion(conversation, job.run, True, "done")
        asyncio.get_running_loop().call_soon(self.listener.completed, done)
        return job.run


class Punctual(Idle):
    def __init__(self) -> None:
        self.late: list[float] = []

    async def start(self, job: st.Job, conversation: str, text: str) -> str:
        self.late.append(time.time() - float(text))
        return await super().start(job, conversation, text)


class Earlier(st.SystemClock):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def now(self) -> float:
        return super().now() - self.seconds


def hourly(number: int) -> st.Spec:
    return st.Spec(f"task {number}", "Do nothing.", st.Every(60, "UTC"), agent="echo")


def serve(tasks: st.Tasks, notices: int, at_a_time: int, runtime: st.Runtime | None = None) -> None:
    """Until so many successes have been announced, and the service has closed."""

    async def main() -> None:
        outcomes, done = [], asyncio.Event()

        async def notify(notice: st.Notice) -> None:
            outcomes.append(notice.outcome)
            if len(outcomes) == notices:
                done.set()

        async with Scheduler(tasks, runtime or Idle(), notify, concurrency=at_a_time):
            await done.wait()
        expect("successes", outcomes.count("ok"), notices)

    asyncio.run(main())


def prepare(folder: Path, count: int, ago: float = HOUR) -> None:
    with st.Tasks.open(folder, clock=Earlier(ago)) as tasks:
        tasks.add_all(map(hourly, range(count)))


def run(folder: Path, count: int, at_a_time: int) -> Span:
    """After `prepare` these are first runs: each also creates a conversation and binds it."""
    with st.Tasks.open(folder) as tasks:
        span = timed(lambda: serve(tasks, count, at_a_time))
        expect("the ledger", [run.outcome for run in tasks.runs(limit=count)], ["ok"] * count)
        expect("undelivered notices", tasks.count_undelivered(), 0)
    return span


def add(folder: Path, count: int) -> Span:
    with st.Tasks.open(folder) as tasks:
        span = timed(lambda: [tasks.add(hourly(number)) for number in range(count)])
        expect("tasks", tasks.count(), count)
    return span


def add_all(folder: Path, count: int) -> Span:
    with st.Tasks.open(folder) as tasks:
        span = timed(lambda: tasks.add_all(map(hourly, range(count))))
        expect("tasks", tasks.count(), count)
    return span


def lateness(folder: Path, count: int, gap: float) -> list[float]:
    """Up to the request for a turn, which is after the run and its binding have been synced."""
    runtime = Punctual()
    with st.Tasks.open(folder) as tasks:
        tasks.add_all(st.Spec("once", repr(at), st.Once(at, "UTC")) for at in instants(count, gap))
        serve(tasks, count, 10, runtime)
    return runtime.late
