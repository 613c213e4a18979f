"""Pieces of the suite that do not depend on each other, in this process or in several."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from multiprocessing import get_context
from multiprocessing.sharedctypes import SynchronizedArray
from multiprocessing.synchronize import Event

from samethread_conformance.bench import Bench
from samethread_conformance.plan import Plan
from samethread_conformance.results import Results
from samethread_conformance.subject import Subject

Advance = Callable[[int, int], object]
"""Is told how much more is done, and how much more has turned out to be there."""
Piece = Callable[[Bench, Results, Advance], None]
"""Tests on the bench, and adds what it finds to the results. It must be picklable."""

_lines: list[tuple[SynchronizedArray[int], Event]] = []
"""In a worker process: the counts of all workers, and the sign that nobody waits for more."""


def work_through(
    pieces: Sequence[Piece],
    make: Callable[[], Subject],
    bench: Bench,
    results: Results,
    progress: Callable[[int, int], object],
) -> None:
    """`progress` is told the sums of what the pieces have told their `Advance`."""
    if min(results.plan.jobs, len(pieces)) > 1:
        _in_parallel(pieces, make, results, progress)
        return
    counts = [0, 0]

    def advance(done: int, found: int) -> None:
        counts[:] = counts[0] + done, counts[1] + found
        progress(*counts)

    for piece in pieces:
        piece(bench, results, advance)


def _in_parallel(
    pieces: Sequence[Piece],
    make: Callable[[], Subject],
    results: Results,
    progress: Callable[[int, int], object],
) -> None:
    context, plan = get_context("spawn"), results.plan
    counts, halt = context.Array("q", 2), context.Event()
    jobs = min(plan.jobs, len(pieces))
    with ProcessPoolExecutor(jobs, context, _become_worker, (counts, halt)) as pool:
        try:
            for future in [pool.submit(_work_apart, piece, make, plan) for piece in pieces]:
                while wait([future], timeout=0.2).not_done:
                    progress(*counts[:])
                results.include(future.result())
        finally:
            halt.set()
            pool.shutdown(cancel_futures=True)


def _become_worker(counts: SynchronizedArray[int], halt: Event) -> None:
    _lines.append((counts, halt))


def _work_apart(piece: Piece, make: Callable[[], Subject], plan: Plan) -> Results:
    part, (counts, halt) = Results(plan), _lines[0]

    def advance(done: int, found: int) -> None:
        with counts.get_lock():
            counts[:] = counts[0] + done, counts[1] + found
        if halt.is_set():
            raise KeyboardInterrupt

    with Bench(make(), plan.features or None) as bench:
        piece(bench, part, advance)
    part.tested, part.seen, part.events = bench.tested, bench.evidence, bench.events
    return part
