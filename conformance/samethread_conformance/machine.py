"""The Hypothesis state machine. Its rules are episodes, and every event in them is judged."""

from collections.abc import Callable
from pathlib import Path

import hypothesis
from attrs import frozen
from hypothesis import HealthCheck
from hypothesis import strategies as st
from hypothesis.database import DirectoryBasedExampleDatabase
from hypothesis.errors import Flaky
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from samethread_conformance import episodes
from samethread_conformance.bench import Bench
from samethread_conformance.episodes import Upsets
from samethread_conformance.failure import Failure, Violation
from samethread_conformance.player import Phase, calm
from samethread_conformance.shrink import shrink
from samethread_conformance.upsets import Dice


@frozen
class Profile:
    examples: int
    episodes: int
    """At most, in one example."""


PROFILES = {"quick": Profile(200, 12), "ci": Profile(1000, 16), "soak": Profile(20_000, 30)}
HYPOTHESIS_SHRINKS = 30
"""How many examples Hypothesis gets for shrinking episodes, before single events are shrunk."""

rolls = st.binary(min_size=Dice.SIZE, max_size=Dice.SIZE)


class _Enough(BaseException):
    """Stops Hypothesis, which has no setting for how long it shrinks."""


def machine_for(
    bench: Bench, failures: list[Failure], progress: Callable[[], object]
) -> type[RuleBasedStateMachine]:
    upset = st.tuples(st.sampled_from(episodes.upset_names(bench.features)), rolls)
    since_failure = 0

    def troubled(phase: Phase) -> Callable[..., None]:
        def run(self: "World", dice: bytes, before: Upsets, during: Upsets) -> None:
            self.play(episodes.troubled_run, Dice(dice), before, phase, during)

        run.__name__ = f"troubled_{phase}"
        before, during = st.lists(upset, max_size=2), st.lists(upset, min_size=1, max_size=3)
        return rule(dice=rolls, before=before, during=during)(run)

    class World(RuleBasedStateMachine):
        def __init__(self) -> None:
            nonlocal since_failure
            since_failure += bool(failures)
            if since_failure > HYPOTHESIS_SHRINKS:
                raise _Enough
            super().__init__()
            self.player = bench.player()
            self.sound = False
            """Whether the last episode ended, so that the calm phase can follow."""

        def play(self, episode: Callable[..., None], *choices: object) -> None:
            self.sound = False
            try:
                episode(self.player, *choices)
            except Violation as violation:
                failures.append(violation.failure)
                raise
            self.sound = True

        @initialize(dice=rolls, task=rolls)
        def begin(self, dice: bytes, task: bytes) -> None:
            self.play(episodes.begin, Dice(dice), Dice(task))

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
                if not failures:
                    bench.count(self.player)
                    progress()

    return World


def search(
    bench: Bench,
    profile: Profile = PROFILES["quick"],
    seed: int | None = None,
    database: Path | None = None,
    progress: Callable[[], object] = lambda: None,
) -> Failure | None:
    """Run the state machine, and return its first failure, shrunk. `progress` follows each example.

    Hypothesis keeps failing examples in `database` and tries them first, unless there is a seed.
    """
    failures: list[Failure] = []
    machine = machine_for(bench, failures, progress)
    settings = hypothesis.settings(
        max_examples=profile.examples,
        stateful_step_count=profile.episodes,
        database=DirectoryBasedExampleDatabase(database) if database else None,
        derandomize=False,
        deadline=None,
        phases=[hypothesis.Phase.reuse, hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    # A scheduler that orders tasks by random ids may not fail twice alike; once is enough.
    try:
        run_state_machine_as_test(
            machine if seed is None else hypothesis.seed(seed)(machine), settings=settings
        )
    except (Violation, Flaky, _Enough):
        if not failures:
            raise
    return (
        shrink(bench, min(failures, key=lambda each: len(each.trace.steps))) if failures else None
    )
