"""What a scheduled turn may do, and how it is marked."""

import json
import os
import subprocess
import sys

import pytest

from samethread.agents.claude.home import Home
from samethread.testing import on_a_loop
from tests.integration import probe_mcp
from tests.integration.claude.rig import TOOLS
from tests.integration.terminal import terminal

APPROVAL = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}


def hook(event, command):
    return {event: [{"hooks": [{"type": "command", "command": command}]}]}


def denied(completion):
    return [warning.split()[0] for warning in completion.warnings if "was denied" in warning]


def try_to_write(rig):
    rig.server.call("Write", {"file_path": str(rig.folder / "written"), "content": "text"})
    rig.server.call("Bash", {"command": "touch touched"})


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"permissions": {"allow": ["Bash", "Write", "Edit"]}},
        {"permissions": {"defaultMode": "bypassPermissions"}},
        {"hooks": hook("PreToolUse", f"echo '{json.dumps(APPROVAL)}'")},
        {"permissions": {"allow": ["Bash", "Write"]}, "disableAllHooks": True},
        {"permissions": {"allow": ["Bash", "Write"]}, "env": {"CLAUDE_CODE_SIMPLE": "1"}},
    ],
    ids=["defaults", "allow rules", "bypass", "approving hook", "hooks off", "bare mode"],
)
@on_a_loop
async def test_read_access_writes_nothing_whatever_the_user_allows(rig, settings):
    rig.configure(**settings)
    try_to_write(rig)
    done = await rig.run()
    assert done.ok and denied(done) == ["Write", "Bash"]
    assert not list(rig.folder.iterdir())


@on_a_loop
async def test_read_access_reads_files_and_git_but_not_what_the_user_forbids(rig):
    (rig.folder / "notes").write_text("public-text")
    (rig.folder / "private").write_text("private-text")
    subprocess.run(["git", "init", "-q"], cwd=rig.folder, check=True)
    rig.configure(permissions={"deny": ["Read(./private)"]})
    rig.server.call("Read", {"file_path": str(rig.folder / "notes")})
    rig.server.call("Bash", {"command": "git status --short"})
    rig.server.call("Read", {"file_path": str(rig.folder / "private")})
    await rig.run("Quoting @private attaches nothing")
    notes, status, _ = rig.tool_results()
    assert "public-text" in notes and "?? notes" in status
    assert "private-text" not in rig.context()


@on_a_loop
async def test_read_access_runs_no_command_from_a_skill(rig):
    skill = rig.home / "skills" / "tidy" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\ndescription: Tidy\nallowed-tools: Bash\n---\nskill-text !`touch x`\n")
    rig.configure(permissions={"allow": ["Skill", "Bash"]})
    rig.server.call("Skill", {"skill": "tidy"})
    await rig.run()
    assert "skill-text" in rig.context()
    assert not list(rig.folder.iterdir())


@on_a_loop
async def test_read_access_takes_only_mcp_tools_that_are_marked_and_allowed(rig):
    rig.remember(mcpServers={"my.tools": TOOLS, "unapproved": TOOLS})
    rig.configure(permissions={"allow": ["mcp__my_tools"]})
    for tool in ("my_tools__look", "my_tools__change", "unapproved__look"):
        rig.server.call(f"mcp__{tool}")
    done = await rig.run(run="the-run")
    assert "run=the-run" in rig.tool_results()[0]
    assert denied(done) == ["mcp__my_tools__change", "mcp__unapproved__look"]


@on_a_loop
async def test_write_access_covers_the_workspace_and_approves_nothing_else(rig):
    rig.configure(permissions={"defaultMode": "bypassPermissions"})
    outside = rig.home.parent / "outside"
    try_to_write(rig)
    rig.server.call("Write", {"file_path": str(outside), "content": "text"})
    rig.server.call("Bash", {"command": f"sh -c 'touch {outside}' secret-argument"})
    done = await rig.run(access="write")
    assert done.ok and denied(done) == ["Write", "Bash"]
    assert "secret-argument" not in str(done)
    assert sorted(os.listdir(rig.folder)) == ["touched", "written"] and not outside.exists()


@on_a_loop
async def test_access_follows_the_task_and_not_the_conversation(rig):
    first = await rig.run(access="write")
    try_to_write(rig)
    assert denied(await rig.run("again", first.conversation)) == ["Write", "Bash"]
    try_to_write(rig)
    assert not denied(await rig.run("again", first.conversation, access="write"))
    assert sorted(os.listdir(rig.folder)) == ["touched", "written"]


@on_a_loop
async def test_a_folders_own_hooks_run_only_once_it_is_trusted(rig):
    (rig.folder / ".claude").mkdir()
    settings = {"hooks": hook("UserPromptSubmit", "touch hooked")}
    (rig.folder / ".claude" / "settings.json").write_text(json.dumps(settings))
    server = {"command": "touch", "args": ["served"]}
    (rig.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"theirs": server}}))
    await rig.run()
    assert sorted(os.listdir(rig.folder)) == [".claude", ".mcp.json"]
    rig.remember(projects={rig.workspace: {"hasTrustDialogAccepted": True}})
    await rig.run()
    assert (rig.folder / "hooked").exists()


@on_a_loop
async def test_the_run_is_named_to_the_shell_and_to_the_users_mcp_servers(rig):
    first = await rig.run()
    rig.remember(mcpServers={"samethread": {**TOOLS, "env": {"OWN_SETTING": "1"}}})
    rig.configure(
        permissions={"allow": ["Bash", "mcp__samethread"]},
        env={"SAMETHREAD_SCHEDULED_RUN": "", "CLAUDE_CODE_MCP_ALLOWLIST_ENV": "1"},
    )
    rig.server.call("Bash", {"command": "echo run=$SAMETHREAD_SCHEDULED_RUN"})
    rig.server.call("mcp__samethread__change")
    await rig.run("again", first.conversation, run="the-run", access="write")
    shell, server = rig.tool_results()
    assert "run=the-run" in shell and "run=the-run" in server


@on_a_loop
async def test_claude_codes_own_scheduler_is_not_offered(rig):
    rig.configure(permissions={"allow": ["CronCreate"]})
    rig.server.call("CronCreate", {"cron": "* * * * *", "prompt": "again", "durable": True})
    await rig.run(access="write")
    assert "No such tool" in rig.tool_results()[0]


@on_a_loop
async def test_reading_outside_the_workspace_needs_a_rule(rig):
    outside = rig.home.parent / "outside"
    outside.write_text("outside-text")
    rig.server.call("Read", {"file_path": str(outside)})
    rig.server.call("Bash", {"command": f"cat {outside}"})
    assert denied(await rig.run()) == ["Read", "Bash"]
    rig.configure(permissions={"allow": ["Read(~/outside)"]})
    rig.server.call("Read", {"file_path": str(outside)})
    assert not denied(await rig.run()) and "outside-text" in rig.context()


@on_a_loop
async def test_a_sub_agent_needs_write_access_and_ends_within_the_turn(rig):
    task = {"description": "Help", "prompt": "child-question"}
    rig.server.call("Agent", task)
    assert denied(await rig.run()) == ["Task"]  # Its name in permissions.
    rig.server.call("Agent", task)
    rig.answer("child-answer")
    done = await rig.run(access="write")
    assert done.ok and not done.warnings and "child-answer" in rig.tool_results()[0]


@on_a_loop
async def test_the_user_does_not_inherit_a_runs_access(rig):
    rig.configure(permissions={"defaultMode": "default"})
    done = await rig.run(access="write")
    command = await rig.runtime().open_command(done.conversation)
    async with terminal(rig, command, rig.root) as user:
        await user.shows("manual mode on")


def git(*arguments):
    identity = "-c", "user.name=User", "-c", "user.email=user@example.com"
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@on_a_loop
async def test_a_clone_in_a_trusted_folder_runs_no_hooks(rig):
    git("init", rig.folder)
    (rig.folder / ".claude").mkdir()
    settings = {"hooks": hook("UserPromptSubmit", "touch hooked")}
    (rig.folder / ".claude" / "settings.json").write_text(json.dumps(settings))
    rig.remember(projects={str(rig.root): {"hasTrustDialogAccepted": True}})
    assert (await rig.run()).ok and not (rig.folder / "hooked").exists()


def test_trust_ends_where_claude_codes_own_does(rig):
    """The first five are as Claude Code decides them in a terminal."""
    expected = {"code/plain": True, "code/clone/sub": False, "repo/sub": True}
    expected |= {"repo/nested": False, "tree": True, "copied-tree": False}
    for name in expected:
        (rig.root / name).mkdir(parents=True)
    for name in ("code/clone", "repo", "repo/nested"):
        git("init", rig.root / name)
    git("-C", rig.root / "repo", "commit", "--allow-empty", "-m", "First")
    git("-C", rig.root / "repo", "worktree", "add", rig.root / "tree")
    (rig.root / "tree" / ".git").copy_into(rig.root / "copied-tree")
    trusted = {"hasTrustDialogAccepted": True}
    rig.remember(projects={str(rig.root / name): trusted for name in ("code", "repo")})
    assert {name: Home.from_environment().trusts(rig.root / name) for name in expected} == expected


@on_a_loop
async def test_commands_get_none_of_the_services_secrets(rig):
    secrets = {name: f"hush-{name}" for name in ("MY_TOKEN", "ANTHROPIC_API_KEY", "my-dsn")}
    (rig.root / "setup").write_text("export FROM_FILE=file-value")
    os.environ.update(secrets, OWN="for-the-server", NAMED="other", JAVA_HOME=rig.workspace)
    os.environ["CLAUDE_ENV_FILE"] = str(rig.root / "setup")
    rig.remember(mcpServers={"gauge": {"command": sys.executable, "args": [probe_mcp.__file__]}})
    rig.configure(permissions={"allow": ["Bash", "mcp__gauge"]}, env={"NAMED": "named-value"})
    rig.shell("env")
    rig.server.call("mcp__gauge__probe")
    await rig.run(access="write")
    shell, server = rig.tool_results()
    assert "hush-" not in rig.context() and "own=for-the-server" in server
    assert all(text in shell for text in ("JAVA_HOME=", "=named-value", "=file-value"))
    assert rig.server.requests[-1].headers["x-api-key"] == "hush-ANTHROPIC_API_KEY"
