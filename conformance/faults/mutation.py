"""The mutation run: `python -m conformance.faults.mutation`. It needs Cosmic Ray, and Linux."""

import gc
import importlib
import multiprocessing
import resource
import signal
import sys
import tomllib
import warnings
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path

import click

from samethread_conformance.bench import Bench

from .mutants import Mutant, mutants
from .recording import Recording

GOAL = 0.95
HANG = 3
"""Seconds of CPU for one test, which is some fifty times what the longest takes."""
MEMORY = 4 * 2**30
SURVIVES = "survives"
EXPLAINED = Path(__file__).with_name("survivors.toml")


@click.command()
@click.option("--seed", default=10, show_default=True, help="The state machine's seed.")
@click.option("--only", default="", help="Try only the mutants whose names hold this text.")
def main(seed: int, only: str) -> None:
    """Mutate the scheduler's decisions, with the kit as the only test."""
    groups = tomllib.loads(EXPLAINED.read_text(encoding="utf-8"))["survivors"]
    kinds = {name: group["kind"] for group in groups for name in group["mutants"]}
    tally: Counter[str] = Counter()
    with Recording() as recording:
        recording.make(seed)
        recording.subject.close()
        gc.freeze()  # Or each mutant's process would spend its time going through the recording.
        for mutant in (each for each in mutants() if only in each.name):
            fate = _fate(recording, mutant)
            kind = kinds.get(mutant.name, "unexplained")
            tally[f"{fate}: {kind}" if fate == SURVIVES else fate.split()[0]] += 1
            click.echo(f"{f'{fate}: {kind}' if fate == SURVIVES else fate:40}{mutant.name}")
    killed = sum(count for fate, count in tally.items() if not fate.startswith(SURVIVES))
    changing = tally.total() - tally[f"{SURVIVES}: equivalent"]
    click.echo("".join(f"\n{count:5} {fate}" for fate, count in sorted(tally.items())))
    click.echo(f"{killed} of the {changing} mutants that change behaviour die", nl=False)
    click.echo(f" ({killed / max(1, changing):.1%}), of {tally.total()} in all.")
    sys.exit(not changing or killed < GOAL * changing or f"{SURVIVES}: unexplained" in tally)


def _fate(recording: Recording, mutant: Mutant) -> str:
    """In a process of its own, since a mutant may loop for ever."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with recording.folder() as folder:
        process = context.Process(target=_try, args=(recording, mutant, Path(folder), sender))
        process.start()
        process.join()
    if process.exitcode == -signal.SIGPROF:
        return "hangs"
    if process.exitcode:
        raise click.ClickException(f"the test of {mutant.name} ended with {process.exitcode}")
    fate: str = receiver.recv()
    return fate


def _try(recording: Recording, mutant: Mutant, folder: Path, sender: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda _: None
    bench, fate = None, SURVIVES
    try:
        signal.setitimer(signal.ITIMER_PROF, 10 * HANG)
        for trace in recording.tests_for(mutant):
            bench = bench or _bench(mutant, folder)
            signal.setitimer(signal.ITIMER_PROF, HANG)
            if failure := bench.replay(trace)[0]:
                fate = f"breaks {failure.rule.name}"
                break
            signal.setitimer(signal.ITIMER_PROF, 10 * HANG)
    except Exception as error:
        fate = f"raises {type(error).__name__}"
    sender.send(fate)


def _bench(mutant: Mutant, folder: Path) -> Bench:
    mutant.install()
    reference = importlib.import_module("samethread_conformance.reference")
    return Bench(reference.Reference(), parent=folder)


if __name__ == "__main__":
    main()
