"""The example in docs/library.md, on a real event loop and the real clock."""

import re
import subprocess
import sys
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "library.md"


def test_the_example_keeps_one_conversation_across_processes(tmp_path):
    code = re.search(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.S)[1]
    for _ in range(2):
        run = [sys.executable, "-W", "error", "-c", code]
        done = subprocess.run(run, cwd=tmp_path, text=True, capture_output=True, timeout=60)
        assert (done.stdout, done.stderr) == ("chat-digest ok You said: What changed?\n", "")
