"""Frames in and verdicts out, on one engine with its embedded broker."""

import json
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE, Popen

import jsonschema
import numpy as np
import psutil
import pytest
import zmq
from paho.mqtt.publish import single
from paho.mqtt.subscribe import simple

import linelens_contracts
from linelens.client import Frame, FramePublisher, NoResult
from linelens.sdk import LinelensError
from linelens.testing import free_port
from support import LINELENS, eventually, png
from support.line import Line

CAMERA = f"tcp://127.0.0.1:{free_port()}"
STATIONS = f"""
[stations.a]
deadline_ms = 10000
subscribe = ["{CAMERA}"]
inspections.kind.inspector = "probe"

[stations.two]
deadline_ms = 10000
inspections.first = {{ inspector = "probe", expect.outcome = "review" }}
inspections.second.inspector = "probe"

[stations.pair]
deadline_ms = 1500
inspections.kind.inspector = "probe-pair"

[stations.sides]
deadline_ms = 10000
inspections.top = {{ inspector = "probe", view = "top" }}
inspections.under = {{ inspector = "probe", view = "under" }}
"""


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    with ExitStack() as stack:
        yield Line(tmp_path_factory.mktemp("line"), stack, STATIONS, prefix="acme/p2/smt1").start()


def verdicts_of(line, frame):
    line.mqtt.verdict(line.client().inspect("a", png()).frame)  # All before it has arrived.
    return [verdict for verdict in line.mqtt.all("verdicts") if verdict["frame"] == frame]


def test_a_frame_gets_a_reply_a_verdict_and_a_result_that_fit_the_schemas(line):
    header = {"id": "f-1", "serial": "SN1", "meta": {"lot": "A7"}, "expect": {"outcome": "fail"}}
    line.dealer.send("a", header)
    topic, reply = line.dealer.socket.recv_multipart()
    verdict = line.mqtt.verdict("f-1")

    assert topic == b"acme/p2/smt1/results/a"
    assert eventually(lambda: reply in line.mqtt.raw("results/a"))
    assert json.loads(reply) | {"n": 0} == {
        "frame": "f-1", "serial": "SN1", "n": 0, "code": 2, "outcome": "fail", "reason": "fail"
    }  # fmt: skip
    assert verdict.items() >= {
        "engine": "smt1", "station": "a", "inspection": "kind", "inspector": "probe",
        "recipe": "default", "serial": "SN1", "meta": {"lot": "A7"}, "expect": {"outcome": "fail"},
    }.items()  # fmt: skip
    schemas = Path(linelens_contracts.__file__).parent / "schemas"
    beat = eventually(lambda: line.mqtt.all("ready/a"))[-1]
    messages = {"frame": header, "verdict": verdict, "result": json.loads(reply), "ready": beat}
    for name, message in (messages | {"status": line.mqtt.status("ready")}).items():
        jsonschema.validate(message, json.loads((schemas / f"{name}.schema.json").read_text()))


def test_each_station_beats(line):
    beats = line.mqtt.wait("ready/pair", 2)
    assert beats[-1] == {"ready": True, "beat": beats[-2]["beat"] + 1, "recipe": "default"}


def test_the_embedded_broker_listens_on_loopback_only(line):
    sockets = [each for child in line.children() for each in child.net_connections()]
    listening = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", line.port)]


@pytest.mark.parametrize("way", ["address", "url"])
def test_the_client_sends_files_and_pixels_either_way(line, way):
    client = line.client(getattr(line, way))
    images = [png(40), np.full((6, 9), 40, np.uint8), np.full((6, 9, 3), 40, np.uint8)]
    for image in images:
        result = client.inspect("a", image)
        assert result.outcome == "pass"
        assert line.mqtt.verdict(result.frame)["measurements"] == {"level": 40}


def test_each_bare_file_is_a_frame_of_its_own(line):
    for _ in range(2):
        line.mqtt.publish_payload("a", png(77))

    def found():
        return {v["frame"] for v in line.mqtt.all("verdicts") if v["measurements"] == {"level": 77}}

    assert eventually(lambda: len(found()) == 2)


@pytest.mark.parametrize(
    ("header", "data", "reason"),
    [
        ({}, b"", "undecodable"),
        ({}, png(size=64)[:-40], "undecodable"),
        ({}, b"not a picture", "undecodable"),
        ({"encoding": "mono8", "width": 9, "height": 9}, b"short", "undecodable"),
        ({"encoding": "mono8", "width": 90000, "height": 90000}, b"", "too-large"),
        ({"seq": "first"}, png(), "bad-header"),
        ({"expcet": {"outcome": "fail"}}, png(), "bad-header"),
        ({"expect": {"outcom": "fail"}}, png(), "bad-expect"),
        ({"expect": {"outcome": "maybe"}}, png(), "bad-expect"),
        ({"recipe": "other"}, png(), "unknown-recipe"),
        ({"expect": {"do": "raise"}}, png(), "crashed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_is_an_error_and_the_next_is_inspected(line, request, header, data, reason):
    name = request.node.callspec.id
    assert line.dealer.ask("a", {"id": f"z{name}"} | header, data)["reason"] == reason
    line.mqtt.publish("a", {"id": f"m{name}"} | header, data)
    verdict = line.mqtt.verdict(f"m{name}")
    assert (verdict["outcome"], verdict["reason"]) == ("error", reason)
    assert line.dealer.ask("a", {"id": f"next{name}"})["outcome"] == "pass"


@pytest.mark.parametrize("header", [b"", b"{", b"[1]", b"\xff\xfe", b"{}", b'{"id": NaN}'])
def test_a_header_with_no_id_is_still_answered(line, header):
    result = line.dealer.ask("a", header)
    assert result["reason"] == line.mqtt.verdict(result["frame"])["reason"] == "bad-header"


@pytest.mark.parametrize("body", [[], [b"x"], [b"{}", b"x", b"y"]])
def test_the_wrong_number_of_parts_is_a_bad_header(line, body):
    line.dealer.socket.send_multipart([b"acme/p2/smt1/frames/a", *body])
    assert line.dealer.reply()["reason"] == "bad-header"


def test_an_unknown_station_is_logged_and_its_sender_is_told(line):
    line.mqtt.publish("nowhere", {"id": "u1"})
    assert line.client().inspect("twoo", png(), id="u2").reason == "unknown-station"
    assert eventually(lambda: "nowhere" in line.engine.log)
    assert "did you mean 'two'" in line.engine.log
    assert verdicts_of(line, "u1") == verdicts_of(line, "u2") == []


def test_a_repeat_gets_the_one_result_and_anything_else_is_a_new_frame(line):
    header = {"id": "r", "expect": {"sleep_s": 0.2}}
    line.dealer.send("a", header)
    line.dealer.send("a", header)
    first = line.dealer.reply()
    assert line.dealer.reply() == first == line.dealer.ask("a", header)
    line.mqtt.publish("a", header)
    assert eventually(lambda: line.mqtt.all("results").count(first) == 2)
    assert len(verdicts_of(line, "r")) == 1

    other_bytes = line.dealer.ask("a", header, png(1))
    new_attempt = line.dealer.ask("a", header | {"attempt": 2})
    assert first["n"] < other_bytes["n"] < new_attempt["n"]
    assert len(verdicts_of(line, "r")) == 3


def test_an_echo_of_a_result_does_not_answer_the_next_frame_with_that_id(line):
    client = line.client()
    # Slow enough for the client to send it again, and so to be answered twice.
    assert client.inspect("a", png(), id="echo", expect={"sleep_s": 1.7}).outcome == "pass"
    assert client.inspect("a", png(), id="echo", expect={"outcome": "fail"}).outcome == "fail"


def test_a_result_is_the_worst_of_the_inspections_and_expect_may_be_keyed(line):
    assert line.dealer.ask("two", {"id": "t1"})["outcome"] == "review"
    assert line.dealer.ask("two", {"id": "t2", "expect": {"outcome": "pass"}})["outcome"] == "pass"
    keyed = {"id": "t3", "expect": {"second": {"outcome": "fail"}}}
    assert line.dealer.ask("two", keyed)["outcome"] == "fail"
    outcomes = {each["inspection"]: each["outcome"] for each in verdicts_of(line, "t3")}
    assert outcomes == {"first": "review", "second": "fail"}


def test_views_join_in_any_order_and_across_buses(line):
    line.mqtt.publish("pair", {"id": "v1", "view": "side"}, png(20))
    assert line.dealer.ask("pair", {"id": "v1", "view": "coaxial"}, png(10))["outcome"] == "pass"
    (verdict,) = verdicts_of(line, "v1")
    assert verdict["measurements"] == {"coaxial": 10, "side": 20}


@pytest.mark.parametrize("views", ["extra side coaxial", "side coaxial extra"])
def test_a_view_that_nothing_uses_is_part_of_its_frame(line, views):
    for view in views.split():
        line.dealer.send("pair", {"id": views, "view": view})
    assert line.dealer.reply()["outcome"] == "pass"
    # A frame opened by the extra view would end before this one does.
    assert line.dealer.ask("pair", {"id": f"after {views}"})["frame"] == f"after {views}"
    assert len(verdicts_of(line, views)) == 1


def test_an_id_whose_result_may_still_come_is_not_given_to_another_frame(line):
    client = line.client(timeout_s=0.3)
    assert client.wait_until_connected(30)
    with pytest.raises(NoResult):
        client.inspect("a", png(), id="slow", expect={"sleep_s": 0.6})
    with pytest.raises(LinelensError, match="may still come"):
        client.inspect("a", png(), id="slow", expect={"outcome": "fail"})


def test_the_embedded_broker_keeps_the_frame_of_a_sender_that_hangs_up_at_once(line):
    for number in range(10):
        payload = b'{"id": "brief-%d"}\n' % number + png(size=300)
        single(f"{line.prefix}/frames/a", payload, hostname="127.0.0.1", port=line.port)
    assert [line.mqtt.verdict(f"brief-{number}")["outcome"] for number in range(10)] == [
        "pass"
    ] * 10


def test_the_embedded_broker_sends_a_client_only_what_it_subscribed_to(line):
    first = simple(f"{line.prefix}/ready/#", hostname="127.0.0.1", port=line.port)
    assert "/ready/" in first.topic


def test_an_inspection_may_choose_its_view(line):
    result = line.client().inspect("sides", {"top": png(1), "under": png(2)})
    seen = {each["inspection"]: each["measurements"] for each in verdicts_of(line, result.frame)}
    assert seen == {"top": {"top": 1}, "under": {"under": 2}}


def test_a_view_that_comes_again_never_mixes_two_boards(line):
    for view, level in (("side", 1), ("side", 2), ("coaxial", 3)):
        line.dealer.send("pair", {"id": "v2", "view": view}, png(level))
    assert [line.dealer.reply()["reason"] for _ in range(2)] == ["missing-view", "ok"]
    assert verdicts_of(line, "v2")[1]["measurements"] == {"coaxial": 3, "side": 2}


def test_views_of_different_serials_do_not_join(line):
    line.dealer.send("pair", {"id": "v3", "view": "side", "serial": "A"})
    line.dealer.send("pair", {"id": "v3", "view": "coaxial", "serial": "B"})
    replies = [line.dealer.reply() for _ in range(2)]
    assert [(r["serial"], r["reason"]) for r in replies] == [(s, "missing-view") for s in "AB"]


def test_a_publisher_loses_no_first_frame_and_its_gaps_are_counted(line):
    with FramePublisher(CAMERA, prefix=line.prefix) as camera:
        for number, (sender, seq) in enumerate([("x", 1), ("y", 9), ("x", 5), ("x", 1), ("x", 2)]):
            camera.send(Frame("a", png(), id=f"p{number}", sender=sender, seq=seq))
        outcomes = [line.mqtt.verdict(f"p{number}")["outcome"] for number in range(5)]
    assert outcomes == ["pass"] * 5
    (missed,) = [each for each in line.mqtt.all("verdicts") if each["reason"] == "missed"]
    assert missed["measurements"] == {"count": 3, "first_seq": 2, "last_seq": 4}


def test_a_number_too_large_for_json_does_not_become_one_that_is_not_json(line):
    line.mqtt.publish("a", b'{"id": "huge", "meta": {"x": 1e999}}')
    assert line.mqtt.verdict("huge")["meta"] == {"x": None}


def test_a_clean_stop_is_heard_through_the_embedded_broker(tmp_path):
    with ExitStack() as stack:
        other = Line(tmp_path, stack).start()
        other.dealer.ask("a", {"id": "last"})
        assert other.engine.stop() == 0
        assert other.mqtt.verdict("last")
        assert other.mqtt.status("offline")


def test_a_req_socket_is_answered(line):
    with zmq.Context.instance().socket(zmq.REQ) as socket:
        socket.rcvtimeo = 30_000
        socket.connect(line.address)
        socket.send_multipart([b"acme/p2/smt1/frames/a", b'{"id": 7}', png()])
        assert json.loads(socket.recv_multipart()[1])["frame"] == "7"


def test_a_frame_far_larger_than_the_socket_buffers_arrives_whole_and_stalls_no_other(line):
    other = line.client()
    for _ in range(12):
        other.inspect("a", png())
    result = line.client().inspect("a", np.full((3000, 4000, 3), 9, np.uint8))
    assert line.mqtt.verdict(result.frame)["measurements"] == {"level": 9}
    assert other.inspect("a", png()).outcome == "pass"


def test_send_and_watch_take_their_addresses_from_the_configuration(line, cli, tmp_path):
    for name in ("b1.coaxial.png", "b1.SIDE.png"):
        (tmp_path / name).write_bytes(png())
    folder = line.engine.folder
    sent = cli("send", "pair", tmp_path, "--expect", "outcome=fail", "--json", cwd=folder)
    assert (sent.returncode, json.loads(sent.stdout)["frame"]) == (1, "b1")
    assert cli("send", "a", tmp_path, "--to", line.url, cwd=folder).returncode == 0

    watch = [LINELENS, "watch", "two", "--count", "1", "--json"]
    with Popen(watch, cwd=folder, stdout=PIPE, stderr=PIPE) as watching:
        assert b"watching" in watching.stderr.readline()
        line.dealer.ask("two", {"id": "watched"})
        assert json.loads(watching.stdout.readline())["frame"] == "watched"
