"""The plain scheduler with one mistake each. `breaks` is a name that the report must have."""

from datetime import datetime
from typing import ClassVar

from attrs import evolve

from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model.policies import CatchUp
from samethread_model.schedules import Cron, Every, Once, Schedule

from .plain import Job, Plain

MISTAKES: dict[str, type[Mistake]] = {}


class Mistake(Plain):
    breaks: ClassVar[str]

    def __init_subclass__(cls, breaks: str) -> None:
        cls.breaks, MISTAKES[cls.__name__] = breaks, cls


class ReplaysUndeclared(Mistake, breaks="no-extra-run.crash"):
    def recover(self, job: Job) -> None:
        job.waiting += [0] * len(job.running)
        for record in job.running:
            self.record(job, evolve(record, outcome="uncertain"))


class PromptsBeforeSaving(Mistake, breaks="no-extra-run.power-cut"):
    def begin(self, job: Job) -> None:
        job.records.append(a.Record(f"run {len(job.records)}", "running"))
        self.prompt(job, job.records[-1])
        self.save()


class RunsEarly(Mistake, breaks="no-extra-run"):
    def after(self, job: Job, at: int) -> int | None:
        once = isinstance(job.schedule, Once)
        return (slot := super().after(job, at)) and slot - 3600 * (once and slot - 3600 > at)


class RunsRepeatedHourTwice(Mistake, breaks="no-extra-run.clock-change"):
    def instants(self, time: datetime) -> list[int]:
        usual = super().instants(time)
        return sorted({*usual, max(int(time.replace(fold=1).timestamp()), *usual)})


class KeepsOffsetOfStart(Mistake, breaks="slot-is-answered.clock-change"):
    def after(self, job: Job, at: int) -> int | None:
        if job.next and isinstance(job.schedule, Cron) and job.schedule.line.endswith(" 9 * * *"):
            return job.next + 86_400
        return super().after(job, at)


class WeekBeginsOnMonday(Mistake, breaks="slot-is-answered.cron-days"):
    def add(self, name: str, schedule: Schedule) -> bool:
        if isinstance(schedule, Cron):
            schedule = evolve(schedule, line=schedule.line.replace("1-5", "2-6"))
        return super().add(name, schedule)


class NeedsBothDayFields(Mistake, breaks="slot-is-answered.cron-days"):
    def add(self, name: str, schedule: Schedule) -> bool:
        if isinstance(schedule, Cron):
            schedule = evolve(schedule, line=schedule.line.replace("3 * 6", "3 10 *"))
        return super().add(name, schedule)


class UsesSlotBeforeRecording(Mistake, breaks="slot-is-answered.power-cut"):
    def begin(self, job: Job) -> None:
        self.save()
        super().begin(job)


class RestartPutsIntervalOff(Mistake, breaks="slot-is-answered.interval.crash"):
    def start(self) -> None:
        super().start()
        for job in self.jobs.values():
            if isinstance(job.schedule, Every) and job.next:
                job.next += job.schedule.minutes * 60


class DropsOneOffInSilence(Mistake, breaks="slot-is-answered.one-off"):
    def record(self, job: Job, record: a.Record) -> None:
        if record.outcome != "missed":
            super().record(job, record)


class StarvesLastTask(Mistake, breaks="slot-is-answered.several-tasks"):
    def collect(self, job: Job, choice: CatchUp | None) -> None:
        super().collect(job, choice)
        if sum(bool(each.running) for each in self.jobs.values() if each is not job) > 1:
            job.waiting.clear()


class NeverRecovers(Mistake, breaks="never-stuck.crash"):
    def recover(self, job: Job) -> None:
        pass


class IgnoresVoidAnswer(Mistake, breaks="never-stuck.failure"):
    def answered(self, answer: m.Answered) -> None:
        if answer.result != "void":
            super().answered(answer)


class RequestIgnoresRun(Mistake, breaks="no-overlap.run-now"):
    def run_now(self, job: Job) -> bool:
        self.begin(job)
        return True


class SlotIgnoresRun(Mistake, breaks="no-overlap"):
    def launch(self, job: Job) -> None:
        super().launch(job)
        if job.waiting and job.running:
            job.waiting.pop()
            self.begin(job)


class ForgetsConversationAtRestart(Mistake, breaks="one-conversation.changed.crash"):
    def start(self) -> None:
        self.started = self.now
        super().start()

    def conversation(self, job: Job) -> str:
        return f"{job.name} {self.started}"


class FailureReplacesConversation(Mistake, breaks="one-conversation.changed.failure"):
    def conversation(self, job: Job) -> str:
        return f"{job.name} {sum(each.outcome == 'failed' for each in job.records)}"


class OneConversationForAll(Mistake, breaks="one-conversation.shared"):
    def conversation(self, job: Job) -> str:
        return "scheduled"


class FailureSucceeds(Mistake, breaks="result-is-own.failure"):
    def finish(self, job: Job, record: a.Record) -> None:
        super().finish(job, evolve(record, outcome="ok"))


class AnswersInOrder(Mistake, breaks="result-is-own.several-tasks"):
    def answered(self, answer: m.Answered) -> None:
        if answer.call == "prompt":
            first = min(id for id, (_, each) in self.pending.items() if each.outcome == "running")
            pending = self.pending
            pending[first], pending[answer.id] = pending[answer.id], pending[first]
        super().answered(answer)


class CrashSucceeds(Mistake, breaks="result-is-own.false-success.crash"):
    def record(self, job: Job, record: a.Record) -> None:
        super().record(
            job, evolve(record, outcome="ok") if record.outcome == "uncertain" else record
        )


class TellsOfFirstResult(Mistake, breaks="result-is-own.false-notice"):
    def record(self, job: Job, record: a.Record) -> None:
        super().record(job, record)
        first = next((each for each in job.records if each.outcome == "ok"), record)
        job.outbox[-1] = evolve(record, text=first.text)


class AddIsNotSaved(Mistake, breaks="acknowledged-is-kept.task-lost"):
    def add(self, name: str, schedule: Schedule) -> bool:
        job = self.jobs[name] = Job(name, schedule, origin=self.now)
        job.next = self.after(job, self.now)
        return True


class DisableIsNotSaved(Mistake, breaks="acknowledged-is-kept.enabled"):
    def disable(self, job: Job) -> bool:
        job.enabled, job.next, job.waiting = False, None, []
        return True


class RequestDisables(Mistake, breaks="acknowledged-is-kept.disabled.run-now"):
    def run_now(self, job: Job) -> bool:
        return super().run_now(job) and self.disable(job)


class RestartDropsHistory(Mistake, breaks="acknowledged-is-kept.outcome-lost"):
    def recover(self, job: Job) -> None:
        job.records = job.running
        super().recover(job)


class EnableCatchesUp(Mistake, breaks="acknowledged-is-kept.ran-disabled"):
    def disable(self, job: Job) -> bool:
        self.left = job.next
        return super().disable(job)

    def enable(self, job: Job) -> bool:
        was, accepted = job.enabled, super().enable(job)
        job.next = job.next if was else getattr(self, "left", None) or job.next
        return accepted


class RefusedNoticeIsDropped(Mistake, breaks="notice-arrives.failure"):
    def delivered(self, job: Job, record: a.Record, taken: bool) -> None:
        super().delivered(job, record, True)


class OutboxIsNotSaved(Mistake, breaks="notice-arrives.crash"):
    def recover(self, job: Job) -> None:
        job.outbox.clear()
        super().recover(job)
