"""`usb-camera` on a stand-in for OpenCV's V4L2 back end, since a test has no camera."""

import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from linelens.sdk import LinelensError, decode_file, encode_picture, validate
from linelens_plugins.sources.live_video import UsbCamera

YUYV, MJPG = (cv2.VideoWriter.fourcc(*each) for each in ("YUYV", "MJPG"))
SIZES = {YUYV: [(320, 240), (640, 480), (800, 600), (1280, 720)], MJPG: [(640, 480), (1920, 1080)]}
WIDTH, HEIGHT, FOURCC = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FOURCC


class Driver:
    """It opens at 640×480, waits for both sides, and then takes the size that overlaps most."""

    def __init__(self, *_):
        self.values = {WIDTH: 640, HEIGHT: 480, FOURCC: YUYV, cv2.CAP_PROP_CONVERT_RGB: 1}
        self.asked, self.level = {}, 0
        self.isOpened, self.release = lambda: True, lambda: None

    def get(self, key):
        return float(self.values.get(key, 0))

    def set(self, key, value):
        if key == FOURCC and value not in SIZES:
            return False
        (self.asked if key in (WIDTH, HEIGHT) else self.values)[key] = value
        if len(self.asked) == 2:
            w, h = self.asked.pop(WIDTH), self.asked.pop(HEIGHT)
            apart = lambda it: it[0] * it[1] - 2 * min(w, it[0]) * min(h, it[1])  # noqa: E731
            self.values[WIDTH], self.values[HEIGHT] = min(SIZES[self.values[FOURCC]], key=apart)
        return True

    def read(self):
        time.sleep(0.02)
        self.level = (self.level + 9) % 256
        picture = np.full((self.values[HEIGHT], self.values[WIDTH], 3), self.level, np.uint8)
        if self.values[cv2.CAP_PROP_CONVERT_RGB]:
            return True, picture
        return True, np.frombuffer(encode_picture(picture), np.uint8)[None]


def take(monkeypatch, **settings):
    monkeypatch.setattr(cv2, "VideoCapture", Driver)
    with closing(UsbCamera(validate(UsbCamera.Settings, settings))) as camera:
        camera.open()
        return camera.take(0)


@pytest.mark.parametrize(
    ("settings", "size"),
    [({}, (720, 1280)), ({"width": 800}, (600, 800)), ({"height": 240}, (240, 320))],
)
def test_a_side_that_is_left_out_is_the_cameras(monkeypatch, settings, size):
    assert take(monkeypatch, **settings).image.shape[:2] == size


def test_mjpeg_goes_to_the_engine_as_it_came(monkeypatch):
    capture = take(monkeypatch, format="mjpeg")
    assert capture.encoding is None
    assert decode_file(capture.image).picture.shape[:2] == (1080, 1920)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"width": 1920}, "nearest is 1280×720.*MJPG"),
        ({"width": 640, "height": 400}, "nearest is 640×480"),
        ({"format": "GREY"}, "does not have the format GREY"),
    ],
)
def test_what_the_camera_lacks_is_refused(monkeypatch, settings, message):
    with pytest.raises(LinelensError, match=message):
        take(monkeypatch, **settings)
