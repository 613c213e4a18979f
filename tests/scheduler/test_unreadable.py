"""A schedule that could be read when it was saved, and no longer can."""

import json
import sqlite3
import zoneinfo
from contextlib import closing
from importlib.resources import files

import pytest

import samethread as st
from tests.scheduler.rig import START

GONE = {"kind": "daily", "time": "09:00", "zone": "Mars/Olympus"}
TOO_LATE = {"kind": "once", "at": "3000-01-02T00:00:00.000Z", "zone": "UTC"}
each = pytest.mark.parametrize("rule", [GONE, TOO_LATE], ids=["zone", "time"])


def store_rule(folder, name, rule):
    with closing(sqlite3.connect(folder / "samethread.db")) as db, db:
        db.execute("UPDATE tasks SET schedule = ? WHERE name = ?", (json.dumps(rule), name))


@each
def test_the_task_alone_stops_and_the_user_is_told_once(rig, rule):
    rig.add("bad")
    rig.add("good")
    store_rule(rig.folder, "bad", rule)
    rig.start()
    for _ in range(2):
        rig.wait(3600)
        rig.finish("good")
    assert [notice.title for notice in rig.notices] == ["bad: missed", "good: ok", "good: ok"]
    (bad,) = rig.other.list("stopped")
    assert not bad.enabled and all(value in bad.stopped for value in rule.values())
    assert bad.stopped in rig.notices[0].body and not rig.other.runs("bad")


@each
def test_it_needs_a_new_schedule_or_can_be_removed(rig, rule):
    for name in ("t", "other"):
        rig.add(name)
        store_rule(rig.folder, name, rule)
    for change in (rig.other.enable, lambda task: rig.other.edit(task, prompt="New.")):
        with pytest.raises(st.Refused, match="schedule cannot be read"):
            change("t")
    assert len(json.loads(rig.other.export())) == 2
    rig.other.remove("other")
    assert rig.other.edit("t", schedule=st.Daily("09:00", "UTC")) == rig.other.get("t")
    assert rig.other.get("t").stopped == "" and rig.other.enable("t").due == START + 3600


def test_its_own_schedule_is_kept_for_when_it_can_be_read_again(rig):
    rig.add()
    store_rule(rig.folder, "t", GONE)
    rig.start()
    rig.wait(3600)
    with closing(sqlite3.connect(rig.folder / "samethread.db")) as db:
        assert db.execute("SELECT schedule, enabled FROM tasks").fetchall() == [
            (json.dumps(GONE), 0)
        ]


def test_a_schedule_whose_slots_need_no_zone_goes_on(rig):
    rig.add(schedule=st.Every(60, "UTC"))
    store_rule(rig.folder, "t", {"kind": "interval", "everyMinutes": 60, "zone": "Mars/Olympus"})
    rig.start()
    rig.wait(3600)
    assert rig.other.get("t").status == "running"


def test_a_zone_that_leaves_under_a_live_service_does_not_stop_it(rig, tmp_path_factory):
    zones = tmp_path_factory.mktemp("zones")
    (zones / "Fleeting").write_bytes(files("tzdata").joinpath("zoneinfo", "UTC").read_bytes())
    zoneinfo.reset_tzpath([zones, *zoneinfo.TZPATH])
    try:
        rig.add(schedule=st.Daily("09:00", "Fleeting"))
    finally:
        zoneinfo.reset_tzpath()
    zoneinfo.ZoneInfo.clear_cache(only_keys=["Fleeting"])
    rig.start()
    serving = rig.spawn(rig.service.serve())
    rig.wait(3600)
    assert not serving.done() and rig.other.get("t").status == "running"
