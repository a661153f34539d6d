"""What set-up asks of the sources: which cameras there are, and what they see."""

from contextlib import closing
from itertools import islice

import pytest

from linelens.sdk import LinelensError, validate
from linelens_plugins.sources import live_video
from linelens_plugins.sources.basler import Basler
from linelens_plugins.sources.hot_folder.source import HotFolder
from support import eventually, png
from support.rtsp import RtspCamera


def preview(kind, **settings):
    return closing(kind(validate(kind.Settings, settings)).preview())


def test_a_basler_camera_is_found_and_seen_and_keeps_its_wire():
    (settings,) = Basler.discover({"transport": "emulator"}).values()
    with preview(Basler, **settings, trigger=True, features={"Width": 64}) as pictures:
        assert [it.image.shape[1] for it in islice(pictures, 2)] == [64, 64]
    with preview(Basler, **settings, features={"TriggerSource": "Line1"}) as pictures:
        assert next(pictures) is None


def test_a_network_camera_shows_what_it_sees_now():
    with closing(RtspCamera()) as camera, preview(live_video.Rtsp, url=camera.url) as pictures:
        assert next(pictures).image.mean() == pytest.approx(100, abs=5)
        camera.level = 200
        eventually(lambda: next(pictures).image.mean() > 190)


def test_a_usb_camera_is_offered_once_under_its_lasting_path(tmp_path, monkeypatch):
    for node, index in ("video0", 0), ("video1", 1), ("video2", 0):
        (tmp_path / node).mkdir()
        (tmp_path / node / "index").write_text(f"{index}\n")
        (tmp_path / node / "name").write_text("Scope\n")
    (tmp_path / "by-id").mkdir()
    (lasting := tmp_path / "by-id/usb-Scope-video-index0").symlink_to("../video0")
    monkeypatch.setattr(live_video, "_VIDEO_NODES", tmp_path)
    monkeypatch.setattr(live_video, "_LASTING_NAMES", tmp_path / "by-id")
    assert live_video.UsbCamera.discover({}) == {
        "Scope (video0)": {"device": str(lasting)},
        "Scope (video2)": {"device": "/dev/video2"},
    }


def test_a_folder_shows_its_newest_picture_once(tmp_path):
    (folder := tmp_path / "aoi/today").mkdir(parents=True)
    (tmp_path / "private.png").write_bytes(png(3))
    with preview(HotFolder, folder=folder.parent) as pictures:
        for level in 1, 2:
            (folder / f"{level}.PNG").write_bytes(png(level))
            (folder / f"{level}.txt").write_text("a log")
            (folder / f"link-{level}.png").symlink_to(tmp_path / "private.png")
            assert eventually(lambda: next(pictures)).image == png(level)
            assert next(pictures) is None
    with preview(HotFolder, folder=tmp_path / "no") as pictures, pytest.raises(LinelensError):
        next(pictures)
