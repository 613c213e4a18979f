"""Misses that no view shows must not make the kit's work grow without bound."""

from samethread_conformance.bench import Bench
from samethread_conformance.player import calm
from samethread_conformance.reference import Reference
from samethread_conformance.session import MOST_STATES
from samethread_model.events import Boot, SetClock, Wait
from samethread_model.messages import Add, History, Spec
from samethread_model.schedules import DAY, HOUR


def test_the_possible_histories_stay_few():
    with Bench(Reference()) as bench:
        player = bench.player()
        session = player.session
        for event in Boot(), Add("digest", Spec("digest", "Do it.")), Wait(14 * HOUR):
            assert player.play(event)
        assert session.views["digest"].status == "missed"
        for _ in range(12):
            assert player.play(SetClock(session.world.now + DAY))
            assert len(session.tasks["digest"]) <= MOST_STATES
        assert not player.play(History("digest"))
        calm(player)
        assert session.views["digest"].status == "ok"
