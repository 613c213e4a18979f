"""Does the model explain what one task was seen to do?

Calls are seen, but saves only show in the view afterwards. So the judge searches for saves that,
woven between the calls, lead from a possible state to that view. If no lawful weaving exists, it
looks for the one with the fewest breaches, and those name the broken rules.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from attrs import evolve, frozen

from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model.inspection import contradicted
from samethread_model.rules import Rule
from samethread_model.state import Heard, Notice, Task
from samethread_model.system import OUTCOMES, any_saves, rules_for, saves
from samethread_model.world import World

UNSEEN = "?"
"""Begins the stand-in for the id of a run that has not shown itself yet."""


@frozen
class Seen:
    """One task's share of a reaction."""

    step: int
    message: m.Message | None
    """None if it was addressed to another task."""
    calls: tuple[a.Call, ...]
    accepted: bool | None
    view: a.View | None
    cut: bool
    """Whether the power failed on the way, so that there is no view and nothing is owed."""
    new_runs: tuple[str, ...]
    before: World
    """The world as the message arrives."""
    after: World


class Kind(IntEnum):
    """Of two explanations that are otherwise as good, the lower kind says more."""

    UNHEARD = 0
    FORBIDDEN = 1
    OWED = 2
    SHOWN = 3


class Breach(NamedTuple):
    kind: Kind
    rules: tuple[Rule, ...]
    after: int = 0
    """For a forbidden action: how many came before it."""


class Explanation(NamedTuple):
    task: Task
    tested: tuple[Rule, ...]
    actions: tuple[a.Action, ...] = ()
    breaches: tuple[Breach, ...] = ()


def hearings(task: Task, seen: Seen) -> list[Heard]:
    if seen.message is None:
        return [Heard(task)]
    return list(rules_for(seen.before.terms.features).hear(task, seen.message, seen.before))


def explain(tasks: list[Task], seen: Seen, slack: int = 0) -> Iterator[tuple[Heard, Explanation]]:
    """Each way from one of these states to what was seen, with at most `slack` breaches."""
    # A run can open and end unseen only if the power fails, or the runtime is down or elsewhere.
    away = any(task.saved.home not in (None, seen.before.home) for task in tasks)
    unseen = seen.cut + (away or not seen.before.runtime_up)
    stand_ins = tuple(f"{UNSEEN}{seen.step}.{n}" for n in range(unseen))
    for task in tasks:
        for heard, start in _beginnings(task, seen, slack):
            for named, ids in _identify(start.task, seen.new_runs):
                begun = start if named is start.task else start._replace(task=named)
                for found in _weave(begun, seen.calls, ids + stand_ins, seen, slack):
                    yield heard, found


def diagnose(tasks: list[Task], seen: Seen) -> tuple[tuple[Rule, ...], tuple[a.Action, ...]]:
    """The broken rules, the most specific first, and the actions that seem to have been taken."""
    found = next(filter(None, (list(explain(tasks, seen, slack)) for slack in (1, 2, 3))), None)
    if found is None:  # Too much went wrong at once, so look at the beginning alone.
        return diagnose(tasks, _shortened(tasks, seen))
    heard, best = min(found, key=lambda pair: _implausibility(pair[1]))
    rules = [rule for breach in best.breaches for rule in breach.rules]
    if heard.rule and _disobeyed(heard, best, seen):
        rules.insert(0, heard.rule)
    return tuple(dict.fromkeys(rules)), best.actions


def _shortened(tasks: list[Task], seen: Seen) -> Seen:
    """Up to the first call that cannot be explained, or without calls if all of them can."""
    for length in range(1, len(seen.calls) + 1):
        beginning = evolve(seen, calls=seen.calls[:length], cut=True)
        if not any(explain(tasks, beginning)):
            return beginning
    return evolve(seen, calls=())


def _implausibility(found: Explanation) -> tuple[int, ...]:
    """The best explanation says most, assumes the fewest runs, and goes wrong the latest."""
    kinds = [breach.kind for breach in found.breaches]
    slots_used = sum(isinstance(action, a.Open | a.Miss) for action in found.actions)
    return sum(kinds), max(kinds), slots_used, -found.breaches[0].after, len(found.actions)


def _disobeyed(heard: Heard, found: Explanation, seen: Seen) -> bool:
    """Whether the rule for the message itself says more than those broken afterwards."""
    kind = found.breaches[0].kind
    if any(isinstance(each, a.Open) for each in found.actions):
        return False
    if heard.ignored:
        return kind != Kind.OWED
    return kind == Kind.SHOWN and isinstance(seen.message, m.Command)


def _beginnings(task: Task, seen: Seen, slack: int) -> Iterator[tuple[Heard, Explanation]]:
    for heard in hearings(task, seen):
        tested = (heard.rule, *heard.tests) if heard.rule else heard.tests
        if None in (heard.accepted, seen.accepted) or heard.accepted == seen.accepted:
            yield heard, Explanation(heard.task, tested)
        if slack and heard.rule:
            unheard = (Breach(Kind.UNHEARD, (heard.rule,)),)
            yield heard, Explanation(task, (), (), unheard)
            yield heard, Explanation(heard.task, (), (), unheard)
    # An old record is in the folder whether or not the start that found it got anywhere.
    if (
        seen.cut
        and seen.message
        and seen.accepted is None
        and not isinstance(seen.message, m.Booted)
    ):
        yield Heard(task), Explanation(task, ())


def _weave(
    so_far: Explanation, calls: tuple[a.Call, ...], ids: tuple[str, ...], seen: Seen, slack: int
) -> Iterator[Explanation]:
    task, tested, actions, breaches = so_far
    world = seen.before
    rules, spare = rules_for(world.terms.features), slack - len(breaches)
    if not calls:
        unrest = () if seen.cut else _unrest(task, seen)
        if len(unrest) <= spare:
            yield so_far._replace(breaches=breaches + unrest) if unrest else so_far
    hidden = _wrong_saves(task, ids, seen) if spare else saves(task, world, ids)
    for action in (*calls[:1], *hidden):
        guards = list(rules.guards(task, action, world))
        broken = tuple(rule for rule, holds in guards if not holds)
        if broken and not spare:
            continue
        further = Explanation(
            rules.do(task, action, world),
            (*tested, *(rule for rule, _ in guards)),
            (*actions, action),
            (*breaches, Breach(Kind.FORBIDDEN, broken, len(actions))) if broken else breaches,
        )
        left = tuple(id for id in ids if id != action.run) if isinstance(action, a.Open) else ids
        yield from _weave(
            further, calls[1:] if calls and action is calls[0] else calls, left, seen, slack
        )


def _unrest(task: Task, seen: Seen) -> tuple[Breach, ...]:
    """What is wrong with coming to rest in this state."""
    shown = contradicted(task.saved, seen.view, isinstance(seen.message, m.Booted))
    owed = tuple(rules_for(seen.after.terms.features).owed(task, seen.after))
    found = (Breach(Kind.OWED, owed),) if owed else ()
    return (*found, Breach(Kind.SHOWN, shown)) if shown else found


def _wrong_saves(task: Task, ids: tuple[str, ...], seen: Seen) -> Iterator[a.Save]:
    """Without those that nothing seen can bear out, such as ending a run that has ended."""
    view, run = seen.view, task.run
    reused = [view.run] if view and view.run and view.run not in seen.new_runs and not run else []
    made = run.conversation if run and run.created else None
    bindings = dict.fromkeys([made, view.binding if view else None])
    for save in any_saves(task, [*ids, *reused], filter(None, bindings)):
        if isinstance(save, a.Open):
            decided = run and set(run.next) & set(OUTCOMES)
            if save.manual == task.saved.requested and not decided:
                yield save
        elif run or isinstance(save, a.Miss):
            yield save


def _identify(task: Task, new: tuple[str, ...]) -> Iterator[tuple[Task, tuple[str, ...]]]:
    """A new id may be that of a run that was so far unseen. Yields the ids that are left too."""
    if not new:
        yield task, ()
        return
    yield from ((named, (new[0], *left)) for named, left in _identify(task, new[1:]))
    for unseen in _unseen(task):
        yield from _identify(_rename(task, unseen, new[0]), new[1:])


def _unseen(task: Task) -> set[str | None]:
    saved = task.saved
    records = (saved, *saved.owing, *saved.optional, *saved.ledger)
    runs = {each.run for each in records if not isinstance(each, a.Missed)}
    unseen: set[str | None] = {run for run in runs if run and run.startswith(UNSEEN)}
    nameless = any(
        each.run is None and each.outcome != "missed" for each in saved.owing + saved.optional
    )
    return unseen | {None} if nameless or (saved.old and saved.run is None) else unseen


def _rename(task: Task, unseen: str | None, run: str) -> Task:
    def renamed[Record: (Notice, a.Ran | a.Missed)](
        records: tuple[Record, ...],
    ) -> tuple[Record, ...]:
        return tuple(
            each
            if isinstance(each, a.Missed)
            or each.run != unseen
            or getattr(each, "outcome", "") == "missed"
            else evolve(each, run=run)
            for each in records
        )

    saved = task.saved
    return task.saving(
        run=run if saved.run == unseen else saved.run,
        owing=renamed(saved.owing),
        optional=renamed(saved.optional),
        ledger=renamed(saved.ledger),
    )
