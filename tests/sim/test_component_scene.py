from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from linelens_sim.dataset import render
from linelens_sim.scenes.components import ComponentScene

LABELS = [
    "usb", "integrated-circuit", "fan", "background", "coil", "aux", "usb2",
    "communication-unit", "connector", "display", "processing-unit",
]  # fmt: skip
PARTS = [label for label in LABELS if label != "background"]
SCENE = ComponentScene()


def picture_of(label, seed):
    return SCENE.render(LABELS.index(label), np.random.default_rng(seed), False).views[""]


def change_from_empty(label, seed):
    return cv2.absdiff(picture_of(label, seed), picture_of("background", seed)).max(axis=2)


def test_indexes_cycle_through_the_classes():
    for index, label in enumerate(LABELS * 2):
        shot = render(SCENE, 1, index)
        assert (shot.label, shot.expect, shot.good) == (label, {"label": label}, True)
        assert {view: (p.shape, p.dtype) for view, p in shot.views.items()} == {
            "": ((608, 808, 3), np.uint8)
        }


def test_a_bad_shot_is_the_same_picture_with_another_part_expected():
    expected = set()
    for index in range(66):
        good, bad = render(SCENE, 2, index), render(SCENE, 2, index, bad=True)
        assert not bad.good
        assert bad.label == good.label != bad.expect["label"]
        assert np.array_equal(bad.views[""], good.views[""])
        expected.add(bad.expect["label"])
    assert expected == set(PARTS)


def test_a_frame_depends_on_its_seed_alone_in_any_thread_and_order():
    def pixels(index, seed=3):
        return render(SCENE, seed, index).views[""].tobytes()

    alone = [pixels(index) for index in range(22)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(pixels, reversed(range(22)))) == alone[::-1]
    assert len({*alone, pixels(0, seed=4)}) == 23


@pytest.mark.parametrize("label", PARTS)
def test_the_part_is_whole_and_visible_and_nothing_else_tells_its_class(label):
    for seed in range(20):
        change = change_from_empty(label, seed)
        assert not change[[0, -1]].any() and not change[:, [0, -1]].any()
        assert np.mean(change == 0) > 0.4
        assert np.count_nonzero(change > 25) > 1500


def test_place_size_and_angle_vary():
    outlines = [cv2.findNonZero(np.uint8(change_from_empty("usb2", s) > 25)) for s in range(60)]
    centres, sizes, angles = zip(*map(cv2.minAreaRect, outlines), strict=True)
    longer = np.max(sizes, axis=1)
    assert 170 < longer.min() < 240 and 380 < longer.max() < 500
    assert (np.ptp(centres, axis=0) > (300, 180)).all()
    assert np.histogram(np.mod(angles, 90), bins=4, range=(0, 90))[0].all()


def test_brightness_varies_but_an_empty_belt_is_never_black_or_white():
    levels = [picture_of("background", seed).mean() for seed in range(150)]
    assert 40 < min(levels) < 80 and 190 < max(levels) < 245


def test_simulate_writes_a_folder_for_each_class(cli, tmp_path):
    done = cli("simulate", "component-classify", "--out", tmp_path / "set", "--count", 11)
    assert done.returncode == 0, done.stderr
    assert sorted(file.parent.name for file in tmp_path.glob("set/*/*.jpg")) == sorted(LABELS)
