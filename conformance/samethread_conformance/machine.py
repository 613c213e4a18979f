"""The Hypothesis state machine. Its rules are episodes, and every event in them is judged.

It goes round a few stages, from the plainest world to one with every feature. So each feature gets
its share of examples early, and a fault that needs no feature is seldom told in a story about one.
"""

from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple

import hypothesis
from attrs import frozen
from hypothesis import HealthCheck
from hypothesis import strategies as st
from hypothesis.database import DirectoryBasedExampleDatabase
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from samethread_conformance import episodes
from samethread_conformance.bench import Bench
from samethread_conformance.dice import Dice
from samethread_conformance.episodes import Upsets
from samethread_conformance.failure import Failure, Violation
from samethread_conformance.player import Phase, calm
from samethread_conformance.shrink import shrink
from samethread_model.rules import FEATURES, Feature, Rule


@frozen
class Profile:
    examples: int
    episodes: int
    """At most, in one example."""


PROFILES = {
    "smoke": Profile(40, 8),
    "quick": Profile(400, 12),
    "ci": Profile(2000, 16),
    "soak": Profile(20_000, 30),
}
HYPOTHESIS_SHRINKS = 10
"""How many examples Hypothesis gets for shrinking episodes, before single events are shrunk."""

ROUND = 10
"""Examples per turn of a stage. Beyond ten, Hypothesis spends most on near copies of one."""
_STAGES: tuple[tuple[Feature, ...], ...] = (
    (),
    (),
    ("follow-up",),
    ("management",),
    ("lost-receipts", "deadlines"),
    ("calendar",),
    ("durable-notices", "ledger"),
    ("follow-up", "management"),
    ("calendar", "ledger", "management"),
    FEATURES,
)

rolls = st.binary(min_size=Dice.SIZE, max_size=Dice.SIZE)


class Stage(NamedTuple):
    turn: int
    features: frozenset[Feature]
    old_records: bool
    examples: int


def _stages(claimed: frozenset[Feature], share: range) -> Iterator[Stage]:
    for done in share[::ROUND]:
        turn = done // ROUND
        extra = _STAGES[turn % len(_STAGES)]
        yield Stage(turn, claimed & {"core", *extra}, bool(extra), min(ROUND, share.stop - done))


class _Enough(BaseException):
    """Stops Hypothesis, which has no setting for how long it shrinks."""


class _Findings:
    """What went wrong, kept apart from Hypothesis: a scheduler need not fail twice alike."""

    def __init__(self, shrinks: int, avoid: Container[Rule]) -> None:
        self.failures: list[Failure] = []
        self.error: Exception | None = None
        self._shrinks, self._avoid = shrinks, avoid

    def next_example(self) -> None:
        if self.failures:
            self._shrinks -= 1
            if self._shrinks < 0 or self.failures[0].rule in self._avoid:
                raise _Enough

    def play(self, episode: Callable[..., None], *arguments: object) -> None:
        try:
            episode(*arguments)
        except Violation as violation:
            if not self.failures or violation.failure.rule is self.failures[0].rule:
                self.failures.append(violation.failure)
            raise
        except Exception as error:  # The scheduler could not be tested, so nothing is to shrink.
            self.error = error
            raise _Enough from None

    def best(self) -> Failure | None:
        if self.error and not self.failures:
            raise self.error
        return min(self.failures, key=lambda each: len(each.trace.steps), default=None)


def _machine(
    bench: Bench, stage: Stage, findings: _Findings, progress: Callable[[], object]
) -> type[RuleBasedStateMachine]:
    names = episodes.upset_names(stage.features)
    # `sampled_from` favours numbers that occur in local source files, so any edit would move seeds.
    upset = rolls.map(lambda each: (names[int.from_bytes(each[-3:]) % len(names)], each))

    def troubled(phase: Phase) -> Callable[..., None]:
        def run(self: World, dice: bytes, before: Upsets, during: Upsets) -> None:
            self.play(episodes.troubled_run, Dice(dice), before, phase, during)

        run.__name__ = f"troubled_{phase}"
        before, during = st.lists(upset, max_size=2), st.lists(upset, min_size=1, max_size=3)
        return rule(dice=rolls, before=before, during=during)(run)

    class World(RuleBasedStateMachine):
        def __init__(self) -> None:
            findings.next_example()
            super().__init__()
            self.player = bench.player()
            self.player.session.features = stage.features
            self.sound = False
            """Whether the last episode ended, so that the calm phase can follow."""

        def play(self, episode: Callable[..., None], *choices: object) -> None:
            self.sound = False
            findings.play(episode, self.player, *choices)
            self.sound = True

        @initialize(dice=rolls, task=rolls)
        def begin(self, dice: bytes, task: bytes) -> None:
            self.play(episodes.begin, Dice(dice), Dice(task), stage.old_records)

        @rule(dice=rolls)
        def add(self, dice: bytes) -> None:
            self.play(episodes.add, Dice(dice))

        @rule(dice=rolls, runs=st.lists(rolls, min_size=2, max_size=4))
        def series(self, dice: bytes, runs: list[bytes]) -> None:
            self.play(episodes.series, Dice(dice), runs)

        @rule(dice=rolls, upsets=st.lists(upset, min_size=1, max_size=3))
        def meddle(self, dice: bytes, upsets: Upsets) -> None:
            self.play(episodes.meddle, Dice(dice), upsets)

        # One rule per phase, since Hypothesis picks rules evenly and switches some off per example.
        troubled_lookup = troubled("lookup")
        troubled_resume = troubled("resume")
        troubled_create = troubled("create")
        troubled_start = troubled("start")
        troubled_begun = troubled("begun")
        troubled_running = troubled("running")

        def teardown(self) -> None:
            try:
                if self.sound:
                    self.play(calm)
            finally:
                if not findings.failures:
                    bench.count(self.player)
                    progress()

    return World


def search(
    bench: Bench,
    profile: Profile = PROFILES["quick"],
    seed: int | None = None,
    database: Path | None = None,
    progress: Callable[[], object] = lambda: None,
    avoid: Container[Rule] = (),
    shrinking: bool = True,
    share: range | None = None,
) -> Failure | None:
    """Run the state machine, and return its first failure, shrunk. `progress` follows each example.

    Hypothesis keeps failing examples in `database` and tries them first.
    A failure of a rule in `avoid` is returned as it is, and no other is shrunk to one.
    `share` picks some of the profile's examples by number, in whole rounds.
    """
    findings = _Findings(HYPOTHESIS_SHRINKS if shrinking else 0, avoid)
    for stage in _stages(bench.features, share or range(profile.examples)):
        machine = _machine(bench, stage, findings, progress)
        if seed is not None:
            machine = hypothesis.seed(f"{seed} {stage.turn}")(machine)
        try:
            run_state_machine_as_test(machine, settings=_settings(stage, profile, database))
        except Exception, _Enough:
            if not (failure := findings.best()):
                raise
            if shrinking and failure.rule not in avoid:
                return shrink(bench, failure, avoid=avoid)
            return failure
    return None


def _settings(stage: Stage, profile: Profile, database: Path | None) -> hypothesis.settings:
    shelf = str(stage.turn % len(_STAGES))
    return hypothesis.settings(
        max_examples=stage.examples,
        stateful_step_count=profile.episodes,
        database=DirectoryBasedExampleDatabase(database / shelf) if database else None,
        derandomize=False,
        deadline=None,
        phases=[hypothesis.Phase.reuse, hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
