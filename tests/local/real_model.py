"""Run tasks against SmolLM2 on a llama-server whose address is given. See docs/local-agent.md."""

import asyncio
import sys
import tempfile
from pathlib import Path

from samethread import Daily, Scheduler, Spec, Tasks
from samethread.agents.local import local


async def run(folder, tasks, name):
    """Each run has a scheduler and an agent of its own, as after a restart."""
    async with Scheduler(tasks, local(folder), manual=True) as scheduler:
        done = await scheduler.outcome(scheduler.run_now(name))
    print(f"{name}: {done.outcome}, {done.input_tokens}+{done.output_tokens} tokens: {done.text!r}")
    assert done.outcome == "ok"
    return done


async def check(folder, tasks):
    daily, question = Daily("09:00", "UTC"), "What is my dog's name?"
    tasks.add(Spec("dog", "My dog's name is Biscuit. Reply in one short sentence.", daily, "local"))
    first = await run(folder, tasks, "dog")
    tasks.edit("dog", prompt=question)
    second = await run(folder, tasks, "dog")
    assert second.conversation == first.conversation and "Biscuit" in second.text

    tasks.add(Spec("stranger", question, daily, "local"))
    assert "Biscuit" not in (await run(folder, tasks, "stranger")).text

    tasks.add(Spec("follow-up", question, daily, "local", target=first.conversation))
    assert (await run(folder, tasks, "follow-up")).conversation == first.conversation
    print(f"key: {tasks.get('follow-up').key!r}")

    agent = local(folder)
    for _ in range(20):
        turn = agent.store.begin(first.conversation, "Tell me about the weather. " * 10, None)
        agent.store.finish(first.conversation, turn, "ok", "It is sunny. " * 10, (None, None))
    await agent.close()
    tasks.edit("dog", prompt="Is it sunny?")
    await run(folder, tasks, "dog")  # The history is now larger than the model's window.


with tempfile.TemporaryDirectory() as scratch, Tasks.open(scratch) as opened:
    settings = f'[model]\nname = "smollm2"\nbase_url = "{sys.argv[1]}"\nmax_tokens = 300'
    Path(scratch, "config.toml").write_text(settings)
    asyncio.run(check(Path(scratch), opened))
