"""Changing a frozen value, which is most of what the model spends its time on."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from attrs import fields_dict

__all__ = ["evolve"]

if TYPE_CHECKING:
    from attrs import evolve
else:

    def evolve(value, /, **changes):
        """`attrs.evolve` in half the time, for classes whose fields are all positional."""
        read, places = _layout(type(value))
        fields = [*read(value)]
        for name in changes:
            fields[places[name]] = changes[name]
        return type(value)(*fields)


@cache
def _layout(cls: Any) -> tuple[Callable[[Any], tuple[Any, ...]], dict[str, int]]:
    names = list(fields_dict(cls))
    read = attrgetter(*names)  # Given one name, it returns the field and not a tuple.
    places = {name: place for place, name in enumerate(names)}
    return (read if len(names) > 1 else lambda value: (read(value),)), places
