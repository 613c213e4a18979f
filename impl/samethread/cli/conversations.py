"""Conversations: any agent's list, `open`, and the user's side of the local agent."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

import attrs
import click

from samethread import limits
from samethread.agents import Agent
from samethread.cli import home, screen, views
from samethread.decide import slots
from samethread.errors import Invalid, Refused
lazy from samethread.agents.local import Conversation, Local, echo, local
lazy from samethread.cli import chat


@click.command("open")
@click.argument("task")
def open_(task: str) -> None:
    """Continue a task's conversation yourself, in its agent."""
    with home.to_change() as tasks:
        found = tasks.get(task)
        if tasks.store.owned():
            slots.require_idle(found)
    if not (conversation := home.conversation(found)):
        raise Refused(f"it has no conversation yet; {screen.command('run', task)} makes one")

    async def question(agent: Agent) -> list[str]:
        home.check_home(agent, found)
        return await agent.open_command(conversation)

    command = home.ask(found.spec.agent, question)
    if command[0] == "samethread":  # This very installation, which may not be on the path.
        command[:1] = [sys.executable, "-P", "-m", "samethread"]
    try:
        os.execvp(command[0], command)
    except OSError as error:
        raise Refused(f"cannot start {command[0]}: {error.strerror}") from None


@click.group(invoke_without_command=True)
@click.option("--agent", default=home.DEFAULT_AGENT, metavar="NAME", help="Whose to list.")
@click.option("--archived", is_flag=True, help="List the archived ones too.")
@screen.limit_option
@screen.json_option
@click.pass_context
def conversations(
    ctx: click.Context, agent: str, archived: bool, limit: int, as_json: bool
) -> None:
    """List an agent's conversations, or use the local ones.

    The commands below are for the local and echo agents, and take an id or a title.
    """
    if ctx.invoked_subcommand:
        if agent not in home.OWN_AGENTS:
            raise Invalid(f"only local conversations are handled here; use {agent} for its own")
        ctx.obj = agent
        return
    found = home.ask(agent, lambda runtime: runtime.conversations())
    found = [each for each in found if archived or not each.archived]
    shown = sorted(found[: limit or None], key=lambda each: (not each.group, each.group))
    if as_json:
        screen.emit([attrs.asdict(each) | {"updated": views.time(each.updated)} for each in shown])
    elif shown:
        rows = [
            {
                "GROUP": each.group,
                "TITLE": "(archived) " * each.archived + each.title,
                "UPDATED": screen.stamp(each.updated),
                "ID": each.id,
            }
            for each in shown
        ]
        screen.table(rows, shrink=["GROUP", "TITLE"], drop=["UPDATED"])
    else:
        screen.say("No conversations.")
    screen.more(found, limit)


@conversations.command()
@click.argument("conversation")
@screen.limit_option
@screen.json_option
def show(conversation: str, limit: int, as_json: bool) -> None:
    """Print a conversation's latest turns."""
    with _found(conversation) as (agent, found):
        turns = agent.store.turns(found.id, limit or None)
    if as_json:
        times = [{"started": views.time(t.started), "ended": views.time(t.ended)} for t in turns]
        listed = [attrs.asdict(turn) | time for turn, time in zip(turns, times, strict=True)]
        screen.emit(_json(found) | {"turns": listed})
    else:
        chat.transcript(found, turns)
    screen.more(range(found.turns), limit)


@conversations.command()
@click.argument("title")
@click.option("--agent", type=click.Choice(home.OWN_AGENTS, case_sensitive=False))
@click.option("--model", metavar="NAME", help="In place of the one in config.toml.")
@click.option("--workspace", type=click.Path(exists=True, file_okay=False), help="For its tools.")
@screen.json_option
@click.pass_obj
def new(
    outer: str,
    title: str,
    agent: str | None,
    model: str | None,
    workspace: str | None,
    as_json: bool,
) -> None:
    """Start a conversation, and print its id."""
    with _local(agent or outer) as runtime:
        made = runtime.new(title, model, workspace or "")
    if as_json:
        screen.emit(_json(made))
    else:
        screen.say(made.id)


@conversations.command()
@click.argument("conversation")
@click.argument("text", required=False)
def say(conversation: str, text: str | None) -> None:
    """Take a turn of your own.

    Without TEXT, each line that you type is a turn, until Ctrl-D. With - the whole standard input
    is one. During a turn the conversation is busy, and a task's run in it fails.
    """
    home.refuse_scheduled()
    if text == "-":
        text = screen.read_text(text, limits.PROMPT)
    with _found(conversation) as (agent, found):
        agent.store.eligible(found.id)
        ok = chat.talk(agent, found) if text is None else chat.turn(agent, found, text)
    raise SystemExit(0 if ok else 1)


@conversations.command()
@click.argument("conversation")
@click.argument("name")
def group(conversation: str, name: str) -> None:
    """Move a conversation to a group, or with "" to none."""
    with _found(conversation) as (agent, found):
        agent.store.group(found.id, name)
    screen.say(f"{found.title!r} is now in {repr(name) if name.strip() else 'no group'}.")


@conversations.command()
@click.argument("conversation")
def archive(conversation: str) -> None:
    """Put a conversation away; its task starts a new one."""
    with _found(conversation) as (agent, found):
        agent.store.archive(found.id)
    screen.say(f"Archived {found.title!r} ({found.id}).")


@conversations.command()
@click.argument("conversation")
def unarchive(conversation: str) -> None:
    """Bring an archived conversation back."""
    with _found(conversation) as (agent, found):
        agent.store.unarchive(found.id)
    screen.say(f"Unarchived {found.title!r} ({found.id}).")


@conversations.command()
@click.argument("conversation")
@click.option("-y", "--yes", is_flag=True, help="Do not ask, even at a terminal.")
def delete(conversation: str, yes: bool) -> None:
    """Delete a conversation for good."""
    with _found(conversation) as (agent, found):
        what = f"{found.title!r} ({found.id}), with {screen.count(found.turns, 'turn')}"
        if not yes and sys.stdin.isatty():
            click.confirm(f"Delete {what}?", abort=True, err=True)
        agent.store.delete(found.id)
    screen.say(f"Deleted {what}.")


@contextmanager
def _local(name: str = home.DEFAULT_AGENT) -> Iterator[Local]:
    agent = (echo if name == "echo" else local)(home.folder())
    with closing(agent.store):
        yield agent


@contextmanager
def _found(name: str) -> Iterator[tuple[Local, Conversation]]:
    with _local() as agent:
        yield agent, agent.store.find(name)


def _json(conversation: Conversation) -> views.Json:
    return attrs.asdict(conversation) | {"updated": views.time(conversation.updated)}
