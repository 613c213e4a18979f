"""One test: the kit plays the world against a scheduler and judges every reaction.

For each task it keeps every model state that agrees with all that has been seen. The test fails
when there is none left.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from attrs import evolve

from samethread_conformance.failure import Failure, Violation, describe
from samethread_conformance.judge import Seen, explain
from samethread_conformance.labels import Labels
from samethread_conformance.subject import BadReply, PowerCut, Quoting, Reaction, Subject
from samethread_conformance.trace import Move, Step, Trace
from samethread_model import actions as a
from samethread_model import events as e
from samethread_model import messages as m
from samethread_model import rules as r
from samethread_model.rules import Feature, Rule
from samethread_model.state import Saved, Task
from samethread_model.system import assumed, rules_for
from samethread_model.world import World, happen, receive

MOST_STATES = 64


class Session:
    def __init__(self, subject: Subject, folder: Path, features: Iterable[Feature] | None = None):
        """The model follows the features that the subject claims; events come from `features`."""
        subject.begin(folder)
        claimed = subject.terms.features
        self.subject = subject
        self.features = claimed if features is None else claimed & {"core", *features}
        self.rules = rules_for(claimed)
        self.world = World(subject.terms)
        self.tasks: dict[str, list[Task]] = {}
        """The states that each task may be in."""
        self.views: dict[str, a.View] = {}
        """What each task showed when the scheduler was last at rest."""
        self.labels = Labels()
        self.steps: list[Step] = []
        self.tested: Counter[Rule] = Counter()
        self._cut: PowerCut | None = None
        self._times: set[int] = set()
        self._unread: set[str] = set()

    @property
    def trace(self) -> Trace:
        return Trace(tuple(self.steps), self.subject.terms)

    def play(self, event: Move) -> bool:
        """Let an event happen, if it can. Raises `Violation` if the scheduler breaks a rule."""
        if isinstance(event, PowerCut):
            if self._cut or not self.subject.cuts_power:
                return False
            self._cut = event
            self.steps.append(Step(event))
            return True
        happened = happen(self.world, event) if e.needs(event) <= self.features else None
        if happened is None or not self._fits(event, happened[0]):
            return False
        self.world, message = happened
        self._note(event)
        if message is None:
            self.steps.append(Step(event))
            return True
        try:
            self._deliver(event, message)
        except BadReply as error:
            raise (
                self.subject.quote(error) if isinstance(self.subject, Quoting) else error
            ) from None
        return True

    def _fits(self, event: e.Event, after: World) -> bool:
        """What the world cannot tell by itself."""
        match event:
            case m.Add(task) | m.OldRecord(task):
                return task not in self.tasks
            case m.History(task) if task in self._unread:
                return False
            case m.History() if max(self._times) - min(self._times) > after.terms.retention:
                return False
            case e.Wait() | e.SetClock() if "calendar" not in self.features:
                tested = evolve(after, terms=evolve(after.terms, features=self.features))
                return all(assumed(task, tested) for each in self.tasks.values() for task in each)
        return not isinstance(event, m.Command | m.Reported) or event.task in self.views

    def _note(self, event: e.Event) -> None:
        if self.world.scheduler != "new":
            self._times.add(self.world.now)
        if isinstance(event, m.Add):
            self.labels.expect(event.task, event.spec.name)
        elif isinstance(event, m.OldRecord):
            self.labels.inherit(event)
        else:
            return
        self.tasks[event.task] = [Task(Saved(event.task))]

    def _deliver(self, event: e.Event, message: m.Message) -> None:
        cut, self._cut = None if isinstance(message, m.Crash) else self._cut, None
        reaction = self.subject.send(self.labels.outward(message), cut)
        if isinstance(message, m.Crash):
            self.steps.append(Step(event, message))
            return self._crash()
        self.labels.learn(reaction.views)
        calls = tuple(map(self.labels.call, reaction.calls))
        views = {view.task: view for view in map(self.labels.view, reaction.views)}
        changed = [view for task, view in views.items() if view is not self.views.get(task)]
        gone = () if cut else tuple(task for task in self.views if task not in views)
        shown = Reaction(calls, reaction.accepted, tuple(changed), gone)
        self.steps.append(Step(event, message, shown))
        if not cut:
            _check_complete(message, reaction, views)
        if len(views) < len(reaction.views):
            self.fail(r.BINDING_SURVIVES_RESTART, "each task once", "a task is shown twice")
        self._judge(message, shown, views, cut is not None)
        if cut:
            self.world, _ = happen(self.world, m.Crash()) or (self.world, None)
            return self._crash()
        self.views = views
        return None

    def _crash(self) -> None:
        for name, tasks in self.tasks.items():
            heard = (
                each for task in tasks for each in self.rules.hear(task, m.Crash(), self.world)
            )
            self.tasks[name] = _distinct([each.task for each in heard])

    def _judge(
        self, message: m.Message, shown: Reaction, views: dict[str, a.View], cut: bool
    ) -> None:
        before = self.world
        engaged = "running" in [view.status for view in self.views.values()]
        if engaged != before.engaged:
            before = evolve(before, engaged=engaged)
        after = before
        for call in shown.calls:
            if any(p.call.id == call.id and not p.orphan for p in after.calls):
                raise BadReply(f"gave two unanswered calls the id {call.id}", call.id)
            after = receive(after, call)
        new = self._new_runs(before) if shown.calls or shown.views else {}
        if new:
            after = evolve(after, engaged=True, runs=after.runs.union(*new.values()))
        self.world = after
        addressee = message.task if isinstance(message, m.Addressed) else None
        for name, tasks in self.tasks.items():
            calls = shown.calls and tuple([call for call in shown.calls if call.task == name])
            concerned = addressee in (None, name)
            view = views.get(name)
            still = not (concerned or cut or calls) and view is self.views.get(name)
            if still and not [task for task in tasks if task.saved.owing]:
                continue
            seen = Seen(
                step=len(self.steps),
                message=message if concerned else None,
                calls=calls,
                accepted=shown.accepted if addressee == name else None,
                view=view,
                cut=cut,
                new_runs=new.get(name, ()),
                before=before,
                after=after,
            )
            self._advance(name, seen)

    def _new_runs(self, world: World) -> dict[str, tuple[str, ...]]:
        return {
            task: tuple(run for run in runs if run not in world.runs)
            for task, runs in self.labels.runs_of.items()
            if runs and runs[-1] not in world.runs
        }

    def _advance(self, name: str, seen: Seen) -> None:
        found = [each for _, each in explain(self.tasks[name], seen)]
        if not found:
            raise Violation(describe(self.trace, name, self.tasks[name], seen))
        self.tasks[name] = self._bounded(name, _distinct([each.task for each in found]))
        # A rule counts as tested only if it was so in every explanation.
        tested = set(found[0].tested)
        for other in found[1:]:
            tested.intersection_update(other.tested)
        for rule in tested:
            self.tested[rule] += 1

    def _bounded(self, name: str, tasks: list[Task]) -> list[Task]:
        """Each miss that no view shows can double the histories that a task may have. When they
        are too many, its history is not read again in this test, and one stands for the rest."""
        if len(tasks) <= MOST_STATES:
            return tasks
        self._unread.add(name)
        return list({task.saving(ledger=()): task for task in tasks}.values())

    def fail(self, rule: Rule, allowed: str, happened: str, trace: Trace | None = None) -> NoReturn:
        raise Violation(Failure((rule,), trace or self.trace, (allowed,), happened))


def _distinct(tasks: list[Task]) -> list[Task]:
    return tasks if len(tasks) == 1 else list(dict.fromkeys(tasks))


def _check_complete(message: m.Message, reaction: Reaction, views: dict[str, a.View]) -> None:
    """A missing reply must not pass for the right one."""
    if isinstance(message, m.History):
        if message.task in views and views[message.task].history is None:
            raise BadReply("showed the task without its history, after `history`")
    elif isinstance(message, m.Command | m.Reported) and reaction.accepted is None:
        raise BadReply("did not say whether the command or report was `accepted`")
