"""The public simulated line, with what it takes to send an engine what no client would."""

import json
import re

import psutil
import zmq

from linelens.models.registry import Registry
from linelens_sim.line import SimulatedLine
from linelens_sim.listener import Listener
from support import picture_of, probe_bundle

ALLOW = 'commands.allow = ["recipe", "promote", "rollback"]\n'
ONE_STATION = """
[stations.a]
deadline_ms = 10000
inspections.kind.inspector = "probe"
"""


class Publisher(Listener):
    def publish(self, station, header, data=None, **options):
        payload = message(header) + b"\n" + (picture_of(header) if data is None else data)
        return self.publish_payload(station, payload, **options)

    def publish_payload(self, station, payload, **options):
        return self.paho.publish(f"{self.prefix}/frames/{station}", payload, **{"qos": 1} | options)


class Dealer:
    def __init__(self, address, prefix="linelens"):
        self.prefix = prefix
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger, self.socket.rcvtimeo = 0, 30_000
        self.socket.connect(address)

    def send(self, station, header, data=None):
        topic = f"{self.prefix}/frames/{station}".encode()
        self.socket.send_multipart(
            [topic, message(header), picture_of(header) if data is None else data]
        )

    def reply(self):
        return json.loads(self.socket.recv_multipart()[1])

    def ask(self, station, header, data=None):
        self.send(station, header, data)
        return self.reply()

    def close(self):
        self.socket.close()


def message(header):
    return header if isinstance(header, bytes) else json.dumps(header).encode()


class ProbeLine(SimulatedLine):
    listener_class = Publisher

    def __init__(self, folder, stations=ONE_STATION, **options):
        super().__init__(
            folder, f'engine = "smt1"\nworkers.count = 2\n{ALLOW}{stations}', **options
        )
        self.registry = Registry(self.engine.home)
        self.dealer = self.closing(Dealer(self.address, self.prefix))

    def add_model(self, label, **manifest):
        folder = self.engine.folder / f"bundle-{label}"
        return self.registry.add("m", probe_bundle(folder, label, **manifest))

    def workers(self):
        pids = re.findall(r'"pid": (\d+)', self.engine.log)
        return [p for p in self.children() if str(p.pid) in pids]

    def children(self):
        return psutil.Process(self.engine.process.pid).children()


class Line(ProbeLine):
    """For a fixture that outlives one test: it ends with `stack`."""

    def __init__(self, folder, stack, stations=ONE_STATION, broker=None, prefix="linelens"):
        super().__init__(folder, stations, broker=broker, prefix=prefix)
        stack.callback(self.close)
