"""Ready means that results get through, whatever the broker drops, refuses or lacks."""

import json
import re
import time
from contextlib import closing

import pytest

from linelens.base.loop import Loop
from linelens.base.network.addresses import Broker
from linelens.bus import publisher
from linelens.bus.mqtt import session_id
from linelens.journal.opening import FILE_NAME
from linelens_sim.faults import MqttCable
from support import ROOT, eventually
from support.equipment import problem, result, station_status
from support.line import ProbeLine, Publisher

CONNECT, SUBSCRIBE, SUBACK = 0x10, 0x82, 0x90
SHIPPED_ACL = (ROOT / "deploy/compose/broker/acl").read_text()
ACL_OF_THE_FIRST_RELEASE = """
user engine
topic read linelens/frames/#
topic read linelens/commands/+
topic readwrite linelens/status/+
topic readwrite linelens/verdicts/#
topic write linelens/results/+
topic write linelens/late/+
topic write linelens/ready/+
"""


def stations(*names):
    one = 'stations.{} = {{ deadline_ms = 20000, inspections.kind.inspector = "probe" }}\n'
    return "".join(map(one.format, names))


@pytest.fixture
def make_line(tmp_path, mosquitto):
    """Not yet started. The engine is the user `engine`, and reaches the broker by `line.cable`."""
    lines = []

    def make(*names, broker_setting=None, more=""):
        if broker_setting:
            mosquitto.stop()
            mosquitto.config.write_text(f"{mosquitto.config.read_text()}{broker_setting}\n")
            mosquitto.start()
        config = f'mqtt.username = "engine"\n{more}{stations(*names)}'
        lines.append(line := ProbeLine(tmp_path / "-".join(names), config, broker=mosquitto))
        line.cable = line.closing(MqttCable(line.port))
        text = line.engine.config.read_text().replace("workers.count = 2", "workers.count = 1")
        line.engine.config.write_text(text.replace(line.url, f"mqtt://127.0.0.1:{line.cable.port}"))
        return line

    yield make
    for line in lines:
        line.close()
        print(line.engine.log)


def allow(line, acl):
    line.broker.set_acl(f"topic readwrite #\n{acl}")


def frames_on(line, *kinds):
    return [each["frame"] for kind in kinds for each in line.mqtt.all(kind)]


def test_refused_results_stop_their_station_until_the_acl_is_mended(make_line):
    line = make_line("a", "b")
    allow(line, ACL_OF_THE_FIRST_RELEASE.replace("results/+", "results/b"))
    line.start()
    line.mqtt.publish("a", {"id": "refused"})
    assert "not authorized" in problem(line, "linelens/results/a")
    station_status(line, "a", ready=False)
    eventually(lambda: line.mqtt.all("ready/a")[-1]["ready"] is False)
    line.mqtt.publish("b", {"id": "other"})
    assert result(line, "other")["outcome"] == "pass"
    assert station_status(line, "b")["ready"]

    allow(line, ACL_OF_THE_FIRST_RELEASE)
    line.mqtt.status("ready")
    eventually(lambda: "refused" in frames_on(line, "results", "late"))
    assert set(frames_on(line, "results", "late", "verdicts")) == {"refused", "other"}


def test_frames_and_commands_that_are_kept_from_the_engine_are_noticed(make_line):
    line = make_line("a", "b")
    own_line = "topic read linelens/frames/#\n"
    allow(line, SHIPPED_ACL.replace(own_line, "topic read linelens/frames/b\n", 1))
    line.start()
    problem(line, "gives the engine nothing from linelens/frames/a")
    assert (station_status(line, "a")["ready"], station_status(line, "b")["ready"]) == (False, True)
    allow(line, SHIPPED_ACL.replace("readwrite linelens/commands", "write linelens/commands"))
    line.mqtt.status("ready")
    line.broker.stop()
    line.broker.start()
    problem(line, "gives the engine nothing from linelens/commands/smt1")
    assert not line.mqtt.all("verdicts") and not line.mqtt.all("replies")


@pytest.mark.parametrize("limit", ["message_size_limit", "max_packet_size", "3.1.1"])
def test_a_verdict_that_is_too_large_is_named_and_results_go_on(make_line, limit):
    setting = f"{limit.replace('3.1.1', 'max_packet_size')} 3000"
    line = make_line("a", broker_setting=setting)
    if limit == "3.1.1":
        line.cable.to_broker = hang_up_on_mqtt_5
    line.start()
    line.dealer.ask("a", {"id": "large", "meta": {"note": "x" * 3000}})
    assert "limit" in problem(line, "linelens/verdicts/a/kind")
    assert station_status(line, "a")["ready"] is (limit != "message_size_limit")
    line.dealer.ask("a", {"id": "small"})
    assert line.mqtt.verdict("small")
    eventually(lambda: {*frames_on(line, "results", "late")} == {"large", "small"})
    station_status(line, "a", ready=True)


def hang_up_on_mqtt_5(packet):
    if packet[0] == CONNECT and b"MQTT\5" in packet:
        raise ConnectionError
    return packet


def test_a_status_that_is_too_large_gives_way_to_a_brief_one(make_line):
    line = make_line("a", "b", "c", broker_setting="message_size_limit 400")
    line.engine.launch()
    eventually(lambda: line.mqtt.all("status"))
    assert "size limit" in line.mqtt.status("degraded")["problems"][0]


def test_a_swallowed_result_is_sent_again_on_a_new_connection(make_line):
    line = make_line("a").start()
    line.cable.swallow("/results/")
    for frame in ("swallowed", "next"):
        line.dealer.ask("a", {"id": frame})
    eventually(lambda: {*frames_on(line, "results", "late")} == {"swallowed", "next"}, 15)
    assert "did not acknowledge a message on linelens/results/a" in line.engine.log


def test_a_result_that_waits_for_the_brokers_window_past_its_time_goes_to_late(mosquitto):
    with closing(Loop()) as loop, closing(Publisher(mosquitto.port)) as listener:
        out = publisher.Publisher(loop, Broker.parse(mosquitto.url), "out", ("will", b""))

        def turn():
            out.tick(time.monotonic())
            loop.turn(0.01)
            out.flush()

        eventually(lambda: turn() or out.connected)
        late = "linelens/late/a", time.monotonic() + 0.2
        # Mosquitto allows 20 in flight.
        out.publish_all([("linelens/results/a", b"%d" % n, False, *late) for n in range(30)])
        time.sleep(0.3)
        eventually(lambda: turn() or 29 in listener.all("late"))


def test_mqtt_5_is_not_given_up_because_the_broker_comes_and_goes(make_line):
    line, failures = make_line("a").start(), iter(range(2))

    def fail_twice(packet):
        is_ours = packet[0] == CONNECT and b"MQTT\5" in packet and b"-out" in packet
        if is_ours and next(failures, None) is not None:
            raise ConnectionError
        return packet

    line.cable.to_broker = fail_twice
    line.broker.stop()
    line.broker.start()
    eventually(lambda: line.engine.log.count("connected to the broker") == 2)
    assert '"3.1.1"' not in line.engine.log


def test_a_refused_subscription_to_commands_is_a_problem_until_it_is_granted(make_line):
    line = make_line("a")
    refuse = {"next": False}

    def to_broker(packet):
        refuse["next"] |= packet[0] == SUBSCRIBE and b"/commands/" in packet
        return packet

    def to_client(packet):
        if packet[0] == SUBACK and refuse["next"]:
            refuse["next"] = False
            return packet[:-1] + b"\x87"
        return packet

    line.cable.to_broker, line.cable.to_client = to_broker, to_client
    line.engine.launch()
    eventually(lambda: line.mqtt.all("status"))
    problem(line, "refuses the subscription to linelens/commands/smt1")
    station_status(line, "a", ready=False)
    line.cable.to_client = bytes
    line.mqtt.status("ready")


def test_two_engines_of_one_name_lose_no_frame_and_name_the_clash(make_line):
    first, second = make_line("a").start(), make_line("b")
    second.engine.launch()
    for line, other in (first, "b"), (second, "a"):
        eventually(lambda: f"also called smt1 (it has {other})" in line.engine.log)  # noqa: B023
    eventually(lambda: first.mqtt.all("ready/b") and first.mqtt.all("ready/b")[-1]["ready"])
    for number in range(40):
        first.mqtt.publish("ab"[number % 2], {"id": number})
    assert len(first.mqtt.wait("verdicts", 40)) == 40
    second.engine.stop()
    assert list(first.mqtt.status("ready")["stations"]) == ["a"]


def test_a_session_outlasts_an_edit_and_an_upgrade(tmp_path):
    new = session_id(tmp_path / "new", "smt1", "linelens", ["a"])
    assert session_id(tmp_path / "new", "smt1", "linelens", ["b"]) == new
    assert session_id(tmp_path / "replaced", "smt1", "linelens", ["a"]) == new
    (tmp_path / FILE_NAME).touch()
    assert session_id(tmp_path, "smt1", "linelens", ["a"]) == "linelens-smt1-00221244" != new


def test_a_broker_with_no_retained_messages_and_few_filters_is_served(make_line):
    names = [f"s{number}" for number in range(10)]
    line = make_line(*names, broker_setting="retain_available false", more="mqtt.shared = true\n")

    def eight_filters(packet):
        if packet[0] == SUBSCRIBE and len(re.findall(b"linelens/", packet)) > 8:
            raise ConnectionError
        return packet

    line.cable.to_broker = eight_filters
    line.start()
    newcomer = line.closing(Publisher(line.port))
    assert json.dumps(newcomer.status("ready")["stations"]).count('"ready": true') == 10
    assert "TLS" not in line.engine.log
