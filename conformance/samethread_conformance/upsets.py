"""What can befall a task. Each upset plays a few events, chosen by dice; the first choice is the
mildest, so that shrinking the dice simplifies the story. Impossible events are passed over."""

import time
from collections.abc import Callable

from attrs import evolve

from samethread_conformance.dice import CHAT, Dice, any_spec
from samethread_conformance.player import Phase, Player
from samethread_conformance.subject import PowerCut
from samethread_model import events as e
from samethread_model import messages as m
from samethread_model.rules import Feature
from samethread_model.schedules import (
    DAY,
    HOUR,
    MINUTE,
    Daily,
    slots,
)

INELIGIBLE: tuple[e.Standing, ...] = ("archived", "deleted", "child")
PROSE = 'The work is complete. {"result": "done", "key": "Z", "complete": true}'


Upset = Callable[[Player, str, Dice], object]
UPSETS: dict[str, tuple[Upset, Feature, int]] = {}


def upset(feature: Feature = "core", weight: int = 1) -> Callable[[Upset], Upset]:
    def register(function: Upset) -> Upset:
        UPSETS[function.__name__] = function, feature, weight
        return function

    return register


# The scheduler and its runtime.


@upset(weight=3)
def crash(p: Player, task: str, dice: Dice) -> None:
    p.play(m.Crash())
    if dice.one_in(3):
        time_passes(p, task, dice)
    if dice.one_in(3):
        call_takes_effect(p, task, dice)
    if dice.one_in(6):
        p.play(PowerCut(dice.pick(1, 2), dice.one_in(2)))
        p.play(e.Boot())
    p.play(e.Boot())


@upset(weight=6)
def power_cut(p: Player, task: str, dice: Dice) -> None:
    if p.play(PowerCut(dice.pick(1, 1, 1, 1, 2), dice.one_in(2))):
        if dice.one_in(4):
            dice.pick(time_passes, toggle, edit, runtime_stops, any_call_ends, cancel, reset)(
                p, task, dice
            )
        else:
            p.play(p.next_move(task) or m.RunNow(task))
        p.play(e.Boot())


@upset(weight=2)
def runtime_stops(p: Player, task: str, dice: Dice) -> None:
    p.play(m.RuntimeStopped())
    if dice.one_in(2):
        p.play(m.RuntimeStarted())


@upset(weight=2)
def settings_change(p: Player, task: str, dice: Dice) -> None:
    p.play(m.Settings(dice.pick("m2", "m3", "m1"), dice.pick("s2", "s3", "s1")))


# Calls.


@upset(weight=5)
def call_fails(p: Player, task: str, dice: Dice) -> None:
    if awaited := p.awaited(task):
        kind, older = awaited[0].call.kind, awaited[1]
        if kind == "create" and dice.one_in(3):
            p.play(e.Effect(task, kind, older))
        p.play(e.Fail(task, kind, older, busy=kind in ("resume", "start") and dice.one_in(4)))


@upset()
def call_takes_effect(p: Player, task: str, dice: Dice) -> None:
    if calls := [(pending, older) for pending, older in p.pending(task) if not pending.result]:
        pending, older = dice.among(calls)
        p.play(e.Effect(task, pending.call.kind, older))


@upset(weight=5)
def any_call_ends(p: Player, task: str, dice: Dice) -> None:
    """Perhaps one of a run that is long over."""
    if calls := p.pending(task):
        pending, older = dice.among(calls[::-1])
        kind = e.Fail if dice.one_in(2) else e.Effect if pending.orphan else e.Answer
        p.play(kind(task, pending.call.kind, older))


@upset("lost-receipts", weight=2)
def receipt_is_lost(p: Player, task: str, dice: Dice) -> None:
    if p.phase(task) == "begun" or p.drive(task, "start"):
        p.play(e.Lose(task, "start"))


@upset("durable-notices", weight=2)
def channel_fails(p: Player, task: str, dice: Dice) -> None:
    p.finish(task)
    for _ in range(dice.pick(1, 2)):
        if p.play(e.Fail(task, "notify")) and dice.one_in(2):
            p.play(e.Wait(p.session.world.terms.retry))


# Conversations.


@upset(weight=4)
def conversation_changes(p: Player, task: str, dice: Dice) -> None:
    found = p.session.world.find(p.conversation(task) or "")
    if found:
        p.play(e.Mark(found.id, dice.among(INELIGIBLE) if found.standing == "active" else "active"))


@upset()
def user_arranges(p: Player, task: str, dice: Dice) -> None:
    p.play(e.Look(CHAT) if dice.one_in(2) else e.Regroup(p.conversation(task) or CHAT))


@upset(weight=3)
def user_talks(p: Player, task: str, dice: Dice) -> None:
    conversation = p.conversation(task) or CHAT
    if p.play(e.UserTurn(conversation)) and dice.one_in(3):
        p.play(e.EndTurn(conversation, not dice.one_in(3)))


@upset(weight=2)
def turn_ends_unannounced(p: Player, task: str, dice: Dice) -> None:
    p.play(e.EndTurn(p.conversation(task) or CHAT, not dice.one_in(3)))


@upset(weight=5)
def completion_arrives(p: Player, task: str, dice: Dice) -> None:
    """Of any turn in the task's conversation: so early, late, repeated or the user's."""
    found = p.session.world.find(p.conversation(task) or CHAT)
    if found and found.turns:
        turn = dice.among(found.turns[::-1][:3])
        p.play(e.Complete(found.id, turn.id, not dice.one_in(3), dice.pick("", PROSE)))


@upset(weight=3)
def completion_overtakes_receipt(p: Player, task: str, dice: Dice) -> None:
    if p.drive(task, "begun") and (awaited := p.awaited(task)) and (turn := awaited[0].value):
        conversation = p.conversation(task) or CHAT
        if dice.one_in(2):
            p.play(p.report(task))
        p.play(e.Complete(conversation, turn, not dice.one_in(3)))
        if dice.one_in(2):
            p.play(e.UserTurn(conversation))
            completion_arrives(p, task, dice)


@upset(weight=2)
def later_turn_completes_first(p: Player, task: str, dice: Dice) -> None:
    """The run's turn ends unannounced, and the user's next turn is announced before it."""
    conversation = p.drive(task, "running") and p.conversation(task)
    if conversation and p.play(e.EndTurn(conversation, not dice.one_in(3))):
        p.play(e.UserTurn(conversation))
        completion_arrives(p, task, dice)


@upset(weight=2)
def twin_turn_completes(p: Player, task: str, dice: Dice) -> None:
    """A turn with the same id as the run's own, in another conversation."""
    own = p.session.world.find(p.conversation(task) or CHAT)
    if own and 0 < len(own.turns) <= 6:
        p.play(e.NewConversation("other"))
        while (other := p.session.world.find("other")) and len(other.turns) < len(own.turns):
            p.play(e.EndTurn("other"))
            if not p.play(e.UserTurn("other")):
                break
        p.play(e.Complete("other", own.turns[-1].id, not dice.one_in(2)))


_REPORTING: tuple[Phase | None, ...] = (None, "start", "begun", "running", "running")


@upset("follow-up", weight=4)
def agent_reports(p: Player, task: str, dice: Dice) -> None:
    """Rightly, or for a stale, foreign or made-up run, or in the wrong conversation."""
    if phase := dice.among(_REPORTING):
        p.drive(task, phase)
    report, runs = p.report(task, dice.pick("A", "B"), dice.one_in(3)), p.session.labels.runs_of
    other = dice.among(list(p.session.views) or [task])
    p.play(
        dice.pick(
            report,
            report,
            report,
            evolve(report, run=[f"{task}#0", f"{task}#0", *runs[task]][-2]),
            evolve(report, run=f"{task}#0"),
            evolve(report, conversation="other"),
            evolve(p.report(other), conversation=report.conversation),
        )
    )
    if dice.one_in(3):
        p.play(p.report(task, dice.pick("B", "A"), dice.one_in(3)))


# The clock.


@upset(weight=4)
def time_passes(p: Player, task: str, dice: Dice) -> None:
    now, slot = p.session.world.now, p.next_slot(task)
    late = dice.pick(0, 0, -1, HOUR, 12 * HOUR, 12 * HOUR + 1, 13 * HOUR, 3 * DAY)
    p.wait_until(now if slot is None or dice.one_in(4) else slot + late)


@upset(weight=3)
def slot_waits(p: Player, task: str, dice: Dice) -> None:
    """A slot passes during a run, and the user acts before it can start."""
    if p.run(task) and (slot := p.next_slot(task)) and p.wait_until(slot):
        _command(p, task, dice, m.Enable, m.Enable, m.Disable, m.RunNow)
        p.finish(task)
        p.poll()


@upset("calendar", weight=2)
def clock_jumps(p: Player, task: str, dice: Dice) -> None:
    p.play(
        e.SetClock(p.session.world.now + dice.pick(2 * HOUR, -2 * HOUR, DAY, -DAY, -60, 3 * DAY))
    )
    if dice.one_in(2):
        p.poll()


@upset("calendar", weight=2)
def clock_returns(p: Player, task: str, dice: Dice) -> None:
    """Slots run or are missed, and then come round again, alone or among others."""
    was, ahead = p.session.world.now, _next_slots(p, task, 5)
    if not ahead:
        return
    for slot in dice.pick(ahead[:1], ahead[1:2], ahead[2:3], ahead[1:3], ahead[1:4:2]):
        p.finish(task)
        p.wait_until(slot)
    p.finish(task)
    p.play(e.SetClock(was))
    if dice.pick(True, True, True, False):
        p.play(m.Disable(task))
        p.play(m.Enable(task))
    p.wait_until(dice.among(ahead))
    p.play(m.History(task))


def _next_slots(p: Player, task: str, most: int) -> list[int]:
    saved, now = p.saved(task), p.session.world.now
    near = slots(saved.spec.schedule, saved.set_at, now, now + 3 * HOUR)
    if len(near) >= most:
        return list(near[:most])
    return list(slots(saved.spec.schedule, saved.set_at, now, now + most * DAY)[:most])


# The user's commands.


def _command(p: Player, task: str, dice: Dice, *kinds: Callable[[str], m.Command]) -> None:
    p.play(dice.among(kinds)(task))


@upset(weight=3)
def toggle(p: Player, task: str, dice: Dice) -> None:
    """Perhaps with a slot passing in between."""
    _command(p, task, dice, m.Disable, m.Disable, m.Enable)
    if not dice.one_in(3):
        if dice.one_in(2):
            p.finish(task)
        time_passes(p, task, dice)
        _command(p, task, dice, m.Enable, m.Enable, m.Disable)
        p.poll()


@upset(weight=2)
def run_now(p: Player, task: str, dice: Dice) -> None:
    p.play(m.RunNow(dice.among([task, task, *p.session.views])))


@upset("management", weight=4)
def edit(p: Player, task: str, dice: Dice) -> None:
    if "management" not in p.session.features:
        return
    if dice.one_in(2):
        p.finish(task)
        p.play(e.Wait(10 * MINUTE))
    old, new = p.saved(task).spec, any_spec(p, task, dice)
    just_past = time.strftime("%H:%M", time.gmtime(p.session.world.now - MINUTE))
    spec = dice.pick(
        evolve(old, name=f"{task} anew", prompt=f"Do the {task} anew."),
        evolve(old, schedule=new.schedule),
        evolve(old, schedule=Daily(just_past)),
        evolve(old, workspace="elsewhere"),
        evolve(old, target=None if old.target else CHAT),
        evolve(old, target=new.target, stop_when=new.stop_when, policy=new.policy),
        evolve(old, pause_after=new.pause_after, timeout=new.timeout),
    )
    if p.play(m.Edit(task, spec)) and dice.one_in(2):
        p.poll()


@upset("management", weight=2)
def reset(p: Player, task: str, dice: Dice) -> None:
    p.play(m.Remove(task) if dice.one_in(3) else m.Reset(task))


@upset("management", weight=2)
def home_changes(p: Player, task: str, dice: Dice) -> None:
    """The next ordinary restart brings the usual one back."""
    p.finish(task)
    p.play(m.Crash())
    p.play(e.Boot("h2"))
    p.play(m.RunNow(task))
    if dice.one_in(2):
        p.finish(task)
        p.play(m.Crash())


@upset("deadlines", weight=3)
def cancel(p: Player, task: str, dice: Dice) -> None:
    p.play(m.Cancel(task))
    if dice.one_in(2):
        deadline_nears(p, task, dice)


@upset("deadlines", weight=3)
def deadline_nears(p: Player, task: str, dice: Dice) -> None:
    """Time runs up to the timeout or the end of the grace, or to just before."""
    for _ in range(dice.pick(1, 2)):
        if (run := p.run(task)) and run.left < DAY:
            p.wait_until(p.session.world.now + run.left - dice.pick(0, 0, 1))


@upset("ledger")
def read_history(p: Player, task: str, dice: Dice) -> None:
    p.play(m.History(task))
