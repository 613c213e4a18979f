"""A small runtime that keeps the contract, with its rig. It has no files and no processes."""

import asyncio
from collections import deque
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from samethread import Busy, Completion, Failed, NotEligible, Report, Runtime, Settings
from samethread.testing import Rig, RuntimeContract


class InMemory(Runtime):
    def __init__(self, world):
        self.world = world
        self.turns = {}

    def settings(self):
        return Settings(self.world.default_model)

    async def lookup(self, job, conversation):
        state = self.world.conversations[conversation].state
        if state != "eligible":
            raise Failed(state) if state == "corrupt" else NotEligible(state)

    async def resume(self, job, conversation, tools):
        await self.lookup(job, conversation)

    async def create(self, job, title, settings):
        id = f"c{len(self.world.conversations)}"
        created = SimpleNamespace(model=settings.model, history=[], state="eligible", busy=False)
        self.world.conversations[id] = created
        return id

    async def start(self, job, conversation, text):
        found = self.world.conversations[conversation]
        if found.busy:
            raise Busy(conversation)
        found.busy = True
        found.history.append(text)
        turn = str(len(found.history))

        def ended(task):
            found.busy = False
            ok = not task.cancelled() and not task.exception()
            answer = task.result() if ok else "no answer"
            found.history.append(str(answer))
            if isinstance(answer, Report):
                self.listener.reported(job.run, conversation, answer)
            self.listener.completed(Completion(conversation, turn, ok, str(answer)))

        task = self.turns[conversation, turn] = asyncio.create_task(self.world.ask(found))
        task.add_done_callback(ended)
        return turn

    async def interrupt(self, job, conversation, turn):
        self.turns[conversation, turn].cancel()

    async def close(self):
        for task in self.turns.values():
            task.cancel()
        await asyncio.gather(*self.turns.values(), return_exceptions=True)


class World(Rig):
    def __init__(self):
        self.conversations = {}
        self.default_model = "a"
        self.script = deque()

    async def ask(self, conversation):
        self.request = conversation.model, "\n".join(conversation.history)
        reply = self.script.popleft() if self.script else "ok"
        if isinstance(reply, Exception):
            raise reply
        return await reply if isinstance(reply, asyncio.Future) else reply

    def runtime(self):
        return InMemory(self)

    def answer(self, text):
        self.script.append(text)

    def report(self, report):
        self.script.append(report)

    def fail(self):
        self.script.append(OSError())

    def hold(self):
        self.held = asyncio.Future()
        self.script.append(self.held)

    def holding(self):
        return self.held not in self.script

    def proceed(self):
        if not self.held.done():
            self.held.set_result("ok")

    def context(self):
        return self.request[1]

    def model(self):
        return self.request[0]

    def change_default_model(self):
        self.default_model = "b"

    async def retire(self, conversation, how):
        self.conversations[conversation].state = how
        return conversation

    async def corrupt(self, conversation):
        self.conversations[conversation].state = "corrupt"

    @asynccontextmanager
    async def occupy(self, conversation):
        self.conversations[conversation].busy = True
        yield
        self.conversations[conversation].busy = False


class TestInMemory(RuntimeContract):
    @pytest.fixture
    def rig(self):
        return World()
