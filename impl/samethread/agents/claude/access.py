"""What a task with read access may do.

Claude Code has no read-only mode: the user's allow rules and hooks let anything through. A hook's
refusal outranks them all, so ours refuses whatever is not known to only read. It approves nothing,
and the rest still has to pass the user's own rules.
"""

import re
import shlex
from collections.abc import Container
from typing import Any

_TOOLS = {
    "Glob",
    "Grep",
    "ListMcpResourcesTool",
    "Read",
    "ReadMcpResourceTool",
    "Skill",
    "StructuredOutput",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
}
_PROGRAMS = ("cat", "df", "du", "grep", "head", "ls", "pwd", "tail", "wc")
_GIT = ("blame", "diff", "log", "ls-files", "rev-parse", "shortlog", "show", "status")

# Nothing that a shell would expand, redirect or take for the start of another command.
_PLAIN = re.compile(r"""(?:[\w @%+=:,./~^-]|'[^'\n]*'|"[^"$`\\!\n]*")+""")

ADVICE = (
    "This scheduled task may only read. The shell takes one plain command at a time, without "
    f"pipes, wildcards or variables: {', '.join(_PROGRAMS)}, or git {', '.join(_GIT)}."
)


def only_reads(tool: str, arguments: dict[str, Any], declared: Container[str] = ()) -> bool:
    """`declared` names the MCP tools that their servers mark as read-only."""
    if tool == "Bash":
        return _command_only_reads(arguments["command"])
    return tool in _TOOLS or tool in declared


def _command_only_reads(command: str) -> bool:
    if not _PLAIN.fullmatch(command):
        return False
    match shlex.split(command):
        case ["git", verb, *rest]:
            # git takes any unambiguous start of `--output`.
            return verb in _GIT and not any(word.startswith("--ou") for word in rest)
        case [name, *_]:
            return name in _PROGRAMS
    return False
