"""The exhaustive checker: every reachable state of named scopes. See docs/checking.md."""

from samethread_conformance.checker.counterexamples import before_reuse, without
from samethread_conformance.checker.scope import Scope
from samethread_conformance.checker.scopes import SCOPES
from samethread_conformance.checker.witnesses import refutation, witness

__all__ = ["SCOPES", "Scope", "before_reuse", "refutation", "without", "witness"]
