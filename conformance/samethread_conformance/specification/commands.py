"""`samethread-spec rules`."""

from collections.abc import Iterator
from difflib import get_close_matches

import click

from samethread_conformance.specification.code import MODEL, citations
from samethread_conformance.specification.drawings import paragraph, terminal
from samethread_conformance.specification.examples import abridged, example
from samethread_model.freedoms import FREEDOMS
from samethread_model.guarantees.monitors import GUARANTEES
from samethread_model.invariants.filing import FILED, SUPPORTS
from samethread_model.invariants.not_promised import NOT_PROMISED
from samethread_model.invariants.progress import PROGRESS
from samethread_model.invariants.safety import SAFETY
from samethread_model.rules import FEATURES, ORIGINS, RULES, Rule

_CHAPTERS: dict[str, dict[str, str]] = {
    "guarantees": {name: each.statement for name, each in GUARANTEES.items()},
    **{
        feature: {name: rule.statement for name, rule in RULES.items() if rule.feature == feature}
        for feature in FEATURES
    },
    "freedoms": {name: each.statement for name, each in FREEDOMS.items()},
    "invariants": {name: each.statement for name, each in (SAFETY | PROGRESS).items()},
    "not-promised": {name: each.statement for name, each in NOT_PROMISED.items()},
}
_ENTRIES = {name: text for chapter in _CHAPTERS.values() for name, text in chapter.items()}


@click.command()
@click.argument("name", required=False)
def rules(name: str | None) -> None:
    """Show the guarantees, rules, freedoms and invariants, or one of them in full.

    NAME is one of these, or something that is not promised. It may also be a chapter:
    `guarantees`, a feature, `freedoms`, `invariants` or `not-promised`.
    """
    name = name and name.lower().replace("_", "-")
    if name in _ENTRIES:
        lines = _entry(name)
    elif name is None or name in _CHAPTERS:
        lines = _listing([name] if name else list(_CHAPTERS))
    else:
        known = [*_ENTRIES, *_CHAPTERS]
        close = [each for each in known if name in each][:5] or get_close_matches(name, known)
        hint = f" Did you mean {' or '.join(close)}?" if close else ""
        raise click.BadParameter(f"nothing is called {name!r:.80}.{hint}", param_hint="NAME")
    click.echo("\n".join(lines))


def _listing(chapters: list[str]) -> Iterator[str]:
    for chapter in chapters:
        yield click.style(chapter, bold=True, underline=True)
        for name, statement in _CHAPTERS[chapter].items():
            yield f"  {click.style(name, bold=True)}"
            yield paragraph(statement, " " * 6)
        yield ""
    yield "For one in full: samethread-spec rules NAME"


def _entry(name: str) -> Iterator[str]:
    chapter = next(title for title, entries in _CHAPTERS.items() if name in entries)
    yield f"{click.style(name, bold=True)} ({chapter})"
    yield paragraph(_ENTRIES[name], "  ")
    if facts := [(head, text) for head, text in _facts(name) if text]:
        yield ""
        yield from (paragraph(text, f"  {head:12}") for head, text in facts)
    if name in RULES or name in NOT_PROMISED:
        yield ""
        yield terminal(abridged(example(name)))


def _facts(name: str) -> Iterator[tuple[str, str]]:
    yield "Supports", SUPPORTS.get(name, "")
    yield "Invariants", ", ".join(each.name for each in FILED.get(name, ()))
    if name in RULES:
        yield from _of_rule(RULES[name])
    elif name in FREEDOMS:
        yield "Bounded by", ", ".join(rule.name for rule in FREEDOMS[name].rules)
    elif name in PROGRESS:
        yield from (("Assumes", f"{c.name}: {c.statement}") for c in PROGRESS[name].assumes)
    elif name in NOT_PROMISED:
        instead = NOT_PROMISED[name].instead
        yield "Instead", f"{instead.name}: {instead.statement}"


def _of_rule(rule: Rule) -> Iterator[tuple[str, str]]:
    yield "Reason", rule.reason
    yield "Origin", ORIGINS[rule.origin]
    yield "Amends", ", ".join(other.name for other in rule.amends)
    yield "Amended by", ", ".join(name for name, other in RULES.items() if rule in other.amends)
    yield "Freedoms", ", ".join(name for name, each in FREEDOMS.items() if rule in each.rules)
    for place, (file, function, line) in enumerate(citations(rule)):
        yield "" if place else "Code", f"{MODEL / file}:{line} ({function})"
