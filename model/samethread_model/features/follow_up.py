"""`follow-up`: a task that checks on something in a conversation of the user's, and reports."""

from collections.abc import Iterator

from attrs import evolve

from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model import rules as r
from samethread_model.core import Core, Guards
from samethread_model.rules import Rule
from samethread_model.state import Finding, Heard, Run, Saved, Task
from samethread_model.world import World


class FollowUp(Core):
    def hear(self, task: Task, message: m.Message, world: World) -> Iterator[Heard]:
        saved, run = task.saved, task.run
        if not (isinstance(message, m.Reported) and saved.spec.target):
            yield from super().hear(task, message, world)
        elif (
            run
            and run.asked
            and (message.run, message.conversation) == (saved.run, run.conversation)
        ):
            finding = Finding(message.key, message.result, message.complete)
            yield Heard(task.running(finding=finding), r.REPORT_BELONGS_TO_RUN, accepted=True)
        else:
            yield Heard(task, r.REPORT_BELONGS_TO_RUN, accepted=False, ignored=True)

    def first_step(self, saved: Saved, old: bool) -> Run:
        if saved.spec.target:
            return Run(("lookup", "resume"), r.FOLLOW_UP_USES_TARGET, saved.spec.target)
        return super().first_step(saved, old)

    def not_eligible(self, task: Task, run: Run) -> Heard:
        if task.saved.spec.target:
            return Heard(task.must(r.FOLLOW_UP_USES_TARGET, "failed"))
        return super().not_eligible(task, run)

    def turn_ended(self, task: Task, ok: bool) -> Task:
        if ok and task.saved.spec.target and task.run and task.run.finding is None:
            return task.must(r.REPORT_IS_REQUIRED, "failed")
        return super().turn_ended(task, ok)

    def may_step(self, task: Task, run: Run, action: a.Action, world: World) -> Guards:
        spec, last = task.saved.spec, task.saved.last
        if spec.target and isinstance(action, a.Start):
            parts = spec.prompt, spec.stop_when, last.result if last else ""
            yield r.PROMPT_IS_SELF_CONTAINED, all(part in action.text for part in parts)
        yield from super().may_step(task, run, action, world)

    def pauses(self, task: Task, run: Run, outcome: m.Outcome) -> tuple[Rule, set[bool]]:
        spec = task.saved.spec
        if not spec.target or outcome == "uncertain":
            return super().pauses(task, run, outcome)
        if run.busy:
            return r.BUSY_FOLLOW_UP_YIELDS, {False, True}
        if outcome == "failed":
            return r.FAILED_FOLLOW_UP_PAUSES, {True}
        if run.finding and run.finding.complete:
            return r.STOP_NEEDS_CONDITION, {bool(spec.stop_when)}
        return r.REPORT_BELONGS_TO_RUN, {False}

    def tell(self, task: Task, run: Run, finish: a.Finish) -> Task:
        before = task.saved
        if not before.spec.target:
            return super().tell(task, run, finish)
        task = task.saving(busy=run.busy)
        if run.busy:
            news = finish.disable or not before.busy
        elif finish.outcome == "ok" and run.finding:
            task = task.saving(last=evolve(run.finding, complete=False), stopped=finish.disable)
            changed = before.last is None or before.last.key != run.finding.key
            news = changed or finish.disable or before.spec.policy == "all"
        else:
            news = True
        return super().tell(task, run, finish) if news else task

    def notice_rule(self, saved: Saved) -> Rule:
        if saved.spec.target:
            return r.BUSY_FOLLOW_UP_YIELDS if saved.busy else r.CHANGES_NOTIFY
        return super().notice_rule(saved)

    def enable(self, task: Task, world: World) -> Task:
        return super().enable(task.saving(stopped=False), world)

    def do(self, task: Task, action: a.Action, world: World) -> Task:
        if task.saved.stopped and isinstance(action, a.Open):
            task = task.saving(stopped=False)
        return super().do(task, action, world)
