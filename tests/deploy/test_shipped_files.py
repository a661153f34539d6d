"""The compose file's broker and engine, run as they are shipped but for paths and ports."""

import getpass
import json
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

from linelens.client import Client, Frame, Subscription
from linelens.config import read_config
from linelens.testing import EngineProcess, free_port
from support import ROOT, eventually, needs, png

DEPLOY = ROOT / "deploy"
USERS = ("engine", "camera", "controller")


@pytest.mark.parametrize("path", sorted(DEPLOY.rglob("linelens.toml")), ids=lambda p: p.parent.name)
def test_a_shipped_configuration_loads(path):
    assert read_config(path).stations


def test_both_brokers_are_set_for_the_same_durability():
    def settings(path):
        return {row for row in path.read_text().splitlines() if row and row[0] != "#"}

    only_local = settings(DEPLOY / "mosquitto.conf") - settings(
        DEPLOY / "compose/broker/mosquitto.conf"
    )
    keys = {row.split()[0] for row in only_local}
    assert keys == {"listener", "allow_anonymous", "persistence_location"}


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def start_broker(folder, port, stack):
    config = shutil.copytree(DEPLOY / "compose/broker", folder / "config")
    (folder / "data").mkdir()
    listener = f"user {getpass.getuser()}\nlistener {port} 127.0.0.1"
    for path in config.iterdir():
        text = path.read_text().replace("/mosquitto/", f"{folder}/")
        path.write_text(text.replace("listener 1883", listener))
    broker = subprocess.Popen(["sh", config / "start"])
    stack.enter_context(broker)
    stack.callback(broker.kill)
    eventually(lambda: listens(port))


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    needs("mosquitto", "mosquitto_passwd", "mosquitto_pub")
    folder, port, console = tmp_path_factory.mktemp("compose"), free_port(), free_port()
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for user in (*USERS, "operator"):
            patch.setenv(f"{user.upper()}_PASSWORD", f"secret-of-{user}")
        start_broker(folder, port, stack)
        config = (DEPLOY / "compose/engine/linelens.toml").read_text()
        config = config.replace("broker:1883", f"127.0.0.1:{port}")
        config = config.replace("0.0.0.0:8080", f"127.0.0.1:{console}")
        own = f'zeromq.listen = "tcp://127.0.0.1:{free_port()}"\nworkers.count = 1\n'
        stack.enter_context(EngineProcess(folder / "engine", own + config))
        urls = {user: f"mqtt://{user}:secret-of-{user}@127.0.0.1:{port}" for user in USERS}
        yield SimpleNamespace(port=port, console=f"http://127.0.0.1:{console}", **urls)


def hear_until(subscription, topic):
    heard = []
    while not heard or heard[-1].topic != topic:
        heard.append(subscription.get(30))
    return heard


def test_each_user_can_do_its_own_work_and_nobody_elses(plant):
    with ExitStack() as stack:
        camera, controller = users = [
            stack.enter_context(closing(Subscription(url, ["#"])))
            for url in (plant.camera, plant.controller)
        ]
        assert all(each.wait_until_connected(30) for each in users)
        for each in users:
            for topic in ("results/feeder", "verdicts/feeder/kind", "ready/feeder", "status/smt1"):
                each.publish(f"linelens/{topic}", b"forged")
        camera.publish("linelens/commands/smt1", b'{"id": "forged", "command": "status"}')
        controller.publish("linelens/frames/feeder", b'{"id": "forged"}\n' + png())
        # The broker takes a client's messages in order, so these two come after all of the above.
        camera.publish("linelens/frames/feeder", b'{"id": "real"}\n' + png())
        heard = hear_until(controller, "linelens/results/feeder")
        controller.publish("linelens/commands/smt1", b'{"id": "real", "command": "status"}')
        heard += hear_until(controller, "linelens/replies/smt1")
        assert json.loads(heard[-1].payload)["id"] == "real"
        assert not [each for each in heard if b"forged" in each.payload]
        kinds = {each.topic.split("/")[1] for each in heard}
        assert {"verdicts", "status"} <= kinds and "frames" not in kinds
        seen = hear_until(camera, "linelens/results/feeder")
        assert {each.topic.split("/")[1] for each in seen} <= {"results", "ready", "status"}


@pytest.mark.parametrize("login", [[], ["-u", "camera", "-P", "secret-of-engine"]])
def test_the_broker_turns_strangers_away(plant, login):
    publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(plant.port), "-t", "x", "-n", *login]
    assert "not authorised" in subprocess.run(publish, capture_output=True, text=True).stderr


def test_an_engine_may_read_the_dispositions_of_another(plant):
    with Subscription(plant.engine, [topic := "linelens/dispositions/far"]) as engine:
        assert engine.wait_until_connected(30) and engine.publish(topic, b"{}")
        assert engine.get(30).topic == topic


def test_the_service_may_open_cameras():
    assert "\nSupplementaryGroups=video\n" in (DEPLOY / "systemd/linelens.service").read_text()


def test_the_probes_and_alerts_ask_for_what_the_engine_serves(plant):
    def get(path):
        with urlopen(plant.console + path, timeout=30) as answer:
            return answer.read().decode()

    with Client(plant.camera) as camera:
        assert list(camera.inspect_all([Frame("feeder", {"": b"no picture"})]))
    for path in re.findall(r"path: (/\w+)", (DEPLOY / "kubernetes/engine/engine.yaml").read_text()):
        get(path)
    wanted = set(re.findall(r"linelens_\w+", (DEPLOY / "prometheus/alerts.yml").read_text()))
    eventually(lambda: wanted <= set(re.findall(r"^linelens_\w+", get("/metrics"), re.MULTILINE)))
