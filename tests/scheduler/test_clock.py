"""The machine's clock."""

import asyncio
from math import inf

import samethread as st


def test_a_timer_fires_once_the_clock_shows_its_instant_and_never_after_a_cancel():
    async def main():
        clock, shown, never = st.SystemClock(), asyncio.Queue(), []
        clock.call_later(inf, lambda: never.append("endless"))
        clock.call_later(0, lambda: never.append("cancelled")).cancel()
        for milliseconds in range(10):
            due = round(1000 * clock.now()) + milliseconds
            clock.call_later(milliseconds / 1000, lambda: shown.put_nowait(clock.now()))
            assert round(1000 * await shown.get()) >= due
        assert not never

    asyncio.run(main())
