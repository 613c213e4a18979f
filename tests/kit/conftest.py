import pytest

from samethread_conformance.bench import Bench
from samethread_conformance.reference import Reference


@pytest.fixture
def bench():
    with Bench(Reference()) as bench:
        yield bench
