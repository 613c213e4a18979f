"""The SQLite file: how it is made, and which files are refused."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from samethread.errors import Damaged, StoreError
from samethread.store.schema import TABLES, VERSION
from samethread.store.tally import Tally

APPLICATION_ID = 0x53_54_48_44  # "STHD"
PAGE = 4096
READ_WHOLE = 4 * 2**20
"""A store up to this size is checked whole at each opening, and a larger one as it is read."""

_CAUSES = {
    sqlite3.SQLITE_BUSY: " by another process",
    sqlite3.SQLITE_IOERR: " (is the disk full, or failing?)",
    sqlite3.SQLITE_READONLY: " (are its folder and files writable?)",
    sqlite3.SQLITE_CANTOPEN: " (are its folder and files writable, and is there space?)",
}

SCHEMA = f"""
PRAGMA page_size = {PAGE};
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
{TABLES}
CREATE TABLE tally (commits INTEGER);
INSERT INTO tally VALUES (0);
COMMIT;
PRAGMA journal_mode = WAL;
"""


def connect(path: Path) -> sqlite3.Connection:
    try:
        if not path.exists():
            _create(path)
        _check_file(path)
        logged = Path(f"{path}-wal").exists()
        if logged:  # Closing a connection that can write would move the log into the file.
            with closing(_read_only(path, "mode=ro")) as reader:
                _check_content(path, reader)
        db = sqlite3.connect(path, timeout=10, isolation_level=None)
        try:
            if not logged:
                _check_content(path, db)
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA fullfsync = ON")  # Or macOS leaves data in the drive's cache.
        except BaseException:
            db.close()
            raise
    except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
        raise fault(path, error) from error
    return db


def fault(path: Path, error: Exception) -> StoreError:
    """Tells damage, which stays, from a fault that may pass."""
    # An operational error with no code is text that Python could not decode.
    code = getattr(error, "sqlite_errorcode", None)
    if code is None:
        damaged = isinstance(error, (sqlite3.OperationalError, UnicodeDecodeError))
    else:
        code &= 0xFF
        damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    if damaged:
        return Damaged(f"{path} is damaged ({str(error)[:60]!r})")
    return StoreError(f"cannot use the store {path}: {error}{_CAUSES.get(code or 0, '')}")


def inodes(path: Path) -> tuple[int, int]:
    """Which files an open store is in."""
    try:
        return os.stat(path).st_ino, os.stat(f"{path}-wal").st_ino
    except FileNotFoundError:
        return 0, 0
    except OSError as error:
        raise fault(path, error) from error


def commits(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT total(commits) FROM tally").fetchall()[0][0])


def filed_commits(path: Path) -> int | None:
    """The count in the file alone, which no checkpoint lowers. None if it cannot be read now."""
    with suppress(sqlite3.DatabaseError), closing(_read_only(path, "immutable=1")) as db:
        db.execute("PRAGMA writable_schema = ON")  # Accepts a file that a checkpoint is extending.
        return commits(db)
    return None


def older_copy(path: Path) -> Damaged:
    return Damaged(
        f"{path} has been overwritten with an older copy, and was left as it is. To go on from "
        "that copy, in which slots that ran may be due again, stop whatever uses it, and delete "
        f"{path}-wal and {Tally(path).path}"
    )


def create_private(path: Path) -> bool:
    """Returns whether the file is new.

    Never opens a file that exists: closing it would drop this process's locks on it.
    """
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        return True
    return False


def _create(path: Path) -> None:
    """The store appears whole or not at all, so an empty file is always a damaged one."""
    if Path(f"{path}-wal").exists() and not path.exists():
        raise _refusal(Path(f"{path}-wal"), "is the log of a store that is missing")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.urandom(6).hex()}.new")
    create_private(draft)
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.executescript(SCHEMA)
        Tally(path).clear()  # It may be that of a store that was deleted.
        with suppress(FileExistsError):  # Another process was first.
            os.link(draft, path)
    finally:
        draft.unlink()


def _check_file(path: Path) -> None:
    """Look at the file alone, so that nothing is made beside one that is not ours."""
    size = path.stat().st_size
    if size == 0 or (size % PAGE and not _is_logged(path, size // PAGE + 1)):
        raise _refusal(path, "is truncated, or is not a samethread store")
    try:
        with closing(_read_only(path, "immutable=1")) as db:
            _check_identity(path, db)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        # In the middle of a checkpoint the file is short too, but its log holds the rest.
        # If the log is gone and the file has grown, the checkpoint has just ended.
        if not _whole_with_log(path) and path.stat().st_size == size:
            raise _refusal(path, f"is damaged, or is not a samethread store ({error})") from None


def _is_logged(path: Path, page: int) -> bool:
    """Whether the log has this page, which a checkpoint that ran out of room left half written."""
    with suppress(FileNotFoundError), Path(f"{path}-wal").open("rb") as log:
        log.seek(32)  # A header, and then frames that each begin with their page's number.
        return any(
            int.from_bytes(frame[:4]) == page for frame in iter(lambda: log.read(24 + PAGE), b"")
        )
    return False


def _check_content(path: Path, db: sqlite3.Connection) -> None:
    _check_identity(path, db)  # A new version may so far be only in the log.
    if path.stat().st_size <= READ_WHOLE and not _is_whole(db):
        raise _refusal(path, "is damaged")
    tally = Tally(path)
    # Before the store, which another process may be moving on.
    counted, known = tally.read(), tally.read_filed()
    if (lost := counted - commits(db)) > 0:
        raise Damaged(
            f"{path} lacks its last {lost} change(s): its -wal file is damaged "
            "or missing, or it is an older copy. It was left as it is. To go on from what remains, "
            f"in which slots that ran may be due again, delete {tally.path}"
        )
    if known and (filed := filed_commits(path)) is not None and filed < known:
        raise older_copy(path)


def _read_only(path: Path, how: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?{how}", timeout=10, uri=True)


def _is_whole(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))


def _whole_with_log(path: Path) -> bool:
    if not Path(f"{path}-wal").exists():
        return False
    try:
        with closing(_read_only(path, "mode=ro")) as db:
            return _is_whole(db)
    except sqlite3.OperationalError:  # Such as a lock, which says nothing of the file.
        raise
    except sqlite3.DatabaseError:
        return False


def _check_identity(path: Path, db: sqlite3.Connection) -> None:
    if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise _refusal(path, "is not a samethread store")
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if not 1 <= version <= VERSION:
        raise _refusal(path, f"has format {version}, and this release reads 1 to {VERSION}")


def _refusal(path: Path, why: str) -> Damaged:
    return Damaged(f"{path} {why}; it was left as it is")
