import json
from pathlib import Path

SAMPLE = Path(__file__).parents[1] / "scheduler" / "schedules.json"
RECORDS = json.loads(SAMPLE.read_text("utf-8"))


def test_import_needs_an_agent_and_names_the_conversations_that_it_lacks(cli):
    here = cli.json("conversations new chat --agent echo")["id"]
    file = cli.root / "schedules.json"
    file.write_text(json.dumps([RECORDS[0] | {"lastSessionId": here}, *RECORDS[1:]]))
    assert "--agent" in cli.refused("import", file)
    assert "no agent is called" in cli.refused("import --agent nobody", file)
    done = cli("import --agent echo --tz asia/shanghai", file)
    assert "Imported 4 tasks" in done.stdout and "lacks 3 saved conversations" in done.stdout
    assert "s_deps_1" in done.stdout and here not in done.stdout
    assert {task["zone"] for task in cli.json("list")} == {"Asia/Shanghai"}
    assert cli.json("run", RECORDS[0]["id"])["conversation"] == here
    assert "Imported 0 tasks" in cli("import --agent echo", file).stdout


def test_a_record_saved_as_running_is_uncertain_without_a_service(cli):
    assert "disabled itself" in cli("import --agent echo", SAMPLE).stderr
    (task,) = cli.json("list --only uncertain")
    assert (task["id"], task["enabled"]) == (RECORDS[1]["id"], False)


def test_a_bad_file_changes_nothing(cli):
    file = cli.root / "schedules.json"
    file.write_text(json.dumps([RECORDS[0], RECORDS[2] | {"enabled": "yes"}]))
    assert "record 2 ('Dependency review'): enabled" in cli.refused("import --agent echo", file)
    assert cli.json("list") == []


def test_an_export_moves_tasks_to_another_folder_without_loss(cli, monkeypatch):
    cli("import --agent echo", SAMPLE)
    cli.add("odd \x9b\u202e 名", "--schedule '0 9 1 * *' --access write")
    exported, tasks = cli("export").stdout_bytes, cli.json("list")
    assert RECORDS[0].items() <= json.loads(exported)[0].items()
    (cli.root / "schedules.json").write_bytes(exported)
    monkeypatch.setenv("SAMETHREAD_HOME", str(cli.root))
    assert cli.json("list") == []  # A file that merely lies in the folder is not taken in.
    cli("import", cli.root / "schedules.json")
    assert cli.json("list") == tasks and cli("export").stdout_bytes == exported


def test_whole_numbers_may_be_written_with_a_point(cli):
    rules = [{"kind": "interval", "everyMinutes": 15.0}, RECORDS[2]["rule"] | {"days": [0.0, 3.0]}]
    file = cli.root / "schedules.json"
    file.write_text(
        json.dumps([RECORDS[n] | {"rule": rule} for n, rule in zip((0, 2), rules, strict=True)])
    )
    cli("import --agent echo", file)
    assert [task["schedule"] for task in cli.json("list")] == [
        "every 15 minutes",
        "Wed, Sun at 18:30",
    ]
