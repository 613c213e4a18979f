"""The store on SQLite. `Store` says what each method promises."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from samethread.errors import Damaged, StoreError
from samethread.names import folded
from samethread.records import Missed, Notice, Record, Request, Run, Task
from samethread.store import Filter, file, rows
from samethread.store.locks import Locks
from samethread.store.rows import Row
from samethread.store.tally import Tally

T = TypeVar("T")


def _insert(table: str, columns: Sequence[str], updated: Sequence[str] = ()) -> str:
    sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    updates = ", ".join(f"{column} = excluded.{column}" for column in updated)
    return f"{sql} ON CONFLICT (id) DO UPDATE SET {updates}" if updated else sql


_DEFINE = _insert("tasks", rows.TASK, rows.TASK[1:])
_UPDATE = f"UPDATE tasks SET {', '.join(f'{column} = ?' for column in rows.STATE)} WHERE id = ?"
_SAVE: dict[type, tuple[str, Any]] = {
    Task: (_UPDATE, lambda task: (*rows.of_state(task), task.id)),
    Run: (_insert("runs", Run._fields, Run._fields[7:]), rows.of_run),
    Missed: (_insert("missed", Missed._fields), tuple),
    Notice: (_insert("notices", Notice._fields), rows.of_notice),
    Request: (_insert("requests", Request._fields), tuple),
}

# Each filter has an index, so that no listing grows with the store.
_FILTERS: dict[Filter, tuple[str, str]] = {
    "all": ("", "position"),
    "running": ("WHERE status = 'running'", "position"),
    "uncertain": ("WHERE status = 'uncertain'", "position"),
    "stopped": ("WHERE stopped != '' AND enabled = 0", "position"),
    "overdue": ("WHERE due <= :now AND status != 'running'", "due"),
    "waiting": ("WHERE enabled AND anchor > :now", "anchor"),
}


class SqliteStore:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.realpath(path))  # Every link to it leads to the same locks.
        self._db = file.connect(self.path)
        self._locks = Locks(self.path)
        self._tally = Tally(self.path)
        self._inodes = file.inodes(self.path)
        self._wait: float | None = None
        self._changes = 0

    def begin(self, wait: float) -> None:
        if wait != self._wait:
            self._sql(f"PRAGMA busy_timeout = {int(wait * 1000)}")
            self._wait = wait
        if file.inodes(self.path) != self._inodes:  # SQLite would write on, where nobody reads.
            raise Damaged(f"{self.path} or its -wal file was deleted or replaced while in use")
        self._sql("BEGIN IMMEDIATE")
        self._changes = self._db.total_changes

    def commit(self) -> None:
        if self._db.total_changes == self._changes:
            self._sql("COMMIT")
            return
        self._sql("UPDATE tally SET commits = commits + 1")
        commits = self._sql("SELECT commits FROM tally")[0][0]
        self._sql("COMMIT")
        self._tally.write(commits)

    def rollback(self) -> None:
        if self._db.in_transaction:
            self._sql("ROLLBACK")

    def close(self) -> None:
        self._db.close()
        self._tally.close()
        self.release()

    def define(self, tasks: Iterable[Task]) -> None:
        self._many(_DEFINE, map(rows.of_task, tasks))

    def save(self, records: Iterable[Record]) -> None:
        kinds: dict[type, list[Record]] = {}
        for record in records:
            kinds.setdefault(type(record), []).append(record)
        for kind, batch in kinds.items():
            sql, row = _SAVE[kind]
            self._many(sql, map(row, batch))

    def remove(self, task: str) -> None:
        self._sql("DELETE FROM tasks WHERE id = ?", (task,))
        self.mark(task)

    def mark(self, key: str) -> None:
        self._sql("INSERT OR IGNORE INTO marks VALUES (?)", (key,))

    def drop_notices(self, positions: Iterable[int]) -> None:
        self._many("DELETE FROM notices WHERE position = ?", zip(positions))

    def drop_request(self, request: Request) -> None:
        self._sql("DELETE FROM requests WHERE run = ? AND kind = ?", (request.run, request.kind))

    def prune(self, before: float, limit: int) -> int:
        # Rows lie in the order of time, so only the oldest need a look.
        start = self._db.total_changes
        for table, time, only in (
            ("runs", "ended", "WHERE outcome IN ('ok', 'failed')"),
            ("missed", "at", ""),
        ):
            oldest = f"SELECT position FROM {table} {only} ORDER BY position LIMIT ?"
            sql = f"DELETE FROM {table} WHERE position IN ({oldest}) AND {time} < ?"
            self._sql(sql, (limit, before))
        return self._db.total_changes - start

    def marked(self, key: str) -> bool:
        return bool(self._sql("SELECT 1 FROM marks WHERE key = ?", (key,)))

    def task(self, id: str) -> Task | None:
        found = self._sql("SELECT * FROM tasks WHERE id = ?", (id,))
        return self._decode(rows.to_task, found)[0] if found else None

    def tasks_by_id(self, ids: Sequence[str]) -> dict[str, Task]:
        found: list[Row] = []
        for start in range(0, len(ids), 500):  # A statement takes only so many values.
            some = tuple(ids[start : start + 500])
            found += self._sql(f"SELECT * FROM tasks WHERE id IN ({'?,' * len(some)}NULL)", some)
        return {task.id: task for task in self._decode(rows.to_task, found)}

    def named(self, name: str, limit: int) -> list[Task]:
        sql = "SELECT * FROM tasks WHERE folded = ? ORDER BY name != ?, position LIMIT ?"
        return self._decode(rows.to_task, self._sql(sql, (folded(name), name, limit)))

    def tasks(self, only: Filter, now: float, limit: int | None, offset: int = 0) -> list[Task]:
        where, order = _FILTERS[only]
        sql = f"SELECT * FROM tasks {where} ORDER BY {order} LIMIT :limit OFFSET :offset"
        found = self._sql(sql, {"now": now, "limit": _limit(limit), "offset": offset})
        return self._decode(rows.to_task, found)

    def count(self, only: Filter, now: float) -> int:
        return int(self._sql(f"SELECT count(*) FROM tasks {_FILTERS[only][0]}", {"now": now})[0][0])

    def next_due(self) -> float | None:
        sql = "SELECT min(due) FROM tasks WHERE due IS NOT NULL AND status != 'running'"
        due: float | None = self._sql(sql)[0][0]
        return due

    def run(self, id: str) -> Run | None:
        found = self._sql("SELECT * FROM runs WHERE id = ?", (id,))
        return self._decode(rows.to_run, found)[0] if found else None

    def runs(self, task: str | None, limit: int | None) -> list[Run]:
        return self._decode(rows.to_run, self._newest("runs", task, limit))

    def missed(self, task: str | None, limit: int | None) -> list[Missed]:
        return [Missed._make(row[:-1]) for row in self._newest("missed", task, limit)]

    def slots_run(self, task: str, after: float) -> tuple[float, ...]:
        sql = "SELECT slot FROM runs WHERE task = ? AND slot > ? ORDER BY slot"
        return tuple(slot for (slot,) in self._sql(sql, (task, after)))

    def notices(self, after: int, limit: int | None) -> list[tuple[int, Notice]]:
        sql = "SELECT * FROM notices WHERE position > ? ORDER BY position LIMIT ?"
        found = self._sql(sql, (after, _limit(limit)))
        return self._decode(lambda row: (row[-1], rows.to_notice(row)), found)

    def count_notices(self) -> int:
        return int(self._sql("SELECT count(*) FROM notices")[0][0])

    def requests(self) -> list[Request]:
        return list(map(Request._make, self._sql("SELECT * FROM requests ORDER BY rowid")))

    def claim(self, owner: str, manual: bool) -> bool:
        return self._locks.claim(owner, manual)

    def release(self) -> None:
        self._locks.release()

    def owner(self) -> str | None:
        return self._locks.owner()

    def owned(self) -> bool:
        return self._locks.owned()

    def _newest(self, table: str, task: str | None, limit: int | None) -> list[Row]:
        where = "" if task is None else "WHERE task = :task"
        sql = f"SELECT * FROM {table} {where} ORDER BY position DESC LIMIT :limit"
        return self._sql(sql, {"task": task, "limit": _limit(limit)})

    def _decode(self, record: Callable[[Row], T], found: list[Row]) -> list[T]:
        try:
            return list(map(record, found))
        except (ValueError, TypeError, LookupError) as error:
            raise Damaged(f"{self.path} is damaged: a record cannot be read ({error})") from error

    def _sql(self, sql: str, values: Row | dict[str, Any] = ()) -> list[Row]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._error(error) from error

    def _many(self, sql: str, values: Iterable[Row]) -> None:
        try:
            self._db.executemany(sql, values)
        except sqlite3.Error as error:
            raise self._error(error) from error

    def _error(self, error: sqlite3.Error) -> StoreError:
        return file.fault(self.path, error)


def _limit(limit: int | None) -> int:
    return -1 if limit is None else limit
