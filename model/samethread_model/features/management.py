"""`management`: editing, resetting and removing tasks, pausing after failures, and homes."""

from collections.abc import Iterator

from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model import rules as r
from samethread_model.core import Core, Guards
from samethread_model.rules import Rule
from samethread_model.state import Heard, Run, Task
from samethread_model.world import World


class Management(Core):
    def hear(self, task: Task, message: m.Message, world: World) -> Iterator[Heard]:
        match message:
            case m.Edit() | m.Reset() | m.Remove() if task.run:
                yield Heard(task, r.NO_CHANGES_DURING_RUN, accepted=False, ignored=True)
            case m.Answered(id=id, call="resume", result="ok") if (
                task.run and task.run.awaits == id
            ):
                yield from super().hear(task.saving(home=world.home), message, world)
            case m.Edit(_, spec):
                yield self.edit(task, spec, world)
            case m.Reset():
                reset = task.saving(binding=None, home=None)
                yield Heard(reset, r.RESET_CLEARS_BINDING, accepted=True)
            case m.Remove():
                gone = task.saving(present=False, enabled=False, requested=False)
                yield Heard(gone, r.REMOVAL_LEAVES_CONVERSATION, accepted=True)
            case _:
                yield from super().hear(task, message, world)

    def edit(self, task: Task, new: m.Spec, world: World) -> Heard:
        old, enabled, rule = task.saved.spec, task.saved.enabled, r.REWORDING_KEEPS_BINDING
        if new.schedule != old.schedule:
            # The old schedule ends as if the task were disabled.
            rule, now = r.NEW_SCHEDULE_COUNTS_FROM_NOW, world.now
            task = self.disable(task, world).saving(
                enabled=enabled, set_at=now, anchor=now, counted=rule
            )
        if (new.target, new.workspace) != (old.target, old.workspace):
            rule = r.MOVING_CLEARS_BINDING
            task = task.saving(binding=None, home=None, last=None, busy=False)
        return Heard(task.saving(spec=new, stopped=False), rule, accepted=True)

    def guards(self, task: Task, action: a.Action, world: World) -> Guards:
        if task.saved.spec.name and not task.saved.present and not isinstance(action, a.Notify):
            yield r.REMOVAL_LEAVES_CONVERSATION, False
        yield from super().guards(task, action, world)

    def pauses(self, task: Task, run: Run, outcome: m.Outcome) -> tuple[Rule, set[bool]]:
        rule, choices = super().pauses(task, run, outcome)
        limit = task.saved.spec.pause_after
        if not limit or outcome != "failed" or choices == {True}:
            return rule, choices
        return r.FAILURES_CAN_PAUSE, {True} if task.saved.failures + 1 >= limit else choices

    def do(self, task: Task, action: a.Action, world: World) -> Task:
        if isinstance(action, a.Finish):
            task = task.saving(failures=0 if action.outcome == "ok" else task.saved.failures + 1)
        elif isinstance(action, a.Bind):
            task = task.saving(home=world.home)
        return super().do(task, action, world)

    def opened(self, task: Task, action: a.Open, world: World) -> Task:
        task = super().opened(task, action, world)
        if task.saved.home in (None, world.home):
            return task
        return task.must(r.OTHER_HOME_IS_UNAVAILABLE, "failed")

    def enable(self, task: Task, world: World) -> Task:
        return super().enable(task.saving(failures=0), world)
