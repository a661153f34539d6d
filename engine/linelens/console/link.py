"""The console's end of its channel to the engine."""

import asyncio
import os
from itertools import count
from typing import Any

from linelens.base.errors import LinelensError
from linelens.base.processes.channel import Channel
from linelens.console.protocol import HEARTBEAT_S, Refusal, Request

_STATUS = {"not-found": 404, "unknown-station": 404, "too-large": 413, "bad-request": 422}
_STATUS |= dict.fromkeys(("not-ready", "journal-unavailable", "no-answer", "overrun"), 503)
_STATUS |= {"no-login": 401, "other-site": 403, "other-host": 421, "too-many-tries": 429}
_STATUS |= {"wrong-method": 405, "not-allowed": 403, "needs-https": 403, "bad-archive": 422}
_CONFLICT = 409


class Denied(LinelensError):
    """Becomes a response of `reason` and `message`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.status = _STATUS.get(reason, _CONFLICT)


class EngineLink:
    def __init__(self, channel: Channel, descriptor: int) -> None:
        self._channel = channel
        self._descriptor = descriptor
        self._loop = asyncio.get_running_loop()
        self._numbers = count()
        self._unsent: list[tuple[int, Request]] = []
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        os.set_blocking(descriptor, False)
        self._loop.add_reader(descriptor, self._read)

    async def ask(self, request: Request, timeout_s: float = 600) -> Any:
        number = next(self._numbers)
        if not self._unsent:  # All that one turn asks goes together, and so into one commit.
            self._loop.call_soon(self._send)
        self._unsent.append((number, request))
        self._waiting[number] = self._loop.create_future()
        try:
            async with asyncio.timeout(timeout_s):
                answer = await self._waiting[number]
        except TimeoutError:
            raise Denied("no-answer", "the engine does not answer") from None
        finally:
            del self._waiting[number]
        if isinstance(answer, Refusal):
            raise Denied(*answer)
        return answer

    async def keep_alive(self) -> None:
        while True:
            self._send()
            await asyncio.sleep(HEARTBEAT_S)

    def _send(self) -> None:
        requests, self._unsent = self._unsent, []
        if not self._channel.send(requests):
            self._loop.add_writer(self._descriptor, self._flush)

    def _flush(self) -> None:
        if self._channel.flush():
            self._loop.remove_writer(self._descriptor)

    def _read(self) -> None:
        try:
            answers = self._channel.receive()
        except (EOFError, OSError):
            os._exit(0)
        for number, answer in answers or ():
            if (waiting := self._waiting.get(number)) and not waiting.done():
                waiting.set_result(answer)
