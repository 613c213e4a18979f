"""Mistakes in opening a run, telling its turn from others, and ending it."""

from samethread.decide import outcomes, runs, slots
from samethread.service.batch import Batch
from samethread.service.engine import Engine
from samethread.service.lines import Line
from samethread.store.sqlite import SqliteStore
from samethread_model import rules as r

from ..changes import Change, before, fault

FAULTS = [
    fault(
        "manual-run-is-not-saved",
        r.RUN_SAVED_BEFORE_WORK,
        'Keeps a "run now" in memory until something else about it is saved.',
        Change(Batch.run_now, "self._save(self.opened[id])", "pass"),
    ),
    fault(
        "saves-run-after-first-call",
        r.RUN_SAVED_BEFORE_WORK,
        "Saves the open run just after its first call. Only a power cut shows it.",
        Change(
            Engine.run_now,
            """
            with Transaction(self._store, LOCK_WAIT):
                batch = self._batch()
                batch.run_now(find(), id)
            self._begin(*batch.opened[id])
            """,
            """
            from samethread.decide import slots
            opened = slots.run_now(find(), self._clock.now(), id, self._options.owner)
            def save():
                with Transaction(self._store, LOCK_WAIT):
                    self._store.save(opened)
            self._begin(*opened)
            self._flush()
            self._loop.call_soon(self._guarded, save)
            """,
        ),
    ),
    fault(
        "busy-moves-elsewhere",
        r.IDLE_ONLY,
        "Creates another conversation when its own is busy.",
        before(
            runs.call_failed,
            "gone = ",
            """
            if call == 'start' and isinstance(error, Busy) and not live.task.spec.target:
                return live, ('create',)
            """,
        ),
    ),
    fault(
        "retries-refused-start",
        r.RUNS_ARE_DISTINCT,
        "Requests the turn again when it is refused.",
        before(
            runs.call_failed,
            "gone = ",
            """
            if call == 'start' and type(error) is Failed:
                return live, ('start',)
            """,
        ),
    ),
    fault(
        "run-ids-restart",
        r.RUNS_ARE_DISTINCT,
        "Numbers runs with a counter that a restart resets.",
        Change(Engine.__init__, "fresh_ids('run_')", "map('run_{}'.format, range(10**9))"),
    ),
    fault(
        "completion-by-conversation",
        r.OWN_TURN_FINISHES,
        "Takes any completion in the run's conversation for its own.",
        Change(runs.completed, " and completion.turn == run.turn", ""),
    ),
    fault(
        "completion-by-turn",
        r.OWN_TURN_FINISHES,
        "Takes turn ids to be unique across conversations.",
        Change(Line.completed, "self._in_turn.get(completion.conversation)", "self._runs.values()"),
        Change(runs.completed, "completion.conversation != run.conversation", "False"),
    ),
    fault(
        "any-early-completion",
        r.OWN_TURN_FINISHES,
        "Takes whatever completed before the receipt for its own turn.",
        Change(runs.receipt, "completion.turn == turn", "True"),
    ),
    fault(
        "failed-turn-succeeds",
        r.OWN_TURN_FINISHES,
        "Records a turn that failed as a success.",
        Change(runs._verdict, "('failed', f", "('ok', f"),
    ),
    fault(
        "drops-early-completion",
        r.EARLY_COMPLETION_COUNTS,
        "Ignores a completion that arrives before the receipt.",
        Change(runs.completed, "(*live.early, completion)", "live.early"),
    ),
    fault(
        "keeps-one-early-completion",
        r.EARLY_COMPLETION_COUNTS,
        "Remembers only the last completion that arrives before the receipt.",
        Change(runs.completed, "EARLY_KEPT", "1"),
    ),
    fault(
        "runtime-stop-is-failure",
        r.INTERRUPTED_IS_UNCERTAIN,
        "Calls a run failed when the runtime stops under it.",
        Change(runs.runtime_stopped, "'uncertain'", "'failed'"),
    ),
    fault(
        "trusts-saved-phase",
        r.INTERRUPTED_IS_UNCERTAIN,
        "After a crash, calls a run failed if it had not requested its turn.",
        Change(runs.orphaned, "'uncertain'", "'failed' if run.phase == 'opened' else 'uncertain'"),
    ),
    fault(
        "uncertain-stays-enabled",
        r.INTERRUPTED_IS_UNCERTAIN,
        "Leaves the task of an uncertain run enabled.",
        Change(outcomes._reason_to_stop, "return UNCERTAIN", "return ''"),
    ),
    fault(
        "replays-after-crash",
        r.UNCERTAIN_IS_NOT_REPLAYED,
        "Takes an open run up again after a crash.",
        Change(
            Engine.recover, "batch.own_up(task)", "self._begin(task, self._store.run(task.run))"
        ),
    ),
    fault(
        "uncertain-keeps-slots",
        r.UNCERTAIN_IS_NOT_REPLAYED,
        "Shows the task of an uncertain run as disabled, and leaves its next slot in the index.",
        before(
            outcomes._settle,
            "if stopped or",
            """
            if stopped == UNCERTAIN:
                settled = replace(settled, due=task.due)
            """,
        ),
    ),
    fault(
        "run-now-during-run",
        r.ONE_OPEN_RUN,
        'Accepts "run now" while a run is open.',
        Change(slots.run_now, "require_idle(task)", "pass"),
    ),
    fault(
        "slot-during-run",
        r.ONE_OPEN_RUN,
        "Starts a due slot while the last run is open.",
        Change(SqliteStore.next_due, " AND status != 'running'", ""),
        before(SqliteStore.tasks, "sql = ", "where = where.split(' AND status')[0]"),
    ),
    fault(
        "repeated-completion-counts",
        (r.FINISHED_IS_FINAL, r.OWN_TURN_FINISHES),
        "Goes on listening for a finished run, and ends it again when its completion is repeated.",
        Change(
            Line.detach,
            "del self._runs[run.job.run]",
            "return self._runs.pop(run.job.run, None)",
        ),
        Change(Engine._commit, "del self.open[run.job.run]", "self.open.pop(run.job.run, None)"),
    ),
    fault(
        "late-lookup-resumes",
        r.FINISHED_IS_FINAL,
        "Goes on to resume when a lookup is answered after its run has ended.",
        Change(Line.release, "task.cancel()", "not task.done()"),
        before(
            Line._call,
            "if call in ('create', 'start')",
            """
            if call == 'lookup' and id not in self._runs:
                await self._request(run, 'resume')
            """,
        ),
    ),
    fault(
        "lost-receipt-is-refusal",
        r.LOST_RECEIPT_IS_UNCERTAIN,
        "Takes a request for a turn that got no answer for a refusal.",
        Change(runs.call_failed, "'uncertain'", "'failed'"),
    ),
]
