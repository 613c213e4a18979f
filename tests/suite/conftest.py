import pytest
from click.testing import CliRunner

from samethread_conformance.cli import main
from samethread_conformance.machine import PROFILES, Profile


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setitem(PROFILES, "quick", Profile(40, 8))


@pytest.fixture
def spec(tmp_path, monkeypatch):
    """Runs `samethread-spec` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYPOTHESIS_STORAGE_DIRECTORY", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    return lambda *words: CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False)
