"""An adapter on the Python library, for a scheduler with a thread pool and one file."""

import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from samethread_adapter import Failed, ask, every, fake_datetime, serve, stay_offline, tell, writes

DAY = 86_400


class Scheduler:
    def __init__(self, folder, zone):
        self.file, self.pool = folder / "jobs.json", ThreadPoolExecutor(2)
        self.jobs = json.loads(self.file.read_text()) if self.file.exists() else {}
        writes(self, "save")

    def save(self):
        self.file.write_text(json.dumps(self.jobs))

    def start(self):
        print("This goes to stderr.")
        for job in self.jobs.values():
            for record in job["records"]:
                record["outcome"] = record["outcome"].replace("running", "uncertain")
        every(60, self.tick)

    def tick(self):
        for name, job in self.jobs.items():
            slot = time.time() - (datetime.now(UTC).timestamp() - job["time"]) % DAY
            if job["enabled"] and slot > job["anchor"] and not self.busy(job):
                if "--submits-first" in sys.argv:
                    self.pool.submit(ask, name, name)
                    job["anchor"] = slot
                    self.save()
                    continue
                job["anchor"] = slot
                self.pool.submit(self.run, name, self.open(job))

    def busy(self, job):
        return any(each["outcome"] == "running" for each in job["records"])

    def open(self, job):
        if "--advances-first" in sys.argv:
            self.save()
        job["records"].append({"id": str(len(job["records"])), "outcome": "running"})
        self.save()
        return job["records"][-1]

    def run(self, name, record):
        try:
            record.update(text=ask(name, name), outcome="ok")
        except Failed:
            record.update(outcome="failed")
        self.save()
        tell(name, outcome=record["outcome"], text=record.get("text"))

    def add(self, name, prompt, schedule):
        if "--goes-online" in sys.argv:
            socket.socket(socket.AF_UNIX).connect(str(self.file.with_name("no.sock")))
        hour, minute = map(int, schedule["time"].split(":"))
        self.jobs[name] = {"time": hour * 3600 + minute * 60, "enabled": False, "records": []}
        self.enable(name)

    def enable(self, task):
        if not self.jobs[task]["enabled"]:
            self.jobs[task].update(enabled=True, anchor=time.time())
        self.save()

    def disable(self, task):
        self.jobs[task]["enabled"] = 1 / ("--slips" not in sys.argv) < 0
        self.save()

    def run_now(self, task):
        """It blocks for as long as the run lasts."""
        return not self.busy(self.jobs[task]) and self.run(task, self.open(self.jobs[task]))

    async def tasks(self):
        return [
            {"task": name, "name": name, "enabled": job["enabled"], "records": job["records"]}
            for name, job in self.jobs.items()
        ]


fake_datetime(sys.modules[__name__])
stay_offline()
serve(Scheduler, name="threaded", poll=60, schedules=["daily"], zones=False)
