"""Finds a new line other ports, where other programs have the usual ones."""

import socket
from pathlib import Path

from linelens.app.home_lock import is_in_use
from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.bus.embedded import HOST
from linelens.config import Config, read_config
from linelens.config.store import ConfigStore, Table

_MOST_TRIED = 100


def with_free_ports(config: Config, home: Path) -> Config:
    """They go into the file, so that the next start and the other commands have the same ones.

    A line with stations never moves, since its controller would be left listening at the old port.
    """
    if config.stations or not config.path or is_in_use(home):
        return config
    moved: dict[tuple[str, str], int | str] = {}
    mqtt, console = config.mqtt, config.console
    unnamed = not mqtt.url and "embedded_port" not in mqtt.model_fields_set
    if unnamed and (port := _instead_of(HOST, mqtt.embedded_port)):
        moved["mqtt", "embedded_port"] = port
    unnamed = console.enabled and "listen" not in console.model_fields_set
    if unnamed and (port := _instead_of(*console.address)):
        moved["console", "listen"] = f"{console.address[0]}:{port}"
    if not moved:
        return config

    def put(table: Table) -> None:
        for (section, key), value in moved.items():
            table.setdefault(section, {})[key] = value

    try:
        store = ConfigStore(config.path, check=lambda *_: None)  # There is no station to load.
        store.save(put, by="linelens", note="the usual port was taken")
    except (LinelensError, OSError) as error:
        log.warning("the usual port is taken, and another cannot be saved", cause=str(error))
        return config
    for key, value in moved.items():
        log.warning("the usual port is taken; saved another", key=".".join(key), value=value)
    return read_config(config.path)


def _instead_of(host: str, usual: int) -> int | None:
    """The next free port, if `usual` is taken."""
    for port in range(usual, min(usual + _MOST_TRIED, 1 << 16)):
        try:
            socket.create_server((host, port)).close()
        except OSError:
            continue
        return None if port == usual else port
    return None
