"""Whether an engine could start from a backup on this machine, asked before anything is moved."""

import os
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.base.named_files import FileCache, NamedFile, named_path
from linelens.config import Config
from linelens.config.console import ConsoleConfig
from linelens.config.users import FILE_NAME as USERS
from linelens.config.users import check_reach
from linelens.inspection.plans import Planner
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.stations.pending_config import check_config


class _Staged(FileCache):
    """The configuration's folder, as it will be once the files in `staged` have been put there."""

    def __init__(self, folder: Path, staged: Path) -> None:
        super().__init__()
        self._folder, self._staged = folder, staged

    def place_of(self, path: Path) -> Path:
        with suppress(ValueError):
            inner = Path(os.path.normpath(path)).relative_to(self._folder)
            if (self._staged / inner).is_file():
                return self._staged / inner
        return path

    def read(self, path: Path) -> NamedFile:
        return super().read(self.place_of(path))


def check_starts(config: Config, ready: Path, home: Path) -> None:
    """`ready` holds the backup, which is to take the place of `home`."""
    files = _Staged(config.folder, ready / "configuration")
    check_reach(config.console, ready / "home" if (ready / "home" / USERS).exists() else home)
    _check_secrets(config, files)
    _check_addresses(config)
    rest = config.model_copy(update={"console": ConsoleConfig()})
    planner = Planner(rest, Plugins(), Registry(ready / "home"))
    planner.shelf = files
    plans = (plan for own in check_config(planner).plans.values() for plan in own.values())
    for model in {
        it.model.ref: it.model for plan in plans for it in plan.steps if it.model
    }.values():
        model.open().check()


def _check_secrets(config: Config, files: _Staged) -> None:
    """Those that the engine reads as it starts. It runs on without an adapter's or a camera's."""
    console, mqtt = config.console, config.mqtt
    secrets = *console.users.values(), mqtt.password, mqtt.key_password, config.zeromq.secret_key
    names = [console.certificate, console.key, mqtt.ca_file, mqtt.cert_file, mqtt.key_file]
    for secret in filter(None, secrets):
        if secret.file:
            names.append(secret.file)
        else:
            secret.reveal(config.folder)
    for name in filter(None, names):
        if not files.place_of(named_path(config.folder, name)).is_file():
            raise LinelensError(f"it needs the file {name}, which is neither in it nor here")


def _check_addresses(config: Config) -> None:
    hosts = {"zeromq": config.zeromq.listen.removeprefix("tcp://").rpartition(":")[0].strip("[]")}
    hosts |= {"console": config.console.address[0]} if config.console.enabled else {}
    for key, host in hosts.items():
        try:
            family = socket.AF_INET6 if ip_address(host).version == 6 else socket.AF_INET
            with socket.socket(family) as trial:
                trial.bind((host, 0))
        except ValueError:
            continue  # A name, which may lead here by then.
        except OSError:
            raise LinelensError(f"{key}.listen: {host} is no address of this machine") from None
