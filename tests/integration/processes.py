"""Finds what a test left running, by the scratch home in its environment."""

import os
from contextlib import suppress
from pathlib import Path


def processes(env):
    """The command line of each live process that was started with this HOME, by pid."""
    mark, found = os.fsencode(f"HOME={env['HOME']}"), {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = (process / "cmdline").read_text().split("\0")
    return found
