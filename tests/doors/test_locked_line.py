"""One engine behind TLS, a password, client certificates and CURVE, and every client of it."""

import json
import stat
import subprocess
import time
from contextlib import ExitStack, closing
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from linelens.base.loop import Loop
from linelens.base.network.curve import new_secret_key, public_key, write_secret_key
from linelens.bus import connection as link
from linelens.client import Broker, Client, Frame, FramePublisher, Keys, NoResult, Subscription
from linelens.config import read_config
from linelens.sdk import LinelensError
from linelens.testing import EngineProcess, free_port
from linelens_sim.mosquitto import Mosquitto
from support import LINELENS, eventually, needs, png

PASSWORD, KEY_PASSWORD = "p@ss/w0rd#é", "open-sesame"
MQTT = """
engine = "smt1"
[mqtt]
url = "mqtts://127.0.0.1:{port}"
username = "line"
password = {{ env = "BROKER_PASSWORD" }}
ca_file = "../ca.pem"
cert_file = "../client.pem"
key_file = "../client.key"
key_password = {{ file = "../key-password" }}
"""
ENGINE = """
[zeromq]
listen = "{address}"
secret_key = {{ file = "../engine.key" }}
clients = {{ desk = "{desk}" }}
[workers]
count = 1
[console]
listen = "127.0.0.1:{console}"
[stations.a]
deadline_ms = 20000
inspections.kind.inspector = "probe"
subscribe = [{{ address = "{camera}", key = "{desk}" }}]
[stations.b]
deadline_ms = 20000
inspections.kind.inspector = "probe"
"""
DESK = """
[zeromq]
connect = "{address}"
secret_key = {{ file = "../desk.key" }}
engine_key = "{engine}"
"""
numbers = count()


def certify(folder, name, *more):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem"]
    subprocess.run([*command, *more], cwd=folder, check=True, capture_output=True)


def locked_broker(folder):
    signed = "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"
    certify(folder, "ca", "-nodes")
    certify(folder, "stranger", "-nodes")
    certify(folder, "broker", "-nodes", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify(folder, "client", *signed, "-passout", f"pass:{KEY_PASSWORD}")
    (folder / "key-password").write_text(f"{KEY_PASSWORD}\r\n")
    users = folder / "users"
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "line", PASSWORD], check=True)
    (folder / "tls.conf").write_text(
        f"cafile {folder}/ca.pem\ncertfile {folder}/broker.pem\nkeyfile {folder}/broker.key\n"
        f"require_certificate true\npassword_file {users}\nmax_inflight_messages 0\n"
    )
    return Mosquitto(folder / "mosquitto", folder / "tls.conf")


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    needs("openssl", "mosquitto_passwd")
    folder = tmp_path_factory.mktemp("locked")
    secret = {}
    for name in ("engine", "desk"):
        write_secret_key(folder / f"{name}.key")
        secret[name] = (folder / f"{name}.key").read_text().strip()
    public = {name: public_key(key) for name, key in secret.items()}
    address, camera = (f"tcp://127.0.0.1:{free_port()}" for _ in range(2))
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("BROKER_PASSWORD", PASSWORD)
        mosquitto = stack.enter_context(locked_broker(folder))
        values = public | {"port": mosquitto.port, "address": address, "camera": camera}
        config = (MQTT + ENGINE).format(**values, console=free_port())
        engine = stack.enter_context(EngineProcess(folder / "engine", config))
        (desk := folder / "desk").mkdir()
        (desk / "linelens.toml").write_text((MQTT + DESK).format(**values))

        def broker(host="127.0.0.1", **changes):
            login = {"username": "line", "password": PASSWORD, "key_password": KEY_PASSWORD}
            login |= {"ca_file": folder / "ca.pem", "cert_file": folder / "client.pem"}
            login |= {"key_file": folder / "client.key"}
            return Broker.parse(f"mqtts://{host}:{mosquitto.port}", **login | changes)

        keys = Keys(secret["desk"], public["engine"])
        yield SimpleNamespace(**locals())


def heard(subscription, frame):
    def next_is_it():
        return (got := subscription.get(0.1)) and json.loads(got.payload)["frame"] == frame

    return eventually(next_is_it)


def test_frames_small_and_large_pass_through_both_doors(line):
    large = np.full((2000, 2000, 3), 7, np.uint8)
    with Client(line.broker()) as mqtt, Client(line.address, keys=line.keys) as zeromq:
        for client in (mqtt, zeromq):
            assert [client.inspect("a", each).outcome for each in (png(), large)] == ["pass"] * 2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"password": "wrong"}, "Not authorized"),
        ({"host": "localhost"}, "not valid for 'localhost'"),
        ({"ca_file": "stranger.pem"}, "certificate verify failed"),
        ({"cert_file": None, "key_file": None, "key_password": None}, "client certificate"),
    ],
)
def test_a_client_and_the_engine_say_why_they_have_no_broker(line, monkeypatch, changes, cause):
    monkeypatch.chdir(line.folder)
    with Subscription(line.broker(**changes), ["x"]) as subscription:
        eventually(lambda: cause in (subscription.trouble or ""))
    logged = []
    monkeypatch.setattr(link, "warn_sparingly", lambda *_, **fields: logged.append(fields["cause"]))
    with closing(Loop()) as loop:
        dialled = link.MqttConnection(
            loop, line.broker(**changes), "x", lambda _: None, lambda *_: None
        )
        dialled.tick(time.monotonic())
        eventually(lambda: loop.turn(0.05) or logged)
        dialled.close()
    assert cause in logged[0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"key_password": "wrong"}, "key_password"), ({"ca_file": "gone.pem"}, "cannot read gone")],
)
def test_a_faulty_certificate_file_is_named(line, changes, cause):
    with pytest.raises(LinelensError, match=cause):
        Subscription(line.broker(**changes), ["x"])


@pytest.mark.parametrize("kind", ["no keys", "a stranger's key", "another engine's key"])
def test_zeromq_admits_only_the_allowed_keys(line, kind):
    stranger = new_secret_key()
    keys = {
        "no keys": None,
        "a stranger's key": Keys(stranger, line.public["engine"]),
        "another engine's key": Keys(line.secret["desk"], public_key(stranger)),
    }[kind]

    def told_of_keys():
        with pytest.raises(NoResult) as caught:
            client.inspect("a", png(), id="intruder")
        return "key" in str(caught.value)

    with Client(line.address, keys=keys, timeout_s=0.2) as client:
        eventually(told_of_keys)
    if kind == "a stranger's key":
        eventually(lambda: json.dumps(public_key(stranger)) in line.engine.log)


def test_the_engine_subscribes_again_to_a_publisher_that_had_refused_it(line):
    other_engine = Keys(line.secret["desk"], public_key(new_secret_key()))
    with FramePublisher(line.camera, keys=other_engine) as camera:
        eventually(lambda: "does not allow this end's key" in line.engine.log)
        assert not camera.wait_until_connected(0)
    with (
        Subscription(line.broker(), ["linelens/results/a"]) as results,
        FramePublisher(line.camera, keys=line.keys) as camera,
    ):
        assert results.wait_until_connected(30)
        camera.send(Frame("a", png(), id="published"))
        heard(results, "published")


def test_every_command_works_from_a_file_with_only_addresses_and_keys(line, cli):
    def run(*arguments):
        return subprocess.Popen([LINELENS, *arguments], cwd=line.desk, stdout=-1, stderr=-1)

    (line.desk / "part.png").write_bytes(png())
    watching = run("watch", "b", "--count", "1")
    capturing = run("capture", "b", "--out", "set", "--count", "1")
    try:
        while b"watching" not in (said := watching.stderr.readline()):
            assert said
        assert b"capturing" in capturing.stderr.readline()
        assert cli("send", "b", "part.png", cwd=line.desk).returncode == 0
        assert (watching.wait(60), capturing.wait(60)) == (0, 0)
    finally:
        watching.kill(), capturing.kill()
    assert (line.desk / "set/part.png").read_bytes() == png()
    assert cli("send", "b", "part.png", "--to", str(line.broker()), cwd=line.desk).returncode == 0
    assert cli("command", "result", "station=b", "frame=part", cwd=line.desk).returncode == 0


def test_a_scenario_plays_in_all_three_ways(line, cli):
    for ways in (("mqtt", "zeromq"), (line.camera,)):
        one = '[stations.{}]\nscene = "component-classify"\nvia = "{}"\nrate = 4\npictures = 1'
        stations = map(one.format, "ab", ways)
        (line.desk / "s.toml").write_text("\n".join(["seconds = 0.5", *stations]))
        done = cli("play", "s.toml", "--json", cwd=line.desk)
        scores = json.loads(done.stdout)["stations"].values()
        assert [(each["sent"], each["losses"]) for each in scores] == [(2, 0)] * len(ways)


def test_the_engines_own_file_lets_a_command_in(line, cli):
    (line.engine.folder / "part.png").write_bytes(png())
    assert cli("send", "a", "part.png", cwd=line.engine.folder).returncode == 0


def test_commands_that_change_something_are_off_until_allowed(line):
    def ask(command, **fields):
        body = {"id": next(numbers), "command": command} | fields
        assert replies.publish("linelens/commands/smt1", json.dumps(body).encode())
        return json.loads(replies.get(30).payload)

    with Subscription(line.broker(), ["linelens/replies/smt1"]) as replies:
        assert replies.wait_until_connected(30)
        refusal = ask("recipe", station="a", recipe="default")
        assert (refusal["reason"], "[commands]" in refusal["message"]) == ("not-allowed", True)
        assert ask("promote", model="m@1")["reason"] == "not-allowed"
        assert ask("result", station="a", frame="none")["reason"] == "not-found"
        line.engine.config.write_text(line.config + '[commands]\nallow = ["recipe"]')
        eventually(lambda: "applied the edited" in line.engine.log)
        assert ask("recipe", station="a", recipe="default")["ok"]
        assert ask("rollback", model="m")["reason"] == "not-allowed"


def test_no_secret_shows_anywhere(line):
    config = read_config(line.engine.config)
    with Subscription(line.broker(), ["linelens/status/smt1"]) as statuses:
        shown = [statuses.get(30).payload.decode(), line.engine.log, config.model_dump_json()]
    shown += map(repr, [config, config.mqtt.connection(config.folder), line.keys])
    for secret in ("w0rd", KEY_PASSWORD, *line.secret.values()):
        assert secret not in "".join(shown)


def test_another_broker_is_not_given_the_login(line):
    config = read_config(line.engine.config)
    assert config.mqtt.connection(config.folder, "mqtt://127.0.0.1:1") == Broker("127.0.0.1", 1)


def test_a_key_is_made_once_and_kept_private(cli, tmp_path):
    made, shown = (cli("key", tmp_path / "k").stdout.strip() for _ in range(2))
    assert made == shown == public_key((tmp_path / "k").read_text().strip())
    assert stat.S_IMODE((tmp_path / "k").stat().st_mode) == 0o600
