"""Stored formats as text. `python -m tests.torture.keep` keeps those that are new.

A folder under stored/ is never changed once its format is released.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import attrs
import msgspec

import samethread as st
from samethread.agents.local import database
from samethread.agents.local.store import Conversations
from samethread.store import schema
from tests.scheduler.rig import START, Rig

KEPT = Path(__file__).with_name("stored")
TEXT = "Résumé, 发布 and 'quotes'\non two lines"


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        names = ("page_size", "application_id", "user_version", "journal_mode")
        head = [f"PRAGMA {n} = {db.execute(f'PRAGMA {n}').fetchone()[0]};" for n in names]
        return "\n".join([*head, *db.iterdump(), ""])


def restore(source, path):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(source.read_text("utf-8"))


def plain(value):
    """As JSON has it, with the names of the fields."""
    if isinstance(value, msgspec.Struct):
        return plain(msgspec.structs.asdict(value))
    if attrs.has(type(value)):
        return {"type": type(value).__name__, **plain(attrs.asdict(value, recurse=False))}
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    return list(map(plain, value)) if isinstance(value, (list, tuple)) else value


def read_store(tasks):
    return plain(
        {
            "tasks": tasks.list(limit=None),
            "runs": tasks.runs(limit=None),
            "missed": tasks.missed(limit=None),
            "notices": tasks.undelivered(None),
            "requests": tasks.store.requests(),
        }
    )


def read_conversations(store):
    return plain([{"conversation": each, "turns": store.turns(each.id)} for each in store.newest()])


def make_store(folder):
    """Every kind of schedule, outcome and record, as a kill leaves them."""
    with closing(Rig(folder)) as rig:
        rig.agent.home, rig.agent.faults["notify"] = "agent-home", st.Failed("down")
        terms = {"agent": "local", "model": "m", "workspace": "work", "access": "write"}
        rig.add("digest", st.Daily("09:00", "Europe/Paris"), timeout=90.5, pause_after=3, **terms)
        rig.other.edit("digest", name="Résumé", prompt=TEXT)
        rig.add("watch", st.Every(30, "UTC"), target="mine", policy="all", until="It is green.")
        rig.add("busy", st.Weekdays("17:00", "Asia/Tokyo"), target="theirs")
        rig.add("doubt", st.Weekly("18:30", [0, 3], "America/New_York"))
        rig.add("once", st.Once(START + 60, "UTC"))
        rig.add("hourly")
        rig.other.remove(rig.add("removed").id)
        _import_one(rig)
        rig.set_clock("2026-06-01T21:00Z")
        rig.start()
        rig.report("green", complete=True, task="watch")
        rig.finish("watch")
        rig.finish("hourly", ok=False, text="It broke.")
        for fault in (None, st.NotEligible()):
            rig.agent.faults["lookup"] = fault
            rig.run_now("digest")
            rig.finish("digest", text=TEXT, warnings=("Denied.",), input_tokens=7, output_tokens=9)
        for task, fault in [("busy", st.Busy("in use")), ("doubt", st.Uncertain("no answer"))]:
            rig.agent.faults |= {"lookup": None, "start": fault}
            rig.run_now(task)
        rig.agent.faults["start"] = None
        rig.set_clock("2026-06-01T20:30Z")  # Back, so that a slot ahead has already run.
        rig.other.disable("hourly")
        rig.other.enable("hourly")
        rig.run_now("hourly")
        rig.other.request_cancel("hourly")
        rig.crash()
        records = read_store(rig.other)
        for run in records["runs"]:
            run["owner"] = "a service"
        export = rig.other.export()
    with closing(sqlite3.connect(folder / "samethread.db")) as db:
        db.executescript("UPDATE runs SET owner = 'a service'")
    sql = dump(folder / "samethread.db")
    return {"store.sql": sql, "records.json": _json(records), "export.json": export}


def _import_one(rig):
    at = "2026-06-01T07:00:00.000Z"
    record = {"id": "old", "name": "old", "prompt": "p", "enabled": False, "createdAt": at}
    record |= {"rule": {"kind": "daily", "time": "9:00"}, "lastSessionId": "c0", "unknown": [1]}
    (rig.folder / "old.json").write_text(json.dumps([record]))
    rig.other.import_file(rig.folder / "old.json", agent="codex", zone="UTC")


def make_conversations(folder):
    with closing(Conversations(folder)) as store:
        id = store.create("Résumé", "echo", "work").id
        store.group(id, "Scheduled tasks")
        store.answered_by(id, "http://model.example/v1")
        turn = store.begin(id, TEXT, "run_1")
        store.returned(store.calling(id, turn, "read_file", '{"path": "a"}'), TEXT)
        store.finish(id, turn, "ok", TEXT, (7, 9))
        store.finish(id, store.begin(id, "The user's own.", None), "failed", "No.", (None, None))
        store.calling(id, store.begin(id, "Cut by a kill.", "run_2"), "write_file", "{}")
        store.archive(store.create("Archived", "m").id)
    sql = dump(store.path)
    with closing(store):
        return {"store.sql": sql, "records.json": _json(read_conversations(store))}


def _json(value):
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


CURRENT = {
    KEPT / f"scheduler-{schema.VERSION}": make_store,
    KEPT / f"conversations-{database.VERSION}": make_conversations,
}

if __name__ == "__main__":
    for target, make in CURRENT.items():
        if not target.exists():
            with tempfile.TemporaryDirectory() as scratch:
                texts = make(Path(scratch))
            target.mkdir(parents=True)
            for name, text in texts.items():
                (target / name).write_text(text, "utf-8")
