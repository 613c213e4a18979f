"""One life of the scheduler, from its start to its crash, in a process of its own."""

import asyncio
import inspect
import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime, tzinfo
from functools import partial, wraps
from itertools import count
from pathlib import Path
from typing import Any

from samethread_adapter import lines
from samethread_adapter.turns import Turns

CRASHED, POWER_FAILED = 70, 71
_COMMANDS = "add", "enable", "disable", "run-now"


class Failed(Exception):
    """The agent failed, or the channel refused a notice."""

    void = False
    """Whether the agent is known to have done nothing."""


class _Life:
    def __init__(self, now: int, durable: bool) -> None:
        self.now, self.durable = float(now), durable
        self.turns, self.ids = Turns(), count(1)
        self.pending: dict[int, Future[str]] = {}
        self.begun: list[Future[Any] | asyncio.Future[Any]] = []
        self.cut: Any = None
        self.writes = 0

    def begin(self, method: Callable[..., Any], *args: Any) -> Future[Any] | asyncio.Future[Any]:
        """A coroutine runs on the loop, and anything else on a thread, since it may block."""
        if inspect.iscoroutinefunction(method):
            self.begun.append(self.turns.loop.create_task(method(*args)))
        else:
            self.begun.append(self.turns.start(partial(method, *args)))
        return self.begun[-1]

    def settle(self) -> None:
        self.turns.settle()
        for each in [each for each in self.begun if each.done()]:
            self.begun.remove(each)
            each.result()  # An error in the adapter must not pass for the scheduler's choice.

    def call(self, type: str, task: str, **fields: Any) -> tuple[int, Future[str]]:
        id = next(self.ids)
        lines.say(type, task=task, id=id, **fields)
        return id, self.pending.setdefault(id, Future())

    def deliver(self, wrapper: Any, message: Any) -> Future[Any] | asyncio.Future[Any] | None:
        match message:
            case {"type": "booted"}:
                self.begin(wrapper.start)
            case {"type": "ticked", "now": now, "elapsed": elapsed}:
                self.now = float(now)
                self.turns.loop.elapsed += elapsed
            case {"type": "answered", "id": id, "result": "ok"}:
                self.pending.pop(id).set_result(message["value"])
            case {"type": "answered", "id": id, "result": result}:
                error = Failed(message["value"] or result)
                error.void = result == "void"
                self.pending.pop(id).set_exception(error)
            case {"type": "add", "spec": spec}:
                return self.begin(wrapper.add, spec["name"], spec["prompt"], spec["schedule"])
            case {"type": command, "task": task} if command in _COMMANDS:
                return self.begin(getattr(wrapper, command.replace("-", "_")), task)
        return None

    def reply(self, wrapper: Any, message: Any) -> None:
        # A worker races with its submitter. A write that is lost is at its worst if it came last,
        # and one that is kept if it came first.
        self.turns.eager = bool(self.cut and not self.cut["saved"])
        self.writes, command = 0, self.deliver(wrapper, message)
        self.settle()
        # "Run now" may return only when the run is over. What is not refused by now is accepted.
        accepted = command and not (command.done() and command.result() is False)
        if self.cut:
            _power_fails(accepted=accepted)
        made, tasks = self.writes, self.begin(wrapper.tasks)
        self.settle()
        lines.say("rest", tasks=tasks.result(), accepted=accepted, writes=made)


_lives: list[_Life] = []


def run(make: Callable[[Path, str], object], message: Any, cut: Any, durable: bool) -> None:
    _lives.append(life := _Life(message["now"], durable))
    time.time = lambda: life.now
    ThreadPoolExecutor.submit = (  # type: ignore[method-assign]
        lambda pool, work, /, *args, **more: life.turns.submit(pool, partial(work, *args, **more))
    )
    wrapper, life.cut = make(Path(message["folder"]), message["zone"]), cut
    while message:
        if message["type"] == "crash":
            os._exit(CRASHED)
        elif message["type"] == "power-cut":
            life.cut = message
            lines.say("rest", tasks=[])
        else:
            life.reply(wrapper, message)
        message = lines.hear()


def _power_fails(**said: Any) -> None:
    lines.say("rest", tasks=[], **said)
    os._exit(POWER_FAILED)


# What an adapter calls.


def writes(owner: object, name: str) -> None:
    """From now on each call of this function or method is a write, at which the power may fail."""
    write = getattr(owner, name)

    @wraps(write)
    def counted(*args: Any, **more: Any) -> Any:
        life = _lives[0]
        life.writes += 1
        last = life.cut and life.cut["commit"] == life.writes
        if last and not life.cut["saved"]:
            _power_fails()
        result = write(*args, **more)
        if last:
            _power_fails()
        return result

    setattr(owner, name, counted)


def fake_datetime(*modules: Any) -> None:
    """In these modules, which did `from datetime import datetime`, `now` reads the fake clock."""
    for module in modules:
        module.datetime = _Datetime


class _AnyDatetime(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, datetime)


class _Datetime(datetime, metaclass=_AnyDatetime):
    @classmethod
    def now(cls, tz: tzinfo | None = None) -> Any:
        return datetime.fromtimestamp(time.time(), tz)


def every(seconds: float, tick: Callable[[], Any]) -> None:
    """Call `tick` now, and then so long after each time that it has returned."""
    life = _lives[0]

    async def ticking() -> None:
        while True:
            await asyncio.wrap_future(life.begin(tick))
            await asyncio.sleep(seconds)

    life.begin(ticking)


def ask(task: str, conversation: str | None = None) -> str:
    """Run the agent, and block until it answers. Raises `Failed` if it fails."""
    life = _lives[0]
    return str(life.turns.wait(life.call("prompt", task, conversation=conversation)[1]))


async def ask_async(task: str, conversation: str | None = None) -> str:
    """The same for asyncio. To cancel it is to stop the agent."""
    id, answer = _lives[0].call("prompt", task, conversation=conversation)
    try:
        return await asyncio.wrap_future(answer)
    except asyncio.CancelledError:
        lines.say("abandon", task=task, id=id)
        raise


def tell(task: str, **notice: str | None) -> None:
    """Send a notice with any of `text`, `outcome` and `record`. If notices are claimed to arrive,
    this blocks until the channel takes it, and raises `Failed` if it refuses."""
    life = _lives[0]
    _, answer = life.call("tell", task, **notice)
    if life.durable:
        life.turns.wait(answer)


async def tell_async(task: str, **notice: str | None) -> None:
    _, answer = _lives[0].call("tell", task, **notice)
    if _lives[0].durable:
        await asyncio.shield(asyncio.wrap_future(answer))
