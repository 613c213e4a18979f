"""`samethread mcp`, through the official client and as the local agent's tool server."""

import os

from mcp import Client, StdioServerParameters

from samethread.cli.tools import server as tools
from samethread.testing import on_a_loop
from tests.cli.shell import COMMAND

NEW = {"name": "digest", "prompt": "Sum up.", "schedule": "weekdays 9am", "tz": "Asia/Tokyo"}
SCHEDULED = {"x-codex-turn-metadata": {"samethread_scheduled_run": "run_1"}}


def refusal(result):
    assert result.is_error
    return result.content[0].text


@on_a_loop
async def test_an_agent_creates_lists_and_removes_tasks_over_stdio(cli):
    arguments = [*COMMAND[1:], "mcp", "--agent", "echo"]
    process = StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ))
    async with Client(process) as client:
        offered = {t.name: t.annotations.read_only_hint for t in (await client.list_tools()).tools}
        assert offered == {"create_task": False, "list_tasks": True, "remove_task": False}
        made = (await client.call_tool("create_task", NEW)).structured_content
        assert cli.json("list") == [made["task"]] and "No service" in made["warnings"][0]
        assert (made["task"]["agent"], made["task"]["access"]) == ("echo", "read")
        assert made["slots"][0].endswith("T00:00:00Z")
        for tool, given in [
            ("create_task", NEW | {"name": "b"}),
            ("remove_task", {"task": "digest"}),
        ]:
            assert "scheduled turn" in refusal(await client.call_tool(tool, given, meta=SCHEDULED))
        listed = (await client.call_tool("list_tasks", meta=SCHEDULED)).structured_content
        assert listed == {"tasks": [made["task"]], "more": False, "service_is_up": False}
        assert not (await client.call_tool("remove_task", {"task": "digest"})).is_error
    assert cli.json("list") == []


@on_a_loop
async def test_the_tools_check_what_the_commands_check(cli):
    target = cli.json("conversations new chat --agent echo")["id"]
    async with Client(tools("echo")) as client:

        async def create(**changes):
            return await client.call_tool("create_task", NEW | changes)

        assert "ambiguous" in refusal(await create(schedule="daily 9"))
        assert "no conversation" in refusal(await create(follow="nowhere"))
        made = await create(follow="chat", until="done", prompt="x" * 10_000)
        assert len(made.structured_content["task"]["prompt"]) == 500
        assert "already called" in refusal(await create())
        assert "no task is called" in refusal(await client.call_tool("remove_task", {"task": "b"}))
    (task,) = cli.json("list")
    assert (task["target"], task["until"], len(task["prompt"])) == (target, "done", 10_000)


def test_a_scheduled_turn_cannot_schedule_through_the_users_own_registration(cli, server):
    registration = f"command = {[*COMMAND, 'mcp']!r}\nenv.SAMETHREAD_HOME = '{cli.folder}'"
    cli.use(server, f"[tools]\napproval = 'never'\n[mcp.tasks]\n{registration}")
    cli.add("loop", "--agent local --access write")
    cli.add("other")
    server.call("tasks_create_task", NEW)
    server.call("tasks_remove_task", {"task": "other"})
    cli("run loop")
    assert server.requests[-1].text.count("this is a scheduled turn") == 2
    assert [task["name"] for task in cli.json("list")] == ["loop", "other"]
    server.call("tasks_create_task", NEW)
    cli("conversations say loop 'Make it daily.'")
    assert [task["name"] for task in cli.json("list")] == ["loop", "other", "digest"]


@on_a_loop
async def test_a_coding_agents_task_works_where_that_agent_does(cli, monkeypatch):
    (project := cli.root / "project").mkdir()
    monkeypatch.chdir(project)
    async with Client(tools("codex")) as client:
        await client.call_tool("create_task", NEW)
        await client.call_tool("create_task", NEW | {"name": "b", "workspace": ""})
    assert [task["workspace"] for task in cli.json("list")] == [str(project), ""]
