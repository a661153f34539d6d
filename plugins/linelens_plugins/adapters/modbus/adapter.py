from collections.abc import Collection, Mapping

from linelens.sdk import LinelensError, suggest
from linelens_contracts import Disposition
from linelens_plugins.adapters.checks import check_stations
from linelens_plugins.adapters.modbus.coils import Coils
from linelens_plugins.adapters.modbus.registers import Registers
from linelens_plugins.adapters.modbus.settings import ModbusSettings
from linelens_plugins.adapters.serving import ControllerAdapter


class Modbus(ControllerAdapter[ModbusSettings]):
    name = "modbus"
    Settings = ModbusSettings

    @classmethod
    def check_settings(
        cls, settings: ModbusSettings, recipes: Mapping[str, Collection[str]]
    ) -> None:
        check_stations(settings.stations, recipes)
        known = {recipe for station in settings.stations for recipe in recipes[station]}
        for recipe in set(settings.recipes.values()) - known:
            raise LinelensError(f"unknown recipe {recipe!r}; {suggest(recipe, known)}")

    async def serve(self) -> None:
        from linelens_plugins.adapters.modbus.client import Poller
        from linelens_plugins.adapters.modbus.server import Server

        settings = self.settings
        peer = Poller(settings) if settings.connect else Server(settings.listen)
        kind = Coils if settings.signals == "coils" else Registers
        self._stations: dict[str, Registers | Coils] = {}
        try:
            for name in settings.stations:
                self._stations[name] = kind(self.line, name, settings, lambda: self.soon(peer.wake))
            await peer.open(list(self._stations.values()))
            self.started([each.handshake for each in self._stations.values()])
            await peer.run()
        finally:
            await peer.close()
            for each in self._stations.values():
                each.close()

    async def hear(self, station: str, decision: Disposition) -> None:
        if station in self._stations:
            self._stations[station].hear(decision)

    def check(self) -> None:
        super().check()
        for each in self._stations.values():
            each.sync()
