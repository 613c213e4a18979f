"""Records as rows. Each field goes to the column of its name, so their order is no format."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from samethread.calendar import zone_info
from samethread.errors import Invalid
from samethread.names import folded
from samethread.records import Notice, Run, Spec, Task
from samethread.schedules import Every, Once, Schedule, from_rule, to_rule

Row = tuple[Any, ...]

INDEXED = ("anchor", "enabled", "due", "status", "stopped")
PROGRESS = (
    "spent", "binding", "home", "run", "ran", "turn", "error", "result", "key", "failures",
    "complete", "busy",
)  # fmt: skip
STATE = (*INDEXED, *PROGRESS, "id")
TASK = (*STATE, "created", "imported", "origin", *Spec.__struct_fields__)
RUN, NOTICE = Run.__struct_fields__, Notice.__struct_fields__
_SPEC = TASK.index("name")
_SCHEDULE = Spec.__struct_fields__.index("schedule")
_RUN_WARNINGS, _NOTICE_WARNINGS = RUN.index("warnings"), NOTICE.index("warnings")

# The hook is for subclasses of `str` and of numbers, which only the standard encoder takes.
_encode = msgspec.json.Encoder(enc_hook=lambda value: json.loads(json.dumps(value))).encode
_to_texts = msgspec.json.Decoder(tuple[str, ...]).decode
_to_times = msgspec.json.Decoder(tuple[float, ...]).decode


def array(values: Sequence[object]) -> str:
    return _encode(values).decode()


def of_task(task: Task) -> Row:
    """The columns of `TASK`, and the folded name."""
    spec = _put(astuple(task.spec), _SCHEDULE, _of_schedule(task.spec.schedule))
    return *of_state(task), task.created, task.imported, task.origin, *spec, folded(task.spec.name)


def of_state(task: Task) -> Row:
    """The columns of `STATE`. sqlite3 binds an int several times faster than a bool."""
    return (
        task.anchor, +task.enabled, task.due, task.status, task.stopped, array(task.spent),
        task.binding, task.home, task.run, task.ran, task.turn, task.error, task.result, task.key,
        task.failures, +task.complete, +task.busy, task.id,
    )  # fmt: skip


def to_task(row: Row) -> Task:
    (
        anchor, enabled, due, status, stopped, spent, binding, home, run, ran, turn, error, result,
        key, failures, complete, busy, id, created, imported, origin,
    ) = row[:_SPEC]  # fmt: skip
    terms = row[_SPEC:]
    schedule, problem = _to_schedule(terms[_SCHEDULE])
    spec = Spec(*_put(terms, _SCHEDULE, schedule))
    task = Task(
        id, spec, created, imported, origin, anchor, enabled == 1, due, status, stopped,
        _to_times(spent), binding, home, run, ran, turn, error, result, key, failures,
        complete == 1, busy == 1,
    )  # fmt: skip
    if problem:
        return replace(task, enabled=False, due=None, stopped=problem, unreadable=True)
    return task


def of_run(run: Run) -> Row:
    return _put(astuple(run), _RUN_WARNINGS, array(run.warnings))


def to_run(row: Row) -> Run:
    return Run(*_put(row, _RUN_WARNINGS, _to_texts(row[_RUN_WARNINGS])))


def of_notice(notice: Notice) -> Row:
    return _put(astuple(notice), _NOTICE_WARNINGS, array(notice.warnings))


def to_notice(row: Row) -> tuple[int, Notice]:
    """From the columns of `NOTICE`, and its position."""
    return row[-1], Notice(*_put(row[:-1], _NOTICE_WARNINGS, _to_texts(row[_NOTICE_WARNINGS])))


def _put(row: Row, index: int, value: object) -> Row:
    return *row[:index], value, *row[index + 1 :]


@lru_cache(1024)
def _of_schedule(schedule: Schedule) -> str:
    return _encode({**to_rule(schedule), "zone": schedule.zone}).decode()


@lru_cache(1024)
def _to_schedule(text: str) -> tuple[Schedule, str]:
    """The schedule, or one to stand in for it and the reason."""
    rule = msgspec.json.decode(text)
    zone = rule["zone"]
    with suppress(LookupError, ValueError, OSError):
        return from_rule(rule, zone_info(zone).key), ""
    problem = f"its schedule cannot be read ({text})"
    try:
        schedule = from_rule(rule, "UTC")
    except Invalid as error:
        return Once(0, "UTC"), f"{problem}: {error}"
    if isinstance(schedule, (Every, Once)):  # Their zone only serves to show times.
        return schedule, ""
    return schedule, f"{problem}: this machine does not know the zone"
