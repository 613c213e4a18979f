"""Schedules and durations as people type and read them. Nothing is guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

lazy from cronsim import CronSim

from samethread.calendar import next_slot
from samethread.errors import Invalid
from samethread.schedules import (
    Cron,
    Daily,
    Every,
    Once,
    Schedule,
    Weekdays,
    Weekly,
    instant,
    zone_name,
)

LONGEST = 1_000
EXAMPLES = (
    "daily 9:00, weekdays 6:30pm, mon,thu 10:00, every 30m, once 2030-03-01 14:00, @hourly, "
    "or a cron line"
)
DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
UNITS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}

_SHORTHANDS = {
    "hourly": "0 * * * *",
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_SETS = {"daily": range(7), "day": range(7), "everyday": range(7)}
_SETS |= {"weekday": range(1, 6), "weekend": range(6, 8)}
_RECURRING = ("every", "each", "weekly")
_FILLERS = ("week", "on", "at", "and")
_TIME = r"\b(?:noon|midnight|([0-9]{1,2})(?:[:.]([0-9]{2})(?::00)?)?(?: ?([ap])\.?m\.?)?)(?![\w:.])"
_AMOUNT = r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([a-z]+) ?"


def schedule(text: str, zone: str, now: float) -> Schedule:
    """The schedule that the text names, which has a slot after `now`. Raises `Invalid`."""
    zone = zone_name(zone)
    try:
        found = _schedule(_tidy(text), zone, now)
        if next_slot(found, now, now) is None:
            once = isinstance(found, Once)
            raise Invalid("that time has passed" if once else f"it never fires in {zone}")
    except Invalid as error:
        raise Invalid(f"schedule {text[:80]!r}: {error}") from None
    return found


def duration(text: str) -> float:
    """Seconds, from text such as `90s`, `15 min` or `1h30m`."""
    tidy = _tidy(text)
    if not re.fullmatch(f"(?:{_AMOUNT})+", tidy):
        raise Invalid(f"{text[:80]!r} needs a number and a unit, such as 90s, 30m, 2h or 1d")
    return round(sum(float(count) * _unit(unit) for count, unit in re.findall(_AMOUNT, tidy)), 3)


def moment(text: str, zone: str, now: float) -> float:
    """An instant, from a date and a time of day in the zone, or ISO 8601 with an offset."""
    info = ZoneInfo(zone_name(zone))
    wall = _reading(_tidy(text), datetime.fromtimestamp(now, info).date())
    if wall.tzinfo:
        return instant(wall)
    wall, day, time = wall.replace(tzinfo=info), wall.date(), f"{wall:%H:%M}"
    first, second = instant(wall), instant(wall.replace(fold=1))
    if first > second:
        raise Invalid(f"the clocks in {info.key} skip {time} on {day}")
    if first < second:
        both = f"{wall.isoformat()} or {wall.replace(fold=1).isoformat()}"
        raise Invalid(f"{time} comes twice on {day} in {info.key}; write {both}")
    return first


def words(schedule: Schedule) -> str:
    """The schedule without its zone, in a form that can be typed again."""
    match schedule:
        case Daily(time):
            return f"daily at {time}"
        case Weekdays(time):
            return f"weekdays at {time}"
        case Weekly(time, days):
            monday_first = sorted(days, key=lambda day: day or 7)
            return f"{', '.join(DAYS[day][:3].title() for day in monday_first)} at {time}"
        case Every(minutes):
            return "every hour" if minutes == 60 else f"every {span(minutes * 60)}"
        case Once(at, zone):
            return f"once on {datetime.fromtimestamp(at, ZoneInfo(zone)):%Y-%m-%d at %H:%M}"
        case Cron(line):
            return f"cron {line}"


def explain(schedule: Schedule) -> str:
    """The schedule in full: with its zone, and a cron line spelled out."""
    if isinstance(schedule, Every):
        return words(schedule)
    if isinstance(schedule, Cron):
        meaning = CronSim(schedule.line, datetime.now(UTC)).explain()
        return f"{meaning[0].lower()}{meaning[1:]}, {schedule.zone} ({words(schedule)})"
    return f"{words(schedule)}, {schedule.zone}"


def span(seconds: float) -> str:
    """A duration in the largest unit that fits it exactly, such as `90 minutes`."""
    name = next((name for name, size in UNITS.items() if seconds % size == 0), "second")
    count = seconds / UNITS[name]
    return f"{count:.12g} {name}{'s' * (count != 1)}"


def _tidy(text: str) -> str:
    if len(text) > LONGEST:
        raise Invalid(f"it is longer than {LONGEST:,} characters")
    # Pasted text and East Asian keyboards bring wide digits, odd spaces and dashes. Only those are
    # folded, since folding everything would read a superscript or a fraction as plain digits.
    narrow = re.sub("[\uff01-\uff5e]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    return " ".join(re.sub("[\u2010-\u2014]", "-", narrow).lower().split())


def _schedule(text: str, zone: str, now: float) -> Schedule:
    if text in _SHORTHANDS:
        return Cron(_SHORTHANDS[text], zone)
    if text.startswith("@"):
        raise Invalid(f"the shorthands are {', '.join(list(_SHORTHANDS)[1:])}")
    if later := re.fullmatch(r"(?:once )?in (.+)", text):
        return Once(now + duration(later[1]), zone)
    if re.match(r"once\b|today|tomorrow|[0-9]{4}-|[0-9]+([/.])[0-9]+\1[0-9]+\b", text):
        return Once(moment(re.sub(r"^once (on |at )?", "", text), zone, now), zone)
    if re.match(r"cron |\*|[0-9][0-9,/-]* [0-9*][0-9*,/-]*( |$)", text) or "*" in text:
        return _cron(text.removeprefix("cron "), zone)
    if interval := re.fullmatch(r"every ([0-9][^:]*|minute|hour)", text):
        return _every(interval[1], zone)
    if re.match(r"every ([0-9]|other)", text):
        raise Invalid("an interval counts from now and has no time of day; a cron line has one")
    return _by_days(text, zone)


def _cron(line: str, zone: str) -> Cron:
    found = Cron(line, zone)
    for field, size in zip(line.split(), (60, 24, 31, 12, 7), strict=True):
        if any(int(step) > size for step in re.findall(r"/([0-9]+)", field)):
            raise Invalid(f"cron starts counting {field} again after {size}; use `every` instead")
    return found


def _every(length: str, zone: str) -> Every:
    minutes, rest = divmod(duration(length if length[0].isdigit() else f"1 {length}"), 60)
    if rest:
        raise Invalid("an interval must be a whole number of minutes, 5 or more")
    return Every(int(minutes), zone)


def _by_days(text: str, zone: str) -> Schedule:
    if re.search(r"\b(month|year)(ly)?\b", text):
        raise Invalid("use a cron line, such as `0 9 1 * *` for 09:00 on each month's first day")
    names = re.sub(r" ?- ?| (to|through) ", "-", re.sub(_TIME, " ", text))
    named = re.findall(r"[^ ,&/]+", names)
    found = [_days(word) for word in named if word not in (*_RECURRING, *_FILLERS)]
    days = {day % 7 for some in found for day in some}
    if not days:
        raise Invalid(f"say on which days; try {EXAMPLES}")
    if len(days) == 7 and len(found) > 1 and re.search(r"\b(daily|day|everyday)\b", names):
        raise Invalid("it says every day, and also names days")
    if len(days) < 7 and "midnight" in text:
        raise Invalid("midnight may begin or end a day; write 00:00 for its beginning")
    time, _ = _take_time(text)
    if _may_be_once(named):
        raise Invalid(
            "it may mean once or every week; say `every` before the day, or give a date, as in "
            f"once 2030-03-01 {time}"
        )
    if len(days) == 7:
        return Daily(time, zone)
    return Weekdays(time, zone) if days == {1, 2, 3, 4, 5} else Weekly(time, days, zone)


def _may_be_once(named: list[str]) -> bool:
    """Whether days are named as for an appointment: `on friday`, or `friday` by itself.

    A plural, a range and a bare `fri` are how timetables are written.
    """
    days = [word for word in named if word not in _FILLERS]
    if any(word in _RECURRING or word.endswith("days") or len(_days(word)) > 1 for word in days):
        return False
    return "on" in named or (len(days) == 1 and days[0] in DAYS)


def _days(word: str) -> range:
    """Days from 0 for Sunday, going on past 6 where they span a weekend."""
    if named := _SETS.get(word.removesuffix("s")):
        return named
    ends = [_day(end, word) for end in word.split("-", 1)]
    if ends[1:] == ends[:1]:
        raise Invalid(f"{word} may mean one day or a whole week")
    return range(ends[0], ends[0] + (ends[-1] - ends[0]) % 7 + 1)


def _day(name: str, word: str) -> int:
    stem = name.removesuffix(".").removesuffix("s")
    for number, day in enumerate(DAYS):
        if len(stem) >= 3 and day.startswith(stem):
            return number
    raise _unknown(word)


def _take_time(text: str) -> tuple[str, str]:
    """The one time of day in the text as HH:MM, and the text without it."""
    found = list(re.finditer(_TIME, text))
    if len(found) > 1:
        raise Invalid("it has more than one time of day; use a cron line, such as `0 9,17 * * *`")
    if not found:
        raise Invalid("it needs a time of day, such as 9:00, 18:30 or 6:30pm")
    typed, rest = found[0][0], re.sub(_TIME, " ", text)
    if typed in ("noon", "midnight"):
        return "12:00" if typed == "noon" else "00:00", rest
    hour, minute, half = int(found[0][1]), found[0][2], found[0][3]
    if not minute and not half:
        raise Invalid(f"{typed!r} alone is ambiguous; write a time such as 9:00, 21:00 or 9pm")
    if int(minute or 0) > 59 or hour not in (range(1, 13) if half else range(24)):
        raise Invalid(f"{typed!r} is not a time of day")
    if half:
        hour = hour % 12 + 12 * (half == "p")
    return f"{hour:02}:{minute or '00'}", rest


def _reading(text: str, today: date) -> datetime:
    if re.match(r"[0-9-]{10}[t ][0-9]{2}:[0-9]{2}", text):
        with suppress(ValueError):
            return datetime.fromisoformat(text.upper())
    parts = re.fullmatch(r"(today|tomorrow|[0-9]{4}(?:-[0-9]{1,2}){2})(?:t|,? at |,? )(.+)", text)
    if not parts:
        raise Invalid("give the date as year-month-day, and a time, such as 2030-03-01 14:00")
    time, rest = _take_time(parts[2])
    if rest.strip():
        raise _unknown(rest.strip())
    return datetime.fromisoformat(f"{_date(parts[1], today)}T{time}")


def _date(text: str, today: date) -> date:
    if text in ("today", "tomorrow"):
        return today + timedelta(days=text == "tomorrow")
    try:
        return date(*map(int, text.split("-")))
    except ValueError:
        raise Invalid(f"{text} is not a date") from None


def _unit(word: str) -> int:
    for name, size in UNITS.items():
        if word == name[0] or word.removesuffix("s") in (name, name[:3]):
            return size
    if word in ("hr", "hrs"):
        return UNITS["hour"]
    raise Invalid(f"{word!r} is not seconds, minutes, hours, days or weeks")


def _unknown(word: str) -> Invalid:
    if word in ("utc", "gmt") or re.fullmatch(r"[a-z]{1,2}[sde]t|europe|america|asia", word):
        return Invalid("a time zone is given separately, by its IANA name")
    return Invalid(f"{word[:40]!r} is not understood; try {EXAMPLES}")
