from samethread_model import messages as m
from samethread_model.values import evolve


def test_a_value_with_one_field_can_be_changed():
    assert evolve(m.RunNow("digest"), task="its own id") == m.RunNow("its own id")
