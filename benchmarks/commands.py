"""The project's commands as real processes, timed from their launch."""

import os
import signal
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Timer

from benchmarks.trial import PATIENCE, seconds, timed

Process = subprocess.Popen[str]


@contextmanager
def launched(folder: Path, program: str, *arguments: str) -> Iterator[Process]:
    """`folder` is its data folder. It is stopped at the end of the block."""
    (folder / "config.toml").write_text("[notices]\ndesktop = false\n")
    with subprocess.Popen(
        [Path(sysconfig.get_path("scripts"), program), *arguments],
        cwd=folder,
        env={**os.environ, "SAMETHREAD_HOME": str(folder), "TMPDIR": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:

        def kill() -> None:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)

        watchdog = Timer(PATIENCE, kill)
        watchdog.start()
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()  # Not a kill, so that it removes its scratch folders.
                process.communicate()
            watchdog.cancel()


def output(folder: Path, program: str, *arguments: str) -> str:
    with launched(folder, program, *arguments) as process:
        printed, _ = process.communicate()
    if process.returncode:
        raise RuntimeError(f"{program} {' '.join(arguments)} failed:\n{printed[-2000:]}")
    return printed


def duration(folder: Path, program: str, *arguments: str) -> float:
    return seconds(timed(lambda: output(folder, program, *arguments)))


def line_with(process: Process, text: str) -> str:
    """Read on until it prints this."""
    for line in process.stdout or ():
        if text in line:
            return line
    raise RuntimeError(f"{process.args!r} ended without printing {text!r}")


def cores_used(process: Process, window: float) -> float:
    """By it and its children, over so many seconds from now."""
    before, began = _cpu(process.pid), time.monotonic()
    time.sleep(window)
    after = _cpu(process.pid)
    if process.poll() is not None:
        raise RuntimeError(f"{process.args!r} ended while it was being watched")
    spent = sum(cpu - before.get(thread, 0) for thread, cpu in after.items())
    return spent / (time.monotonic() - began)


def peak_megabytes(process: Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _cpu(pid: int) -> dict[Path, float]:
    """Seconds by thread. Linux counts them here in nanoseconds, and elsewhere in whole ticks."""
    found = {}
    for thread in Path(f"/proc/{pid}/task").iterdir():
        found[thread] = int((thread / "schedstat").read_text().split()[0]) / 1e9
        for child in (thread / "children").read_text().split():
            found.update(_cpu(int(child)))
    return found
