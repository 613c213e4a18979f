"""Letting tasks sleep through the clock's facts changes no verdict."""

from hypothesis import given, settings
from hypothesis import strategies as st

from samethread_conformance.oracle.monitors import Monitors
from samethread_model.actions import Record
from samethread_model.guarantees import history as h
from samethread_model.policies import AICLAW, Policy
from samethread_model.schedules import DAY, HOUR, Cron, Daily, Every, Once
from samethread_model.world import MONDAY

SCHEDULES = {"a": Daily("09:00"), "b": Every(90), "c": Once(MONDAY + DAY), "d": Cron("0 9 * * 3")}
tasks, ids = st.sampled_from(list(SCHEDULES)), st.sampled_from("123")
records = st.lists(st.builds(Record, ids, st.sampled_from(["running", "ok", "missed"])), max_size=1)
facts = st.one_of(
    st.tuples(st.sampled_from([h.Jumped, h.Rested, h.Rested, h.Crashed, h.Started])),
    st.tuples(st.just(h.Rested), st.booleans()),
    st.tuples(st.sampled_from([h.Enabled, h.Disabled, h.Requested]), tasks),
    st.tuples(st.just(h.Prompted), tasks, ids, ids),
    st.tuples(st.just(h.Replied), tasks, ids, st.sampled_from(["ok", "failed"])),
    st.tuples(st.just(h.Shown), tasks, st.none(), records.map(tuple)),
)
gaps = st.sampled_from([0, 60, HOUR, 13 * HOUR, 9 * DAY])
policies = st.sampled_from([AICLAW, Policy(), Policy(interval="from-end", delay=300, back_off=600)])


class Sleepless(Monitors):
    def _concerned(self, fact):
        return self.memories


@settings(max_examples=300, deadline=None)
@given(policies, st.lists(st.tuples(gaps, facts), min_size=10, max_size=40))
def test_the_breaches_are_those_of_monitors_that_hear_everything(policy, steps):
    now, history = MONDAY, [h.Added(MONDAY, *each, notifies=True) for each in SCHEDULES.items()]
    for gap, (kind, *fields) in steps:
        # Time that passes for one task has passed for all.
        history += [h.Jumped(now := now + gap)] * bool(gap) + [kind(now, *fields)]
    found = [
        [breach[:3] for fact in history for breach in monitors.hear(fact)]
        for monitors in (Monitors(policy), Sleepless(policy))
    ]
    assert found[0] == found[1]
