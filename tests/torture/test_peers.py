"""One agent or notice that misbehaves, beside a task that must go on."""

import asyncio
from contextlib import suppress

import pytest

import samethread as st
from tests.scheduler.rig import Agent


class Unprintable(st.Failed):
    def __str__(self):
        raise SystemExit


class Unheard(BaseException):
    pass


ANYTHING = [
    SystemExit(1),
    asyncio.CancelledError(),
    GeneratorExit(),
    StopAsyncIteration(),
    StopIteration(),
    MemoryError(),
    RecursionError(),
    Unheard(),
    Unprintable(),
    BaseExceptionGroup("several", [Unheard(), ValueError()]),
    st.Damaged("somebody else's store"),
    st.Failed("\ud800\0" * 100_000),
]
anything = pytest.mark.parametrize("error", ANYTHING, ids=lambda error: type(error).__name__)
CALLS = ["lookup", "resume", "create", "group", "start", "interrupt", "release", "close"]


def beside(rig, load, calls=""):
    """Three hours of the task "bad" with the agent that `load` gives. Returns its outcomes."""
    rig.add("bad", agent="bad", timeout=60, target="c" if calls in ("lookup", "resume") else "")
    rig.add("good", agent="good")
    rig.start(lambda name: rig.agent if name == "good" else load())
    for _ in range(3):
        rig.wait(3600 - rig.clock.now() % 3600)
        rig.finish("good")
        rig.wait(60)
        rig.wait(30)
        rig.other.enable("bad")
    closing = rig.spawn(rig.service.close())
    rig.wait(60)
    rig.wait(60)
    assert closing.result() is None
    assert [run.outcome for run in rig.other.runs("good")] == ["ok"] * 3
    assert {run.id for run in rig.other.runs()} == {notice.run for notice in rig.notices}
    outcomes = [run.outcome for run in rig.other.runs("bad")]
    assert len(outcomes) == 3
    return set(outcomes)


def outcome_of(call):
    """The agent ends no turn, so a run that gets as far as asking for one is uncertain."""
    return {"failed" if call in ("lookup", "resume", "create") else "uncertain"}


@anything
@pytest.mark.parametrize("call", CALLS)
def test_any_call_may_raise_anything(rig, call, error):
    bad = Agent()
    bad.faults[call] = error
    refused = call == "start" and isinstance(error, st.Failed)
    assert beside(rig, lambda: bad, call) == ({"failed"} if refused else outcome_of(call))
    assert bad.made(call)


@anything
def test_loading_an_agent_may_raise_anything(rig, error):
    def load():
        raise error

    assert beside(rig, load) == {"failed"}


@pytest.mark.parametrize("call", CALLS)
def test_any_call_may_hang_and_ignore_being_cancelled(rig, call):
    class Deaf(Agent):
        async def _call(self, name, *details):
            await super()._call(name, *details)
            while name == call and not over.is_set():
                with suppress(asyncio.CancelledError):
                    await over.wait()

    over, bad = asyncio.Event(), Deaf()
    assert beside(rig, lambda: bad, call) == outcome_of(call)
    assert bad.made(call)
    rig.loop.run(over.set)


@pytest.mark.parametrize("answer", [None, "", 7, b"id", "\ud800", "x" * 1001])
@pytest.mark.parametrize("call", ["create", "start"])
def test_an_answer_that_is_no_id_spoils_no_shared_commit(rig, call, answer):
    async def answering(*_):
        return answer

    bad = Agent()
    setattr(bad, call, answering)
    assert beside(rig, lambda: bad) == outcome_of(call)


@anything
def test_a_notice_that_makes_the_channel_raise_holds_up_no_other(rig, error):
    accepted, broken = [], {"bad"}

    async def notify(notice):
        if notice.task in broken:
            raise error
        accepted.append(notice.task)

    rig.agent.notify = notify
    rig.start()
    for name in ("bad", "good"):
        rig.add(name)
        rig.run_now(name)
        rig.finish(name)
    assert accepted == ["good"]
    broken.clear()
    rig.wait(1)
    assert accepted == ["good", "bad"] and not rig.other.undelivered()
