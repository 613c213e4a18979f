"""Mistakes in editing, removing, pausing, cancelling and timing out."""

from samethread.decide import edits, outcomes, runs, slots
from samethread.service.engine import Engine
from samethread.tasks import Tasks
from samethread_model import rules as r

from ..changes import Change, fault

FAULTS = [
    fault(
        "edits-during-run",
        r.NO_CHANGES_DURING_RUN,
        "Accepts an edit while a run is open.",
        Change(edits.edit, "require_idle(task)", "pass"),
    ),
    fault(
        "resets-during-run",
        r.NO_CHANGES_DURING_RUN,
        "Accepts a reset while a run is open.",
        Change(edits.reset, "require_idle(task)", "pass"),
    ),
    fault(
        "new-schedule-catches-up",
        r.NEW_SCHEDULE_COUNTS_FROM_NOW,
        "Counts a new schedule from the old one's last slot.",
        Change(edits.edit, "spent=spent), now)", "spent=spent), task.anchor)"),
    ),
    fault(
        "renaming-clears-binding",
        r.REWORDING_KEEPS_BINDING,
        "Clears the binding when the name changes.",
        Change(
            edits.edit,
            "replace(task, spec=spec)",
            "replace(task, spec=spec, binding=task.binding if spec.name == task.spec.name else '')",
        ),
    ),
    fault(
        "new-workspace-keeps-binding",
        r.MOVING_CLEARS_BINDING,
        "Keeps the binding when the workspace changes.",
        Change(edits._place, ", spec.workspace", ""),
    ),
    fault(
        "reset-keeps-binding",
        r.RESET_CLEARS_BINDING,
        "Forgets the binding's home on a reset, and not the binding.",
        Change(edits.reset, "binding='', ", ""),
    ),
    fault(
        "removal-only-disables",
        r.REMOVAL_LEAVES_CONVERSATION,
        "Keeps a removed task, disabled.",
        Change(
            Tasks.remove,
            "self.store.remove(old.id)",
            "self.store.save([replace(old, enabled=False, due=None)])",
        ),
    ),
    fault(
        "ignores-the-home",
        r.OTHER_HOME_IS_UNAVAILABLE,
        "Looks for the conversation in whichever home the runtime has now.",
        Change(runs.begin, "home is not None and home != live.home", "False"),
    ),
    fault(
        "pauses-one-late",
        r.FAILURES_CAN_PAUSE,
        "Pauses after one failure more than was asked.",
        Change(outcomes._reason_to_stop, "<= task.failures", "< task.failures"),
    ),
    fault(
        "success-keeps-count",
        r.FAILURES_CAN_PAUSE,
        "Counts all failures, not those in a row.",
        Change(outcomes._settle, "failures=0 if", "failures=task.failures if"),
    ),
    fault(
        "enabling-keeps-count",
        r.FAILURES_CAN_PAUSE,
        "Goes on counting failures after the task is enabled again.",
        Change(slots.enable, "failures=0, ", ""),
    ),
    fault(
        "ignores-own-timeout",
        r.DEADLINE_ENDS_RUN,
        "Never ends a run before the default timeout.",
        Change(Engine._begin, "task.spec.timeout", "max(task.spec.timeout, 3600)"),
    ),
    fault(
        "no-timeout-before-turn",
        r.DEADLINE_ENDS_RUN,
        "Times out only runs that have requested their turn.",
        Change(
            runs.time_passed,
            "elapsed < live.deadline",
            "elapsed < live.deadline or live.run.phase == 'opened'",
        ),
    ),
    fault(
        "early-stop-is-uncertain",
        r.EARLY_STOP_FAILS,
        "Calls a run uncertain that is cancelled before its turn is requested.",
        Change(runs.stop, "'failed'", "'uncertain'"),
    ),
    fault(
        "cancel-does-not-wait",
        r.LATE_STOP_INTERRUPTS_OWN_TURN,
        "Fails a cancelled run at once, with its turn still going.",
        Change(runs.stop, "live.run.phase == 'opened'", "True"),
    ),
    fault(
        "late-receipt-is-not-interrupted",
        r.LATE_STOP_INTERRUPTS_OWN_TURN,
        "Lets a turn go on whose receipt arrives after the cancellation.",
        Change(runs.receipt, "('interrupt',) if live.stopping else ()", "()"),
    ),
    fault(
        "grace-ends-in-failure",
        r.GRACE_ENDS_IN_UNCERTAINTY,
        "Calls a run failed whose turn was not seen to end.",
        Change(runs.time_passed, "'uncertain'", "'failed'"),
    ),
    fault(
        "grace-lasts-until-timeout",
        r.GRACE_ENDS_IN_UNCERTAINTY,
        "Waits for a cancelled run's turn until the run's timeout.",
        Change(runs.stop, "deadline=grace_ends", "deadline=max(grace_ends, live.deadline)"),
    ),
]
