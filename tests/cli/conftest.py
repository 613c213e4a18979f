import os
import time
from unittest.mock import patch

import pytest

from samethread.clock import SystemClock
from tests.scheduler.rig import Rig
from tests.support.model_server import ModelServer

pytest.register_assert_rewrite("tests.cli.shell")


@pytest.fixture
def cli(tmp_path):
    """The path holds only stand-ins, so no test can reach a real desktop or agent."""
    from tests.cli.shell import Shell

    shell = Shell(tmp_path)
    (tmp_path / "bin").mkdir()
    environment = {
        "SAMETHREAD_HOME": str(shell.folder),
        "HOME": str(tmp_path),
        "PATH": str(tmp_path / "bin"),
        "TZ": "UTC",
        "PYTHONUTF8": "1",
    }
    with patch.dict(os.environ, environment, clear=True):
        time.tzset()
        yield shell
        shell.close()
    time.tzset()


@pytest.fixture
def server(cli):
    with ModelServer() as server:
        cli.use(server)
        yield server


@pytest.fixture
def rig(cli, monkeypatch):
    """A service on the same store, whose clock the test moves and the commands read."""
    rig = Rig(cli.folder)
    monkeypatch.setattr(SystemClock, "now", lambda _: rig.clock.now())
    yield rig
    rig.close()
