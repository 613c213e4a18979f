"""Each altered scheduler by name, for `--subject conformance.faults.subjects:NAME`.

Write the name with underscores. The changes last until the process ends.
"""

import atexit
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial

from samethread_conformance.subject import Subject

from .catalogue import FAULTS
from .changes import Altered
from .variants import VARIANTS

ALTERED = FAULTS | VARIANTS
_applied = ExitStack()
atexit.register(_applied.close)  # While the modules that it restores still exist.


def __getattr__(attribute: str) -> Callable[[], Subject]:
    name = attribute.replace("_", "-")
    if name not in ALTERED:
        raise AttributeError(f"no fault or variant is called {name!r}")
    return partial(_subject, name)


def _subject(name: str) -> Subject:
    return _apply(name).subject()


@cache
def _apply(name: str) -> Altered:
    _applied.enter_context(ALTERED[name].applied())
    return ALTERED[name]
