"""The routes in force, and those that the configuration has lately lost.

A file that is cut off before its routes looks like an edit that removes them. So boards go on being
followed for a while, and one that was on its way still gets its summary.
"""

import time
from collections.abc import Container

from pydantic import BaseModel, TypeAdapter

from linelens.config import Config
from linelens.config.stations import RouteConfig
from linelens.journal.pending import PendingWrites

_STORED = "routes"
_LEAST_GRACE_S = 600


class Route(BaseModel):
    config: RouteConfig
    elsewhere: list[str]
    """Its stations that other engines run."""
    removed_at: float | None = None

    @property
    def is_followed(self) -> bool:
        grace_s = max(self.config.timeout_s, _LEAST_GRACE_S)
        return self.removed_at is None or time.time() < self.removed_at + grace_s


_ROUTES = TypeAdapter(dict[str, Route])


class Routes:
    def __init__(self, writes: PendingWrites) -> None:
        self.by_name = _ROUTES.validate_json(writes.recall(_STORED) or "{}")
        self._writes = writes
        self._of_station: dict[str, str] = {}

    @property
    def elsewhere(self) -> list[str]:
        return [it for each in self.by_name.values() if each.is_followed for it in each.elsewhere]

    def configure(self, config: Config, with_open_boards: Container[str]) -> None:
        routes = {
            name: route.model_copy(update={"removed_at": route.removed_at or time.time()})
            for name, route in self.by_name.items()
            if name not in config.routes and (route.is_followed or name in with_open_boards)
        }
        for name, route in config.routes.items():  # Last, so that they take over their stations.
            elsewhere = [each for each in route.stations if each not in config.stations]
            routes[name] = Route(config=route, elsewhere=elsewhere)
        self._of_station = {
            it: name for name, each in routes.items() for it in each.config.stations
        }
        if routes != self.by_name:
            self._writes.remember(_STORED, _ROUTES.dump_json(routes).decode())
        self.by_name = routes

    def of(self, station: str) -> str | None:
        name = self._of_station.get(station)
        return name if name and self.by_name[name].is_followed else None
