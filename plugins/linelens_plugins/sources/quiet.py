"""Keeps OpenCV and FFmpeg out of the engine's log."""

import os

import cv2


def silence_opencv() -> None:
    """They would write at every retry, and quote addresses with their passwords."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
