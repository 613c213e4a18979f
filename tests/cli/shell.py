"""The command as a user calls it: in this process, or as a process of its own."""

import json
import shlex
import subprocess
import sys
import time

from click.testing import CliRunner

from samethread.cli import main

COMMAND = [sys.executable, "-m", "samethread"]


def until(found, what, patience=60):
    deadline = time.monotonic() + patience
    while not (value := found()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Shell:
    """A command is a line that is split as a shell would, and arguments that are not."""

    def __init__(self, root):
        self.root, self.folder = root, root / "data"
        self.processes = []

    def __call__(self, line, *more, code=0, stdin=None):
        arguments = [*shlex.split(line), *map(str, more)]
        # With colour on, click leaves in every control sequence that we print, as on a terminal.
        result = CliRunner().invoke(main, arguments, stdin, catch_exceptions=False, color=True)
        assert result.exit_code == code, result.output
        return result

    def json(self, line, *more, code=0):
        return json.loads(self(line, *more, "--json", code=code).stdout)

    def refused(self, line, *more, stdin=None):
        return self(line, *more, code=2, stdin=stdin).stderr

    def add(self, name="digest", options="", *more):
        usual = "--agent echo --schedule 'every 52w' --tz UTC --prompt 'Sum up.'"
        return self.json(f"add {usual} {options}", *more, name)

    def configure(self, text):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "config.toml").write_text(text, "utf-8")

    def use(self, server, more=""):
        self.configure(f'[model]\nname = "model-a"\nbase_url = "{server.url}"\n{more}')

    def stand_in(self, name, code):
        """A program on the path, in Python."""
        path = self.root / "bin" / name
        path.write_text(f"#!{sys.executable} -S\nimport json, os, sys, time\n{code}\n")
        path.chmod(0o700)

    def spawn(self, line, **options):
        """Its `said()` is all that it has printed so far."""
        log = self.root / f"process-{len(self.processes)}.log"
        with log.open("wb") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file} | options
            process = subprocess.Popen([*COMMAND, *shlex.split(line)], **streams)
        process.said = lambda: log.read_text("utf-8")
        process.says = lambda text: until(lambda: text in process.said(), repr(text))
        self.processes.append(process)
        return process

    def serve(self, options=""):
        service = self.spawn(f"serve {options}")
        service.says("Serving")
        return service

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
