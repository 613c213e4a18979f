"""Playing a scenario. The model judges every event, and the scenario adds its own expectations."""

from functools import partial
from typing import Literal

from attrs import evolve, frozen

from samethread_conformance.bench import Bench
from samethread_conformance.failure import Failure
from samethread_conformance.limits import LONGEST_WAIT
from samethread_conformance.player import Player, calm, catch_up
from samethread_conformance.scenario import directions as d
from samethread_conformance.scenario.facts import agrees, observe
from samethread_conformance.scenario.reader import Line, Scenario
from samethread_model import events as e
from samethread_model import messages as m
from samethread_model.schedules import MINUTE

LONGEST_PERIOD = MINUTE
"""Longer polling, retry or grace periods can carry a story past a slot that it did not mean."""


@frozen
class Played:
    scenario: Scenario
    outcome: Literal["passed", "failed", "not applicable"]
    reason: str = ""
    failure: Failure | None = None
    by_model: bool = True
    """False if the model allowed what the scenario did not expect. No replay then shows it."""


class _Stop(Exception):
    def __init__(self, played: Played) -> None:
        self.played = played


def play(bench: Bench, scenario: Scenario) -> Played:
    if lacking := sorted(scenario.features - bench.features):
        return Played(scenario, "not applicable", f"it needs {' and '.join(lacking)}")
    try:
        failure = bench.attempt(partial(perform, scenario))
    except _Stop as stop:
        return stop.played
    if failure:
        return Played(scenario, "failed", f"it broke {failure.rule.name}", failure)
    return Played(scenario, "passed")


def perform(scenario: Scenario, player: Player, calmly: bool = True) -> None:
    for line in scenario.lines:
        if isinstance(line.direction, d.Expect | d.Provided):
            _check(scenario, line, line.direction, player)
        elif not _take(player, line.direction):
            reason = f"line {line.number} cannot happen to this scheduler: {line.text}"
            raise _Stop(Played(scenario, "not applicable", reason))
    if calmly:
        calm(player)


def _take(p: Player, step: d.Direction) -> bool:
    """False if the step cannot happen."""
    world = p.session.world
    if isinstance(step, d.Run | d.Drive | d.Finish | d.WaitForSlot) and (
        step.task not in p.session.tasks
    ):
        return False
    match step:
        case d.Restart():
            return p.play(m.Crash()) and p.play(e.Boot())
        case d.Run(task):
            return _run(p, task)
        case d.Drive(task, until):
            return p.drive(task, until)
        case d.Finish(task, ok, key, complete):
            p.finish(task, ok, key, complete)
            return p.run(task) is None or p.phase(task) != "running"
        case d.Settle():
            if world.scheduler == "alive":
                catch_up(p, evolve(p.session.trace, calm=True))
            return world.scheduler == "alive"
        case d.Poll():
            return p.poll()
        case d.WaitForRetry():
            return p.wait_until(world.now + world.terms.retry)
        case d.WaitForGrace():
            return p.wait_until(world.now + world.terms.grace)
        case d.WaitForSlot(task, late):
            slot = p.next_slot(task)
            return slot is not None and _wait_until(p, slot + late)
        case d.WaitUntil(at):
            return _wait_until(p, at)
    return not isinstance(step, d.Expect | d.Provided) and p.play(step)


def _wait_until(p: Player, at: int) -> bool:
    """A trace with a longer wait could not be read back."""
    return 0 < at - p.session.world.now <= LONGEST_WAIT and p.wait_until(at)


def _run(p: Player, task: str) -> bool:
    runs = p.session.labels.runs_of[task]
    before = len(runs)
    if p.play(m.RunNow(task)) and len(runs) == before:
        p.poll()
    return len(runs) > before


def _check(scenario: Scenario, line: Line, step: d.Expect | d.Provided, player: Player) -> None:
    session, terms = player.session, player.session.world.terms
    seen = {fact: observe(session, step.about, fact) for fact in step.facts}
    wrong = [
        f"{fact}={seen[fact]}" for fact in seen if not agrees(fact, step.facts[fact], seen[fact])
    ]
    if not wrong:
        return
    found = f"{step.about} has {' '.join(wrong)}"
    reason = f"line {line.number} says `{line.text}`, and {found}"
    periods = {"core": terms.poll, "durable-notices": terms.retry, "deadlines": terms.grace}
    if isinstance(step, d.Provided):
        raise _Stop(Played(scenario, "not applicable", reason))
    if any(periods.get(feature, 0) > LONGEST_PERIOD for feature in terms.features):
        reason += f"; the story counts on periods of at most {LONGEST_PERIOD} s"
        raise _Stop(Played(scenario, "not applicable", reason))
    allowed = f"What line {line.number} of {scenario.name} says: {line.text}"
    failure = Failure(scenario.rules[:1], session.trace, (allowed,), found)
    calm(player)  # The model may yet find the breach, and its failure can be replayed.
    raise _Stop(Played(scenario, "failed", reason, failure, by_model=False))
