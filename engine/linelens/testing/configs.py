"""What a test takes from a real line's `linelens.toml`."""

from pathlib import Path
from typing import NamedTuple

from linelens.bus.addresses import reachable
from linelens.config import read_config
from linelens.config.bus import MqttConfig, ZeroMQConfig
from linelens.validation import read_table, validate

CONFIG_NAME = "linelens.toml"
_OUTSIDE = ("mqtt", "zeromq", "console", "sinks")
_EQUIPMENT = ("subscribe", "sources")


class Addresses(NamedTuple):
    """Where a running engine is reached."""

    broker: str
    zeromq: str
    prefix: str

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
        mqtt, listen = MqttConfig(), ZeroMQConfig().listen
        if config or Path(CONFIG_NAME).exists():
            settings = read_config(config or Path(CONFIG_NAME))
            mqtt, listen = settings.mqtt, settings.zeromq.listen
        url = broker or mqtt.url or str(mqtt.broker)
        mqtt = validate(MqttConfig, {"url": url, "prefix": prefix or mqtt.prefix})
        return cls(url, zeromq or reachable(listen), mqtt.prefix)


def without_equipment(config: Path) -> str:
    """A configuration's text, less all that would reach a real broker, camera or database."""
    import tomli_w

    read_config(config)  # So that a fault is reported under the user's own file.
    table = {key: value for key, value in read_table(config).items() if key not in _OUTSIDE}
    for station in table["stations"].values():
        for key in _EQUIPMENT:
            station.pop(key, None)
    return tomli_w.dumps(table)
