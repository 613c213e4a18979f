"""The two ways to reach an app-server: a process of our own, and the user's shared one."""

import asyncio
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol, Self

lazy from websockets.asyncio.client import ClientConnection, unix_connect  # The `codex` extra.
lazy from websockets.exceptions import ConnectionClosed, WebSocketException

from samethread.agents.warden import guarded
from samethread.runtime import Busy, Failed

LONGEST_MESSAGE = 1 << 28


class Link(Protocol):
    """Carries whole messages. Both directions raise `ConnectionError` once the server is gone."""

    async def send(self, message: str) -> None: ...

    async def receive(self) -> str | bytes: ...

    async def close(self) -> None: ...


def program(environment: Mapping[str, str]) -> str:
    if found := shutil.which("codex", path=environment.get("PATH")):
        return os.path.abspath(found)
    raise Failed("`codex` is not on PATH; install Codex, or add its folder to PATH")


class Process:
    """An app-server on our pipes. The warden ends it, and all it began, when its input closes."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._input, self._output = process, process.stdin, process.stdout

    @classmethod
    async def open(cls, environment: Mapping[str, str]) -> Self:
        process = await asyncio.create_subprocess_exec(
            *guarded(program(environment), "app-server"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,  # It may quote the user's settings and keys.
            env=environment,
            cwd="/",
            limit=LONGEST_MESSAGE,
        )
        return cls(process)

    async def send(self, message: str) -> None:
        self._input.write(message.encode() + b"\n")
        await self._input.drain()

    async def receive(self) -> bytes:
        line = await self._output.readline()
        if not line.endswith(b"\n"):
            raise ConnectionError("the codex process ended")
        return line

    async def close(self) -> None:
        self._input.close()
        await self._process.wait()


class Socket:
    """The server that the user's own Codex windows share. We never start or stop it."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket

    @staticmethod
    def path(home: str) -> Path:
        return Path(home, "app-server-control", "app-server-control.sock")

    @classmethod
    async def open(cls, home: str) -> Self:
        try:
            # The path is a link, because a socket's own path has to be short.
            target = str(cls.path(home).resolve())
            return cls(await unix_connect(target, compression=None, max_size=LONGEST_MESSAGE))
        except ImportError:
            raise Busy(
                "the thread is open in Codex; to run in it there, install samethread[codex]"
            ) from None
        except (OSError, WebSocketException) as error:
            raise Busy("another Codex process has the thread open") from error

    async def send(self, message: str) -> None:
        try:
            await self._socket.send(message)
        except ConnectionClosed as error:
            raise ConnectionError("the shared Codex server went away") from error

    async def receive(self) -> str | bytes:
        try:
            return await self._socket.recv()
        except ConnectionClosed as error:
            raise ConnectionError("the shared Codex server went away") from error

    async def close(self) -> None:
        await self._socket.close()
