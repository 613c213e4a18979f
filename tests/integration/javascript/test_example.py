"""The JavaScript scheduler, tested with the command that its README gives."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
EXAMPLE = ROOT / "conformance" / "examples" / "javascript"
KIT = Path(sys.executable).with_name("samethread-spec")
CLAIMED = ("core", "follow-up")

FAULTS = {
    # Any failed lookup is taken to mean that the conversation is gone.
    "unavailable-is-not-missing": (
        'if (error.code === "not-eligible") return false;\n      throw error;',
        "return false;",
    ),
    # The write is put off until after the first call. Only the adapter's power cuts can show that.
    "run-saved-before-work": (
        "this.#save();\n\n    let failure;",
        "queueMicrotask(() => this.#save());\n\n    let failure;",
    ),
}


@pytest.fixture(autouse=True)
def compile_cache(tmp_path, monkeypatch):
    """Each process would otherwise strip the library's types again."""
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(tmp_path / "cache"))


def copied(folder):
    library = Path("adapters", "typescript")
    shutil.copytree(
        ROOT / "conformance" / library, folder / library, ignore=lambda *_: ["node_modules"]
    )
    return shutil.copytree(EXAMPLE, folder / "examples" / "copy")


def kit(folder, *arguments, example=EXAMPLE, adapter="adapter.mjs"):
    command = [KIT, *arguments, "--", "node", example / adapter]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)


def report(folder):
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))


def test_it_passes_every_rule_of_core_and_follow_up(tmp_path):
    done = kit(tmp_path, "test", "--seed", "1", "--json", "report.json")
    assert done.returncode == 0, done.stdout + done.stderr
    found = report(tmp_path)
    assert found["examples"] > 0
    assert set(CLAIMED) < set(found["features"])
    for feature, verdict in found["features"].items():
        assert verdict == ("passed" if feature in CLAIMED else "not claimed")
    rules = {name: rule for name, rule in found["rules"].items() if rule["feature"] in CLAIMED}
    assert {rule["feature"] for rule in rules.values()} == set(CLAIMED)
    assert [name for name, rule in rules.items() if rule["tested"] == 0] == []


@pytest.mark.parametrize("rule", FAULTS)
def test_a_copy_with_one_fault_fails_by_that_rule(tmp_path, rule):
    copy = copied(tmp_path)
    right, wrong = FAULTS[rule]
    source = (copy / "scheduler.mjs").read_text(encoding="utf-8")
    assert source.count(right) == 1
    (copy / "scheduler.mjs").write_text(source.replace(right, wrong), encoding="utf-8")

    done = kit(tmp_path, "test", "--no-machine", "--json", "report.json", example=copy)
    assert done.returncode == 1, done.stdout + done.stderr
    assert re.findall(r"^Broken rule: (\S+)", done.stdout, re.MULTILINE) == [rule]
    assert report(tmp_path)["rules"][rule]["verdict"] == "broken"

    (trace,) = (tmp_path / "samethread-traces").iterdir()
    assert kit(tmp_path, "replay", trace, example=copy).returncode == 1
    assert kit(tmp_path, "replay", trace).returncode == 0


def test_it_keeps_the_guarantees_at_basic(tmp_path):
    done = kit(tmp_path, "test", "--seed", "1", "--json", "report.json", adapter="basic.mjs")
    assert done.returncode == 0, done.stdout + done.stderr
    verdicts = {name: each["verdict"] for name, each in report(tmp_path)["guarantees"].items()}
    assert verdicts == dict.fromkeys(verdicts, "passed") | {"notice-arrives": "not tested"}
    assert report(tmp_path)["power_cuts"] > 0


def test_an_adapter_of_the_released_protocol_works_unchanged(tmp_path):
    copy = copied(tmp_path)
    shutil.copy(HERE / "released-adapter.mjs", copy)
    done = kit(tmp_path, "test", "--no-machine", example=copy, adapter="released-adapter.mjs")
    assert "passed 36 rules" in done.stdout, done.stdout + done.stderr


def test_a_slot_is_not_owed_when_there_is_no_time_for_a_poll(tmp_path):
    """The next slot is a second away, and the core lets no task fall two slots behind."""
    done = kit(tmp_path, "replay", HERE / "restart-before-slot.json")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_guide_quotes_the_adapter():
    guide = (ROOT / "docs" / "writing-an-adapter.md").read_text(encoding="utf-8")
    adapter = (EXAMPLE / "adapter.mjs").read_text(encoding="utf-8")
    snippets = re.findall(r"^```js\n(.*?)\n```$", guide, re.MULTILINE | re.DOTALL)
    assert snippets
    for paragraph in "\n\n".join(snippets).split("\n\n"):
        assert f"\n{paragraph}\n" in adapter
