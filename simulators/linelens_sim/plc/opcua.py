import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from asyncua import Client, Node, ua
from asyncua.ua.uaerrors import UaError

from linelens.sdk import LinelensError
from linelens_sim.plc.handshake import Plc, Reading

_READ = "Heartbeat", "Ready", "Result/JobId", "Result/Code", "Result/Reason", "Result/N"
_MISTAKES = ua.StatusCodes.BadNodeIdUnknown, ua.StatusCodes.BadIdentityTokenRejected


class OpcUaPlc(Plc):
    """It does not log in, so it needs an adapter with no `users`."""

    def __init__(self, url: str, station: str) -> None:
        super().__init__()
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)
        self._url = url
        self._station = station
        self._runner = asyncio.Runner()
        self._client: Client | None = None

    def values(self, *paths: str) -> list[Any]:
        """Of the station's variables, read in one request."""
        return list(self._ask(lambda it: it.read_values([self._node(f"/{at}") for at in paths])))

    def read(self) -> Reading:
        if (values := self.values(*_READ))[0] is None:
            raise LinelensError(f"{self._url} has no station {self._station!r}")
        return Reading(*values)

    def call(self, method: str, *arguments: str) -> Any:
        return self._ask(
            lambda _: self._node("").call_method(self._node(f"/{method}").nodeid, *arguments)
        )

    def trigger(self, serial: str = "", recipe: int | str | None = None) -> object:
        return self.call("StartSingleJob", "", serial, str(recipe or ""))

    def take(self, trigger: object) -> None:
        self.call("TakeResult", str(trigger))

    def close(self) -> None:
        """It can be used again, and then connects anew."""
        if self._client:
            self._runner.get_loop().call_soon(self._client.disconnect_socket)
        self._runner.close()
        self._runner, self._client = asyncio.Runner(), None

    def _node(self, path: str) -> Node:
        assert self._client is not None
        return self._client.get_node(f"ns={self._space};s={self._station}{path}")

    def _ask(self, request: Callable[[Client], Awaitable[Any]]) -> Any:
        async def ask() -> Any:
            if self._client is None:
                self._client = Client(self._url, timeout=5, watchdog_intervall=3600)
                await self._client.connect()
                self._space = await self._client.get_namespace_index("urn:linelens")
            return await request(self._client)

        try:
            return self._runner.run(ask())
        except (OSError, UaError) as error:
            self.close()
            if getattr(error, "code", None) in _MISTAKES:
                raise LinelensError(f"{self._url} refuses: {error}") from None
            raise ConnectionError(str(error)) from None
