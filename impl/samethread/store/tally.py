"""A count of the store's commits, kept outside the store.

SQLite takes a damaged, cut or deleted log for one that ends earlier, and silently goes back to an
older state, in which slots that ran are due again. The store counts its commits, and this file
repeats the count after each. It is never synced and may fall behind, but it is never ahead of a
store that has lost nothing.
"""

import os
from contextlib import suppress
from pathlib import Path


class Tally:
    def __init__(self, store: Path) -> None:
        self.path = Path(f"{store}.tally")
        self._file: int | None = None

    def read(self) -> int:
        """The count is there twice, so that one which is damaged or half written counts as 0."""
        with suppress(OSError, ValueError):
            first, second = self.path.read_bytes().split()
            if first == second:
                return int(first)
        return 0

    def write(self, commits: int) -> None:
        try:
            if self._file is None:
                self._file = os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600)
            os.lseek(self._file, 0, os.SEEK_SET)
            os.write(self._file, b"%019d %019d" % (commits, commits))
        except OSError:
            pass  # The commit stands, and must not be reported as failed.

    def clear(self) -> None:
        with suppress(FileNotFoundError):
            os.truncate(self.path, 0)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None
