"""Where notices go: the log, the desktop, a command and apprise URLs."""

import asyncio
import html
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from samethread import config, limits
from samethread.cli import screen, views
from samethread.records import Notice
from samethread.runtime import Failed

log = logging.getLogger("samethread")

PATIENCE = 20.0
"""Seconds for a channel. Less than the scheduler allows, so that the error can name the channel."""
DESKTOP_PATIENCE = 3.0
ON_DESKTOP = 500

Send = Callable[[Notice], Awaitable[None]]


class Channels:
    """A notifier that accepts a notice once the command and every URL have.

    While the process lives, a retry goes only to the channels that have not accepted it.
    """

    def __init__(self, folder: Path, write_log: Callable[[Notice], None]) -> None:
        self._folder, self._write_log = folder, write_log
        self._accepted: dict[str, set[object]] = {}
        # Runtimes wait on the loop's own threads, which a hung channel must not use up.
        self._threads = ThreadPoolExecutor(4)

    async def __call__(self, notice: Notice) -> None:
        if notice.id not in self._accepted:
            self._accepted[notice.id] = set()
            self._write_log(notice)
        accepted, channels = self._accepted[notice.id], self._channels()
        problems: list[str] = []

        async def attempt(key: object, name: str, send: Send) -> None:
            try:
                await asyncio.wait_for(send(notice), PATIENCE)
                accepted.add(key)
            except TimeoutError:
                problems.append(f"{name} did not answer in {PATIENCE:g} s")
            except Failed as error:
                problems.append(f"{name} {error}")

        await asyncio.gather(*[attempt(*each) for each in channels if each[0] not in accepted])
        if problems:
            raise Failed("; ".join(problems))
        del self._accepted[notice.id]

    def _channels(self) -> list[tuple[object, str, Send]]:
        """Each with what identifies it, and a name that gives no secret away."""
        settings = config.load(self._folder).notices
        found: list[tuple[object, str, Send]] = [
            (url, f"URL {number} of notices.urls", partial(self._to_url, url))
            for number, url in enumerate(settings.urls, 1)
        ]
        if command := settings.command:
            found.append((command, "notices.command", partial(_to_command, command)))
        if settings.desktop and _has_desktop():
            found.append((None, "the desktop", _to_desktop))
        return found

    async def _to_url(self, url: str, notice: Notice) -> None:
        await asyncio.wrap_future(self._threads.submit(_through_apprise, url, notice))


def _through_apprise(url: str, notice: Notice) -> None:
    try:
        import apprise
    except ImportError:
        raise Failed("needs: pip install 'samethread[notices]'") from None
    logging.getLogger("apprise").disabled = True  # Its messages quote URLs, which hold secrets.
    sender, kinds = apprise.Apprise(), apprise.NotifyType
    if not sender.add(url):
        raise Failed("is not one that apprise understands")
    if not sender.notify(
        screen.plain(f"{notice.body}\n\nNotice {notice.id}").lstrip(),
        screen.one_line(notice.title),
        kinds.SUCCESS if notice.outcome == "ok" else kinds.FAILURE,
        body_format=apprise.NotifyFormat.TEXT,
    ):
        raise Failed("did not accept it")


async def _to_command(command: Sequence[str], notice: Notice) -> None:
    variables = {
        "SAMETHREAD_NOTICE_ID": screen.one_line(notice.id),
        "SAMETHREAD_NOTICE_TITLE": screen.one_line(notice.title),
        "SAMETHREAD_NOTICE_BODY": limits.cut(screen.plain(notice.body), limits.RESULT),
    }
    line = json.dumps(views.notice(notice)) + "\n"
    await _execute([os.path.expanduser(command[0]), *command[1:]], line, variables)


def _has_desktop() -> bool:
    session = ("DBUS_SESSION_BUS_ADDRESS", "WAYLAND_DISPLAY", "DISPLAY")
    if sys.platform == "darwin":
        return bool(shutil.which("osascript"))
    return any(map(os.environ.get, session)) and bool(shutil.which("notify-send"))


async def _to_desktop(notice: Notice) -> None:
    """Tried once: with nobody logged in, it would keep every notice pending."""
    title, body = screen.one_line(notice.title), screen.plain(limits.cut(notice.body, ON_DESKTOP))
    if sys.platform == "darwin":
        script = (
            "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend"
        )
        command = ["osascript", "-e", script, "--", title, body]
    else:
        # notify-send reads backslash escapes in the body, and the desktop reads markup there.
        text = html.escape(body, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=samethread", "--", title, text]
    try:
        await asyncio.wait_for(_execute(command, "", {}), DESKTOP_PATIENCE)
    except (Failed, TimeoutError) as error:
        log.info("The desktop did not show the notice: %s %s", command[0], str(error) or "hung")


async def _execute(command: Sequence[str], text: str, variables: dict[str, str]) -> None:
    """With no shell. Its output is dropped, since it may quote a secret among the arguments."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | variables,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise Failed(f"could not be started: {getattr(error, 'strerror', error)}") from None
    try:
        await process.communicate(text.encode())
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    if process.returncode:
        raise Failed(f"exited with status {process.returncode}")
