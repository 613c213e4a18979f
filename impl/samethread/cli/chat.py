"""The user's own turns in a local conversation."""

import asyncio
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from samethread.agents.local import Conversation, Local, Turn
from samethread.cli import screen
from samethread.runtime import Failed

RECALLED = 3


def transcript(conversation: Conversation, turns: Sequence[Turn]) -> None:
    facts = [
        conversation.id,
        f"model {conversation.model}",
        screen.count(conversation.turns, "turn"),
    ]
    facts += [conversation.group, "archived" * conversation.archived]
    screen.heading(f"{conversation.title} ({', '.join(filter(None, facts))})")
    for turn in turns:
        screen.say()
        screen.heading(f"Turn {turn.number}, {screen.when(turn.started)}")
        calls = [
            f"{call.tool} {call.arguments} -> {'no result' if call.result is None else call.result}"
            for call in turn.calls
        ]
        screen.fields(
            ("  task " if turn.run else "  you  ", turn.prompt),
            *[("  tool", screen.one_line(call)) for call in calls],
            ("  agent", turn.answer if turn.status == "ok" else f"({turn.status}) {turn.answer}"),
        )


def turn(agent: Local, conversation: Conversation, text: str) -> bool:
    """Print the answer, and return whether there was one."""
    done = asyncio.run(agent.say(conversation.id, text, _approve if sys.stdin.isatty() else None))
    if done.ok:
        screen.say(done.text)
    else:
        screen.note(f"The turn failed: {done.text}")
    for warning in done.warnings:
        screen.note(f"Warning: {warning}")
    return done.ok


def talk(agent: Local, conversation: Conversation) -> bool:
    if not sys.stdin.isatty():
        with click.open_file("-", encoding="utf-8-sig", errors="replace") as lines:
            return all(turn(agent, conversation, line.strip()) for line in lines if line.strip())
    with suppress(ImportError):
        import readline  # noqa: F401  Gives `input` line editing.
    transcript(conversation, agent.store.turns(conversation.id, RECALLED))
    screen.say("\nEach line is a turn. Ctrl-C interrupts one, and Ctrl-D leaves.\n")
    while True:
        try:
            if text := input("you> ").strip():
                turn(agent, conversation, text)
        except Failed as error:
            screen.note(f"Not sent: {error}")
        except KeyboardInterrupt:
            screen.say()
        except EOFError:
            screen.say()
            return True


def _approve(tool: str, arguments: dict[str, Any]) -> bool:
    screen.note(
        f"The agent wants to call {tool!r} with {json.dumps(arguments, ensure_ascii=False)}"
    )
    return click.confirm("Allow it?", err=True)
