"""The sentences that all reports share."""

import shlex
from collections import Counter
from collections.abc import Sequence

from samethread_conformance.results import Exit, Found, Results
from samethread_conformance.scenario import built_in
from samethread_conformance.story import printable
from samethread_model.rules import FEATURES, Rule


def conclusion(results: Results) -> str:
    broken, stale = results.having("broken"), results.having("listed but passes")
    known, passed = results.having("known failure"), results.having("passed")
    sentences = []
    if broken:
        sentences.append(f"Not conforming: {results.subject} breaks {_names(broken)}.")
    if stale:
        sentences.append(f"Listed as known failures, but passing: {_names(stale)}.")
    if results.error:
        sentences.append(f"Could not {'finish' if broken else 'test'}: {results.error}")
    elif results.exit is Exit.COULD_NOT_TEST:
        sentences.append(
            f"Could not test: nothing exercised {_names(results.having('not exercised'))}."
        )
    elif results.exit is Exit.CONFORMING:
        whole = [name for name in FEATURES if results.feature_verdict(name) == "passed"]
        sentences.append(
            f"{'No new failure' if known else 'Conforming'}: {results.subject} passed "
            + counted(len(passed), "rule")
            + " of those selected" * bool(results.having("not selected"))
            + (f", with all of {', '.join(whole)}." if whole else ".")
        )
    if known:
        sentences.append(f"Known failures: {_names(known)}.")
    return printable("\n".join(sentences))


def effort(results: Results) -> str:
    outcomes = Counter(played.outcome for played in results.scenarios)
    scenarios = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    tours = "".join(
        f"Tour of {each.scope}: {each.covered:,} of {counted(each.total, 'transition')}"
        + (", until a rule broke.\n" if each.failure else ".\n")
        for each in results.tours
    )
    return (
        f"Scenarios: {scenarios or 'none'}. "
        f"State machine: {counted(results.examples, 'example')}, "
        f"profile {results.plan.profile}, seed {results.plan.seed}.\n"
        f"{tours}{counted(results.events, 'event')} checked in {results.seconds:.1f} s."
    )


def account(found: Found, subject: Sequence[str]) -> str:
    """A failure in full."""
    return printable(f"{found.failure}\n\n{provenance(found, subject)}")


def provenance(found: Found, subject: Sequence[str]) -> str:
    source = f"Found by {found.scenario.name}" if found.scenario else "Found by search"
    again = command(found, subject)
    return f"{source}. To see it again:\n  {again}" if again else f"{source}."


def command(found: Found, subject: Sequence[str]) -> str | None:
    """`subject` is the arguments that name the scheduler under test."""
    if found.scenario and not found.by_model:
        option = "--only" if found.scenario in built_in() else "--scenario"
        return shlex.join(["samethread-spec", "test", option, found.scenario.name, *subject])
    if found.file is None:
        return None
    return shlex.join(["samethread-spec", "replay", str(found.file), *subject])


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _names(rules: list[Rule]) -> str:
    return ", ".join(rule.name for rule in rules)
