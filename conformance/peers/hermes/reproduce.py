"""Each of the kit's findings in Hermes, without the kit. Exits with 1 if one no longer shows.

The clock is `hermes_time.now`, and the agent is `run_job`. Each finding has a process of its own.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo

import hermes_time

NEW_YORK = ZoneInfo("America/New_York")


class Gateway:
    def __init__(self, iso: str) -> None:
        self.now, self.calls = datetime.fromisoformat(iso), list[str]()
        self.entered, self.release = threading.Semaphore(0), threading.Event()
        self.release.set()
        hermes_time.now = lambda: self.now.astimezone(NEW_YORK)
        self.jobs, self.ledger = import_module("cron.jobs"), import_module("cron.executions")
        self.scheduler = import_module("cron.scheduler")
        vars(self.scheduler).update(run_job=self.agent, _deliver_result=lambda *_, **__: None)

    def agent(self, job: Any, **_: Any) -> tuple[bool, str, str, None]:
        self.calls.append(f"{hermes_time.now():%H:%M %Z}")
        self.entered.release()
        self.release.wait()
        return True, "done", "done", None

    def add(self, schedule: str) -> str:
        # Without a provider and a model it searches the machine and its cloud for credentials.
        return str(self.jobs.create_job("Do it.", schedule, provider="fake", model="fake")["id"])

    def ticks(self, hours: float) -> list[str]:
        for _ in range(int(hours * 4)):
            self.now += timedelta(minutes=15)
            self.scheduler.tick(verbose=False)
        return self.calls


def daily_in_spring() -> tuple[object, object]:
    """no-extra-run.clock-change: a daily 09:00 on 8 March"""
    gateway = Gateway("2026-03-07T12:00-05:00")
    gateway.add("0 9 * * *")
    return ["09:00 EDT"], gateway.ticks(24)


def daily_in_autumn() -> tuple[object, object]:
    """slot-is-answered.clock-change: a daily 09:00 on 1 November"""
    gateway = Gateway("2026-10-31T12:00-04:00")
    gateway.add("0 9 * * *")
    return ["09:00 EST"], gateway.ticks(26)


def interval_in_spring() -> tuple[object, object]:
    """no-extra-run.interval-clock-change: every 2 h from 01:00 on 8 March"""
    gateway = Gateway("2026-03-08T01:00-05:00")
    gateway.add("every 120m")
    return ["04:00 EDT"], gateway.ticks(2)


def interval_in_autumn() -> tuple[object, object]:
    """slot-is-answered.interval-clock-change: every 30 min from 01:45 on 1 November"""
    gateway = Gateway("2026-11-01T01:45-04:00")
    gateway.add("every 30m")
    return ["01:15 EST", "01:45 EST", "02:15 EST"], gateway.ticks(1.5)


def killed_after_first_write() -> tuple[object, object]:
    """slot-is-answered.power-cut: a run or a record for 09:00"""
    gateway = Gateway("2026-06-01T08:45-04:00")
    job = gateway.add("0 9 * * *")
    if not (child := os.fork()):
        vars(gateway.scheduler)["create_execution"] = lambda *_, **__: signal.raise_signal(9)
        gateway.ticks(0.25)
        os._exit(0)
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1])
    gateway.now += timedelta(minutes=16)
    gateway.ledger.recover_interrupted_executions()
    return True, bool(gateway.ticks(2) or gateway.ledger.list_executions(job_id=job))


def overlap() -> tuple[object, object]:
    """no-overlap.run-now: calls at once, when a running task is asked to run"""
    gateway = Gateway("2026-06-01T08:45-04:00")
    job, cronjob = gateway.add("0 9 * * *"), import_module("tools.cronjob_tools").cronjob
    gateway.release.clear()
    for act in (lambda: gateway.ticks(0.25), lambda: cronjob(action="run", job_id=job)):
        threading.Thread(target=act).start()
        gateway.entered.acquire(timeout=10)
    return 1, len(gateway.calls)


def shows(finding: Callable[[], tuple[object, object]]) -> bool:
    with TemporaryDirectory() as os.environ["HERMES_HOME"]:
        if child := os.fork():
            return os.waitpid(child, 0)[1] == 0
        try:
            expected, got = finding()
            print(f"{finding.__doc__}. Expected {expected}, got {got}.", flush=True)
            os._exit(expected == got)
        finally:
            print(f"{finding.__name__} raised {sys.exception()!r}", flush=True)
            os._exit(1)


FINDINGS = (
    daily_in_spring,
    daily_in_autumn,
    interval_in_spring,
    interval_in_autumn,
    killed_after_first_write,
    overlap,
)
shown = [shows(each) for each in FINDINGS]
sys.exit(not all(shown))
