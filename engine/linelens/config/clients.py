"""The configuration, as the commands that talk to an engine read it."""

from pathlib import Path

from pydantic import Field

from linelens.config import Config, read_config
from linelens.config.stations import StationConfig
from linelens_contracts.topics import Name

CONFIG_NAME = "linelens.toml"


class ClientConfig(Config):
    """On a machine with no engine, the file has only addresses and keys."""

    stations: dict[Name, StationConfig] = Field(default_factory=dict)


def read_client_config(path: Path | None) -> Config:
    """From `path`, or else from ./linelens.toml; with neither, the defaults."""
    if path is None and not Path(CONFIG_NAME).exists():
        return ClientConfig()
    return read_config(path or Path(CONFIG_NAME), ClientConfig)
