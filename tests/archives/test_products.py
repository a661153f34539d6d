"""A product on another line."""

import tomllib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from linelens.archives.importing import Import
from linelens.config.store import ConfigStore
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.plans import Planner
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.sdk import LinelensError, encode_picture
from linelens.stations.pending_config import check_config
from support import png, probe_bundle

OTHER = '# Mind this.\n[stations.b]\ninspections.kind = { inspector = "probe", model = "m" }\n'


def answers(place, station, recipe, pictures):
    planner = Planner.of(place.config, place.home)
    plan, pipeline = planner.plan(station, recipe), Pipeline(planner.plugins.inspector)
    for step in plan.steps:
        pipeline.load(step)
    found = pipeline.run(plan.steps, [Job({"": Payload(it)}, {}) for it in pictures])
    return [[each.report for each in frame] for frame in found]


def test_it_gives_the_same_verdicts_and_changes_nothing_that_runs(place, tmp_path):
    first, second = place("first"), place("second", OTHER, "second")
    (first.folder / "stations/a/products/coils/probe/files").mkdir(parents=True)
    (first.folder / "stations/a/products/coils/probe/files/good.png").write_bytes(png())
    frames, file = [png(200), png(100), png(10)], tmp_path / "coils.zip"
    running = answers(second, "b", "default", frames)
    first.command("recipes", "export", "a", "coils", "--out", file)
    assert "pinned to m@2" in second.command("recipes", "import", file, "b")

    moved = answers(second, "b", "coils", frames)
    assert moved == answers(first, "a", "coils", frames)
    assert [it[0].outcome for it in moved] == ["pass", "review", "fail"]
    assert answers(second, "b", None, frames) == running != moved
    assert second.config.read_text().startswith("# Mind this.")
    assert (second.folder / "stations/b/products/coils/probe/files/good.png").exists()

    before = second.files()
    second.command("recipes", "import", file, "b")
    for said, words in (
        ("unknown station", ["c"]),
        ("has a recipe default", ["b", "--name=default"]),
    ):
        with pytest.raises(LinelensError, match=said):
            second.command("recipes", "import", file, *words)
    assert second.files() == before
    second.command("recipes", "import", file, "b", "--name=default", "--replace")
    assert answers(second, "b", "default", frames) == moved


def test_regions_and_a_shipped_model_go_to_a_line_with_nothing_on_it(place, tmp_path):
    config = """[stations.a]
    reference = "../good.png"
    regions.u1 = [60, 60, 96, 96]
    inspections.kind = { inspector = "component-classify", region = "u1", identify = true }
    """
    blocks = np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8)
    (tmp_path / "good.png").write_bytes(
        board := encode_picture(blocks.repeat(8, 0).repeat(8, 1), ".png")
    )
    first, second = place("first", config), place("second", None)
    first.command("recipes", "export", "a", "default", "--out", tmp_path / "it.zip")
    ((true,),) = answers(first, "a", None, [board])
    (tmp_path / "good.png").unlink()
    second.command("recipes", "import", tmp_path / "it.zip", "new")
    assert answers(second, "new", None, [board]) == [[true]] and true.outcome != "error"
    assert not Registry(second.home).names()


def test_a_retrained_model_serves_only_the_recipe_that_it_came_with(place, tmp_path):
    config = '[stations.a.recipes.coils]\ninspections.kind.inspector = "probe-learner"\n'
    first, second = place("first", config), place("second", config.replace("coils", "fans"))
    bundle = probe_bundle(tmp_path / "retrained", "retrained", inspector="probe-learner")
    Registry(first.home).add("a.probe-learner", bundle)
    first.command("recipes", "export", "a", "coils", "--out", tmp_path / "it.zip")
    second.command("recipes", "import", tmp_path / "it.zip", "a")
    labels = [answers(second, "a", it, [png()])[0][0].findings[0].label for it in ("coils", "fans")]
    assert labels == ["retrained", "none"]
    assert tomllib.loads(second.config.read_text())["stations"]["a"]["recipe"] == "fans"


def planning_store(path, home):
    """Without the trial in a process of its own, which takes seconds."""
    return ConfigStore(path, lambda it, *_: check_config(Planner(it, Plugins(), Registry(home))))


def test_its_code_stops_no_frame_of_another_recipe(place, tmp_path):
    recipe = '[stations.a.recipes.psu]\ninspections.kind.inspector = "probe"\n'
    coded = place("coded", f"{recipe}code = 'PSU-.*'\n")
    plain, empty = place("plain", recipe.replace("psu", "fans")), place("empty", None)
    coded.command("recipes", "export", "a", "psu", "--out", file := tmp_path / "it.zip")

    def imported(to, name=None):
        notes = Import(to.config, to.home, "a", "kim", name).run(file, "it", planning_store)
        return Planner.of(to.config, to.home), " ".join(notes)

    planner, notes = imported(plain)
    assert not planner.plan("a", "fans").reads_codes and planner.plan("a", "psu").reads_codes
    assert "PSU-.*, was left out" in notes
    for to, name in (coded, "psu-again"), (empty, None):
        (step,) = imported(to, name)[0].plan("a", "psu").steps
        assert step.barcode.recipes == (("psu", "PSU-.*"),)


def test_a_product_that_does_not_fit_the_station_leaves_nothing_behind(place, tmp_path):
    place("first").command("recipes", "export", "a", "coils", "--out", tmp_path / "it.zip")
    label = 'regions.label = [0, 0, 9, 9]\nbarcode.region = "label"\n'
    before = (second := place("second", OTHER + label, "second")).files()
    with pytest.raises(LinelensError, match="unknown region 'label'"):
        Import(second.config, second.home, "b", "kim").run(
            tmp_path / "it.zip", "it", planning_store
        )
    assert second.files() == before


def test_two_people_import_at_once(place, tmp_path):
    second, labels = place("second", OTHER, "second"), ("one", "two", "three")
    for it in labels:
        place(it, label=it).command("recipes", "export", "a", "coils", "--out", tmp_path / it / "z")

    def bring(it):
        Import(second.config, second.home, "b", it, it).run(tmp_path / it / "z", it, planning_store)

    with ThreadPoolExecutor(3) as people:
        list(people.map(bring, labels))
    for it in labels:
        model, _ = Planner.of(second.config, second.home).plan("b", it).steps
        assert model.model.open().read("label.txt") == it.encode()
