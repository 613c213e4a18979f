"""Run a command, and leave none of its processes behind: `python warden.py COMMAND...`.

The command inherits our standard streams. It is stopped when the other end of standard input
closes, which the kernel also does for a parent that is killed. On Linux we adopt its orphans, so
even a shell that detached itself is found. This file needs the standard library only.
"""

import ctypes
import os
import select
import signal
import sys
import threading
from contextlib import suppress

GRACE = 2
"""Seconds that the command gets to save its work."""

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def main(command: list[str]) -> int:
    os.setsid()  # Ctrl-C is for the scheduler, which decides what becomes of its runs.
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    child = os.fork()
    if child == 0:
        os.setpgid(0, 0)
        _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(command[0], command)

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.alarm(GRACE)
        _kill(child, signal.SIGTERM)

    signal.signal(signal.SIGALRM, lambda *_: _kill(child, signal.SIGKILL))
    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=_await_hangup, daemon=True).start()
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


def _await_hangup() -> None:
    stdin = select.poll()
    stdin.register(0, select.POLLHUP)
    stdin.poll()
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
