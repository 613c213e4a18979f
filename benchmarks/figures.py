"""What is measured, and whether it meets its target. The JSON file holds exactly this."""

from statistics import median
from typing import Literal

from attrs import Factory, frozen

US = "samethread"
SYSTEMS = (US, "APScheduler", "huey", "DBOS")

Table = Literal["peers", "targets", "features"]


@frozen
class Target:
    sense: Literal["at least", "at most"]
    bound: float
    times: tuple[str, ...] = ()
    """If given, the bound is a multiple of the best of these peers."""


@frozen
class Figure:
    table: Table
    work: str
    unit: str
    samples: dict[str, list[float]]
    """By system, or in the table of features by size."""
    target: Target | None = None
    syncs: dict[str, float] = Factory(dict)
    """Per run, by system."""

    def value(self, column: str) -> float:
        return median(self.samples[column])

    @property
    def reached(self) -> float:
        """What the target's bound is compared with."""
        if not (self.target and self.target.times):
            return self.value(US)
        best = max if self.target.sense == "at least" else min
        return self.value(US) / best(map(self.value, self.target.times))

    @property
    def missed(self) -> bool:
        if self.target is None:
            return False
        if self.target.sense == "at least":
            return self.reached < self.target.bound
        return self.reached > self.target.bound


@frozen
class Results:
    machine: str
    versions: dict[str, str]
    figures: list[Figure]
    format: Literal[1] = 1
