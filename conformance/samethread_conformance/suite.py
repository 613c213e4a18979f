"""The whole suite: the scenarios, then the state machine, going on after every failure."""

import time
from collections.abc import Callable
from functools import partial

from attrs import asdict

from samethread_conformance.bench import Bench
from samethread_conformance.machine import PROFILES
from samethread_conformance.plan import Plan, Selection, select
from samethread_conformance.results import Choice, Found, Results
from samethread_conformance.run.basic import Progress, run_basic
from samethread_conformance.scenario import play
from samethread_conformance.scenario.words import one_of
from samethread_conformance.shares import shares
from samethread_conformance.shrink import shrink
from samethread_conformance.subject import AdapterError, Subject
from samethread_conformance.workers import Advance, work_through
from samethread_model.policies import AICLAW
from samethread_model.rules import RULES
lazy from samethread_conformance.checker.scopes import SCOPES
lazy from samethread_conformance.checker.tour import Coverage, tour, tourable

SHRINKS = 400
"""Replays for each broken rule. There may be many, and each replay may start a process."""


def run_suite(
    make: Callable[[], Subject], plan: Plan | None = None, progress: Progress = lambda *_: None
) -> Results:
    """Test the subject that `make` returns. With several jobs, `make` must be picklable."""
    results, began = Results(plan or Plan()), time.monotonic()
    selection = select(results.plan)
    try:
        with Bench(make(), results.plan.features or None) as bench:
            bench.tested, bench.evidence = results.tested, results.seen
            try:
                _run(make, bench, selection, results, progress)
            finally:
                results.events += bench.events
    except AdapterError as error:
        results.error = str(error)
    except KeyboardInterrupt:
        results.error, results.interrupted = "the run was interrupted", True
    results.seconds = time.monotonic() - began
    return results


def _run(
    make: Callable[[], Subject],
    bench: Bench,
    selection: Selection,
    results: Results,
    progress: Progress,
) -> None:
    plan = results.plan
    results.subject, results.claimed = bench.subject.name, bench.subject.terms.features
    results.basic, results.cuts_power = bench.subject.terms.basic, bench.subject.cuts_power
    if results.basic:
        run_basic(bench, results.basic, results, progress)
        return
    results.choices += [Choice(name, value, "assumed") for name, value in asdict(AICLAW).items()]
    results.selected = frozenset(rule for rule in selection.rules if rule.feature in bench.features)
    if unclaimed := [name for name in plan.features if name not in results.claimed]:
        raise AdapterError(f"{results.subject} does not claim {' or '.join(unclaimed)}")
    if not results.selected:
        raise AdapterError("none of the selected rules is of a feature that is being tested")
    scopes = _scopes(bench, plan) if plan.tour or plan.scopes else []
    for done, scenario in enumerate(selection.scenarios):
        progress("Scenarios", done, len(selection.scenarios))
        results.scenarios.append(played := play(bench, scenario))
        if played.failure:
            results.add(Found(played.failure, scenario, played.by_model))
    if selection.machine:
        _explore(make, bench, results, progress)
    tours = [partial(_tour, scope) for scope in scopes]
    work_through(tours, make, bench, results, partial(progress, "Tour"))
    _shorten(bench, results, progress)


def _explore(
    make: Callable[[], Subject], bench: Bench, results: Results, progress: Progress
) -> None:
    def played(examples: int, _: int = 0) -> None:
        progress("State machine", examples, PROFILES[results.plan.profile].examples)

    played(0)
    work_through(shares(results), make, bench, results, played)


def _scopes(bench: Bench, plan: Plan) -> list[str]:
    offered = [scope.name for scope in tourable(bench.features)]
    return [one_of(name, offered, "scope to tour") for name in plan.scopes or offered]


def _tour(name: str, bench: Bench, results: Results, advance: Advance) -> None:
    told = [0, 0]

    def tell(at: Coverage) -> None:
        advance(at.covered - told[0], at.total - told[1])
        told[:] = at.covered, at.total

    coverage = tour(bench, SCOPES[name], tell)
    results.tours.append(coverage)
    if coverage.failure:
        results.add(Found(coverage.failure))


def _shorten(bench: Bench, results: Results, progress: Progress) -> None:
    new = [found for found in results.failures.values() if not results.is_known(found)]
    for done, found in enumerate(new):
        progress("Shrinking", done, len(new))
        if found.by_model and not found.shrunk:
            others = {rule for rule in RULES.values() if rule is not found.failure.rule}
            found.failure = shrink(bench, found.failure, SHRINKS, avoid=others)
