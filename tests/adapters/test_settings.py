import socket
import sqlite3
from contextlib import closing

import pytest

from linelens.config import read_config
from linelens.inspection.plans import Planner
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.sdk import LinelensError
from linelens.stations.pending_config import check_config
from linelens.testing import run_adapter_checks
from support.adapters import ModbusDevice, needs_extra

EXTRAS = {"opcua": "asyncua", "sql": "sqlalchemy", "cfx": "proton"}
A = 'stations = ["a"]'


@pytest.mark.parametrize(
    ("adapter", "settings", "message"),
    [
        ("modbuss", "", "adapter: unknown adapter 'modbuss'; did you mean 'modbus'"),
        ("modbus", "", "settings.stations: this key is needed"),
        ("modbus", 'stations = ["aa"]', "unknown station 'aa'; did you mean 'a'"),
        ("modbus", 'stations = ["a", "a"]', "names 'a' twice"),
        ("modbus", f'{A}, recipes = {{ 1 = "coils" }}', "unknown recipe 'coils'"),
        ("modbus", f'{A}, recipes = {{ 0 = "default" }}', "settings.recipes.0"),
        ("modbus", f'{A}, listen = "0.0.0.0:502"', "trusted_network = true"),
        ("modbus", f'{A}, listen = "502"', "settings.listen: give it as HOST:PORT"),
        ("modbus", f'{A}, signals = "coils"', "only for a client"),
        ("modbus", f'{A}, connect = "127.0.0.1:1", listen = "127.0.0.1:2"', "not both"),
        ("opcua", 'listen = "opc.tcp://*:4840/"', "give it a login"),
        ("opcua", 'users.plc = "hunter2"', "say where the secret is"),
        ("opcua", 'certificate = "a.der"', "both `certificate` and `key`"),
        ("sql", 'url = "plant.db"', "sqlite:///FILE"),
        ("sql", 'url = "sqlite://"', "sqlite:///FILE"),
        ("sql", 'url = "postgresql://me:a@hunter2@127.0.0.1/x"', "as `password`"),
        ("sql", 'url = "sqlite:///a", prefix = "a;b"', "settings.prefix"),
        ("cfx", 'url = "amqp://me:hunter2@127.0.0.1", address = "x"', "use `username`"),
        ("cfx", 'url = "127.0.0.1:5672", address = "x"', "amqp://HOST:PORT"),
        ("csv", 'foldr = "x"', "did you mean 'folder'"),
        ("webhook", 'url = "http://127.0.0.1:1"', "settings.secret: this key is needed"),
        ("webhook", 'url = "file:///hunter2", secret.env = "X"', "https://HOST:PORT"),
    ],
)
def test_a_wrong_setting_is_named_before_the_engine_starts(tmp_path, adapter, settings, message):
    if adapter in EXTRAS:
        needs_extra(EXTRAS[adapter], adapter)
    (file := tmp_path / "linelens.toml").write_text(f"""
        stations.a.inspections.kind = {{ inspector = "component-classify", identify = true }}
        adapters.x = {{ adapter = "{adapter}", settings = {{ {settings} }} }}""")
    with pytest.raises(LinelensError) as refusal:
        check_config(Planner(read_config(file), Plugins(), Registry(tmp_path)))
    assert str(refusal.value).startswith("adapters.x.")
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def opening(adapter, **settings):
    return next(run_adapter_checks(Plugins().adapter(adapter), settings=settings)).detail


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        problem = opening("modbus", stations=["a"], listen=listen)
    assert problem == f"cannot listen on {listen}: Address already in use"


def test_an_address_that_the_plc_lacks_is_named():
    with closing(ModbusDevice()) as device:
        connect = f"127.0.0.1:{device.port}"
        problem = opening("modbus", stations=["a"], connect=connect, first_register=5000)
    assert problem == f"cannot read registers from 5100 at {connect}: it has no such address"


def test_someone_elses_table_is_left_alone(tmp_path):
    needs_extra("sqlalchemy", "sql")
    sqlite3.connect(tmp_path / "mes.db").execute("CREATE TABLE boards (id)").connection.close()
    assert "set a `prefix`" in opening("sql", url=f"sqlite:///{tmp_path}/mes.db")
