"""The search for fair cycles, against the definition, on small random graphs."""

import random
from itertools import accumulate, combinations
from types import SimpleNamespace

from samethread_conformance.checker.fairness import BOOT, IDLE_POLL, POLL, REQUEST
from samethread_conformance.checker.liveness import Graph
from samethread_model.invariants.progress import NO_REQUESTS, POLLING, RESTARTS

FAIR = (BOOT, POLL, IDLE_POLL)


def reached(edges, start, within):
    found, stack = {start}, [start]
    while stack:
        for target, kind in edges[stack.pop()]:
            if target in within and target not in found and kind != REQUEST:
                found.add(target)
                stack.append(target)
    return found


def is_fair(edges, states):
    offered = {kind for state in states for _, kind in edges[state] if kind in FAIR}
    taken = {kind for state in states for target, kind in edges[state] if target in states}
    return offered <= taken and all(reached(edges, state, states) == states for state in states)


def test_a_fair_set_is_found_exactly_if_there_is_one():
    chance, verdicts = random.Random(0), []
    for _ in range(600):
        edges = [
            [(chance.randrange(7), chance.choice((*FAIR, *FAIR, REQUEST, 0))) for _ in range(3)]
            for _ in range(7)
        ]
        targets, kinds = zip(*(edge for each in edges for edge in each), strict=True)
        search = SimpleNamespace(
            offsets=[0, *accumulate(map(len, edges))], targets=targets, fair=kinds
        )
        graph = Graph(search, (RESTARTS, POLLING, NO_REQUESTS))
        found = graph.fair_set(set(range(5)))
        subsets = (set(each) for size in range(1, 6) for each in combinations(range(5), size))
        assert bool(found) == any(is_fair(edges, each) for each in subsets)
        if found:
            assert is_fair(edges, found)
            trip = graph.round_trip(min(found), found)
            offered = {kind for state in found for _, kind in edges[state] if kind in FAIR}
            assert offered <= {edge.fair for edge in trip}
            assert not trip or trip[-1].target == min(found)
        verdicts.append(bool(found))
    assert 50 < sum(verdicts) < 550
