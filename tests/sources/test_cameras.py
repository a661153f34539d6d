"""Cameras, a recording and imagezmq senders, on one engine."""

import json
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import cv2
import imagezmq
import numpy as np
import pytest
import zmq

from linelens.sdk import LinelensError, encode_picture, validate
from linelens.testing import free_port
from linelens_plugins.sources.basler import Basler
from linelens_plugins.sources.live_video import StreamClock, UsbCamera
from support import ROOT, eventually
from support.equipment import line_on_mosquitto, problem, result, station_status, trigger
from support.rtsp import RtspCamera

HUB, PUBLISHER = (f"tcp://127.0.0.1:{free_port()}" for _ in range(2))
STATIONS = """
[stations.basler]
deadline_ms = 10000
inspections.kind.inspector = "probe"
sources.cam.source = "basler"
sources.cam.settings = {{ transport = "emulator", trigger = true, features.Width = 320 }}

[stations.rtsp]
deadline_ms = 10000
inspections.kind.inspector = "probe"
sources.cam = {{ source = "rtsp", settings = {{ url = "{url}", trigger = true, timeout_s = 2 }} }}

[stations.pair]
deadline_ms = 20000
inspections.kind.inspector = "probe-pair"
[stations.pair.sources.top]
source = "probe-camera"
view = "coaxial"
settings = {{ trigger = true, orders = "top", timeout_s = 1 }}
[stations.pair.sources.side]
source = "probe-camera"
view = "side"
settings = {{ trigger = true, orders = "side" }}

[stations.film]
deadline_ms = 10000
inspections.kind = {{ inspector = "probe", settings.sleep_s = 0.02 }}
sources.cam = {{ source = "video-file", settings.file = "film.avi" }}

[stations.pi]
deadline_ms = 10000
inspections.kind.inspector = "probe"
sources.asking = {{ source = "imagezmq", settings.listen = "{hub}" }}
sources.telling = {{ source = "imagezmq", settings.subscribe = "{publisher}" }}
"""
LEVELS = range(10, 250, 20)


@pytest.fixture(scope="module")
def rtsp():
    with closing(RtspCamera()) as camera:
        yield camera


@pytest.fixture(scope="module")
def line(tmp_path_factory, rtsp):
    stations = STATIONS.format(url=rtsp.url, hub=HUB, publisher=PUBLISHER)
    with line_on_mosquitto(tmp_path_factory.mktemp("cameras"), stations) as line:
        path = str(line.engine.folder / "film.avi")
        film = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
        for level in LEVELS:
            film.write(np.full((48, 64, 3), level, np.uint8))
        film.release()
        line.engine.launch()
        eventually(lambda: line.mqtt.all("status"))
        for station in ("basler", "rtsp", "pair", "pi"):
            station_status(line, station, ready=True)
        yield line


def order(line, camera, text):
    (line.engine.folder / camera).write_text(text)


def verdicts(line, station):
    return line.mqtt.distinct(f"verdicts/{station}")


def test_a_trigger_gives_a_result_with_its_frame_and_serial_and_a_repeat_acts_once(line):
    fields = {"id": "t-1", "frame": "f-1", "serial": "SN1", "expect": {"outcome": "fail"}}
    reply, verdict = trigger(line, "basler", **fields)
    assert reply["ok"]
    assert verdict["measurements"]["level"] > 0
    assert result(line, "f-1").items() >= {"serial": "SN1", "outcome": "fail", "code": 2}.items()

    assert line.command("trigger", station="basler", **fields) == reply
    assert line.command("trigger", station="basler", id="t-1")["reason"] == "id-reused"
    trigger(line, "basler", frame="f-2")
    assert [each["frame"] for each in verdicts(line, "basler")] == ["f-1", "f-2"]


def test_one_trigger_takes_every_view(line):
    order(line, "top", "30"), order(line, "side", "200")
    assert trigger(line, "pair")[1]["measurements"] == {"coaxial": 30, "side": 200}


@pytest.mark.parametrize(
    ("fault", "cause"), [("raise", "as ordered"), ("hang", "frozen"), ("segfault", "signal 11")]
)
def test_a_camera_that_fails_is_an_error_shows_in_the_status_and_comes_back(line, fault, cause):
    order(line, "top", fault)
    verdict = trigger(line, "pair")[1]
    assert (verdict["outcome"], verdict["reason"]) == ("error", "no-picture")
    assert cause in verdict["summary"]
    assert cause in problem(line, "stations.pair.sources.top")
    assert station_status(line, "pair", ready=False)["sources"]["top"]["up"] is False

    reply, verdict = trigger(line, "pair")
    assert (reply["ok"], reply["reason"], verdict["outcome"]) == (False, "no-picture", "error")
    assert trigger(line, "basler")[1]["outcome"] == "pass"

    order(line, "top", "77")
    if fault == "hang":  # The new process may have hung already, on opening.
        for process in line.children():
            if f'.top", "process": {process.pid},' in line.engine.log:
                process.kill()
    station_status(line, "pair", ready=True)
    assert trigger(line, "pair")[1]["measurements"]["coaxial"] == 77


def test_a_trigger_where_there_is_no_camera_is_an_error(line):
    reply, verdict = trigger(line, "pi")
    assert (reply["ok"], verdict["reason"]) == (False, "no-picture")


def test_a_triggered_stream_never_gives_a_frame_from_before_the_trigger(line, rtsp):
    for level in (40, 220):
        rtsp.stalled = True
        time.sleep(0.3)
        rtsp.level = level
        reply = line.command("trigger", station="rtsp")
        time.sleep(0.5)  # The old frames then come long after the trigger.
        rtsp.stalled = False
        assert line.mqtt.verdict(reply["id"])["measurements"]["level"] == pytest.approx(
            level, abs=3
        )


@pytest.mark.parametrize(("switch", "broken"), [("plugged", False), ("stalled", True)])
def test_a_stream_that_drops_out_or_freezes_is_reconnected(line, rtsp, switch, broken):
    setattr(rtsp, switch, broken)
    assert trigger(line, "rtsp")[1]["reason"] == "no-picture"
    station_status(line, "rtsp", ready=False)
    setattr(rtsp, switch, not broken)
    station_status(line, "rtsp", ready=True)
    assert trigger(line, "rtsp")[1]["outcome"] == "pass"
    assert "hunter2" not in line.engine.log + str(line.mqtt.all("status"))


def test_a_recording_is_inspected_frame_by_frame_and_once(line):
    problem(line, "stations.film.sources.cam: it has come to its end")
    seen = sorted(line.mqtt.wait("verdicts/film", 12), key=lambda v: int(v["frame"].split("-")[1]))
    assert [each["measurements"]["level"] for each in seen] == pytest.approx(list(LEVELS), abs=3)


def test_an_imagezmq_sender_that_waits_has_its_verdict_before_its_reply(line, cli, tmp_path):
    blue = np.zeros((6, 9, 3), np.uint8)
    blue[..., 0] = 240
    sender = imagezmq.ImageSender(HUB)
    sender.zmq_socket.rcvtimeo = 30_000
    with sender:
        assert sender.send_image("pi-7", blue) == b"OK"
        last = line.journal()[-1]
        assert (last["meta"], last["measurements"]) == ({"msg": "pi-7"}, {"level": 80})

        header = {"id": "jpg", "serial": "SN9", "expect": {"outcome": "fail"}}
        sender.send_jpg(json.dumps(header), encode_picture(blue))
        assert result(line, "jpg").items() >= {"serial": "SN9", "outcome": "fail"}.items()
        sender.send_image({"id": "grey"}, np.full((4, 5), 0x8000, np.uint16))
        assert line.mqtt.verdict("grey")["measurements"] == {"level": 128}

        sender.send_image({"id": "floats"}, blue.astype(float))
        assert result(line, "floats")["reason"] == "undecodable"
        sender.send_image({"id": "typo", "expcet": {}}, blue)
        assert result(line, "typo")["reason"] == "bad-header"
    with zmq.Context.instance().socket(zmq.REQ) as stranger:
        stranger.rcvtimeo = 30_000
        stranger.connect(HUB)
        stranger.send(b"hello")
        assert stranger.recv() == b"OK"


def test_an_imagezmq_sender_that_only_publishes(line):
    with imagezmq.ImageSender(PUBLISHER, REQ_REP=False) as sender:

        def heard():
            sender.send_image("pub", np.full((4, 4, 3), 33, np.uint8))
            return [each for each in verdicts(line, "pi") if each["meta"] == {"msg": "pub"}]

        assert eventually(heard)[0]["measurements"] == {"level": 33}


def test_the_example_controller_releases_only_a_pass(line):
    command = [sys.executable, ROOT / "examples" / "controller.py", "smt1", "pair"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "127.0.0.1", str(line.port)], **pipes) as controller:

        def board(serial):
            print(serial, file=controller.stdin, flush=True)
            return controller.stdout.readline().split()

        assert eventually(lambda: board("SN1") == ["SN1", "release", "pass", "ok"])
        order(line, "side", "raise")
        assert board("SN2")[:3] == ["SN2", "divert", "error"]
        station_status(line, "pair", ready=False)
        assert board("SN3") == ["SN3", "divert", "error", "not-ready"]
    order(line, "side", "0")


def test_the_example_controller_diverts_under_another_recipe(line):
    command = [sys.executable, ROOT / "examples" / "controller.py", "smt1", "basler", "127.0.0.1"]
    command += [str(line.port), "--recipe", "fans"]
    run = partial(subprocess.run, command, input="SN1\n", capture_output=True, text=True)
    eventually(lambda: run().stdout == "SN1 divert error wrong-recipe\n")


def emulator(**settings):
    camera = Basler(validate(Basler.Settings, {"transport": "emulator"} | settings))
    return closing(camera)


@pytest.mark.parametrize(
    ("pixel_format", "encoding"),
    [("Mono12", "Mono12"), ("BayerRG8",) * 2, ("BGR8Packed", "BGR8"), ("BGRA8Packed", None)],
)
def test_basler_gives_each_pixel_format_as_the_engine_reads_it(pixel_format, encoding):
    with emulator(features={"PixelFormat": pixel_format, "Width": 64, "Height": 32}) as camera:
        camera.open()
        capture = camera.take(0)
    assert (capture.image.shape[:2], capture.encoding) == ((32, 64), encoding)


def test_basler_does_not_pass_on_a_picture_that_was_lost():
    with emulator() as camera:
        camera.open()
        camera._camera.ForceFailedBufferCount.Value = 1
        camera._camera.ForceFailedBuffer.Execute()
        with pytest.raises(LinelensError, match="a picture was lost"):
            camera.take(0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"transport": "emulater"}, "did you mean 'emulator'"),
        ({"serial": 4711}, "no camera 4711 on emulator; there is 0815-0000"),
        ({"features": {"ExposureTme": 1}}, "did you mean 'ExposureTime'"),
        ({"trigger": True, "features": {"TriggerSource": "Line1"}}, "is triggered by Line1"),
        ({"features": {"Width": -1}}, "cannot set Width to -1"),
    ],
)
def test_basler_names_what_is_wrong(settings, message):
    with emulator(**settings) as camera, pytest.raises(LinelensError, match=message):
        camera.open()


def test_basler_waits_for_its_wire_and_sends_every_picture():
    sent, pulses = [], iter([None, None, "good", "lost", "good"])

    def ready(_):
        """The emulator has no wire, so each pulse is made by software."""
        if not (pulse := next(pulses)):
            assert device.TriggerSource.Value == "Line1"
            return
        device.TriggerSource.Value = "Software"
        device.WaitForFrameTriggerReady(30_000)
        if pulse == "lost":
            device.ForceFailedBufferCount.Value = 1
            device.ForceFailedBuffer.Execute()
        device.ExecuteSoftwareTrigger()
        eventually(lambda: device.NumReadyBuffers.Value)

    feed = SimpleNamespace(
        ready=ready,
        capacity=0,
        send=lambda image, **header: sent.append(image.shape),
        refuse=lambda reason, summary, **header: sent.append(reason),
    )
    with emulator(features={"TriggerSource": "Line1", "Width": 64, "Height": 32}) as camera:
        camera.open()
        device = camera._camera
        with pytest.raises(StopIteration):
            camera.serve(feed)
    assert sent == [(32, 64), "no-picture", (32, 64)]


def test_a_usb_camera_that_repeats_one_frame_has_frozen():
    """A stand-in for the driver, since a test has no camera."""
    frozen, rng = threading.Event(), np.random.default_rng(0)

    def read():
        time.sleep(0.01)
        return True, np.zeros((8, 8, 3), np.uint8) if frozen.is_set() else rng.random((8, 8, 3))

    camera = UsbCamera(UsbCamera.Settings(timeout_s=1))
    camera.connect = lambda: SimpleNamespace(read=read, get=lambda _: 0, release=lambda: None)
    with closing(camera):
        camera.open()
        frozen.set()
        with pytest.raises(LinelensError, match="frozen"):
            for _ in range(3):
                camera.take(time.monotonic())


def test_a_usb_camera_that_is_not_there_says_so(tmp_path):
    camera = UsbCamera(UsbCamera.Settings(device=str(tmp_path / "video9")))
    with closing(camera), pytest.raises(LinelensError, match="cannot open the camera"):
        camera.open()


def test_a_frame_that_was_held_back_keeps_its_time():
    clock = StreamClock()
    arrivals = [(0, 50.0), (0.1, 50.1), (0.2, 52.0), (0.3, 52.0), (2.1, 52.1)]
    times = [clock.on_time(*each) for each in arrivals]
    assert times == pytest.approx([50, 50.1, 50.2, 50.3, 52.1], abs=0.01)
