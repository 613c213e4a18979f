"""Which rule allows or demands each thing that the scheduler did in a step."""

from collections.abc import Iterator

from attrs import evolve, frozen

from samethread_conformance.explorer.frames import Frame
from samethread_conformance.judge import explain, hearings
from samethread_conformance.story import of_action
from samethread_model import actions as a
from samethread_model.rules import Rule
from samethread_model.state import Heard


@frozen
class Reason:
    task: str
    words: str
    """Completes "The scheduler ..."."""
    demands: tuple[Rule, ...]
    """The rules under which it could not have rested instead."""
    allows: tuple[Rule, ...]
    """The other rules whose conditions it had to meet."""


def reasons(frame: Frame) -> Iterator[Reason]:
    rules = frame.session.rules
    for name, (tasks, seen) in frame.session.judged.items():
        heard, found = min(explain(tasks, seen), key=lambda pair: _oddness(pair[1].actions))
        if heard.rule:
            free = len({each.accepted for each in hearings(tasks[0], seen)}) > 1
            yield Reason(name, _of_hearing(heard), (heard.rule,) * (not free), (heard.rule,) * free)
        others = any(each.new_runs for _, each in frame.session.judged.values() if each is not seen)
        task, world = heard.task, evolve(seen.before, engaged=seen.before.engaged or others)
        for action in found.actions:
            guards = dict.fromkeys(rule for rule, _ in rules.guards(task, action, world))
            owed = set(rules.owed(task, world))
            demands = tuple(rule for rule in guards if rule in owed)
            allows = tuple(rule for rule in guards if rule not in owed)
            yield Reason(name, of_action(action), demands, allows)
            task = rules.do(task, action, world)
            if isinstance(action, a.Open):
                world = evolve(world, engaged=True)


def _oddness(actions: tuple[a.Action, ...]) -> tuple[int, list[bool]]:
    """Saves are not seen. The plainest account has the fewest, each as early as it can be."""
    return len(actions), [isinstance(action, a.Call) for action in actions]


def _of_hearing(heard: Heard) -> str:
    if heard.accepted is not None:
        return "accepts" if heard.accepted else "refuses"
    return "changes nothing" if heard.ignored else "takes note"
