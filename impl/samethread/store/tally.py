"""A count of the store's commits, kept outside the store.

SQLite takes a damaged, cut or deleted log for one that ends earlier, and silently goes back to an
older state, in which slots that ran are due again. The store counts its commits, and this file
repeats the count after each. It is never synced and may fall behind, but it is never ahead of a
store that has lost nothing.

Its second line does the same for the store's file read without the log. The log always has the
newest count, and so would hide that the file beneath it has become an older one.
"""

import os
from contextlib import suppress
from pathlib import Path

LINE = 40


class Tally:
    def __init__(self, store: Path) -> None:
        self.path = Path(f"{store}.tally")
        self._file: int | None = None

    def read(self) -> int:
        return self._read(0)

    def write(self, commits: int) -> None:
        self._write(0, commits)

    def read_filed(self) -> int:
        return self._read(LINE)

    def write_filed(self, commits: int) -> None:
        self._write(LINE, commits)

    def condemn(self) -> None:
        """Have the store refused, whatever becomes of it, until the tally is deleted."""
        self.close()  # The copy may have brought a tally of its own.
        self.write_filed(10**18)

    def clear(self) -> None:
        with suppress(FileNotFoundError):
            os.truncate(self.path, 0)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _read(self, at: int) -> int:
        """A count is there twice, so that one which is damaged or half written counts as 0."""
        with suppress(OSError, ValueError):
            first, second = self.path.read_bytes()[at : at + LINE].split()
            if first == second:
                return int(first)
        return 0

    def _write(self, at: int, count: int) -> None:
        with suppress(OSError):  # The commit stands, and must not be reported as failed.
            if self._file is None:
                self._file = os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600)
            os.lseek(self._file, at, os.SEEK_SET)
            os.write(self._file, b"%019d %019d\n" % (count, count))
