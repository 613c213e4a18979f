"""The store writes only what has changed, and still holds exactly what was last committed."""

from contextlib import closing
from random import Random

import pytest
from msgspec.structs import replace

import samethread as st
from samethread.store import Transaction

TASK = {
    "status": ["running", "running", "running", "ok"],
    "enabled": [True, False],
    "due": [None, 1.0, 2.0],
    "anchor": [1.0, 2.0],
    "stopped": ["", "why"],
    "spent": [(), (5.0,)],
    "home": [None, "", "here"],
    "busy": [True, False],
}
RUN = {
    "outcome": ["running", "running", "running", "failed"],
    "conversation": ["a", "b"],
    "phase": ["opened", "requested"],
    "warnings": [(), ("denied",)],
    "input_tokens": [None, 0, 7],
}


def varied(random, record, values):
    fields = random.sample(sorted(values), random.randint(0, 2))
    return replace(record, **{field: random.choice(values[field]) for field in fields})


@pytest.mark.parametrize("seed", range(3))
def test_two_connections_and_rollbacks_leave_nothing_stale(tmp_path, seed):
    random = Random(seed)
    with st.Tasks.open(tmp_path) as mine, closing(st.SqliteStore(mine.store.path)) as other:
        task = mine.add(st.Spec("t", "p", st.Every(5, "UTC")), id="t")
        run = st.Run("r", "t", "", "manual", None, 1.0, "", "")
        for _ in range(150):
            store = random.choice([mine.store] * 4 + [other])
            changed = varied(random, task, TASK), varied(random, run, RUN)
            if random.random() < 0.2:
                store.begin(1)
                store.save(changed)
                store.rollback()
                continue
            with Transaction(store, 1):
                assert store.tasks_by_id(["t"]) == {"t": task}
                store.save(changed)
            task, run = changed
            assert (other.task("t"), other.run("r")) == changed


def test_the_log_is_moved_into_the_file_between_runs_before_it_is_full(rig):
    rig.add()
    rig.start()
    for _ in range(60):
        rig.run_now()
        rig.finish()
    assert (rig.folder / "samethread.db-wal").stat().st_size < 1000 * 4096
