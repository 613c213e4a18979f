"""Stretches of a task's life, which the state machine and the walk both play.

Single random events seldom get a run as far as its receipt. An episode drives a run to a chosen
phase first, and only then lets things go wrong.
"""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Literal, get_args

from attrs import evolve

from samethread_conformance.dice import BY_THE_CALENDAR, CHAT, Dice, any_spec
from samethread_conformance.player import Phase, Player
from samethread_conformance.subject import PowerCut
from samethread_conformance.upsets import (
    INELIGIBLE,
    UPSETS,
    call_fails,
    edit,
    power_cut,
    time_passes,
)
from samethread_model import events as e
from samethread_model import messages as m
from samethread_model.rules import Feature
from samethread_model.schedules import HOUR, MINUTE, Cron, Daily, Every, Schedule

NAMES = ("digest", "review", "watch", "audit", "backup", "triage")
AT_ONCE = 4
PHASES: tuple[Phase, ...] = get_args(Phase)
Upsets = Sequence[tuple[str, bytes]]

_FRIDAY = int(datetime(2026, 7, 31, 20, 0, tzinfo=UTC).timestamp())
"""The end of a week and of a month."""

# When a zone's clock changes, and a time of day that the change skips or repeats.
_CHANGES = [
    (datetime(2026, 3, 8, 7, 0, tzinfo=UTC), "America/New_York", "02:30"),
    (datetime(2026, 11, 1, 6, 0, tzinfo=UTC), "America/New_York", "01:30"),
    (datetime(2026, 10, 3, 15, 30, tzinfo=UTC), "Australia/Lord_Howe", "02:00"),
    (datetime(2026, 4, 5, 3, 0, tzinfo=UTC), "America/Santiago", "23:30"),
]


def upset_names(features: Collection[Feature]) -> list[str]:
    """Each as often as its weight. A few features' upsets together weigh as much as the core's."""
    names: dict[bool, list[str]] = {True: [], False: []}
    for name, (_, feature, weight) in UPSETS.items():
        if feature in features:
            names[feature == "core"] += [name] * weight
    core, others = names[True], names[False]
    return core + others * max(1, len(core) // max(1, len(others)))


def begin(p: Player, dice: Dice, first_task: Dice, old_records: bool = True) -> None:
    p.play(e.NewConversation(CHAT))
    opening = dice.pick("plain", "old", "clock change", "clock change", "weekend", "weekend")
    if opening == "old" and old_records:
        _inherit(p, dice, first_task)
    elif opening == "clock change" and "calendar" in p.session.features:
        _cross_clock_change(p, dice)
    elif opening == "weekend" and "calendar" in p.session.features:
        _cross_weekend(p, dice)
    p.revive()
    add(p, first_task)


def _inherit(p: Player, dice: Dice, specs: Dice) -> None:
    """Old records, with the duplicates that the old way left. Two of them share the newest."""
    for duplicate in ("old1", "old2"):
        p.play(e.NewConversation(duplicate, NAMES[0]))
    for task in NAMES[: dice.pick(1, 2)]:
        spec = evolve(
            any_spec(p, task, specs), schedule=Daily("09:00"), pause_after=None, timeout=None
        )
        statuses: list[Literal["ok", "failed", "running", "missed"]] = [
            "ok",
            "ok",
            "failed",
            "running",
            "missed",
        ]
        old = m.OldRecord(
            task, spec, spec.target or "old2", dice.among(statuses), not dice.one_in(5)
        )
        if dice.one_in(2):
            old = evolve(old, has_mode=True, run=f"{task}#1", turn="t1")
        p.play(evolve(old, key="A", result="an old finding.") if spec.target else old)
    if dice.one_in(4) and p.play(PowerCut(dice.pick(1, 2), dice.one_in(2))):
        p.play(e.Boot())


def _cross_clock_change(p: Player, dice: Dice) -> None:
    change, zone, time = dice.among(_CHANGES)
    p.play(e.SetClock(int(change.timestamp()) - HOUR))
    p.revive()
    fixed, rhythm = NAMES[:2]
    p.play(m.Add(fixed, m.Spec(fixed, f"Do the {fixed}.", Daily(time, zone))))
    lines = "30 * * * *", "*/30 * * * *", f"*/30 {int(time[:2])} * * *"
    rhythms: list[Schedule] = [*(Cron(line, zone) for line in lines), Every(40), Every(40)]
    p.play(m.Add(rhythm, m.Spec(rhythm, f"Do the {rhythm}.", dice.among(rhythms))))
    for _ in range(4):
        p.play(e.Wait(30 * MINUTE))
        _settle(p)
    # Or it would crowd out the rest.
    if not p.play(m.Edit(rhythm, m.Spec(rhythm, f"Do the {rhythm}."))):
        p.play(m.Disable(rhythm))


def _cross_weekend(p: Player, dice: Dice) -> None:
    """Stopping just short of each slot shows any that the scheduler has made up."""
    p.play(e.SetClock(_FRIDAY))
    p.revive()
    for task in NAMES[:2]:
        p.play(m.Add(task, m.Spec(task, f"Do the {task}.", dice.among(BY_THE_CALENDAR))))
    for _ in range(2):
        for slot in sorted(filter(None, map(p.next_slot, p.session.views))):
            p.wait_until(slot - p.session.world.terms.poll)
            p.poll()
            _settle(p)


def _settle(p: Player) -> None:
    for task in p.session.views:
        p.finish(task)
        p.answer_rest(task)


def add(p: Player, dice: Dice) -> None:
    unused = [name for name in NAMES if name not in p.session.tasks]
    if unused and len(p.session.views) < AT_ONCE:
        p.revive()
        spec = any_spec(p, unused[0], dice)
        if dice.one_in(12):
            p.play(PowerCut(1, dice.one_in(2)))
        p.play(m.Add(unused[0], spec))
        p.revive()


def troubled_run(p: Player, dice: Dice, before: Upsets, phase: Phase, during: Upsets) -> None:
    """Things go wrong before a run, and again in one of its phases. It may be left open."""
    if task := _choose(p, dice):
        if phase in ("lookup", "resume") and not p.conversation(task):
            _trigger(p, task, dice)
            p.finish(task)
        if before and not dice.one_in(4):
            p.finish(task)
        if phase == "create" and not p.run(task) and (binding := p.saved(task).binding):
            p.play(e.Mark(binding, dice.among(INELIGIBLE)))
        _upset(p, task, before)
        _trigger(p, task, dice)
        p.drive(task, "start" if phase == "create" and not _will_create(p, task) else phase)
        if dice.one_in(10):  # Each phase ends in a commit, which few other upsets would meet.
            power_cut(p, task, dice)
        _upset(p, task, during)
        if not dice.one_in(4):
            _end(p, task, dice)


def series(p: Player, dice: Dice, runs: Sequence[bytes]) -> None:
    """Runs of one task in a row, for the rules that compare a run with those before it."""
    if task := _choose(p, dice):
        for each in map(Dice, runs):
            fate = each.pick(
                "plain", "plain", "plain", "busy", "busy", "fails", "restart", "replaced"
            )
            if each.one_in(4):
                edit(p, task, each)
            conversation = p.conversation(task) or CHAT
            if fate == "busy":
                p.play(e.UserTurn(conversation))
            elif fate == "restart":
                p.play(m.Crash())
                p.revive()
            elif fate == "replaced" and not p.saved(task).spec.target:
                p.play(e.Mark(conversation, "archived"))
            _trigger(p, task, each)
            if fate == "fails":
                p.drive(task, each.among(PHASES[:4]) if p.conversation(task) else "create")
                call_fails(p, task, each)
            _end(p, task, each)
            p.play(e.EndTurn(conversation))


def meddle(p: Player, dice: Dice, upsets: Upsets) -> None:
    """Things go wrong wherever a task happens to be."""
    if task := _choose(p, dice):
        _upset(p, task, upsets)


def _choose(p: Player, dice: Dice) -> str | None:
    p.revive()
    if not p.session.views:
        add(p, dice)
    if not p.session.views:
        return None
    task = dice.among(list(p.session.views))
    if not p.run(task) and not dice.one_in(4):  # Or most runs would fail for one old reason.
        p.play(e.EndTurn(p.conversation(task) or CHAT))
        p.play(e.Mark(p.saved(task).spec.target or CHAT, "active"))
    return task


def _will_create(p: Player, task: str) -> bool:
    found = p.session.world.find(p.conversation(task) or "")
    return found is None or found.standing != "active"


def _upset(p: Player, task: str, upsets: Upsets) -> None:
    for name, rolls in upsets:
        UPSETS[name][0](p, task, Dice(rolls))
        p.play(e.Boot())


def _trigger(p: Player, task: str, dice: Dice) -> None:
    if p.run(task):
        return
    if not p.saved(task).enabled and not dice.one_in(4):
        p.play(m.Enable(task))
    if dice.one_in(3):
        time_passes(p, task, dice)
    if not p.run(task) and p.play(m.RunNow(task)) and not p.run(task):
        p.poll()


def _end(p: Player, task: str, dice: Dice) -> None:
    key = dice.pick("A", "A", "A", "A", "B", "B", None, None)
    p.finish(task, ok=not dice.one_in(5), key=key, complete=dice.one_in(4))
    if not dice.one_in(5):
        p.answer_rest(task)
