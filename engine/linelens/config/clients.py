"""The configuration, as the commands that talk to an engine read it."""

from pathlib import Path

from linelens.config import Config, read_config

CONFIG_NAME = "linelens.toml"


def read_client_config(path: Path | None) -> Config:
    """From `path`, or else from ./linelens.toml; with neither, the defaults."""
    if path is None and not Path(CONFIG_NAME).exists():
        return Config()
    return read_config(path or Path(CONFIG_NAME))
