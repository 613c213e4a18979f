"""The instants at which a schedule asks for a run.

cronsim says which local dates and times match. This module turns them into instants a whole UTC
day at a time, so that counting a year's slots takes 365 steps however many there are.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

lazy from cronsim import CronSim  # Slow to import, and listings need no calendar.

from samethread.schedules import LAST_INSTANT, Cron, Daily, Every, Once, Schedule, Weekdays, Weekly

DAY = 86_400
EPOCH = datetime(1970, 1, 1)
ByClock = Daily | Weekdays | Weekly | Cron


@cache
def zone_info(name: str) -> ZoneInfo:
    """Kept for good, since an update of the zone database may take it from a running process."""
    return ZoneInfo(name)


def next_slot(schedule: Schedule, origin: float, after: float) -> float | None:
    """The first slot strictly after `after`. An interval's grid passes through `origin`."""
    if isinstance(schedule, Every):
        return _on_grid(schedule, origin, _steps(schedule, origin, after) + 1)
    if isinstance(schedule, Once):
        return schedule.at if schedule.at > after else None
    for day in range(int(after // DAY), int(LAST_INSTANT // DAY)):
        seconds = _day(schedule, day)
        index = bisect_right(seconds, after - day * DAY)
        if index < len(seconds):
            return float(day * DAY + seconds[index])
    return None


def slots(schedule: Schedule, after: float, origin: float | None = None) -> Iterator[float]:
    """The slots after an instant, in order. An interval counts from `origin`, or that instant."""
    origin = after if origin is None else origin
    while (slot := next_slot(schedule, origin, after)) is not None:
        yield slot
        after = slot


def span(schedule: Schedule, origin: float, first: float, until: float) -> tuple[int, float]:
    """From the slot `first` up to and including `until`: how many slots, and the last of them."""
    if isinstance(schedule, Every):
        steps = _steps(schedule, origin, until)
        return steps - _steps(schedule, origin, first) + 1, _on_grid(schedule, origin, steps)
    if isinstance(schedule, Once):
        return 1, first
    count, last = 0, first
    for day in range(int(first // DAY), int(until // DAY) + 1):
        seconds = _day(schedule, day)
        low, high = (
            bisect_left(seconds, first - day * DAY),
            bisect_right(seconds, until - day * DAY),
        )
        if high > low:
            count, last = count + high - low, float(day * DAY + seconds[high - 1])
    return count, last


def _steps(schedule: Every, origin: float, until: float) -> int:
    """Whole intervals since the origin, in milliseconds so that no rounding moves the grid.

    Negative before it: an origin set by a wrong clock must not silence the task until then.
    """
    return (round(until * 1000) - round(origin * 1000)) // (schedule.minutes * 60_000)


def _on_grid(schedule: Every, origin: float, steps: int) -> float:
    return (round(origin * 1000) + steps * schedule.minutes * 60_000) / 1000


@lru_cache(4096)
def _day(schedule: ByClock, day: int) -> tuple[int, ...]:
    """The slots of one UTC day, in seconds from its start."""
    line, zone = _line(schedule), zone_info(schedule.zone)
    matches = tuple(near for near in (-1, 0, 1) if _matches(line, day + near))
    if not matches:
        return ()
    offsets = {_offset(zone, (day + near) * DAY) for near in (-1, 0, 1, 2)}
    if len(offsets) == 1:
        return _steady_day(line, matches, offsets.pop())
    follows_clock = any(part.startswith("*") for part in line.split()[:2])
    found = {
        at - day * DAY
        for near in matches
        for second in _times(line)
        for at in _instants(zone, (day + near) * DAY + second, follows_clock)
    }
    return tuple(sorted(second for second in found if 0 <= second < DAY))


@lru_cache(1024)
def _steady_day(line: str, matches: tuple[int, ...], offset: int) -> tuple[int, ...]:
    found = (near * DAY + second - offset for near in matches for second in _times(line))
    return tuple(second for second in found if 0 <= second < DAY)


def _instants(zone: ZoneInfo, local: int, follows_clock: bool) -> tuple[int, ...]:
    """When a local time near a clock change runs."""
    wall = (EPOCH + timedelta(seconds=local)).replace(tzinfo=zone)
    first, second = int(wall.timestamp()), int(wall.replace(fold=1).timestamp())
    if first <= second:
        return (first, second) if follows_clock else (first,)
    if follows_clock:
        return ()
    # The time is skipped, and the gap ends between its two readings.
    new = _offset(zone, first)
    return (
        second + bisect_left(range(second, first), True, key=lambda t: _offset(zone, t) == new),
    )


@lru_cache(4096)
def _offset(zone: ZoneInfo, at: int) -> int:
    return int((datetime.fromtimestamp(at, zone).utcoffset() or timedelta()).total_seconds())


def _line(schedule: ByClock) -> str:
    if isinstance(schedule, Cron):
        return schedule.line
    days = "*" if isinstance(schedule, Daily) else "1-5"
    if isinstance(schedule, Weekly):
        days = ",".join(map(str, schedule.days))
    return f"{schedule.time[3:]} {schedule.time[:2]} * * {days}"


@lru_cache(1024)
def _parsed(line: str) -> CronSim:
    return CronSim(line, EPOCH)


@lru_cache(16)
def _matches(line: str, day: int) -> bool:
    cron, local = _parsed(line), date.fromordinal(EPOCH.toordinal() + day)
    return local.month in cron.months and cron.match_day(local)


@lru_cache(1024)
def _times(line: str) -> list[int]:
    cron = _parsed(line)
    return sorted(hour * 3600 + minute * 60 for hour in cron.hours for minute in cron.minutes)
