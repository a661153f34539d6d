import pytest

from linelens.plugin.scaffold import write_plugin
from linelens.sdk import LinelensError


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        *((name, "not a usable name") for name in ("", "../up", "3d", "a b", "a-", "é", "a" * 65)),
        ("char-ocr", "an inspector 'char-ocr' is already installed"),
        ("sim", "a package linelens_sim is already installed"),
    ],
)
def test_an_unusable_name_writes_nothing(tmp_path, name, problem):
    with pytest.raises(LinelensError, match=problem):
        write_plugin(name, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_work_is_never_written_over(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(LinelensError, match="already there"):
        write_plugin("lamp", tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


@pytest.mark.parametrize("name", ["report", "None", "package", "my_check"])
def test_a_name_that_python_has_other_uses_for_gives_sound_code(tmp_path, name):
    write_plugin(name, tmp_path)
    (path,) = tmp_path.glob("*/inspector.py")
    exec(path.read_text(), names := {"__name__": __name__})
    (inspector,) = (each for each in names.values() if getattr(each, "name", None) == name)
    assert issubclass(inspector, names["Inspector"])
    assert names["Report"] is not inspector
