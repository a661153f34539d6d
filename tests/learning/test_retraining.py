"""The built-in inspectors, from their shipped models. No engine runs here."""

import time
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

import pytest

from linelens.config import Config
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.verdicts import make_result, make_verdict
from linelens.journal.opening import connect
from linelens.journal.reviews import Review
from linelens.journal.store import verdict_row
from linelens.learning.archive.kept import Kept
from linelens.learning.archive.store import Store
from linelens.learning.line import read_line, save_line
from linelens.learning.retrain.control import Retraining
from linelens.learning.retrain.coreset import read_coreset
from linelens.learning.retrain.export import export_dataset
from linelens.learning.retrain.job import retrain
from linelens.models.registry import Registry
from linelens.sdk import (
    Bundle,
    LinelensError,
    find_scene,
    read_classes,
    read_labels,
    read_picture,
)
from linelens_contracts import FrameHeader
from linelens_plugins.char_ocr.training import trainer as ocr
from linelens_plugins.component_classify.inspector import ComponentClassify
from linelens_plugins.component_classify.training import options as plan
from linelens_plugins.defect_verify.inspector import DefectVerify
from linelens_sim.dataset import render
from linelens_sim.versions import copy_as_new_version


class Station:
    def __init__(self, home, inspector, region=None, **recipe):
        inspection = {"inspector": inspector, "region": region, "model": recipe.pop("model", None)}
        config = Config(stations={"a": {"inspections": {"k": inspection}, **recipe}})
        save_line(home, config)
        self.home, self.rows, self.scene = home, 0, find_scene(inspector)
        self.store = Store(home, config.kept, 0)
        self.pipeline = Pipeline(read_line(home).planner.plugins.inspector)

    @property
    def plan(self):
        return read_line(self.home).planner.plan("a")

    def review(self, shot, action="accept", challenge=False, **truth):
        self.rows = row = self.rows + 1
        header, plan = FrameHeader(id="f", expect=shot.expect), self.plan
        views = {view: Payload(data) for view, data in shot.encoded().items()}
        self.pipeline.load(plan.steps[0])
        ((answer,),) = self.pipeline.run(plan.steps, [Job(views, shot.expect)])
        verdict = make_verdict(plan.inspections[0], header, answer, 0, challenge=challenge)
        outcome, at = "pass" if action == "accept" else "fail", datetime.now(UTC)
        said = {"action": action, "outcome": outcome, "by": "kim", "at": at, **truth}
        review = Review(result=row, station="a", inspection="k", **said)
        with closing(connect(self.home, writing=True)) as database:
            result = make_result("f", None, row, verdict.outcome, verdict.reason).to_json()
            database.execute("INSERT INTO results VALUES (?, 'a', 0, 0, 1, ?, 0)", (row, result))
            for role, body in ("decision", verdict), ("operator", review):
                values = verdict_row(row, role, verdict, time.time(), body.to_json())
                database.execute(f"INSERT INTO verdicts VALUES (NULL{', ?' * 10})", values)
        self.store.put(row, "faults", Kept("a", "default", header, views))

    def retrain(self, work):
        job = Retraining(model=f"a.{self.scene.name}", by="kim")
        retrain(self.home, job, work)
        return job


def test_a_station_on_the_shipped_classifier_gets_a_model_of_its_own(home, tmp_path, monkeypatch):
    monkeypatch.setattr(ComponentClassify, "coreset_size", 66)
    monkeypatch.setattr(plan, "retraining_steps", lambda _: 30)
    station = Station(home, "component-classify")
    for index in range(2, 60, 11):
        station.review(render(station.scene, 5, index), label="Fan 2")
    station.review(render(station.scene, 5, 0), challenge=True)
    assert station.plan.steps[0].model_ref.version == 0

    job = station.retrain(tmp_path)
    assert (job.candidate, job.lessons) == ("a.component-classify@2", {"Fan 2": 6})
    old, new = station.plan.steps[0].model, Registry(home).find(job.candidate)
    assert old.ref.sha256 == Bundle.open(ComponentClassify.shipped_model).sha256
    assert new.open().manifest.labels == ["Fan 2", *old.open().manifest.labels]
    assert new.open().manifest.metrics["accuracy"] > 0.7
    assert {each.label for each in read_coreset(new.open())} == set(new.open().manifest.labels)
    Registry(home).promote(new.ref)
    assert station.plan.steps[0].model == new


def test_a_model_with_no_coreset_asks_for_its_dataset(home, tmp_path):
    shipped = Bundle.open(ComponentClassify.shipped_model)
    own = copy_as_new_version(shipped.folder, tmp_path / "own", "a test")
    Registry(home).add("parts", Bundle.open(own))
    station = Station(home, "component-classify", model="parts")
    station.review(shot := render(station.scene, 5, 2))
    with pytest.raises(LinelensError, match="--earlier DATASET"):
        export_dataset(home, "parts", tmp_path / "out")
    (tmp_path / "photos/fan").mkdir(parents=True)
    (tmp_path / "photos/fan/1.jpg").write_bytes(shot.encoded()[""])
    with pytest.raises(LinelensError, match="has no 'aux', which would be forgotten"):
        export_dataset(home, "parts", tmp_path / "out", earlier=tmp_path / "photos")


def test_a_region_is_learnt_as_it_was_cut(home, tmp_path):
    shot = render(find_scene("assembly-detect"), 5, 0)
    (reference := tmp_path / "board.jpg").write_bytes(shot.encoded()[""])
    regions = {"u1": (100, 120, 90, 60)}
    station = Station(home, "component-classify", "u1", reference=str(reference), regions=regions)
    station.review(type(shot)(shot.views, "", {"label": "usb"}, True), label="chip")
    export_dataset(home, "a", tmp_path / "out", reviews_only=True)
    (example,) = read_classes(tmp_path / "out", "train")
    assert (example.label, read_picture(example.files[""]).shape) == ("chip", (60, 90, 3))


def test_patches_keep_their_views(home, tmp_path, monkeypatch):
    monkeypatch.setattr(DefectVerify, "coreset_size", 20)
    station = Station(home, "defect-verify")
    station.review(render(station.scene, 5, 0, bad=True), "reject", label="scratch")
    export_dataset(home, "a", tmp_path / "out")
    examples = read_classes(tmp_path / "out", "train", views=None)
    assert [sorted(each.files) for each in examples] == [["coaxial", "side"]] * 21
    assert "scratch" in {each.label for each in examples}


def test_markings_are_learnt_from_their_text(home, tmp_path, monkeypatch):
    monkeypatch.setattr(ocr, "Options", partial(ocr.Options, steps=2, batch=8))
    station = Station(home, "char-ocr")
    shots = [render(station.scene, 5, index) for index in range(3)]
    for shot in shots:
        station.review(shot, "reject", text=shot.row["text"])
    station.review(shots[0], "reject", text='=µ,"1')
    station.review(shots[0], "reject")
    job = station.retrain(tmp_path)
    texts = [row.cells["text"] for row in read_labels(tmp_path / "dataset", "train")]
    assert texts == [*(shot.row["text"] for shot in shots), '=µ,"1']
    assert "'=µ" in (tmp_path / "dataset/train/labels.csv").read_text()
    origin = Registry(home).find(job.candidate).open().manifest.origin
    assert origin["stages"][-1]["pictures"] == 3
