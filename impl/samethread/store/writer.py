"""Turns records into statements that write only what has changed.

A run is saved three or four times, and its task with it. Reading those rows back and rewriting
them whole, with their indexes, would be most of a busy service's work. So the writer remembers
open runs and their tasks, for as long as nobody else has written to the store.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import compress
from operator import attrgetter, is_not
from typing import Any

from msgspec.structs import astuple

from samethread.records import Missed, Notice, Record, Request, Run, Task
from samethread.store import rows
from samethread.store.rows import Row

Statement = tuple[str, Callable[[Any], Row]]
"""SQL, and the function that gives its values for a record."""


def insert(table: str, columns: Sequence[str], updated: Sequence[str] = ()) -> str:
    sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    updates = ", ".join(f"{column} = excluded.{column}" for column in updated)
    return f"{sql} ON CONFLICT (id) DO UPDATE SET {updates}" if updated else sql


def _update(table: str, columns: Iterable[str]) -> str:
    return f"UPDATE {table} SET {', '.join(f'{column} = ?' for column in columns)} WHERE id = ?"


_WHOLE: dict[type, Statement] = {
    Task: (_update("tasks", rows.STATE), lambda task: (*rows.of_state(task), task.id)),
    Run: (insert("runs", Run.__struct_fields__, rows.PROGRESS), rows.of_run),
    Missed: (insert("missed", Missed.__struct_fields__), astuple),
    Notice: (insert("notices", Notice.__struct_fields__), rows.of_notice),
    Request: (insert("requests", Request.__struct_fields__), astuple),
}


@cache
def _statement(kind: type[Task | Run], changed: bytes) -> Statement:
    """`changed` has a flag for each field, or is empty if the stored row is not known."""
    if not changed:
        return _WHOLE[kind]
    table, written = ("tasks", rows.STATE) if kind is Task else ("runs", rows.PROGRESS)
    columns = [field for field in compress(kind.__struct_fields__, changed) if field in written]
    if not columns or not rows.LISTS.isdisjoint(columns):
        return _WHOLE[kind]
    return _update(table, columns), attrgetter(*columns, "id")


class Writer:
    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}
        self.runs: dict[str, Run] = {}

    def forget(self) -> None:
        self.tasks.clear()
        self.runs.clear()

    def statements(self, records: Iterable[Record]) -> Iterator[tuple[str, Iterable[Row]]]:
        """Each with its rows. The caller runs them all, or calls `forget`."""
        kinds: defaultdict[type, list[Any]] = defaultdict(list)
        for record in records:
            kinds[type(record)].append(record)
        for kind, batch in kinds.items():
            groups = {b"": batch}
            if kind is Task:
                groups = _by_change(batch, self.tasks, "status")
            elif kind is Run:
                groups = _by_change(batch, self.runs, "outcome")
            for changed, group in groups.items():
                sql, values = _statement(kind, changed)
                yield sql, map(values, group)


def _by_change(records: list[Any], known: dict[str, Any], status: str) -> dict[bytes, list[Any]]:
    """Groups records by which fields are new, and remembers those that are running."""
    groups: defaultdict[bytes, list[Any]] = defaultdict(list)
    for id, record in {record.id: record for record in records}.items():
        old = known.pop(id, None)
        groups[bytes(map(is_not, astuple(old), astuple(record))) if old else b""].append(record)
        if getattr(record, status) == "running":
            known[id] = record
    return groups
