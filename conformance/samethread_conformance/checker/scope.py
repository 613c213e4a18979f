"""A scope: which tasks there are, what the world may do, and how much may be in flight.

A scope never limits depth, runs or crashes. When too much is in flight, the world does nothing but
clear it.
"""

from collections.abc import Iterator

from attrs import frozen

from samethread_conformance.checker.state import Outline, is_stale, label
from samethread_model import events as e
from samethread_model import messages as m
from samethread_model.rules import Feature
from samethread_model.world import MONDAY, Conversation, Pending, Terms, World


@frozen
class Clock:
    """The instants at which the clock can stand. Polling periods pass without leaving a stop."""

    stops: tuple[int, ...] = (MONDAY,)
    period: int = 0
    """After which the stops repeat, if they do."""

    def shift(self, now: int) -> int:
        """The whole periods that have passed, in seconds."""
        return self.period and (now - self.stops[0]) // self.period * self.period

    def stop(self, now: int) -> int:
        """The latest stop, less the shift."""
        now -= self.shift(now)
        return max((stop for stop in self.stops if stop <= now), default=self.stops[0])

    def onward(self, now: int) -> int | None:
        shift = self.shift(now)
        stops = (*self.stops, self.stops[0] + self.period)
        return next((stop + shift for stop in stops if stop + shift > now), None)


@frozen
class Scope:
    name: str
    description: str
    setup: tuple[e.Event, ...]
    """What leads to the first state."""
    features: frozenset[Feature] = frozenset({"core"})
    kinds: frozenset[type] = frozenset()
    """Kinds of event that may happen to any call, conversation or turn."""
    events: tuple[e.Event, ...] = ()
    """Particular events that may happen at any time."""
    standings: tuple[e.Standing, ...] = ()
    """What a conversation may become."""
    reports: tuple[tuple[str, bool], ...] = ()
    """The keys that an agent may report, each with its `complete`."""
    clock: Clock = Clock()
    behind: int = 1
    """How many slots of a task may be overdue."""
    apart: frozenset[m.CallKind] = frozenset()
    """Calls that may take effect some time before they are answered."""
    prompt: frozenset[m.CallKind] = frozenset({"group", "notify"})
    """Calls that succeed before anything else happens."""
    stale: int = 0
    """How many calls that no run waits for may stay in flight."""
    notices: int = 0
    """How many notices of a task may stay undelivered."""
    hangs: bool = False
    """Whether a retry period may pass while a notice is in flight."""
    history: int = 0
    """How many old turns of a conversation, and old records of a task, states tell apart."""
    cuts: bool = True
    """Whether a crash may also come between two actions."""
    monitored: bool = True
    """Whether the guarantees' monitors watch. Their memories multiply the states."""
    default: bool = True
    states: int = 0
    transitions: int = 0

    @property
    def terms(self) -> Terms:
        return Terms(self.features)

    def assumptions(self) -> list[str]:
        """What the scope leaves out, in words."""
        kinds = {*self.kinds, *map(type, self.events)}
        kinds |= {e.Mark} if self.standings else set()
        kinds |= {m.Reported} if self.reports else set()
        names = ", ".join(sorted(kind.__name__ for kind in kinds))
        slots = f"A task is at most {_count(self.behind, 'slot')} behind."
        said = [
            f"Besides answers, completions, restarts and polling, the events are: {names}.",
            slots if self.clock.onward(self.clock.stops[0]) else "No slot passes.",
            f"Calls whose effect and answer are separate events: {_listed(self.apart)}.",
            f"Calls that succeed at once: {_listed(self.prompt)}.",
            f"At most {_count(self.stale, 'call')} that no run waits for can stay in flight."
            if self.stale
            else "A call that no run waits for ends before anything else happens.",
            "A notice that may be left out is sent before the task's next run, or not at all.",
        ]
        if not self.monitored:
            said.append("Only the invariants are checked, and not the eight guarantees.")
        if self.standings:
            said.append(f"A conversation can become: {', '.join(self.standings)}.")
        if "durable-notices" in self.features:
            said.append(
                f"One notice is in flight at a time, and {self.notices} can stay undelivered."
            )
        if "notify" not in self.prompt and not self.hangs:
            said.append("The channel answers within the retry period.")
        return said


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _listed(kinds: frozenset[m.CallKind]) -> str:
    return ", ".join(sorted(kinds)) or "none"


def pause(terms: Terms) -> e.Wait:
    """The short wait, after which the scheduler has no excuse."""
    return e.Wait(max(terms.poll, terms.retry))


def clearing(scope: Scope, world: World, outlines: tuple[Outline, ...]) -> list[e.Event]:
    """What the world must do first because more is in flight than the scope allows."""
    calls = list(_addressed(world))
    for pending, address in calls:
        if pending.call.kind in scope.prompt:
            return [e.Effect(*address) if pending.orphan else e.Answer(*address)]
    stale = [(pending, address) for pending, address in calls if is_stale(pending, outlines)]
    if len(stale) > scope.stale:
        return [event for each in stale for event in _on_call(scope, *each)]
    durable = "durable-notices" in world.terms.features
    if durable and any(each.owing > scope.notices for each in outlines):
        answers = [e.Answer(*address) for each, address in calls if each.call.kind == "notify"]
        return [*answers] or [pause(world.terms) if world.scheduler == "alive" else e.Boot()]
    return []


def menu(scope: Scope, world: World, outlines: tuple[Outline, ...]) -> list[e.Event]:
    """The events to try when the scheduler is at rest. The world refuses those that cannot be."""
    return clearing(scope, world, outlines) or list(_free(scope, world, outlines))


def _free(scope: Scope, world: World, outlines: tuple[Outline, ...]) -> Iterator[e.Event]:
    for each in _addressed(world):
        yield from _on_call(scope, *each)
    if world.scheduler != "alive":
        yield e.Boot()
    elif scope.hangs or not world.notifying:
        yield pause(world.terms)
    yield from _on_clock(scope, world, outlines)
    for conversation in world.conversations:
        yield from _on_conversation(scope, conversation)
    present = {each.task for each in outlines if each.present}
    for event in scope.events:
        if event != world.settings and (not isinstance(event, m.Command) or event.task in present):
            yield event
    for task in outlines:
        if task.present:
            yield from _reports(scope, task)


Address = tuple[str, m.CallKind, int]


def _addressed(world: World) -> Iterator[tuple[Pending, Address]]:
    """In an order that does not depend on which task or kind of call came first."""
    calls = sorted(world.calls, key=lambda each: (each.call.task, each.call.kind))
    for place, pending in enumerate(calls):
        task, kind = pending.call.task, pending.call.kind
        newer = sum((p.call.task, p.call.kind) == (task, kind) for p in calls[place + 1 :])
        yield pending, (task, kind, newer)


def _on_call(scope: Scope, pending: Pending, address: Address) -> Iterator[e.Event]:
    if not pending.orphan:
        yield e.Answer(*address)
    if pending.orphan or pending.call.kind in scope.apart:
        yield e.Effect(*address)
    if pending.orphan or e.Fail in scope.kinds:
        yield e.Fail(*address)
    if not pending.orphan and e.Fail in scope.kinds:
        yield e.Fail(*address, busy=True)
    if e.Lose in scope.kinds:
        yield e.Lose(*address)


def _on_clock(scope: Scope, world: World, outlines: tuple[Outline, ...]) -> Iterator[e.Event]:
    clock, now = scope.clock, world.now
    then = clock.onward(now)
    if then and all(each.behind(then) <= scope.behind for each in outlines):
        yield e.Wait(then - now)
    if e.SetClock in scope.kinds:
        # By one period, over a slot that has just run. This keeps the clock from sinking for ever.
        back = clock.stop(now) + clock.shift(now) - clock.period
        if all(back < max(each.ran, default=0) <= now for each in outlines):
            yield e.SetClock(back)


def _on_conversation(scope: Scope, conversation: Conversation) -> Iterator[e.Event]:
    id = conversation.id
    for turn in conversation.turns:
        yield e.Complete(id, turn.id)
        if turn.state == "running" and turn.run:
            yield e.Complete(id, turn.id, ok=False)
    if e.EndTurn in scope.kinds and conversation.busy:
        yield from (e.EndTurn(id), e.EndTurn(id, ok=False))
    yield from (kind(id) for kind in (e.UserTurn, e.Regroup) if kind in scope.kinds)
    yield from (e.Mark(id, standing) for standing in scope.standings)


def _reports(scope: Scope, task: Outline) -> Iterator[e.Event]:
    """Each report under the right names, and one each under an old run's and from elsewhere."""
    if not (scope.reports and task.conversations and task.runs):
        return
    run, here = task.runs[0], task.conversations[-1]
    for key, complete in scope.reports:
        yield m.Reported(task.task, run, here, key, f"It is {key}.", complete)
    yield m.Reported(task.task, label(task.task, run, -1), here, "stale", "Old news.")
    yield m.Reported(task.task, run, "elsewhere", "foreign", "Other news.")
