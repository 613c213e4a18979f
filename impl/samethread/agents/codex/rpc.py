"""Codex's JSON-RPC: our calls, and the server's notifications and requests."""

import asyncio
import itertools
import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, Self

from samethread.agents.codex.links import Link
from samethread.runtime import Failed

Json = dict[str, Any]

CLIENT = "samethread"
ANSWER_SECONDS = 120
"""No call waits for the model. The slowest waits for tool servers to start."""


class Refused(Failed):
    """The server answered a call with an error."""

    def __init__(self, error: Json) -> None:
        self.code: int = error["code"]
        self.text: str = error["message"]
        super().__init__(f"Codex: {_discreet(self.text)}")


def _discreet(text: str) -> str:
    """Leave out what may be a secret: a tool server's own error, and the value of a setting."""
    if failed := re.search(r"required MCP servers failed to initialize: [^:]*", text):
        return failed[0]
    return re.sub(r'(?s)".*"', '"..."', text) if "configuration" in text else text


class Unanswered(Failed):
    """The server went away or fell silent, so the call may have taken effect."""


class Connection:
    """Messages that are not answers go to `heard`, and the end of the link to `lost`."""

    def __init__(self, link: Link) -> None:
        self.heard: Callable[[Json], None] = lambda message: None
        self.lost: Callable[[str], None] = lambda reason: None
        self._link = link
        self._ids = itertools.count(1)
        self._calls: dict[int, asyncio.Future[Json]] = {}
        self._replies: set[asyncio.Task[None]] = set()
        self._ended = ""
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def open(cls, link: Link) -> Self:
        connection = cls(link)
        try:
            await connection.call(
                "initialize",
                clientInfo={"name": CLIENT, "version": "1"},
                capabilities={"experimentalApi": True},
            )
            await connection._tell({"method": "initialized"})
        except BaseException as error:
            await connection.close()
            if isinstance(error, Unanswered):
                raise Failed(f"{error}; run `codex app-server` to see why") from error
            raise
        return connection

    async def call(self, method: str, **params: Any) -> Json:
        if self._ended:
            raise Failed(self._ended)
        number = next(self._ids)
        self._calls[number] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                await self._tell({"id": number, "method": method, "params": params})
                answer = await self._calls[number]
        except TimeoutError:
            raise Unanswered(f"Codex did not answer {method} in {ANSWER_SECONDS} s") from None
        finally:
            del self._calls[number]
        if not answer:
            raise Unanswered(self._ended)
        if "error" in answer:
            raise Refused(answer["error"])
        result: Json = answer["result"]
        return result

    async def rows(self, method: str, **params: Any) -> AsyncIterator[Json]:
        """Every row of a paged list."""
        cursor = None
        while True:
            page = await self.call(method, **params, cursor=cursor, limit=100)
            for row in page["data"]:
                yield row
            if not (cursor := page.get("nextCursor")):
                return

    def reply(self, request: Json, answer: Json) -> None:
        task = asyncio.create_task(self._tell({"id": request["id"], **answer}))
        self._replies.add(task)
        task.add_done_callback(self._replies.discard)

    async def close(self) -> None:
        # The reader goes on meanwhile: a server that cannot write does not exit cleanly.
        self.heard, self.lost = lambda message: None, lambda reason: None
        try:
            await self._link.close()
        finally:
            self._reader.cancel()
            self._end("the connection to Codex is closed")

    async def _tell(self, message: Json) -> None:
        with suppress(ConnectionError):  # The reader finds out too, and fails the calls.
            await self._link.send(json.dumps(message))

    async def _read(self) -> None:
        try:
            while True:
                message = json.loads(await self._link.receive())
                if "method" in message:
                    self.heard(message)
                elif (call := self._calls.get(message["id"])) and not call.done():
                    call.set_result(message)
        except ConnectionError as error:
            self._end(str(error))
        except Exception as error:  # With no reader, the run would wait for ever.
            self._end(f"Codex sent a message that samethread cannot read ({type(error).__name__})")

    def _end(self, reason: str) -> None:
        self._ended = self._ended or reason
        self.lost(reason)
        for call in self._calls.values():
            if not call.done():
                call.set_result({})
