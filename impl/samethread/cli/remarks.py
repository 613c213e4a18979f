"""What a command adds on stderr: that nothing will run a task, or that one disabled itself."""

from samethread.cli import screen
from samethread.records import Task
from samethread.tasks import Tasks

NO_SERVICE = "No service is up, so nothing runs on schedule: start `samethread serve`."
NAMED = 3


def after(tasks: Tasks, task: Task | None = None, *, finished: bool = False) -> None:
    """`task` is the one that the command was about.

    Of the others that disabled themselves, those that simply `finished` are named only on request.
    """
    others = [
        other
        for other in tasks.list("stopped", limit=100)
        if not (task and other.id == task.id)
        and (finished or other.status not in ("ok", "running"))
    ]
    for each in others[:NAMED]:
        _stopped(each)
    if len(others) > NAMED:
        screen.note("More tasks have disabled themselves; see `samethread status`.")
    if task and task.stopped and not task.enabled:
        _stopped(task)
    elif task and not task.enabled:
        enable = screen.command("enable", task.spec.name)
        screen.note(f"It is disabled, and runs no slot until {enable}.")
    elif task and task.due is None:
        screen.note("It has no slot left, so nothing will run it. Give it a new --schedule.")
    if (task.due if task else tasks.store.next_due()) is not None and not tasks.service():
        screen.note(NO_SERVICE)


def _stopped(task: Task) -> None:
    screen.note(f"{task.spec.name!r} disabled itself: {screen.one_line(task.stopped)}.")
