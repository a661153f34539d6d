"""A running engine as its users see it: through sockets, and nothing else."""

import json
import re
import threading

import psutil
import zmq
from paho.mqtt.client import Client as Paho
from paho.mqtt.enums import CallbackAPIVersion

from linelens.client import Client
from linelens.registry import Registry
from linelens.testing import EngineProcess, free_port
from support import eventually, png, probe_bundle

ONE_STATION = """
[stations.a]
deadline_ms = 10000
inspections.kind.inspector = "probe"
"""


class Listener:
    """A plain paho client that keeps all that the engine publishes."""

    def __init__(self, port, prefix="linelens", persistent=True):
        self.prefix = prefix
        self.heard = []
        subscribed = threading.Event()
        kinds = ("verdicts", "results", "late", "ready", "status")
        name = f"listener-{free_port()}"
        self.paho = Paho(CallbackAPIVersion.VERSION2, name, clean_session=not persistent)
        self.paho.reconnect_delay_set(0.1, 0.1)
        self.paho.on_connect = lambda c, *_: c.subscribe([(f"{prefix}/{k}/#", 1) for k in kinds])
        self.paho.on_subscribe = lambda *_: subscribed.set()
        self.paho.on_message = lambda _, __, message: self.heard.append(message)
        self.paho.connect("127.0.0.1", port)
        self.paho.loop_start()
        assert subscribed.wait(30)

    def raw(self, kind):
        start = f"{self.prefix}/{kind}/"
        return [bytes(m.payload) for m in list(self.heard) if f"{m.topic}/".startswith(start)]

    def all(self, kind):
        return [json.loads(payload) for payload in self.raw(kind)]

    def distinct(self, kind):
        """Without the identical repeats that at-least-once delivery allows."""
        return [json.loads(payload) for payload in dict.fromkeys(self.raw(kind))]

    def wait(self, kind, count):
        eventually(lambda: len(set(self.raw(kind))) >= count, 60)
        return self.distinct(kind)

    def verdict(self, frame):
        return eventually(lambda: [v for v in self.all("verdicts") if v["frame"] == frame])[0]

    def status(self, state):
        return eventually(lambda: [s for s in self.all("status")[-1:] if s["state"] == state])[0]

    def publish(self, station, header, data=None, **options):
        payload = message(header) + b"\n" + (png() if data is None else data)
        return self.publish_payload(station, payload, **options)

    def publish_payload(self, station, payload, **options):
        return self.paho.publish(f"{self.prefix}/frames/{station}", payload, **{"qos": 1} | options)

    def close(self):
        self.paho.disconnect()
        self.paho.loop_stop()


class Dealer:
    def __init__(self, address, prefix="linelens"):
        self.prefix = prefix
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger, self.socket.rcvtimeo = 0, 30_000
        self.socket.connect(address)

    def send(self, station, header, data=None):
        topic = f"{self.prefix}/frames/{station}".encode()
        self.socket.send_multipart([topic, message(header), png() if data is None else data])

    def reply(self):
        return json.loads(self.socket.recv_multipart()[1])

    def ask(self, station, header, data=None):
        self.send(station, header, data)
        return self.reply()

    def close(self):
        self.socket.close()


def message(header):
    return header if isinstance(header, bytes) else json.dumps(header).encode()


class Line:
    """With no `broker`, the engine runs its embedded one."""

    def __init__(self, folder, stack, stations=ONE_STATION, broker=None, prefix="linelens"):
        self.stack, self.prefix, self.broker = stack, prefix, broker
        self.port = broker.port if broker else free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.address = f"tcp://127.0.0.1:{free_port()}"
        mqtt = f'url = "{self.url}"' if broker else f"embedded_port = {self.port}"
        top = f'engine = "smt1"\nmqtt.{mqtt}\nmqtt.prefix = "{prefix}"\n'
        top += f'zeromq.listen = "{self.address}"\nworkers.count = 2\n'
        self.engine = EngineProcess(folder, top + stations)
        self.registry = Registry(self.engine.home)
        self.dealer = self.closing(Dealer(self.address, prefix))
        self.mqtt = self.closing(Listener(self.port, prefix)) if broker else None
        stack.callback(self.engine.kill)

    def start(self):
        self.engine.start()
        self.mqtt = self.mqtt or self.closing(Listener(self.port, self.prefix, persistent=False))
        self.mqtt.status("ready")
        return self

    def closing(self, thing):
        self.stack.callback(thing.close)
        return thing

    def client(self, address=None, **options):
        return self.closing(Client(address or self.address, prefix=self.prefix, **options))

    def add_model(self, label, **manifest):
        folder = self.engine.folder / f"bundle-{label}"
        return self.registry.add("m", probe_bundle(folder, label, **manifest))

    def workers(self):
        pids = re.findall(r'"pid": (\d+)', self.engine.log)
        return [p for p in self.children() if str(p.pid) in pids]

    def children(self):
        return psutil.Process(self.engine.process.pid).children()

    def journal(self):
        return [json.loads(row) for row in self.engine.command("verdicts", "export").splitlines()]
