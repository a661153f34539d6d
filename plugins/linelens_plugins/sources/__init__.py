"""Frames from real equipment: hot folders, cameras, recordings and imagezmq senders."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from linelens.sdk import hookimpl

if TYPE_CHECKING:
    from linelens.sdk import Source


@hookimpl
def register_sources(register: Callable[[type[Source[Any]]], None]) -> None:
    from linelens_plugins.sources.basler import Basler
    from linelens_plugins.sources.hot_folder.source import HotFolder
    from linelens_plugins.sources.imagezmq_hub import ImageZmqHub
    from linelens_plugins.sources.live_video import Rtsp, UsbCamera
    from linelens_plugins.sources.video_file import VideoFile

    for source in (HotFolder, UsbCamera, Rtsp, VideoFile, Basler, ImageZmqHub):
        register(source)
