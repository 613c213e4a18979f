"""A trace: what the world did, and what was seen of the scheduler after each event.

It serves as counterexample, regression test and example. Only the events are replayed. Runs are
labelled by task in order of appearance (`digest#1`); `digest#0` is an id that was never given out.
"""

import json
from pathlib import Path

from attrs import frozen

from samethread_conformance import limits
from samethread_conformance.codec import Malformed, decode, encode
from samethread_conformance.subject import PowerCut, Reaction
from samethread_model.events import Event
from samethread_model.messages import Message
from samethread_model.world import Terms

VERSION = 1
MAX_BYTES = 64 * 2**20


@frozen
class Locate:
    """`basic`: the machine is in this zone. It comes before the first start, or the zone is UTC."""

    zone: str


Move = Event | PowerCut | Locate


@frozen
class Step:
    event: Move
    heard: Message | None = None
    """What the scheduler was told of it."""
    reaction: Reaction | None = None
    """What it did. The views are those that changed."""


@frozen
class Trace:
    steps: tuple[Step, ...]
    terms: Terms = Terms()
    """What the scheduler that was seen had declared."""
    title: str = ""
    calm: bool = False
    """Whether the calm phase follows the steps."""

    @property
    def events(self) -> list[Move]:
        return [step.event for step in self.steps]

    @property
    def zone(self) -> str:
        return next((x.event.zone for x in self.steps if isinstance(x.event, Locate)), "UTC")


def dumps(trace: Trace) -> str:
    """One step to a line, so that traces can be read and compared."""
    head = {"samethread-trace": VERSION, **encode(trace)}
    steps = ",\n".join(json.dumps(step) for step in head.pop("steps"))
    return f'{json.dumps(head)[:-1]}, "steps": [\n{steps}\n]}}\n'


def loads(text: str | bytes) -> Trace:
    if len(text) > MAX_BYTES:
        raise Malformed(f"a trace may have at most {MAX_BYTES // 2**20} MiB")
    try:
        data = json.loads(text, parse_int=_number)
    except Malformed:
        raise
    except (ValueError, RecursionError) as error:
        raise Malformed(f"not JSON: {error}") from None
    if not isinstance(data, dict) or "samethread-trace" not in data:
        raise Malformed('not a trace: it has no "samethread-trace" field')
    if (version := data.pop("samethread-trace")) != VERSION:
        raise Malformed(f"the trace has version {version!r:.20}, and this kit reads {VERSION}")
    trace: Trace = decode(data, Trace)
    for number, event in enumerate(trace.events, 1):
        try:
            limits.check_zone(event.zone) if isinstance(event, Locate) else limits.check(event)
        except Malformed as error:
            raise Malformed(f"step {number}: {error}") from None
    return trace


def _number(digits: str) -> int:
    """Any number may be shown as an instant."""
    if len(digits) > 10:
        raise Malformed(f"{digits:.20} is too long: a number has at most 10 digits")
    return int(digits)


def load(path: Path) -> Trace:
    with path.open("rb") as file:
        return loads(file.read(MAX_BYTES + 1))
