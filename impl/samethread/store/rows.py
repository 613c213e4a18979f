"""Records as rows. A table's columns begin with its record's fields, in order."""

import json
from functools import lru_cache
from typing import Any

from msgspec.structs import astuple

from samethread.names import folded
from samethread.records import Notice, Run, Spec, Task
from samethread.schedules import Schedule, from_rule, to_rule

Row = tuple[Any, ...]

STATE = Task.__struct_fields__[Task.__struct_fields__.index("anchor") :]
TASK = ("id", *Spec.__struct_fields__, "created", "imported", "origin", *STATE, "folded")
PROGRESS = Run.__struct_fields__[Run.__struct_fields__.index("conversation") :]
LISTS = frozenset({"spent", "warnings"})
"""The fields of `STATE` and `PROGRESS` that SQLite cannot take as they are."""


def of_task(task: Task) -> Row:
    name, prompt, schedule, *terms = astuple(task.spec)
    spec = (name, prompt, _of_schedule(schedule), *terms)
    return (task.id, *spec, task.created, task.imported, task.origin, *of_state(task), folded(name))


def of_state(task: Task) -> Row:
    # sqlite3 binds an int several times faster than a bool.
    slots = (task.anchor, +task.enabled, task.due, _of_list(task.spent))
    return (*slots, *astuple(task)[9:-2], +task.complete, +task.busy)


def to_task(row: Row) -> Task:
    spec = Spec(row[1], row[2], _to_schedule(row[3]), *row[4:13])
    state = (row[17] == 1, row[18], _to_list(row[19]), *row[20:31], row[31] == 1, row[32] == 1)
    return Task(row[0], spec, *row[13:17], *state)


def of_run(run: Run) -> Row:
    return (*astuple(run)[:14], _of_list(run.warnings), run.input_tokens, run.output_tokens)


def to_run(row: Row) -> Run:
    fields: Row = (*row[:14], _to_list(row[14]), *row[15:17])
    return Run(*fields)


def of_notice(notice: Notice) -> Row:
    return (*astuple(notice)[:10], _of_list(notice.warnings))


def to_notice(row: Row) -> Notice:
    fields: Row = (*row[:10], _to_list(row[10]))
    return Notice(*fields)


def _of_list(values: Row) -> str:
    return json.dumps(values) if values else ""


def _to_list(text: str) -> Row:
    return tuple(json.loads(text)) if text else ()


@lru_cache(1024)
def _of_schedule(schedule: Schedule) -> str:
    return json.dumps({**to_rule(schedule), "zone": schedule.zone}, separators=(",", ":"))


@lru_cache(1024)
def _to_schedule(text: str) -> Schedule:
    rule = json.loads(text)
    return from_rule(rule, rule["zone"])
