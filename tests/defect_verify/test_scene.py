import numpy as np
import pytest

from linelens_sim.dataset import render
from linelens_sim.scenes.patches import PSEUDO, TRUE, PatchScene
from linelens_sim.scenes.patches.board import Board


def test_bad_frames_hold_a_true_defect_and_good_ones_none():
    labels = set()
    for index in range(48):
        shot = render(PatchScene(), 3, index, bad=index < 24)
        kinds = {mark["label"] for mark in shot.truth["marks"]}
        assert shot.good == (index >= 24) == kinds.isdisjoint(TRUE) == (shot.label not in TRUE)
        assert all(min(mark["box"][2:]) >= 2 for mark in shot.truth["marks"])
        assert {name: view.shape for name, view in shot.views.items()} == dict.fromkeys(
            ("coaxial", "side"), (256, 256, 3)
        )
        labels.add(shot.label)
    assert labels == {*TRUE, *PSEUDO, "good"}


def test_a_frame_depends_on_its_seed_and_index_alone():
    first, again, other = (render(PatchScene(), seed, 5).views["side"] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("alike", "unlike"), [("coaxial", "side"), ("side", "coaxial")])
def test_some_dust_is_the_colour_of_copper_under_one_lighting_only(alike, unlike):
    def gaps(seed):
        rng = np.random.default_rng(seed)
        board = Board(rng)
        cover = PSEUDO["large-dust"](board, board.take_edge(np.full(2, 128)), rng)
        return {
            name: np.abs(
                np.median(view[cover == 1], 0) - np.median(view[board.copper == 1], 0)
            ).max()
            for name, view in board.light(rng).items()
        }

    assert any(each[alike] < 20 and each[unlike] > 50 for each in map(gaps, range(40)))
