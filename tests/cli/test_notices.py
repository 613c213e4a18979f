"""The channels, against stand-in programs and a loopback server."""

import asyncio
import json
import logging
import os
import sys

import pytest
from msgspec.structs import replace

from samethread import Failed, Notice
from samethread.cli import channels
from tests.cli.shell import until
from tests.support.model_server import ModelServer, Wire

TEXT = "-x $(touch hit) `touch hit` '\"; <b>&amp;</b> \\n \x1b[2J\0 名"
RECORD = """
told = {"argv": sys.argv[1:], "stdin": sys.stdin.read(), "env": dict(os.environ)}
print(json.dumps(told), file=open(sys.argv[0] + ".log", "a"))
"""
NOTICE = Notice("n_1", "t_1", "--digest", 0, "ok", TEXT)


class Hook(Wire):
    path = "/secret-topic"

    def encode(self, reply, request):
        return "application/json", "{}"


def calls(cli, program):
    log = cli.root / "bin" / f"{program}.log"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def send(cli, notice=NOTICE):
    asyncio.run(channels.Channels(cli.folder, lambda notice: None)(notice))


def test_the_command_gets_the_notice_as_data_and_never_as_arguments(cli):
    cli.stand_in("tell", RECORD)
    cli.configure("[notices]\ncommand = ['~/bin/tell', '$HOME']")
    send(cli)
    send(cli, replace(NOTICE, text="\U0001f600" * 100_000))
    told, _ = calls(cli, "tell")
    assert told["argv"] == ["$HOME"] and json.loads(told["stdin"])["text"] == TEXT
    assert told["stdin"].rstrip("\n").isprintable()
    assert told["env"]["SAMETHREAD_NOTICE_ID"] == "n_1"
    assert told["env"]["SAMETHREAD_NOTICE_TITLE"] == "--digest: ok"
    assert told["env"]["SAMETHREAD_NOTICE_BODY"].endswith("\\x1b[2J\\x00 名")


def test_the_desktop_gets_text_where_there_is_one(cli, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    cli.stand_in("notify-send", RECORD + "sys.exit(1)")
    send(cli)
    assert calls(cli, "notify-send") == []
    os.environ["DISPLAY"] = "stand-in"
    send(cli)  # That it fails keeps no notice pending.
    cli.configure("[notices]\ndesktop = false")
    send(cli)
    (shown,) = calls(cli, "notify-send")
    *_, options_end, title, body = shown["argv"]
    assert (options_end, title) == ("--", "--digest: ok")
    assert "&lt;b&gt;&amp;amp;&lt;/b&gt; \\\\n \\\\x1b" in body


def test_on_macos_the_text_is_no_part_of_the_script(cli, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    cli.stand_in("osascript", RECORD)
    send(cli)
    _, script, options_end, _, body = calls(cli, "osascript")[0]["argv"]
    assert "touch" in body and "touch" not in script and options_end == "--"


def test_a_retry_goes_only_to_the_channel_that_failed_and_its_url_stays_secret(cli, caplog):
    caplog.set_level(logging.DEBUG, "apprise")
    cli.stand_in("tell", RECORD)
    logged = []
    notify = channels.Channels(cli.folder, logged.append)
    with ModelServer(Hook()) as hook:
        url = hook.origin.replace("http", "json") + Hook.path
        cli.configure(f"[notices]\ncommand = ['tell']\nurls = ['{url}']")
        hook.fail(503, "no secret-topic today")
        with pytest.raises(Failed, match=r"^URL 1 of notices\.urls did not accept it$"):
            asyncio.run(notify(NOTICE))
        asyncio.run(notify(NOTICE))
    assert (len(logged), len(calls(cli, "tell")), len(hook.requests)) == (1, 1, 2)
    assert hook.requests[1].body["title"] == "--digest: ok"
    assert hook.requests[1].body["message"].endswith("Notice n_1")
    assert "secret-topic" not in caplog.text


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("command = ['nowhere', 'secret']", "notices.command could not be started"),
        ("command = ['fail', 'secret']", "notices.command exited with status 1"),
        ('command = ["fail", "secret\\u0000"]', "notices.command could not be started"),
        ("urls = ['secret']", "URL 1 of notices.urls is not one that apprise understands"),
        ("urls = 'secret'", "must be a list"),
    ],
)
def test_a_broken_channel_is_named_and_the_notice_waits_for_its_repair(cli, setting, cause):
    cli.stand_in("fail", "sys.exit(str(sys.argv))")
    cli.stand_in("tell", RECORD)
    cli.add("digest", "--agent local")
    cli.configure(f"[notices]\n{setting}")
    said = cli("run digest", code=1).stderr
    assert cause in said and "secret" not in said
    (pending,) = cli.json("status")["undelivered"]["first"]
    cli.configure("[notices]\ncommand = ['tell']")
    cli.add("other")
    assert pending["id"] in cli("run other").stderr
    assert json.loads(calls(cli, "tell")[0]["stdin"]) == pending
    assert cli.json("status")["undelivered"]["count"] == 0


def test_a_hung_command_delays_no_run_and_ends_with_the_service(cli):
    cli.stand_in("hang", "os.symlink(str(os.getpid()), sys.argv[0] + '.pid'); time.sleep(60)")
    cli.configure("[notices]\ncommand = ['hang']")
    cli.add()
    service = cli.serve()
    cli("run digest")
    link = cli.root / "bin" / "hang.pid"
    until(link.is_symlink, "the command to start")
    cli("run digest")
    assert cli.json("status")["undelivered"]["count"] == 2
    service.terminate()
    assert service.wait(60) == 0
    with pytest.raises(ProcessLookupError):
        os.kill(int(os.readlink(link)), 0)
