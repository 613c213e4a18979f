"""The conformance kit against the shipped service, and the checker."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import cores_used, duration, launched
from benchmarks.figures import US, Figure, Target
from benchmarks.trial import call, expect, scratch
from samethread_conformance.bench import Bench
from samethread_conformance.checker import SCOPES
from samethread_conformance.machine import search
from samethread_conformance.player import Player
from samethread_conformance.reference import Reference
from samethread_conformance.stdio import StdioSubject
from samethread_conformance.subject import PowerCut
from samethread_conformance.walk import walk
from samethread_model.messages import Crash

SEEDS = (1, 2, 3)
WALKS = 100
LARGE = "ordinary-wide"
CORES = len(os.sched_getaffinity(0))


def in_process() -> Iterator[Figure]:
    yield _events("Kit in process, state machine", "machine", 5000)
    yield _events("Kit in process, walk", "walks", 5000)


def over_stdio() -> Iterator[Figure]:
    yield _events("Kit over stdio, walk without restarts", "walks_over_stdio", 2000)


def checker() -> Iterator[Figure]:
    """The command fails unless it finds the pinned number of transitions."""
    usual = [name for name, scope in SCOPES.items() if scope.default]
    for command, names, rounds in (
        (["check"], usual, 3),
        (["check", LARGE], [LARGE], 1),
        (["check", "--all"], list(SCOPES), 1),
    ):
        transitions = sum(SCOPES[name].transitions for name in names)
        with scratch() as folder:
            times = [duration(folder, "samethread-spec", *command) for _ in range(rounds)]
        work = f"`samethread-spec {' '.join(command)}`, {transitions:,} transitions"
        rates = {US: [transitions / each for each in times]}
        yield Figure("targets", work, "transitions/s", rates, Target("at least", 100_000))


def cores() -> Iterator[Figure]:
    for command in ["test", "--profile", "soak"], ["check", "--all"]:
        with scratch() as folder, launched(folder, "samethread-spec", *command) as process:
            time.sleep(4)
            used = [100 * cores_used(process, 1) / CORES for _ in range(5)]
        work = f"`samethread-spec {' '.join(command)}`, use of all cores"
        yield Figure("targets", work, "%", {US: used}, Target("at least", 90))


def machine(_: Path, seed: int) -> float:
    with Bench(Reference()) as bench:
        began = time.monotonic()
        expect("a failure", search(bench, seed=seed), None)
        return bench.events / (time.monotonic() - began)


def walks(_: Path, seed: int) -> float:
    return _walk(Bench(Reference()), seed)


def walks_over_stdio(_: Path, seed: int) -> float:
    adapter = [sys.executable, "-m", "samethread_conformance.stdio"]
    return _walk(_WithoutCrashes(StdioSubject(adapter)), seed)


class _WithoutCrashes(Bench):
    def player(self) -> Player:
        player = super().player()
        play = player.play
        player.play = lambda event: not isinstance(event, Crash | PowerCut) and play(event)
        return player


def _walk(bench: Bench, seed: int) -> float:
    with bench:
        began = time.monotonic()
        for number in range(WALKS):
            expect("a failure", walk(bench, seed * WALKS + number), None)
        return bench.events / (time.monotonic() - began)


def _events(work: str, function: str, bound: int) -> Figure:
    with scratch() as folder:
        rates = [call(f"rows.kit.{function}", folder, seed) for seed in SEEDS]
    return Figure("targets", work, "events/s", {US: rates}, Target("at least", bound))
