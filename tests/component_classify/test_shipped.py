from collections import Counter

import cv2
import numpy as np
import pytest

from linelens.imaging.pictures import decode_file
from linelens.inspection.loading import load_inspector
from linelens.sdk import Bundle, LinelensError, encode_picture, read_picture
from linelens_plugins.component_classify.inspector import ComponentClassify
from linelens_sim.dataset import render
from linelens_sim.scenes.components import ComponentScene
from linelens_sim.scenes.components.unknown import UnknownScene


@pytest.fixture(scope="module")
def shipped():
    return load_inspector(ComponentClassify, Bundle.open(ComponentClassify.shipped_model))


@pytest.fixture(scope="module")
def shots():
    return [render(ComponentScene(), 4242, index) for index in range(110)]


def test_unseen_parts_are_named(shipped, shots, look):
    reports = [look(shipped, shot.views[""], shot.label) for shot in shots]
    outcomes = Counter(report.outcome for report in reports)
    assert outcomes["fail"] == 0
    assert outcomes["pass"] >= 105


def test_raw_png_and_jpeg_agree(shipped, shots, look):
    for shot in shots[:11]:
        raw = look(shipped, shot.views[""])
        png, jpeg = (
            look(shipped, decode_file(data, shipped.enough_pixels).picture)
            for data in (encode_picture(shot.views[""], suffix) for suffix in (".png", ".jpg"))
        )
        assert png == raw
        assert jpeg.findings[0].label == raw.findings[0].label
        assert jpeg.measurements == pytest.approx(raw.measurements, abs=0.08)


def test_spoilt_frames_pass_under_no_label(shipped, shots, look):
    rng = np.random.default_rng(0)
    frames = [cv2.GaussianBlur(shot.views[""], (0, 0), 16) for shot in shots[:22]]
    for size in ((32, 32), (96, 96), (608, 808)):
        frames += [np.full((*size, 3), level) for level in (0, 128, 255)]
        frames += [rng.uniform(0, 256, (*size, 3)), rng.normal(128, 30, (*size, 1)).repeat(3, 2)]
    for frame in frames:
        assert look(shipped, frame.clip(0, 255).astype(np.uint8), "background").outcome == "review"


def test_real_parts_that_it_never_saw_are_reviews(shipped, look, shared_data):
    photos = [*shared_data.glob("*-components/train/*/*")][::4]
    parts = [photo for photo in photos if photo.parent.name != "background"]
    assert {look(shipped, read_picture(photo)).outcome for photo in parts} == {"review"}


def test_made_up_things_are_reviews(shipped, look):
    pictures = (render(UnknownScene(), 4242, index).views[""] for index in range(60))
    assert sum(look(shipped, picture).outcome == "review" for picture in pictures) >= 58


def test_golden_samples_catch_lost_preprocessing(shipped):
    manifest = shipped.bundle.manifest
    lost = manifest.model_copy(update={"preprocessing": manifest.preprocessing | {"mean": [0]}})
    with pytest.raises(LinelensError, match="golden sample"):
        load_inspector(ComponentClassify, Bundle(shipped.bundle.folder, lost, ""))
