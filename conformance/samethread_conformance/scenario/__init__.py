"""Scenarios: stories in text files, which hold for every conforming scheduler."""

from samethread_conformance.scenario.reader import Scenario, built_in, load, loads
from samethread_conformance.scenario.runner import Played, play

__all__ = ["Played", "Scenario", "built_in", "load", "loads", "play"]
