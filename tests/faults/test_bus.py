"""Cables that are cut, and brokers that forget or hold much."""

import json
import os
import socket
from contextlib import closing
from importlib.metadata import distributions, version
from types import SimpleNamespace

import psutil
import pytest
import zmq

from linelens.bus.zeromq.sockets import MAX_UNREAD_REPLIES
from linelens.client import Client, Frame, Subscription, sender
from linelens.inspection.verdicts import make_result
from linelens_contracts import Outcome
from linelens_sim.faults import Cable
from support import eventually, png
from support.line import Publisher

STATION = 'stations.a = { deadline_ms = 3000, inspections.kind.inspector = "probe" }'


@pytest.mark.slow
def test_cut_cables_are_noticed_and_nothing_is_lost_in_them(make_line):
    line = make_line(STATION)
    to_broker = line.closing(Cable(line.port))
    to_engine = line.closing(Cable(int(line.address.rpartition(":")[2])))
    text = line.engine.config.read_text()
    line.engine.config.write_text(text.replace(line.url, f"mqtt://127.0.0.1:{to_broker.port}"))
    line.start()
    client = line.client(f"tcp://127.0.0.1:{to_engine.port}", timeout_s=90)
    client.inspect("a", png(), id="before")
    line.mqtt.wait("results", 1)

    for cable in (to_broker, to_engine):
        cable.cut()
        cable.mend()  # For new connections. Those that there were stay dead.
    held = [line.dealer.ask("a", {"id": f"held-{number}"}) for number in range(5)]
    line.mqtt.publish("a", {"id": "published"})
    assert client.inspect("a", png(), id="asked").n > 6

    eventually(lambda: len(line.mqtt.distinct("verdicts")) == 8, 90)
    assert [verdict["result"]["n"] for verdict in line.mqtt.distinct("verdicts")] == [*range(1, 9)]
    assert [each for each in line.mqtt.distinct("late") if "held" in each["frame"]] == held


@pytest.mark.slow
def test_the_shipped_broker_keeps_over_1000_frames_and_one_that_forgets_is_subscribed_again(
    make_line,
):
    line = make_line(STATION).start()
    line.engine.stop()
    for sending in [line.mqtt.publish("a", {"id": n, "seq": n}) for n in range(1100)]:
        sending.wait_for_publish(60)
    line.broker.stop()
    line.broker.start()
    line.engine.start()
    assert {verdict["frame"] for verdict in line.mqtt.wait("verdicts", 1100)} == {
        *map(str, range(1100))
    }

    line.broker.stop()
    line.broker.config.with_name("mosquitto.db").unlink()
    line.broker.start()
    line.mqtt = line.closing(Publisher(line.port))
    line.mqtt.status("ready")
    line.mqtt.publish("a", {"id": "again"})
    assert line.mqtt.verdict("again")["result"]["n"] == 1101
    assert line.command("result", station="a", frame="again")["ok"]


def test_a_client_sends_at_once_and_outlives_rubbish_on_its_topic(mosquitto):
    assert "set_tcp_nodelay true" in mosquitto.config.read_text()
    with closing(Subscription(mosquitto.url, ["t"])) as subscription:
        assert subscription.wait_until_connected(30)
        ours = [c for c in psutil.Process().net_connections() if c.raddr[1:] == (mosquitto.port,)]
        with socket.fromfd(ours[0].fd, socket.AF_INET, socket.SOCK_STREAM) as connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        for payload in (rubbish := [b"\xff\x00", b"", b"{"] * 200):
            assert subscription.publish("t", payload)
        assert [subscription.get(30).payload for _ in rubbish] == rubbish


def test_a_message_larger_than_the_sockets_buffers_comes_whole_and_is_acknowledged(mosquitto):
    large = os.urandom(20_000_000)
    with Subscription(mosquitto.url, ["large"]) as subscription:
        assert subscription.wait_until_connected(30)
        assert subscription.publish("large", large)
        assert subscription.get(60).payload == large
        eventually(lambda: not subscription._client._out_messages)


def test_a_client_sends_no_copy_while_earlier_frames_are_still_being_answered(monkeypatch):
    monkeypatch.setattr(sender, "time", clock := SimpleNamespace(monotonic=lambda: clock.now))
    with zmq.Context.instance().socket(zmq.ROUTER) as engine:
        engine.linger, engine.rcvtimeo = 0, 30_000
        port = engine.bind_to_random_port("tcp://127.0.0.1")
        with Client(f"tcp://127.0.0.1:{port}") as client:
            assert client.wait_until_connected(30)

            def send(name, at):
                clock.now = at
                client.send(Frame("a", b"picture", id=name))

            def arrived():
                peer, _, header, _ = engine.recv_multipart()
                return peer, json.loads(header)["id"]

            send("first", at=0), send("second", at=0.1)
            (peer, _), _ = arrived(), arrived()
            clock.now, result = 1.4, make_result("first", None, 1, Outcome.PASS, "ok")
            engine.send_multipart([peer, b"linelens/results/a", result.to_json()])
            assert client.receive(30)
            for now, name in (2.8, "third"), (3, "fourth"):
                clock.now = now
                assert not client.receive(0)
                send(name, clock.now)
            assert [arrived()[1] for _ in range(3)] == ["third", "second", "fourth"]


def test_a_clients_window_fits_what_the_router_holds_for_it():
    assert 4 * sender.MAX_WINDOW <= MAX_UNREAD_REPLIES  # A frame may be answered again.


def test_the_libraries_are_those_that_work_on_a_server():
    names = {each.name.lower().replace("_", "-") for each in distributions()}
    assert {name for name in names if name.startswith("opencv")} == {"opencv-python-headless"}
    assert tuple(map(int, version("onnxruntime").split(".")[:3])) >= (1, 31, 1)
