import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress

from linelens.sdk import LinelensError
from linelens_contracts import Disposition
from linelens_plugins.adapters.checks import check_installed, check_stations
from linelens_plugins.adapters.opcua.settings import OpcUaSettings
from linelens_plugins.adapters.serving import ControllerAdapter

_REFRESH_S = 0.05


class OpcUa(ControllerAdapter[OpcUaSettings]):
    name = "opcua"
    Settings = OpcUaSettings

    @classmethod
    def check_settings(
        cls, settings: OpcUaSettings, recipes: Mapping[str, Collection[str]]
    ) -> None:
        check_installed("asyncua", "opcua")
        check_stations(settings.stations or (), recipes)

    async def serve(self) -> None:
        from linelens_plugins.adapters.opcua.nodes import Nodes
        from linelens_plugins.adapters.opcua.server import make_server

        news = asyncio.Event()
        server = await make_server(self.settings, self.line)
        self._nodes = Nodes(server, self.line, self.settings.hold_s, lambda: self.soon(news.set))
        await self._nodes.open()
        while not (names := self.settings.stations or list(self.line.stations)):
            await asyncio.sleep(_REFRESH_S)
        for name in names:
            await self._nodes.add(name)
        async with server:
            self.started([each.handshake for each in self._nodes.stations.values()])
            while True:
                news.clear()
                await self._nodes.refresh()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_REFRESH_S):
                        await news.wait()

    async def hear(self, station: str, decision: Disposition) -> None:
        if station in self._nodes.stations:
            await self._nodes.stations[station].hear(decision)

    def check(self) -> None:
        super().check()
        if not self.settings.stations and self.line.stations.keys() - self._nodes.stations.keys():
            raise LinelensError("it is restarting, since a station has been added")
