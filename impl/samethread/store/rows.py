"""Records as rows.

What a query or an index needs has a column. The other fields lie, in their order, in a JSON array,
because handing a value to SQLite or back costs many times as much as encoding it.
"""

import json
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from samethread.names import folded
from samethread.records import Notice, Run, Spec, Task
from samethread.schedules import Schedule, from_rule, to_rule

Row = tuple[Any, ...]

INDEXED = ("anchor", "enabled", "due", "status", "stopped")
TASK = (*INDEXED, "state", "id", "schedule", "terms", "folded")
RUN = ("id", "task", "slot", "record")
NAME = "json_extract(terms, '$[3]')"
"""SQL for a task's name."""
_STATE = Task.__struct_fields__.index("spent")

# The hook is for subclasses of `str` and of numbers, which only the standard encoder takes.
_encode = msgspec.json.Encoder(enc_hook=lambda value: json.loads(json.dumps(value))).encode
_decode = msgspec.json.Decoder().decode


def array(values: Row) -> str:
    return _encode(values).decode()


def in_run(field: str) -> str:
    """SQL for a field of a run that has no column."""
    return f"json_extract(record, '$[{Run.__struct_fields__.index(field)}]')"


def of_task(task: Task) -> Row:
    name, prompt, schedule, *more = astuple(task.spec)
    terms = array((task.created, task.imported, task.origin, name, prompt, *more))
    return (*of_state(task), _of_schedule(schedule), terms, folded(name))


def of_state(task: Task) -> Row:
    """The columns of `TASK` up to the id."""
    state = array(astuple(task)[_STATE:])
    # sqlite3 binds an int several times faster than a bool.
    return task.anchor, +task.enabled, task.due, task.status, task.stopped, state, task.id


def to_task(row: Row) -> Task:
    anchor, enabled, due, status, stopped, state, id, schedule, terms = row
    created, imported, origin, name, prompt, *more = _decode(terms)
    spec = Spec(name, prompt, _to_schedule(schedule), *more)
    spent, *rest = _decode(state)
    on, spent = enabled == 1, tuple(spent)
    return Task(id, spec, created, imported, origin, anchor, on, due, status, stopped, spent, *rest)


def of_run(run: Run) -> Row:
    return run.id, run.task, run.slot, array(astuple(run))


def to_run(row: Row) -> Run:
    run = Run(*_decode(row[3]))
    return replace(run, warnings=tuple(run.warnings))


def of_notice(notice: Notice) -> Row:
    return (array(astuple(notice)),)


def to_notice(row: Row) -> tuple[int, Notice]:
    """With its position."""
    notice = Notice(*_decode(row[0]))
    return row[1], replace(notice, warnings=tuple(notice.warnings))


@lru_cache(1024)
def _of_schedule(schedule: Schedule) -> str:
    return _encode({**to_rule(schedule), "zone": schedule.zone}).decode()


@lru_cache(1024)
def _to_schedule(text: str) -> Schedule:
    rule = _decode(text)
    return from_rule(rule, rule["zone"])
