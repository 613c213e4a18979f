"""The form of a claim: a function whose name and docstring are the claim's name and statement."""

from collections.abc import Callable
from inspect import cleandoc
from types import UnionType
from typing import Any

from attrs import frozen

from samethread_model.world import Pending, World


@frozen
class Change:
    """A call takes effect."""

    pending: Pending
    before: World
    after: World


Kind = type | UnionType


@frozen(eq=False, repr=False)
class Claim:
    name: str
    statement: str

    def __repr__(self) -> str:
        return self.name


@frozen(eq=False, repr=False)
class Invariant(Claim):
    """It is asked of each `Moment` whose step is of the kind `on`, or of each `Change`."""

    on: Kind
    holds: Callable[[Any], bool]


def wording(function: Callable[..., object]) -> tuple[str, str]:
    return function.__name__.replace("_", "-"), " ".join(cleandoc(function.__doc__ or "").split())
