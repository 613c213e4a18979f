"""Hermes Agent's cron scheduler, ticked as its gateway ticks it, with a fake agent and channel."""

import json
import os
import sys
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import hermes_time
from samethread_adapter import Failed, ask, every, fake_datetime, serve, stay_offline, tell, writes

OUTCOMES = {"claimed": "running", "running": "running", "completed": "ok", "unknown": "uncertain"}


def run_job(job: dict[str, Any], **_: Any) -> tuple[bool, str, str, str | None]:
    """It stands for the code that makes each run's session, so no conversation is seen here."""
    try:
        text = ask(job["id"])
    except Failed as error:
        return False, str(error), "", str(error)
    return True, text, text, None


class Hermes:
    def __init__(self, folder: Path, zone: str) -> None:
        os.environ.update(HERMES_HOME=str(folder), HERMES_TIMEZONE=zone)
        os.environ["HERMES_CRON_MAX_PARALLEL"] = "8"  # Or each tick reads all settings for it.
        hermes_time.reset_cache()
        fake_datetime(hermes_time)
        self.jobs, self.ledger = import_module("cron.jobs"), import_module("cron.executions")
        self.scheduler = cast(Any, import_module("cron.scheduler"))
        self.scheduler.run_job = run_job
        self.scheduler._deliver_result = lambda job, text, **_: tell(job["id"], text=text)
        writes(self.jobs, "atomic_replace")
        for commit in ("create_execution", "mark_execution_running", "finish_execution"):
            writes(self.scheduler, commit)

    def start(self) -> None:
        self.ledger.recover_interrupted_executions()
        every(60, lambda: self.scheduler.tick(verbose=False, sync=False))

    def add(self, name: str, prompt: str, schedule: dict[str, Any]) -> None:
        match schedule["type"]:
            case "cron":
                when = schedule["line"]
            case "every":
                when = f"every {schedule['minutes']}m"
            case "once":
                when = datetime.fromtimestamp(schedule["at"], UTC).isoformat()
        # Without these two it searches the machine and its cloud for a provider's credentials.
        self.jobs.create_job(prompt, when, name=name, provider="fake", model="fake")

    def enable(self, task: str) -> bool:
        try:
            return self.jobs.resume_job(task) is not None
        except ValueError:  # A one-off whose time has passed.
            return False

    def disable(self, task: str) -> bool:
        return self.jobs.pause_job(task) is not None

    def run_now(self, task: str) -> bool:
        reply = json.loads(import_module("tools.cronjob_tools").cronjob(action="run", job_id=task))
        return bool(reply["success"] and reply["job"]["executed"])

    def tasks(self) -> list[dict[str, Any]]:
        return [
            {
                "task": x["id"],
                "name": x["name"],
                "enabled": x["enabled"],
                "records": self.records(x),
            }
            for x in self.jobs.list_jobs(include_disabled=True)
        ]

    def records(self, job: dict[str, Any]) -> list[dict[str, str]]:
        return [
            {"id": each["id"], "outcome": OUTCOMES.get(each["status"], "failed")}
            for each in reversed(self.ledger.list_executions(job_id=job["id"]))
        ]


stay_offline()
# Each life is a fork of this process, so what is loaded here is loaded only once. The modules that
# read the home as they load are left for each life to load again.
with TemporaryDirectory() as os.environ["HERMES_HOME"]:
    for module in ("tools.cronjob_tools", "tools.mcp_tool", "agent.secret_scope", "gateway.status"):
        import_module(module)
for module in [x for x in sys.modules if x.split(".")[0] == "cron" or x == "tools.cronjob_tools"]:
    del sys.modules[module]
# A one-off task that was claimed and never started waits for its claim to lapse.
serve(Hermes, name="Hermes Agent 0.19.0", poll=60, policy={"start_delay": 30 * 60})
