"""How samples become a verdict and a table. Nothing is timed here."""

import pytest

from benchmarks import page
from benchmarks.figures import SYSTEMS, Figure, Results, Target


def beside(ours, target):
    samples = dict(zip(SYSTEMS, ([0, ours, 99], [10], [20], [5]), strict=True))
    return Figure("peers", "Work", "runs/s", samples, target)


@pytest.mark.parametrize(
    ("ours", "target", "missed"),
    [
        (40, Target("at least", 2, SYSTEMS[1:]), False),
        (39, Target("at least", 2, SYSTEMS[1:]), True),
        (10, Target("at most", 1, ("APScheduler",)), False),
        (10, Target("at most", 1, SYSTEMS[1:]), True),
        (30, Target("at most", 29), True),
        (30, Target("at least", 29), False),
        (1, None, False),
    ],
)
def test_the_median_is_held_against_the_best_peer(ours, target, missed):
    assert beside(ours, target).missed is missed


def test_a_missed_target_replaces_the_old_table_and_is_shown_as_missed():
    results = Results("", {}, [beside(39, Target("at least", 2, SYSTEMS[1:]))])
    filled = page.filled("Before\n<!-- peers -->\nold\n<!-- end -->\nAfter", results)
    assert filled.splitlines()[4:] == [
        "| Work (runs/s) | 39.0 | 10.0 | 20.0 | 5.00 | at least 2 times the fastest peer "
        "| 1.95: **missed** |",
        "<!-- end -->",
        "After",
    ]


def test_numbers_have_three_significant_digits():
    assert list(map(page.number, [12_345.6, 0.04214, 0])) == ["12,300", "0.0421", "0"]
