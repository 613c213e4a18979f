"""The rules put together: those of a set of features, and the actions that they choose among."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from typing import get_args

from attrs import evolve

from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model.core import Core
from samethread_model.features.calendar import Calendar
from samethread_model.features.deadlines import Deadlines
from samethread_model.features.durable_notices import DurableNotices
from samethread_model.features.follow_up import FollowUp
from samethread_model.features.ledger import Ledger
from samethread_model.features.lost_receipts import LostReceipts
from samethread_model.features.management import Management
from samethread_model.rules import Feature, Rule
from samethread_model.state import Task
from samethread_model.world import World, receive

LAYERS: dict[Feature, type[Core]] = {
    "deadlines": Deadlines,
    "management": Management,
    "calendar": Calendar,
    "ledger": Ledger,
    "follow-up": FollowUp,
    "durable-notices": DurableNotices,
    "lost-receipts": LostReceipts,
}
"""Each feature amends those below it."""

OUTCOMES: tuple[m.Outcome, ...] = get_args(m.Outcome)


@cache
def rules_for(features: frozenset[Feature]) -> Core:
    layers = [layer for feature, layer in LAYERS.items() if feature in features]
    rules: Core = type("Rules", (*layers, Core), {})()
    return rules


def breaches(task: Task, action: a.Action, world: World) -> list[Rule]:
    """The rules that forbid an action, the most specific first."""
    guards = rules_for(world.terms.features).guards(task, action, world)
    return [rule for rule, holds in guards if not holds]


def assumed(task: Task, world: World) -> bool:
    """Without `calendar`, the world never lets a task fall two slots behind."""
    features = world.terms.features
    return "calendar" in features or len(rules_for(features).overdue(task.saved, world)) < 2


def act(task: Task, action: a.Action, world: World) -> tuple[Task, World]:
    """Take an action, allowed or not."""
    task = rules_for(world.terms.features).do(task, action, world)
    if isinstance(action, a.Open):
        return task, evolve(world, runs=world.runs | {action.run}, engaged=True)
    return task, receive(world, action) if isinstance(action, a.Call) else world


def saves(task: Task, world: World, run_ids: Iterable[str]) -> Iterator[a.Save]:
    """Saves worth asking the guards about: every allowed one, given the ids to choose from."""
    saved, run = task.saved, task.run
    if run is None:
        overdue = rules_for(world.terms.features).overdue(saved, world)
        if saved.requested or overdue:
            yield from (a.Open(id, saved.requested) for id in run_ids)
        if overdue:
            yield a.Miss()
        return
    for step in run.next:
        if step == "bind" and run.conversation:
            yield a.Bind(run.conversation)
        elif step in OUTCOMES:
            yield from (a.Finish(step), a.Finish(step, disable=True))
    if run.left == 0 and "deadlines" in world.terms.features:
        yield a.Expire()


def any_saves(task: Task, run_ids: Iterable[str], conversations: Iterable[str]) -> Iterator[a.Save]:
    """Every save, however wrong."""
    unbinds = (False, True) if task.saved.binding else (False,)
    yield from (a.Open(*choice) for choice in product(run_ids, (False, True), unbinds))
    yield from (a.Finish(*choice) for choice in product(OUTCOMES, (False, True), unbinds))
    yield from map(a.Bind, conversations)
    yield from (a.Miss(), a.Expire())


def calls(task: Task, world: World, id: int) -> Iterator[a.Call]:
    """Calls worth asking the guards about: every allowed one, up to its wording and ids."""
    saved, run, now = task.saved, task.run, world.settings
    spec = saved.spec
    for notice in saved.owing + saved.optional:
        name = notice.id or f"notice {id} of {notice.run}"
        yield a.Notify(saved.id, id, notice.run, notice.outcome, name, notice.replaced)
    if run is None or saved.run is None:
        return
    for group in (False, True):
        yield a.Create(saved.id, id, spec.name, now.model, now.tools, spec.workspace, group=group)
    if run.conversation:
        text = " ".join([spec.prompt, spec.stop_when, saved.last.result if saved.last else ""])
        yield a.Lookup(saved.id, id, run.conversation)
        yield a.Resume(saved.id, id, run.conversation, now.tools)
        yield a.Group(saved.id, id, run.conversation)
        yield a.Start(saved.id, id, run.conversation, saved.run, text.strip())
        yield a.Interrupt(saved.id, id, run.conversation, run.turn)


def reactions(
    task: Task, world: World, run_ids: tuple[str, ...], done: tuple[a.Action, ...] = ()
) -> Iterator[tuple[tuple[a.Action, ...], Task, World]]:
    """Each allowed way from here to rest, with no notice sent twice on the way."""
    if not any(rules_for(world.terms.features).owed(task, world)):
        yield done, task, world
    id = 1 + max((pending.call.id for pending in world.calls), default=0)
    told = [action.run for action in done if isinstance(action, a.Notify)]
    unused = [run for run in run_ids if run not in world.runs]
    for action in (*saves(task, world, unused[:1]), *calls(task, world, id)):
        repeat = isinstance(action, a.Notify) and action.run in told
        if not repeat and not breaches(task, action, world):
            yield from reactions(*act(task, action, world), run_ids, (*done, action))
