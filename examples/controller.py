"""A line controller. Give it one serial a line, and it releases or diverts each board."""

import argparse
import json
import queue
import socket
import sys
import time
import uuid

from paho.mqtt.client import CallbackAPIVersion, Client

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("engine")
parser.add_argument("station")
parser.add_argument("host", nargs="?", default="127.0.0.1")
parser.add_argument("port", nargs="?", type=int, default=1883)
parser.add_argument("--recipe", help="the product on the line; by default, the first one heard of")
parser.add_argument("--prefix", default="linelens", help="the engine's mqtt.prefix")
parser.add_argument("--timeout", type=float, help="in seconds; by default, the deadline and 1 more")
args = parser.parse_args()

BEAT_S = 3  # Three missed beats mean that the engine is down.
RESULTS, READY = (f"{args.prefix}/{kind}/{args.station}" for kind in ("results", "ready"))
STATUS = f"{args.prefix}/status/{args.engine}"
results, ready_until, recipe, timeout_s = queue.SimpleQueue(), 0.0, None, args.timeout


def on_connect(client, *_):
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.subscribe([(RESULTS, 1), (READY, 0), (STATUS, 0)])


def on_message(client, _, message):
    global ready_until, recipe, timeout_s
    body = json.loads(message.payload or "{}")
    if message.topic == RESULTS:
        results.put(body)
    elif message.topic == READY:
        recipe, args.recipe = body["recipe"], args.recipe or body["recipe"]
        ready_until = time.monotonic() + BEAT_S if body["ready"] else 0
    elif station := body.get("stations", {}).get(args.station):
        timeout_s = args.timeout or station["deadline_ms"] / 1000 + 1


def inspect(serial):
    give_up_at = time.monotonic() + BEAT_S
    while time.monotonic() > ready_until or not timeout_s:
        if time.monotonic() > give_up_at:
            return "error", "not-ready"
        time.sleep(0.01)
    if recipe != args.recipe:  # Another product's recipe could pass a wrong part.
        return "error", "wrong-recipe"
    frame, give_up_at = uuid.uuid4().hex, time.monotonic() + timeout_s
    trigger = {"id": frame, "command": "trigger", "station": args.station, "serial": serial}
    # At QoS 0, so that it is never sent late.
    client.publish(f"{args.prefix}/commands/{args.engine}", json.dumps(trigger))
    try:
        while result := results.get(timeout=max(0, give_up_at - time.monotonic())):
            if result["frame"] == frame:  # Not a repeat, or another sender's.
                changed = recipe != args.recipe
                return (
                    ("error", "wrong-recipe") if changed else (result["outcome"], result["reason"])
                )
    except queue.Empty:
        return "error", "no-result"


client = Client(CallbackAPIVersion.VERSION2)
client.on_connect, client.on_message = on_connect, on_message
client.connect_async(args.host, args.port)
client.loop_start()
for serial in map(str.strip, sys.stdin):  # Stands in for the barcode reader.
    outcome, reason = inspect(serial)
    print(serial, "release" if outcome == "pass" else "divert", outcome, reason, flush=True)
