"""Run a command, and leave none of its processes behind: `python warden.py COMMAND...`.

The command inherits our standard streams. It is stopped when the other end of standard input
closes, which the kernel also does for a parent that is killed. On Linux we adopt its orphans, so
even a shell that detached itself is found. This file needs the standard library only.

With `--patient` before it, the command first gets a moment to end by itself, as MCP servers expect.
"""

import ctypes
import os
import select
import signal
import sys
import threading
import time
from contextlib import suppress

GRACE = 2
"""Seconds that the command gets to save its work."""
PATIENCE = 1
"""With the grace, less than the four seconds after which the MCP client would kill us."""

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def guarded(*command: str, patient: bool = False) -> list[str]:
    """The command line that runs a command under the warden."""
    return [sys.executable, "-I", "-S", __file__, *(["--patient"] if patient else []), *command]


def main(command: list[str]) -> int:
    patience = 0
    if command[0] == "--patient":
        patience, command = PATIENCE, command[1:]
    if os.getsid(0) != os.getpid():
        os.setsid()  # Ctrl-C is for the scheduler, which decides what becomes of its runs.
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    child = os.fork()
    if child == 0:
        os.setpgid(0, 0)
        _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        try:
            os.execvp(command[0], command)
        except OSError as error:
            sys.exit(f"cannot run {command[0]}: {error.strerror}")

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.alarm(GRACE)
        _kill(child, signal.SIGTERM)

    signal.signal(signal.SIGALRM, lambda *_: _kill(child, signal.SIGKILL))
    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=_await_hangup, args=[patience], daemon=True).start()
    while (ended := os.wait())[0] != child:
        pass
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.alarm(0)
    _kill(-child, signal.SIGKILL)
    # Each death hands us the next generation.
    while orphans := _children():
        for orphan in orphans:
            _kill(orphan, signal.SIGKILL)
        os.wait()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _await_hangup(patience: float) -> None:
    stdin = select.poll()
    stdin.register(0, select.POLLHUP)
    stdin.poll()
    time.sleep(patience)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value))


def _kill(pid: int, how: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, how)


def _children() -> list[int]:
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(pid))
    return found


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
