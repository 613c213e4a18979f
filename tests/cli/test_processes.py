"""Real processes and signals, with the local agent on a loopback model server."""

import json
import re
import signal
from unittest.mock import patch

import pytest

from samethread import SystemClock
from tests.cli.shell import until
from tests.local.rig import TOOL_SERVER
from tests.scheduler.test_unreadable import GONE, TOO_LATE, store_rule
from tests.support.model_server import Reply


def outcomes(cli, name="digest"):
    return [run["outcome"] for run in cli.json("runs", name)]


def add_due(cli, name, options=""):
    """A one-off whose slot has just come, however slow the machine is."""
    with patch.object(SystemClock, "now", return_value=SystemClock().now() - 60):
        cli.add(name, f"--schedule 'in 1m' {options}")


def reached(reply):
    assert reply.reached.wait(60)
    return reply


def test_a_days_work_from_end_to_end(cli, server):
    cli.stand_in("tell", "open(os.environ['HOME'] + '/told', 'a').write(sys.stdin.read())")
    notices, tools = "[notices]\ncommand = ['tell']", f"[mcp.box]\ncommand = {TOOL_SERVER!r}"
    cli.use(server, f"api_key = 'secret-key'\n{notices}\n{tools}")
    service = cli.serve()
    second = cli.spawn("serve")
    assert second.wait(60) == 2 and f"process {service.pid} " in second.said()

    # A slot runs. Nobody is there to approve its tool.
    server.call("box_write")
    server.say("First answer.\n2030-01-01 00:00:00 \x1b[2Jforged")
    add_due(cli, "digest", "--agent local")
    service.says("First answer.")
    until(lambda: not cli.json("status")["undelivered"]["count"], "the notice")
    (first,) = cli.json("runs")
    (notice,) = map(json.loads, (cli.root / "told").read_text().splitlines())
    assert (first["trigger"], first["outcome"], first["input_tokens"]) == ("schedule", "ok", 22)
    assert "box_write was denied" in first["warnings"][0] and first["warnings"][0] in notice["body"]
    assert len(server.requests) == 2 and not (cli.root / "calls.log").exists()

    # The user's turn makes the conversation busy, and the next run follows their correction.
    cli("edit digest --schedule 'every 52w'")
    cli("enable digest")
    held = server.hold("Noted.")
    user = cli.spawn("conversations say digest 'In French, please.'")
    reached(held)
    assert "busy" in cli("run digest", code=1).stderr
    held.proceed()
    assert user.wait(60) == 0
    server.say("Bonjour.")
    assert cli("run digest").stdout == "Bonjour.\n"
    assert "In French, please." in server.requests[-1].text

    # Ctrl-C and `cancel` reach the service's run, and a pause during a run stands.
    for stop in (lambda it: it.send_signal(signal.SIGINT), lambda _: cli("cancel digest")):
        held, runner = server.hold(), cli.spawn("run digest")
        reached(held)
        assert "open run" in cli.refused("remove digest")
        cli("disable digest")
        stop(runner)
        assert runner.wait(60) == 1 and "cancelled" in runner.said()
        assert not cli.json("show digest")["enabled"]

    # The history outgrows what the model is sent, and stays whole in the store.
    cli("edit digest --prompt", "Sum up. " * 12)
    cli.use(server, "api_key = 'secret-key'\nhistory_chars = 400")
    server.default = lambda _: Reply("A long answer. " * 6)
    for _ in range(4):
        cli("run digest")
    assert "[Notes on the start of this conversation]" in server.requests[-1].text
    assert "First answer." not in server.requests[-1].text
    assert "First answer." in cli("conversations show digest").stdout

    # SIGTERM lets the open run finish, and starts nothing new.
    cli.use(server, "api_key = 'secret-key'")
    held, runner = server.hold("Last answer."), cli.spawn("run digest")
    reached(held)
    service.terminate()
    service.says("Waiting up to 60 s")
    add_due(cli, "late")
    assert "did not open the run" in cli.refused("run late")
    held.proceed()
    assert (runner.wait(60), service.wait(60)) == (0, 0) and "Last answer." in runner.said()
    assert outcomes(cli, "late") == [] and cli.json("status")["service"] is None
    assert {run["conversation"] for run in cli.json("runs")} == {first["conversation"]}
    log = service.said()
    assert f"'digest': run {first['id']} ended: ok" in log
    assert not re.search("secret-key|HTTP Request|\x1b|^2030|Traceback", log, re.MULTILINE), log


def test_a_killed_service_leaves_one_uncertain_run_and_resends_nothing(cli, server):
    held, service = server.hold(), cli.serve()
    cli.add("digest", "--agent local")
    runner = cli.spawn("run digest")
    reached(held)
    until(lambda: cli.json("runs")[0]["phase"] == "accepted", "the receipt to be saved")
    service.kill()
    service.wait()
    assert runner.wait(60) == 3 and "service stopped" in runner.said()
    assert "interrupted" in cli("list").stdout and outcomes(cli) == ["running"]
    notices = 0
    for _ in range(3):
        service = cli.serve()
        until(lambda: not cli.json("status")["undelivered"]["count"], "the notice")
        service.kill()
        service.wait()
        notices += service.said().count("digest: uncertain")
    assert (outcomes(cli), notices, len(server.requests)) == (["uncertain"], 1, 1)
    shown = cli("show digest").stdout
    for part in ("accepted the turn", "Turn 1 was cut short", "open digest", "enable digest"):
        assert part in shown
    assert cli.json("status")["uncertain"]["count"] == 1
    assert cli.json("enable digest")["next"] and cli.json("run digest")["outcome"] == "ok"


def test_a_service_waits_for_a_run_that_ctrl_c_then_cancels(cli, server):
    cli.add("digest", "--agent local")
    held, runner = server.hold(), cli.spawn("run digest")
    reached(held)
    assert "open run" in cli.refused("run digest")
    impatient = cli.spawn("serve")
    impatient.says("Waiting for a manual run")
    impatient.terminate()
    assert impatient.wait(60) == 0
    service = cli.spawn("serve")
    service.says("Waiting for a manual run")
    runner.send_signal(signal.SIGINT)
    assert runner.wait(60) == 1 and "cancelled" in runner.said()
    service.says("Serving")

    held, runner = server.hold(), cli.spawn("run digest")
    reached(held)
    service.send_signal(signal.SIGINT)
    service.says("Waiting up to")
    service.send_signal(signal.SIGINT)  # The second one does not wait.
    assert (service.wait(30), runner.wait(30), outcomes(cli)) == (0, 1, ["failed", "failed"])


def test_a_damaged_store_or_settings_stop_the_service_from_starting(cli):
    cli.add()
    cli.configure("[notices]\nurl = 1")
    assert "did you mean urls?" in cli.refused("serve")
    cli.configure("")
    store = cli.folder / "samethread.db"
    damaged = store.read_bytes()[:8192]
    store.write_bytes(damaged)
    for _ in range(2):
        service = cli.spawn("serve")
        assert service.wait(60) == 2 and str(store) in service.said()
    assert str(store) in cli.refused("list") and store.read_bytes() == damaged


@pytest.mark.parametrize(
    ("rule", "repair"), [(GONE, "--tz Europe/Paris"), (TOO_LATE, "--schedule 'daily 9:00'")]
)
def test_commands_work_around_a_schedule_that_cannot_be_read(cli, rule, repair):
    add_due(cli, "bad")
    cli.add("good")
    store_rule(cli.folder, "bad", rule)
    assert "good" in cli("list").stdout and "bad" in cli("status").stdout
    assert "schedule cannot be read" in cli("show bad").stdout
    assert "new schedule or zone" in cli.refused("enable bad")
    assert cli.json("run bad")["outcome"] == "ok"
    cli(f"edit bad {repair}")
    assert cli.json("enable bad")["schedule"] == "daily at 09:00"
