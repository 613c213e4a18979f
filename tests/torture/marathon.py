"""Very many runs in one service, to see that neither its memory nor its store keeps growing."""

import asyncio
import gc
import logging
import resource
import sqlite3
import sys
import time
from contextlib import closing
from typing import NamedTuple

import samethread as st

ROUNDS = 40
ROUNDS_KEPT = 4
PERIOD = 300
LOST = 997
"""Of so many requests for a turn, one gets no answer."""
STUCK = 5
"""The first few notices are never accepted."""


class Sample(NamedTuple):
    runs: int
    objects: int
    """Blocks that Python has allocated."""
    peak: int
    """The most resident memory so far, as the system counts it: in KiB on Linux."""
    store: int
    """Bytes, once the log is moved into the file."""
    log: int


class Clock(st.SystemClock):
    """Moves a period at a time."""

    ahead = 0

    def now(self):
        return 1_900_000_000 + self.ahead

    def monotonic(self):
        return time.monotonic() + self.ahead


class Noisy(st.Runtime):
    """Makes every call count, replaces conversations, and tells of turns that are not the run's."""

    def __init__(self):
        self.turns, self.told, self.uncertain, self.stuck = 0, 0, 0, set()

    async def lookup(self, job, conversation):
        if self.turns % 7 == 0:
            raise st.NotEligible

    async def resume(self, job, conversation, tools): ...

    async def group(self, job, conversation): ...

    async def release(self, job): ...

    async def create(self, job, title, settings):
        return f"chat-{job.run}"

    async def start(self, job, conversation, text):
        self.turns += 1
        if self.turns % LOST == 0:
            self.uncertain += 1
            raise st.Uncertain
        for chat, turn in [(job.run, "other"), (conversation, "other"), (conversation, job.run)]:
            self.listener.completed(st.Completion(chat, turn, True, "An answer. " * 10))
        return job.run

    async def notify(self, notice):
        if notice.id in self.stuck:
            raise st.Failed("not this one")
        self.told += 1
        if len(self.stuck) < STUCK:
            self.stuck.add(notice.id)
            raise st.Failed("not this one")


def marathon(folder, runs, agent=None):
    """Returns a sample for each tenth of the runs."""
    logging.disable()  # A test runner would keep the records.
    try:
        return asyncio.run(_marathon(folder, runs // ROUNDS, agent or Noisy()))
    finally:
        logging.disable(logging.NOTSET)


def is_flat(samples):
    """From when retention has set in. Over that stretch, whatever is kept for each run triples."""
    first, last = samples[2], samples[-1]
    return (
        last.objects - first.objects < 1000  # Bounded caches come and go by some hundreds.
        and last.peak < 1.1 * first.peak
        and last.store < 1.5 * first.store
        and last.log < max(1.2 * first.log, 8 * 2**20)
    )


async def _marathon(folder, size, agent):
    clock, samples = Clock(), []
    with st.Tasks.open(folder, clock=clock) as tasks:
        tasks.add_all([st.Spec("t", "p", st.Every(PERIOD // 60, "UTC"))] * size)
        options = {"concurrency": 100, "poll": 0.005, "retention": ROUNDS_KEPT * PERIOD}
        async with st.Scheduler(tasks, agent, agent.notify, **options):
            for number in range(1, ROUNDS + 1):
                clock.ahead += PERIOD
                async with asyncio.timeout(600):
                    while agent.told < number * size or tasks.count_undelivered() > STUCK:
                        await asyncio.sleep(0.005)
                for task in tasks.list("stopped", None):
                    tasks.enable(task.id)
                if number % (ROUNDS // 10) == 0:
                    samples.append(_sample(folder, agent.turns))
        kept = [run.outcome for run in tasks.runs(limit=None)]
        assert agent.turns == size * ROUNDS
        assert kept.count("uncertain") == agent.uncertain > 0
        assert size * ROUNDS_KEPT <= len(kept) <= size * 3 * ROUNDS_KEPT
        assert {notice.id for notice in tasks.undelivered()} == agent.stuck
    return samples


def _sample(folder, runs):
    gc.collect()
    with closing(sqlite3.connect(folder / "samethread.db")) as db:
        sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        (store,) = db.execute(sql).fetchone()
    log = (folder / "samethread.db-wal").stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Sample(runs, sys.getallocatedblocks(), peak, store, log)
