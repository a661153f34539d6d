"""Ids, names and bundles stay in their folder, and text stays text."""

import csv
import io
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.bus.zeromq.capture import save
from linelens.journal.export import spreadsheet_cell
from linelens.models.registry import Registry
from linelens.sdk import Bundle, LinelensError, Manifest, onnx_session
from linelens_contracts.topics import check_name
from support import png, probe_bundle

ODD = ["../up", "/root", "..", ".", "a/b", "a\\b", "\0", "-rf", "+", "#", "a\n", "\U00020000" * 200]


@pytest.mark.parametrize("name", ODD)
def test_an_odd_name_is_no_model_or_topic_and_is_captured_inside_the_folder(tmp_path, name):
    with pytest.raises(ValueError, match="not a usable name"):
        check_name(name)
    with pytest.raises(LinelensError, match="not a usable name"):
        Registry(tmp_path / "home").add(name, probe_bundle(tmp_path / "bundle", "x"))
    save(folder := tmp_path / "deep/set", name, {name: (b"1", ".png"), "top": (b"2", ".png")})
    assert sorted(path.read_bytes() for path in folder.glob("[!.-]*.png")) == [b"1", b"2"]
    assert list(folder.parent.iterdir()) == [folder]


def test_nothing_is_written_through_a_link_that_waits_in_the_folder(tmp_path, cli):
    (out := tmp_path / "out").mkdir()
    for name in ("part.png", ".part.png", "part.jpg"):
        (out / name).symlink_to(tmp_path / "outside")
    save(out, "part", {"": (b"1", ".png")})
    (tmp_path / "part.png").write_bytes(png())
    assert cli("inspect", "probe", tmp_path / "part.png", "--draw", out).returncode == 0
    assert not (tmp_path / "outside").exists()
    assert {"part-2.png", "part-2.jpg"} <= {path.name for path in out.iterdir()}


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "", ".", "manifest.json", "a\0"])
def test_a_manifest_names_only_files_inside_its_bundle(tmp_path, name):
    (tmp_path / "manifest.json").write_text(json.dumps({"inspector": "p", "files": {name: "0"}}))
    with pytest.raises(LinelensError, match="bundle"):
        Bundle.open(tmp_path)


def test_a_bundle_cannot_link_to_what_lies_outside_or_never_ends(tmp_path):
    bundle = probe_bundle(tmp_path / "bundle", "x")
    (label := bundle.folder / "label.txt").rename(tmp_path / "outside")
    label.symlink_to(tmp_path / "outside")
    with pytest.raises(LinelensError, match="links outside"):
        Registry(tmp_path / "home").add("m", bundle)
    with pytest.raises(LinelensError, match="links outside"):
        Bundle.seal(bundle.folder, Manifest(inspector="probe"))
    label.unlink()
    os.mkfifo(label)
    with pytest.raises(LinelensError, match="not a plain file"):
        bundle.read("label.txt")


def test_a_bundle_that_was_installed_as_links_is_read(tmp_path):
    (linked := tmp_path / "linked").mkdir()
    for file in probe_bundle(tmp_path / "cache", "x").folder.iterdir():
        (linked / file.name).symlink_to(file)
    assert Bundle.open(linked).read("label.txt") == b"x"


def test_a_model_cannot_take_its_weights_from_the_working_folder(tmp_path, monkeypatch):
    from onnx import TensorProto, helper

    monkeypatch.chdir(tmp_path)
    (tmp_path / "engine.key").write_bytes(b"1234")
    kind, outside = TensorProto.UINT8, TensorProto.EXTERNAL
    weights = TensorProto(name="w", data_type=kind, dims=[4], data_location=outside)
    weights.external_data.add(key="location", value="engine.key")
    nodes, output = [helper.make_node("Identity", "w", "y")], helper.make_tensor_value_info
    graph = helper.make_graph(nodes, "g", [], [output("y", kind, [4])], [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    with pytest.raises(LinelensError, match="External data"):
        onnx_session(model.SerializeToString())


@given(st.text(' ;,\t\r\n"=+-@1a'), st.sampled_from(",;\t"))
def test_no_exported_cell_is_a_formula_whatever_the_spreadsheets_separator(text, separator):
    csv.writer(file := io.StringIO()).writerow(map(spreadsheet_cell, ["x", text, {text: 1}]))
    for row in csv.reader(io.StringIO(file.getvalue(), None), delimiter=separator):
        assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in row)


def test_plain_text_and_numbers_are_exported_as_they_are():
    cells = ["SN-1", "a = b; c", -1.5, None]
    assert list(map(spreadsheet_cell, cells)) == cells
