"""python -m benchmarks [ROW]..."""

import json
import shutil
import sys
import time
from pathlib import Path

import cattrs
import click

from benchmarks import chart, machine, page
from benchmarks.figures import Figure, Results
from benchmarks.rows import ROWS
from benchmarks.trial import ROOT

DOCS = ROOT / "docs"
BUILD = ROOT / "build" / "benchmarks"


@click.command(epilog=f"Rows: {', '.join(ROWS)}.")
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)), metavar="[ROW]...")
@click.option("--publish", is_flag=True, help="Put the results in docs/performance.md.")
@click.option(
    "--saved",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the results from this JSON file, and measure nothing.",
)
def main(rows: tuple[str, ...], publish: bool, saved: Path | None) -> None:
    """Measure the given rows, or all. Exits with 1 if a target is missed.

    JSON and chart go to build/benchmarks/. The stores lie in TMPDIR, which must be on a disk.
    """
    if rows and (publish or saved):
        raise click.UsageError("--publish and --saved take no rows: the page holds one whole run.")
    if saved:
        results = cattrs.structure(json.loads(saved.read_bytes()), Results)
    elif sys.platform != "linux" or not shutil.which("strace"):
        raise click.UsageError("Measuring needs Linux, and strace to count the syncs.")
    else:
        results = Results(machine.describe(), machine.versions(), [])
        for name in rows or ROWS:
            results.figures.extend(_measure(name))
            _save(results, BUILD)
    click.echo("\n\n".join(filter(None, page.sections(results).values())))
    if publish:
        _save(results, DOCS)
        path = DOCS / "performance.md"
        path.write_text(page.filled(path.read_text("utf-8"), results), "utf-8")
    if missed := [figure.work for figure in results.figures if figure.missed]:
        sys.exit("\nMissed:\n" + "\n".join(f"  {work}" for work in missed))


def _measure(name: str) -> list[Figure]:
    click.echo(f"{name} ", nl=False, err=True)
    began = time.monotonic()
    figures = list(ROWS[name]())
    click.echo(f"took {time.monotonic() - began:.0f} s", err=True)
    return figures


def _save(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps(cattrs.unstructure(results), indent=1)
    (folder / "performance.json").write_text(f"{text}\n")
    chart.draw(results, folder / "performance.svg")


if __name__ == "__main__":
    main()
