"""The state machine's budget in shares, which play the same in one process as in several."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from functools import partial
from multiprocessing import get_context
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Event
from random import Random

from attrs import frozen

from samethread_conformance.bench import Bench
from samethread_conformance.machine import PROFILES, Profile, search
from samethread_conformance.plan import Plan
from samethread_conformance.results import Found, Results
from samethread_conformance.subject import Subject
from samethread_conformance.walk import wander
from samethread_model.rules import RULES, Rule

EXAMPLES = 200
"""At most, in one share."""

_lines: list[tuple["Synchronized[int]", Event]] = []
"""In a worker process: the count of all examples, and the sign that nobody waits for more."""


@frozen
class _Share:
    plan: Plan
    profile: Profile
    examples: range
    seen: frozenset[Rule]
    """Rules that are known to be broken, so that shrinking their failures would be wasted."""


def explore(
    make: Callable[[], Subject],
    bench: Bench,
    results: Results,
    progress: Callable[[int, int], object],
) -> None:
    plan, profile = results.plan, PROFILES[results.plan.profile]
    seen = frozenset({*results.failures, *(RULES[name] for name in plan.known_failures)})
    every = range(profile.examples)
    shares = [_Share(plan, profile, every[at : at + EXAMPLES], seen) for at in every[::EXAMPLES]]

    def advance(examples: int = 1) -> None:
        results.examples += examples
        progress(results.examples, profile.examples)

    advance(0)
    jobs = min(plan.jobs, len(shares))
    if jobs > 1:
        _in_parallel(make, shares, jobs, results, advance)
        return
    for share in shares:
        for found in _play(bench, share, advance):
            results.add(found)


def _play(bench: Bench, share: _Share, advance: Callable[[], object]) -> Iterator[Found]:
    """Hypothesis dwells on its first failure, so walks play the examples that are left after it."""
    plan, left = share.plan, len(share.examples)
    random = Random(f"{plan.seed} {share.examples.start}")

    def count() -> None:
        nonlocal left
        left -= 1
        advance()

    first = search(
        bench, share.profile, plan.seed, plan.database, count, share.seen, share=share.examples
    )
    if first is None:
        return
    yield Found(first, shrunk=first.rule not in share.seen)
    while left > 0:
        length = random.randint(1, share.profile.episodes)
        if failure := bench.attempt(partial(wander, random, length)):
            yield Found(failure)
        count()


def _in_parallel(
    make: Callable[[], Subject],
    shares: list[_Share],
    jobs: int,
    results: Results,
    advance: Callable[[int], object],
) -> None:
    context = get_context("spawn")
    played, halt = context.Value("q"), context.Event()
    with ProcessPoolExecutor(jobs, context, _become_worker, (played, halt)) as pool:
        try:
            for future in [pool.submit(_play_apart, make, share) for share in shares]:
                while wait([future], timeout=0.5).not_done:
                    advance(played.value - results.examples)
                part = future.result()
                for found in part.failures.values():
                    results.add(found)
                results.tested.update(part.tested)
                results.events += part.events
            advance(played.value - results.examples)
        finally:
            halt.set()
            pool.shutdown(cancel_futures=True)


def _become_worker(played: "Synchronized[int]", halt: Event) -> None:
    _lines.append((played, halt))


def _play_apart(make: Callable[[], Subject], share: _Share) -> Results:
    part, (played, halt) = Results(share.plan), _lines[0]

    def advance() -> None:
        with played.get_lock():
            played.value += 1
        if halt.is_set():
            raise KeyboardInterrupt

    with Bench(make(), share.plan.features or None) as bench:
        for found in _play(bench, share, advance):
            part.add(found)
    part.tested, part.events = bench.tested, bench.events
    return part
