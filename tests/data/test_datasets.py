import json

import numpy as np
import pytest

from linelens.sdk import LinelensError, encode_picture, find_examples, read_classes


def lay_out(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def listed(examples):
    return [(each.label, each.id, *each.files) for each in examples]


def test_clutter_letter_case_and_accents_change_nothing(tmp_path):
    lay_out(tmp_path, "Train/re\u0301sistance/a.JPG", "Train/led/deep/b.png", "Test/led/c.png")
    lay_out(tmp_path, "Train/led/Thumbs.db", "Train/led/._b.png", "Train/.git/x.png")
    lay_out(tmp_path, "Train/__MACOSX/y.png", "Train/notes.txt")
    (tmp_path / "Train/led/up").symlink_to(tmp_path / "Train/led")
    wanted = [("led", "b", ""), ("r\xe9sistance", "a", "")]
    assert listed(read_classes(tmp_path, "train")) == wanted
    assert listed(read_classes(tmp_path / "Train", "train")) == wanted
    assert listed(read_classes(tmp_path, "test")) == [("led", "c", "")]


def test_training_never_gets_the_test_folder(tmp_path):
    lay_out(tmp_path, "led/a.png", "test/led/b.png")
    with pytest.raises(LinelensError, match="no train/"):
        read_classes(tmp_path, "train")


def test_a_suffix_is_a_view_only_if_it_is_declared_or_shared(tmp_path):
    lay_out(tmp_path, "x/p.side.jpg", "x/p.top.jpg", "y/p.side.jpg", "y/p.top.jpg")
    joined = [("x", "p", "side", "top"), ("y", "p", "side", "top")]
    assert listed(read_classes(tmp_path, "train", views=None)) == joined
    assert [each.id for each in find_examples([tmp_path / "x"])] == ["p.side", "p.top"]
    lay_out(tmp_path, "y/rev1.2.jpg")
    assert len(read_classes(tmp_path, "train", views=None)) == 5
    assert [each.id for each in find_examples([tmp_path], ["side", "top"])] == ["p", "p", "rev1.2"]


def test_a_folder_with_nothing_to_read_says_so(tmp_path):
    with pytest.raises(LinelensError, match="no pictures"):
        find_examples([tmp_path])
    with pytest.raises(LinelensError, match="class folders"):
        read_classes(lay_out(tmp_path, "loose.jpg"), "train")


def task(name, *choices):
    return {"data": {"image": name}, "annotations": [{"result": [{"value": {"choices": choices}}]}]}


CLASS_LISTS = {
    "_classes.csv": "filename, 0402, led\na.jpg, 1, 0\nb.jpg, 0, 1\nc.jpg, 1, 1\n",
    "project-1.csv": "id,choice,image\n1,0402,/data/upload/1/0badc0de-a.jpg\n2,led,b.jpg\n3,,c.jpg",
    "project-1.json": json.dumps([task("a.jpg", "0402"), task("x/b.jpg", "led"), task("c.jpg")]),
    "annotations.xml": """<annotations><image name="a.jpg"><tag label="0402"/></image>
        <image name="b.jpg"><tag label="led"/></image><image name="c.jpg"/></annotations>""",
}


@pytest.mark.parametrize("folder", ["", "images/"])
@pytest.mark.parametrize("name", CLASS_LISTS)
def test_classes_may_come_as_a_list(name, folder, tmp_path, capsys):
    lay_out(tmp_path, *(f"{folder}{each}.jpg" for each in "abc"))
    (tmp_path / name).write_text(CLASS_LISTS[name])
    found = [(each.label, each.id) for each in read_classes(tmp_path, "train")]
    assert found == [("0402", "a"), ("led", "b")]
    assert "c.jpg" in capsys.readouterr().err


def test_what_is_no_class_is_named_and_left_out(tmp_path, capsys):
    others = (
        "good/1_mask.png",
        "good/2.heic",
        "ground_truth/bad/1.png",
        "Unlabeled/3.jpg",
        "4.jpg",
    )
    lay_out(tmp_path, "good/1.png", "masks/1.png", "mask/1.png", *others)
    for name, level in (("masks", 0), ("mask", 90)):
        (tmp_path / name / "1.png").write_bytes(encode_picture(np.full((9, 9, 3), level, np.uint8)))
    assert [each.label for each in read_classes(tmp_path, "train")] == ["good", "mask"]
    said = capsys.readouterr().err
    assert all(
        it in said for it in ("1_mask", "2.heic", "ground_truth", "3.jpg", "4.jpg", ": masks")
    )
