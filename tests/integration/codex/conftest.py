import os
from unittest.mock import patch

import pytest

from tests.integration.codex.rig import CodexRig, Responses
from tests.support.model_server import ModelServer


@pytest.fixture
def rig(tmp_path):
    with ModelServer(Responses()) as server:
        rig = CodexRig(server, tmp_path)
        with patch.dict(os.environ, rig.env, clear=True):
            yield rig
        assert not rig.processes(), "a process outlived the test"
