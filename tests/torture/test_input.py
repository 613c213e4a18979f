"""Names, texts and files as people really type and save them."""

from contextlib import closing
from datetime import UTC
from itertools import islice
from unicodedata import normalize

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as some
from msgspec.structs import replace

import samethread as st
from samethread import limits
from samethread.agents.local.store import Conversations
from samethread.schedules import from_rule, to_rule

EVERY = st.Every(5, "UTC")
SPELLINGS = [
    ("Résumé", "RÉSUMÉ"),
    ("Résumé", normalize("NFD", "résumé")),
    (normalize("NFD", "Ångström"), "ångström"),
    ("Morning\N{NO-BREAK SPACE}\N{FULLWIDTH DIGIT TWO}", "morning 2"),
    ("Straße", "STRASSE"),
    ("Отчёт", "отчёт"),
    ("한국", normalize("NFD", "한국")),
]


@pytest.fixture
def tasks(tmp_path):
    with st.Tasks.open(tmp_path) as tasks:
        yield tasks


@pytest.mark.parametrize(("name", "typed"), SPELLINGS)
def test_a_name_is_found_in_any_case_and_normal_form(tasks, tmp_path, name, typed):
    task = tasks.edit(tasks.add(st.Spec("old", "p", EVERY)).id, name=name)
    assert tasks.get(typed) == task and task.spec.name == name
    with closing(Conversations(tmp_path)) as store:
        assert store.create(name, "echo") == store.find(typed)


def test_case_decides_between_names_and_an_accent_is_never_ignored(tasks):
    lower, upper = (tasks.add(st.Spec(name, "p", EVERY)) for name in ("été", "ÉTÉ"))
    assert (tasks.get(normalize("NFD", "été")), tasks.get("ÉTÉ")) == (lower, upper)
    with pytest.raises(st.NotFound, match="several"):
        tasks.get("Été")
    with pytest.raises(st.NotFound, match="no task"):
        tasks.get("ete")


TEXTS = {
    "name": limits.NAME,
    "prompt": limits.PROMPT,
    "agent": limits.NAME,
    "model": limits.NAME,
    "workspace": limits.PATH,
    "target": limits.NAME,
    "until": limits.RESULT,
}
AWKWARD = "'); DROP TABLE tasks; --\0\r\n\x1b[2J\ufeff%_\\\"\u2028\U0001f600"


@pytest.mark.parametrize("field", TEXTS)
def test_text_stays_text_up_to_its_limit_and_is_refused_past_it(tasks, tmp_path, field):
    longest = AWKWARD.ljust(TEXTS[field], "é")
    task = tasks.add(replace(st.Spec("t", "p", EVERY), **{field: longest}))
    with pytest.raises(st.Invalid, match=f"at most {TEXTS[field]:,} characters"):
        tasks.edit(task.id, **{field: longest + "x"})
    assert tasks.get(task.spec.name) == task
    (tmp_path / "export.json").write_text(tasks.export(), "utf-8")
    with st.Tasks.open(tmp_path / "other") as other:
        assert other.import_file(tmp_path / "export.json")[0].spec == task.spec


def test_a_librarys_own_kind_of_text_is_stored_as_text(tasks):
    class Marked(str):
        pass

    task = tasks.add(st.Spec(Marked("t"), Marked(AWKWARD), EVERY))
    assert tasks.get("t") == task


def test_a_file_past_the_limit_is_refused_unread(tasks, tmp_path):
    with (tmp_path / "big.json").open("wb") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(st.Invalid, match="larger than 256 MiB"):
        tasks.import_file(tmp_path / "big.json")


def test_a_listing_may_be_asked_for_more_rows_than_any_store_holds(tasks):
    task = tasks.add(st.Spec("t", "p", EVERY))
    assert tasks.list(limit=10**30) == [task] and not tasks.list(offset=10**30)
    assert not [*tasks.runs(limit=10**30), *tasks.missed(limit=10**30), *tasks.undelivered(10**30)]


ODD = some.one_of(
    some.none(),
    some.booleans(),
    some.integers(),
    some.floats(),
    some.text(some.characters(), max_size=8),
    some.lists(some.integers(-1, 7), max_size=3),
    some.datetimes(timezones=some.sampled_from([None, UTC])),
    some.datetimes().map(lambda moment: f"{moment.isoformat()}+23:59"),
)
WORDS = "* 0 1 5 7 31 60 */0 */7 5-1 1-5/2 L LW 5L 1#2 1#9 mon FEB ² ٣ -1 , /".split()  # noqa: SIM905
LINES = some.lists(some.sampled_from(["*"] * 30 + WORDS), min_size=5, max_size=5).map(" ".join)
ZONES = some.just("Pacific/Apia") | some.sampled_from(["utc", "Europe", "../UTC", "x" * 300]) | ODD
ARGUMENTS = some.one_of(
    some.tuples(some.just(st.Cron), LINES, some.just("Australia/Lord_Howe")),
    some.tuples(some.just(st.Weekly), some.just("2:30"), ODD, some.just("UTC")),
    some.tuples(some.just(st.Daily), some.just("2:30"), ZONES),
    some.tuples(some.sampled_from([st.Daily, st.Every, st.Once, st.Cron]), ODD, some.just("UTC")),
)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(ARGUMENTS)
@example((st.Cron, "² * * * *", "UTC"))
@example((st.Cron, None, "UTC"))
@example((st.Daily, "9:00", ["UTC"]))
def test_any_schedule_is_refused_or_has_slots_and_can_be_stored(arguments):
    kind, *values = arguments
    try:
        schedule = kind(*values)
    except st.Invalid:
        return
    slots = list(islice(st.slots(schedule, -1), 3))
    assert slots == sorted(set(slots)) and len(slots) == (1 if kind is st.Once else 3)
    assert from_rule(to_rule(schedule), schedule.zone) == schedule
