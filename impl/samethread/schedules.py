"""The six kinds of schedule. Each is checked as it is made; the default zone is the machine's."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from time import localtime
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from attrs import field, frozen
lazy import tzlocal  # Slow to import.
lazy from cronsim import CronSim, CronSimError

from samethread.errors import Invalid

LAST_INSTANT = 32_503_680_000.0
"""The end of 2999. It is itself allowed, since the times just before it are rounded to it."""
MOST_MINUTES = 10 * 366 * 24 * 60
_TIME = re.compile("([01]?[0-9]|2[0-3]):[0-5][0-9]")
_WHOLE_HOURS = re.compile("(?:[A-Za-z]{3,}|<[^>]+>)([+-]?[0-9]{1,2})(?::00){0,2}")
"""A POSIX zone with no summer time, such as JST-9."""


def zone_name(name: str) -> str:
    """The proper spelling of an IANA zone. An empty name means the machine's zone."""
    if not isinstance(name, str):
        raise Invalid("a time zone is given by its IANA name, such as Europe/Paris")
    return _zone_name(name) if name else _machine_zone(os.environ.get("TZ"))


@lru_cache(256)
def _zone_name(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except LookupError, ValueError, OSError:
        for known in available_timezones():
            if known.lower() == name.lower():
                return known
        raise Invalid(f"{name[:80]!r} is not an IANA time zone, such as Europe/Paris") from None


@lru_cache(1)
def _machine_zone(variable: str | None) -> str:
    """tzlocal passes over a `TZ` that it does not know, so it is asked only if there is none."""
    try:
        return _system_zone() if variable is None else _variable_zone(variable.removeprefix(":"))
    except LookupError, ValueError, OSError:
        what = "this machine's time zone" if variable is None else f"TZ={variable[:80]!r}"
        advice = "give one such as Europe/Paris, with --tz or in TZ"
        raise Invalid(f"no IANA zone is known for {what}; {advice}") from None


def _variable_zone(value: str) -> str:
    """The zone that the C library takes this value of `TZ` for."""
    if value == "/etc/localtime":
        return _system_zone()
    if os.path.isabs(value):
        value = os.path.realpath(value).rpartition("/zoneinfo/")[2]
    elif fixed := _WHOLE_HOURS.fullmatch(value):
        hours = int(fixed[1])
        value = f"Etc/GMT{hours:+}" if hours else "UTC"  # Both count hours to the west.
    return ZoneInfo(value or "UTC").key


def _system_zone() -> str:
    """The system's name for its zone can be missing or stale, so it is held against the clock."""
    zone, now = ZoneInfo(tzlocal.get_localzone_name() or "UTC"), datetime.now(UTC)
    for moment in (now + timedelta(days) for days in (0, 91, 182, 273)):
        offset = timedelta(seconds=localtime(moment.timestamp()).tm_gmtoff)
        if moment.astimezone(zone).utcoffset() != offset:
            raise LookupError(zone.key)
    return zone.key


def instant(value: float | datetime | str) -> float:
    """Seconds since 1970, to the millisecond, from those, a datetime or ISO 8601 text."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.upper())
        except ValueError:
            raise Invalid(f"{str(value)[:80]!r} is not an ISO 8601 time") from None
    if isinstance(value, datetime):
        if value.tzinfo is None:
            raise Invalid(f"{value.isoformat()} needs Z or an offset from UTC")
        value = value.timestamp()
    if type(value) not in (int, float) or not 0 <= value <= LAST_INSTANT:
        raise Invalid("a time must lie in the years 1970 to 2999")
    return round(value * 1000) / 1000


def iso(at: float) -> str:
    # Counted in whole milliseconds: a float of a late century can fall short of its last digit.
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=round(at * 1000))
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _time(text: str) -> str:
    if not isinstance(text, str) or not _TIME.fullmatch(text):
        raise Invalid(f"{str(text)[:80]!r} is not a time of day from 00:00 to 23:59")
    return text.zfill(5)


def _days(days: Iterable[int]) -> tuple[int, ...]:
    given = list(days) if isinstance(days, Iterable) else []
    if not given or any(type(day) is not int or not 0 <= day <= 6 for day in given):
        raise Invalid("days must be one or more numbers from 0 (Sunday) to 6")
    return tuple(sorted(set(given)))


def _minutes(minutes: int) -> int:
    if type(minutes) is not int or not 5 <= minutes <= MOST_MINUTES:
        raise Invalid("an interval must be a whole number of minutes, from 5 up to ten years")
    return minutes


def _line(line: str) -> str:
    if not isinstance(line, str):
        raise Invalid("a cron line must be text")
    return _checked_line(line)


@lru_cache(256)
def _checked_line(line: str) -> str:
    if len(line) > 1000 or len(line.split()) != 5:
        raise Invalid("a cron line has five fields, and at most 1,000 characters")
    try:
        next(CronSim(line, datetime(2000, 1, 1)))
    except CronSimError as error:
        raise Invalid(f"cron line {line!r}: {str(error).lower()}") from None
    except StopIteration:
        raise Invalid(f"cron line {line!r} matches no date") from None
    return " ".join(line.upper().split())


@frozen(cache_hash=True)
class Daily:
    time: str = field(converter=_time)
    zone: str = field(default="", converter=zone_name)


@frozen(cache_hash=True)
class Weekdays:
    time: str = field(converter=_time)
    zone: str = field(default="", converter=zone_name)


@frozen(cache_hash=True)
class Weekly:
    time: str = field(converter=_time)
    days: tuple[int, ...] = field(converter=_days)
    """0 is Sunday."""
    zone: str = field(default="", converter=zone_name)


@frozen(cache_hash=True)
class Every:
    minutes: int = field(converter=_minutes)
    zone: str = field(default="", converter=zone_name)


@frozen(cache_hash=True)
class Once:
    at: float = field(converter=instant)
    zone: str = field(default="", converter=zone_name)


@frozen(cache_hash=True)
class Cron:
    line: str = field(converter=_line)
    zone: str = field(default="", converter=zone_name)


Schedule = Daily | Weekdays | Weekly | Every | Once | Cron


def to_rule(schedule: Schedule) -> dict[str, Any]:
    """The schedule without its zone, as schedules.json and the store write it."""
    match schedule:
        case Daily(time):
            return {"kind": "daily", "time": time}
        case Weekdays(time):
            return {"kind": "weekdays", "time": time}
        case Weekly(time, days):
            return {"kind": "weekly", "time": time, "days": list(days)}
        case Every(minutes):
            return {"kind": "interval", "everyMinutes": minutes}
        case Once(at):
            return {"kind": "once", "at": iso(at)}
        case Cron(line):
            return {"kind": "cron", "line": line}


def _whole(number: Any) -> Any:
    """JSON has one kind of number, and some writers spell 15 as 15.0."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


def from_rule(rule: object, zone: str) -> Schedule:
    match rule:
        case {"kind": "daily", "time": time}:
            return Daily(time, zone)
        case {"kind": "weekdays", "time": time}:
            return Weekdays(time, zone)
        case {"kind": "weekly", "time": time, "days": days}:
            return Weekly(time, list(map(_whole, days)) if isinstance(days, list) else days, zone)
        case {"kind": "interval", "everyMinutes": minutes}:
            return Every(_whole(minutes), zone)
        case {"kind": "once", "at": str(at)}:
            return Once(at, zone)
        case {"kind": "cron", "line": str(line)}:
            return Cron(line, zone)
    raise Invalid(
        "expected kind daily or weekdays with time, weekly with time and days, "
        "interval with everyMinutes, or once with at"
    )
