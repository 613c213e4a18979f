import sqlite3
from contextlib import closing

import pytest

from samethread.agents.local import Conversations, local
from samethread.runtime import Busy, Failed, NotEligible


@pytest.fixture
def store(tmp_path):
    with closing(Conversations(tmp_path / "data")) as store:
        yield store


def converse(store, id, prompt):
    turn = store.begin(id, prompt, None)
    store.returned(store.calling(id, turn, "tool", "{}"), "result")
    store.finish(id, turn, "ok", "answer", (3, 2))


def test_making_the_agent_touches_nothing(tmp_path):
    local(tmp_path)
    assert not list(tmp_path.iterdir())


def test_groups_and_the_archive(store):
    a, b, c = (store.create(title, "echo").id for title in "abc")
    store.group(a, "Work'; DROP TABLE turns")
    store.archive(b)

    def listed(**options):
        return {name: [c.id for c in group] for name, group in store.by_group(**options).items()}

    assert listed() == {"": [c], "Work'; DROP TABLE turns": [a]}
    assert listed(limit=2, archived=True) == {"": [c, b]}
    with pytest.raises(NotEligible, match="archived"):
        store.begin(b, "hello", None)
    store.unarchive(b)
    converse(store, b, "hello")
    assert listed(limit=1) == {"": [b]}


def test_a_conversation_is_found_by_id_or_by_a_title_that_is_unique(store):
    one = store.create("Café", "echo")
    assert store.find(one.id.upper()) == store.find("Café") == one
    two = store.create("Café", "echo")
    with pytest.raises(Failed, match=two.id):
        store.find("Café")
    with pytest.raises(NotEligible):
        store.find("Tea")


def test_deleting_takes_that_conversations_turns_and_no_others(store):
    gone, kept = store.create("a", "echo").id, store.create("b", "echo").id
    for id, prompt in [(gone, "private words"), (kept, "one"), (kept, "two \udcff")]:
        converse(store, id, prompt)
    store.delete(gone)
    [last] = store.turns(kept, last=1)
    assert (last.prompt, last.input_tokens, last.calls[0].result) == ("two ?", 3, "result")
    store.close()
    assert b"private words" not in store.path.read_bytes()


def test_everything_is_private_to_the_user(store):
    store.begin(store.create("a", "echo").id, "hello", None)
    paths = [store.folder.parent, store.folder, *store.folder.iterdir()]
    assert len(paths) > 3 and not [path for path in paths if path.stat().st_mode & 0o077]


@pytest.mark.parametrize("prompt", ["", " \n", "x" * 1_050_001], ids=len)
def test_a_prompt_out_of_bounds_starts_no_turn(store, prompt):
    id = store.create("a", "echo").id
    with pytest.raises(Failed, match="1 to 1,050,000"):
        store.begin(id, prompt, None)
    assert store.turns(id) == []


def pragma(setting):
    def change(path):
        with closing(sqlite3.connect(path)) as db:
            db.execute(f"PRAGMA {setting}")

    return change


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(b""), "empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "malformed"),
        (pragma("application_id = 1"), "not a store"),
        (pragma("user_version = 3"), "newer"),
    ],
)
def test_a_damaged_foreign_or_newer_store_is_refused_untouched(store, damage, cause):
    id = store.create("a", "echo").id
    store.close()
    damage(store.path)
    before = store.path.read_bytes()
    for act in (lambda: store.get(id), lambda: store.create("b", "echo")):
        with pytest.raises(Failed, match=f"conversations.sqlite3: .*{cause}"):
            act()
    assert store.path.read_bytes() == before


def test_deleting_the_lock_files_frees_no_running_turn(store):
    id, idle = store.create("a", "echo").id, store.create("b", "echo").id
    store.begin(id, "hello", None)
    for lock in store.folder.glob("*.lock"):
        lock.unlink()
    with closing(Conversations(store.folder.parent)) as other:
        assert [turn.status for turn in other.turns(id)] == ["running"]
        with pytest.raises(Busy):
            other.begin(id, "me too", None)
        converse(other, idle, "meanwhile")
        store.close()  # As if its process had died.
        converse(other, id, "now")
        assert [turn.status for turn in other.turns(id)] == ["cut", "ok"]
