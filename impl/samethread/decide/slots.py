"""Which slot runs, which are missed, and how a run opens."""

from msgspec.structs import replace

from samethread.calendar import next_slot, span
from samethread.errors import Refused
from samethread.records import Missed, Notice, Record, Run, Task, Trigger
from samethread.schedules import Once

CATCH_UP = 12 * 3600
TOO_OLD = "The slot was more than 12 hours old before anything could run it."
LAPSED = "A run was asked for, and the service stopped before it could start it."
USED_UP = "its one slot has passed"

Writes = tuple[Task, list[Record]]
"""The task as it is to be saved, and the records that are saved with it."""


def slot_after(task: Task, after: float) -> float | None:
    slot = next_slot(task.spec.schedule, task.origin, after)
    while slot is not None and slot in task.spent:
        slot = next_slot(task.spec.schedule, task.origin, slot)
    return slot


def count_from(task: Task, anchor: float) -> Task:
    return replace(
        task,
        anchor=anchor,
        due=slot_after(task, anchor) if task.enabled else None,
        spent=tuple([slot for slot in task.spent if slot > anchor]),
    )


def overdue(task: Task, until: float, now: float) -> Missed | None:
    """The unused slots up to and including `until`."""
    if task.due is None or task.due > until:
        return None
    schedule = task.spec.schedule
    count, last = span(schedule, task.origin, task.due, until)
    for slot in task.spent:
        if task.due < slot <= until and next_slot(schedule, task.origin, before(slot)) == slot:
            count -= 1
    while last in task.spent:
        _, last = span(schedule, task.origin, task.due, before(last))
    return Missed(task.id, task.due, last, count, now)


def before(slot: float) -> float:
    """An instant between this slot and the one before it."""
    return slot - 1


def give_up(task: Task, until: float, now: float) -> list[Record]:
    missed = overdue(task, until, now)
    return [missed] if missed else []


def disable(task: Task, now: float) -> Writes:
    return replace(task, enabled=False, due=None), give_up(task, now, now)


def enable(task: Task, now: float, spent: tuple[float, ...]) -> Writes:
    """`spent` holds the slots after `now` that already ran."""
    if task.enabled:
        return task, []
    require_schedule(task)
    fresh = replace(task, enabled=True, stopped="", complete=False, failures=0, spent=spent)
    return count_from(fresh, now), []


def take_slot(task: Task, now: float, run: str, owner: str) -> tuple[Writes, Run | None]:
    """Run a due task's newest slot, unless it is too old, and give up the others."""
    if task.unreadable:  # It comes from the store disabled, and is to be saved so.
        notice = Notice(
            f"n_{run}", task.id, task.spec.name, now, "missed", "", stopped=task.stopped
        )
        return (task, [notice]), None
    slots = overdue(task, now, now)
    assert slots, "the store hands out only tasks that are due"
    once = isinstance(task.spec.schedule, Once)
    moved = count_from(replace(task, enabled=False, stopped=USED_UP) if once else task, now)
    if now - slots.last <= CATCH_UP:
        moved, opened = _open(moved, "schedule", slots.last, now, run, owner)
        return (moved, [*give_up(task, before(slots.last), now), opened]), opened
    records: list[Record] = [slots]
    if once:
        name = task.spec.name
        records.append(Notice(f"n_{run}", task.id, name, now, "missed", TOO_OLD, stopped=USED_UP))
    return (replace(moved, status="missed", error=TOO_OLD), records), None


def run_now(task: Task, now: float, run: str, owner: str) -> tuple[Task, Run]:
    require_idle(task)
    return _open(task, "manual", None, now, run, owner)


def lapsed(task: Task, run: str, now: float) -> Notice:
    return Notice(f"n_{run}", task.id, task.spec.name, now, "missed", LAPSED)


def require_idle(task: Task) -> None:
    if task.status == "running":
        raise Refused(f"{task.spec.name!r} has an open run: wait for it, or cancel it")


def require_schedule(task: Task) -> None:
    if task.unreadable:
        raise Refused(f"give {task.spec.name!r} a new schedule or zone first, since {task.stopped}")


def require_running(task: Task) -> None:
    if task.status != "running":
        raise Refused(f"{task.spec.name!r} has no open run")


def _open(
    task: Task, trigger: Trigger, slot: float | None, now: float, run: str, owner: str
) -> tuple[Task, Run]:
    conversation = task.spec.target or task.binding
    return (
        replace(task, status="running", run=run, ran=now, turn="", error=""),
        Run(run, task.id, task.spec.agent, trigger, slot, now, owner, conversation),
    )
