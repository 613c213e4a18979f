"""Mistakes in follow-ups and their reports."""

from samethread.decide import outcomes, runs
from samethread.service.engine import Engine
from samethread.service.lines import Line
from samethread_model import rules as r

from ..changes import Change, before, fault

# The kit cannot see which report a scheduler kept, only what it later does with it.
_WRONG_REPORT_KEPT = r.PROMPT_IS_SELF_CONTAINED, r.CHANGES_NOTIFY, r.STOP_NEEDS_CONDITION

FAULTS = [
    fault(
        "replaces-target",
        r.FOLLOW_UP_USES_TARGET,
        "Creates a conversation when a follow-up's target is not eligible.",
        Change(runs.call_failed, "not live.task.spec.target", "True"),
    ),
    fault(
        "report-by-run",
        r.REPORT_BELONGS_TO_RUN,
        "Accepts a report from any conversation.",
        Change(runs.accepts_report, "conversation == run.conversation", "True"),
    ),
    fault(
        "report-by-conversation",
        r.REPORT_BELONGS_TO_RUN,
        "Accepts a report that names an old run.",
        Change(
            Line.reported,
            "self._runs.get(run)",
            "self._runs.get(run) or next(iter(self._in_turn.get(conversation, [])), None)",
        ),
    ),
    fault(
        "drops-early-report",
        r.REPORT_BELONGS_TO_RUN,
        "Refuses a report that arrives before the receipt.",
        Change(runs.accepts_report, "run.phase != 'opened'", "run.phase == 'accepted'"),
    ),
    fault(
        "first-report-counts",
        (r.REPORT_BELONGS_TO_RUN, *_WRONG_REPORT_KEPT),
        "Accepts a second report, and keeps the first.",
        Change(runs.reported, "report=report", "report=live.report or report"),
    ),
    fault(
        "failed-turn-report-counts",
        (r.REPORT_BELONGS_TO_RUN, *_WRONG_REPORT_KEPT),
        "Keeps the report of a turn that failed.",
        Change(outcomes._settle, "ok and live.report", "live.report"),
    ),
    fault(
        "silence-succeeds",
        r.REPORT_IS_REQUIRED,
        "Takes a turn without a report to mean that nothing has changed.",
        Change(runs._verdict, "'failed', 'The turn ended", "'ok', 'The turn ended"),
    ),
    fault(
        "compares-results",
        r.CHANGES_NOTIFY,
        "Looks for news in the result's wording, not in the key.",
        Change(outcomes._is_news, "after.key != before.key", "after.result != before.result"),
    ),
    fault(
        "ignores-policy",
        r.CHANGES_NOTIFY,
        "Tells only of changes under the policy `all`.",
        Change(outcomes._is_news, "after.spec.policy == 'all' or ", ""),
    ),
    fault(
        "failure-forgets-key",
        r.CHANGES_NOTIFY,
        "Forgets the last key when a run fails.",
        Change(outcomes._settle, "turn=run.turn", "turn=run.turn, key=task.key if ok else ''"),
    ),
    fault(
        "restart-forgets-key",
        r.CHANGES_NOTIFY,
        "Forgets the last key at a restart.",
        before(
            Engine.recover,
            "now = ",
            """
            tasks = self._store.tasks('all', 0, None)
            self._store.save([task.__replace__(key='') for task in tasks])
            """,
        ),
    ),
    fault(
        "stops-without-condition",
        r.STOP_NEEDS_CONDITION,
        "Lets the agent stop a follow-up that has no stop condition.",
        Change(outcomes._reason_to_stop, " and spec.until", ""),
    ),
    fault(
        "stops-without-reason",
        r.STOP_NEEDS_CONDITION,
        "Does not record why a follow-up stopped.",
        Change(outcomes._settle, ", complete=complete", ""),
    ),
    fault(
        "failed-follow-up-goes-on",
        r.FAILED_FOLLOW_UP_PAUSES,
        "Leaves a follow-up enabled after a failure.",
        Change(outcomes._reason_to_stop, "if spec.target and", "if False and"),
    ),
    fault(
        "busy-always-notifies",
        r.BUSY_FOLLOW_UP_YIELDS,
        "Leaves a busy follow-up enabled, and gives a notice at every refusal.",
        Change(outcomes._is_news, "not before.busy", "True"),
    ),
    fault(
        "busy-never-notifies",
        r.BUSY_FOLLOW_UP_YIELDS,
        "Passes over a busy follow-up in silence.",
        Change(outcomes._is_news, "not before.busy", "False"),
    ),
    fault(
        "prompt-lacks-result",
        r.PROMPT_IS_SELF_CONTAINED,
        "Leaves the last result out of the turn's input.",
        Change(runs.turn_input, "if task.result:", "if False:"),
    ),
    fault(
        "condition-only-once",
        r.PROMPT_IS_SELF_CONTAINED,
        "States the stop condition only until there is a result.",
        Change(runs.turn_input, "if spec.until:", "elif spec.until:"),
    ),
]
