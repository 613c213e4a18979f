"""When a schedule asks for a run, under each policy for the days on which a zone's clock changes.

The rules find slots by watching the clock (`schedules`). This goes the other way, from each time
that the schedule names to its instants, so that one mistake cannot be in both.
"""

from bisect import bisect
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import product
from typing import NamedTuple
from zoneinfo import ZoneInfo

from samethread_model.policies import Policy
from samethread_model.schedules import DAY, MINUTE, Every, Once, Schedule, WallClock, pattern


class Slot(NamedTuple):
    at: int
    name: int
    """The instant again, unless this is one of two ways to run the same time of day."""
    owed: bool
    """False if the policy leaves open whether it runs."""


def between(schedule: Schedule, set_at: int, after: int, until: int, policy: Policy) -> list[Slot]:
    """The slots later than `after`, up to and including `until`. An interval's are its grid."""
    match schedule:
        case Once(at):
            return [Slot(at, at, True)] if after < at <= until else []
        case Every(minutes):
            step, owed = minutes * MINUTE, policy.interval == "grid"
            first = after + step - (after - set_at) % step
            return [Slot(at, at, owed) for at in range(first, until + 1, step)]
    found: list[Slot] = []
    for day in range(after // DAY, until // DAY + 1):
        slots = _of_day(schedule, policy, day)
        found += slots[bisect(slots, (after + 1,)) : bisect(slots, (until + 1,))]
    return found


@lru_cache(maxsize=16_384)
def _of_day(schedule: WallClock, policy: Policy, day: int) -> list[Slot]:
    """Those of one day in UTC, in order."""
    names, zone = pattern(schedule), ZoneInfo(schedule.zone)
    found: dict[int, Slot] = {}
    for date in (day - 1, day, day + 1):
        for hour, minute in product(names.hours, names.minutes):
            reading = (date * 24 + hour) * 60 + minute
            if names.includes(reading):
                time = datetime(1970, 1, 1, tzinfo=zone) + timedelta(minutes=reading)
                for slot in _instants(time, policy, names.wildcard):
                    if slot.at // DAY == day and (slot.owed or slot.at not in found):
                        found[slot.at] = slot
    return sorted(found.values())


def _instants(time: datetime, policy: Policy, wildcard: bool) -> Iterator[Slot]:
    """A schedule with `*` for its minute or hour names no time of day, so schedulers treat its
    changed hour in many ways. It may run at each instant of that hour, and need not."""
    first, second = (int(time.replace(fold=fold).timestamp()) for fold in (0, 1))
    if first == second:
        yield Slot(first, first, True)
        return
    choice: str | None
    if first < second:
        choice, ways = policy.repeated_time, {"first": first, "second": second}
    else:
        choice, ways = policy.skipped_time, {"gap-end": _gap_end(time, second), "shifted": first}
    for way, at in ways.items():
        if wildcard or choice in (way, "both"):
            yield Slot(at, at, not wildcard)
        elif choice is None:
            yield Slot(at, first, False)


def _gap_end(skipped: datetime, at: int) -> int:
    while datetime.fromtimestamp(at, skipped.tzinfo) < skipped:
        at += MINUTE
    return at
