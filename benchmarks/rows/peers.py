"""samethread beside its peers."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from statistics import median, quantiles

from benchmarks.figures import SYSTEMS, US, Figure, Target
from benchmarks.rows.features import import_seconds, schedules_file
from benchmarks.trial import call, count_syncs, scratch, seconds

PEERS = SYSTEMS[1:]
TASKS = 10_000
FEW = 2_000
"""Tasks for one at a time, and for counting syncs."""
ROUNDS = 5
ENOUGH = 13.0
"""Seconds after which a system gets no further round."""

Samples = dict[str, list[float]]


def throughput() -> Iterator[Figure]:
    """A peer that was faster with fewer at a time keeps that figure."""
    best: dict[str, tuple[list[float], float]] = {}
    figures = []
    for count, at_a_time, factor in (FEW, 1, 0), (TASKS, 10, 2), (TASKS, 100, 5):
        for system, rates in _runs(count, at_a_time).items():
            if system == US or system not in best or median(rates) > median(best[system][0]):
                best[system] = rates, _syncs(system, at_a_time)
        figures.append(
            Figure(
                "peers",
                f"{count:,} tasks due at once, {at_a_time} at a time",
                "runs/s",
                {system: rates for system, (rates, _) in best.items()},
                Target("at least", factor, PEERS) if factor else None,
                {system: syncs for system, (_, syncs) in best.items()},
            )
        )
    yield from reversed(figures)


def creation() -> Iterator[Figure]:
    singly = _rounds(SYSTEMS, lambda system: _created(system, "add"))
    together = _rounds([US, "DBOS"], lambda system: _created(system, "add_all"))
    fastest = {name: max(singly[name], together.get(name, [0.0]), key=median) for name in SYSTEMS}
    text, twice = schedules_file(TASKS), Target("at least", 2, PEERS)
    imported = _rounds([US], lambda _: TASKS / import_seconds(text, TASKS))
    work = f"Creating {TASKS:,} tasks"
    yield Figure("peers", f"{work} through the API, its fastest way", "tasks/s", fastest, twice)
    yield Figure("peers", f"{work} by `samethread import`", "tasks/s", fastest | imported, twice)
    yield Figure("peers", f"{work} with a call and a commit each", "tasks/s", singly)


def lateness() -> Iterator[Figure]:
    def p99(system: str) -> float:
        with scratch() as folder:
            late = call(_function(system, "lateness"), folder, 300, 0.013)
        return float(1000 * quantiles(late, n=100, method="inclusive")[-1])

    target = Target("at most", 1, ("APScheduler",))
    yield Figure("peers", "Lateness of one due task, p99", "ms", _rounds(SYSTEMS, p99), target)


def _rounds(systems: Iterable[str], measure: Callable[[str], float]) -> Samples:
    """The systems take turns, so that a change in the disk's speed reaches them all."""
    samples: Samples = {system: [] for system in systems}
    spent = dict.fromkeys(samples, 0.0)
    for _ in range(ROUNDS):
        for system, found in samples.items():
            if spent[system] < ENOUGH:
                began = time.monotonic()
                found.append(measure(system))
                spent[system] += time.monotonic() - began
    return samples


def _runs(count: int, at_a_time: int) -> Samples:
    with ExitStack() as stack:
        prepared = {system: stack.enter_context(scratch()) for system in SYSTEMS}
        for system, folder in prepared.items():
            call(_function(system, "prepare"), folder, count)

        def rate(system: str) -> float:
            with scratch(prepared[system]) as folder:
                return count / seconds(call(_function(system, "run"), folder, count, at_a_time))

        return _rounds(SYSTEMS, rate)


def _syncs(system: str, at_a_time: int) -> float:
    with scratch() as folder:
        call(_function(system, "prepare"), folder, FEW)
        syncs = count_syncs(_function(system, "run"), folder, FEW, at_a_time)
    if not syncs:
        raise RuntimeError(f"{system} ran without syncing anything")
    return syncs / FEW


def _created(system: str, how: str) -> float:
    with scratch() as folder:
        return TASKS / seconds(call(_function(system, how), folder, TASKS))


def _function(system: str, name: str) -> str:
    return f"systems.{system.lower()}.{name}"
