import pytest

pytest.register_assert_rewrite("tests.integration.agents", "tests.integration.commands")
