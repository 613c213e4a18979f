import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from samethread import Cron, Daily, Every, Invalid, Once, Weekdays, Weekly, phrases, slots
from samethread.schedules import MOST_MINUTES, instant

NY = "America/New_York"
NOW = instant("2026-01-01T03:00Z")  # Still 31 December in New York.


def read(text):
    return phrases.schedule(text, NY, NOW)


MEANINGS = {
    Daily("09:00", NY): [
        *("daily 9:00", "DAILY 09:00", "every day at 9am", "9 a.m. daily", "mon-sun 9.00"),
        *(" daily\u00a09:00\r\n", "daily \uff19\uff1a\uff10\uff10", "daily 09:00:00"),
    ],
    Daily("00:00", NY): ["daily 12am", "daily midnight", "daily 0:00"],
    Daily("12:00", NY): ["daily 12pm", "daily at noon", "daily 12:00"],
    Daily("00:30", NY): ["daily 12:30am"],
    Weekdays("18:30", NY): ["weekdays 6:30pm", "Mon\u2013Fri 18:30", "monday to friday 6:30 PM"],
    Weekly("10:00", [1, 4], NY): ["mon,thu 10:00", "Mondays and Thurs. at 10am", "mon/thu 10:00"],
    Weekly("10:00", [5, 6, 0, 1], NY): ["fri-mon 10:00", "weekends, fri & mon 10:00"],
    Weekly("10:00", [2, 3], NY): ["every tues, weds 10:00", "weekly on tue-wed 10:00"],
    Weekly("17:00", [5], NY): [
        *("every friday at 5pm", "on fridays at 5pm", "fridays 5pm", "fri 17:00"),
        *("weekly on friday at 5pm", "on fri at 5pm each week"),
    ],
    Weekdays("17:00", NY): ["on weekdays at 5pm", "on mon-fri at 5pm"],
    Every(30, NY): ["every 30m", "Every 30 Minutes", "every 0.5h", "every 1800s", "EVERY 30M"],
    Every(90, NY): ["every 1h30m", "every 1 hr 30 mins"],
    Every(60, NY): ["every hour"],
    Once("2027-03-01T19:00Z", NY): [
        *("once 2027-03-01 14:00", "once on 2027-3-1 at 2pm", "2027-03-01T14:00"),
        *("once 2027-03-01t19:00z", "once 2027-03-01 20:00+01:00", "once 2027-03-01 14:00:00"),
    ],
    Once("2026-01-01T14:00Z", NY): ["tomorrow 9:00", "in 11h", "once in 660 minutes"],
    Once("2027-03-01T07:00:05Z", NY): ["once 2027-03-01T02:00:05"],
    Once("2027-03-01T19:30Z", NY): [
        "2027-03-01 02:30pm",
        "2027-03-01 14.30",
        "2027-03-01 02:30 PM",
    ],
    Once("2026-11-01T06:30Z", NY): ["once 2026-11-01T01:30:00-05:00"],
    Cron("0 * * * *", NY): ["@hourly", "@HOURLY", "hourly", "0  *\t* * *", "cron 0 * * * *"],
    Cron("0 9 1 JAN MON", NY): ["0 9 1 jan mon"],
    Cron("0-59/15 9 L * *", NY): ["0-59/15 9 L * *"],
}


@pytest.mark.parametrize(("text", "meant"), [(t, s) for s, ts in MEANINGS.items() for t in ts])
def test_what_people_type(text, meant):
    assert read(text) == meant


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "say on which days"),
        ("9:00", "say on which days"),
        ("daily", "needs a time of day"),
        ("daily 9", "ambiguous"),
        ("daily 24:00", "not a time of day"),
        ("daily 13pm", "not a time of day"),
        ("daily 9:60", "not a time of day"),
        ("daily 9:00:30", "not understood"),
        ("daily 9:00 and 17:00", "more than one time"),
        ("daily 9:00 CET", "time zone"),
        ("daily 9:00 Europe/Paris", "time zone"),
        ("daily 9:00 -5", "not understood"),
        ("daily mon 9:00", "also names days"),
        ("weekly weekdays daily 9:00", "also names days"),
        ("daily except sun 9:00", "'except' is not understood"),
        ("next monday 9:00", "'next' is not understood"),
        ("on friday at 5pm", "once or every week"),
        ("Friday 5pm", "once or every week"),
        ("at 5pm on Thurs.", "once or every week"),
        ("on monday and thursday at 10am", "once or every week"),
        ("mon-mon 9:00", "one day or a whole week"),
        ("mon midnight", "begin or end"),
        ("monthly 9:00", "cron line"),
        ("every 30", "needs a number and a unit"),
        ("every 1h30", "needs a number and a unit"),
        ("every 4m", "from 5"),
        ("every 330s", "whole number of minutes"),
        ("every 5ms", "'ms' is not"),
        ("every 1 month", "'month' is not"),
        ("every 1\u00bdh", "needs a number and a unit"),
        ("every 2 days at 9:00", "no time of day"),
        ("every other monday 9:00", "no time of day"),
        ("once 2027-03-01", "and a time"),
        ("once 01/03/2027 14:00", "year-month-day"),
        ("01.03.2027 14:00", "year-month-day"),
        ("once 2027-03-01 14", "ambiguous"),
        ("once 2027-03-01 14:00 CET", "time zone"),
        ("once 2027-02-29 14:00", "not a date"),
        ("once 2025-03-01 14:00", "has passed"),
        ("today 9:00", "has passed"),
        ("once 2026-03-08 2:30", "skip 02:30"),
        ("once 2026-11-01 1:30", "comes twice.*01:30:00-04:00 or .*01:30:00-05:00"),
        ("once 9999-12-31 23:00", "1970 to 2999"),
        ("@reboot", "shorthands are"),
        ("0 9 * *", "five fields"),
        ("0 0 9 * * *", "five fields"),
        ("0 25 * * *", "bad hour"),
        ("0 0 30 2 *", "bad day-of-month"),
        ("*/90 * * * *", "again after 60"),
        ("* 2 8-14 3 */7", "never fires in America/New_York"),
        ("daily " * 1000, "longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_ambiguous_or_never_fires_is_refused_with_the_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        read(text)


times = some.times().map(lambda time: f"{time:%H:%M}")
instants = some.integers(int(NOW // 60) + 1, 2**26).map(lambda minute: minute * 60)
days = some.sets(some.integers(0, 6), min_size=1, max_size=6)
schedules = some.one_of(
    some.builds(Daily, times, some.just(NY)),
    some.builds(Weekdays, times, some.just(NY)),
    some.builds(Weekly, times, days.filter(lambda days: days != {1, 2, 3, 4, 5}), some.just(NY)),
    some.builds(Every, some.integers(5, MOST_MINUTES), some.just(NY)),
    some.builds(Once, instants, some.just("Asia/Kolkata")),
    some.builds("{} */{} * * {}".format, *[some.integers(1, 7)] * 3).map(lambda x: Cron(x, NY)),
)


@given(schedules, some.sampled_from([str, str.upper, str.title]), some.sampled_from([" ", " \t"]))
def test_the_words_for_a_schedule_read_back_as_that_schedule(schedule, case, space):
    typed = case(phrases.words(schedule)).replace(" ", space)
    assert phrases.schedule(typed, schedule.zone, NOW) == schedule
    assert phrases.words(schedule) in phrases.explain(schedule)


@given(some.times(), days, some.sampled_from(["%I:%M%p", "%I:%M %p", "%H:%M"]))
def test_slots_fall_on_the_typed_days_at_the_typed_time(time, days, clock):
    names = {phrases.DAYS[day].title() for day in days}
    found = slots(read(f"every {','.join(names)} {time:{clock}}"), NOW)
    week = [datetime.fromtimestamp(next(found), ZoneInfo(NY)) for _ in days]
    assert {f"{slot:%A %H:%M}" for slot in week} == {f"{name} {time:%H:%M}" for name in names}


WORDS = "daily every once in at mon fri to - , / * : . @ am pm h m l # t z + noon tomorrow cron"
pieces = some.one_of(
    some.sampled_from([*WORDS.split(), *"  0159", "2027-03-01", "9:00", " * ", "0001-01-01"]),
    some.integers(0, 10**13).map(str),
    some.text(some.characters(exclude_categories=[]), max_size=2),
)


@settings(max_examples=500, deadline=None)
@given(some.lists(pieces, max_size=9), some.sampled_from(["", " "]))
def test_any_text_is_refused_or_has_a_slot_to_come(parts, glue):
    try:
        schedule = read(glue.join(parts))
    except Invalid as error:
        assert str(error).startswith("schedule ")
    else:
        assert next(slots(schedule, NOW)) > NOW and phrases.explain(schedule)


def test_the_manuals_examples_are_read_or_refused_as_it_says():
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text("utf-8")
    section = manual.partition("## Schedules")[2].partition("\n## ")[0]
    good, bad = (re.findall("`(.+?)`", table) for table in re.findall(r"(?m)(?:^\|.*\n)+", section))
    assert bad and len({type(read(text)) for text in good}) == 6
    for text in bad:
        with pytest.raises(Invalid):
            read(text)
