import json

import cv2
import numpy as np
import pytest
import torch

from linelens.sdk import encode_picture, read_picture
from linelens_plugins.assembly_detect.training import anchors


def test_k_means_finds_the_sizes_that_there_are():
    sizes = np.repeat([(10.0, 20), (40, 40), (120, 80)], 50, axis=0)
    assert anchors.cluster(sizes).tolist() == [[10, 20], [40, 40], [120, 80]]


def test_a_field_is_measured_for_each_cell_and_is_cut_by_the_border():
    along = torch.arange(-20, 21.0)
    kernel = torch.exp(-((along[:, None] / 3) ** 2 + (along / 6) ** 2) / 2).expand(1, 3, 41, 41)
    (fields,) = anchors.measure_fields(
        lambda picture: [torch.conv2d(picture, kernel, stride=24, padding=20)],
        torch.rand(3, 49, 49),
    )
    assert fields[4].tolist() == [24, 12]
    assert (fields[0] < fields[4]).all()


def test_an_anchor_goes_to_the_finest_head_whose_every_field_encloses_it():
    # The paper's anchors and its narrowest and lowest fields give its 4-3-2.
    sizes = [
        (9, 21),
        (14, 17),
        (22, 32),
        (22, 35),
        (27, 41),
        (30, 47),
        (34, 47),
        (186, 120),
        (233, 151),
    ]
    fields = np.array([[(38, 54), (47, 38)], [(81, 122), (112, 86)], [(189, 227), (226, 160)]])
    assert anchors.allocate_by_field(np.array(sizes), fields) == [sizes[:4], sizes[4:7], sizes[7:]]


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_train_learns_new_classes_and_their_board_from_yolo_boxes(cli, tmp_path):
    rng, root = np.random.default_rng(0), tmp_path / "set"
    for split, count in (("train", 20), ("test", 6)):
        (root / split).mkdir(parents=True)
        for number in range(count):
            picture, lines = rng.integers(70, 90, (192, 352, 3), np.uint8), []
            picture[16:-16, 16:-16, 1] += 60
            for kind, colour in enumerate(((220, 40, 40), (240, 220, 60))):
                x, y = rng.integers(30, 130, 2) + np.array([160 * kind + 16, 16])
                cv2.rectangle(picture, (x - 20, y - 20, 40, 40), colour, cv2.FILLED)
                lines.append(f"{kind} {x / 352} {y / 192} {40 / 352} {40 / 192}")
            (root / split / f"{number}.png").write_bytes(encode_picture(picture, ".png"))
            (root / split / f"{number}.txt").write_text("\n".join(lines))
    (root / "classes.txt").write_text("relay\nfuse\n")
    done = cli("train", "assembly-detect", root, "--name", "m", "--set", "steps=50")
    assert done.returncode == 0, done.stderr
    scores = json.loads(cli("eval", "assembly-detect", root, "--model", "m", "--json").stdout)
    assert (scores["count"], set(scores["ap50"])) == (6, {"fuse", "relay"})
    assert scores["map50"] > 0.9

    whole = read_picture(root / "test" / "0.png")
    (tmp_path / "cut.png").write_bytes(encode_picture(whole[18:], ".png"))
    files = (root / "test" / "0.png", tmp_path / "cut.png")
    done = cli("inspect", "assembly-detect", *files, "--model=m", "--expect=fuse=1", "--json")
    reasons = {each["frame"]: each["reason"] for each in map(json.loads, done.stdout.splitlines())}
    assert reasons["cut"] == "cut-off"
    assert reasons["0"] == "ok"
