"""Make states equal that have the same future, so that endless histories have few states.

    names     Conversations, turns, runs and calls are renumbered.
    history   Conversations, turns, records and notices that nothing refers to are dropped.
    time      The clock is taken back by whole periods and to its stop, and anchors to their slots.
    detail    Fields are cleared that no rule or guarantee will read again.

The world is reduced first, from the tasks' outlines alone. That gives the renaming for the tasks.
"""

from collections.abc import Iterator
from typing import Any

from attrs import evolve, frozen

from samethread_conformance.checker.scope import Scope
from samethread_conformance.checker.state import Outline, Part, State, is_stale, outline
from samethread_model import actions as a
from samethread_model import events as e
from samethread_model import messages as m
from samethread_model.guarantees.onlooker import Attempt, Seen
from samethread_model.rules import DUE_RUNS_ONCE
from samethread_model.schedules import DAY, MINUTE, Every, slots
from samethread_model.state import Notice, Run, Saved, Task
from samethread_model.world import Conversation, Pending, Turn, World

LONG = 10 * MINUTE
"""A deadline that is further off than this is never reached by polling alone."""


@frozen(cache_hash=True)
class Renaming:
    """Pairs of an old name and a new one."""

    conversations: tuple[tuple[str, str], ...]
    turns: tuple[tuple[tuple[str, str], str], ...]
    calls: tuple[tuple[tuple[str, int], int], ...]
    shift: int
    now: int


def run_names(task: Outline) -> dict[str, str]:
    """The latest run is number 1. Number 0 stands for all that nothing waits for."""
    return {run: f"{task.task}#{1 if age == 0 else -age}" for age, run in enumerate(task.runs)}


def _notice_id(run: str | None) -> str:
    return f"notice of {run}"


class Reduction:
    def __init__(self, scope: Scope, exact_citations: bool = False) -> None:
        """`exact_citations` keeps the fields that decide only which rule a guard names."""
        self.scope, self.exact_citations = scope, exact_citations
        self.groups = e.Regroup in scope.kinds

    def __call__(self, state: State) -> State:
        deadlines = "deadlines" in state.world.terms.features
        outlines = tuple(outline(part, deadlines) for part in state.parts)
        world, renaming = self.world(state.world, outlines)
        return State(world, tuple(self.part(part, renaming) for part in state.parts))

    # The world.

    def world(self, world: World, outlines: tuple[Outline, ...]) -> tuple[World, Renaming]:
        calls = sorted(world.calls, key=lambda each: (each.call.task, each.call.kind))
        calls = [
            _spent(each) if each.result and is_stale(each, outlines) else each for each in calls
        ]
        names = _conversation_names(world, outlines, calls)
        runs = {old: new for task in outlines for old, new in run_names(task).items()}
        open_runs = {task.runs[0] for task in outlines if task.asked and task.runs}
        named = {turn for pending in calls for turn in _turns_named(pending)}
        turns: dict[tuple[str, str], str] = {}
        conversations = []
        for old, new in names.items():
            if found := world.find(old):
                kept = []
                for number, turn in enumerate(self._turns(found, open_runs, named), 1):
                    turns[old, turn.id] = f"t{number}"
                    run = runs[turn.run] if turn.run in open_runs else turn.run and "earlier"
                    kept.append(Turn(f"t{number}", run, turn.state))
                group = found.group if self.groups else None
                conversations.append(
                    Conversation(new, "", found.model, None, group, found.standing, tuple(kept))
                )
        ids: dict[tuple[str, int], int] = {}
        for pending in calls:
            if not pending.orphan:
                task = pending.call.task
                ids[task, pending.call.id] = 1 + sum(owner == task for owner, _ in ids)
        starts = {run: runs[run] for run in open_runs}
        polled = world.polled and _polling_binds(world, outlines)
        now = self.scope.clock.stop(world.now)
        reduced = World(
            terms=world.terms,
            now=now,
            scheduler=world.scheduler,
            runtime_up=world.runtime_up,
            settings=world.settings,
            conversations=tuple(conversations),
            calls=tuple(self._call(each, ids, names, turns, runs, starts) for each in calls),
            runs=frozenset(runs[task.runs[0]] for task in outlines if task.runs),
            engaged=polled and world.engaged,
            polled=polled,
            backoff=world.backoff and "durable-notices" in self.scope.features,
        )
        shift = self.scope.clock.shift(world.now)
        return reduced, Renaming(
            tuple(names.items()), tuple(turns.items()), tuple(ids.items()), shift, now
        )

    def _turns(
        self, found: Conversation, open_runs: set[str], named: set[tuple[str, str]]
    ) -> list[Turn]:
        live = [
            turn
            for turn in found.turns
            if turn.state == "running" or turn.run in open_runs or (found.id, turn.id) in named
        ]
        if not self.scope.history:
            return live
        old = [turn for turn in found.turns if turn not in live and turn.state != "cut"]
        kept = live + old[-self.scope.history :]
        return [turn for turn in found.turns if turn in kept]

    def _call(
        self,
        pending: Pending,
        ids: dict[tuple[str, int], int],
        names: dict[str, str],
        turns: dict[tuple[str, str], str],
        runs: dict[str, str],
        starts: dict[str, str],
    ) -> Pending:
        """A call keeps only what its effect and its answer depend on."""
        call, value = pending.call, pending.value
        changes: dict[str, Any] = {"id": 0 if pending.orphan else ids[call.task, call.id]}
        match call:
            case a.Create():
                changes |= {"title": "", "tools": None, "group": call.group and self.groups}
                value = value and names[value]
            case a.Notify():
                run = call.run and runs.get(call.run, "earlier")
                changes |= {"run": run, "notice": _notice_id(run), "replaced": None}
                value = value and _notice_id(run)
            case a.Resume():
                changes["tools"] = None
            case a.Start():
                changes |= {"run": starts.get(call.run, "earlier"), "text": ""}
                value = value and turns[call.conversation, value]
            case a.Interrupt() if call.turn:
                changes["turn"] = turns.get((call.conversation, call.turn), "none")
        if not isinstance(call, a.Create | a.Notify):
            changes["conversation"] = names.get(call.conversation, "")
        return Pending(evolve(call, **changes), pending.result, value, pending.orphan)

    # A task.

    def part(self, part: Part, renaming: Renaming) -> Part:
        runs = run_names(outline(part, False))
        task = self.task(part.task, renaming, runs)
        return Part(task, self._seen(part.seen, task.saved, renaming, runs))

    def task(self, task: Task, renaming: Renaming, runs: dict[str, str]) -> Task:
        run = task.run and self._run(task.run, task.saved, renaming)
        return Task(self._saved(task.saved, renaming, runs), run)

    def _saved(self, saved: Saved, renaming: Renaming, runs: dict[str, str]) -> Saved:
        names, spec = dict(renaming.conversations), saved.spec
        anchor, ran = self._timetable(spec, saved.set_at, saved.anchor, saved.ran, renaming)
        if not saved.enabled:
            anchor = max(anchor, self._slots(spec, saved.set_at, renaming.now)[-2:][0])
        optional = (each for each in saved.optional if each.run in (saved.run, None))
        return evolve(
            saved,
            binding=saved.binding and names[saved.binding],
            run=saved.run and runs[saved.run],
            set_at=saved.set_at if isinstance(spec.schedule, Every) else 0,
            anchor=anchor,
            ran=frozenset(slot for slot in ran if self._may_recur(slot, anchor, renaming.now)),
            counted=saved.counted if self.exact_citations else DUE_RUNS_ONCE,
            fresh=saved.fresh and self.exact_citations,
            owing=tuple(_notice(each, runs) for each in saved.owing),
            optional=tuple(_notice(each, runs) for each in optional),
            replaced=saved.replaced and "replaced",
            ledger=self._ledger(saved, runs) if "ledger" in self.scope.features else (),
            failures=min(saved.failures, spec.pause_after or 0),
        )

    def _slots(self, spec: m.Spec, set_at: int, until: int) -> tuple[int, ...]:
        """An instant before all that matter, then the slots up to this one."""
        dawn = self.scope.clock.stops[0] - (self.scope.behind + 2) * DAY
        return dawn, *slots(spec.schedule, set_at, dawn, until)

    def _timetable(
        self, spec: m.Spec, set_at: int, anchor: int, ran: frozenset[int], renaming: Renaming
    ) -> tuple[int, list[int]]:
        shift = renaming.shift
        return self._slots(spec, set_at, anchor - shift)[-1], [slot - shift for slot in ran]

    def _may_recur(self, slot: int, anchor: int, now: int) -> bool:
        """Whether a slot that has run could look due again."""
        clock = self.scope.clock
        return slot > anchor or (e.SetClock in self.scope.kinds and slot > now - clock.period)

    def _ledger(self, saved: Saved, runs: dict[str, str]) -> tuple[a.Ran | a.Missed, ...]:
        records = list(saved.ledger)
        old = [place for place, each in enumerate(records) if not _is_open(each)]
        dropped = old[: max(0, len(old) - self.scope.history)]
        return tuple(
            a.Missed(0, 0, each.count)
            if isinstance(each, a.Missed)
            else a.Ran(runs.get(each.run, "earlier"), None, None, None, 0, None, each.status)
            for place, each in enumerate(records)
            if place not in dropped
        )

    def _run(self, run: Run, saved: Saved, renaming: Renaming) -> Run:
        turns, ids = _turns_in(run.conversation, renaming), _calls_of(saved.id, renaming)
        settled = run.asked and run.grouped == run.created
        return evolve(
            run,
            conversation=dict(renaming.conversations).get(run.conversation or ""),
            awaits=ids.get(run.awaits),
            grouping=None if run.asked else ids.get(run.grouping),
            looked=run.looked and not (run.asked or run.created),
            created=run.created and not settled,
            grouped=run.grouped and not settled,
            turn=turns.get(run.turn or ""),
            early=frozenset((turns[turn], ok) for turn, ok in run.early if turn in turns),
            left=DAY * 30 if run.left > LONG else run.left,
        )

    def _seen(self, seen: Seen, saved: Saved, renaming: Renaming, runs: dict[str, str]) -> Seen:
        """Permissions that the scheduler has dropped go too. That makes guarantees stricter."""
        since, ran = self._timetable(seen.spec, seen.set_at, seen.since, seen.ran, renaming)
        since = since if saved.enabled else renaming.now
        sendable = {notice.run for notice in saved.owing + saved.optional}
        news = []
        for each in seen.news:
            run = each.run and runs.get(each.run, "earlier")
            if each.owed or run in sendable:
                news.append(evolve(each, run=run, id=each.id and _notice_id(run)))
        return evolve(
            seen,
            set_at=seen.set_at if isinstance(seen.spec.schedule, Every) else 0,
            since=since,
            ran=frozenset(slot for slot in ran if self._may_recur(slot, since, renaming.now)),
            wanted="no" if seen.wanted == "maybe" and not saved.requested else seen.wanted,
            home=seen.home and dict(renaming.conversations)[seen.home],
            run=seen.run and _attempt(seen.run, seen.task, renaming, runs),
            news=tuple(news),
        )


def _attempt(run: Attempt, task: str, renaming: Renaming, runs: dict[str, str]) -> Attempt:
    names, turns = dict(renaming.conversations), _turns_in(run.asked, renaming)
    settled = run.asked is not None and run.grouped == (run.made is not None)
    ended = run.ended & {run.receipt} if run.receipt else run.ended
    return evolve(
        run,
        awaits=_calls_of(task, renaming).get(run.awaits),
        creates=run.creates and not settled,
        made=None if settled else names.get(run.made or ""),
        grouped=run.grouped and not settled,
        resumed=run.resumed and not settled,
        asked=names.get(run.asked or ""),
        receipt=turns.get(run.receipt or ""),
        ended=frozenset(turns[turn] for turn in ended if turn in turns),
        report=run.report and evolve(run.report, run=runs[run.report.run]),
    )


def _spent(pending: Pending) -> Pending:
    """A call that has had its effect, and whose answer no run waits for, refers to nothing."""
    call = pending.call
    changes: dict[str, Any] = (
        {"model": None} if isinstance(call, a.Create) else {"conversation": ""}
    )
    return Pending(evolve(call, **changes), "ok" if pending.result == "ok" else "failed")


def _conversation_names(
    world: World, outlines: tuple[Outline, ...], calls: list[Pending]
) -> dict[str, str]:
    """Those that the setup made keep their names, and those that calls made are numbered."""
    given = [each.id for each in world.conversations if not _is_made(each.id)]
    used = [name for task in outlines for name in task.conversations]
    for pending in calls:
        if isinstance(pending.call, a.Create):
            used += [pending.value] if pending.value else []
        elif not isinstance(pending.call, a.Notify):
            used.append(pending.call.conversation)
    made = dict.fromkeys(filter(_is_made, used))
    kept = {name: name for name in given + used if name and name not in made}
    return kept | {name: f"c{number}" for number, name in enumerate(made, 1)}


def _is_made(conversation: str) -> bool:
    return conversation[1:].isdigit()


def _turns_named(pending: Pending) -> Iterator[tuple[str, str]]:
    match pending.call:
        case a.Start(conversation=conversation) if pending.value:
            yield conversation, pending.value
        case a.Interrupt(conversation=conversation, turn=str(turn)):
            yield conversation, turn


def _polling_binds(world: World, outlines: tuple[Outline, ...]) -> bool:
    """Whether a task can owe anything because a polling period has passed."""
    waiting = any(task.requested or task.behind(world.now) for task in outlines)
    return (waiting and not world.engaged) or any(task.expired for task in outlines)


def _turns_in(conversation: str | None, renaming: Renaming) -> dict[str, str]:
    return {old: new for (where, old), new in renaming.turns if where == conversation}


def _calls_of(task: str, renaming: Renaming) -> dict[int | None, int]:
    return {old: new for (owner, old), new in renaming.calls if owner == task}


def _notice(notice: Notice, runs: dict[str, str]) -> Notice:
    run = notice.run and runs[notice.run]
    replaced = notice.replaced and "replaced"
    return Notice(notice.rule, run, notice.outcome, replaced, notice.id and _notice_id(run))


def _is_open(record: a.Ran | a.Missed) -> bool:
    return isinstance(record, a.Ran) and record.status == "running"
