"""For tests of sources, recipes and regions."""

from contextlib import ExitStack, contextmanager

import cv2
import numpy as np

from linelens_sim.mosquitto import Mosquitto
from support import eventually
from support.line import Line


@contextmanager
def line_on_mosquitto(folder, stations):
    """Not yet started. For a fixture that outlives one test."""
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(folder / "mosquitto"))
        yield Line(folder / "line", stack, stations, broker)


def station_status(line, station, **wanted):
    """The station's latest status, once it has these values."""
    latest = lambda: line.mqtt.all("status")[-1]["stations"].get(station, {})  # noqa: E731
    return eventually(lambda: (now := latest()).items() >= wanted.items() and now)


def problem(line, words):
    """The problem in the latest status that has these words, once there is one."""
    latest = lambda: line.mqtt.all("status")[-1]["problems"]  # noqa: E731
    return eventually(lambda: [each for each in latest() if words in each])[0]


def result(line, frame):
    return eventually(lambda: [r for r in line.mqtt.all("results") if r["frame"] == frame])[-1]


def trigger(line, station, **fields):
    """The reply, and the first verdict."""
    reply = line.command("trigger", station=station, **fields)
    return reply, line.mqtt.verdict(fields.get("frame", reply["id"]))


def clutter(seed, width=480, height=320, ground=(20, 90, 50)):
    """A picture with many small shapes on it, as a board has."""
    rng = np.random.default_rng(seed)
    picture = np.full((height, width, 3), ground, np.uint8)
    for _ in range(width * height // 900):
        x, y, across, down = map(int, rng.integers((0, 0, 5, 5), (width, height, 28, 28)))
        cv2.rectangle(picture, (x, y), (x + across, y + down), rng.integers(0, 200, 3).tolist(), -1)
    return picture


def placed(board, x=160, y=140, degrees=0, ground=None):
    """An 800 × 600 frame with `board` in it, and the transform that put it there."""
    height, width = board.shape[:2]
    transform = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    transform[:, 2] += x, y
    frame = np.full((600, 800, 3), 60, np.uint8) if ground is None else ground.copy()
    cv2.warpAffine(board, transform, (800, 600), frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frame, transform
