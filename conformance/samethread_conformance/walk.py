"""A seeded walk through the same episodes as the state machine's, without Hypothesis's overhead."""

from functools import partial
from random import Random

from samethread_conformance import episodes
from samethread_conformance.bench import Bench
from samethread_conformance.dice import Dice
from samethread_conformance.failure import Failure
from samethread_conformance.player import Player, calm
from samethread_conformance.shrink import shrink


def walk(bench: Bench, seed: int, length: int = 30) -> Failure | None:
    """One world of so many episodes. Returns its failure, shrunk."""
    failure = bench.attempt(partial(wander, Random(seed), length))
    return failure and shrink(bench, failure)


def wander(random: Random, length: int, p: Player) -> None:
    """Play so many random episodes, and then the calm phase."""
    names = episodes.upset_names(p.session.features)
    # With some kinds switched off, the others meet more often.
    kinds = set(random.sample(sorted(set(names)), random.randint(3, len(set(names)))))
    names = [name for name in names if name in kinds]

    def rolls() -> bytes:
        return random.randbytes(Dice.SIZE)

    def upsets(least: int, most: int) -> episodes.Upsets:
        return [(random.choice(names), rolls()) for _ in range(random.randint(least, most))]

    episodes.begin(p, Dice(rolls()), Dice(rolls()))
    for _ in range(length):
        dice = Dice(rolls())
        match random.choice([*episodes.PHASES, "add", "series", "meddle"]):
            case "add":
                episodes.add(p, dice)
            case "series":
                episodes.series(p, dice, [rolls() for _ in range(random.randint(2, 4))])
            case "meddle":
                episodes.meddle(p, dice, upsets(1, 3))
            case _:
                episodes.troubled_run(
                    p, dice, upsets(0, 2), random.choice(episodes.PHASES), upsets(1, 3)
                )
    calm(p)
