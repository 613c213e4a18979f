"""`export --history`, before the kit's audit."""

import json

from click.testing import CliRunner
from msgspec.structs import replace

import samethread as st
from samethread.store import Transaction
from samethread_conformance.cli import main


def audit(cli):
    done = CliRunner().invoke(main, ["audit", "--json", "-"], cli("export --history").stdout)
    assert done.exit_code in (0, 1), done.output
    return json.loads(done.stdout)


def eventful(rig):
    rig.start()
    now = rig.clock.now()
    schedules = {
        "t": st.Cron("0 * * * *", "America/New_York"),
        "every": st.Every(60, "UTC"),
        "once": st.Once(now + 3600.25, "UTC"),
        "weekly": st.Weekly("09:00", range(7), "Europe/Paris"),
        "weekdays": st.Weekdays("09:00", "UTC"),
        "last": st.Cron("0 9 L * *", "UTC"),
    }
    for name, schedule in schedules.items():
        rig.add(name, schedule, timeout=10**6)
    for hour in range(60):
        rig.wait(3600 if hour % 20 else 30 * 3600)
        if hour % 17 == 5:
            rig.crash()
            rig.start()
        for task in rig.other.list():
            if task.status == "running":
                rig.finish(task.id, ok=hour % 3 > 0)
            rig.other.enable(task.id)
        if hour % 7 == 0:
            rig.run_now("last")
            rig.finish("last")


def test_a_ledger_with_crashes_failures_and_downtime_passes(cli, rig):
    eventful(rig)
    report = audit(cli)
    assert {run.outcome for run in rig.other.runs(limit=None)} == {"ok", "failed", "uncertain"}
    assert report["breaches"] == []
    assert report["facts"] > 400
    passed = [name for name, each in report["guarantees"].items() if each["verdict"] == "passed"]
    assert passed == ["no-extra-run", "no-overlap", "result-is-own"]


def test_a_slot_that_ran_twice_shows_though_others_were_missed(cli, rig):
    eventful(rig)
    run = rig.other.runs("t", 1)[0]
    with Transaction(rig.other.store, 1):
        rig.other.store.save([replace(run, id="again", opened=run.ended + 1, ended=run.ended + 2)])
    assert [each["guarantee"] for each in audit(cli)["breaches"]] == ["no-extra-run"]
