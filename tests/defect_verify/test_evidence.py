import numpy as np
import pytest

from linelens_plugins.defect_verify.evidence import Evidence
from linelens_plugins.defect_verify.geometry import Geometry
from linelens_plugins.defect_verify.kinds import Kinds, any_of


@pytest.mark.parametrize(
    ("second_look", "upright", "risk"),
    [(["open"], -2, 4.6), (["open"], -5, -5), (["open"], 4, 4), ([], -2, -2)],
)
def test_only_a_patch_in_doubt_is_looked_at_in_mirror_images(second_look, upright, risk):
    geometry = Geometry(width=2, height=2, step=1, poses=1, largest_side=2, second_look=second_look)
    view = np.arange(4, dtype=np.uint8).reshape(2, 2, 1).repeat(3, 2)

    def run(poses):
        return np.array([upright, -9, -9, 6], np.float32)[poses[:, :1, :1, :1]]

    kinds = Kinds.of(["good", "open"], None)
    assert Evidence.gather(run, [view], kinds, geometry).scores[1] == pytest.approx(risk, abs=0.05)


@pytest.mark.parametrize("level", [-200, -3, 200])
def test_any_of_many_cells_neither_overflows_nor_vanishes(level):
    assert any_of(np.full(1000, level, np.float32), 0) == pytest.approx(level + np.log(1000), 1e-3)
