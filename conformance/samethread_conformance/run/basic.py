"""The suite at the level `basic`: probes, the state machine, then the power cuts."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

from attrs import evolve, fields_dict
from hypothesis.database import DirectoryBasedExampleDatabase

from samethread_conformance.bench import Bench
from samethread_conformance.failure import Failure
from samethread_conformance.generate import cuts
from samethread_conformance.generate.machine import search, themes
from samethread_conformance.generate.probes import Moot, Prober
from samethread_conformance.player import Player
from samethread_conformance.results import Choice, Found, Results
from samethread_conformance.shrink import shrink
from samethread_conformance.subject import AdapterError
from samethread_conformance.trace import Trace, dumps, loads
from samethread_model.policies import Policy
from samethread_model.world import Basic

Progress = Callable[[str, int, int], object]
"""Is told the stage, and how much of how much is done."""

EXAMPLES = {"smoke": 4, "quick": 20, "ci": 100, "soak": 1000}
"""For each theme."""
ROUND = 10
"""Examples in a row of one theme. Beyond ten, Hypothesis spends most on near copies of one."""
STEPS = 6
SHRINKS = 12
"""Replays for a fault, for each example of a theme. A replay may start several processes."""
_SHELF = b"basic"


def run_basic(bench: Bench, terms: Basic, results: Results, progress: Progress) -> None:
    plan = results.plan
    if plan.features or plan.only or plan.files or plan.tour or plan.scopes or not plan.machine:
        raise AdapterError("the level `basic` has no features, rules, scenarios or tour to choose")
    bench.policy = None
    results.choices += _choices(bench, terms.policy, progress)
    bench.policy = Policy(**{each.name: each.judged for each in results.choices})
    _explore(bench, terms, results, progress)
    if not results.failures and "a prompt" not in bench.evidence:
        raise AdapterError("the scheduler never prompted the agent")


def _choices(bench: Bench, declared: Policy, progress: Progress) -> list[Choice]:
    prober, found = Prober(bench, declared), {}
    for done, name in enumerate(prober.ORDER):
        progress("Probes", done, len(prober.ORDER))
        if (value := getattr(declared, name)) is not None:
            found[name] = Choice(name, value, "declared")
            continue
        try:
            found[name] = Choice(name, prober.measure(name), "measured")
        except Moot as moot:
            found[name] = Choice(name, moot.stand_in, "measured", moot=str(moot))
    return [found[name] for name in fields_dict(Policy)]


def _explore(bench: Bench, terms: Basic, results: Results, progress: Progress) -> None:
    plan, writes, failures = results.plan, cuts.Cuts(), list[Failure]()
    database = plan.database and DirectoryBasedExampleDatabase(plan.database)

    def done(trace: Trace, failure: Failure | None) -> None:
        results.examples += 1
        failures.append(failure) if failure else writes.learn(trace)

    def report(failure: Failure | None) -> None:
        if failure and (new := _report(bench, results, failure)) and database:
            database.save(_SHELF, dumps(new.trace).encode())

    for failure in _remembered(bench, database) if database else ():
        report(failure)
    examples = EXAMPLES[plan.profile]
    turns = list(product(range(0, examples, ROUND), themes(terms)))
    for turn, (_, theme) in enumerate(turns):
        progress("State machine", turn, len(turns))
        search(bench, theme, min(examples, ROUND), STEPS, f"{plan.seed} {turn}", done)
        for failure in sorted(
            failures, key=lambda each: (len(each.signature), len(each.trace.steps))
        ):
            report(failure)
        failures.clear()
    ways = list(writes) if bench.subject.cuts_power else []
    for events in ways:
        progress("Power cuts", results.cuts, len(ways))
        report(bench.attempt(partial(cuts.play, events)))
        results.cuts += 1


def _remembered(bench: Bench, database: DirectoryBasedExampleDatabase) -> Iterator[Failure]:
    for stored in sorted(database.fetch(_SHELF)):
        events = loads(stored).events
        database.delete(_SHELF, stored)  # It goes back if it still fails.
        if failure := bench.attempt(partial(cuts.play, events)):
            yield failure


def _report(bench: Bench, results: Results, failure: Failure) -> Failure | None:
    """Shrink and keep a failure, unless a fault that has been found explains it."""
    if any(each.failure.explains(failure) for each in results.failures.values()):
        return None
    shrunk = shrink(bench, failure, SHRINKS * EXAMPLES[results.plan.profile])
    for key, found in list(results.failures.items()):
        if shrunk.explains(found.failure) and not found.failure.explains(shrunk):
            del results.failures[key]
    results.add(Found(shrunk, shrunk=True, hints=tuple(_hints(bench, results, shrunk))))
    return shrunk


def _hints(bench: Bench, results: Results, failure: Failure) -> Iterator[str]:
    if "cron-days" in failure.signature:
        yield "In a cron line 0 is Sunday, and if both day fields are restricted either may match."
    judged = bench.policy or Policy()
    for choice in results.choices:
        if choice.value != choice.judged:
            bench.policy = evolve(judged, **{choice.name: choice.value})
            if not bench.attempt(partial(_play, failure.trace), counted=False):
                yield f'If this is intended, declare the policy "{choice.name}": "{choice.value}".'
    bench.policy = judged


def _play(trace: Trace, player: Player) -> None:
    for event in trace.events:
        player.play(event)
