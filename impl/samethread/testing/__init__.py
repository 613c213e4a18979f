"""Tests that any agent runtime can inherit. Needs pytest.

class TestMyRuntime(RuntimeContract):
    @pytest.fixture
    def rig(self, tmp_path):
        return MyRig(tmp_path)
"""

import pytest

lazy from samethread.testing.contract import RuntimeContract, on_a_loop
lazy from samethread.testing.driver import Driver, driving, until
lazy from samethread.testing.rig import Rig

# pytest can only rewrite a module that is not loaded yet, so the imports are lazy.
pytest.register_assert_rewrite("samethread.testing.contract", "samethread.testing.driver")

__all__ = ["Driver", "Rig", "RuntimeContract", "driving", "on_a_loop", "until"]
