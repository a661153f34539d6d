"""A line controller: python controller.py ENGINE STATION [HOST [PORT]], then a serial a line."""

import json
import queue
import socket
import sys
import time
import uuid

from paho.mqtt.client import CallbackAPIVersion, Client

if not 3 <= len(sys.argv) <= 5:
    sys.exit(__doc__)
engine, station, host, port = sys.argv[1:] + ["127.0.0.1", "1883"][len(sys.argv) - 3 :]
TIMEOUT_S = 3  # Longer than the station's deadline.
results, ready_until = queue.SimpleQueue(), 0.0


def on_connect(client, *_):
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.subscribe([(f"linelens/results/{station}", 1), (f"linelens/ready/{station}", 0)])


def on_message(client, _, message):
    global ready_until
    body = json.loads(message.payload)
    if "ready" in body:  # Three missed beats mean that the engine is down.
        ready_until = time.monotonic() + 3 if body["ready"] else 0
    else:
        results.put(body)


def inspect(serial):
    give_up_at = time.monotonic() + TIMEOUT_S
    while time.monotonic() > ready_until:
        if time.monotonic() > give_up_at:
            return "error", "not-ready"
        time.sleep(0.01)
    frame, give_up_at = uuid.uuid4().hex, time.monotonic() + TIMEOUT_S
    trigger = {"id": frame, "command": "trigger", "station": station, "serial": serial}
    client.publish(f"linelens/commands/{engine}", json.dumps(trigger))  # QoS 0: never sent late.
    try:
        while result := results.get(timeout=max(0, give_up_at - time.monotonic())):
            if result["frame"] == frame:  # Not a repeat, or another sender's.
                return result["outcome"], result["reason"]
    except queue.Empty:
        return "error", "no-result"


client = Client(CallbackAPIVersion.VERSION2)
client.on_connect, client.on_message = on_connect, on_message
client.connect_async(host, int(port))
client.loop_start()
for serial in map(str.strip, sys.stdin):  # Stands in for the barcode reader.
    outcome, reason = inspect(serial)
    print(serial, "release" if outcome == "pass" else "divert", outcome, reason, flush=True)
