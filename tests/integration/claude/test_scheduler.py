import samethread as st
from samethread.testing import on_a_loop
from tests.integration.agents import AgentCases
from tests.integration.claude.rig import say


class TestClaude(AgentCases):
    @on_a_loop
    async def test_a_denial_is_in_the_record_and_the_notice(self, rig, desk):
        rig.server.call("Bash", {"command": "touch file"})
        run = await desk.run()
        assert "Bash was denied" in run.warnings[0] and run.warnings[0] in desk.notices[0].body

    @on_a_loop
    async def test_a_follow_up_waits_until_the_user_has_closed_their_conversation(self, rig, desk):
        async with rig.user(None) as user:
            await say(user, "users-question")
            (target,) = await desk.conversations()
            desk.add("watch", target=target)
            assert (await desk.run("watch")).outcome == "failed" and desk.tasks.get("watch").enabled
        rig.report(st.Report("All is well.", "well"))
        run = await desk.run("watch")
        assert (run.outcome, run.conversation, run.warnings) == ("ok", target, ())
        assert "users-question" in rig.context()
