"""Who runs the tasks of a SQLite store.

`owner.lock` is held by whoever runs tasks. `service.lock` is held by the service that runs the
schedule, also while it waits for a manual one to end. Both are SQLite's own file locks, which are
portable, work within a process too, end with their process, and can be probed without being taken.
A lock lasts only as long as its file, so its holder must keep looking that the file is still there.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from samethread.errors import AlreadyServing, StoreError
from samethread.store.file import create_private

PROBE = 0.2
"""Seconds to wait for the service's lock, which somebody may only be looking at."""


class Locks:
    def __init__(self, store: Path) -> None:
        self._store = store
        self._service, self._owner = Path(f"{store}.service.lock"), Path(f"{store}.owner.lock")
        self._name = Path(f"{store}.service")
        self._held: dict[Path, tuple[sqlite3.Connection, int]] = {}
        """Each with the inode of its file."""
        self._holder = ""

    def claim(self, owner: str, manual: bool) -> bool:
        self._holder = owner
        try:
            self.keep()
            return self._claim(manual)
        except (OSError, sqlite3.Error) as error:
            self.release()
            raise StoreError(f"cannot lock the store {self._store}: {error}") from error

    def keep(self) -> None:
        """Put back lock files that were deleted, or give way to whoever has made new ones."""
        try:
            for path, (db, inode) in list(self._held.items()):
                if _inode(path) == inode:
                    continue
                if not (create_private(path) and self._take(path, PROBE)):
                    raise AlreadyServing(f"{path} was deleted, and another process has taken over")
                db.close()
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"cannot lock the store {self._store}: {error}") from error

    def release(self) -> None:
        while self._held:
            _, (db, _) = self._held.popitem()
            db.close()

    def owner(self) -> str | None:
        return self._read_name() if _is_held(self._service) else None

    def owned(self) -> bool:
        return _is_held(self._owner)

    def _claim(self, manual: bool) -> bool:
        if self._owner in self._held:
            raise AlreadyServing(f"{self._store} is already served through this connection")
        if manual:
            if _is_held(self._service):
                raise self._refusal()
        elif self._service not in self._held and not self._take(self._service, PROBE):
            raise self._refusal()
        return self._take(self._owner, 0)

    def _take(self, path: Path, wait: float) -> bool:
        create_private(path)
        inode = path.stat().st_ino
        db = sqlite3.connect(path, timeout=wait, isolation_level=None)
        if not _passes(db, "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE"):
            db.close()
            return False
        self._held[path] = db, inode
        if path == self._service:
            create_private(self._name)
            self._name.write_text(self._holder, "utf-8")
        return True

    def _read_name(self) -> str:
        name = self._name.read_text("utf-8") if self._name.exists() else ""
        return name or "a service that is just starting"

    def _refusal(self) -> AlreadyServing:
        return AlreadyServing(f"{self._store} is already served by {self._read_name()}")


def _inode(path: Path) -> int | None:
    with suppress(FileNotFoundError):
        return path.stat().st_ino
    return None


def _is_held(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with closing(sqlite3.connect(path, timeout=0)) as db:
            return not _passes(db, "PRAGMA user_version")
    except sqlite3.Error as error:
        raise StoreError(f"cannot read the lock {path}: {error}") from error


def _passes(db: sqlite3.Connection, script: str) -> bool:
    try:
        db.executescript(script)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
