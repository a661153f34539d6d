"""A model that release 0.1 taught from good boards still decides."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from linelens.sdk import Bundle, LinelensError
from linelens.testing.inspectors import Bench, as_job
from linelens_plugins.assembly_detect.inspector import AssemblyDetect
from linelens_sim.dataset import render
from linelens_sim.scenes.boards import BoardScene

MODEL = Path(__file__).with_name("taught-format-1")


def photo(seed, index):
    picture = render(BoardScene(), seed, index).views[""]
    return cv2.resize(picture, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)


def test_it_passes_its_own_board_alone_and_whole():
    bench = Bench(AssemblyDetect, MODEL, None, None)
    good, blotted = photo(7, 14), photo(7, 14)
    cv2.circle(blotted, (205, 150), 16, (240, 40, 200), cv2.FILLED)
    pictures = (good, blotted, photo(8, 0), np.hstack([good, blotted]))
    reports = bench.run([as_job({"": each}, None) for each in pictures])
    assert [each.reason for each in reports] == ["ok", "differs", "unknown-board", "board-count"]


def test_it_says_how_to_go_on_from_it(tmp_path):
    inspector = AssemblyDetect(Bundle.open(MODEL), AssemblyDetect.Settings())
    with pytest.raises(LinelensError, match="linelens train"):
        inspector.retrain(tmp_path, tmp_path)
