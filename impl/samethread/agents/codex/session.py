"""One run's hold on one thread: in a process of its own, or as a guest on the shared server."""

import asyncio
from contextlib import suppress

from samethread.agents.codex import settings, threads
from samethread.agents.codex.rpc import Connection, Json, Refused, Unanswered
from samethread.agents.codex.turn import Turn
from samethread.runtime import Busy, Failed, Job, Listener, NotEligible, Uncertain

BAD_REQUEST = (-32600, -32602)
LEAVE_SECONDS = 5
OFFLINE_NOTICES = 3
"""The shared server waits for the network for ever. Its third notice comes after about 15 s."""


class Session:
    """A run in a process that serves nobody else, so everything that it asks is ours to deny."""

    def __init__(self, server: Connection, job: Job, listener: Listener) -> None:
        self.server, self.job, self.turn = server, job, Turn(job, listener)
        self._listener = listener
        self._early: list[Json] | None = None
        """Messages that came after the request for the turn, and before its id was known."""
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
        await threads.idle(self.server, self.turn.thread)
        return await self._request(settings.for_turn(self.job, text))

    async def _request(self, params: Json) -> str:
        early: list[Json] = []
        self._early = early
        try:
            receipt = await self.server.call("turn/start", threadId=self.turn.thread, **params)
            self.turn.id = str(receipt["turn"]["id"])
        except Unanswered as error:
            raise Uncertain(str(error)) from error
        except Refused as refusal:
            if refusal.text.startswith("failed to submit turn input: ActiveTurn"):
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
        await self.server.close()
        self.turn.begun.set()

    def _heard(self, message: Json) -> None:
        if self._early is not None:
            self._early.append(message)
        elif "id" not in message:
            self._notified(message["method"], message.get("params") or {})
        elif self._asked_of_us(message["params"]):
            self.server.reply(message, self.turn.deny(message))

    def _notified(self, method: str, params: Json) -> None:
        self.turn.hear(method, params)

    def _asked_of_us(self, params: Json) -> bool:
        return True

    def _lost(self, reason: str) -> None:
        self.turn.begun.set()
        # Before the request nothing can have happened, and the run's next call simply fails.
        if self.turn.running or self._early is not None:
            self._listener.stopped(reason, self.job.run)


class Visit(Session):
    """A follow-up in a thread that the user has open. The server and the thread stay theirs."""

    def __init__(self, server: Connection, job: Job, listener: Listener) -> None:
        super().__init__(server, job, listener)
        self._starting: asyncio.Task[str] | None = None
        self._giving_up: asyncio.Task[None] | None = None
        self._offline = 0

    async def resume(self, thread: str) -> None:
        record = await threads.idle(self.server, thread)
        if record["status"]["type"] == "notLoaded":
            raise Busy("another Codex process has the thread open")
        # A loaded thread cannot be sealed: see `settings.seal`.
        if self.job.access == "read" and (
            rules := await settings.saved_rules(self.server, record["cwd"])
        ):
            raise Busy(
                f"the thread is open in Codex, where the rules in {rules[0]} could let a "
                "read-only task write; it can run once the thread is closed"
            )
        self.turn.thread = thread

    async def start(self, text: str) -> str:
        # Shielded, so that the user's settings are put back even if the run is cancelled.
        self._starting = asyncio.create_task(self._start(text))
        return await asyncio.shield(self._starting)

    async def _start(self, text: str) -> str:
        thread = self.turn.thread
        await threads.idle(self.server, thread)
        # On a loaded thread this only subscribes us, and tells us the user's settings.
        theirs = await threads.ask(self.server, "thread/resume", thread, excludeTurns=True)
        ours, back = settings.for_visit(self.job, theirs)
        turn = await self._request(settings.for_turn(self.job, text) | ours)
        try:  # An update is for later turns, and leaves ours as it began.
            await self.server.call("thread/settings/update", threadId=thread, **back)
        except Failed:
            self.turn.warn("The thread still has this task's permissions; set yours again.")
        return turn

    async def close(self) -> None:
        """Leaving stops nothing on this server, so stop what the run began."""
        self.server.lost = lambda reason: None
        try:
            with suppress(Failed, Uncertain, NotEligible, TimeoutError):
                async with asyncio.timeout(LEAVE_SECONDS):
                    if self._starting:
                        await self._starting
                        await self._stop()
                        await self._end_commands()
        finally:
            await super().close()

    async def _stop(self) -> None:
        with suppress(Failed):
            await self.interrupt(self.turn.id)

    async def _end_commands(self) -> None:
        thread, terminals = self.turn.thread, "thread/backgroundTerminals"
        for row in [r async for r in self.server.rows(f"{terminals}/list", threadId=thread)]:
            if row["itemId"] in self.turn.items:
                process = row["processId"]
                await self.server.call(f"{terminals}/terminate", threadId=thread, processId=process)

    def _notified(self, method: str, params: Json) -> None:
        super()._notified(method, params)
        if not self.turn.owns(params):
            return
        if method == "thread/tokenUsage/updated":
            self._offline = 0
        elif method == "error" and "waiting for network" in params["error"]["message"]:
            self._offline += 1
            if self._offline == OFFLINE_NOTICES:
                self.turn.given_up = "Codex cannot reach the model"
                self._giving_up = asyncio.create_task(self._stop())

    def _asked_of_us(self, params: Json) -> bool:
        """Every subscriber is asked, also about the user's own turns. Those are theirs."""
        return self.turn.owns(params) or params.get("threadId") in self.turn.children
