"""`deadlines`: cancelling and timeouts end a run, and touch no turn but its own."""

from collections.abc import Iterator

from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model import rules as r
from samethread_model.core import Core, Guards
from samethread_model.rules import Rule
from samethread_model.schedules import HOUR
from samethread_model.state import Heard, Run, Task
from samethread_model.world import World

DEFAULT_TIMEOUT = HOUR


class Deadlines(Core):
    def hear(self, task: Task, message: m.Message, world: World) -> Iterator[Heard]:
        run = task.run
        match message:
            case m.Ticked(_, elapsed) if run:
                yield from super().hear(
                    task.running(left=max(0, run.left - elapsed)), message, world
                )
            case m.Cancel() if run and not run.stopping:
                yield Heard(self.stop(task, run, world), r.DEADLINE_ENDS_RUN, accepted=True)
            case m.Cancel():
                yield Heard(task, r.DEADLINE_ENDS_RUN, accepted=run is not None, ignored=True)
            case m.Answered(call="interrupt") if run:
                yield Heard(task, r.LATE_STOP_INTERRUPTS_OWN_TURN, ignored=True)
            case _:
                yield from super().hear(task, message, world)

    def stop(self, task: Task, run: Run, world: World) -> Task:
        if not run.asked:
            return task.must(r.EARLY_STOP_FAILS, "failed")
        task = task.running(
            stopping=True, left=world.terms.grace, because=r.LATE_STOP_INTERRUPTS_OWN_TURN
        )
        return task.must(r.LATE_STOP_INTERRUPTS_OWN_TURN, "interrupt") if run.turn else task

    def answered(self, task: Task, run: Run, answer: m.Answered) -> Iterator[Heard]:
        for heard in super().answered(task, run, answer):
            if run.stopping and heard.task.run and not heard.task.run.next:
                yield Heard(heard.task.must(r.LATE_STOP_INTERRUPTS_OWN_TURN, "interrupt"))
            else:
                yield heard

    def guards(self, task: Task, action: a.Action, world: World) -> Guards:
        run = task.run
        match action:
            case a.Expire() if run:
                yield _clock_rule(run), _expired(run)
            case a.Interrupt(conversation=conversation, turn=turn) if run and (
                run.stopping or run.turn
            ):
                own = (conversation, turn) == (run.conversation, run.turn)
                yield r.DEADLINE_ENDS_RUN, run.stopping
                yield r.LATE_STOP_INTERRUPTS_OWN_TURN, own and "interrupt" in run.next
            case _:
                yield from super().guards(task, action, world)

    def do(self, task: Task, action: a.Action, world: World) -> Task:
        task = super().do(task, action, world)
        match action, task.run:
            case a.Open(), _:
                return task.running(left=task.saved.spec.timeout or DEFAULT_TIMEOUT)
            case a.Expire(), Run(stopping=True):
                return task.must(r.GRACE_ENDS_IN_UNCERTAINTY, "uncertain")
            case a.Expire(), Run() as run:
                return self.stop(task, run, world)
            case a.Interrupt(), _:
                return task.running(next=())
        return task

    def owed(self, task: Task, world: World) -> Iterator[Rule]:
        yield from super().owed(task, world)
        if world.polled and task.run and _expired(task.run):
            yield _clock_rule(task.run)


def _expired(run: Run) -> bool:
    """A run whose outcome is already decided has no deadline."""
    return run.left == 0 and run.next not in (("ok",), ("failed",), ("uncertain",))


def _clock_rule(run: Run) -> Rule:
    return r.GRACE_ENDS_IN_UNCERTAINTY if run.stopping else r.DEADLINE_ENDS_RUN
