"""Writes a lawful history to time `samethread-spec audit` on: `python -m benchmarks.history`."""

import json
import sys
from collections.abc import Iterator
from datetime import datetime
from heapq import merge
from itertools import count, islice
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim

START = 1_767_225_600
ZONES = "UTC", "America/New_York", "Europe/Paris", "Asia/Kolkata"
Fact = dict[str, Any]


def _task(number: int) -> Iterator[Fact]:
    """A third each are daily, twice daily and intervals. Each run is five facts."""
    task, zone = f"task {number}", ZONES[number % 4]
    line = f"{number % 60} {('9', '6,18')[number % 3 % 2]} * * *"
    times = CronSim(line, datetime.fromtimestamp(START, ZoneInfo(zone)))
    slots: Iterator[int] = (int(time.timestamp()) for time in times)
    schedule: Fact = {"type": "cron", "line": line, "zone": zone}
    if number % 3 == 2:
        minutes = 240 + number % 500
        schedule, slots = (
            {"type": "every", "minutes": minutes},
            count(START + minutes * 60, minutes * 60),
        )
    yield {"type": "added", "at": START, "task": task, "schedule": schedule, "notifies": True}
    for run, slot in enumerate(slots):
        id, text, about = str(run), f"Result {run} of {task}.", {"at": slot + 1, "task": task}
        yield {"type": "prompted", **about, "prompt": id, "conversation": task}
        yield {"type": "shown", **about, "records": [{"id": id, "outcome": "running"}]}
        about["at"] = slot + 20
        yield {"type": "replied", **about, "prompt": id, "result": "ok", "text": text}
        yield {"type": "shown", **about, "records": [{"id": id, "outcome": "ok", "text": text}]}
        yield {"type": "notified", **about, "record": id, "outcome": "ok", "text": text}


def history(facts: int, tasks: int) -> Iterator[Fact]:
    policy = {"conversation": "kept", "interval": "grid", "during_run": "afterwards"}
    yield {"samethread-history": 1, "policy": policy}
    rests = ({"type": "rested", "at": at} for at in count(START + 45, 900))
    yield from islice(merge(*map(_task, range(tasks)), rests, key=lambda x: x["at"]), facts)


if __name__ == "__main__":
    sys.stdout.writelines(f"{json.dumps(each)}\n" for each in history(*map(int, sys.argv[1:3])))
