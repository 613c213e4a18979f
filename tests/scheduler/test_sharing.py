"""One store, several users: edits beside a service, requests to it, and who may serve."""

import os
import subprocess
import sys

import pytest
from msgspec.structs import asdict, replace

import samethread as st
from tests.scheduler.rig import Agent


def test_a_pause_during_a_run_stands(rig):
    rig.add()
    rig.start()
    rig.wait(3600)
    rig.other.disable("t")
    for refused in (rig.other.remove, rig.other.reset, rig.other.edit, rig.other.request_run):
        with pytest.raises(st.Refused, match="open run"):
            refused("t")
    rig.finish()
    assert (rig.other.get("t").status, rig.other.get("t").enabled) == ("ok", False)


def test_edits_keep_or_clear_the_binding(rig):
    rig.add()
    rig.start()
    rig.run_now()
    rig.finish()
    rig.wait(60)
    before = rig.other.get("t")
    assert rig.other.edit("t", **asdict(before.spec)) == before
    assert rig.other.edit("t", prompt="Other.", name="New").binding == "c1"
    assert rig.other.edit("new", schedule=st.Every(5, "UTC")).due == rig.clock.now() + 300
    assert rig.other.edit("t", workspace="/elsewhere").binding == ""
    rig.other.remove("t")
    assert len(rig.other.runs("t")) == 1


def test_a_name_must_pick_out_one_task(rig):
    specs = [st.Spec(name, "p", st.Every(5, "UTC")) for name in ("a", "A", "b", "b")]
    first, _, twin, _ = rig.other.add_all(specs)
    assert rig.other.get("a") == first
    with pytest.raises(st.NotFound, match=twin.id):
        rig.other.get("b")
    with pytest.raises(st.NotFound, match="no task"):
        rig.other.get("c")


@pytest.mark.parametrize(
    "fields",
    [{"name": " "}, {"prompt": "x" * 1_000_001}, {"name": "\ud800"}, {"timeout": float("nan")}],
    ids=["blank", "long", "surrogate", "nan"],
)
def test_one_bad_spec_adds_nothing(rig, fields):
    good = st.Spec("a", "p", st.Every(5, "UTC"))
    with pytest.raises(st.Invalid):
        rig.other.add_all([good, replace(good, **fields)])
    assert rig.other.count() == 0


def test_another_process_runs_and_cancels(rig):
    rig.add()
    with pytest.raises(st.Refused, match="no service"):
        rig.other.request_run("t")
    rig.start()
    run, second = rig.other.request_run("t"), rig.other.request_run("t")
    assert rig.other.outcome(run) is None
    rig.wait(0.5)
    with pytest.raises(st.Refused, match="did not open"):
        rig.other.outcome(second)
    assert rig.other.request_cancel("t") == run
    rig.wait(0.5)
    assert rig.agent.made("interrupt") == [("c1", "turn1")]
    rig.finish(ok=False, text="")
    assert rig.other.outcome(run).text == "The run was cancelled."


def test_a_request_can_be_withdrawn_and_does_not_outlive_its_service_for_long(rig):
    rig.add()
    rig.start()
    rig.other.request_cancel("t", rig.other.request_run("t"))
    rig.wait(1)
    run = rig.other.request_run("t")
    rig.crash()
    with pytest.raises(st.Refused, match="service stopped"):
        rig.other.outcome(run)
    rig.wait(61)
    rig.start()
    assert not rig.other.runs()
    (notice,) = rig.notices
    assert notice.title == "t: missed" and "service stopped" in notice.text


def test_a_request_waits_for_a_service_that_is_held_up(rig):
    rig.add()
    rig.start()
    run = rig.other.request_run("t")
    rig.wait(600)
    assert rig.other.run(run).phase == "accepted"


def test_a_manual_service_keeps_all_history(rig):
    rig.add()
    rig.start(retention=400 * 86_400)
    old = rig.run_now()
    rig.finish()
    rig.crash()
    rig.wait(100 * 86_400)
    rig.start(manual=True)
    new = rig.run_now()
    rig.wait(61)
    assert [run.id for run in rig.other.runs()] == [new, old]


@pytest.mark.parametrize("manual", [False, True])
def test_a_second_service_refuses_and_names_the_first(rig, manual):
    rig.add()
    rig.start()
    rig.run_now()
    with pytest.raises(st.AlreadyServing, match=f"process {os.getpid()} "):
        rig.start(manual=manual)
    assert rig.other.service() and rig.other.get("t").status == "running"


def test_other_processes_see_the_service_and_import_no_asyncio(rig):
    rig.start()
    rig.other.service()  # Looking, from the same process, must not drop the lock.
    code = "import sys, samethread as s; print(s.Tasks.open(sys.argv[1]).service(), *sys.modules)"
    seen = subprocess.check_output([sys.executable, "-c", code, rig.folder], text=True).split()
    assert seen[:2] == ["process", str(os.getpid())]
    assert not {"asyncio", "cronsim", "cattrs", "tzlocal"} & set(seen)


def test_a_service_waits_for_a_manual_one_which_starts_no_slots(rig):
    rig.add()
    rig.add("due")
    rig.wait(3600)
    rig.start(manual=True)
    manual, run = rig.service, rig.run_now()
    waiting = rig.launch()
    rig.wait(5)
    assert not waiting.done() and [each.id for each in rig.other.runs()] == [run]
    rig.finish()
    rig.spawn(manual.close()).result()
    rig.wait(1)
    waiting.result()
    assert rig.other.run(run).outcome == "ok" and rig.other.get("due").status == "running"


def test_closing_drains_then_interrupts(rig):
    for name in ("quick", "slow", "waiting"):
        rig.add(name)
    rig.start(concurrency=2)
    rig.wait(3600)
    serving, closing = rig.spawn(rig.service.serve()), rig.spawn(rig.service.close(10))
    rig.finish("quick")
    rig.wait(10)
    assert rig.agent.made("interrupt") == [rig.agent.turns["slow"]]
    rig.finish("slow", ok=False)
    assert closing.result() is serving.result() is rig.other.service() is None
    assert [task.status for task in rig.other.list()] == ["ok", "failed", ""]
    assert rig.other.count_undelivered() == 0 and rig.agent.calls[-1] == ("close",)


def delete_locks(rig, pattern="*.lock"):
    for lock in rig.folder.glob(pattern):
        lock.unlink()


@pytest.mark.parametrize("pattern", ["*.lock", "*.owner.lock", "*.service*"])
def test_a_service_puts_back_its_deleted_locks(rig, pattern):
    rig.add()
    rig.start()
    name = rig.other.service()
    delete_locks(rig, pattern)
    rig.wait(1)
    assert rig.other.service() == name and rig.other.store.owned()
    with pytest.raises(st.AlreadyServing):
        rig.start()
    rig.wait(3600)
    assert len(rig.agent.made("start")) == 1


@pytest.mark.parametrize("pattern", ["*.lock", "*.service.lock"])
def test_a_service_gives_way_to_one_that_came_in_while_its_locks_were_gone(rig, pattern):
    async def serve(service):
        try:
            await service.serve()
        finally:
            service.abort()

    rig.add()
    rig.start()
    first, serving = rig.agent, rig.spawn(serve(rig.service))
    delete_locks(rig, pattern)
    rig.agent = Agent()
    rig.launch()
    rig.wait(3600)
    rig.wait(1)
    assert isinstance(serving.exception(), st.AlreadyServing) and not first.calls
    assert len(rig.agent.made("start")) == 1
