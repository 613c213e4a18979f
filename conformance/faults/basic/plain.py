"""A scheduler of the usual design, which keeps each task's next time, and follows any policy.

It shares no logic with the monitors. Each of its methods is a seam at which a fault can be planted.
"""

from collections.abc import Callable
from copy import deepcopy
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from attrs import Factory, define, evolve
from cronsim import CronSim

from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model.policies import CatchUp, Policy
from samethread_model.schedules import Cron, Every, Once, Schedule

POLL = 60


@define
class Job:
    name: str
    schedule: Schedule
    next: int | None = None
    origin: int = 0
    enabled: bool = True
    waiting: list[int] = Factory(list)
    """Slots that will run."""
    requests: int = 0
    not_before: int = 0
    failures: int = 0
    records: list[a.Record] = Factory(list)
    outbox: list[a.Record] = Factory(list)

    @property
    def running(self) -> list[a.Record]:
        return [each for each in self.records if each.outcome == "running"]


class Plain:
    def __init__(
        self,
        policy: Policy,
        disk: dict[str, Job],
        write: Callable[[dict[str, Job]], None],
        call: Callable[[a.Call], None],
    ) -> None:
        self.policy, self.jobs, self._write, self._call = policy, deepcopy(disk), write, call
        self.now = 0
        self.pending: dict[int, tuple[Job, a.Record]] = {}
        self._calls = 0

    def save(self) -> None:
        self._write(deepcopy(self.jobs))

    # Commands.

    def add(self, name: str, schedule: Schedule) -> bool:
        job = self.jobs[name] = Job(name, schedule, origin=self.now)
        job.next = self.after(job, self.now)
        self.save()
        return True

    def enable(self, job: Job) -> bool:
        if not job.enabled:
            job.enabled, job.next, job.failures = True, self.after(job, self.now), 0
            self.save()
        return True

    def disable(self, job: Job) -> bool:
        job.enabled, job.next, job.waiting = False, None, []
        self.save()
        return True

    def run_now(self, job: Job) -> bool:
        policy = self.policy
        if (not job.enabled and policy.run_now_disabled == "refuse") or (
            job.running and policy.run_now_running == "refuse"
        ):
            return False
        job.requests = job.requests + 1 if policy.run_now_waiting == "each" else 1
        self.launch(job)
        return True

    # Time.

    def start(self) -> None:
        for job in self.jobs.values():
            cut_off, once = bool(job.running), isinstance(job.schedule, Once)
            self.recover(job)
            usual = self.policy.catch_up_one_off if once else self.policy.catch_up
            self.collect(job, self.policy.catch_up_interrupted if cut_off else usual)
            job.not_before = max(job.not_before, self.now + (self.policy.start_delay or 0))
        self.save()

    def recover(self, job: Job) -> None:
        once = isinstance(job.schedule, Once)
        choice = self.policy.after_interruption_one_off if once else self.policy.after_interruption
        for record in job.running:
            self.record(job, evolve(record, outcome="uncertain"))
            if choice == "replay":
                job.waiting.append(0)
            elif choice == "disable":
                job.enabled, job.next, job.waiting = False, None, []

    def tick(self) -> None:
        for job in self.jobs.values():
            once = isinstance(job.schedule, Once)
            choice = self.policy.catch_up_one_off_asleep if once else self.policy.catch_up_asleep
            if job.next is not None and job.next <= self.now:
                self.collect(job, choice)
                self.save()
            self.launch(job)
            self.deliver(job)

    def collect(self, job: Job, choice: CatchUp | None) -> None:
        """Take the slots that have come."""
        come = []
        while job.next is not None and job.next <= self.now:
            come.append(job.next)
            job.next = self.after(job, job.next)
        window = POLL if choice == "none" else choice if isinstance(choice, int) else self.now
        chosen = come if choice == "every" else [x for x in come[-1:] if self.now - x <= window]
        if come and not chosen and isinstance(job.schedule, Once):
            self.record(job, a.Record("late", "missed"))
        if job.running and self.policy.during_run == "skip":
            return
        each = choice == "every" or self.policy.during_run == "each-afterwards"
        job.waiting = job.waiting + chosen if each else chosen or job.waiting

    def after(self, job: Job, at: int) -> int | None:
        match job.schedule:
            case Once(slot):
                return slot if slot > at else None
            case Every(minutes):
                return at + minutes * 60 - (at - job.origin) % (minutes * 60)
            case Cron(line, zone):
                start = datetime.fromtimestamp(at, ZoneInfo(zone)) - timedelta(hours=2)
                found: list[int] = []
                for time in CronSim(line, start.replace(tzinfo=None)):
                    time = time.replace(tzinfo=ZoneInfo(zone))
                    if found and min(found) < time.timestamp() - 7200:
                        return min(found)
                    found += [slot for slot in self.instants(time) if slot > at]
        return None

    def instants(self, time: datetime) -> list[int]:
        early, late = sorted(int(time.replace(fold=fold).timestamp()) for fold in (0, 1))
        if datetime.fromtimestamp(early, time.tzinfo) == time:
            ways = {"first": [early], "second": [late], "both": sorted({early, late})}
            return ways[self.policy.repeated_time or "first"]
        minutes = range(early, late + 60, 60)
        end = next(at for at in minutes if datetime.fromtimestamp(at, time.tzinfo) > time)
        ways = {"gap-end": [end], "shifted": [late], "dropped": []}
        return ways[self.policy.skipped_time or "gap-end"]

    # Runs.

    def launch(self, job: Job) -> None:
        policy = self.policy
        while True:
            ripe = job.waiting and self.now >= max(
                job.not_before, job.waiting[0] + (policy.delay or 0)
            )
            if job.requests and (not job.running or policy.run_now_running == "overlap"):
                job.requests -= 1
            elif ripe and (not job.running or policy.during_run == "overlap"):
                job.waiting.pop(0)
                self.restart_interval(job, "from-start", "from-end")
            else:
                return
            self.begin(job)

    def begin(self, job: Job) -> None:
        record = a.Record(f"run {len(job.records)}", "running")
        job.records.append(record)
        self.save()
        self.prompt(job, record)

    def prompt(self, job: Job, record: a.Record) -> None:
        self._call(a.Prompt(job.name, self.wait_for(job, record), self.conversation(job)))

    def conversation(self, job: Job) -> str:
        return job.name if self.policy.conversation == "kept" else f"{job.name} {len(job.records)}"

    def wait_for(self, job: Job, record: a.Record) -> int:
        self._calls += 1
        self.pending[self._calls] = job, record
        return self._calls

    def answered(self, answer: m.Answered) -> None:
        job, record = self.pending.pop(answer.id)
        ok = answer.result == "ok"
        if answer.call == "tell":
            self.delivered(job, record, ok)
        else:
            self.finish(job, a.Record(record.id, "ok" if ok else "failed", answer.value))
            self.launch(job)
            self.deliver(job)

    def finish(self, job: Job, record: a.Record) -> None:
        policy, failed = self.policy, record.outcome == "failed"
        self.record(job, record)
        self.restart_interval(job, "from-end")
        job.failures = (job.failures + 1) * failed
        if failed and policy.back_off:
            job.not_before = self.now + min(policy.back_off, 30 * 2**job.failures)
        if failed and policy.on_failure == "retry":
            job.waiting.append(0)
        if job.failures >= (policy.disable_after or 10**9):
            job.enabled, job.next, job.waiting = False, None, []
        self.save()

    def restart_interval(self, job: Job, *policies: str) -> None:
        if job.enabled and isinstance(job.schedule, Every) and self.policy.interval in policies:
            job.origin = self.now
            job.next = self.after(job, self.now)

    def record(self, job: Job, record: a.Record) -> None:
        job.records = [each for each in job.records if each.id != record.id] + [record]
        job.outbox.append(record)

    # Notices, and what is shown.

    def deliver(self, job: Job) -> None:
        for record in job.outbox:
            if (job, record) not in self.pending.values():
                id = self.wait_for(job, record)
                self._call(a.Tell(job.name, id, record.text, record.outcome, record.id))

    def delivered(self, job: Job, record: a.Record, taken: bool) -> None:
        if taken:
            job.outbox.remove(record)
            self.save()

    def view(self, job: Job) -> a.View:
        return a.View(job.name, job.name, job.enabled, records=tuple(job.records[-5:]))
