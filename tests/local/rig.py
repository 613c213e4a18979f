import asyncio
import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from samethread.agents.local import local
from samethread.testing import driving, until
from tests.support.model_server import ServedRig

TOOL_SERVER = [sys.executable, "-S", str(Path(__file__).with_name("tool_server.py"))]


class LocalRig(ServedRig):
    def __init__(self, server, folder):
        super().__init__(server)
        self.folder = folder
        self.workspace = str(folder)
        self.configure()

    def configure(self, more="", name="model-a"):
        """`more` begins inside the [model] table."""
        text = f'[model]\nname = "{name}"\nbase_url = "{self.server.url}"\n{more}'
        (self.folder / "config.toml").write_text(text)

    def with_tools(self, approval="writes", more="", command=TOOL_SERVER):
        server = f"[mcp.box]\ncommand = {json.dumps(command)}\n{more}"
        self.configure(f'[tools]\napproval = "{approval}"\n{server}')

    def runtime(self):
        return local(self.folder)

    def driving(self):
        return driving(self.runtime(), self.workspace)

    def fail(self):
        self.server.fail(403)  # After a 400 the request is tried again with less history.

    def change_default_model(self):
        self.configure(name="model-b")

    async def retire(self, conversation, how):
        async with self.driving() as user:
            store = user.runtime.store
            {"deleted": store.delete, "archived": store.archive}[how](conversation)
        return conversation

    async def corrupt(self, conversation):
        self.runtime().store.path.write_bytes(b"garbage " * 1000)

    @asynccontextmanager
    async def occupy(self, conversation):
        self.hold()
        async with self.driving() as user:
            turn = asyncio.create_task(user.runtime.say(conversation, "the user's own"))
            await until(self.holding, "the user's turn")
            yield
            self.proceed()
            assert (await turn).ok
