"""What the kit accepts in an event that somebody wrote. The model assumes well-formed events, and
its calendar takes time in proportion to the time that passes."""

from zoneinfo import ZoneInfo

from attrs import asdict

from samethread_conformance.codec import Malformed
from samethread_model import events as e
from samethread_model import messages as m
from samethread_model.policies import Policy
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
            check_schedule(spec.schedule)


def check_policy(policy: Policy) -> None:
    for name, value in asdict(policy).items():
        if isinstance(value, int) and not 0 <= value <= LONGEST_WAIT:
            raise Malformed(f"the policy `{name}` must be from 0 to {LONGEST_WAIT:,}")


def check_zone(zone: str) -> None:
    try:
        ZoneInfo(zone)
    except LookupError, ValueError, OSError:
        raise Malformed(f"{zone!r:.100} is not an IANA zone") from None


def check_schedule(schedule: Schedule, shortest: int = 5) -> None:
    if isinstance(schedule, Every):
        if schedule.minutes < shortest:
            raise Malformed(f"an interval is {shortest} minutes or more")
    elif not isinstance(schedule, Once):
        try:
            ZoneInfo(schedule.zone)
            pattern(schedule)
        except (LookupError, ValueError, OSError) as error:
            raise Malformed(f"{schedule!r:.200} is not a schedule: {error!s:.100}") from None
