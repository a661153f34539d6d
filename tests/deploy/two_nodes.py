"""An engine on a Ray cluster of two nodes. test_ray.py runs it in namespaces of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from support import eventually
from support.line import Line
from support.mosquitto import Mosquitto

HEAD, OTHER = "127.0.0.2", "127.0.0.3"  # Ray would replace 127.0.0.1 by an outer address.
PATIENCE_S = 90
CONFIG = f"""
workers.ray = "{HEAD}:6379"
[stations.a]
deadline_ms = 20000
inspections.kind = {{ inspector = "probe", model = "m" }}
[stations.hasty]
deadline_ms = 1000
inspections.kind.inspector = "probe"
"""


def go_offline(folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray must find no network"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.environ.update(
        HOME=str(folder),
        RAY_TMPDIR=str(folder),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_enable_worker_prestart="0",
        RAY_worker_niceness="0",
        RAY_AUTH_TOKEN=os.urandom(16).hex(),
    )


def start_node(folder, address, *role):
    """With room for one worker, and with the engine's folder hidden from it."""
    hide = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', folder / "line"]
    ray = [Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats"]
    size = ["--num-cpus=1", "--object-store-memory=100000000", f"--node-ip-address={address}"]
    home = {"LINELENS_HOME": str(folder / address)}
    return psutil.Popen([*hide, *ray, *size, *role], env=os.environ | home)


def signal_node(node, number):
    for process in [node, *node.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def logged(line, event):
    return [json.loads(row) for row in line.engine.log.splitlines() if f'"event": "{event}"' in row]


def placed(line):
    return logged(line, "started a worker in Ray")


def wait_for(line, state):
    eventually(lambda: line.mqtt.all("status")[-1]["state"] == state, PATIENCE_S)


def label(line):
    line.dealer.ask("a", {"id": (frame := os.urandom(4).hex())})
    return [finding["label"] for finding in line.mqtt.verdict(frame)["findings"]]


def workers_are_spread_and_see_whole_pictures(line):
    assert {each["node"] for each in placed(line)} == {HEAD, OTHER}
    header = {"id": "large", "encoding": "mono8", "width": 1000, "height": 1000}
    line.dealer.ask("a", header, bytes([10, 30]) * 500_000)
    assert line.mqtt.verdict("large")["measurements"] == {"level": 20}
    assert label(line) == ["first"]


def a_hung_actor_is_killed_and_replaced(line):
    before = [each["node_pid"] for each in placed(line)]
    assert line.dealer.ask("hasty", {"id": "hang", "expect": {"sleep_s": 3600}})["code"] == 4
    eventually(lambda: len(placed(line)) == 3, PATIENCE_S)
    eventually(lambda: sum(map(psutil.pid_exists, before)) == 1)
    wait_for(line, "ready")


def a_dead_node_costs_at_most_the_frame_that_it_held(line, node):
    truth = {f"f{number}": ("pass", "fail")[number % 2] for number in range(60)}
    signal_node(node, signal.SIGSTOP)  # So that it dies with work in hand.
    for frame, outcome in truth.items():
        line.dealer.send("a", {"id": frame, "expect": {"outcome": outcome, "sleep_s": 0.01}})
    results = [line.dealer.reply() for _ in range(10)]
    signal_node(node, signal.SIGKILL)
    results += [line.dealer.reply() for _ in range(50)]
    assert Counter(each["frame"] for each in results) == Counter(truth.keys())
    spoilt = [each for each in results if each["outcome"] != truth[each["frame"]]]
    assert [each["outcome"] for each in spoilt] in ([], ["error"]), spoilt
    wait_for(line, "degraded")


def models_are_swapped_while_a_worker_has_no_place(line):
    line.registry.promote(line.add_model("second").ref)
    eventually(lambda: logged(line, "swapped models"), PATIENCE_S)
    eventually(lambda: label(line) == ["second"])


def the_engine_outlives_its_relay(line):
    psutil.Process(logged(line, "connecting to Ray")[-1]["relay"]).kill()
    eventually(lambda: len(placed(line)) == 4, PATIENCE_S)
    assert label(line) == ["second"]


def main(folder):
    go_offline(folder)
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(folder / "mosquitto"))
        line = Line(folder / "line", stack, CONFIG, broker)
        stack.callback(lambda: print(line.engine.log))
        line.add_model("first")
        start_node(folder, HEAD, "--head", "--include-dashboard=false")
        line.engine.launch()
        eventually(lambda: placed(line), PATIENCE_S)  # So its relay is at the node that lives.
        other = start_node(folder, OTHER, f"--address={HEAD}:6379")
        wait_for(line, "ready")

        workers_are_spread_and_see_whole_pictures(line)
        a_hung_actor_is_killed_and_replaced(line)
        a_dead_node_costs_at_most_the_frame_that_it_held(line, other)
        models_are_swapped_while_a_worker_has_no_place(line)
        the_engine_outlives_its_relay(line)

        assert set(Counter(row["frame"] for row in line.journal()).values()) == {1}
        assert line.engine.stop() == 0


if __name__ == "__main__":
    main(Path(sys.argv[1]))
