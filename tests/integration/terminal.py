"""An agent's interactive interface, on a pseudo-terminal."""

import asyncio
import os
import re
import signal
import termios
from contextlib import asynccontextmanager, suppress
from itertools import cycle

from samethread.testing import until

ESCAPES_AND_SPACES = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]|\s")


class Terminal:
    def __init__(self, device, pid):
        self.device, self.pid = device, pid
        self.output = b""

    def read(self):
        with suppress(OSError):
            self.output += os.read(self.device, 1 << 16)

    async def keep_redrawing(self):
        """Claude Code sends only the cells that change, so a word may never arrive whole."""
        for width in cycle((121, 120)):
            await asyncio.sleep(1)
            termios.tcsetwinsize(self.device, (40, width))
            os.kill(self.pid, signal.SIGWINCH)

    async def shows(self, text):
        def seen():
            return text.replace(" ", "").encode() in ESCAPES_AND_SPACES.sub(b"", self.output)

        try:
            await until(seen, repr(text))
        except AssertionError as error:
            error.add_note(ESCAPES_AND_SPACES.sub(b" ", self.output).decode(errors="replace"))
            raise

    async def enter(self, text):
        os.write(self.device, text.encode())
        await self.shows(text)
        await asyncio.sleep(0.3)  # Codex takes a quicker Enter for part of a paste.
        os.write(self.device, b"\r")


@asynccontextmanager
async def terminal(rig, command, folder):
    rig.settle_in()
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env=rig.env | {"TERM": "xterm"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    screen = Terminal(ours, process.pid)
    asyncio.get_running_loop().add_reader(ours, screen.read)
    redrawing = asyncio.create_task(screen.keep_redrawing())
    if rig.name == "codex":  # Resized on this bare terminal, it stops showing new messages.
        redrawing.cancel()
    try:
        yield screen
    finally:
        redrawing.cancel()
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        asyncio.get_running_loop().remove_reader(ours)
        os.close(ours)
        os.close(theirs)
