"""The service and the command line, on a store of a million tasks and as many runs."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

import samethread as st
from benchmarks.commands import cores_used, duration, launched, line_with, peak_megabytes
from benchmarks.figures import US, Figure, Target
from benchmarks.trial import call, expect, scratch
from samethread.store import Transaction

COUNT = 1_000_000
AT_ONCE = 20_000
ROUNDS = 5
IDLE = 3.0


def million() -> Iterator[Figure]:
    with scratch() as folder:
        call("rows.million.fill", folder)
        ready, memory, idle = zip(*(_service(folder) for _ in range(ROUNDS)), strict=True)
        yield _figure("`serve` is ready", "ms", list(ready), 300)
        yield _figure("`serve`, peak memory", "MB", list(memory), 60)
        yield _figure("`serve`, CPU when idle", "%", list(idle), 0.2)
        add = ["add", "new {}", "--agent", "echo", "--prompt", "Hi.", "--schedule", "daily 9:00"]
        for command in ["list"], ["show", "task 50000{}"], ["runs"], ["status"], add, ["--help"]:
            lines = [[word.format(number) for word in command] for number in range(2 * ROUNDS)]
            times = [1000 * duration(folder, "samethread", *line) for line in lines]
            yield _figure(f"`{command[0]}`", "ms", times, 200)


def fill(folder: Path) -> None:
    """The runs are written to the store directly, as a service would have left them."""
    with st.Tasks.open(folder) as tasks:
        for start in range(0, COUNT, AT_ONCE):
            added = tasks.add_all(map(_spec, range(start, start + AT_ONCE)))
            with Transaction(tasks.store, 1):
                tasks.store.save([*_after_a_run(task) for task in added])
        expect("tasks", tasks.count(), COUNT)


def _spec(number: int) -> st.Spec:
    prompt = "Sum up what has changed in the repository since your last run."
    return st.Spec(f"task {number}", prompt, st.Every(1440 + number % 1000, "UTC"), agent="echo")


def _after_a_run(task: st.Task) -> tuple[st.Task, st.Run]:
    id, conversation, at = f"run_{task.id}", f"c_{task.id}", task.created
    run = st.Run(id, task.id, "echo", "manual", None, at, "the benchmark", conversation)
    return (
        replace(task, status="ok", run=id, ran=at, turn="1", binding=conversation),
        replace(run, outcome="ok", phase="accepted", turn="1", ended=at, text="Nothing has."),
    )


def _service(folder: Path) -> tuple[float, float, float]:
    began = time.monotonic()
    with launched(folder, "samethread", "serve") as service:
        line_with(service, "Next slot")
        ready = time.monotonic() - began
        idle = cores_used(service, IDLE)
        return 1000 * ready, peak_megabytes(service), 100 * idle


def _figure(work: str, unit: str, samples: list[float], bound: float) -> Figure:
    work = f"A million tasks and runs: {work}"
    return Figure("targets", work, unit, {US: samples}, Target("at most", bound))
