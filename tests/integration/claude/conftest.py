import os
from unittest.mock import patch

import pytest

from tests.integration.claude.rig import ClaudeRig, Messages
from tests.support.model_server import ModelServer


@pytest.fixture
def rig(tmp_path):
    """The SDK hands its child the whole environment, so the test's own is replaced."""
    with ModelServer(Messages()) as server:
        rig = ClaudeRig(server, tmp_path)
        with patch.dict(os.environ, rig.env, clear=True):
            yield rig
        assert not rig.processes(), "a process outlived the test"
