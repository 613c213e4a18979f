"""Commands that only look. None reads more rows than it shows."""

from collections.abc import Sequence
from heapq import merge
from itertools import islice
from typing import get_args

import click

from samethread import calendar, phrases
from samethread.cli import define, details, home, remarks, screen, views
from samethread.clock import SystemClock
from samethread.records import Missed, Run, Task
from samethread.schedules import Every
from samethread.store import Filter
from samethread.tasks import Tasks

IN_STATUS = 10
_CONCERNS: dict[Filter, str] = {
    "running": "Running",
    "uncertain": "Uncertain",
    "stopped": "Disabled themselves",
    "overdue": "Overdue",
    "waiting": "Waiting for the clock",
}


@click.command("list")
@click.option("--only", type=click.Choice(get_args(Filter), case_sensitive=False), default="all")
@screen.limit_option
@screen.json_option
def list_(only: Filter, limit: int, as_json: bool) -> None:
    """List the tasks."""
    with home.to_read() as tasks:
        found = tasks.list(only, limit + 1 if limit else None)
        shown, held = found[: limit or None], tasks.store.owned()
        if as_json:
            screen.emit([views.task(tasks, task) for task in shown])
        elif shown:
            rows = [_task_row(tasks, task, held) for task in shown]
            screen.table(rows, shrink=["NAME", "SCHEDULE"], drop=["ID", "AGENT"])
        else:
            screen.say("No tasks. `samethread add` makes one." if only == "all" else "None.")
        screen.more(found, limit)
        remarks.after(tasks, finished=True)


@click.command()
@click.argument("task")
@screen.json_option
def show(task: str, as_json: bool) -> None:
    """Show a task and its last run, or one run by its id."""
    with home.to_read() as tasks:
        if task.isascii() and not tasks.store.task(task) and (run := tasks.store.run(task)):
            details.show_run(tasks, run, as_json)
        else:
            found = tasks.get(task)
            details.show_task(tasks, found, as_json)
            remarks.after(tasks, found)


@click.command()
@click.argument("task", required=False)
@screen.limit_option
@screen.json_option
def runs(task: str | None, limit: int, as_json: bool) -> None:
    """List runs and missed slots, newest first."""
    with home.to_read() as tasks:
        most = limit + 1 if limit else None
        found = _merged(tasks.runs(task, most), tasks.missed(task, most))
        shown = found[: limit or None]
        known = tasks.store.tasks_by_id(list({entry.task for entry in shown}))
        if as_json:
            screen.emit([_entry_json(tasks, entry) for entry in shown])
        elif shown:
            held = tasks.store.owned()
            rows = [_run_row(entry, known.get(entry.task), held) for entry in shown]
            if task:
                rows = [{k: v for k, v in row.items() if k != "TASK"} for row in rows]
            screen.table(rows, shrink=["TASK", "TEXT"], drop=["RUN", "CONVERSATION"])
        else:
            screen.say("No runs so far.")
        screen.more(found, limit)
        remarks.after(tasks, next(iter(known.values()), None) if task else None)


@click.command()
@screen.json_option
def status(as_json: bool) -> None:
    """Say whether the service is up, and what needs you."""
    with home.to_read() as tasks:
        service, due, held = tasks.service(), tasks.store.next_due(), tasks.store.owned()
        found = {only: tasks.list(only, IN_STATUS) for only in _CONCERNS}
        counts = {only: tasks.count(only) if some else 0 for only, some in found.items()}
        notices, pending = tasks.undelivered(IN_STATUS), tasks.count_undelivered()
        first = {only: [views.task(tasks, task) for task in found[only]] for only in found}
    if as_json:
        report = {"folder": str(home.folder()), "service": service, "next": views.time(due)}
        lists = {str(only): {"count": counts[only], "first": first[only]} for only in found}
        undelivered = {"count": pending, "first": list(map(views.notice, notices))}
        screen.emit({**report, **lists, "undelivered": undelivered})
        return
    screen.fields(
        ("Service", f"up: {service}" if service else "down; `samethread serve` starts it"),
        ("Folder", str(home.folder())),
        ("Next slot", screen.when(due) or "none"),
    )
    for only, title in _CONCERNS.items():
        _section(title, counts[only], [_concern(only, task, held) for task in found[only]])
    lines = [f"{notice.title!r}, pending since {screen.when(notice.at)}" for notice in notices]
    _section("Undelivered notices", pending, lines)
    if not pending and not any(counts.values()):
        screen.say("\nNothing is uncertain, overdue or undelivered.")


@click.command("next", epilog=define.SPEC_HELP)
@click.argument("spec", nargs=-1, required=True)
@click.option("--tz", default="", metavar="ZONE", help="An IANA zone. Default: the machine's.")
@click.option("--after", metavar="INSTANT", help="Such as 2030-03-01T14:00Z. Default: now.")
@click.option(
    "-n", "--count", type=click.IntRange(1, 100_000), default=5, metavar="COUNT", help="Default: 5."
)
@screen.json_option
def next_(spec: tuple[str, ...], tz: str, after: str | None, count: int, as_json: bool) -> None:
    """Preview a schedule's slots."""
    now = SystemClock().now()
    start = now if after is None else phrases.moment(after, tz, now)
    schedule = phrases.schedule(" ".join(spec), tz, start)
    slots = list(islice(calendar.slots(schedule, start), count))
    if as_json:
        screen.emit([views.time(slot) for slot in slots])
    else:
        screen.heading(phrases.explain(schedule))
        screen.say("\n".join(screen.when(slot, schedule.zone) for slot in slots))


def _merged(runs: Sequence[Run], missed: Sequence[Missed]) -> list[Run | Missed]:
    """Each keeps the order in which it was written, whatever the clock has done since."""

    def time(entry: Run | Missed) -> float:
        return entry.opened if isinstance(entry, Run) else entry.first

    both: list[Sequence[Run | Missed]] = [runs, missed]
    return list(merge(*both, key=time, reverse=True))


def _entry_json(tasks: Tasks, entry: Run | Missed) -> views.Json:
    if isinstance(entry, Missed):
        return views.missed(entry)
    return views.run(entry) | views.interrupted(tasks, entry.outcome)


def _task_row(tasks: Tasks, task: Task, held: bool) -> dict[str, str]:
    schedule, now = task.spec.schedule, tasks.clock.now()
    due = "overdue" if details.is_overdue(task, now) else screen.stamp(task.due)
    return {
        "NAME": task.spec.name,
        "SCHEDULE": phrases.words(schedule) + f", {schedule.zone}" * (type(schedule) is not Every),
        "NEXT": due or ("none" if task.enabled else "disabled"),
        "LAST": details.outcome(task.status, held, views.warnings(tasks, task)),
        "AGENT": task.spec.agent,
        "ID": task.id,
    }


def _run_row(entry: Run | Missed, task: Task | None, held: bool) -> dict[str, str]:
    row = dict.fromkeys(("WHEN", "TASK", "OUTCOME", "TOOK", "CONVERSATION", "RUN", "TEXT"), "")
    row["TASK"] = task.spec.name if task else entry.task
    if isinstance(entry, Missed):
        until = f", to {screen.stamp(entry.last)}" * (entry.slots > 1)
        text = screen.count(entry.slots, "slot") + until
        return row | {"WHEN": screen.stamp(entry.first), "OUTCOME": "missed", "TEXT": text}
    return row | {
        "WHEN": screen.stamp(entry.opened),
        "OUTCOME": details.outcome(entry.outcome, held, entry.warnings),
        "TOOK": details.took(entry),
        "CONVERSATION": entry.conversation,
        "RUN": entry.id,
        "TEXT": entry.text,
    }


def _concern(only: Filter, task: Task, held: bool) -> str:
    name = task.spec.name
    if only == "stopped":
        return f"{name!r}: {screen.one_line(task.stopped)}"
    if only == "overdue":
        return f"{name!r}, since {screen.when(task.due)}"
    if only == "waiting":
        return f"{name!r}: {details.clock_advice(task)}"
    if only == "running" and held:
        return f"{name!r}, since {screen.when(task.ran)}"
    lost = ", but its service has gone" * (only == "running")
    return f"{name!r}{lost}: see {screen.command('show', name)}"


def _section(title: str, count: int, lines: list[str]) -> None:
    if count:
        screen.say()
        screen.heading(f"{title} ({count:,})")
        more = [f"and {count - len(lines):,} more"] * (count > len(lines))
        screen.fields(*[("", line) for line in lines + more])
