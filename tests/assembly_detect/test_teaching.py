import json

import cv2
import numpy as np
import pytest

from linelens.sdk import LinelensError, encode_picture, read_picture
from linelens.testing.inspectors import Bench, as_job
from linelens_plugins.assembly_detect.inspector import AssemblyDetect
from linelens_plugins.assembly_detect.teaching.locating import make_template
from linelens_sim.dataset import render
from linelens_sim.scenes.boards import BoardScene


def moved(picture, degrees=0, zoom=1, right=0):
    height, width, _ = picture.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    matrix[0, 2] += right
    return cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def as_file(picture, quality):
    """A JPEG, or with no quality a PNG."""
    kind = (".jpg", [cv2.IMWRITE_JPEG_QUALITY, quality]) if quality else (".png", [])
    return cv2.imencode(kind[0], picture[..., ::-1], kind[1])[1].tobytes()


def teach(folder, pictures, quality=90):
    (folder / "good").mkdir()
    (folder / "model").mkdir()
    for number, picture in enumerate(pictures):
        file = folder / "good" / f"{number}.{'jpg' if quality else 'png'}"
        file.write_bytes(as_file(picture, quality))
    return load(AssemblyDetect.train(folder, folder / "model", {}).folder)


def load(model):
    bench = Bench(AssemblyDetect, model, None, None)
    return lambda picture, expect=None: bench.run([as_job({"": picture}, expect)])[0]


def test_real_boards(cli, shared_data, home):
    photos = shared_data / "circuit-board"
    assert cli("train", "assembly-detect", photos, "--name", "m").returncode == 0
    scores = json.loads(cli("eval", "assembly-detect", photos, "--model", "m", "--json").stdout)
    assert scores["escapes"] == 0
    assert scores["per_class"]["good"]["recall"] >= 0.9

    inspect = load(next(home.rglob("manifest.json")).parent)
    good = read_picture(photos / "test" / "good" / "test-normal_1.jpg")
    dimmer = (good * np.linspace(0.6, 0.85, good.shape[1])[:, None] * (1, 0.95, 0.9)).astype(
        np.uint8
    )
    for same in (moved(good, 12, 1.06, 150), moved(good, 180), dimmer):
        assert inspect(same).outcome == "pass"
    another = render(BoardScene(), 1, 0).views[""]
    for wrong in (
        good[:300],
        another,
        good[:, ::-1],
        moved(good, right=800),
        good[:1, :1],
        good * 0,
    ):
        assert inspect(np.ascontiguousarray(wrong)).outcome in ("review", "fail")
    assert inspect(good, {"fuse": 1}).reason == "bad-expect"


def test_a_board_at_any_angle_is_told_from_a_ground_that_stays(tmp_path, capsys):
    rng, scene = np.random.default_rng(0), BoardScene()
    ground = cv2.resize(rng.integers(60, 160, (150, 200, 3), np.uint8), (1023, 750))

    def on_the_ground(shot):
        x, y, width, height = map(round, shot.truth["objects"][0]["bbox"])
        picture = ground.copy()
        picture[y : y + height, x : x + width] = shot.views[""][y : y + height, x : x + width]
        return picture

    goods = [on_the_ground(render(scene, 7, index)) for index in range(0, 26, 2)]
    inspect = teach(tmp_path, [ground, *goods[1:]])
    assert "Left out" in capsys.readouterr().err
    assert inspect(goods[0]).outcome == "pass"
    assert inspect(ground).reason == "unknown-board"

    shots = (render(scene, 7, index, bad=True) for index in range(100, 200, 2))
    shot = next(each for each in shots if "extra" in each.truth["image"]["faults"].values())
    (part,) = (
        each for each in shot.truth["objects"] if each.get("ref") in shot.truth["image"]["faults"]
    )
    report = inspect(on_the_ground(shot))
    x, y, width, height = report.findings[0].box
    assert (report.outcome, report.reason) == ("fail", "differs")
    assert np.hypot(*np.subtract((x, y), part["bbox"][:2])) < 40
    assert max(width, height) < 150


@pytest.mark.parametrize("taught_as", [75, None])
def test_a_board_in_a_fixture_may_fill_the_picture_and_come_in_any_format(tmp_path, taught_as):
    rng = np.random.default_rng(0)
    shot = render(BoardScene(), 7, 0)
    x, y, width, height = map(round, shot.truth["objects"][0]["bbox"])
    board = shot.views[""][
        y + height // 4 : y + 3 * height // 4, x + width // 4 : x + 3 * width // 4
    ]
    *goods, good = (
        (board + rng.normal(0, 2, board.shape)).clip(0, 255).astype(np.uint8) for _ in range(6)
    )
    bad = good.copy()
    bad[100:108, 100:108] = 150, 140, 130
    inspect = teach(tmp_path, goods, taught_as)
    for quality in (None, 95, 80, 65):
        assert inspect(as_file(good, quality)).outcome == "pass"
        assert inspect(as_file(bad, quality)).reason == "differs"


def test_like_parts_or_a_little_play_are_not_taken_for_a_board_that_moves():
    rng = np.random.default_rng(0)
    board = np.full((480, 640, 3), 60, np.uint8)
    part = cv2.resize(rng.integers(0, 255, (8, 8, 3), np.uint8), (64, 64), None, 0, 0, 0)
    for row, column in np.ndindex(4, 6):
        own = part if column < 3 else np.rot90(part, row)[:, :, [column % 3] * 3]
        board[40 + 110 * row :, 30 + 100 * column :][:64, :64] = own
    for play in (0, 1):
        shots = [
            moved(board, right=play * each) + rng.normal(0, 3, board.shape) for each in (0, 3, 4, 3)
        ]
        template = make_template([each.clip(0, 255).astype(np.uint8) for each in shots], 8e5)
        assert template.mask.sum() > 0.9 * 564 * 394


@pytest.mark.parametrize(("count", "message"), [(2, "needs 3 usable photos"), (4, "no board")])
def test_photos_that_teach_nothing_are_refused(tmp_path, count, message):
    with pytest.raises(LinelensError, match=message):
        teach(tmp_path, [np.full((200, 200, 3), 90, np.uint8)] * count)


def test_photos_that_are_not_said_to_be_good_are_refused(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encode_picture(np.zeros((9, 9, 3), np.uint8)))
    with pytest.raises(LinelensError, match="neither boxes"):
        AssemblyDetect.train(tmp_path, tmp_path, {})
