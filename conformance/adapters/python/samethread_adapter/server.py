"""The adapter's process. It forks for each life of the scheduler, so that a crash is the real end
of a process, and still costs no imports."""

import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from samethread_adapter import life, lines


def serve(
    make: Callable[[Path, str], object],
    *,
    name: str,
    poll: int,
    retry: int | None = None,
    **basic: Any,
) -> None:
    """Answer the kit until it goes away. `make(folder, zone)` builds the scheduler's wrapper.

    `retry` claims that notices arrive. The other keywords are the fields of `basic` in `hello`.
    """
    lines.take_stdout()
    claims = {} if retry is None else {"features": ["durable-notices"], "retry": retry}
    lines.say(
        "hello",
        protocol=1,
        name=name,
        poll=poll,
        restarts=True,
        cuts_power=True,
        basic=basic,
        **claims,
    )
    cut = None
    while message := lines.hear():
        ending = message["type"] == "booted" and _live(make, message, cut, retry is not None)
        cut = message if message["type"] == "power-cut" else None
        if ending != life.POWER_FAILED:  # Then it has replied, and `crash` is still to come.
            lines.say("rest", tasks=[])


def stay_offline() -> None:
    """End the adapter before it looks up or reaches any host. Real schedulers do so unasked, as in
    looking for a cloud's credentials, and would swallow an exception."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in (
            "socket.connect",
            "socket.sendto",
            "socket.getaddrinfo",
            "socket.gethostbyname",
        ):
            traceback.print_stack()
            print(
                f"The scheduler tried to use the network: {arguments}", file=sys.stderr, flush=True
            )
            os._exit(1)

    sys.addaudithook(hook)


def _live(make: Callable[[Path, str], object], boot: Any, cut: Any, durable: bool) -> int:
    if child := os.fork():
        ending = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return ending if ending in (life.CRASHED, life.POWER_FAILED) else sys.exit(bool(ending))
    try:
        life.run(make, boot, cut, durable)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
