"""The user's queued messages: the one way in which their turn can begin in a process of ours.

Any Codex process may queue a message, and the one that has the thread loaded runs it. `turn/start`
would join that turn, and has no idle-only form. Queuing our own prompt is no way out: Codex removes
an entry only after its turn has begun, so a crash would leave it to run on the user's next resume.
"""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path

from samethread.agents.codex.rpc import Connection
from samethread.runtime import Failed

LOCK_SECONDS = 30


@asynccontextmanager
async def frozen(server: Connection, home: str, env: Mapping[str, str]) -> AsyncIterator[None]:
    """No message enters or leaves the queue inside this block. Leave it quickly.

    It holds SQLite's write lock on the queue's file, and writes nothing. Other writers wait, and
    the system frees the lock if we die.
    """
    chosen = (await server.call("config/read"))["config"].get("sqlite_home")
    folder = Path("/", chosen or env.get("CODEX_SQLITE_HOME", "").strip() or home)
    if not (files := sorted(folder.glob("queue_*.sqlite"))):
        raise Failed(f"Codex keeps no queue in {folder}, so a turn could join one of yours")
    with ExitStack() as locks:
        for file in files:
            try:
                db = sqlite3.connect(f"{file.as_uri()}?mode=rw", timeout=0, uri=True)
                await _lock(locks.enter_context(closing(db)))
            except (sqlite3.Error, TimeoutError) as error:
                raise Failed(f"cannot lock {file}: {str(error) or 'it stays locked'}") from None
        yield


async def _lock(db: sqlite3.Connection) -> None:
    """SQLite's own waiting would block the loop, on which another run may hold the lock."""
    async with asyncio.timeout(LOCK_SECONDS):
        while not db.in_transaction:
            try:
                db.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
                await asyncio.sleep(0.01)
