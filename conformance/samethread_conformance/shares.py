"""The state machine's budget in shares, which play the same in one process as in several."""

from functools import partial
from random import Random

from samethread_conformance.bench import Bench
from samethread_conformance.machine import PROFILES, Profile, search
from samethread_conformance.results import Found, Results
from samethread_conformance.walk import wander
from samethread_conformance.workers import Advance, Piece
from samethread_model.rules import RULES, Rule

EXAMPLES = 200
"""At most, in one share."""


def shares(results: Results) -> list[Piece]:
    plan, profile = results.plan, PROFILES[results.plan.profile]
    seen = frozenset(
        x for x in RULES.values() if x in results.failures or x.name in plan.known_failures
    )
    every = range(profile.examples)
    return [partial(_play, profile, every[at : at + EXAMPLES], seen) for at in every[::EXAMPLES]]


def _play(
    profile: Profile,
    share: range,
    seen: frozenset[Rule],
    bench: Bench,
    results: Results,
    advance: Advance,
) -> None:
    """Hypothesis dwells on its first failure, so walks play the examples that are left after it.

    The rules in `seen` are known to be broken, so that shrinking their failures would be wasted.
    """
    plan, end = results.plan, results.examples + len(share)
    random = Random(f"{plan.seed} {share.start}")

    def count() -> None:
        results.examples += 1
        advance(1, 0)

    first = search(bench, profile, plan.seed, plan.database, count, seen, share=share)
    if first is None:
        return
    results.add(Found(first, shrunk=first.rule not in seen))
    while results.examples < end:
        if failure := bench.attempt(partial(wander, random, random.randint(1, profile.episodes))):
            results.add(Found(failure))
        count()
