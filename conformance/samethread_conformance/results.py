"""What a run of the suite found, and the verdicts on rules, features and the whole."""

from collections import Counter
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from attrs import Factory, define, evolve

from samethread_conformance.failure import Failure
from samethread_conformance.plan import Plan
from samethread_conformance.scenario import Played, Scenario
from samethread_conformance.trace import dumps
from samethread_model.rules import RULES, Feature, Rule

if TYPE_CHECKING:
    from samethread_conformance.checker.tour import Coverage

Verdict = Literal[
    "broken",
    "listed but passes",
    "not exercised",
    "known failure",
    "not selected",
    "passed",
    "not claimed",
]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""A feature has the first of these that any of its rules has."""


class Exit(IntEnum):
    CONFORMING = 0
    NOT_CONFORMING = 1
    COULD_NOT_TEST = 2


@define
class Found:
    """The best evidence that a rule is broken."""

    failure: Failure
    scenario: Scenario | None = None
    """None if the state machine or the tour found it."""
    by_model: bool = True
    shrunk: bool = False
    file: Path | None = None


@define
class Results:
    plan: Plan
    subject: str = "the scheduler"
    claimed: frozenset[Feature] = frozenset()
    selected: frozenset[Rule] = frozenset()
    scenarios: list[Played] = Factory(list)
    tours: list[Coverage] = Factory(list)
    failures: dict[Rule, Found] = Factory(dict)
    """By their most specific rule."""
    tested: Counter[Rule] = Factory(Counter)
    examples: int = 0
    events: int = 0
    seconds: float = 0
    error: str | None = None
    """Why testing stopped early."""
    interrupted: bool = False

    def add(self, found: Found) -> None:
        rivals = (self.failures.get(found.failure.rule, found), found)
        self.failures[found.failure.rule] = min(
            rivals, key=lambda each: (not each.by_model, len(each.failure.trace.steps))
        )

    def include(self, part: Results) -> None:
        """Take in what another process has found."""
        for found in part.failures.values():
            self.add(found)
        self.tours += part.tours
        self.tested.update(part.tested)
        self.examples += part.examples
        self.events += part.events

    def is_known(self, found: Found) -> bool:
        return found.failure.rule.name in self.plan.known_failures

    def evidence(self, rule: Rule) -> list[Found]:
        """The failures that break this rule: the new ones first, and among them its own."""
        breaking = (each for each in self.failures.values() if rule in each.failure.rules)
        return sorted(breaking, key=lambda x: (self.is_known(x), x.failure.rule is not rule))

    def verdict(self, rule: Rule) -> Verdict:
        if evidence := self.evidence(rule):
            return "known failure" if self.is_known(evidence[0]) else "broken"
        if self.claimed and rule.feature not in self.claimed:
            return "not claimed"
        if self.claimed and rule not in self.selected:
            return "not selected"
        if self.error or not self.tested[rule]:  # What was cut short may have been about to fail.
            return "not exercised"
        return "listed but passes" if rule.name in self.plan.known_failures else "passed"

    def feature_verdict(self, feature: Feature) -> Verdict:
        verdicts = (self.verdict(rule) for rule in RULES.values() if rule.feature == feature)
        return min(verdicts, key=VERDICTS.index)

    def having(self, verdict: Verdict) -> list[Rule]:
        return [rule for rule in RULES.values() if self.verdict(rule) == verdict]

    @property
    def exit(self) -> Exit:
        if self.having("broken") or self.having("listed but passes"):
            return Exit.NOT_CONFORMING
        if self.error or self.having("not exercised") or not self.selected:
            return Exit.COULD_NOT_TEST
        return Exit.CONFORMING

    def save_traces(self, folder: Path) -> None:
        for rule, found in self.failures.items():
            folder.mkdir(parents=True, exist_ok=True)
            file = folder / f"{rule.name}.{self.plan.seed}.json"
            trace = evolve(found.failure.trace, title=f"{self.subject} breaks {rule.name}")
            file.write_text(dumps(trace), encoding="utf-8")
            found.file = file
