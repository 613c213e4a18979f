"""The catalogue is complete and up to date, and its commands tell the truth."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from attrs import evolve
from click.testing import CliRunner

from conformance.faults import __main__ as commands
from conformance.faults.catalogue import FAULTS, forbidden
from conformance.faults.changes import Change, Stale
from conformance.faults.subjects import ALTERED
from conformance.faults.trial import Trial, try_out
from samethread.decide import runs
from samethread_model.rules import GROUPED_ONCE, RULES

ROOT = Path(__file__).parents[2]


def test_every_rule_has_a_fault_of_its_own():
    alone = {each.breaks[0] for each in FAULTS.values() if len(each.breaks) == 1}
    assert alone == set(RULES.values())
    assert len(FAULTS) >= 60


@pytest.mark.parametrize("name", ALTERED)
def test_its_changes_apply_and_are_undone(name):
    def code():
        functions = (change.function for change in ALTERED[name].changes)
        return [getattr(each, "__wrapped__", each).__code__ for each in functions]

    original = code()
    with ALTERED[name].applied():
        assert all(new is not old for new, old in zip(code(), original, strict=True))
    assert code() == original


def test_only_forbidden_acts_are_put_into_the_adapter():
    outside = {
        name
        for name, each in FAULTS.items()
        if not all(change.place.startswith("samethread.") for change in each.changes)
    }
    assert outside == {each.name for each in forbidden.FAULTS}


@pytest.mark.parametrize("old", ["no such text", "live"])
def test_a_change_that_does_not_fit_exactly_once_is_an_error(old):
    with pytest.raises(Stale, match=r"samethread\.decide\.runs\.found"):
        Change(runs.found, old, "").sources()


@pytest.mark.parametrize("new", ["(no_such_name,)", "(live.no_such_field,)", "len(1)", "(("])
def test_a_change_that_only_crashes_is_never_caught(new):
    slip = evolve(FAULTS["generic-title"], changes=(Change(runs.resumed, "('start',)", new),))
    with pytest.raises(Stale, match=r"samethread\.decide\.runs\.resumed"):
        try_out(slip, seed=1)


@pytest.mark.parametrize(
    ("breaks", "verdict"), [((GROUPED_ONCE,), "WRONG RULE"), ((), "FALSE ALARM")]
)
def test_a_wrong_verdict_is_noticed(breaks, verdict, monkeypatch):
    monkeypatch.setattr("conformance.faults.trial.built_in", tuple)
    trial = try_out(evolve(FAULTS["generic-title"], breaks=breaks), seed=1)
    assert (trial.verdict, trial.named, trial.right) == (verdict, "first-run-creates", False)


def test_a_miss_is_noticed():
    trial = Trial("any", ("grouped-once",), None, "", 0, 400, 1.0)
    assert (trial.verdict, trial.right) == ("MISSED", False)


def test_check_prints_the_table_and_the_figures():
    done = _run(sys.executable, "-m", "conformance.faults", "check", "generic-title", cwd=ROOT)
    assert done.stdout.splitlines()[1].split()[:3] == [
        "generic-title",
        "caught",
        "first-run-creates",
    ]
    assert "Blamed on the right rule: 1." in done.stdout
    assert done.returncode == 0


def test_the_commands_that_show_prints_reproduce_its_report(tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "TRACES", tmp_path / "my traces")
    shown = CliRunner().invoke(commands.main, ["show"], catch_exceptions=False).output
    *_, faulty, _, sound = shown.splitlines()

    again = _run(*shlex.split(faulty), cwd=ROOT)
    assert (again.returncode, again.stderr) == (1, "")
    assert again.stdout.startswith("Broken rule: own-turn-finishes")
    assert again.stdout in shown
    assert _run(*shlex.split(sound), cwd=ROOT).returncode == 0


def _run(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)
