"""The model's plain calendar gives the known answers, and the scheduler's agrees with it."""

from datetime import UTC, datetime
from itertools import takewhile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samethread
from samethread.calendar import span
from samethread_model.schedules import DAY, Cron, Daily, Every, Weekdays, Weekly, slots

NEW_YORK = "America/New_York"


def at(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


@pytest.mark.parametrize(
    ("schedule", "after", "expected"),
    [
        (Cron("30 1 * * *", NEW_YORK), "2026-11-01", ["2026-11-01 05:30", "2026-11-02 06:30"]),
        (Cron("30 2 * * *", NEW_YORK), "2026-03-08", ["2026-03-08 07:00", "2026-03-09 06:30"]),
        (Cron("30 1 * * *", NEW_YORK), "2027-11-07 06:00", ["2027-11-08 06:30"]),
        (
            Cron("30 * * * *", NEW_YORK),
            "2026-11-01 05:00",
            ["2026-11-01 05:30", "2026-11-01 06:30"],
        ),
        (Cron("*/30 2 * * *", NEW_YORK), "2026-03-08", ["2026-03-09 06:00"]),
        (Cron("0 16 * * 5", "Europe/Paris"), "2026-06-01", ["2026-06-05 14:00"]),
        (Cron("0 16 * * 5", "Europe/Paris"), "2026-10-26", ["2026-10-30 15:00"]),
        (Cron("0 0 3 * mon"), "2026-06-01", ["2026-06-03", "2026-06-08"]),
        (Every(30), "2026-11-01 05:45", ["2026-11-01 06:15"]),
        # Samoa had no 30 December 2011.
        (Daily("09:00", "Pacific/Apia"), "2011-12-30", ["2011-12-30 10:00", "2011-12-30 19:00"]),
        (Daily("02:15", "Australia/Lord_Howe"), "2026-10-03", ["2026-10-03 15:30"]),
    ],
)
def test_known_slots(schedule, after, expected):
    assert slots(schedule, at(after), at(after), at(expected[-1])) == tuple(map(at, expected))


CHANGES = [
    (NEW_YORK, "2026-03-08 07:00"),
    (NEW_YORK, "2026-11-01 06:00"),
    ("Australia/Lord_Howe", "2026-10-03 15:30"),  # By half an hour.
    ("Australia/Lord_Howe", "2026-04-04 15:00"),
    ("America/Santiago", "2026-09-06 04:00"),  # At midnight.
    ("America/Santiago", "2026-04-05 03:00"),
    ("America/Havana", "2026-11-01 05:00"),  # Midnight comes twice.
    ("Antarctica/Troll", "2026-03-29 01:00"),  # By two hours.
    ("Antarctica/Troll", "2026-10-25 01:00"),
    ("Pacific/Apia", "2011-12-30 10:00"),  # A skipped day.
    ("Pacific/Kiritimati", "1994-12-31 10:00"),
    ("Pacific/Chatham", "2026-09-26 14:00"),  # At a quarter to three.
    ("Asia/Kathmandu", "1985-12-31 18:30"),  # By a quarter of an hour.
    ("Europe/Dublin", "2026-10-25 01:00"),  # Winter time is the exception here.
    ("UTC", "2028-02-29"),
]


def field(least, most, *extra):
    number = st.integers(least, most)
    spread = st.lists(number, min_size=2, max_size=2, unique=True).map(sorted)
    term = st.one_of(
        number.map(str),
        spread.map(lambda pair: "{}-{}".format(*pair)),
        st.tuples(spread, st.integers(2, 5)).map(lambda t: "{}-{}/{}".format(*t[0], t[1])),
    )
    starred = st.sampled_from(["*", "*/2", "*/7", *extra])
    return starred | st.lists(term, min_size=1, max_size=3).map(",".join)


hours = st.sampled_from([0, 1, 2, 3, 23]) | st.integers(0, 23)
times = st.builds("{:02}:{:02}".format, hours, st.sampled_from([0, 10, 15, 30, 45, 59]))
lines = st.builds(
    "{} {} {} {} {}".format,
    field(0, 59),
    field(0, 3) | field(0, 23),
    st.just("*") | field(1, 28),
    st.just("*") | field(1, 12, "mar-Nov"),
    st.just("*") | field(0, 7, "MON-fri", "sun"),
)
kinds = st.one_of(
    st.tuples(st.sampled_from([Daily, Weekdays]), times),
    st.tuples(st.just(Weekly), times, st.lists(st.integers(0, 6), min_size=1).map(tuple)),
    st.tuples(st.just(Cron), lines),
)
offsets = st.integers(-3 * DAY, DAY) | st.integers(-120, 120).map(lambda minutes: minutes * 60)


def assert_same(plain, real, origin, after, until):
    expected = slots(plain, origin, after, until)
    found = takewhile(lambda slot: slot <= until, samethread.slots(real, after, origin))
    assert tuple(found) == expected
    if expected:
        assert span(real, origin, expected[0], until) == (len(expected), expected[-1])


@settings(max_examples=600, deadline=None)
@given(kinds, st.sampled_from(CHANGES), offsets)
def test_the_schedulers_calendar_agrees_across_odd_clock_changes(kind, change, offset):
    (cls, *fields), (zone, instant) = kind, change
    real, after = getattr(samethread, cls.__name__)(*fields, zone), at(instant) + offset
    assert_same(cls(*fields, zone), real, after, after, at(instant) + 2 * DAY)


@given(st.integers(5, 3000), offsets, offsets)
def test_intervals_agree_on_both_sides_of_their_origin(minutes, origin, after):
    base = at("2026-11-01 06:00")
    real = samethread.Every(minutes, NEW_YORK)
    assert_same(Every(minutes), real, base + origin, base + after, base + 2 * DAY)
