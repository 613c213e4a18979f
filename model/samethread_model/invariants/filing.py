"""Which of the eight guarantees each invariant supports. The rest are good manners."""

from samethread_model.guarantees import monitors as g
from samethread_model.invariants import progress as p
from samethread_model.invariants import safety as s
from samethread_model.invariants.claims import Claim

MANNERS = "good manners towards the runtime"
FILED: dict[str, tuple[Claim, ...]] = {
    g.no_extra_run.name: (
        s.slot_is_used_at_most_once,
        s.run_requests_at_most_one_turn,
        s.work_is_on_record,
        s.nothing_follows_a_fault,
    ),
    g.slot_is_answered.name: (
        s.history_is_complete,
        p.every_slot_is_settled,
        p.every_request_is_served,
    ),
    g.never_stuck.name: (
        s.doubt_is_put_before_the_user,
        s.known_outcome_is_saved,
        p.every_run_ends,
        p.hung_run_ends,
    ),
    g.no_overlap.name: (s.runs_never_overlap,),
    g.one_conversation.name: (
        s.task_keeps_one_conversation,
        s.turn_runs_where_task_points,
        s.binding_is_never_lost,
    ),
    g.result_is_own.name: (s.outcome_is_true, s.notices_are_true),
    g.acknowledged_is_kept.name: (s.outcome_is_final, s.task_pauses_only_for_cause),
    g.notice_arrives.name: (s.news_is_not_withheld, p.every_notice_arrives),
    MANNERS: (
        s.agent_is_briefed,
        s.users_things_are_untouched,
        s.no_turn_is_joined,
        s.only_own_turn_is_interrupted,
        s.group_is_asked_for_once,
    ),
}
SUPPORTS = {claim.name: heading for heading, claims in FILED.items() for claim in claims}
