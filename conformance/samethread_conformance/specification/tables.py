"""The model's classes as Markdown tables, with their docstrings as the text."""

from collections.abc import Iterable
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import attrs

from samethread_conformance.stdio.schemas import field_docs
from samethread_model.schedules import Schedule

_NAMES: dict[Any, str] = {
    str: "text",
    int: "integer",
    bool: "boolean",
    NoneType: "null",
    Schedule: "a schedule",
}


def table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    heads = list(heads)
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(
        f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |" for line in lines
    )


def fields(cls: type) -> str:
    """One class, a field to a row."""
    docs = dict(field_docs(cls))
    rows = (
        (f"`{field.name}`", _type(field.type), _default(field.default), docs.get(field.name, ""))
        for field in attrs.fields(cls)
    )
    return table(("Field", "Type", "Default", "Meaning"), rows)


def kinds(head: str, classes: Iterable[type], without: Iterable[str] = ()) -> str:
    """Several classes, one to a row."""
    rows = []
    for cls in classes:
        names = [field.name for field in attrs.fields(cls) if field.name not in without]
        notes = [f"<br>`{name}`: {text}" for name, text in field_docs(cls) if name in names]
        meaning = " ".join((cls.__doc__ or "").split())
        rows.append((f"`{cls.__name__}`", ", ".join(names), meaning + "".join(notes)))
    return table((head, "Fields", "Meaning"), rows)


def _type(type_: Any) -> str:
    origin, members = get_origin(type_), get_args(type_)
    if type_ in _NAMES:
        return _NAMES[type_]
    if origin is Literal:
        return ", ".join(f"`{member}`" for member in members)
    if origin is tuple and Ellipsis not in members:
        return f"({', '.join(map(_type, members))})"
    if origin in (tuple, frozenset):
        return f"{'list' if origin is tuple else 'set'} of {_type(members[0])}"
    if members:
        return " or ".join(map(_type, members))
    return f"`{type_.__name__}`"


def _default(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, str | tuple | frozenset) and not value:
        return "empty"
    return "null" if value is None else f"`{value}`" if isinstance(value, str) else ""
