"""Regions repeat for each board of a panel."""

import cv2
import numpy as np
import pytest

from linelens.config import read_config
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.plans import Planner
from linelens.models.registry import Registry
from linelens.sdk import Finding, Inspector, Report, encode_picture
from linelens_contracts import FrameHeader
from linelens_sim.scenes.barcodes import put_code
from support.equipment import clutter
from support.journal import make_verdicts

STATION = """
[stations.a]
reference = "board.png"
regions = { u3 = [70, 70, 60, 40], label = [230, 130, 90, 90] }
inspections.u3 = { inspector = "spot", region = "u3" }
"""
GROUND = 60


class Spot(Inspector):
    """Finds the red part."""

    name = "spot"
    batches = ()

    def inspect(self, samples):
        Spot.batches += (len(samples),)
        reds = (cv2.inRange(each.image, (220, 0, 0), (255, 70, 70)) for each in samples)
        return [
            Report(outcome="pass", findings=[Finding(label="red", box=box)])
            if box[2]
            else Report(outcome="fail", reason="missing")
            for box in map(cv2.boundingRect, reds)
        ]


class OnlySpot:
    def inspector(self, name):
        return Spot


def board(state="good", serial="SN0"):
    picture = clutter(1, 300, 200)
    if state != "bad":
        picture[45:55, 50:70] = (255, 0, 0)
    put_code(picture, serial, (235, 135), 4)
    if state == "crossed":
        strokes = np.array([[(20, 10), (280, 160)], [(20, 180), (280, 20)]])
        cv2.polylines(picture, strokes, False, (250, 250, 250), 7)
    picture[:] = GROUND if state == "gone" else picture
    return np.pad(picture, ((10, 10), (10, 10), (0, 0)), constant_values=GROUND)


def framed(picture):
    return np.pad(picture, ((30, 30), (30, 30), (0, 0)), constant_values=GROUND)


def panel(*rows):
    """The second row is turned."""
    numbers = iter(range(1, 99))
    tiles = [[board(state, f"SN{next(numbers)}") for state in row.split()] for row in rows]
    tiles[1:2] = [[each[::-1, ::-1] for each in row] for row in tiles[1:2]]
    return framed(np.vstack([np.hstack(row) for row in tiles]))


@pytest.fixture
def judge(tmp_path):
    def verdict(keys, picture, reference=None, **fields):
        reference = framed(board()) if reference is None else reference
        (tmp_path / "board.png").write_bytes(encode_picture(reference, ".png"))
        (tmp_path / "c.toml").write_text(STATION + keys)
        plan = Planner(read_config(tmp_path / "c.toml"), OnlySpot(), Registry(tmp_path)).plan("a")
        pipeline, header = Pipeline(lambda _: Spot), FrameHeader(id="f", **fields)
        pipeline.load(plan.steps[0])
        job = Job.of(header, {"": Payload(encode_picture(picture, ".bmp"))}, plan.reads_codes)
        return make_verdicts(plan, header, pipeline.run(plan.steps, [job])[0], 0, 1)[0]

    return verdict


def test_each_board_is_judged_in_one_batch_and_has_the_serial_in_its_region(judge):
    Spot.batches = ()
    verdict = judge('boards = 6\nbarcode.region = "label"', panel("good " * 3, "good bad good"))
    assert (verdict.result.boards, verdict.summary) == ("111121", "board 5: missing")
    assert verdict.result.serials == "SN1,SN2,SN3,SN4,SN5,SN6"
    assert Spot.batches == (6,)
    boxes = {each.measurements["board"]: each.box for each in verdict.findings}
    assert boxes[2] == pytest.approx((410, 85, 20, 10), abs=2)
    assert boxes[4] == pytest.approx((270, 405, 20, 10), abs=2)


@pytest.mark.parametrize(
    ("keys", "header", "last", "boards", "reason"),
    [
        ("", {}, "good", "3333", "board-count"),
        ("", {}, "bad", "3332", "board-count"),
        ("", {"expect": {"boards": 4}}, "good", "1111", "ok"),
        ("", {"expect": {"boards": "many"}}, "good", "", "bad-expect"),
        ("boards = 5", {}, "good", "3333", "board-count"),
        ("boards = 4", {}, "gone", "1114", "not-located"),
        ("boards = 4", {"skip": [4]}, "gone", "1110", "ok"),
        ("boards = 4\nskip_marked = true", {}, "crossed", "1110", "ok"),
        ("boards = 4", {}, "crossed", "1113", "crossed-out"),
        ("boards = 4\nskip_marked = true", {}, "bad", "1112", "missing"),
    ],
)
def test_only_the_expected_number_of_good_boards_passes(judge, keys, header, last, boards, reason):
    result = judge(keys, panel("good good", f"good {last}"), **header).result
    assert (result.boards, result.reason) == (boards, reason)


def test_one_board_where_a_panel_is_expected_is_no_pass(judge):
    assert judge("boards = 2", framed(board())).result.reason == "board-count"


def test_regions_that_were_drawn_on_a_whole_panel_do_not_repeat_unless_it_has_an_outline(judge):
    good, bad = (panel(f"good {state}", "good good") for state in ("good", "bad"))
    assert judge("", good, good).outcome == "pass"
    assert judge("boards = 4\noutline = [40, 40, 300, 200]", bad, good).result.boards == "1211"
