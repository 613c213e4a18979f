"""What a scheduled turn may do, and how its tools know that it is one."""

import json
import os
import subprocess

import pytest

from samethread.agents.codex.marks import scheduled_call
from samethread.runtime import Failed, Report
from samethread.testing import driving, on_a_loop, until
from tests.integration.codex.rig import ESCALATED, PROBE
from tests.support.model_server import Call, Reply

ECHO = "echo run=$SAMETHREAD_SCHEDULED_RUN."


@on_a_loop
async def test_each_run_has_its_tasks_access_whatever_the_users_default(rig):
    rig.configure({"sandbox_mode": "danger-full-access", "approval_policy": "never"})
    thread = None
    async with driving(rig.runtime(), rig.workspace) as driver:
        for name, access in [("a", "read"), ("b", "write"), ("c", "read")]:
            rig.shell(f"echo > {name}")
            thread = (await driver.run("write a file", thread, access=access)).conversation
    assert [file.name for file in rig.folder.iterdir()] == ["b"]


@on_a_loop
async def test_a_saved_rule_does_not_let_a_reading_task_write(rig):
    rig.allow_for_good("touch")
    thread = None
    async with driving(rig.runtime(), rig.workspace) as driver:
        for _ in ("created", "resumed"):
            rig.shell("touch file")
            thread = (await driver.run("write a file", thread)).conversation
            assert "Read-only file system" in rig.tool_results()[-1]
    async with rig.user() as user:  # For the user the thread opens, and the rule holds.
        await user.open(thread, sandbox="read-only")
        rig.shell("touch file")
        await user.say(thread, "write a file")
    assert (rig.folder / "file").exists()


@on_a_loop
async def test_a_tasks_write_access_does_not_pass_to_the_user(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        thread = (await driver.run("question", access="write")).conversation
    async with rig.user() as user:
        assert (await user.open(thread))["sandbox"]["type"] == "readOnly"


@on_a_loop
async def test_a_task_with_no_workspace_gets_a_folder_apart_from_the_store(rig):
    rig.shell("echo > file")
    async with driving(rig.runtime()) as driver:
        await driver.run("write a file", access="write")
    assert (rig.root / "data" / "workspace" / "file").exists()


@on_a_loop
async def test_approvals_are_denied_and_named_even_if_the_user_automates_them(rig):
    rig.configure({"approvals_reviewer": "auto_review", "approval_policy": "never"})
    rig.add_tool(default_tools_approval_mode="prompt")
    rig.shell("touch by-command", **ESCALATED)
    rig.shell("apply_patch <<'E'\n*** Begin Patch\n*** Add File: by-patch\n+x\n*** End Patch\nE")
    rig.probe()
    async with driving(rig.runtime(), rig.workspace) as driver:
        done = await driver.run("try three things")
    command, patch, tool = done.warnings
    assert done.ok and all(warning.startswith("Denied: ") for warning in done.warnings)
    assert "touch by-command" in command and "by-patch" in patch and '"probe"' in tool
    assert not list(rig.folder.iterdir()) and "run=" not in rig.context()


@pytest.mark.parametrize(
    "policy", [{"inherit": "core"}, {"include_only": ["PATH"]}, {"filters.PATH": "include"}]
)
@on_a_loop
async def test_the_shell_is_marked_however_the_user_filters_it(rig, policy):
    rig.configure({f"shell_environment_policy.{name}": value for name, value in policy.items()})
    rig.shell(ECHO)
    async with driving(rig.runtime(), rig.workspace) as driver:
        await driver.run("question", run="the-run")
    assert "run=the-run." in rig.tool_results()[-1]


@on_a_loop
async def test_the_users_tool_servers_are_marked_for_each_run_and_not_for_the_user(rig):
    def probed():
        *_, run, own, meta = (part["text"] for part in rig.tool_results()[-1])
        return run, own, scheduled_call(json.loads(meta))

    rig.add_tool(**{"env.OWN": "kept"})
    thread = None
    async with driving(rig.runtime(), rig.workspace) as driver:
        for run in ("created", "resumed"):
            rig.probe()
            thread = (await driver.run("question", thread, run=run)).conversation
            assert probed() == (f"run={run}", "own=kept", True)
    async with rig.user() as user:
        await user.open(thread)
        rig.probe()
        await user.say(thread, "question")
    assert probed() == ("run=none", "own=kept", False)


@on_a_loop
async def test_a_failed_tool_server_is_a_warning_or_if_required_a_failure(rig):
    rig.add_tool(command="false")
    async with driving(rig.runtime(), rig.workspace) as driver:
        done = await driver.run("question")
        assert done.ok and done.warnings == ("The tool server gauge did not start.",)
        rig.add_tool(command="false", required=True)
        with pytest.raises(Failed, match=r"required MCP servers failed to initialize: gauge$"):
            await driver.run("question", done.conversation)


@on_a_loop
async def test_a_bad_setting_is_named_without_its_value(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        job = driver.job()
        thread = (await driver.run("question")).conversation
        await driver.runtime.lookup(job, thread)  # Codex starts while it is still kept offline.
        rig.add_tool(env="TOKEN=secret")
        with pytest.raises(Failed, match=r"mcp_servers\.gauge\.env") as refusal:
            await driver.runtime.resume(job, thread, None)
    assert "secret" not in str(refusal.value)


@on_a_loop
async def test_a_projects_own_tool_server_is_marked(rig):
    rig.configure({f'projects."{rig.workspace}".trust_level': "trusted"})
    (rig.folder / ".codex").mkdir()
    server = f'[mcp_servers.gauge]\ncommand = "{PROBE[0]}"\nargs = {json.dumps(PROBE[1:])}\n'
    (rig.folder / ".codex" / "config.toml").write_text(server)
    rig.probe()
    async with driving(rig.runtime(), rig.workspace) as driver:
        await driver.run("question", run="the-run")
    assert "run=the-run" in rig.context()


@on_a_loop
async def test_a_run_sets_no_goal_and_pursues_none(rig):
    async with driving(rig.runtime(), rig.workspace) as driver:
        rig.server.call("create_goal", {"objective": "never stop"})
        thread = (await driver.run("first")).conversation
        async with rig.user() as user:
            assert (await user.call("thread/goal/get", threadId=thread))["goal"] is None
            await user.call("thread/goal/set", threadId=thread, objective="the user's goal")
        before = len(rig.server.requests)
        assert (await driver.run("second", thread)).ok
    assert len(rig.server.requests) == before + 1


@on_a_loop
async def test_write_access_leaves_the_users_settings_as_they_were(rig):
    subprocess.run(["git", "init", "-q"], cwd=rig.folder, check=True)
    extra = rig.root / "extra"
    extra.mkdir()
    own = {"writable_roots": [str(extra)], "exclude_slash_tmp": True}
    rig.configure({f"sandbox_workspace_write.{name}": value for name, value in own.items()})
    before, thread = (rig.home / "config.toml").read_text(), None
    async with driving(rig.runtime(), rig.workspace) as driver:
        for name in ("created", "resumed"):
            rig.shell(f"touch {name} ../extra/{name} ../{name}")
            thread = (await driver.run("write", thread, access="write")).conversation
            made = [(folder / name).exists() for folder in (rig.folder, extra, rig.root)]
            assert made == [True, True, False]
    assert (rig.home / "config.toml").read_text() == before


@pytest.mark.parametrize(
    ("policy", "profile", "access"),
    [("untrusted", ":read-only", "write"), ("never", ":danger-full-access", "read")],
)
@on_a_loop
async def test_a_follow_up_leaves_the_thread_its_own_permissions(rig, policy, profile, access):
    async def kept():
        async with rig.user() as user:
            loaded = await user.open(thread)
        names = "approvalPolicy", "sandbox", "activePermissionProfile", "cwd"
        return [loaded[name] for name in (*names, "runtimeWorkspaceRoots")]

    async with rig.user() as user:
        theirs = {"cwd": str(rig.root / "tmp"), "approvalPolicy": policy, "permissions": profile}
        thread = (await user.call("thread/start", **theirs))["thread"]["id"]
        await user.say(thread, "question")
    before = await kept()
    rig.shell("touch file")
    rig.shell("touch escalated", **ESCALATED)
    rig.report(Report("Fine.", "fine"))
    async with driving(rig.runtime(), rig.workspace) as driver:
        done = await driver.run("check", thread, wants_report=True, access=access)
    assert done.ok and "touch escalated" in str(done.warnings)
    assert os.listdir(rig.folder) == ["file"] * (access == "write")
    assert await kept() == before and before[0] == policy


@on_a_loop
async def test_a_sub_agent_has_the_tasks_access_and_not_the_threads(rig):
    def model(request):
        if "parent-question" in request.text:
            return parent
        if "function_call_output" in request.text:
            results.append(request.text)
            return Reply("child-answer")
        return Reply(calls=[Call("exec_command", {"cmd": "touch file"})])

    rig.configure({"sandbox_mode": "danger-full-access", "approval_policy": "never"})
    rig.allow_for_good("touch")
    async with driving(rig.runtime(), rig.workspace) as driver:
        parent, results = rig.server.hold(), []
        parent.proceed()
        thread = (await driver.run("first")).conversation
        parent.gate.clear()
        rig.server.call("spawn_agent", {"message": "child-question"}, "multi_agent_v1")
        rig.server.default = model
        receipt = await driver.begin(driver.job(), "parent-question", thread)
        await until(lambda: results, "the sub-agent's command")
        parent.proceed()
        await driver.completion(*receipt)
    assert "Read-only file system" in results[0] and not os.listdir(rig.folder)


@pytest.mark.parametrize(
    "policy",
    [
        {"exclude": ["TZ"], "set.NAMED": "named-value"},
        {"filters.TZ": "exclude", "set.NAMED": "named-value"},
        {"include_only": ["PATH", "*_HOME", "MY_*", "NAMED"]},
    ],
)
@on_a_loop
async def test_commands_get_none_of_the_services_secrets(rig, policy):
    rig.configure({"features.shell_snapshot": True, "allow_login_shell": True})
    rig.configure({f"shell_environment_policy.{name}": value for name, value in policy.items()})
    rig.add_tool(env_vars=["OWN"])
    secrets = {name: f"hush-{name}" for name in ("MY_TOKEN", "MY_MODEL_KEY", "my_dsn", "MOCK_KEY")}
    os.environ.update(secrets, OWN="for-the-server", NAMED="named-value", TZ="UTC")
    os.environ["JAVA_HOME"] = rig.workspace
    rig.shell("env")
    rig.probe()
    async with driving(rig.runtime(), rig.workspace) as driver:
        await driver.run("question")
    shell, server = rig.tool_results()
    assert "hush-" not in rig.context() and "TZ=" not in shell
    assert "JAVA_HOME=" in shell and "NAMED=named-value" in shell
    assert "own=for-the-server" in str(server)
    assert rig.server.requests[-1].headers["authorization"] == "Bearer hush-MOCK_KEY"
