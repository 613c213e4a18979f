"""What the kit accepts in an event that somebody wrote. The model assumes well-formed events, and
its calendar takes time in proportion to the time that passes."""

from zoneinfo import ZoneInfo

from samethread_conformance.codec import Malformed
from samethread_model import events as e
from samethread_model import messages as m
from samethread_model.schedules import DAY, Every, Once, Schedule, pattern

LONGEST_WAIT = 400 * DAY
FIRST_INSTANT, LAST_INSTANT = 946_684_800, 2_208_988_800


def check(event: object) -> None:
    match event:
        case e.Wait(seconds) if not 0 < seconds <= LONGEST_WAIT:
            raise Malformed("a wait is at least a second and at most 400 days")
        case e.SetClock(to) if not FIRST_INSTANT <= to < LAST_INSTANT:
            raise Malformed("the clock can be set within the years 2000 to 2039")
        case m.Add(spec=spec) | m.Edit(spec=spec) | m.OldRecord(spec=spec):
            _check_schedule(spec.schedule)


def _check_schedule(schedule: Schedule) -> None:
    if isinstance(schedule, Every):
        if schedule.minutes < 5:
            raise Malformed("an interval is 5 minutes or more")
    elif not isinstance(schedule, Once):
        try:
            ZoneInfo(schedule.zone)
            pattern(schedule)
        except (LookupError, ValueError, OSError) as error:
            raise Malformed(f"{schedule!r:.200} is not a schedule: {error!s:.100}") from None
