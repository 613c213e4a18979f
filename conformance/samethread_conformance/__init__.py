"""The conformance kit: plays the world against a scheduler and checks it against the model.

The imports are lazy, so that an adapter does not wait for Hypothesis.
"""

lazy from samethread_conformance.plan import Plan
lazy from samethread_conformance.results import Results
lazy from samethread_conformance.stdio import StdioSubject, serve
lazy from samethread_conformance.subject import AdapterError, PowerCut, Reaction, Subject
lazy from samethread_conformance.suite import run_suite
lazy from samethread_conformance.testing import Conformance

__all__ = [
    "AdapterError", "Conformance", "Plan", "PowerCut", "Reaction", "Results", "StdioSubject",
    "Subject", "run_suite", "serve",
]  # fmt: skip
