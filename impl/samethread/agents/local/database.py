"""The conversations' SQLite file: its format, and refusing one that is not in that format."""

import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from samethread.names import folded

APPLICATION = 0x53544356  # "STCV"
VERSION = 2

# Two processes may both find a file of version 1, so this can be run twice.
TO_VERSION_2 = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS summaries (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    through INTEGER NOT NULL, text TEXT NOT NULL
);
PRAGMA user_version = 2;
COMMIT;
"""

SCHEMA = f"""
CREATE TABLE conversations (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, model TEXT NOT NULL, workspace TEXT NOT NULL,
    grouped TEXT NOT NULL, archived INTEGER NOT NULL, updated REAL NOT NULL, turns INTEGER NOT NULL,
    server TEXT NOT NULL
);
CREATE INDEX newest ON conversations (updated);
CREATE TABLE turns (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    number INTEGER NOT NULL, run TEXT, prompt TEXT NOT NULL,
    status TEXT NOT NULL, answer TEXT NOT NULL DEFAULT '', started REAL NOT NULL, ended REAL,
    input_tokens INTEGER, output_tokens INTEGER,
    PRIMARY KEY (conversation, number)
);
CREATE INDEX by_run ON turns (run);
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, turn INTEGER NOT NULL,
    tool TEXT NOT NULL, arguments TEXT NOT NULL, result TEXT,
    FOREIGN KEY (conversation, turn) REFERENCES turns ON DELETE CASCADE
);
CREATE INDEX by_turn ON calls (conversation, turn);
PRAGMA application_id = {APPLICATION};
{TO_VERSION_2}
PRAGMA journal_mode = WAL;
"""


def connect(path: Path) -> sqlite3.Connection:
    if not path.exists():
        _create(path)
    if not path.stat().st_size:  # SQLite would take it for a new database.
        raise sqlite3.DatabaseError("the file is empty")
    db = sqlite3.connect(path, isolation_level=None)
    db.create_function("folded", 1, folded, deterministic=True)
    try:
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
            raise sqlite3.DatabaseError("it is not a store of samethread's conversations")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise sqlite3.DatabaseError("it was written by a newer samethread")
        for setting in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            db.execute(f"PRAGMA {setting}")
        if version < VERSION:
            db.executescript(TO_VERSION_2)
    except sqlite3.Error:
        db.close()
        raise
    return db


def _create(path: Path) -> None:
    """The file appears whole or not at all, so that an empty one always means damage."""
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as db:
            db.executescript(SCHEMA)
        with suppress(FileExistsError):  # Another process was first.
            os.link(draft, path)
