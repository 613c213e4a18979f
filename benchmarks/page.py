"""Results as Markdown tables, and in their places in docs/performance.md."""

import re
from collections.abc import Iterable, Sequence
from math import floor, log10

from benchmarks.figures import SYSTEMS, US, Figure, Results, Table


def number(value: float) -> str:
    """To three significant digits."""
    decimals = 2 - floor(log10(value)) if value else 0
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


def sections(results: Results) -> dict[str, str]:
    def of(table: Table) -> list[Figure]:
        return [figure for figure in results.figures if figure.table == table]

    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    return {
        "peers": _table(
            ["Work", *SYSTEMS, "Target", "Result"],
            ([f"{f.work} ({f.unit})", *_values(f, SYSTEMS), *_verdict(f)] for f in of("peers")),
        ),
        "syncs": _table(
            ["Syncs per run", *SYSTEMS],
            ([f.work, *(number(f.syncs[s]) for s in SYSTEMS)] for f in of("peers") if f.syncs),
        ),
        "targets": _table(
            ["Work", "Median", "Target", "Result"],
            ([f.work, f"{number(f.value(US))} {f.unit}", *_verdict(f)] for f in of("targets")),
        ),
        "features": _table(
            ["Work", "N", "At N (s)", "At 10 N (s)"],
            ([f.work, next(iter(f.samples)), *_values(f, f.samples)] for f in of("features")),
        ),
        "machine": f"{results.machine} {versions}.",
    }


def filled(page: str, results: Results) -> str:
    """Each section goes between `<!-- NAME -->` and the next `<!-- end -->`."""
    found = sections(results)
    return re.sub(
        r"(?s)<!-- (\w+) -->\n.*?<!-- end -->",
        lambda match: f"<!-- {match[1]} -->\n{found[match[1]]}\n<!-- end -->",
        page,
    )


def _values(figure: Figure, columns: Iterable[str]) -> list[str]:
    return [number(figure.value(column)) for column in columns]


def _verdict(figure: Figure) -> list[str]:
    target = figure.target
    if target is None:
        return ["none", ""]
    result = "**missed**" if figure.missed else "met"
    if not target.times:
        return [f"{target.sense} {target.bound:,g}", result]
    peer = target.times[0] if len(target.times) == 1 else "the fastest peer"
    return [f"{target.sense} {target.bound:g} times {peer}", f"{figure.reached:.2f}: {result}"]


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    if not (body := list(rows)):
        return ""
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))
