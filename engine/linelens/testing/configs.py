"""What a test takes from a real line's `linelens.toml`."""

from pathlib import Path
from typing import NamedTuple

from linelens.base.errors import LinelensError
from linelens.base.network.addresses import Broker
from linelens.base.network.curve import Keys
from linelens.base.validation import validate
from linelens.config import read_config
from linelens.config.bus import MqttConfig
from linelens.config.clients import CONFIG_NAME as CONFIG_NAME
from linelens.config.clients import read_client_config
from linelens.data.toml import read_table

_OUTSIDE = ("mqtt", "zeromq", "console", "adapters", "sinks")
_EQUIPMENT = ("subscribe", "sources")


class Addresses(NamedTuple):
    """Where a running engine is reached."""

    broker: str | Broker
    zeromq: str
    prefix: str
    keys: Keys | None = None
    """For ZeroMQ, both to send and to publish."""
    trusted_network: bool = False
    keyless: frozenset[str] = frozenset()
    """Publishers to which the engine subscribes with no key."""

    @classmethod
    def find(
        cls,
        config: Path | None = None,
        *,
        broker: str | None = None,
        zeromq: str | None = None,
        prefix: str | None = None,
    ) -> "Addresses":
        """Each as it is given; else from `config` or ./linelens.toml; else its default."""
        settings = read_client_config(config)
        publishers = [each for it in settings.stations.values() for each in it.subscribe]
        return cls(
            settings.mqtt.connection(settings.folder, broker),
            zeromq or settings.zeromq.address,
            validate(MqttConfig, {"prefix": prefix or settings.mqtt.prefix}).prefix,
            settings.zeromq.client_keys(settings.folder),
            settings.zeromq.trusted_network,
            frozenset(each.address for each in publishers if each.key is None),
        )

    @staticmethod
    def find_prefix(config: Path) -> str:
        """Unlike `find`, this needs none of the line's secrets."""
        return read_config(config).mqtt.prefix


def without_equipment(config: Path) -> str:
    """A configuration's text, less all that would reach a real broker, camera or database."""
    import tomli_w

    if not read_config(config).stations:  # It also reports a fault under the user's own file.
        raise LinelensError(f"{config} has no stations")
    table = {key: value for key, value in read_table(config).items() if key not in _OUTSIDE}
    for station in table["stations"].values():
        for key in _EQUIPMENT:
            station.pop(key, None)
    return tomli_w.dumps(table)
