"""Durable runs per second: the shipped service, with ledger and notices, on a runtime that does
nothing. All tasks are due at once. The first round creates conversations, the second resumes them.

    python benchmarks/throughput.py [TASKS] [AT_A_TIME] [FOLDER]
"""

import asyncio
import sys
import tempfile
import time

import samethread as st


class Instant(st.Runtime):
    async def lookup(self, job, conversation):
        pass

    async def resume(self, job, conversation, tools):
        pass

    async def create(self, job, title, settings):
        return job.task

    async def start(self, job, conversation, text):
        done = st.Completion(conversation, job.run, True, "done")
        asyncio.get_running_loop().call_soon(self.listener.completed, done)
        return job.run


class Shifted(st.SystemClock):
    shift = 0.0

    def now(self):
        return super().now() + self.shift


async def run_all(tasks, count, concurrency):
    left, done = count, asyncio.Event()

    async def notify(notice):
        nonlocal left
        assert notice.outcome == "ok", notice
        left -= 1
        if not left:
            done.set()

    async with st.Scheduler(tasks, Instant(), notify, concurrency=concurrency):
        await done.wait()


def timed(label, count, work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label:16}{count / wall:10,.0f}/s {cpu / count * 1e6:8.1f} µs of CPU each")


def main(count="10000", concurrency="100", parent=None):
    count, clock = int(count), Shifted()
    specs = [st.Spec(f"task {n}", "Do nothing.", st.Every(60, "UTC")) for n in range(count)]
    with tempfile.TemporaryDirectory(dir=parent) as at, st.Tasks.open(at, clock=clock) as tasks:
        timed("tasks added", count, lambda: tasks.add_all(specs))
        for label in ("first runs", "later runs"):
            clock.shift += 3600
            timed(label, count, lambda: asyncio.run(run_all(tasks, count, int(concurrency))))
        assert tasks.count_undelivered() == tasks.count("overdue") == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
