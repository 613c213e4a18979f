"""What a run does to its task, and whether the user is told.

`task` is read in the transaction that saves the result, so the user's changes meanwhile stand.
"""

from msgspec.structs import replace

from samethread.decide.runs import Live
from samethread.decide.slots import Writes, disable
from samethread.records import Notice, Record, Task

UNCERTAIN = "a run is uncertain; check what the agent did, then enable the task again"
FAILED = "a check failed"
COMPLETE = "its stop condition is met"
FAILURES = "too many runs in a row did not succeed"


def touches_task(live: Live) -> bool:
    """Whether the task is saved with this state of the run."""
    return live.run.outcome != "running" or _binds(live)


def apply(task: Task, live: Live, now: float) -> Writes:
    if _binds(live):
        binding = task.binding if task.spec.target else live.run.conversation
        task = replace(task, binding=binding, home=live.home)
    if live.run.outcome == "running":
        return task, []
    return _settle(task, live, now)


def _binds(live: Live) -> bool:
    """Whether this service has made a conversation, or resumed one whose home was not known."""
    run, task = live.run, live.task
    new = run.conversation != (task.spec.target or task.binding) or task.home is None
    return new and run.phase != "opened" and live.home is not None


def _settle(task: Task, live: Live, now: float) -> Writes:
    run, ok = live.run, live.run.outcome == "ok"
    settled = replace(
        task,
        status=run.outcome,
        turn=run.turn,
        error="" if ok else run.text,
        failures=0 if ok else task.failures + 1,
        busy=live.busy,
    )
    if ok and live.report:
        settled = replace(settled, result=live.report.result, key=live.report.key)
    records: list[Record] = []
    stopped = _reason_to_stop(settled, live)
    if stopped:
        complete = task.complete or stopped == COMPLETE
        settled, records = disable(replace(settled, stopped=stopped, complete=complete), now)
    # A finding that was made while a tool failed may be unchanged only because nothing was seen.
    if stopped or _is_news(task, settled) or run.warnings:
        records.append(_notice(live, stopped, now))
    return settled, records


def _reason_to_stop(task: Task, live: Live) -> str:
    spec = task.spec
    if task.status == "uncertain":
        return UNCERTAIN
    if task.status == "ok":
        return COMPLETE if live.report and live.report.complete and spec.until else ""
    if spec.target and not task.busy:
        return FAILED
    return FAILURES if 0 < spec.pause_after <= task.failures else ""


def _is_news(before: Task, after: Task) -> bool:
    if not after.spec.target:
        return True
    if after.busy:
        return not before.busy
    return after.spec.policy == "all" or after.key != before.key


def _notice(live: Live, stopped: str, now: float) -> Notice:
    run = live.run
    return Notice(
        f"n_{run.id}",
        run.task,
        live.task.spec.name,
        now,
        run.outcome,
        run.text,
        run.id,
        run.conversation,
        run.replaced,
        stopped,
        run.warnings,
    )
