"""The whole suite: the scenarios, then the state machine, going on after every failure."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from samethread_conformance.bench import Bench
from samethread_conformance.plan import Plan, Selection, select
from samethread_conformance.results import Found, Results
from samethread_conformance.scenario import play
from samethread_conformance.scenario.words import one_of
from samethread_conformance.shares import explore
from samethread_conformance.shrink import shrink
from samethread_conformance.subject import AdapterError, Subject
from samethread_model.rules import RULES

if TYPE_CHECKING:
    from samethread_conformance.checker.scope import Scope

Progress = Callable[[str, int, int], object]
"""Is told the stage, and how much of how much is done."""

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
            bench.tested = results.tested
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
        explore(make, bench, results, lambda *count: progress("State machine", *count))
    for scope in scopes:
        _tour(bench, scope, results, progress)
    _shorten(bench, results, progress)


def _scopes(bench: Bench, plan: Plan) -> list["Scope"]:
    from samethread_conformance.checker.tour import tourable

    offered = {scope.name: scope for scope in tourable(bench.features)}
    return [offered[one_of(name, offered, "scope to tour")] for name in plan.scopes or offered]


def _tour(bench: Bench, scope: "Scope", results: Results, progress: Progress) -> None:
    from samethread_conformance.checker.tour import tour

    coverage = tour(bench, scope, lambda at: progress(f"Tour of {at.scope}", at.covered, at.total))
    results.tours.append(coverage)
    if coverage.failure:
        results.add(Found(coverage.failure))


def _shorten(bench: Bench, results: Results, progress: Progress) -> None:
    new = [found for found in results.failures.values() if not results.is_known(found)]
    for done, found in enumerate(new):
        progress("Shrinking", done, len(new))
        if found.by_model and not found.shrunk:
            others = set(RULES.values()) - {found.failure.rule}
            found.failure = shrink(bench, found.failure, SHRINKS, avoid=others)
