"""A recording, frame by frame. None is skipped, however long an inspection takes."""

from pathlib import Path

import cv2

from linelens.sdk import Camera, CameraSettings, Capture, LinelensError
from linelens_plugins.sources.quiet import silence_opencv


class Settings(CameraSettings):
    file: Path
    """The recording."""
    loop: bool = False
    """Play it again and again. Otherwise it plays once at each start, and is then shown as down."""


class VideoFile(Camera[Settings]):
    """A recording, played as if it were a camera."""

    name = "video-file"
    Settings = Settings

    def open(self) -> None:
        silence_opencv()
        self._video = cv2.VideoCapture()
        if not (path := self.settings.file.expanduser().absolute()).is_file():
            raise LinelensError(f"{path}: no such file")
        if not self._video.open(str(path), cv2.CAP_FFMPEG):
            raise LinelensError(f"{path} is not a video that OpenCV can read")

    def take(self, after: float) -> Capture | None:
        got, pixels = self._video.read()
        if not got and self.settings.loop:
            self.close()
            self.open()
            got, pixels = self._video.read()
        return Capture(pixels, "bgr8") if got else None

    def close(self) -> None:
        self._video.release()
