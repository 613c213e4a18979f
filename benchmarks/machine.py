"""What the figures were measured on."""

import os
import platform
import sqlite3
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.figures import SYSTEMS
from benchmarks.page import number
from benchmarks.trial import scratch, seconds, timed


def describe() -> str:
    processor = Path("/proc/cpuinfo").read_text().partition("model name\t: ")[2].split("\n")[0]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor or platform.machine()}, "
        f"{memory:.0f} GiB, {platform.system()}. Overwriting and syncing one page took "
        f"{number(1000 * _sync_seconds())} ms. The load average was {os.getloadavg()[0]:.1f} "
        "at the start."
    )


def versions() -> dict[str, str]:
    found = {name: version(name) for name in (*SYSTEMS, "SQLAlchemy")}
    return {"Python": platform.python_version(), "SQLite": sqlite3.sqlite_version, **found}


def _sync_seconds() -> float:
    with scratch() as folder, (folder / "page").open("wb") as file:

        def sync() -> None:
            os.pwrite(file.fileno(), bytes(4096), 0)
            os.fdatasync(file.fileno())

        return median(seconds(timed(sync)) for _ in range(500))
