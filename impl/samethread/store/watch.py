"""Notices that an open store has been deleted, replaced, or overwritten with an older copy.

SQLite would go on with a mixture of the copy, its log and its cache, in which slots that ran are
due again.
"""

import sqlite3
from pathlib import Path

from samethread.errors import Damaged, StoreError
from samethread.store import file
from samethread.store.tally import Tally


class Watch:
    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self._path, self._db, self._tally = path, db, Tally(path)
        self._inodes = file.inodes(path)
        self._stamp: tuple[int, int] | None = None
        """Changes whenever the file is written: by a checkpoint, unless something is wrong."""
        self.commits = 0
        """The most that the store is known to have had."""
        self._filed: int | None = None
        """The same for the file without its log."""

    def check(self) -> None:
        if file.inodes(self._path) != self._inodes:  # SQLite would write on, where nobody reads.
            raise Damaged(f"{self._path} or its -wal file was deleted or replaced while in use")
        try:
            self.check_file()
            commits = file.commits(self._db)
        except (OSError, sqlite3.Error) as error:
            raise file.fault(self._path, error) from error
        if commits < self.commits:
            raise self._overwritten()
        self.commits = commits

    def check_file(self) -> None:
        stat = self._path.stat()
        stamp = stat.st_ctime_ns, stat.st_size
        if stamp == self._stamp:
            return
        # Before the file, which another process may be moving on.
        counted, known = self._tally.read(), self._tally.read_filed()
        filed = file.filed_commits(self._path)
        if filed is None:
            if self._filed is None:
                return
            raise StoreError(f"cannot use the store {self._path}: it is being written over")
        if filed < max(known, self._filed or 0):
            raise self._overwritten()
        if filed > known:
            self._tally.write_filed(filed)
        self._stamp, self._filed, self.commits = stamp, filed, max(self.commits, counted)

    def committed(self) -> None:
        self.commits += 1
        self._tally.write(self.commits)

    def close(self) -> None:
        self._tally.close()

    def _overwritten(self) -> Damaged:
        self._db.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)  # The copy stays as it is.
        self._tally.condemn()
        return file.older_copy(self._path)
