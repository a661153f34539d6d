"""A first start on a machine where other programs have the usual ports."""

import socket
import tomllib
from contextlib import closing

import pytest

from linelens.app.first_ports import with_free_ports
from linelens.app.home_lock import HomeLock
from linelens.config import make_config
from linelens.config.bus import MqttConfig
from linelens.config.console import ConsoleConfig

STATIONS = {"stations": {"a": {"inspections": {"kind": {"inspector": "probe"}}}}}


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def usually_on(server, table, path, named=False):
    """A configuration whose default ports are that of `server`."""
    port = server.getsockname()[1]
    given = None if named else set()
    mqtt = MqttConfig.model_construct(given, embedded_port=port)
    console = ConsoleConfig.model_construct(given, listen=f"127.0.0.1:{port}")
    return make_config(table, path).model_copy(update={"mqtt": mqtt, "console": console})


def test_a_new_line_takes_other_ports_and_keeps_them(taken, tmp_path):
    file = tmp_path / "linelens.toml"
    config = with_free_ports(usually_on(taken, {}, file), tmp_path / "home")
    for port in (config.mqtt.embedded_port, config.console.address[1]):
        assert port > taken.getsockname()[1]
    assert tomllib.loads(file.read_text()) == {
        "mqtt": {"embedded_port": config.mqtt.embedded_port},
        "console": {"listen": config.console.listen},
    }


@pytest.mark.parametrize("why", ["free", "named", "has stations", "runs already"])
def test_otherwise_nothing_moves_and_nothing_is_written(taken, tmp_path, why):
    file, home = tmp_path / "linelens.toml", tmp_path / "home"
    config = usually_on(taken, STATIONS if why == "has stations" else {}, file, why == "named")
    if why == "free":
        taken.close()
    with closing(HomeLock(home if why == "runs already" else tmp_path / "another")):
        assert with_free_ports(config, home) is config
    assert not file.exists()
