"""Stands in for the scheduler: makes its calls in its order, and keeps what the runtime says."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

from samethread.runtime import Completion, Job, Report, Runtime

PATIENCE = 60.0
"""Seconds to wait for something that must happen. Only a failing test waits this long."""


async def until(condition: Callable[[], object], what: str) -> None:
    """Wait for a condition that another thread or process may bring about."""
    deadline = asyncio.get_running_loop().time() + PATIENCE
    while not condition():
        assert asyncio.get_running_loop().time() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.01)


class Driver:
    """A `Listener` that also calls the runtime."""

    def __init__(self, runtime: Runtime, workspace: str = "") -> None:
        self.runtime = runtime
        self.workspace = workspace
        self.completions: list[Completion] = []
        self.reports: list[tuple[str, str, Report]] = []
        self.stops: list[tuple[str, str | None]] = []
        self.order: list[Completion | Report] = []
        runtime.listener = self

    def completed(self, completion: Completion) -> None:
        asyncio.get_running_loop()  # Raises when called from another thread.
        self.completions.append(completion)
        self.order.append(completion)

    def reported(self, run: str, conversation: str, report: Report) -> bool:
        asyncio.get_running_loop()
        self.reports.append((run, conversation, report))
        self.order.append(report)
        return True

    def stopped(self, reason: str, run: str | None = None) -> None:
        self.stops.append((reason, run))

    def job(self, **fields: Any) -> Job:
        return Job(**{"task": "task", "run": str(uuid4()), "workspace": self.workspace, **fields})

    async def load(self, job: Job, conversation: str) -> None:
        await self.runtime.lookup(job, conversation)
        await self.runtime.resume(job, conversation, self.runtime.settings().tools)

    async def begin(self, job: Job, text: str, conversation: str | None = None) -> tuple[str, str]:
        """Start a turn, in a new conversation if none is given. Returns conversation and turn."""
        if conversation is not None:
            await self.load(job, conversation)
            return conversation, await self.runtime.start(job, conversation, text)
        created = await self.runtime.create(job, "Morning digest", self.runtime.settings())
        _, turn = await asyncio.gather(
            self.runtime.group(job, created), self.runtime.start(job, created, text)
        )
        return created, turn

    def ended(self, conversation: str, turn: str) -> Completion | None:
        ours = (c for c in self.completions if (c.conversation, c.turn) == (conversation, turn))
        return next(ours, None)

    async def completion(self, conversation: str, turn: str) -> Completion:
        await until(lambda: self.ended(conversation, turn) or self.stops, "the turn's completion")
        completion = self.ended(conversation, turn)
        assert completion, f"the runtime stopped: {self.stops}"
        return completion

    async def run(self, text: str, conversation: str | None = None, **fields: Any) -> Completion:
        """One whole run, released however it ends. `fields` are those of its `Job`."""
        job = self.job(**fields)
        try:
            return await self.completion(*await self.begin(job, text, conversation))
        finally:
            await self.runtime.release(job)


@asynccontextmanager
async def driving(runtime: Runtime, workspace: str = "") -> AsyncIterator[Driver]:
    """Drive the runtime, and close it afterwards."""
    try:
        yield Driver(runtime, workspace)
    finally:
        await runtime.close()
