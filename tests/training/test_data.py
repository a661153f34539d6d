from collections import Counter
from itertools import islice

import numpy as np
import pytest
import torch

from linelens.sdk import LinelensError, encode_picture, read_classes
from linelens.training.data import PictureSet, balanced_batches, hold_out, load_classes


def write(root, name, seed):
    (root / name).parent.mkdir(exist_ok=True)
    picture = np.random.default_rng(seed).integers(256, size=(16, 16, 3), dtype=np.uint8)
    (root / name).write_bytes(encode_picture(picture, ".png"))


def load(root, views=(), **options):
    examples = read_classes(root, "train", views)
    return load_classes(examples, lambda picture: picture, np.random.default_rng(0), **options)


def test_only_the_large_classes_are_thinned(tmp_path):
    for label, count in {"a": 30, "b": 3, "c": 20}.items():
        for number in range(count):
            write(tmp_path, f"{label}/{number}.png", number)
    assert np.bincount(load(tmp_path, most=23).targets).tolist() == [10, 3, 10]


def test_views_become_channels(tmp_path):
    write(tmp_path, "a/1.side.png", 1)
    write(tmp_path, "a/1.top.png", 2)
    assert load(tmp_path, views=None).pixels.shape == (1, 16, 16, 6)


def test_a_class_with_nothing_readable_is_an_error(tmp_path):
    write(tmp_path, "a/1.png", 1)
    write(tmp_path, "b/1.png", 1)
    (tmp_path / "b/1.png").write_bytes(b"")
    with pytest.raises(LinelensError, match="class 'b'"):
        load(tmp_path)


def test_repeated_shots_stay_on_one_side(tmp_path):
    for number in range(30):
        write(tmp_path, f"a/{number:02}.png", number // 3)
        write(tmp_path, f"all-alike/{number:02}.png", 99)
    write(tmp_path, "single/1.png", 1)
    pictures = load(tmp_path)
    fitted, held = hold_out(pictures, 0.2, np.random.default_rng(0))
    assert sorted([*fitted, *held]) == list(range(61))
    assert np.bincount(pictures.targets[held]).tolist() == [6, 6]
    assert list(Counter(held[held < 30] // 3).values()) == [3, 3]


def test_several_views_of_any_size_can_be_held_out():
    rng = np.random.default_rng(0)
    pixels = torch.from_numpy(rng.integers(256, size=(10, 50, 72, 6), dtype=np.uint8))
    assert len(hold_out(PictureSet([], pixels, ["a"], np.zeros(10, int)), 0.2, rng)[1]) == 2


def test_rare_classes_are_drawn_more_than_their_share():
    targets = np.repeat([0, 1, 2], [90, 10, 50])
    batches = balanced_batches(targets, np.arange(100), 20, np.random.default_rng(0))
    drawn = np.concatenate(list(islice(batches, 50)))
    assert np.bincount(targets[drawn]) == pytest.approx([750, 250], abs=10)
