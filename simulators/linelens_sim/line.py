"""A broker, an engine, cameras and a controller on free ports of this machine."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, TypeVar

from linelens.client import Client
from linelens.sdk import is_loopback, validate
from linelens.testing import Addresses, EngineProcess, free_port, without_equipment
from linelens_contracts import DEFAULT_PREFIX, Topics
from linelens_sim.listener import Json, Listener, eventually
from linelens_sim.mosquitto import Mosquitto
from linelens_sim.player import Player
from linelens_sim.scenario import Scenario
from linelens_sim.scorecard import Scorecard


class _Closable(Protocol):
    def close(self) -> None: ...


Closable = TypeVar("Closable", bound=_Closable)


class SimulatedLine:
    """All of its state is in `folder`. With no `broker`, the engine runs its embedded one.

    `config` is TOML text with no addresses in it, or the path of a real line's configuration.
    `models` are bundle folders by model name, or a LINELENS_HOME whose registry is copied.
    The console is off, unless `console` is set or the text has a `[console]` of its own.
    """

    listener_class: ClassVar[type[Listener]] = Listener
    mqtt: Listener
    """What the engine has published. The embedded broker is heard from `start` on."""

    def __init__(
        self,
        folder: Path,
        config: str | os.PathLike[str],
        *,
        broker: Mosquitto | None = None,
        prefix: str | None = None,
        models: Mapping[str, Path] | Path | None = None,
        console: bool = False,
    ) -> None:
        is_text = isinstance(config, str) and not re.fullmatch(r".*\.toml", config)
        file = None if is_text else Path(config)
        self.broker = broker
        self.prefix = prefix or (Addresses.find_prefix(file) if file else DEFAULT_PREFIX)
        self.port = broker.port if broker else free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.address = f"tcp://127.0.0.1:{free_port()}"
        self.addresses = Addresses(self.url, self.address, self.prefix)
        stations = without_equipment(file) if file else str(config)
        self.console, switch = _console(stations, console)
        """Its address, such as http://127.0.0.1:8080, or None where it is off."""
        self.engine = EngineProcess(folder, self._addresses_as_toml() + switch + stations)
        if file:
            self.engine.link_files(file.parent)
        if isinstance(models, Mapping):
            for name, bundle in models.items():
                self.engine.add_model(name, Path(bundle))
        elif models:
            self.engine.copy_registry(Path(models))
        self._open = ExitStack()
        self._open.callback(self.engine.kill)
        if broker:
            self._listen()

    def start(self) -> Self:
        """Start the engine, or start it again, and wait until it is ready."""
        self.engine.start()
        if not hasattr(self, "mqtt"):
            self._listen()
        self.mqtt.status("ready")
        return self

    def play(self, scenario: str | os.PathLike[str] | None = None, **keys: Any) -> Scorecard:
        """Play a scenario file, or a camera's `keys`, `seed` and `seconds` at every station."""
        if scenario is None:
            shared: dict[str, Any] = {
                key: keys.pop(key) for key in ("seed", "seconds") if key in keys
            }
            stations = dict.fromkeys(self._status["stations"], keys)
            chosen = validate(Scenario, {**shared, "stations": stations})
        elif keys:
            raise TypeError("give a scenario file or its keys, not both")
        else:
            chosen = Scenario.read(Path(scenario))
        return Player(chosen, self.addresses).play()

    def client(self, address: str | None = None, **options: Any) -> Client:
        """A sender of your own frames: over ZeroMQ, or with `line.url` over MQTT."""
        return self.closing(Client(address or self.address, prefix=self.prefix, **options))

    def command(self, command: str, **fields: Any) -> Json:
        """Send a controller's command, and return its reply."""
        message = {"id": os.urandom(4).hex(), "command": command, **fields}
        topic = Topics(self.prefix).commands(self._status["engine"])
        earlier = len(self.mqtt.raw("replies"))
        self.mqtt.paho.publish(topic, json.dumps(message), qos=1)
        return eventually(
            lambda: [r for r in self.mqtt.all("replies")[earlier:] if r["id"] == message["id"]]
        )[0]

    def journal(self) -> list[Json]:
        return [json.loads(row) for row in self.engine.command("verdicts", "export").splitlines()]

    def closing(self, thing: Closable) -> Closable:
        """Close `thing` together with the line."""
        self._open.callback(thing.close)
        return thing

    def close(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _status(self) -> Json:
        return self.mqtt.all("status")[-1]

    def _listen(self) -> None:
        persistent = self.broker is not None  # The embedded one keeps no sessions.
        self.mqtt = self.closing(self.listener_class(self.port, self.prefix, persistent))

    def _addresses_as_toml(self) -> str:
        broker = f'url = "{self.url}"' if self.broker else f"embedded_port = {self.port}"
        prefix = json.dumps(self.prefix, ensure_ascii=False)
        return f'mqtt.{broker}\nmqtt.prefix = {prefix}\nzeromq.listen = "{self.address}"\n'


def _console(config: str, wanted: bool) -> tuple[str | None, str]:
    """Its address, and the line of TOML that puts it there or turns it off."""
    try:
        own = tomllib.loads(config).get("console")
    except tomllib.TOMLDecodeError:
        own = None  # The engine will say what is wrong.
    if own is not None:
        listen = str(own.get("listen", "127.0.0.1:8080"))
        plain = own.get("trusted_network") or is_loopback(listen.rpartition(":")[0])
        scheme = "http" if plain and "certificate" not in own else "https"
        return f"{scheme}://{listen}" if own.get("enabled", True) else None, ""
    if not wanted:
        return None, "console.enabled = false\n"
    listen = f"127.0.0.1:{free_port()}"
    return f"http://{listen}", f'console.listen = "{listen}"\n'
