"""Tests that any agent runtime can inherit. Needs pytest.

class TestMyRuntime(RuntimeContract):
    @pytest.fixture
    def rig(self, tmp_path):
        return MyRig(tmp_path)
"""

import pytest

pytest.register_assert_rewrite("samethread.testing.contract", "samethread.testing.driver")

from samethread.testing.contract import RuntimeContract, on_a_loop  # noqa: E402
from samethread.testing.driver import Driver, driving, until  # noqa: E402
from samethread.testing.rig import Rig  # noqa: E402

__all__ = ["Driver", "Rig", "RuntimeContract", "driving", "on_a_loop", "until"]
