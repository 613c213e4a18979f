"""Check scopes to their fixpoints, each in a process of its own."""

import gc
import multiprocessing
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from ctypes import Array, c_longlong

from attrs import frozen

from samethread_conformance.checker.counterexamples import Counterexample, counterexamples
from samethread_conformance.checker.engine import Engine
from samethread_conformance.checker.liveness import promised
from samethread_conformance.checker.scope import Scope
from samethread_conformance.checker.search import Search
from samethread_conformance.checker.system import Cited, System
from samethread_model.guarantees.monitors import GUARANTEES
from samethread_model.invariants.safety import SAFETY


@frozen
class Result:
    scope: Scope
    states: int
    transitions: int
    seconds: float
    """Of processor time."""
    checked: tuple[str, ...]
    """The guarantees. Those of progress are left out if one of safety is broken."""
    cited: frozenset[str]
    """The rules that had a say in some transition."""
    broken: tuple[Counterexample, ...]

    @property
    def as_pinned(self) -> bool:
        return (self.states, self.transitions) == (self.scope.states, self.scope.transitions)


def check(system: System, progress: Callable[[int], object] = lambda _: None) -> Result:
    """`progress` is told the number of states that have been expanded."""
    began, search = time.process_time(), Search(Engine(system))
    for _ in search.strides():
        progress(search.expanded)
        if search.unsafe:  # What lies beyond a wrong model's first fault may have no end.
            break
    broken = tuple(counterexamples(search))
    checked = (*GUARANTEES,) * system.monitored + (*SAFETY,)
    checked += () if search.unsafe else tuple(claim.name for claim in promised(search))
    cited = frozenset(mark.rule.name for mark in search.hits if isinstance(mark, Cited))
    seconds = time.process_time() - began
    return Result(
        system.scope, len(search.keys), search.transitions, seconds, checked, cited, broken
    )


def check_all(
    scopes: Sequence[Scope], jobs: int, progress: Callable[[int], object]
) -> Iterator[Result]:
    """Results as they come, the largest scopes being started first."""
    context = multiprocessing.get_context("spawn")
    counts = context.RawArray(c_longlong, len(scopes))
    work = sorted(enumerate(scopes), key=lambda each: -each[1].transitions)
    with context.Pool(min(jobs, len(scopes)), _prepare, (counts,)) as pool:
        results = pool.imap_unordered(_check, work)
        for _ in work:
            while True:
                try:
                    yield results.next(timeout=0.2)
                    break
                except multiprocessing.TimeoutError:
                    progress(sum(counts))


_counts: list[Array[c_longlong]] = []


def _prepare(counts: Array[c_longlong]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends the pool.
    gc.disable()  # A search makes millions of objects and no garbage, until it is over.
    _counts.append(counts)


def _check(work: tuple[int, Scope]) -> Result:
    place, scope = work
    gc.collect()
    return check(
        System(scope, scope.monitored), lambda states: _counts[0].__setitem__(place, states)
    )
