from samethread.testing import on_a_loop
from tests.integration.agents import AgentCases
from tests.integration.codex.rig import ESCALATED


class TestCodex(AgentCases):
    @on_a_loop
    async def test_an_archived_thread_is_replaced(self, rig, desk):
        await self.replaced(rig, desk, "archived")

    @on_a_loop
    async def test_a_denial_is_in_the_record_and_the_notice(self, rig, desk):
        rig.shell("touch file", **ESCALATED)
        run = await desk.run()
        assert "touch file" in run.warnings[0] and run.warnings[0] in desk.notices[0].body
