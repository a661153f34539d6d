import numpy as np

from linelens.sdk import read_labels, read_picture
from linelens_plugins.char_ocr.alphabet import CHARACTERS, UNKNOWN, fold, split_lines
from linelens_plugins.char_ocr.training.dataset import parse_line
from linelens_sim.dataset import render
from linelens_sim.scenes.markings import MarkingScene


def test_a_frame_depends_on_its_seed_and_index_alone():
    first, again, other = (render(MarkingScene(), seed, 4).views[""] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_truth_is_in_the_frame_and_covers_the_alphabet():
    scene, written = MarkingScene(missing_parts=True), set()
    for index in range(400):
        shot = render(scene, 3, index, bad=index % 5 == 0)
        texts, places = (split_lines(shot.row[column]) for column in ("text", "lines"))
        wanted = split_lines(shot.expect["text"])
        marked = {fold(it) for it, place in zip(texts, places, strict=True) if "s" not in place}
        assert shot.good == (set(map(fold, wanted)) <= marked) == (index % 5 > 0)
        assert UNKNOWN not in shot.expect["text"]
        for place in places:
            corners = parse_line(place, "").corners()
            assert (corners > -3).all() and (corners - 3 < shot.views[""].shape[1::-1]).all()
        written.update(*texts)
    assert written == set(CHARACTERS)


def test_seeds_share_one_table_and_a_seed_run_again_adds_nothing(cli, tmp_path):
    for seed in (1, 2, 1):
        done = cli("simulate", "char-ocr", "--out", tmp_path, "--count", 5, "--seed", seed)
        assert done.returncode == 0, done.stderr
    rows = read_labels(tmp_path, "train")
    assert len({row.file for row in rows}) == len(rows) == 10
    assert all(row.cells["text"] and read_picture(row.file).size for row in rows)
