"""A broken rule: which, after what, and what was allowed against what happened."""

from collections.abc import Iterator
from itertools import islice
from textwrap import fill

from attrs import evolve, frozen

from samethread_conformance.judge import Seen, diagnose, hearings
from samethread_conformance.story import of_action, of_view, story
from samethread_conformance.trace import Trace
from samethread_model import actions as a
from samethread_model.inspection import view_of
from samethread_model.rules import Rule
from samethread_model.state import Task
from samethread_model.system import reactions

MOST_SHOWN = 4


@frozen
class Failure:
    rules: tuple[Rule, ...]
    """The most specific first."""
    trace: Trace
    allowed: tuple[str, ...]
    happened: str

    @property
    def rule(self) -> Rule:
        return self.rules[0]

    def __str__(self) -> str:
        also = ", ".join(rule.name for rule in self.rules[1:])
        return "\n".join(
            [
                f"Broken rule: {self.rule.name}" + f" (and with it {also})" * bool(also),
                _paragraph(self.rule.statement),
                "",
                *story(self.trace),
                "",
                "Allowed at the last step:",
                *(_paragraph(each, "- ") for each in self.allowed),
                "What happened:",
                _paragraph(self.happened, "- "),
            ]
        )


class Violation(AssertionError):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure


def describe(trace: Trace, name: str, tasks: list[Task], seen: Seen) -> Failure:
    rules, actions = diagnose(tasks, seen)
    allowed = sorted(dict.fromkeys(_allowed(name, tasks, seen)), key=len)
    if len(allowed) > MOST_SHOWN:
        allowed[MOST_SHOWN:] = ["or another order or choice of this kind"]
    happened = _reaction(name, seen.accepted, actions, seen.view, seen.cut)
    return Failure(rules, trace, tuple(allowed), happened)


def _allowed(name: str, tasks: list[Task], seen: Seen) -> Iterator[str]:
    number = 1 + sum(run.startswith(f"{name}#") for run in seen.before.runs)
    world = evolve(
        seen.before, engaged=seen.before.engaged or (seen.after.engaged and not seen.new_runs)
    )
    for task in tasks:
        for heard in hearings(task, seen):
            # Repeats of old notices are allowed too, but would bury what matters.
            unsent = tuple(each for each in heard.task.saved.owing if each.id is None)
            start = heard.task.saving(optional=())
            start = start.saving(owing=unsent) if world.notifying or world.backoff else start
            ways = reactions(start, world, (f"{name}#{number}",))
            for actions, after, _ in islice(ways, 50):
                view = view_of(after.saved)
                if view and seen.view and seen.view.history is not None:
                    view = evolve(view, history=after.saved.ledger)
                yield _reaction(name, heard.accepted, actions, view, seen.cut)


def _reaction(
    name: str, accepted: bool | None, actions: tuple[a.Action, ...], view: a.View | None, cut: bool
) -> str:
    reply = [] if accepted is None else ["accepts" if accepted else "refuses"]
    did = "; ".join(reply + [of_action(action) for action in actions]) or "does nothing"
    then = "The power fails on the way" if cut else f"Then {name} shows: {of_view(view)}"
    return f"The scheduler {did}. {then}."


def _paragraph(text: str, bullet: str = "") -> str:
    indent = "  " + " " * len(bullet)
    return fill(
        text, 96, initial_indent=f"  {bullet}", subsequent_indent=indent, break_on_hyphens=False
    )
