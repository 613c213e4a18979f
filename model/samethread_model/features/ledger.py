"""`ledger`: every run and every missed slot stays on record. Inspection compares the records."""

from collections.abc import Iterator
from typing import Any

from attrs import evolve

from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model import rules as r
from samethread_model.core import Core
from samethread_model.rules import Rule
from samethread_model.state import Heard, Run, Task
from samethread_model.world import World


class Ledger(Core):
    def hear(self, task: Task, message: m.Message, world: World) -> Iterator[Heard]:
        if isinstance(message, m.History):
            tests = {rule for entry in task.saved.ledger for rule in _kept_by(entry)}
            yield Heard(task, tests=tuple(tests))
        else:
            yield from super().hear(task, message, world)

    def answered(self, task: Task, run: Run, answer: m.Answered) -> Iterator[Heard]:
        if answer.call == "start" and answer.result == "ok":
            task = _amend(task, turn=answer.value)
        yield from super().answered(task, run, answer)

    def do(self, task: Task, action: a.Action, world: World) -> Task:
        match action:
            case a.Open(id, manual):
                overdue = () if manual else self.overdue(task.saved, world)
                slot = overdue[-1] if overdue else None
                conversation = task.saved.spec.target or task.saved.binding
                ran = a.Ran(id, slot, conversation, None, world.now, None, "running")
                task = _give_up(task, overdue[:-1])
                task = task.saving(ledger=(*task.saved.ledger, ran))
            case a.Miss():
                task = _give_up(task, self.overdue(task.saved, world))
            case a.Bind(conversation):
                task = _amend(task, conversation=conversation)
            case a.Finish(outcome):
                task = _amend(task, status=outcome, finished=world.now)
        return super().do(task, action, world)

    def disable(self, task: Task, world: World) -> Task:
        return super().disable(_give_up(task, self.overdue(task.saved, world)), world)


def _give_up(task: Task, slots: tuple[int, ...]) -> Task:
    if not slots:
        return task
    return task.saving(ledger=(*task.saved.ledger, a.Missed(slots[0], slots[-1], len(slots))))


def _amend(task: Task, **changes: Any) -> Task:
    """Change the latest run's record. A run from an old record has none."""
    ledger = tuple(
        evolve(entry, **changes)
        if isinstance(entry, a.Ran) and entry.run == task.saved.run
        else entry
        for entry in task.saved.ledger
    )
    return task.saving(ledger=ledger)


def _kept_by(entry: a.Ran | a.Missed) -> Iterator[Rule]:
    if isinstance(entry, a.Ran):
        yield r.RUNS_STAY_ON_RECORD
        return
    yield r.SLOTS_ARE_ACCOUNTED_FOR
    if entry.count > 1:
        yield r.MISSED_STRETCH_IS_ONE_RECORD
