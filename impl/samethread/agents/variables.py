"""Which of the service's environment variables a model's commands may see.

A secret can have any name, so what is not known to be harmless is withheld.
"""

import os
import re
from collections.abc import Mapping

from samethread.agents.report import SCHEDULED_RUN
from samethread.config import SHORTEST_SECRET

_HARMLESS = re.compile(
    r"HOME|LOGNAME|USER|SHELL|SHLVL|PWD|HOSTNAME|TMPDIR|TZ|LANG|LANGUAGE|LC_[A-Z]+|(COLOR)?TERM"
    r"|NO_COLOR|EDITOR|VISUAL|PAGER|CI|(WAYLAND_)?DISPLAY|DBUS_SESSION_BUS_ADDRESS|XDG_[A-Z_]+"
    r"|(|LD_LIBRARY_|PKG_CONFIG_|MAN|PYTHON|NODE_|GO|CLASS)PATH|NODE_ENV|AWS_(PROFILE|REGION)"
    rf"|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|SAMETHREAD_HOME|{SCHEDULED_RUN}|(?i:no_proxy)"
)
_PROXY = re.compile(r"(?i)(https?|all)_proxy")
_CREDENTIAL = re.compile(r"(?i)(.*_)?(key|token|secret|password)")


def withheld(environment: Mapping[str, str]) -> list[str]:
    return sorted(name for name, value in environment.items() if not _harmless(name, value))


def redacted(text: str) -> str:
    """The text without the service's credentials. A gateway may quote the key that it rejects."""
    found = (os.environ[name] for name in withheld(os.environ) if _CREDENTIAL.fullmatch(name))
    for secret in sorted(found, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[hidden]")
    return text


def _harmless(name: str, value: str) -> bool:
    if _PROXY.fullmatch(name):
        return "@" not in value
    # Toolchains are found through variables such as JAVA_HOME, and no secret is a file's path.
    return bool(_HARMLESS.fullmatch(name)) or (os.path.isabs(value) and os.path.exists(value))
