"""What any release has stored, every later one opens whole."""

import json
import sqlite3
from contextlib import closing

import pytest

import samethread as st
from samethread.agents.local.store import Conversations
from samethread.schedules import instant
from tests.scheduler.rig import Rig
from tests.torture import keep


def each(kind):
    folders = sorted(keep.KEPT.glob(f"{kind}-*"))
    assert folders
    return pytest.mark.parametrize("kept", folders, ids=lambda folder: folder.name)


def load(path):
    return json.loads(path.read_text("utf-8"))


def known_of(new, old):
    """`new` without the fields that `old` does not have, which a later release may add."""
    if isinstance(old, dict):
        return {name: known_of(new[name], old[name]) for name in old}
    if isinstance(old, list):
        return [known_of(*pair) for pair in zip(new, old, strict=True)]
    return new


@each("scheduler")
def test_a_kept_store_has_every_record_and_the_same_export(tmp_path, kept):
    keep.restore(kept / "store.sql", tmp_path / "samethread.db")
    records, export = load(kept / "records.json"), load(kept / "export.json")
    with st.Tasks.open(tmp_path) as tasks:
        assert known_of(keep.read_store(tasks), records) == records
        assert known_of(json.loads(tasks.export()), export) == export
        assert tasks.get("RÉSUMÉ").id == "digest" and tasks.runs("removed") == []


@each("scheduler")
def test_a_service_goes_on_from_a_kept_store(tmp_path, kept):
    keep.restore(kept / "store.sql", tmp_path / "samethread.db")
    with closing(Rig(tmp_path)) as rig:
        rig.agent.home = "agent-home"
        rig.set_clock("2026-06-02T07:00Z")
        binding, pending = rig.other.get("digest").binding, rig.other.undelivered()
        rig.start()
        assert rig.notices[:-1] == pending and rig.notices[-1].title == "hourly: uncertain"
        ((conversation, text),) = rig.agent.made("start")
        assert conversation == binding and text.startswith(f"{keep.TEXT}\n\nThis is a scheduled")
        assert rig.other.runs("digest")[0].slot == instant("2026-06-02T07:00Z")


@each("scheduler")
def test_a_kept_export_gives_the_same_tasks(tmp_path, kept):
    expected = load(kept / "records.json")["tasks"]
    for task in expected:
        del task["imported"], task["turn"]  # An export takes an open run's turn from the ledger.
    with st.Tasks.open(tmp_path) as tasks:
        assert known_of(keep.plain(tasks.import_file(kept / "export.json")), expected) == expected


@each("conversations")
def test_kept_conversations_are_whole_and_go_on(tmp_path, kept):
    records = load(kept / "records.json")
    with closing(Conversations(tmp_path)) as store:
        keep.restore(kept / "store.sql", store.path)
        assert known_of(keep.read_conversations(store), records) == records
        assert store.begin(store.find("Résumé").id, "Again.", None) == 4


@pytest.mark.parametrize("kept", keep.CURRENT, ids=lambda folder: folder.name)
def test_a_changed_schema_needs_a_new_format_version(tmp_path, kept):
    def schema(sql):
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript(sql)
            rows = db.execute("SELECT sql FROM sqlite_schema WHERE sql NOT NULL")
            return {" ".join(text.split()) for (text,) in rows}

    made = keep.CURRENT[kept](tmp_path)["store.sql"]
    assert schema(made) == schema((kept / "store.sql").read_text("utf-8"))
