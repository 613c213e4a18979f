"""Reaching the shared server, in the ways that need no Codex."""

import subprocess
import sys

# In a process of its own, since a lazy import that has once succeeded is not tried again.
WITHOUT_THE_EXTRA = """
import asyncio, sys
sys.modules["websockets"] = None
from samethread import Busy
from samethread.agents.codex.links import Socket
try:
    asyncio.run(Socket.open(sys.argv[1]))
except Busy as error:
    print(error)
"""


def test_without_websockets_a_shared_thread_is_busy_and_the_extra_is_named(tmp_path):
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, tmp_path]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "install samethread[codex]" in ran.stdout, ran.stderr
