"""The whole suite: the scenarios, then the state machine, going on after every failure."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from random import Random

from attrs import evolve

from samethread_conformance.bench import Bench
from samethread_conformance.machine import PROFILES, Profile, search
from samethread_conformance.plan import Plan, Selection, select
from samethread_conformance.results import Found, Results
from samethread_conformance.scenario import play
from samethread_conformance.shrink import shrink
from samethread_conformance.subject import AdapterError, Subject
from samethread_conformance.walk import wander
from samethread_model.rules import RULES, Rule

Progress = Callable[[str, int, int], object]
"""Is told the stage, and how much of how much is done."""

SHARE = 500
"""The examples of one search. A profile with more has several, each with a seed of its own."""
SHORT_ENOUGH = 10
SHRINKS = 400


def run_suite(
    make: Callable[[], Subject], plan: Plan | None = None, progress: Progress = lambda *_: None
) -> Results:
    """Test the subject that `make` returns. With several jobs, `make` must be picklable."""
    results, began = Results(plan or Plan()), time.monotonic()
    selection = select(results.plan)
    try:
        with Bench(make(), results.plan.features or None) as bench:
            try:
                _Suite(make, bench, results, progress).run(selection)
            finally:
                results.tested.update(bench.tested)
                results.events += bench.events
    except AdapterError as error:
        results.error = str(error)
    except KeyboardInterrupt:
        results.error = "it was interrupted"
    results.seconds = time.monotonic() - began
    return results


class _Suite:
    def __init__(
        self, make: Callable[[], Subject], bench: Bench, results: Results, progress: Progress
    ) -> None:
        self.make, self.bench, self.results, self.progress = make, bench, results, progress
        self.plan, self.profile = results.plan, PROFILES[results.plan.profile]

    def run(self, selection: Selection) -> None:
        bench, results = self.bench, self.results
        results.subject, results.claimed = bench.subject.name, bench.subject.terms.features
        results.selected = frozenset(r for r in selection.rules if r.feature in bench.features)
        if unclaimed := [name for name in self.plan.features if name not in results.claimed]:
            raise AdapterError(f"{results.subject} does not claim {' or '.join(unclaimed)}")
        if not results.selected:
            raise AdapterError("none of the selected rules is of a feature that is being tested")
        for done, scenario in enumerate(selection.scenarios):
            self.progress("Scenarios", done, len(selection.scenarios))
            results.scenarios.append(played := play(bench, scenario))
            if played.failure:
                results.add(Found(played.failure, scenario.name, played.by_model))
        if selection.machine:
            self.explore()
        self.shorten()

    def explore(self) -> None:
        shares = [
            (evolve(self.profile, examples=min(SHARE, self.profile.examples - start)), seed)
            for seed, start in enumerate(range(0, self.profile.examples, SHARE), self.plan.seed)
        ]
        self.advance(0)
        if min(self.plan.jobs, len(shares)) > 1:
            return self.explore_in_parallel(shares)
        for profile, seed in shares:
            for found in _search(self.bench, self.plan, self.seen(), profile, seed, self.advance):
                self.results.add(found)
        return None

    def explore_in_parallel(self, shares: list[tuple[Profile, int]]) -> None:
        work = partial(_search_apart, self.make, self.plan, self.seen())
        pool = ProcessPoolExecutor(min(self.plan.jobs, len(shares)), get_context("spawn"))
        try:
            for (profile, _), share in zip(shares, pool.map(work, shares), strict=True):
                founds, tested, events = share
                for found in founds:
                    self.results.add(found)
                self.results.tested.update(tested)
                self.results.events += events
                self.advance(profile.examples)
        finally:
            pool.shutdown(cancel_futures=True)

    def seen(self) -> set[Rule]:
        return {*self.results.failures, *(RULES[name] for name in self.plan.known_failures)}

    def advance(self, examples: int = 1) -> None:
        self.results.examples += examples
        self.progress("State machine", self.results.examples, self.profile.examples)

    def shorten(self) -> None:
        long = [
            found
            for found in self.results.failures.values()
            if found.by_model and not found.shrunk and not self.results.is_known(found)
            if len(found.failure.trace.steps) > SHORT_ENOUGH
        ]
        for done, found in enumerate(long):
            self.progress("Shrinking", done, len(long))
            others = set(RULES.values()) - {found.failure.rule}
            found.failure = shrink(self.bench, found.failure, SHRINKS, avoid=others)


def _search(
    bench: Bench,
    plan: Plan,
    seen: set[Rule],
    profile: Profile,
    seed: int,
    advance: Callable[[], object],
) -> Iterator[Found]:
    """Hypothesis dwells on its first failure, so walks play the examples that are left after it."""
    left = profile.examples

    def count() -> None:
        nonlocal left
        left -= 1
        advance()

    failure = search(bench, profile, seed, plan.database, count, avoid=seen)
    if failure is None:
        return
    yield Found(failure, shrunk=failure.rule not in seen)
    random = Random(seed)
    while left > 0:
        if failure := bench.attempt(partial(wander, random, random.randint(1, profile.episodes))):
            yield Found(failure)
        count()


def _search_apart(
    make: Callable[[], Subject], plan: Plan, seen: set[Rule], share: tuple[Profile, int]
) -> tuple[list[Found], Counter[Rule], int]:
    best = Results(plan)
    with Bench(make(), plan.features or None) as bench:
        for found in _search(bench, plan, seen, *share, advance=lambda: None):
            best.add(found)
    return list(best.failures.values()), bench.tested, bench.events
