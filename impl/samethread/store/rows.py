"""Records as rows. A table's columns begin with its record's fields, in order."""

import json
from functools import lru_cache
from typing import Any

from samethread.names import folded
from samethread.records import Notice, Run, Spec, Task
from samethread.schedules import Schedule, from_rule, to_rule

Row = tuple[Any, ...]

STATE = Task._fields[Task._fields.index("anchor") :]
TASK = ("id", *Spec._fields, "created", "imported", "origin", *STATE, "folded")
PROGRESS = Run._fields[Run._fields.index("conversation") :]
LISTS = frozenset({"spent", "warnings"})
"""The fields of `STATE` and `PROGRESS` that SQLite cannot take as they are."""


def of_task(task: Task) -> Row:
    spec = task.spec
    terms = (*spec[:2], _of_schedule(spec.schedule), *spec[3:])
    return (task.id, *terms, *task[2:5], *of_state(task), folded(spec.name))


def of_state(task: Task) -> Row:
    # sqlite3 binds an int several times faster than a bool.
    slots = (task.anchor, +task.enabled, task.due, _of_list(task.spent))
    return (*slots, *task[9:-2], +task.complete, +task.busy)


def to_task(row: Row) -> Task:
    spec = Spec._make((row[1], row[2], _to_schedule(row[3]), *row[4:13]))
    state = (row[17] == 1, row[18], _to_list(row[19]), *row[20:31], row[31] == 1, row[32] == 1)
    return Task._make((row[0], spec, *row[13:17], *state))


def of_run(run: Run) -> Row:
    return (*run[:14], _of_list(run.warnings), run.input_tokens, run.output_tokens)


def to_run(row: Row) -> Run:
    return Run._make((*row[:14], _to_list(row[14]), row[15], row[16]))


def of_notice(notice: Notice) -> Row:
    return (*notice[:10], _of_list(notice.warnings))


def to_notice(row: Row) -> Notice:
    return Notice._make((*row[:10], _to_list(row[10])))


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
