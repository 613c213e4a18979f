"""The dice with which episodes make their choices, and the tasks that they roll."""

from collections.abc import Sequence

from attrs import evolve

from samethread_conformance.player import Player
from samethread_model import messages as m
from samethread_model.schedules import (
    DAY,
    HOUR,
    Cron,
    Daily,
    Every,
    Once,
    Schedule,
    Weekdays,
    Weekly,
)

CHAT = "chat"
"""A conversation of the user's, which is there from the start."""
BY_THE_CALENDAR: tuple[Schedule, ...] = (
    Weekdays("18:30", "Europe/Paris"),
    Weekly("07:15", (0, 3), "Asia/Kathmandu"),
    Cron("0 */6 * * *", "America/New_York"),
    Cron("45 4 2,3 * fri"),
)


class Dice:
    """Choices made in advance, so that a scheduler's reactions never change what is drawn."""

    SIZE = 24

    def __init__(self, rolls: bytes) -> None:
        self._rolls, self._next = rolls, 0

    def pick[T](self, *options: T) -> T:
        return self.among(options)

    def among[T](self, options: Sequence[T]) -> T:
        self._next += 1
        return options[self._rolls[(self._next - 1) % len(self._rolls)] % len(options)]

    def one_in(self, chances: int) -> bool:
        return self.among(range(chances)) == chances - 1


def any_schedule(p: Player, dice: Dice) -> Schedule:
    plain = dice.pick(Daily("09:00"), Daily("09:00"), Daily("21:30"))
    if "calendar" not in p.session.features or dice.pick(True, False, False):
        return plain
    soon = Once(p.session.world.now + 2 * HOUR)
    return dice.pick(Every(30), Every(5), Every(420), soon, soon, soon, *BY_THE_CALENDAR)


def any_spec(p: Player, task: str, dice: Dice) -> m.Spec:
    features = p.session.features
    spec = m.Spec(task, f"Do the {task}.", any_schedule(p, dice), dice.pick("", "", "project"))
    if "follow-up" in features and dice.pick(False, True, True):
        # Another task's binding makes two tasks share a conversation.
        targets = [CHAT, *filter(None, map(p.conversation, p.session.views))]
        stop_when, always = dice.pick("", "it has shipped"), dice.one_in(4)
        policy = "all" if always else spec.policy
        spec = evolve(spec, target=dice.among(targets), stop_when=stop_when, policy=policy)
    if "management" in features:
        spec = evolve(spec, pause_after=dice.pick(None, None, 2, 2, 1, 3))
    if "deadlines" in p.session.world.terms.features:  # A long one lets slots pass during a run.
        spec = evolve(spec, timeout=dice.pick(None, 900, 7 * DAY))
    return spec
