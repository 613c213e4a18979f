from samethread.testing import RuntimeContract


class TestClaude(RuntimeContract):
    retirements = ("deleted", "child")  # Claude Code has no archive.
