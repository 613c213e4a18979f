"""What a turn is told besides its prompt. The clock starts on Monday 2026-06-01 at 08:00 UTC."""

import pytest

from samethread import Daily

SCHEDULED = "This is a scheduled run. Nobody is there to answer questions or to approve anything."


@pytest.mark.parametrize("target", ["", "mine"])
def test_each_turn_is_told_the_time_and_that_nobody_is_there(rig, target):
    rig.add(schedule=Daily("07:30", "Asia/Tokyo"), target=target)
    rig.start()
    for day in ("Tuesday 2026-06-02", "Wednesday 2026-06-03"):
        rig.wait(rig.other.get("t").due - rig.clock.now())
        text = rig.agent.made("start")[-1][1]
        assert text.startswith("Do it.\n\n")
        assert text.endswith(f"\n\n{SCHEDULED} It is {day} 07:30 +0900 in Asia/Tokyo.")
        rig.report("key")
        rig.finish()


def test_a_run_on_request_is_told_the_same(rig):
    rig.add()
    rig.start()
    rig.run_now()
    now = "It is Monday 2026-06-01 08:00 +0000 in UTC."
    assert rig.agent.made("start") == [("c1", f"Do it.\n\n{SCHEDULED} {now}")]


@pytest.mark.parametrize(
    ("delay", "end"),
    [
        (59, "It is Monday 2026-06-01 23:30 +0000 in UTC."),
        (
            7200,
            "It is Tuesday 2026-06-02 01:30 +0000 in UTC. "
            "The run is late: it was due on Monday 2026-06-01 23:30 +0000.",
        ),
    ],
)
def test_a_late_turn_is_told_its_slot(rig, delay, end):
    task = rig.add(schedule=Daily("23:30", "UTC"))
    rig.wait(task.due + delay - rig.clock.now())
    rig.start()
    assert rig.agent.made("start") == [("c1", f"Do it.\n\n{SCHEDULED} {end}")]
