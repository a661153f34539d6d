"""Regions follow the board, and a board that is not found is never a pass."""

import threading

import cv2
import numpy as np
import pytest

from linelens.base.named_files import NamedFile
from linelens.config import read_config
from linelens.imaging.locating import Locator
from linelens.imaging.regions import Layout
from linelens.inspection import pipeline as pipeline_module
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.plans import Planner
from linelens.models.registry import Registry
from linelens.sdk import Finding, Inspector, LinelensError, Report, encode_picture, read_picture
from support.equipment import clutter, placed

CONFIG = """
[stations.a]
reference = "board.png"
regions = { u3 = [200, 180, 60, 40], j1 = [560, 390, 70, 60] }
inspections.u3 = { inspector = "spot", region = "u3" }
inspections.j1 = { inspector = "spot", region = "j1" }
inspections.whole.inspector = "spot"
"""
BOARD = clutter(1)
BOARD[55:65, 60:80] = BOARD[275:285, 425:445] = (255, 0, 0)
FIXTURE = clutter(2, 800, 600, (90, 90, 90))


class Spot(Inspector):
    """Finds the red part."""

    name = "spot"
    enough_pixels = 32

    def inspect(self, samples):
        boxes = [
            cv2.boundingRect(cv2.inRange(s.image, (220, 0, 0), (255, 70, 70))) for s in samples
        ]
        return [
            Report(outcome="pass" if box[2] else "fail", findings=[Finding(label="red", box=box)])
            for box in boxes
        ]


class OnlySpot:
    def inspector(self, name):
        return Spot


def station(folder, reference, config=CONFIG):
    (folder / "board.png").write_bytes(encode_picture(reference, ".png"))
    (folder / "c.toml").write_text(config)
    steps = Planner(read_config(folder / "c.toml"), OnlySpot(), Registry(folder)).plan("a").steps
    pipeline = Pipeline(lambda _: Spot)
    for step in steps:
        pipeline.load(step)

    def inspect(frame, suffix=".png", part="report"):
        (answers,) = pipeline.run(steps, [Job({"": Payload(encode_picture(frame, suffix))}, {})])
        return [getattr(answer, part) for answer in answers]

    return inspect


@pytest.fixture(scope="module")
def inspect(tmp_path_factory):
    return station(tmp_path_factory.mktemp("regions"), placed(BOARD)[0])


def centre(report):
    x, y, width, height = report.findings[0].box
    return x + width / 2, y + height / 2


@pytest.mark.parametrize(
    ("x", "y", "degrees", "zoom", "light"),
    [(160, 140, 0, 1, 1), (90, 200, 4, 1, 1), (170, 150, 180, 1, 0.9), (150, 140, -83, 2, 1)],
)
def test_regions_follow_the_board_and_boxes_are_in_the_frame(inspect, x, y, degrees, zoom, light):
    frame, transform = placed(BOARD, x, y, degrees)
    u3, j1, _ = inspect(cv2.resize(cv2.convertScaleAbs(frame, alpha=light), None, fx=zoom, fy=zoom))
    for report, on_board in ((u3, (69.5, 59.5, 1)), (j1, (434.5, 279.5, 1))):
        assert report.outcome == "pass"
        assert centre(report) == pytest.approx((transform @ on_board + 0.5) * zoom, abs=1.5)


def test_an_answer_says_where_its_region_lay_on_a_turned_board(inspect):
    frame, _ = placed(BOARD, 170, 150, 180)
    (x, y, width, height), _, whole = inspect(frame, part="region")
    assert (frame[y : y + height, x : x + width] == (255, 0, 0)).all(2).sum() > 150
    assert (width, height, whole) == (pytest.approx(60, abs=2), pytest.approx(40, abs=2), None)


def test_a_missing_part_is_for_the_inspector_to_fail(inspect):
    without = BOARD.copy()
    without[35:85, 35:105] = (20, 90, 50)
    assert [each.outcome for each in inspect(placed(without, degrees=3)[0])[:2]] == ["fail", "pass"]


@pytest.mark.parametrize(
    "frame",
    [
        placed(clutter(3))[0],
        placed(BOARD[::-1])[0],
        np.zeros((600, 800, 3), np.uint8),
        np.zeros((1, 5000, 3), np.uint8),
        np.zeros((1, 1, 3), np.uint8),
    ],
    ids=["another board", "mirrored", "dark", "a line", "a pixel"],
)
def test_a_board_that_is_not_found_is_an_error(inspect, frame):
    assert {(each.outcome, each.reason) for each in inspect(frame)[:2]} == {
        ("error", "not-located")
    }


def test_a_region_outside_the_picture_is_an_error_for_itself_alone(inspect):
    assert [each.reason for each in inspect(placed(BOARD, x=350)[0])[:2]] == ["ok", "not-located"]


def test_a_fixture_that_stays_still_is_not_taken_for_the_board(tmp_path):
    inspect = station(tmp_path, placed(BOARD, ground=FIXTURE)[0])
    frame, transform = placed(BOARD, 200, 110, 2, FIXTURE)
    assert centre(inspect(frame)[0]) == pytest.approx(transform @ (70, 60, 1), abs=1.5)
    assert inspect(FIXTURE)[0].reason == "not-located"


def test_a_second_board_is_no_pass(tmp_path):
    config = CONFIG.replace("200, 180", "40, 40").replace("560, 390", "400, 250")
    inspect = station(tmp_path, BOARD, config)
    assert inspect(placed(BOARD, 30, 50, 5)[0])[0].outcome == "pass"
    report = inspect(np.hstack([BOARD, BOARD]))[0]
    assert (report.outcome, report.summary) == ("review", "2 boards are in view, not 1")


def test_in_a_panel_no_board_stands_in_for_its_neighbour(tmp_path):
    def panel(*boards):
        return np.hstack([clutter(4, 40, 200), *boards, clutter(5, 40, 200)])

    one, gap = BOARD[:200, :130], np.full((200, 130, 3), 60, np.uint8)
    without = one.copy()
    without[55:65, 60:80] = 0
    config = CONFIG.replace("200, 180", "180, 240").replace("560, 390", "570, 230")
    inspect = station(tmp_path, placed(panel(*[one] * 4), 100, 200)[0], config)
    for x, y, degrees in ((100, 200, 0), (130, 170, 3), (60, 230, -2)):
        u3, j1, _ = inspect(placed(panel(without, one, one, one), x, y, degrees)[0])
        assert (u3.outcome, j1.outcome) == ("fail", "pass")
        assert inspect(placed(panel(gap, one, one, one), x, y, degrees)[0])[0].outcome != "pass"


def test_a_frame_is_decoded_once_and_located_once(inspect, monkeypatch):
    calls, decode, locate = [], pipeline_module.decode_file, Locator.locate_among
    monkeypatch.setattr(pipeline_module, "decode_file", lambda *a: calls.append(1) or decode(*a))
    monkeypatch.setattr(Locator, "locate_among", lambda *a: calls.append(2) or locate(*a))
    assert [each.outcome for each in inspect(placed(BOARD)[0], ".jpg")] == ["pass"] * 3
    assert calls == [1, 2]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('region = "u3"', 'region = "U3"', "u3.region: unknown region 'U3'; did you mean 'u3'"),
        ('reference = "board.png"', "", "give the `reference` picture"),
        ("560, 390", "760, 390", "leaves board.png, of 800×600"),
        ("board.png", "c.toml", "the reference c.toml: the bytes are not"),
    ],
)
def test_a_faulty_region_is_refused_with_the_cause(tmp_path, right, wrong, message):
    with pytest.raises(LinelensError, match=message):
        station(tmp_path, placed(BOARD)[0], CONFIG.replace(right, wrong))


def test_a_blank_reference_is_refused(tmp_path):
    with pytest.raises(LinelensError, match="too little to find a board by"):
        station(tmp_path, np.zeros((600, 800, 3), np.uint8))


def test_real_boards_are_found_by_a_photo_of_another_unit(shared_data):
    reference, *others = sorted((shared_data / "circuit-board" / "train" / "good").iterdir())[:8]
    locator = Locator(Layout(NamedFile.read(reference), ((710, 400, 170, 130),)))
    board = NamedFile("board", encode_picture(read_picture(reference)[390:685, 455:1110], ".bmp"))
    cropped = Locator(Layout(board, ((255, 10, 170, 130),)))
    for photo in others:
        whole, part = (each.locate(read_picture(photo)).to_frame for each in (locator, cropped))
        assert whole @ (800, 460, 1) == pytest.approx(part @ (345, 70, 1), abs=6)


@pytest.mark.parametrize("thread_safe", [True, False])
def test_only_a_thread_safe_inspector_gets_its_regions_on_several_threads(
    tmp_path, monkeypatch, thread_safe
):
    def watched(self, samples, plain=Spot.inspect):
        threads.append(threading.get_ident())
        if len(threads) > 2 and thread_safe:
            together.wait()
        return plain(self, samples)

    again = 'inspections.again = { inspector = "spot", region = "u3" }'
    inspect = station(tmp_path, picture := placed(BOARD)[0], CONFIG + again)
    alone, threads, together = inspect(picture), [], threading.Barrier(2, timeout=20)
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 2)
    monkeypatch.setattr(Spot, "thread_safe", thread_safe)
    monkeypatch.setattr(Spot, "inspect", watched)
    assert inspect(picture) == alone and [each.outcome for each in alone] == ["pass"] * 4
    assert len(set(threads)) == 1 + thread_safe
