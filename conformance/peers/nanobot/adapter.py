"""nanobot's cron service on its own timer, wired as its gateway wires it, with a fake agent."""

from importlib import import_module
from pathlib import Path
from typing import Any

from loguru import logger
from nanobot.bus.events import InboundMessage, OutboundMessage
from nanobot.cron.bound_runner import run_bound_cron_job
from nanobot.cron.service import CronService
from nanobot.cron.session_turns import CRON_TRIGGER_META
from nanobot.cron.types import CronJob, CronSchedule
from nanobot.utils import atomic_file
from nanobot.utils.prompt_templates import render_template
from samethread_adapter import ask_async, serve, stay_offline, writes

OUTCOMES = {"ok": "ok", "error": "failed", "skipped": "missed"}


class Agent:
    async def submit_automation_turn(self, message: InboundMessage) -> OutboundMessage:
        job = message.metadata[CRON_TRIGGER_META]["job_id"]
        text = await ask_async(job, message.session_key)
        return OutboundMessage(message.channel, message.chat_id, text)


class Nanobot:
    def __init__(self, folder: Path, zone: str) -> None:
        writes(atomic_file, "replace_atomic")
        self.cron = CronService(folder / "cron" / "jobs.json", on_job=self.on_job)

    async def on_job(self, job: CronJob) -> Any:
        return await run_bound_cron_job(job, agent=Agent(), cron=self.cron)

    async def start(self) -> None:
        await self.cron.start()

    async def add(self, name: str, prompt: str, schedule: dict[str, Any]) -> None:
        """As if each task were set up in a chat of its own."""
        match schedule["type"]:
            case "cron":
                when = CronSchedule("cron", expr=schedule["line"], tz=schedule["zone"])
            case "every":
                when = CronSchedule("every", every_ms=schedule["minutes"] * 60_000)
            case "once":
                when = CronSchedule("at", at_ms=schedule["at"] * 1000)
        chat = {"session_key": f"cli:{name}", "origin_channel": "cli", "origin_chat_id": name}
        self.cron.add_job(name, when, prompt, **chat)

    async def enable(self, task: str) -> bool:
        return self.cron.enable_job(task, True) is not None

    async def disable(self, task: str) -> bool:
        return self.cron.enable_job(task, False) is not None

    async def run_now(self, task: str) -> bool:
        return bool(await self.cron.run_job(task))

    async def tasks(self) -> list[dict[str, Any]]:
        return [
            {"task": job.id, "name": job.name, "enabled": job.enabled, "records": records(job)}
            for job in self.cron.list_jobs(include_disabled=True)
        ]


def records(job: CronJob) -> list[dict[str, str]]:
    return [
        {"id": run.run_id or f"{run.run_at_ms} {run.error}", "outcome": OUTCOMES[run.status]}
        for run in job.state.run_history
    ]


stay_offline()
logger.disable("nanobot")
# Each life is a fork of this process, so what is loaded here is loaded only once.
import_module("croniter")
render_template("agent/cron_reminder.md", message="")
serve(Nanobot, name="nanobot 0.5.0", poll=1)
