import pytest

from linelens.sdk import LinelensError, find_examples, read_classes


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
