"""What reaches a terminal: only text, and no wider than it is."""

import os
import pty
import re
import select
import subprocess
import sys

from rich.cells import cell_len

from tests.local.rig import TOOL_SERVER

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b2J\rover\x08\u202e[bold]{0}%s"
OUR_STYLES = r"\x1b\[[0-9]+m"


class Terminal:
    def __init__(self, cli, line):
        self.end, theirs = pty.openpty()
        self.process = cli.spawn(line, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def read(self, until=None):
        """Up to this text, or to the end."""
        seen = b""
        while not (until and until.encode() in seen):
            assert select.select([self.end], [], [], 60)[0], seen
            try:
                more = os.read(self.end, 4096)
            except OSError:  # Linux's way to say that the other end has closed.
                more = b""
            if not more:
                assert not until, seen
                os.close(self.end)
                break
            seen += more
        return re.sub(OUR_STYLES, "", seen.decode())

    def answer(self, prompt, keys):
        seen = self.read(prompt)
        os.write(self.end, keys.encode())
        return seen


def test_names_prompts_and_answers_stay_text(cli):
    cli.add(HOSTILE, "--prompt", HOSTILE)
    cli.add("broken" + HOSTILE, "--agent local --pause-after 1")
    about_it = ["run", "run --json", "show", "runs", "conversations show", "disable", "enable"]
    results = [cli("run", "broken" + HOSTILE, code=1), cli("show", "no" + HOSTILE, code=2)]
    results += [cli(line, HOSTILE) for line in about_it]
    results += [cli(line) for line in ("list", "runs", "status", "conversations", "export")]
    results += [cli("conversations group", HOSTILE, HOSTILE), cli("remove", HOSTILE)]
    for result in results:
        shown = re.sub(OUR_STYLES, "", (result.stdout_bytes + result.stderr_bytes).decode())
        assert "[bold]{0}%s" in shown and shown.replace("\n", "").isprintable()
    assert cli.json("runs")[0]["text"].startswith(f"{HOSTILE}\n\nThis is a scheduled run.")


def test_an_answer_cannot_pass_for_a_field_or_a_row(cli):
    cli.add("digest", "--prompt", "Fine.\nOutcome  failed")
    cli("run digest")
    shown = re.sub(OUR_STYLES, "", cli("show digest").stdout)
    assert re.findall(r"^Outcome +(\w+)", shown, re.MULTILINE) == ["ok"]
    assert len(cli("runs").stdout.splitlines()) == 2


def test_output_fits_a_narrow_terminal_and_a_pipe_gets_it_whole(cli):
    name = "盯住发布流水线 " * 5 + "end"
    id = cli.add(name, "--prompt", "word " * 40)["id"]
    cli("run", id)
    os.environ["COLUMNS"] = "60"
    for line in ("list", "runs", f"show {id}"):
        shown = Terminal(cli, line).read().splitlines()
        assert "盯住" in "".join(shown) and max(map(cell_len, shown)) <= 60
    assert name in cli("list").stdout and id in cli("list").stdout


def test_a_narrow_encoding_loses_no_json_and_crashes_nothing(cli):
    cli.add("名")
    os.environ["PYTHONIOENCODING"] = "latin-1"
    table, exported = cli.spawn("list"), cli.spawn("export")
    assert (table.wait(60), exported.wait(60)) == (0, 0)
    assert "\\u540d" in table.said() and '"名"' in exported.said()


def test_at_a_terminal_the_user_talks_and_is_asked_to_approve(cli, server):
    cli.use(server, f"[mcp.box]\ncommand = {TOOL_SERVER!r}")
    cli("conversations new chat")
    server.call("box_write", {"variable": HOSTILE})
    server.say("Written.")
    terminal = Terminal(cli, "conversations say chat")
    terminal.answer("you> ", "Write it.\n")
    question = terminal.answer("Allow it?", "y\n")
    assert "box_write" in question and "\x1b" not in question and "\x9b" not in question
    assert "Written." in terminal.answer("you> ", "\x04")
    terminal.read()
    assert terminal.process.wait(60) == 0 and (cli.root / "calls.log").exists()
    terminal = Terminal(cli, "conversations delete chat")
    terminal.answer("with 1 turn?", "\n")
    terminal.read()
    assert terminal.process.wait(60) == 1 and len(cli.json("conversations")) == 1


def test_everyday_commands_import_nothing_slow(cli):
    script = """
import sys
from samethread.cli import main
for line in sys.argv[1:]:
    main(line.split(), standalone_mode=False)
print({"asyncio", "rich", "importlib.metadata", "pydantic", "hypothesis"} & set(sys.modules))
"""
    lines = ["--help", "add a --schedule @hourly --prompt x", "list", "show a", "runs", "status"]
    done = subprocess.run([sys.executable, "-c", script, *lines], capture_output=True, text=True)
    assert done.stdout.endswith("set()\n"), done.stderr
