"""Finding, naming, listing and accounting for threads."""

import asyncio
import os
import subprocess

import pytest

from samethread.agents import GROUP
from samethread.agents.codex import threads
from samethread.agents.codex.rpc import Refused
from samethread.runtime import Busy, Failed, NotEligible
from samethread.testing import driving, on_a_loop, until

UNKNOWN = "01a2d793-8b8c-7fd0-85e3-e24e380d6970"


@on_a_loop
async def test_threads_begun_together_in_a_new_home_are_named_and_share_one_section(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        done = await asyncio.gather(*(driver.run("question", task=task) for task in "abcd"))
        rows = await driver.runtime.conversations()
    assert {(row.id, row.title, row.group) for row in rows} == {
        (turn.conversation, "Morning digest", GROUP) for turn in done
    }
    async with rig.user() as user:
        sections = (await user.call("threadSection/list"))["data"]
    assert [section["name"] for section in sections].count(GROUP) == 1


@on_a_loop
async def test_the_users_later_title_and_section_stand(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        thread = (await driver.run("first")).conversation
        async with rig.user() as user:
            await user.call("thread/name/set", threadId=thread, name="Mine")
            await user.call("thread/section/move", threadId=thread, sectionId=None)
        await driver.run("second", thread)
        assert [(row.title, row.group) for row in await driver.runtime.conversations()] == [
            ("Mine", "")
        ]


@on_a_loop
async def test_the_list_has_archived_and_untitled_threads_but_no_children(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        archived = await rig.retire((await driver.run("first")).conversation, "archived")
        async with rig.user() as user:
            theirs = (await user.call("thread/start", cwd=rig.workspace))["thread"]["id"]
            await user.say(theirs, "Why is the build red?\nDetails follow.")
        await rig.retire(theirs, "child")
        rows = await driver.runtime.conversations()
    assert [(row.id, row.title, row.archived) for row in rows] == [
        (theirs, "Why is the build red?", False),
        (archived, "Morning digest", True),
    ]


@on_a_loop
async def test_a_thread_with_no_turn_yet_can_be_resumed(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        thread = await driver.runtime.create(driver.job(), "Bound", driver.runtime.settings())
    async with driving(rig.runtime(), rig.workspace) as driver:
        assert (await driver.run("first", thread)).ok


@on_a_loop
async def test_threads_that_are_not_eligible_are_found_out_before_any_turn(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        removed, archived = [(await driver.run("first")).conversation for _ in range(2)]
        rig.rollout(removed).unlink()
        await rig.retire(archived, "archived")
        job = driver.job()
        for thread in (archived, UNKNOWN, "not an id"):
            with pytest.raises(NotEligible):
                await driver.runtime.lookup(job, thread)
        with pytest.raises(NotEligible):  # Codex's index still has it.
            await driver.load(job, removed)


@pytest.mark.parametrize(
    "text", ["thread store is migrating", "no rollout found for thread id another-one"]
)
@on_a_loop
async def test_an_unrecognised_error_is_only_a_failure(text):
    class Refusing:
        async def call(self, method, **params):
            raise Refused({"code": -32600, "message": text})

    with pytest.raises(Refused, match=text):
        await threads.eligible(Refusing(), UNKNOWN)


@on_a_loop
async def test_a_thread_that_another_process_has_open_but_idle_is_busy(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        thread = (await driver.run("first")).conversation
        async with rig.user() as user:
            await user.open(thread)
            for wants_report in (False, True):
                with pytest.raises(Busy, match="another Codex process"):
                    await driver.run("second", thread, wants_report=wants_report)


@on_a_loop
async def test_a_run_waits_for_the_last_one_to_let_go(rig):
    rig.add_tool()  # Codex holds the thread while it stops its tool servers.
    async with driving(rig.runtime(), rig.workspace) as driver:
        first, second = driver.job(), driver.job()
        thread, turn = await driver.begin(first, "first")
        await driver.completion(thread, turn)
        await driver.runtime.lookup(second, thread)
        await asyncio.gather(
            driver.runtime.release(first), driver.runtime.resume(second, thread, None)
        )
        assert (await driver.completion(thread, await driver.runtime.start(second, thread, "2"))).ok


@on_a_loop
async def test_the_account_tells_what_became_of_each_run(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        thread = (await driver.run("first", run="good")).conversation
        rig.fail()
        await driver.run("second", thread, run="bad")
        rig.hold()
        job = driver.job(run="stopped")
        _, turn = await driver.begin(job, "third", thread)
        await until(rig.holding, "the turn to reach the model")
        account = driver.runtime.account
        assert "still running" in await account(thread, "stopped")
        await driver.runtime.interrupt(job, thread, turn)
        await driver.completion(thread, turn)
        await driver.runtime.release(job)
        assert "interrupted" in await account(thread, "stopped")
        assert "finished" in await account(thread, "good")
        assert "failed" in await account(thread, "bad")
        assert "no record" in await account(thread, "other")
        assert "cannot be read" in await account(UNKNOWN, "good")


@on_a_loop
async def test_the_user_continues_the_thread_with_codex_itself(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        thread = (await driver.run("first-question")).conversation
        command = ["codex", "exec", "--skip-git-repo-check", "resume", thread, "users-correction"]
        subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=60, cwd=rig.folder)
        await driver.run("second-question", thread)
    places = [rig.context().index(t) for t in ("first-q", "users-correction", "second-q")]
    assert places == sorted(places)


@on_a_loop
async def test_a_missing_program_or_workspace_is_named(rig):
    async with driving(rig.runtime(), str(rig.root / "gone")) as driver:
        with pytest.raises(Failed, match="gone is not"):
            await driver.run("question")
    os.environ["PATH"] = str(rig.folder)
    async with driving(rig.runtime(), rig.workspace) as driver:
        with pytest.raises(Failed, match="`codex` is not on PATH"):
            await driver.run("question")


@on_a_loop
async def test_a_codex_that_cannot_start_fails_the_run_and_leaves_no_doubt(rig):
    os.environ["CODEX_HOME"] = str(rig.root / "no such home")
    async with driving(rig.runtime(), rig.workspace) as driver:
        with pytest.raises(Failed, match="run `codex app-server`"):
            await driver.run("question", UNKNOWN)
        assert not driver.stops
