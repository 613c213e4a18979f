"""Names, texts and files as people really type and save them."""

from contextlib import closing
from unicodedata import normalize

import pytest

import samethread as st
from samethread.agents.local.store import Conversations

EVERY = st.Every(5, "UTC")
SPELLINGS = [
    ("Résumé", "RÉSUMÉ"),
    ("Résumé", normalize("NFD", "résumé")),
    (normalize("NFD", "Ångström"), "ångström"),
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
