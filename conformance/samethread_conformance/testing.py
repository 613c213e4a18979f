"""The suite as a pytest class, with one test for each rule."""

from pathlib import Path

import pytest

from samethread_conformance.plan import Plan
from samethread_conformance.reports.wording import account
from samethread_conformance.results import Results
from samethread_conformance.subject import Subject
from samethread_conformance.suite import run_suite
from samethread_model.rules import RULES


class Conformance:
    """Subclass this under a name that begins with `Test`, and define `subject`."""

    plan: Plan | None = None
    traces = Path("samethread-traces")

    @staticmethod
    def subject() -> Subject:
        raise NotImplementedError("define `subject`: a class or static method that returns one")

    @pytest.fixture(scope="class")
    @classmethod
    def conformance(cls) -> Results:
        results = run_suite(cls.subject, cls.plan)
        results.save_traces(cls.traces)
        if results.interrupted:
            raise KeyboardInterrupt
        return results

    @pytest.mark.parametrize("rule", RULES)
    def test_rule(self, conformance: Results, rule: str) -> None:
        verdict, seed = conformance.verdict(RULES[rule]), f"(seed {conformance.plan.seed})"
        match verdict:
            case "broken":
                maker = type(self).subject
                named = ["--subject", f"{maker.__module__}:{maker.__qualname__}"]
                found = conformance.evidence(RULES[rule])[0]
                pytest.fail(f"{account(found, named)}\n{seed}", pytrace=False)
            case "listed but passes":
                pytest.fail(f"{rule} is a known failure, but passes {seed}", pytrace=False)
            case "not exercised":
                why = conformance.error or f"nothing exercised {rule}"
                pytest.fail(f"could not test: {why} {seed}", pytrace=False)
            case "known failure":
                pytest.xfail(verdict)
            case "not claimed" | "not selected":
                pytest.skip(verdict)
