import os
import shutil
import subprocess
from pathlib import Path

from tests.cli.shell import COMMAND


def turns(cli, name="digest"):
    """Their prompts, without what a run adds."""
    found = cli.json("conversations show", name)["turns"]
    return [turn["prompt"].partition("\n\nThis is a scheduled run.")[0] for turn in found]


def test_the_users_turns_and_a_tasks_share_one_conversation(cli):
    cli.add()
    cli("run digest")
    assert cli("conversations say digest 'One.'").stdout == "One.\n"
    cli("conversations say digest -", stdin="Two\nlines.")
    assert cli("conversations say digest", stdin="Three.\n\nFour.\n").stdout == "Three.\nFour.\n"
    cli("run digest")
    assert turns(cli) == ["Sum up.", "One.", "Two\nlines.", "Three.", "Four.", "Sum up."]
    last = cli("conversations show digest -n 2")
    assert "Four." in last.stdout and "Three." not in last.stdout and "--limit 0" in last.stderr


def test_groups_the_archive_and_deleting(cli):
    def listed(options=""):
        return [(each["group"], each["title"]) for each in cli.json(f"conversations {options}")]

    cli.add()
    first = cli.json("run digest")["conversation"]
    id = cli("conversations --agent echo new Trip").stdout.strip()
    assert listed() == [("Scheduled tasks", "digest"), ("", "Trip")]
    cli("conversations group digest Work")
    cli("run digest")
    cli("conversations archive", id)
    assert listed() == [("Work", "digest")] and len(listed("--archived")) == 2
    assert "archived" in cli.refused("conversations say Trip")
    cli("conversations unarchive Trip")
    cli("conversations delete digest")
    assert listed() == [("", "Trip")]
    assert f"replaced {first}" in cli("run digest").stderr


def test_what_cannot_be_done_is_explained(cli):
    assert "no model is set" in cli.refused("conversations new chat")
    assert "no conversation 'chat'" in cli.refused("conversations show chat")
    assert "only local" in cli.refused("conversations --agent codex delete chat")
    cli.add()
    assert "no conversation yet" in cli.refused("open digest")


def test_a_failed_turn_of_the_users_exits_with_1(cli, server):
    cli("conversations new chat")
    server.fail(400, "out of credit")
    assert "out of credit" in cli("conversations say chat Hi", code=1).stderr


def test_open_continues_a_local_conversation(cli):
    cli.add()
    cli("run digest")
    opened = subprocess.run([*COMMAND, "open", "digest"], input=b"Mine.\n", capture_output=True)
    assert (opened.returncode, opened.stdout) == (0, b"Mine.\n")
    assert turns(cli) == ["Sum up.", "Mine."]


def test_open_hands_over_to_the_agents_own_program_in_the_right_home(cli, rig):
    rig.agent.home = str(cli.root / ".codex")
    rig.add(agent="codex")
    rig.start()
    rig.run_now()
    assert "open run" in cli.refused("open t")
    rig.finish()
    assert "cannot start codex" in cli.refused("open t")
    cli.stand_in("codex", "print(sys.argv[1:]); sys.exit(7)")
    opened = cli.spawn("open t")
    assert (opened.wait(60), opened.said()) == (7, "['resume', '--', 'c1']\n")
    os.environ["CODEX_HOME"] = str(cli.root)
    assert f"kept in {rig.agent.home}" in cli.refused("open t")


def test_a_title_may_be_typed_in_any_case_or_normal_form(cli):
    id = cli.json("conversations new Caf\u00e9 --agent echo")["id"]
    assert cli.json("conversations show CAFE\u0301")["id"] == id
    assert cli.add("watch", "--follow CAFE\u0301")["target"] == id


def test_a_copied_data_folder_goes_on_in_its_conversations(cli):
    cli.add()
    id = cli.json("run digest")["conversation"]
    cli.add("watch", "--follow digest")
    cli("run watch")
    old = os.environ["SAMETHREAD_HOME"]
    os.environ["SAMETHREAD_HOME"] = shutil.copytree(old, f"{old}-copy")
    opened = subprocess.run([*COMMAND, "open", "digest"], input=b"Mine.\n", capture_output=True)
    assert opened.returncode == 0
    assert [cli.json("run", name)["conversation"] for name in ("digest", "watch")] == [id, id]
    assert len(turns(cli)) == 5
    # The task is at home here now, so a conversation that is gone is replaced.
    cli("conversations delete digest")
    assert f"replaced {id}" in cli("run digest").stderr
    os.environ["SAMETHREAD_HOME"] = old
    assert len(turns(cli)) == 2


def test_a_copy_without_the_conversations_replaces_none(cli):
    cli.add()
    cli("run digest")
    old = os.environ["SAMETHREAD_HOME"]
    os.environ["SAMETHREAD_HOME"] = shutil.copytree(old, f"{old}-copy")
    shutil.rmtree(Path(f"{old}-copy", "conversations"))
    assert "is kept in" in cli("run digest", code=1).stderr
