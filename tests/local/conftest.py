import pytest

from tests.local.rig import LocalRig
from tests.support.model_server import ModelServer


@pytest.fixture
def rig(tmp_path):
    with ModelServer() as server:
        yield LocalRig(server, tmp_path)
