import pytest

from samethread_conformance.run import basic
from tests.suite.conftest import spec

__all__ = ["spec"]


@pytest.fixture
def one_round(monkeypatch):
    monkeypatch.setitem(basic.EXAMPLES, "quick", 10)
