"""What a scheduler chooses for itself: each place where the transitions allow more than one thing.

The kit accepts every choice, and the guarantees are checked over all of them.
"""

from attrs import frozen

from samethread_model import rules as r
from samethread_model.rules import Rule


@frozen
class Freedom:
    name: str
    statement: str
    rules: tuple[Rule, ...]
    """Those that leave it open, and set its bounds."""


FREEDOMS: dict[str, Freedom] = {}


def _free(name: str, statement: str, *rules: Rule) -> None:
    FREEDOMS[name] = Freedom(name, statement, rules)


_free(
    "form-and-storage",
    "The form of ids, the wording of messages and how anything is stored. A title may say more "
    "than the task's name, and a turn's input more than it must hold.",
    r.FIRST_RUN_CREATES,
    r.RUNS_ARE_DISTINCT,
    r.PROMPT_IS_SELF_CONTAINED,
)
_free(
    "when-runs-open",
    "Due tasks open their runs in any order, any number at a time, and on any message. Only this "
    "is owed: when a whole polling period has just passed, and no run was open or opens then, no "
    "task is left with a due slot or a waiting request. A run that waits is not open yet, so a "
    "crash does not make it uncertain.",
    r.DUE_RUNS_ONCE,
    r.CATCH_UP_ONCE,
)
_free(
    "run-now-may-wait",
    'An accepted "run now" may wait as a due slot does, and a restart may forget it. It may be '
    "refused while another task has an open run, or while an earlier request for the same task "
    "waits. Requests that wait together give one run.",
    r.RUN_NOW_KEEPS_SCHEDULE,
)
_free(
    "lookups-are-optional",
    "A run may look its conversation up any number of times before the resume, or not at all, "
    "since a resume also tells whether it is eligible.",
    r.LATER_RUNS_RESUME,
    r.FOLLOW_UP_USES_TARGET,
)
_free(
    "resume-may-name-model",
    "A resume names no model, or the one that the conversation already has.",
    r.RESUME_KEEPS_MODEL,
)
_free(
    "contradicted-lookup",
    "When a lookup has said eligible, and a later answer in the same run says otherwise, an "
    "ordinary task's run either fails or creates a replacement.",
    r.INELIGIBLE_IS_REPLACED,
)
_free(
    "how-to-group",
    "The request for the group is part of the create, or a call of its own. That call comes after "
    "the create's answer, and at the latest in the reaction that requests the turn. If it comes "
    "first, the run may wait for its answer before it goes on, but not before it ends.",
    r.GROUPED_ONCE,
)
_free(
    "runtime-known-down",
    "A run that opens while the runtime is down fails at once, or makes its first call and fails "
    "when that does.",
    r.UNAVAILABLE_IS_NOT_MISSING,
)
_free(
    "reply-to-needless-report",
    "A report that names an ordinary task is accepted or refused. Either way it changes nothing.",
    r.ORDINARY_ALWAYS_NOTIFIES,
)
_free(
    "notices-without-a-store",
    "Without `durable-notices`, an uncertain run gives one notice or none, at once or later. So "
    "does a run whose notice was still unsent at a crash.",
    r.INTERRUPTED_IS_UNCERTAIN,
    r.ORDINARY_ALWAYS_NOTIFIES,
)
_free(
    "busy-follow-up",
    "A follow-up that is refused as busy is disabled or left enabled. A resume that is answered "
    "busy counts as such a refusal or as any other failure.",
    r.BUSY_FOLLOW_UP_YIELDS,
    r.RESUME_FAILURE_IS_REPORTED,
)
_free(
    "notices-may-repeat",
    "Under `durable-notices`, notices go out in any order, and one may be sent again under its id "
    "at any time, also after the channel has accepted it.",
    r.NOTICE_IS_DELIVERED,
)
_free(
    "deadlines-are-polled",
    "A timeout or a grace period that has run out is noticed on any message from then on, and at "
    "the latest when a whole polling period passes. Until then the run goes on as before.",
    r.DEADLINE_ENDS_RUN,
    r.GRACE_ENDS_IN_UNCERTAINTY,
)
