"""Messages that the user queues from another process, which Codex runs in the process of a run."""

import asyncio
import os
from contextlib import asynccontextmanager, suppress

import pytest

from samethread.agents.codex import agent, threads
from samethread.agents.codex.rpc import Connection, Refused
from samethread.runtime import Busy, Failed
from samethread.testing import driving, on_a_loop, until


@asynccontextmanager
async def with_a_thread(rig):
    async with driving(rig.runtime(), rig.workspace) as driver, rig.user() as user:
        yield driver, user, (await driver.run("first")).conversation


async def later_turns(user, thread):
    """The status and the prompts of each turn after the first."""
    page = await user.call("thread/turns/list", threadId=thread, itemsView="full")
    return [
        (turn["status"], [i["content"][0]["text"] for i in turn["items"] if "clientId" in i])
        for turn in reversed(page["data"][:-1])
    ]


async def look_at_the_queue(server, thread):
    """What Codex does by itself every ten seconds."""
    with suppress(Refused):
        await server.call("thread/queue/start", threadId=thread)


@pytest.mark.parametrize("moved_by", [None, "setting", "variable"])
@on_a_loop
async def test_a_message_queued_after_our_last_check_gets_its_own_turn(rig, monkeypatch, moved_by):
    call, queuing = Connection.call, []

    async def overtaken(server, method, **params):
        if method == "turn/start":
            queuing.append(asyncio.create_task(user.queue(thread, "theirs")))
            if (await asyncio.wait(queuing, timeout=1))[0]:
                await look_at_the_queue(server, thread)
        return await call(server, method, **params)

    if moved_by:
        (rig.home / "queue_1.sqlite").touch()  # Left from before the move.
    if moved_by == "setting":
        rig.configure({"sqlite_home": str(rig.folder)})
    elif moved_by == "variable":
        os.environ["CODEX_SQLITE_HOME"] = rig.env["CODEX_SQLITE_HOME"] = str(rig.folder)
    async with with_a_thread(rig) as (driver, user, thread):
        monkeypatch.setattr(Connection, "call", overtaken)
        rig.hold()
        job = driver.job()
        _, turn = await driver.begin(job, "ours", thread)
        await asyncio.gather(*queuing)
        rig.proceed()
        assert (await driver.completion(thread, turn)).ok
        await driver.runtime.release(job)
        turns = await later_turns(user, thread)
    assert turns == [("completed", ["ours"]), ("completed", ["theirs"])]


@on_a_loop
async def test_a_thread_with_a_queued_message_is_busy_and_keeps_it(rig):
    async with with_a_thread(rig) as (driver, user, thread):
        job = driver.job()
        await driver.load(job, thread)
        await user.queue(thread, "theirs")
        with pytest.raises(Busy):
            await driver.runtime.start(job, thread, "ours")
        await driver.runtime.release(job)
        await user.queue(thread, "and more")
        with pytest.raises(Busy, match="queued messages"):
            await driver.run("ours", thread)
        assert await threads.has_queued(user, thread)


@on_a_loop
async def test_a_queued_message_that_has_begun_is_neither_joined_nor_cut(rig, monkeypatch):
    async def lagging(server, thread):
        """The message has just left the queue, and the thread's status is still idle."""
        return {}

    monkeypatch.setattr(agent, "LEAVING_SECONDS", 0.5)
    async with with_a_thread(rig) as (driver, user, thread):
        job = driver.job()
        await driver.load(job, thread)
        rig.hold()
        await user.queue(thread, "theirs")
        await look_at_the_queue(driver.runtime._sessions[job.run].server, thread)
        with monkeypatch.context() as patch, pytest.raises(Busy):
            patch.setattr(threads, "idle", lagging)
            await driver.runtime.start(job, thread, "ours")
        released = asyncio.create_task(driver.runtime.release(job))
        with pytest.raises(Busy):
            await driver.run("the next run", thread)
        rig.proceed()
        await released
        assert await later_turns(user, thread) == [("completed", ["theirs"])]


@on_a_loop
async def test_a_message_queued_behind_an_interrupted_turn_waits_for_the_user(rig):
    async with with_a_thread(rig) as (driver, user, thread):
        rig.hold()
        job = driver.job()
        _, turn = await driver.begin(job, "ours", thread)
        await until(rig.holding, "the turn to reach the model")
        await user.queue(thread, "theirs")
        await driver.runtime.interrupt(job, thread, turn)
        await driver.completion(thread, turn)
        await driver.runtime.release(job)
        assert await later_turns(user, thread) == [("interrupted", ["ours"])]
        assert await threads.has_queued(user, thread)


@on_a_loop
async def test_a_service_that_cannot_wait_for_the_users_turn_leaves_no_process(rig):
    async with with_a_thread(rig) as (driver, user, thread):
        ours, theirs = rig.server.hold(), rig.server.hold()
        await driver.begin(driver.job(), "ours", thread)
        await user.queue(thread, "theirs")
        ours.proceed()
        await until(theirs.reached.is_set, "the user's turn to reach the model")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(driver.runtime.close(), 0.5)
    assert not rig.processes()


@on_a_loop
async def test_no_turn_is_requested_if_the_queue_cannot_be_frozen(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        job = driver.job()
        thread = await driver.runtime.create(job, "Title", driver.runtime.settings())
        (rig.home / "queue_1.sqlite").rename(rig.home / "kept-elsewhere.sqlite")
        with pytest.raises(Failed, match="keeps no queue in"):
            await driver.runtime.start(job, thread, "ours")
    assert not rig.server.requests
