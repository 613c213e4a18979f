"""`calendar`: any schedule, any downtime, and a clock that jumps. The slots are in `schedules`."""

from collections.abc import Iterator

from samethread_model import actions as a
from samethread_model import rules as r
from samethread_model.core import Core
from samethread_model.rules import Rule
from samethread_model.schedules import Daily, Every, Once, WallClock, matches, pattern
from samethread_model.state import Saved, Task
from samethread_model.world import World


class Calendar(Core):
    def overdue(self, saved: Saved, world: World) -> tuple[int, ...]:
        overdue = super().overdue(saved, world)
        return overdue and tuple(slot for slot in overdue if slot not in saved.ran)

    def do(self, task: Task, action: a.Action, world: World) -> Task:
        after = super().do(task, action, world)
        opens_slot = isinstance(action, a.Open) and not action.manual
        if opens_slot:
            after = after.saving(ran=after.saved.ran | {after.saved.anchor})
            if len(self.overdue(task.saved, world)) > 1:
                after = after.saving(counted=r.NEWEST_SLOT_RUNS)
        if isinstance(task.saved.spec.schedule, Once):
            if isinstance(action, a.Miss):
                after = self.owe(after, r.ONE_OFF_IS_USED_UP, "missed")
            if opens_slot or isinstance(action, a.Miss):
                after = self.disable(after, world)
        return after

    def timing(self, saved: Saved, world: World) -> tuple[Rule, ...]:
        usual = super().timing(saved, world)
        return (*self.particulars(saved, world), *usual) if saved.enabled else usual

    def held_back(self, task: Task, world: World) -> tuple[Rule, ...]:
        saved = task.saved
        waiting = saved.enabled and not self.overdue(saved, world)
        held = tuple(_oddities(saved, world)) if waiting else ()
        return held + super().held_back(task, world)

    def particulars(self, saved: Saved, world: World) -> Iterator[Rule]:
        """Which of this feature's rules bear on the task now."""
        schedule = saved.spec.schedule
        yield from _oddities(saved, world)
        overdue = len(self.overdue(saved, world))
        if overdue > 1 or (not overdue and saved.counted is r.NEWEST_SLOT_RUNS):
            yield r.NEWEST_SLOT_RUNS
        if isinstance(schedule, Every):
            yield r.INTERVALS_KEEP_GRID
        elif isinstance(schedule, Once):
            yield r.ONE_OFF_IS_USED_UP
        elif not isinstance(schedule, Daily) or schedule.zone != "UTC":
            yield r.SLOTS_FOLLOW_SCHEDULE


def _oddities(saved: Saved, world: World) -> Iterator[Rule]:
    """The rules for what the machine's or the zone's clock has done since the anchor."""
    schedule = saved.spec.schedule
    if world.now < saved.anchor or max(saved.ran, default=saved.anchor) > saved.anchor:
        yield r.SET_BACK_CLOCK_WAITS
    if isinstance(schedule, WallClock) and schedule.zone != "UTC":
        since = matches(schedule, saved.anchor, world.now)
        odd = [match for match in since if match.skipped or match.repeated]
        if odd and pattern(schedule).wildcard:
            yield r.WILDCARD_FOLLOWS_CLOCK
        elif odd:
            yield r.SKIPPED_TIME_RUNS_AFTER_GAP if odd[-1].skipped else r.REPEATED_TIME_RUNS_ONCE
