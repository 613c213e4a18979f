"""The conformance kit: plays the world against a scheduler and checks it against the model.

Each name is imported when it is first used, so that an adapter does not wait for Hypothesis.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from samethread_conformance.plan import Plan as Plan
    from samethread_conformance.results import Results as Results
    from samethread_conformance.stdio import StdioSubject as StdioSubject
    from samethread_conformance.stdio import serve as serve
    from samethread_conformance.subject import AdapterError as AdapterError
    from samethread_conformance.subject import PowerCut as PowerCut
    from samethread_conformance.subject import Reaction as Reaction
    from samethread_conformance.subject import Subject as Subject
    from samethread_conformance.suite import run_suite as run_suite
    from samethread_conformance.testing import Conformance as Conformance

_HOMES = {
    "AdapterError": "subject",
    "Conformance": "testing",
    "Plan": "plan",
    "PowerCut": "subject",
    "Reaction": "subject",
    "Results": "results",
    "StdioSubject": "stdio",
    "Subject": "subject",
    "run_suite": "suite",
    "serve": "stdio",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
