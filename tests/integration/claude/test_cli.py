from tests.integration.commands import CommandCases


class TestClaude(CommandCases):
    def register(self, rig, command, arguments, env):
        rig.remember(mcpServers={"tasks": {"command": command, "args": arguments, "env": env}})
        rig.configure(permissions={"allow": ["mcp__tasks"]})

    def call(self, rig, tool, arguments):
        rig.server.call(f"mcp__tasks__{tool}", arguments)
