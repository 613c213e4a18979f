"""What a scenario can expect. Facts come from what was seen, never from the model's states."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from samethread_conformance.session import Session
from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model.world import Conversation

Fact = Callable[[Session, str], object]


def observe(session: Session, about: str, fact: str) -> str:
    """In a scenario's notation: `true`, `none`, `c1,c2`."""
    value = FACTS[fact](session, about)
    if isinstance(value, list):
        value = ",".join(map(str, value)) or None
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def agrees(fact: str, wanted: str, found: str) -> bool:
    """The wording around a turn's input is the scheduler's own."""
    return wanted in found if fact == "input" else wanted == found


def _calls(session: Session, task: str) -> Iterator[a.Call]:
    reactions = (step.reaction for step in session.steps if step.reaction)
    return (call for reaction in reactions for call in reaction.calls if call.task == task)


def _notices(session: Session, task: str) -> list[a.Notify]:
    """Each once, in the order of their runs, since they may be sent in any order and repeated."""
    sent = {c.run or c.notice: c for c in _calls(session, task) if isinstance(c, a.Notify)}
    order = [*session.labels.runs_of.get(task, ()), None]
    return sorted(sent.values(), key=lambda call: order.index(call.run))


def _delivered(session: Session, task: str) -> int:
    answers = (step.heard for step in session.steps if isinstance(step.heard, m.Answered))
    return len({x.value for x in answers if (x.task, x.call, x.result) == (task, "notify", "ok")})


def _input(session: Session, task: str) -> str | None:
    return [None, *(call.text for call in _calls(session, task) if isinstance(call, a.Start))][-1]


def _history(session: Session, task: str) -> tuple[a.Ran | a.Missed, ...]:
    view = session.views.get(task)
    return (view and view.history) or ()


def _runs(session: Session, task: str) -> list[a.Ran]:
    runs = (entry for entry in _history(session, task) if isinstance(entry, a.Ran))
    return sorted(runs, key=lambda entry: session.labels.runs_of[task].index(entry.run))


def _missed(session: Session, task: str) -> list[int]:
    stretches = (entry for entry in _history(session, task) if isinstance(entry, a.Missed))
    return [entry.count for entry in sorted(stretches, key=lambda entry: entry.first)]


def _accepted(session: Session, task: str) -> bool | None:
    for step in reversed(session.steps):
        if step.reaction and isinstance(step.heard, m.Command | m.Reported):
            return step.reaction.accepted if step.heard.task == task else None
    return None


def _instant(at: int | None) -> str:
    return "none" if at is None else f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M}"


def _shown(field: str) -> Fact:
    return lambda session, task: getattr(session.views.get(task), field, None)


def _count(kind: m.CallKind) -> Fact:
    return lambda session, task: sum(call.kind == kind for call in _calls(session, task))


def _held(read: Callable[[Conversation], object]) -> Fact:
    return lambda session, id: (found := session.world.find(id)) and read(found)


FACTS: dict[str, Fact] = {
    # What inspecting a task shows.
    "present": lambda session, task: task in session.views,
    "name": _shown("name"),
    "enabled": _shown("enabled"),
    "binding": _shown("binding"),
    "run": _shown("run"),
    "status": _shown("status"),
    "stopped": _shown("stopped"),
    # What the scheduler has done for it.
    "accepted": _accepted,
    "creates": _count("create"),
    "starts": _count("start"),
    "interrupts": _count("interrupt"),
    "input": _input,
    "notices": lambda *at: [call.outcome for call in _notices(*at)],
    "notified": lambda *at: [call.run for call in _notices(*at)],
    "replaced": lambda *at: [call.replaced for call in _notices(*at) if call.replaced],
    "delivered": _delivered,
    # Its history, straight after `history`.
    "outcomes": lambda *at: [entry.status for entry in _runs(*at)],
    "slots": lambda *at: [_instant(entry.slot) for entry in _runs(*at)],
    "missed": _missed,
    # A conversation.
    "turns": _held(lambda found: [turn.run or "user" for turn in found.turns]),
    "busy": _held(lambda found: found.busy),
    "model": _held(lambda found: found.model),
    "tools": _held(lambda found: found.tools),
    "group": _held(lambda found: found.group),
    "standing": _held(lambda found: found.standing),
    # The world.
    "conversations": lambda session, _: [each.id for each in session.world.conversations],
    "viewing": lambda session, _: session.world.viewing,
    "now": lambda session, _: _instant(session.world.now),
}
