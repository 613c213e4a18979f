"""One run's hold on one thread."""

import asyncio
from contextlib import suppress

from samethread.agents.codex import settings, threads
from samethread.agents.codex.rpc import Connection, Json, Refused, Unanswered
from samethread.agents.codex.turn import Turn
from samethread.runtime import Busy, Failed, Job, Listener, NotEligible, Uncertain

BAD_REQUEST = (-32600, -32602)
POLL_SECONDS = 0.2


class Session:
    """A run in a process that serves nobody else, so everything that it asks is ours to deny."""

    def __init__(self, server: Connection, job: Job, listener: Listener) -> None:
        self.server, self.job, self.turn = server, job, Turn(job, listener)
        self._listener = listener
        self._early: list[Json] | None = None
        """Messages that came after the request for the turn, and before its id was known."""
        self._requested = False
        """Whether we asked for a turn and were not refused, even if no receipt came."""
        self._queue_runs = False
        """Codex goes on to a queued message after any turn that was not interrupted."""
        server.heard, server.lost = self._heard, self._lost

    async def create(self, title: str, folder: str, model: str | None) -> str:
        params = await settings.for_thread(self.server, self.job, folder)
        started = await self.server.call("thread/start", model=model, **params)
        thread: str = started["thread"]["id"]
        # Naming is also what saves a thread that has no turn yet.
        await self.server.call("thread/name/set", threadId=thread, name=title)
        await self._loaded(thread)
        return thread

    async def resume(self, thread: str) -> None:
        # Loading a thread runs what the user has queued in it, so look first.
        record = await threads.idle(self.server, thread)
        folder = self.job.workspace or record["cwd"]
        params = await settings.for_thread(self.server, self.job, folder)
        await threads.ask(self.server, "thread/resume", thread, excludeTurns=True, **params)
        await self._loaded(thread)

    async def _loaded(self, thread: str) -> None:
        if self.job.access == "read":
            await settings.seal(self.server, thread)
        self.turn.thread = thread

    async def start(self, text: str) -> str:
        """Call it with the queue frozen. If that is empty, no turn can begin after the check."""
        await threads.idle(self.server, self.turn.thread)
        if await threads.in_a_turn(self.server, self.turn.thread):
            raise Busy("the thread is in the middle of a turn")
        return await self._request(settings.for_turn(self.job, text))

    async def _request(self, params: Json) -> str:
        early: list[Json] = []
        self._early, self._requested = early, True
        try:
            receipt = await self.server.call("turn/start", threadId=self.turn.thread, **params)
            self.turn.id = str(receipt["turn"]["id"])
        except Unanswered as error:
            raise Uncertain(str(error)) from error
        except Refused as refusal:
            if refusal.text.startswith("failed to submit turn input: ActiveTurn"):
                self._requested = False
                raise Busy("the thread is in the middle of a turn") from None
            if refusal.code in BAD_REQUEST:
                raise
            raise Uncertain(str(refusal)) from refusal
        finally:
            self._early = None
        for message in early:
            self._heard(message)
        return self.turn.id

    async def interrupt(self, turn: str) -> None:
        if self.turn.running and turn == self.turn.id:
            await self.turn.begun.wait()
            try:
                await self.server.call("turn/interrupt", threadId=self.turn.thread, turnId=turn)
            except Refused:
                if self.turn.running:  # Otherwise it just ended by itself.
                    raise

    async def close(self) -> None:
        try:
            await self._before_leaving()
        finally:
            await self.server.close()
            self.turn.begun.set()

    async def _before_leaving(self) -> None:
        """A message that the user queued may be running here. Ending the process would cut it."""
        server, thread = self.server, self.turn.thread
        if not thread or (self._requested and not self.turn.over):
            return
        with suppress(Failed, NotEligible):
            # In this order, because a message leaves the queue after its turn has begun.
            while (
                self._queue_runs and await threads.has_queued(server, thread)
            ) or await threads.in_a_turn(server, thread):
                await asyncio.sleep(POLL_SECONDS)

    def _heard(self, message: Json) -> None:
        if self._early is not None:
            self._early.append(message)
        elif "id" not in message:
            self._notified(message["method"], message.get("params") or {})
        elif self._asked_of_us(message["params"]):
            self.server.reply(message, self.turn.deny(message))

    def _notified(self, method: str, params: Json) -> None:
        if method == "turn/completed" and params["threadId"] == self.turn.thread:
            self._queue_runs = params["turn"]["status"] != "interrupted"
        self.turn.hear(method, params)

    def _asked_of_us(self, params: Json) -> bool:
        return True

    def _lost(self, reason: str) -> None:
        self.turn.begun.set()
        # Before the request nothing can have happened, and the run's next call simply fails.
        if self.turn.running or self._early is not None:
            self._listener.stopped(reason, self.job.run)
