"""Mistakes in telling the user, and in keeping the history."""

from samethread.decide import outcomes, runs, slots
from samethread.service.courier import Courier
from samethread.service.engine import Engine
from samethread_model import rules as r

from ..changes import Change, before, fault

# Our scheduler reads in its history which slots have run, so a wrong one can run a slot again.
_HISTORY_IS_WRONG = r.RUNS_STAY_ON_RECORD, r.SET_BACK_CLOCK_WAITS

FAULTS = [
    fault(
        "success-is-silent",
        r.ORDINARY_ALWAYS_NOTIFIES,
        "Tells only of an ordinary task's failures.",
        Change(outcomes._is_news, "return True", "return after.status != 'ok'"),
    ),
    fault(
        "failure-disables",
        r.ORDINARY_ALWAYS_NOTIFIES,
        "Disables an ordinary task after a failure, as if it were a follow-up.",
        Change(outcomes._reason_to_stop, "if spec.target and", "if"),
    ),
    fault(
        "restart-drops-notices",
        r.NOTICE_IS_SAVED,
        "Loses undelivered notices in a crash.",
        before(
            Engine.recover,
            "now = ",
            "self._store.drop_notices([place for place, _ in self._store.notices(0, None)])",
        ),
    ),
    fault(
        "notice-is-tried-once",
        r.NOTICE_IS_DELIVERED,
        "Drops a notice that the channel refuses.",
        Change(Courier._deliver, "self._failed(why)", "self.delivered.add(self._position)"),
    ),
    fault(
        "notice-id-per-attempt",
        r.NOTICE_IS_DELIVERED,
        "Gives a notice a new id at every attempt.",
        Change(
            Courier._deliver,
            "self.notify(notice)",
            "self.notify(notice.__replace__(id=f'{notice.id} at {self._clock.now()}'))",
        ),
    ),
    fault(
        "notice-id-per-task",
        r.NOTICE_IS_DELIVERED,
        "Gives all notices of a task one id, so that a receiver drops all but the first.",
        Change(outcomes._notice, "n_{run.id}", "n_{run.task}"),
    ),
    fault(
        "uncertain-is-silent",
        r.UNCERTAIN_NOTIFIES,
        "Gives no notice for an uncertain run.",
        Change(
            outcomes._settle,
            "stopped or _is_news(task, settled)",
            "stopped != UNCERTAIN and (stopped or _is_news(task, settled))",
        ),
    ),
    fault(
        "replacement-is-silent",
        r.REPLACEMENT_IS_NAMED,
        "Does not say which conversation it replaced.",
        Change(runs.created, ", replaced=old", ""),
    ),
    fault(
        "history-lacks-turn",
        r.RUNS_STAY_ON_RECORD,
        "Keeps a run's turn id only while the run is open.",
        Change(runs._finish, "ended=now", "ended=now, turn=''"),
    ),
    fault(
        "records-start-as-slot",
        _HISTORY_IS_WRONG,
        "Records when a late run began in place of its slot.",
        Change(slots.take_slot, "'schedule', slots.last", "'schedule', now"),
    ),
    fault(
        "prunes-too-soon",
        _HISTORY_IS_WRONG,
        "Takes the retention period for milliseconds.",
        Change(
            Engine._prune, "now - self._options.retention", "now - self._options.retention / 1e3"
        ),
    ),
    fault(
        "disabling-loses-slots",
        r.SLOTS_ARE_ACCOUNTED_FOR,
        "Keeps no record of slots that are overdue when a task is disabled.",
        Change(slots.disable, "give_up(task, now, now)", "[]"),
    ),
    fault(
        "catching-up-loses-slots",
        r.SLOTS_ARE_ACCOUNTED_FOR,
        "Keeps no record of the slots that it passes over for the newest.",
        Change(slots.take_slot, "*give_up(task, before(slots.last), now), ", ""),
    ),
    fault(
        "record-per-missed-slot",
        r.MISSED_STRETCH_IS_ONE_RECORD,
        "Writes a record for each slot that it gives up.",
        Change(
            slots.give_up,
            "return [missed] if missed else []",
            """
            records, slot = [], task.due
            while missed and slot is not None and slot <= until:
                records.append(Missed(task.id, slot, slot, 1, now))
                slot = slot_after(task, slot)
            return records
            """,
        ),
    ),
]
