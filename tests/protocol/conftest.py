import pytest

from tests.protocol.adapters import Shell


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)
