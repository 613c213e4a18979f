"""schedules.json."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as some
from msgspec.structs import replace

import samethread as st
from samethread import interchange
from samethread.schedules import LAST_INSTANT, instant, iso

SAMPLE = Path(__file__).with_name("schedules.json")


def sample():
    return json.loads(SAMPLE.read_bytes())


def take_in(rig, records):
    path = rig.folder / "in.json"
    path.write_text(json.dumps(records))
    return rig.other.import_file(path, agent="", zone="UTC")


def test_a_folder_goes_on_from_its_file_and_never_goes_back_to_it(rig):
    path = rig.folder / "schedules.json"
    path.write_bytes(SAMPLE.read_bytes())
    rig.agent.home = "/home"
    rig.start()
    assert [(each.outcome, each.run) for each in rig.notices] == [
        ("uncertain", sample()[1]["lastRunId"])
    ]
    rig.run_now("Morning digest")
    assert rig.agent.made("resume") == [("s_digest_5",)] and not rig.agent.made("create")
    assert rig.other.get("Morning digest").home == "/home"
    rig.other.remove("Renew the certificate")
    rig.other.edit("Dependency review", prompt="Changed.")
    assert path.read_bytes() == SAMPLE.read_bytes()

    path.write_text(json.dumps([*sample(), {**sample()[0], "id": "new", "name": "New"}]))
    tasks = rig.open()
    assert [task.id for task in tasks.list()] == [*(each["id"] for each in sample()[:3]), "new"]
    assert tasks.get("Dependency review").spec.prompt == "Changed."


def test_export_gives_back_what_was_imported(rig):
    records = sample()
    records[0] |= {"colour": {"deep": [1, None, "\ud800"]}, "anchorAt": "2026-10-02T09:00:11+08:00"}
    records[0]["rule"]["jitter"] = 3
    assert len(take_in(rig, records)) == 4
    assert not take_in(rig, records)
    exported = json.loads(rig.other.export().encode())
    assert all(record.pop("samethread")["zone"] == "UTC" for record in exported)
    assert exported == records


def test_import_gives_back_what_was_exported(rig):
    rig.add(agent="a", model="m", access="write", timeout=5, pause_after=2, workspace="/w")
    rig.add("f", st.Every(7, "Asia/Tokyo"), target="mine", until="done", policy="all")
    take_in(rig, sample()[:1])
    rig.other.edit("Morning digest", schedule=st.Cron("1 2 3 * *", "Asia/Tokyo"))
    rig.start()
    rig.wait(3600)
    rig.report("key", complete=True, task="f")
    rig.finish("f")
    rig.wait(5)
    rig.wait(30)
    path = rig.folder / "out.json"
    path.write_text(rig.other.export(), "utf-8")
    with st.Tasks.open(rig.folder / "copy") as copy:
        copy.import_file(path)
        assert copy.export() == rig.other.export()
        for ours, theirs in zip(rig.other.list(), copy.list(), strict=True):
            assert replace(ours, imported="") == replace(theirs, imported="")


def test_a_service_that_is_up_owns_up_to_an_imported_run(rig):
    rig.start()
    (task,) = take_in(rig, sample()[1:2])
    rig.wait(1)
    assert rig.other.get(task.id).status == rig.notices[0].outcome == "uncertain"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    path = tmp_path / "saved.json"
    path.write_text(SAMPLE.read_text("utf-8"), encoding, newline="\r\n")
    assert interchange.read(path, "", "UTC") == interchange.read(SAMPLE, "", "UTC")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("rule", {"kind": "daily", "time": "25:00"}),
        ("enabled", "yes"),
        ("createdAt", "yesterday"),
        ("prompt", None),
        ("lastResultKey", "k" * 4001),
        ("id", "t_1a2b3c4d"),
        ("samethread", {"version": 2}),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_changes_nothing_and_names_record_and_field(rig, field, value):
    records = sample()
    records[2][field] = value
    with pytest.raises(st.Invalid, match=rf"record 3 \('Dependency review'\): {field}"):
        take_in(rig, records)
    assert rig.other.count() == 0


def test_a_file_without_agents_needs_one(rig):
    with pytest.raises(st.Invalid, match="names no agent"):
        rig.other.import_file(SAMPLE, zone="UTC")


@pytest.mark.parametrize("text", ["", "{}", "[1]", "[" * 100_000], ids=len)
def test_other_files_are_refused(rig, text):
    (rig.folder / "schedules.json").write_text(text)
    with pytest.raises(st.Invalid, match=r"schedules\.json"):
        rig.open()


VALUES = some.recursive(
    some.none() | some.booleans() | some.integers() | some.floats() | some.text(max_size=5),
    lambda inner: some.lists(inner, max_size=2) | some.dictionaries(some.just("k"), inner),
    max_leaves=3,
)


@settings(max_examples=300, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(data=some.data(), value=VALUES)
def test_any_value_in_any_field_is_read_or_refused(tmp_path, data, value):
    records = json.loads(interchange.write(interchange.read(SAMPLE, "", "UTC")))
    record = data.draw(some.sampled_from(records))
    part = data.draw(some.sampled_from([record, record["rule"], record["samethread"]]))
    part[data.draw(some.sampled_from(sorted(part)))] = value
    path = tmp_path / "in.json"
    path.write_text(json.dumps([record]))
    try:
        (task,) = interchange.read(path, "", "UTC")
    except st.Invalid as error:
        assert "record 1" in str(error)
    else:
        path.write_text(interchange.write([task]), "utf-8")
        assert interchange.read(path, None, "UTC")[0].spec == task.spec


def test_the_export_of_an_open_run_has_its_turn(rig):
    rig.add()
    rig.start()
    run = rig.run_now()
    (record,) = json.loads(rig.other.export())
    assert (record["lastStatus"], record["lastRunId"]) == ("running", run)
    assert record["lastTurnId"] == "turn1"


def test_a_large_file_adds_only_the_tasks_that_are_not_here(rig):
    records = [sample()[0] | {"id": f"t{number}"} for number in range(1200)]
    assert len(take_in(rig, records[::2])) == 600
    assert [task.id for task in take_in(rig, records)] == [each["id"] for each in records[1::2]]


def test_nesting_is_taken_up_to_its_limit_and_refused_at_every_depth_past_it(rig):
    def take(depth):
        text = json.dumps([sample()[0] | {"wide": [[]] * 200, "deep": "here"}])
        (rig.folder / "in.json").write_text(text.replace('"here"', "[" * depth + "]" * depth))
        return rig.other.import_file(rig.folder / "in.json", agent="", zone="UTC")

    for depth in (*range(101, 1100), 100_000):  # Python's own limit lies among these.
        with pytest.raises(st.Invalid, match="nested more than 100 deep"):
            take(depth)
    assert len(take(100)) == 1


@pytest.mark.parametrize(
    "at", ["2999-12-31T23:59:59.9996Z", "2999-12-31T23:59:59.998Z", "1970-01-01T00:00:00.0004Z"]
)
def test_a_time_at_the_edge_is_read_back_from_the_store_and_from_an_export(rig, at):
    times = dict.fromkeys(("createdAt", "anchorAt", "lastRunAt"), at)
    (task,) = take_in(rig, [sample()[0] | times | {"rule": {"kind": "once", "at": at}}])
    assert rig.open().list() == [task]
    path = rig.folder / "out.json"
    path.write_text(interchange.write([replace(task, imported="")]), "utf-8")
    assert replace(interchange.read(path, None, "")[0], imported=task.imported) == task


@given(some.floats(0, LAST_INSTANT, exclude_max=True))
def test_every_time_that_is_accepted_is_written_as_itself(seconds):
    assert instant(iso(instant(seconds))) == instant(seconds)
