"""Faults that users of other schedulers met, each with its right answer as the commands show it.

The service is real, and the test moves its clock, which starts on Monday 2026-06-01 at 08:00 UTC.
"""

import shutil
import threading

from samethread import Failed
from tests.support.model_server import Reply


def add(cli, name, schedule, options=""):
    return cli.add(name, options, "--schedule", schedule)["id"]


def ledger(cli, *name):
    """Oldest first: a run's slot and outcome, or the number of slots that were missed."""
    entries = reversed(cli.json("runs -n 0", *name))
    return [e.get("slots") or f"{(e['slot'] or '')[8:16]} {e['outcome']}".strip() for e in entries]


def test_five_days_of_runs_share_one_conversation(cli, rig):
    task = add(cli, "t", "every 15m")
    rig.start()
    for run in range(480):
        rig.wait(900)
        rig.finish(task)
        if run == 200:
            rig.crash()
            rig.start()
    runs = cli.json("runs -n 0")
    assert [(run["conversation"], run["outcome"]) for run in runs] == [("c1", "ok")] * 480


def test_a_killed_run_is_not_stuck_as_running(cli, rig):
    task = add(cli, "t", "@hourly")
    rig.start()
    rig.wait(3600)
    rig.wait(300)
    for _ in range(70):
        rig.crash()
        rig.wait(60)
        rig.start()
    assert (len(rig.notices), len(rig.agent.made("start"))) == (1, 1)
    assert "'t' disabled itself" in cli("list").stderr
    cli("enable t")
    rig.set_clock("2026-06-01T11:00Z")
    rig.finish(task)
    assert ledger(cli) == ["01T09:00 uncertain", "01T11:00 ok"]


def test_after_a_crash_run_tells_of_the_doubt_first_and_cancel_settles_it(cli, rig):
    add(cli, "t", "@hourly")
    rig.agent.faults["create"] = "hang"
    for attempt in (lambda: cli.refused("run t"), lambda: cli("cancel t").stdout):
        rig.start()
        rig.run_now()
        rig.crash()
        assert "given no prompt" in cli("show t").stdout and "has gone" in cli("status").stdout
        assert "uncertain" in attempt()
    assert ledger(cli) == ["uncertain"] * 2 and cli.json("conversations") == []
    assert "no open run" in cli.refused("cancel t")


def test_a_neighbour_neither_skips_nor_delays_a_slot(cli, rig):
    slow, quick = add(cli, "slow", "daily 8:01", "--timeout 2h"), add(cli, "quick", "every 5m")
    rig.start()
    for minute in range(1, 70):
        rig.wait(60)
        if minute % 5 == 0:
            rig.finish(quick)
    rig.finish(slow)
    assert ledger(cli, "slow") == ["01T08:01 ok"]
    assert [run["opened"] == run["slot"] for run in cli.json("runs quick")] == [True] * 13


def test_catching_up_is_no_storm(cli, rig):
    rig.set_clock("2026-06-01T20:10Z")
    tasks = [add(cli, f"t{number}", "@hourly") for number in range(10)]
    rig.set_clock("2026-06-02T08:10Z")
    assert cli.json("status")["overdue"]["count"] == 10 and "overdue" in cli("list").stdout
    rig.start(concurrency=2)
    for _ in tasks:
        running = cli.json("list --only running")
        assert len(running) <= 2
        rig.finish(running[0]["id"])
    assert [ledger(cli, task) for task in tasks] == [[11, "02T08:00 ok"]] * 10


def test_a_long_weekend(cli, rig):
    rig.set_clock("2026-06-05T12:00Z")
    add(cli, "t", "daily 9:00")
    rig.set_clock("2026-06-08T09:05Z")
    rig.start()
    assert ledger(cli) == [2, "08T09:00 running"]
    assert "2 slots, to 2026-06-07 09:00" in cli("runs").stdout


def test_a_laptop_that_slept_runs_on_time(cli, rig):
    rig.set_clock("2026-06-01T20:00Z")
    add(cli, "t", "daily 1:00")
    rig.start()
    rig.set_clock("2026-06-01T22:43Z")
    rig.wait(2 * 3600 + 17 * 60)
    assert [run["opened"] for run in cli.json("runs")] == ["2026-06-02T01:00:00Z"]


def test_a_clock_set_forward_and_back(cli, rig):
    rig.set_clock("2026-06-01T15:00Z")
    task = add(cli, "t", "@hourly")
    rig.start()
    rig.set_clock("2026-06-01T17:00Z")
    rig.finish(task)
    rig.set_clock("2026-06-01T15:01Z")
    assert "Waiting for the clock" in cli("status").stdout
    assert "waiting for Mon 2026-06-01 17:00" in cli("show t").stdout
    cli("disable t")
    assert "17:00" not in cli("enable t").stdout and cli.json("status")["waiting"]["count"] == 0
    for hour in (16, 17, 18):
        rig.set_clock(f"2026-06-01T{hour}:00Z")
        rig.finish(task)
    runs = [entry for entry in ledger(cli) if isinstance(entry, str)]
    assert runs == ["01T17:00 ok", "01T16:00 ok", "01T18:00 ok"]


def test_a_pause_is_not_undone_by_a_run_that_succeeds(cli, rig):
    task = add(cli, "t", "@hourly")
    rig.start()
    rig.wait(3600)
    assert "goes on" in cli("disable t").stdout
    rig.finish(task)
    rig.wait(3600)
    assert ledger(cli) == ["01T09:00 ok"] and not cli.json("show t")["enabled"]


def test_a_hung_run_is_interrupted_and_the_next_works(cli, server):
    cli.add("t", "--agent local")
    cli("run t")
    cli("edit t --timeout 0.5s")
    never = threading.Event()
    server.default = lambda request: Reply(gate=never)
    assert "timed out" in cli("run t", code=1).stderr
    cli("edit t --timeout 1h")
    server.say("Back.")
    assert cli("run t").stdout == "Back.\n"
    never.set()


def test_a_notice_outlasts_a_dead_channel_and_a_restart(cli, rig):
    task = add(cli, "t", "daily 9:00")
    rig.agent.faults["notify"] = Failed("down")
    rig.start()
    rig.wait(3600)
    rig.finish(task)
    for hour in range(13):
        rig.wait(3600)
        if hour == 6:
            rig.crash()
            rig.start()
    (pending,) = cli.json("status")["undelivered"]["first"]
    assert "'t: ok', pending since" in cli("status").stdout
    rig.agent.faults.clear()
    rig.wait(60)
    assert cli.json("status")["undelivered"]["count"] == 0
    assert {notice.id for notice in rig.notices} == {pending["id"]}
    assert ledger(cli) == ["01T09:00 ok"]


def test_another_home_fails_the_run_and_names_both(cli, monkeypatch):
    cli.add()
    bound = cli.json("run digest")["conversation"]
    moved = cli.root / "moved"
    moved.mkdir()
    shutil.copy(cli.folder / "samethread.db", moved)
    monkeypatch.setenv("SAMETHREAD_HOME", str(moved))
    said = cli("run digest", code=1).stderr
    assert str(cli.folder) in said and str(moved) in said
    assert cli.json("show digest")["conversation"] == bound and cli.json("conversations") == []
