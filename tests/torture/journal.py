"""What every process of a trial shares: a fast wall clock, and a log that no kill can take back.

The log is a named pipe, so it also works in a process that can write to no file.
"""

import json
import os
import time
from functools import cache

SPEED = 3000
"""A slot of five minutes comes every 0.1 s. Timeouts and retries keep to real time."""
EPOCH = 1_900_000_000


def now(origin):
    return round(EPOCH + (time.monotonic() - origin) * SPEED, 3)


def shared_now():
    return now(float(os.environ["TORTURE_ORIGIN"]))


def note(kind, **facts):
    os.write(_pipe(), json.dumps({"kind": kind, "at": shared_now(), **facts}).encode() + b"\n")


@cache
def _pipe():
    return os.open(os.environ["TORTURE_JOURNAL"], os.O_WRONLY)
