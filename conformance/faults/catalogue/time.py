"""Mistakes about which slot runs, and when."""

from samethread import calendar
from samethread.decide import slots
from samethread.service.engine import Engine
from samethread.tasks import Tasks
from samethread_model import rules as r

from ..changes import Change, before, fault

FAULTS = [
    fault(
        "slot-runs-again",
        r.DUE_RUNS_ONCE,
        "Counts on from the slot that it ran inclusively, so that slot is due again.",
        Change(slots.count_from, "slot_after(task, anchor)", "slot_after(task, before(anchor))"),
    ),
    fault(
        "never-looks-again",
        r.DUE_RUNS_ONCE,
        "Looks for due tasks only when something else happens.",
        Change(Engine._poll, "self._look = True", "pass"),
    ),
    fault(
        "disabled-task-runs",
        r.DUE_RUNS_ONCE,
        "Leaves a task that the user disables in the index of due tasks.",
        Change(Tasks.disable, "slots.disable", "lambda old, _: (replace(old, enabled=False), [])"),
    ),
    fault(
        "catch-up-off-by-one",
        r.CATCH_UP_ONCE,
        "Misses a slot that is exactly 12 hours old.",
        Change(slots.take_slot, "<= CATCH_UP", "< CATCH_UP"),
    ),
    fault(
        "catches-up-a-day",
        r.CATCH_UP_ONCE,
        "Runs a slot that is up to 24 hours old.",
        Change(slots.take_slot, "<= CATCH_UP", "<= 2 * CATCH_UP"),
    ),
    fault(
        "run-now-enables",
        r.RUN_NOW_KEEPS_SCHEDULE,
        'Enables a disabled task on "run now".',
        Change(slots.run_now, "_open(task,", "_open(enable(task, now, task.spent)[0],"),
    ),
    fault(
        "run-now-uses-slot",
        r.RUN_NOW_KEEPS_SCHEDULE,
        'Lets "run now" stand in for the next slot.',
        Change(slots.run_now, "_open(task,", "_open(count_from(task, task.due or now),"),
    ),
    fault(
        "enabling-catches-up",
        r.ENABLE_COUNTS_FROM_NOW,
        "Runs the slots that passed while a task was disabled.",
        Change(slots.enable, "count_from(fresh, now)", "count_from(fresh, task.anchor)"),
    ),
    fault(
        "enabling-twice-skips",
        (r.ENABLE_COUNTS_FROM_NOW, r.DUE_RUNS_ONCE, r.CATCH_UP_ONCE),  # A due slot does not run.
        "Skips a waiting slot when an enabled task is enabled.",
        Change(slots.enable, "if task.enabled:", "if False:"),
    ),
    fault(
        "saturday-is-a-weekday",
        r.SLOTS_FOLLOW_SCHEDULE,
        "Counts Saturday among the weekdays.",
        Change(calendar._line, "'1-5'", "'1-6'"),
    ),
    fault(
        "whole-hour-offsets",
        r.SLOTS_FOLLOW_SCHEDULE,
        "Takes a zone's offset to be whole hours.",
        Change(calendar._steady_day, "- offset", "- offset // 3600 * 3600"),
    ),
    fault(
        "runs-every-overdue-slot",
        r.NEWEST_SLOT_RUNS,
        "Works through overdue slots one by one.",
        Change(
            slots.take_slot,
            "if once else task, now)",
            "if once else task, now if slots.slots == 1 else slots.first)",
        ),
    ),
    fault(
        "oldest-slot-decides",
        r.NEWEST_SLOT_RUNS,
        "Misses all overdue slots if the oldest is too old.",
        Change(slots.take_slot, "now - slots.last", "now - slots.first"),
    ),
    fault(
        "interval-drifts",
        r.INTERVALS_KEEP_GRID,
        "Counts an interval from the start of the last run.",
        Change(
            slots.slot_after,
            "task.origin, after",
            "task.origin if task.due is None else after, after",
        ),
    ),
    fault(
        "skipped-time-is-lost",
        r.SKIPPED_TIME_RUNS_AFTER_GAP,
        "Has no slot on a day whose clock change skips the time.",
        before(calendar._instants, "new = ", "return ()"),
    ),
    fault(
        "skipped-time-is-shifted",
        r.SKIPPED_TIME_RUNS_AFTER_GAP,
        "Moves a skipped time by the length of the gap, as `datetime` does.",
        before(calendar._instants, "new = ", "return (first,)"),
    ),
    fault(
        "repeated-time-runs-twice",
        r.REPEATED_TIME_RUNS_ONCE,
        "Runs in both passes of a repeated hour.",
        Change(calendar._instants, "else (first,)", "else (first, second)"),
    ),
    fault(
        "wildcard-is-a-time-of-day",
        r.WILDCARD_FOLLOWS_CLOCK,
        "Treats a cron line with a wildcard like a fixed time when the clock changes.",
        Change(calendar._day, "part.startswith('*')", "False"),
    ),
    fault(
        "set-back-slot-reruns",
        r.SET_BACK_CLOCK_WAITS,
        "Runs a slot again after the clock is set back and the task is enabled anew.",
        Change(slots.enable, "spent=spent", "spent=()"),
    ),
    fault(
        "one-off-stays-enabled",
        r.ONE_OFF_IS_USED_UP,
        "Leaves a one-off task enabled after its slot.",
        Change(slots.take_slot, "enabled=False, ", ""),
    ),
    fault(
        "missed-one-off-is-silent",
        r.ONE_OFF_IS_USED_UP,
        "Gives no notice when a one-off task is missed.",
        Change(slots.take_slot, "if once:", "if False:"),
    ),
]
