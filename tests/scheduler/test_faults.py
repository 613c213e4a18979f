"""A store, runtime or notifier that goes wrong."""

import asyncio
import sqlite3
import stat
from contextlib import closing

import pytest

import samethread as st


class Unprintable(Exception):
    def __str__(self):
        raise ValueError


ODD = [ValueError("\ud800"), SystemExit(1), asyncio.CancelledError(), Unprintable()]


def test_a_locked_store_holds_back_calls_until_it_is_free(rig, caplog):
    rig.add()
    rig.start()
    rig.other.store.begin(1)
    rig.wait(3600)
    rig.wait(1)
    assert not rig.agent.calls
    assert caplog.text.count("samethread.db: database is locked") == 1
    rig.other.store.rollback()
    rig.wait(1)
    assert len(rig.agent.made("start")) == 1


def test_a_full_disk_loses_no_outcome(rig, caplog):
    rig.add()
    rig.start()
    rig.run_now()
    db = rig.tasks.store._db
    db.execute("PRAGMA max_page_count = 1")
    rig.finish(text="x" * 50_000)
    assert "disk is full" in caplog.text
    assert rig.other.get("t").status == "running" and not rig.notices
    db.execute("PRAGMA max_page_count = 100000")
    rig.wait(1)
    assert rig.other.get("t").status == "ok" and len(rig.notices) == 1


def fail_commit(rig, number, error):
    store, left = rig.tasks.store, iter(range(number - 1, -99, -1))
    commit = store.commit

    def failing():
        if next(left) == 0:
            raise error
        commit()

    store.commit = failing


@pytest.mark.parametrize(("commit", "sent"), [(1, []), (2, ["create"])])
def test_no_call_leaves_with_a_failed_commit(rig, commit, sent):
    rig.add()
    rig.start(retention=None)  # Pruning has a commit of its own.
    fail_commit(rig, commit, st.StoreError("I/O error"))
    rig.wait(3600)
    assert [call[0] for call in rig.agent.calls] == sent
    rig.wait(1)
    assert [call[0] for call in rig.agent.calls] == ["create", "group", "start"]
    assert len(rig.other.runs()) == 1


def test_a_turn_that_waited_for_its_commit_is_not_requested_after_a_cancel(rig):
    rig.add()
    rig.start()
    fail_commit(rig, 2, st.StoreError("I/O error"))
    run = rig.run_now()
    rig.loop.run(rig.service.cancel, "t")
    rig.wait(1)
    assert not rig.agent.made("start")
    assert (rig.other.run(run).outcome, rig.other.get("t").binding) == ("failed", "c1")


def test_an_unforeseen_error_stops_the_service_and_is_raised(rig):
    rig.add()
    rig.start()
    serving = rig.spawn(rig.service.serve())
    fail_commit(rig, 1, MemoryError())
    rig.wait(3600)
    assert isinstance(serving.exception(), MemoryError) and not rig.agent.calls


@pytest.mark.parametrize("error", ODD, ids=lambda error: type(error).__name__)
@pytest.mark.parametrize(
    ("call", "status"), [("create", "failed"), ("start", "uncertain"), ("group", "running")]
)
def test_a_runtime_may_raise_anything(rig, error, call, status):
    rig.add()
    rig.start()
    rig.agent.faults = {call: error, "release": error, "notify": error}
    rig.run_now()
    assert rig.other.get("t").status == status
    rig.agent.faults.clear()
    rig.wait(1)
    assert rig.other.count_undelivered() == 0


def test_odd_values_and_floods_are_survived(rig):
    rig.add(target="mine")
    rig.start()
    run = rig.run_now()
    for number in range(2000):
        rig.loop.run(rig.agent.listener.completed, st.Completion("mine", f"x{number}", True))
    assert not rig.report("") and not rig.report("k" * 4001) and not rig.report("\ud800")
    rig.finish(ok=False, text="\ud800" * 200_000, input_tokens=2**70)
    assert (len(rig.other.run(run).text), rig.other.run(run).input_tokens) == (100_000, None)


def test_a_hung_channel_delays_no_run_and_its_notices_keep_their_ids(rig):
    rig.add()
    rig.agent.faults["notify"] = "hang"
    rig.start()
    for _ in range(3):
        rig.run_now()
        rig.finish()
    rig.other.remove("t")
    pending = rig.other.undelivered()
    assert len(pending) == 3
    rig.agent.faults.clear()
    rig.wait(30)
    rig.wait(1)
    assert rig.notices == [*pending, pending[0]] and not rig.other.undelivered()


def test_a_dead_channel_is_not_hammered_and_keeps_its_secret(rig, caplog):
    for number in range(50):
        rig.add(f"t{number}")
    rig.agent.faults = {"create": st.Failed("no"), "notify": OSError("https://secret@example.test")}
    rig.start(concurrency=50)
    rig.wait(3600)
    assert len(rig.notices) == 20 and "secret" not in caplog.text
    for _ in range(10):
        rig.wait(60)
    assert len({notice.id for notice in rig.notices}) == 50
    rig.agent.faults.clear()
    rig.wait(60)
    assert rig.other.count_undelivered() == 0


def test_a_runtime_that_hangs_in_closing_is_left_behind(rig):
    rig.add()
    rig.agent.faults = {"release": "hang", "close": "hang", "group": "hang"}
    rig.start()
    rig.run_now()
    rig.finish()
    closing = rig.spawn(rig.service.close())
    rig.wait(5)
    rig.wait(30)
    assert closing.result() is rig.other.service() is None


def sql(script):
    def damage(path):
        with closing(sqlite3.connect(path)) as db:
            db.executescript(script)

    return damage


def keep(size):
    return lambda path: path.write_bytes(path.read_bytes()[:size])


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (keep(0), "truncated"),
        (keep(100), "truncated"),
        (keep(-512), "truncated"),
        (keep(-4096), "damaged"),
        (keep(4096), "damaged"),
        (lambda path: path.write_bytes(b"text" * 1024), "not a samethread store"),
        (sql("PRAGMA application_id = 7"), "not a samethread store"),
        (sql("PRAGMA user_version = 3"), "has format 3"),
    ],
)
@pytest.mark.parametrize("crashed", [False, True])
def test_a_bad_store_is_refused_and_left_alone(tmp_path, damage, why, crashed):
    path, wal = tmp_path / "samethread.db", tmp_path / "samethread.db-wal"
    with st.Tasks.open(tmp_path) as tasks:
        tasks.add_all([st.Spec("t", "p" * 1000, st.Every(5, "UTC"))] * 100)
    with st.Tasks.open(tmp_path) as tasks:
        tasks.disable(tasks.list()[0].id)
        log = wal.read_bytes()
    damage(path)
    if crashed:
        wal.write_bytes(log)
    before = path.read_bytes()
    for _ in range(2):
        with pytest.raises(st.StoreError, match=f"samethread.db .*{why}"):
            st.Tasks.open(tmp_path)
    assert path.read_bytes() == before
    assert not crashed or wal.read_bytes() == log


def test_files_are_private_and_commits_are_synced(rig):
    rig.add()
    rig.start()
    assert {stat.S_IMODE(path.stat().st_mode) for path in rig.folder.iterdir()} == {0o600}
    db = rig.tasks.store._db
    assert db.execute("SELECT * FROM pragma_journal_mode, pragma_synchronous").fetchall() == [
        ("wal", 2)
    ]
