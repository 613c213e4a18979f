"""The comparison with the peers, as an SVG file."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure as Canvas

from benchmarks.figures import SYSTEMS, US, Results
from benchmarks.page import number

OURS, THEIRS = "#0969da", "#8c959f"


def draw(results: Results, path: Path) -> None:
    """Only the rates: bars that are better when shorter would mislead beside them."""
    figures = [f for f in results.figures if f.table == "peers" and f.unit.endswith("/s")]
    if not figures:
        return
    rows = (len(figures) + 2) // 3
    canvas = Canvas(figsize=(3.1 * rows + 4, 5.4), layout="constrained")
    for place, figure in enumerate(figures):
        axes = canvas.add_subplot(3, rows, place % 3 * rows + place // 3 + 1)
        values = [figure.value(system) for system in SYSTEMS]
        bars = axes.barh(SYSTEMS, values, color=[OURS if s == US else THEIRS for s in SYSTEMS])
        axes.bar_label(bars, [number(value) for value in values], padding=3)
        axes.set_title(f"{figure.work.replace('`', '')} ({figure.unit})", loc="left", size=9)
        axes.set(xticks=[], xlim=(0, 1.2 * max(values)), frame_on=False)
        axes.invert_yaxis()
        axes.tick_params(length=0)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": US}):
        canvas.savefig(path, metadata={"Date": None, "Creator": None})
