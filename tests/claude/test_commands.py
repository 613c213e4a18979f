"""Which shell commands a task with read access may run."""

import pytest

from samethread.agents.claude.access import only_reads


@pytest.mark.parametrize(
    "command",
    [
        "ls -la docs",
        "git log --since='1 day ago' --format=\"%h %s (%an)\"",
        "git diff HEAD~1 -- 'Prüfung *.md'",
        "grep -rn 'a|b; $(c)' .",
    ],
)
def test_a_plain_reading_command_passes(command):
    assert only_reads("Bash", {"command": command})


@pytest.mark.parametrize(
    "command",
    [
        "",
        " ",
        "rm notes",
        "./ls",
        "PAGER=rm git log",
        "git commit",
        "git -c core.pager=rm log",
        "git diff --output=notes",
        "git diff --outp notes",
        "git diff '--out'put=notes",
        "git diff *",
        "git diff {--output=notes,}",
        "ls > notes",
        "ls; rm notes",
        "ls\nrm notes",
        "ls\rrm notes",
        "ls & rm notes",
        "ls | tee notes",
        "ls $(rm notes)",
        'ls "$(rm notes)"',
        'ls "`rm notes`"',
        "cat <(rm notes)",
        "ls \\'; rm notes; \\'",
        "ls 'unclosed",
        "ls " + "a" * 100_000 + ";",
    ],
    ids=lambda command: command[:30],
)
def test_anything_else_is_refused(command):
    assert not only_reads("Bash", {"command": command})


def test_an_unknown_tool_is_refused():
    assert not only_reads("AToolFromALaterVersion", {})
