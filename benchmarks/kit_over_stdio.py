"""The kit against the reference scheduler over stdio: checked events per second in walks
without crashes, and the state machine's `quick` profile with its real ones.

    python benchmarks/kit_over_stdio.py [WALKS]
"""

import os
import sys

from samethread_conformance.bench import Bench
from samethread_conformance.machine import search
from samethread_conformance.stdio import StdioSubject
from samethread_conformance.subject import PowerCut
from samethread_conformance.walk import walk
from samethread_model.messages import Crash


class WithoutCrashes(Bench):
    def player(self):
        player = super().player()
        play = player.play
        player.play = lambda event: not isinstance(event, Crash | PowerCut) and play(event)
        return player


def measure(title, kind, test):
    before = os.times()
    with kind(StdioSubject([sys.executable, "-m", "samethread_conformance.stdio"])) as bench:
        if failure := test(bench):
            sys.exit(str(failure))
    *cpu, wall = (end - start for start, end in zip(before, os.times(), strict=True))
    print(f"{title}: {bench.events:,} events")
    for clock, took in ("wall time", wall), ("CPU time, adapters included", sum(cpu)):
        print(f"  {took:5.1f} s of {clock}: {bench.events / took:,.0f} a second")


def walks(bench):
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    return next(filter(None, (walk(bench, seed) for seed in range(count))), None)


if __name__ == "__main__":
    measure("Walks without crashes", WithoutCrashes, walks)
    measure("State machine", Bench, lambda bench: search(bench, seed=1))
