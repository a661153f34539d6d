"""USB cameras and network streams, through OpenCV.

Both queue the frames that nobody reads, and would hand out an old one after a trigger. So a
thread reads all the time, and notes when each frame was exposed at the earliest.
"""

import math
import re
import threading
import time
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar
from urllib.parse import quote, urlsplit

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, SecretStr, field_validator, model_validator

from linelens.sdk import Camera, CameraSettings, Capture, LinelensError, Secret
from linelens_plugins.sources.quiet import silence_opencv

# How much slower than ours a camera's clock may run.
_DRIFT = 0.001
_SIDES = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
_BEYOND_ANY_SIDE = 16_384
_USUAL_SHAPES = 16 / 10, 5 / 4, 1, 3 / 2, 16 / 9, 4 / 3
_VIDEO_NODES, _LASTING_NAMES = Path("/sys/class/video4linux"), Path("/dev/v4l/by-id")


class LiveSettings(CameraSettings):
    delay_ms: float = Field(default=50, ge=0, le=60_000)
    """The longest time from exposure to arrival. A trigger waits this long."""
    timestamps: bool = True
    """Recognise delayed pictures by the camera's clock. Turn it off if that clock is wrong and the
    camera seems to freeze."""


class UsbSettings(LiveSettings):
    device: int | str = 0
    """The camera's number or, better, its path in `/dev/v4l/by-id`."""
    width: int | None = Field(default=None, gt=0)
    """In pixels. With neither side, the camera's largest size is taken. A size that it does not
    have is refused."""
    height: int | None = Field(default=None, gt=0)
    """In pixels. One side is enough."""
    format: str | None = Field(default=None, pattern=r"^[A-Z0-9]{3,4}$")
    """The V4L2 pixel format, such as `MJPG` or `YUYV`. Without it, one with no compression is
    preferred."""

    @field_validator("format", mode="before")
    @classmethod
    def _as_v4l2_spells_it(cls, name: object) -> object:
        return name.upper().replace("MJPEG", "MJPG") if isinstance(name, str) else name


class RtspSettings(LiveSettings, hide_input_in_errors=True):
    url: SecretStr
    """The stream, as `rtsp://[USER:PASSWORD@]HOST[:PORT]/PATH`."""
    password: Secret | None = None
    """The password, in place of one in the URL."""
    delay_ms: float = Field(default=300, ge=0, le=60_000)

    @field_validator("url")
    @classmethod
    def _is_rtsp(cls, url: SecretStr) -> SecretStr:
        with suppress(ValueError):  # Its message may quote the password.
            parts = urlsplit(url.get_secret_value())
            if parts.scheme in ("rtsp", "rtsps") and parts.hostname and parts.port != 0:
                return url
        raise ValueError(
            "give it as rtsp://[USER:PASSWORD@]HOST[:PORT]/PATH, with any / ? # in the password "
            "as %2F %3F %23"
        )

    @model_validator(mode="after")
    def _has_a_user_for_its_password(self) -> Self:
        parts = urlsplit(self.url.get_secret_value())
        if self.password and (parts.password or not parts.username):
            raise ValueError("with `password`, give the `url` as rtsp://USER@HOST/PATH")
        return self

    def reveal_url(self) -> str:
        url = self.url.get_secret_value()
        if self.password is None:
            return url
        login = urlsplit(url).netloc.rpartition("@")[0]
        return url.replace(f"{login}@", f"{login}:{quote(self.password.reveal(Path()), '')}@", 1)


LiveSettingsT = TypeVar("LiveSettingsT", bound=LiveSettings)


class StreamClock:
    """When a frame would have come, had no buffer or network held it back."""

    def __init__(self) -> None:
        self._stamp = self._least_lag = math.inf

    def on_time(self, stamp: float, now: float) -> float:
        if stamp <= self._stamp:  # The first frame, or a camera that gives no times.
            self._least_lag = now - stamp
        else:
            self._least_lag = min(now - stamp, self._least_lag + _DRIFT * (stamp - self._stamp))
        self._stamp = stamp
        return stamp + self._least_lag


class LiveVideo(Camera[LiveSettingsT]):
    repeats_are_frozen: ClassVar[bool]
    """A sensor's noise makes every frame differ, unless a codec has smoothed it away."""

    def __init__(self, settings: LiveSettingsT) -> None:
        super().__init__(settings)
        self._changed = threading.Condition()
        self._reader: threading.Thread | None = None
        self._reading = True
        self._pixels: NDArray[Any] | None = None
        """The newest frame, until it is taken."""
        self._came_at = self._exposed_after = -math.inf

    @abstractmethod
    def connect(self) -> cv2.VideoCapture: ...

    def open(self) -> None:
        silence_opencv()
        self._reader = threading.Thread(target=self._read, args=(self.connect(),), daemon=True)
        self._came_at = time.monotonic()
        self._reader.start()
        self.take(time.monotonic())

    def take(self, after: float) -> Capture:
        with self._changed:
            while self._pixels is None or self._exposed_after < after:
                self.check()
                self._changed.wait(0.1)
            pixels, self._pixels = self._pixels, None
        return Capture(pixels, "bgr8") if pixels.ndim == 3 else Capture(pixels.tobytes())

    def check(self) -> None:
        if time.monotonic() - self._came_at > self.settings.timeout_s:
            raise LinelensError(f"it has frozen: no fresh frame in {self.settings.timeout_s:g} s")
        if not self._reading:
            raise LinelensError("it has stopped sending frames")

    def close(self) -> None:
        self._reading = False
        if self._reader:
            self._reader.join()  # If the driver hangs, the engine ends this process.

    def _read(self, video: cv2.VideoCapture) -> None:
        clock, previous, previous_at = StreamClock(), None, -math.inf
        try:
            while self._reading and (read := video.read())[0]:
                pixels, came_at = read[1], time.monotonic()
                if self.repeats_are_frozen and previous is not None and _same(pixels, previous):
                    continue
                if self.settings.timestamps:
                    came_at = clock.on_time(video.get(cv2.CAP_PROP_POS_MSEC) / 1000, came_at)
                with self._changed:
                    self._pixels, self._came_at = pixels, came_at
                    self._exposed_after = previous_at - self.settings.delay_ms / 1000
                    self._changed.notify()
                previous, previous_at = pixels, came_at
        finally:
            self._reading = False
            video.release()


class UsbCamera(LiveVideo[UsbSettings]):
    """A webcam or USB microscope that is plugged into this computer."""

    name = "usb-camera"
    Settings = UsbSettings
    repeats_are_frozen = True

    @classmethod
    def discover(cls, settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """By a path that outlasts a restart, where there is one."""
        lasting = {it.resolve().name: it for it in _LASTING_NAMES.glob("*")}
        found = {}
        for node in sorted(_VIDEO_NODES.glob("video*")):
            with suppress(OSError):
                if (node / "index").read_text().strip() == "0":  # Its others give no pictures.
                    name = f"{(node / 'name').read_text().strip()} ({node.name})"
                    found[name] = {"device": str(lasting.get(node.name, f"/dev/{node.name}"))}
        return found

    def connect(self) -> cv2.VideoCapture:
        settings = self.settings
        video = cv2.VideoCapture(settings.device, cv2.CAP_V4L2)
        if not video.isOpened():
            raise LinelensError(
                f"cannot open the camera {settings.device}: it is unplugged or in use, or this "
                "user is not in the group `video`"
            )
        try:
            if settings.format:
                _choose_format(video, settings.format)
            _choose_size(video, settings.width, settings.height)
        except LinelensError:
            video.release()
            raise
        if video.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"MJPG"):
            # OpenCV would fill a frame that came only in part. The engine refuses it.
            video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        return video


def _choose_format(video: cv2.VideoCapture, name: str) -> None:
    video.set(cv2.CAP_PROP_FOURCC, code := cv2.VideoWriter.fourcc(*name.ljust(4)))
    if video.get(cv2.CAP_PROP_FOURCC) != code:
        raise LinelensError(f"the camera does not have the format {name}")


def _choose_size(video: cv2.VideoCapture, width: int | None, height: int | None) -> None:
    """OpenCV opens at 640×480, and changes that only when it is given both sides."""

    def nearest(*size: int) -> tuple[int, int]:
        for side, pixels in zip(_SIDES, size, strict=True):
            video.set(side, pixels)
        return int(video.get(_SIDES[0])), int(video.get(_SIDES[1]))

    largest = found = nearest(_BEYOND_ANY_SIDE, _BEYOND_ANY_SIDE)
    for shape in (largest[0] / max(largest[1], 1), *_USUAL_SHAPES):
        if width in (None, found[0]) and height in (None, found[1]):
            return
        found = nearest(
            width or round((height or 0) * shape), height or round((width or 0) / shape)
        )
    if width not in (None, found[0]) or height not in (None, found[1]):
        raise LinelensError(
            f"the camera does not have that size; its nearest is {found[0]}×{found[1]}. Many "
            'cameras have their large sizes only with format = "MJPG"'
        )


class Rtsp(LiveVideo[RtspSettings]):
    """A network camera's video stream."""

    name = "rtsp"
    Settings = RtspSettings
    repeats_are_frozen = False

    def connect(self) -> cv2.VideoCapture:
        timeout_ms = round(1000 * self.settings.timeout_s)
        options = (
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 5 * timeout_ms),  # It waits for a key frame.
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms),
            *(cv2.CAP_PROP_N_THREADS, 1),  # Each further thread holds a frame back.
        )
        video = cv2.VideoCapture(url := self.settings.reveal_url(), cv2.CAP_FFMPEG, options)
        if not video.isOpened():
            host = re.split("[/?#]", url.partition("//")[2].rpartition("@")[2])[0]
            raise LinelensError(f"no stream from {host}; check the address, path and password")
        return video


def _same(one: NDArray[Any], other: NDArray[Any]) -> bool:
    return np.array_equal(one[::16], other[::16]) and np.array_equal(one, other)
