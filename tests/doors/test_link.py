"""The engine's MQTT connection against a broker that packs many packets into one TLS record."""

import socket
import ssl
import subprocess
import threading
import time
from contextlib import closing

from linelens.base.loop import MESSAGES_PER_TURN, Loop
from linelens.base.network.addresses import Broker
from linelens.bus.connection import MqttConnection
from support import needs

CONNACK, PUBLISH = b"\x20\2\0\0", b"\x30\4\0\1tx"
COUNT = 3 * MESSAGES_PER_TURN


def test_packets_that_wait_inside_tls_are_read_with_nothing_more_on_the_wire(tmp_path):
    pem = tmp_path / "broker.pem"
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", pem
    names = "-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"
    request = [needs("openssl"), "req", "-x509", *key, *names, "-out", pem]
    subprocess.run(request, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    got, done = [], threading.Event()

    def serve():
        with context.wrap_socket(server.accept()[0], server_side=True) as peer:
            peer.recv(1000)
            peer.sendall(CONNACK + PUBLISH * COUNT)
            done.wait(60)

    def prepare(client):
        client.on_message = lambda *_: got.append(1)

    with socket.create_server(("127.0.0.1", 0)) as server, closing(Loop()) as loop:
        threading.Thread(target=serve, daemon=True).start()
        broker = Broker.parse(f"mqtts://127.0.0.1:{server.getsockname()[1]}", ca_file=pem)
        link = MqttConnection(loop, broker, "x", prepare, lambda *_: None)
        link.tick(started := time.monotonic())
        while len(got) < COUNT and time.monotonic() < started + 20:
            loop.turn(1)
        link.close()
        done.set()
    assert len(got) == COUNT
