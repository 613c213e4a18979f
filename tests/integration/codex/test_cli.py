import asyncio

from samethread import Report
from samethread.testing import on_a_loop
from tests.integration.commands import NEW, CommandCases


class TestCodex(CommandCases):
    def register(self, rig, command, arguments, env):
        server = {"command": command, "args": arguments, "default_tools_approval_mode": "approve"}
        server |= {"required": True, "startup_timeout_sec": 60}
        server |= {f"env.{name}": value for name, value in env.items()}
        rig.configure({f"mcp_servers.tasks.{name}": value for name, value in server.items()})

    def call(self, rig, tool, arguments):
        rig.server.call(tool, arguments, "mcp__tasks")

    @on_a_loop
    async def test_on_the_shared_server_only_the_users_turn_may_create_a_task(self, rig, cli):
        """There the tool server is the user's, and has none of a run's variables."""
        await asyncio.to_thread(cli.add, "digest", "--agent codex")
        first = cli.spawn("run digest")
        assert await asyncio.to_thread(first.wait, 60) == 0, first.said()
        thread = (await asyncio.to_thread(cli.json, "show digest"))["conversation"]
        await asyncio.to_thread(cli.add, "watch", "--agent codex --follow", thread)
        self.offer_tools(rig, cli)
        async with rig.shared_user() as user:
            await user.open(thread)
            self.call(rig, "create_task", NEW)
            rig.report(Report("Nothing new.", "same"))
            check = cli.spawn("run watch")
            assert await asyncio.to_thread(check.wait, 60) == 0, check.said()
            refusal = str(rig.tool_results()[-1])
            assert "scheduled turn" in refusal and "SAMETHREAD_SCHEDULED_RUN" not in refusal
            assert len(cli.json("list")) == 2
            self.call(rig, "create_task", NEW)
            await user.say(thread, "Do that every five minutes.")
            assert len(cli.json("list")) == 3
