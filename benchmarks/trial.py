"""A trial is one call of a function, in a fresh process, on a folder of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
PATIENCE = 600

Span = tuple[float, float]
"""When the timed work began and ended, in seconds since 1970."""


def timed(work: Callable[[], object]) -> Span:
    began = time.time()
    work()
    return began, time.time()


def seconds(span: Span) -> float:
    return span[1] - span[0]


def expect(what: str, found: object, wanted: object) -> None:
    """Work that was not done has no speed."""
    if found != wanted:
        raise RuntimeError(f"{what}: expected {wanted!r}, found {found!r}")


@contextmanager
def scratch(copy_of: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        if copy_of:
            restore(Path(folder), copy_of)
        yield Path(folder)


def restore(folder: Path, original: Path) -> None:
    shutil.rmtree(folder)
    shutil.copytree(original, folder)
    os.sync()  # Or the trial's first sync would pay for the copy.


def call(function: str, folder: Path, *arguments: object, under: Sequence[str] = ()) -> Any:
    """`function` is a dotted name within this package."""
    request = json.dumps([function, str(folder), arguments])
    command = [*under, sys.executable, "-m", __name__, request]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True, timeout=PATIENCE)
    return json.loads(done.stdout.splitlines()[-1])


def count_syncs(function: str, folder: Path, *arguments: object) -> int:
    """The kernel's count for the span that the function returns. Tracing spoils its timing."""
    with scratch() as logs:
        log = logs / "syncs"
        strace = ["strace", "-f", "-qq", "-ttt", "--seccomp-bpf", "-e", "trace=fsync,fdatasync"]
        began, ended = call(function, folder, *arguments, under=[*strace, "-o", str(log)])
        lines = [line.split() for line in log.read_text().splitlines() if "sync(" in line]
    return sum(began <= float(at) <= ended for _, at, *_ in lines)


if __name__ == "__main__":
    name, path, values = json.loads(sys.argv[1])
    module, _, attribute = f"{__package__}.{name}".rpartition(".")
    print(json.dumps(getattr(import_module(module), attribute)(Path(path), *values)), flush=True)
