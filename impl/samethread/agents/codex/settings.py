"""The user's Codex settings, narrowed for a turn that nobody watches."""

from pathlib import Path

from samethread.agents.codex.marks import TURN_MARK
from samethread.agents.codex.rpc import Connection, Json
from samethread.agents.report import SCHEDULED_RUN, SCHEMA
from samethread.runtime import Job

# Requests come to us, who deny and name them. Under "never" a denial would go unseen, and
# another reviewer might approve.
ASK_US = {"approvalPolicy": "on-request", "approvalsReviewer": "user"}

SEALED = "samethread-sealed"


async def for_thread(server: Connection, job: Job, folder: str) -> Json:
    """Parameters for starting or resuming a thread. They name no model, so a resume keeps it."""
    theirs = (await server.call("config/read", cwd=folder))["config"]
    mark = {SCHEDULED_RUN: job.run}
    tool_servers = theirs.get("mcp_servers") or {}
    config = {
        "features.unbounded_connection_retries": False,  # A dead endpoint must end the turn.
        "features.goals": False,  # A goal starts turns of its own on every later resume.
        "shell_environment_policy": _shell(theirs.get("shell_environment_policy") or {}, mark),
        # Tool servers inherit only a short list of variables.
        "mcp_servers": {name: {"env": mark} for name, s in tool_servers.items() if "command" in s},
    }
    if job.access == "read":
        hidden = {"/samethread-no-such-folder/**/*": "deny"}
        config[f"permissions.{SEALED}"] = {"extends": ":read-only", "filesystem": hidden}
    sandbox = "workspace-write" if job.access == "write" else "read-only"
    return {"cwd": folder, "sandbox": sandbox, "config": config, **ASK_US}


def _shell(theirs: Json, mark: dict[str, str]) -> Json:
    """Set the mark, and let it through a list of allowed variables if the user keeps one."""
    policy: Json = {"set": mark}
    if allowed := theirs.get("include_only"):
        policy["include_only"] = [*allowed, *mark]
    if "include" in (theirs.get("filters") or {}).values():
        policy["filters"] = dict.fromkeys(mark, "include")
    return policy


async def seal(server: Connection, thread: str) -> None:
    """Keep commands that the user once allowed for good inside the read-only sandbox.

    Codex runs those outside it, unless the profile hides some path; ours hides one that does not
    exist. The thread must not stay under that profile's name, which only this process knows, or
    the user could not resume it. The hidden path outlasts the change back.
    """
    update = "thread/settings/update"
    await server.call(update, threadId=thread, permissions=SEALED)
    await server.call(update, threadId=thread, sandboxPolicy={"type": "readOnly"})


async def saved_rules(server: Connection, folder: str) -> list[Path]:
    """The files of command rules that apply in this folder."""
    layers = (await server.call("config/read", cwd=folder, includeLayers=True))["layers"]
    sources = [layer["name"] for layer in layers if not layer.get("disabledReason")]
    folders = [Path(s["file"]).parent for s in sources if "file" in s]
    folders += [Path(s["dotCodexFolder"]) for s in sources if "dotCodexFolder" in s]
    return [file for f in folders for file in f.glob("rules/*.rules") if file.stat().st_size]


def for_turn(job: Job, text: str) -> Json:
    params: Json = {
        "input": [{"type": "text", "text": text}],
        "clientUserMessageId": job.run,
        "responsesapiClientMetadata": {TURN_MARK: job.run},
    }
    if job.wants_report:
        # `turn/start` joins a running turn, but refuses one whose schema differs. With a schema
        # that no other turn has, it starts a turn only if the thread is idle, in one step.
        params["outputSchema"] = {**SCHEMA, "description": f"The report of run {job.run}."}
    return params


def for_visit(job: Job, theirs: Json) -> tuple[Json, Json]:
    """Settings for one turn in a thread that the user has loaded, and those to put back."""
    ours = {"permissions": ":workspace" if job.access == "write" else ":read-only", **ASK_US}
    back = {name: theirs[name] for name in ASK_US}
    if profile := theirs.get("activePermissionProfile"):
        back["permissions"] = profile["id"]
    else:
        back["sandboxPolicy"] = theirs["sandbox"]
    if job.workspace:
        ours["cwd"], back["cwd"] = job.workspace, theirs["cwd"]
    return ours, back
