"""The eight guarantees. Each looks at one fact, with what is remembered of the task before it.

A monitor yields a check wherever it has something to say: whether the check holds, and the name of
the symptom if it does not. A monitor that yields nothing has not been put to the test.
"""

from collections.abc import Callable, Iterator
from inspect import cleandoc

from attrs import frozen

from samethread_model.guarantees import history as h
from samethread_model.guarantees.memory import Moment

Checks = Iterator[tuple[bool, str]]


@frozen(eq=False, repr=False)
class Guarantee:
    name: str
    statement: str
    checks: Callable[[Moment], Checks]

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        """Another process knows it by its name in this module."""
        return self.checks.__name__


GUARANTEES: dict[str, Guarantee] = {}


def guarantee(checks: Callable[[Moment], Checks]) -> Guarantee:
    name, statement = checks.__name__.replace("_", "-"), cleandoc(checks.__doc__ or "")
    return GUARANTEES.setdefault(name, Guarantee(name, " ".join(statement.split()), checks))


@guarantee
def no_extra_run(now: Moment) -> Checks:
    """Each prompt uses up a slot that has come and that the policy runs, or an accepted request. So
    nothing runs early, twice, or again after a crash."""
    if isinstance(now.fact, h.Prompted) and not now.credit.paused:
        yield now.may_prompt, "extra"


@guarantee
def slot_is_answered(now: Moment) -> Checks:
    """Once the scheduler is idle, each slot that the policy runs has had its prompt or shows in a
    record or notice, unless the task was disabled or rescheduled first. A one-off task never stays
    enabled, with nothing to show, after its time."""
    if now.debt.slots and isinstance(now.fact, h.Prompted | h.Rested):
        yield not (now.idle and now.slot_is_late), "lost"


@guarantee
def never_stuck(now: Moment) -> Checks:
    """Once the scheduler has waited for nothing for a polling period, no task shows as running."""
    if now.idle:
        yield not now.display.running, "stuck"


@guarantee
def no_overlap(now: Moment) -> Checks:
    """A task gets no prompt while an earlier one is live."""
    if isinstance(now.fact, h.Prompted):
        yield not now.work.live or now.may_overlap, "overlap"


@guarantee
def one_conversation(now: Moment) -> Checks:
    """If conversations are kept, a task's changes only after it became ineligible, or after a reset
    or a move. Tasks share one only where the user chose it."""
    if isinstance(now.fact, h.Prompted) and now.policy.conversation == "kept":
        key, place = now.fact.conversation, now.place
        if place.key:
            yield key == place.key or place.lapsed, "changed"
        if key and not (place.chosen and key == place.key):
            yield not any(other.holds(key) for other in now.neighbours), "shared"


@guarantee
def result_is_own(now: Moment) -> Checks:
    """Success is shown or sent only after the task's own prompt was answered so, and with that
    answer's text, in whatever order the answers come."""
    match now.fact:
        case h.Shown() if any(record.outcome == "ok" for record in now.news):
            yield now.display.matched(now.news) is not None, "false-success"
        case h.Notified(outcome="ok", record=record, text=text):
            yield any(each.fits(record, text) for each in now.display.successes), "false-notice"


@guarantee
def acknowledged_is_kept(now: Moment) -> Checks:
    """Accepted changes to a task survive a crash, and so does its latest outcome until a newer one
    replaces it. No slot that came while a task was disabled gets a prompt. Only the user enables a
    task, and it disables itself only as its policy says."""
    task, display = now.task, now.display
    match now.fact:
        case h.Unlisted() if task.listed:
            yield now.used_up, "task-lost"
        case h.Shown(enabled=enabled, records=records):
            yield task.listed is not False, "task-returned"
            if enabled is not None and task.enabled is not None:
                yield task.enabled or not enabled, "enabled"
                yield enabled or not task.enabled or now.may_stop, "disabled"
            if display.restarted and display.latest and records is not None:
                yield display.kept_in(records), "outcome-lost"
        case h.Prompted() if now.credit.paused:
            yield now.may_prompt, "ran-disabled"


@guarantee
def notice_arrives(now: Moment) -> Checks:
    """If the scheduler claims so, each outcome that is owed a notice reaches the channel, through
    crashes and refusals."""
    if now.task.notifies and now.idle:
        yield not now.display.untold, "untold"


def judge(now: Moment) -> Iterator[tuple[Guarantee, bool, str]]:
    """Every check of every guarantee."""
    for each in GUARANTEES.values():
        for holds, symptom in each.checks(now):
            yield each, holds, symptom
