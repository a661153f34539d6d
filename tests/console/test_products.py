"""Products, taught in the console of an engine that begins with an empty home."""

import re
import tomllib
from contextlib import closing, suppress
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from linelens.sdk import encode_picture, read_picture
from linelens_sim.scenes import smt
from support import eventually
from support.console import TINT_SITE, ConsoleLine, tinted

CLICKS_IN_A_FILE_DIALOG = 2


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    with closing(ConsoleLine(tmp_path_factory.mktemp("empty"), "")) as line:
        line.engine.environment["PYTHONPATH"] = str(TINT_SITE)
        config = line.engine.config
        config.write_text(config.read_text().replace("count = 2", "count = 1"))
        yield line.start()
        print(line.engine.log)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("simulated"), np.random.default_rng(800_003)
    product, light = smt.make_product(rng, 18, 14), smt.Light.random(rng)
    gone = next(each.ref for each in product.parts if each.kind == "resistor" and each.fit)
    shots = {}
    for number, (name, faults) in enumerate(
        {"good": [], "bad": [smt.Fault("missing", gone)]}.items()
    ):
        unit = smt.build(product, rng := np.random.default_rng(number), faults, variation=0.5)
        shots[name] = smt.photograph(unit, rng, light, 22, (640, 520), 0)
        (folder / f"{name}.jpg").write_bytes(encode_picture(shots[name].picture))
    smt.write_kicad(product, design := folder / "board.kicad_pcb")
    good, bad = folder / "good.jpg", folder / "bad.jpg"
    return SimpleNamespace(
        good=good, bad=bad, design=design, gone=gone, product=product, shots=shots
    )


@pytest.fixture
def board(request):
    """The real one, where it is at hand."""
    try:
        real = request.getfixturevalue("shared_data") / "circuit-board"
    except (pytest.skip.Exception, pytest.fail.Exception):
        return request.getfixturevalue("simulated")
    return SimpleNamespace(
        good=real / "train/good/extra_images-normal_1.jpg",
        bad=real / "test/bad/train-anomaly_14.jpg",
        design=real / "sensor-pos.csv",
        gone="C[12]",
    )


class Technician:
    """Does nothing but click, type names and choose files. The page itself counts the clicks."""

    def __init__(self, page):
        self.page, self.files_chosen = page, 0
        page.evaluate("clicks = 0; addEventListener('pointerdown', () => clicks++, true)")

    @property
    def clicks(self):
        return self.page.evaluate("clicks") + CLICKS_IN_A_FILE_DIALOG * self.files_chosen

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=isinstance(name, str)).click()

    def type(self, label, text):
        (field := self.page.get_by_label(label)).click()
        field.press_sequentially(text)

    def choose(self, button, *files):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(files)
        self.files_chosen += 1

    def make_live(self):
        self.press("Try the draft")
        self.press("Make it live")
        expect(self.page.get_by_text("It is live")).to_be_visible()


class Bench:
    """One product's routes."""

    def __init__(self, line, product, inspector="assembly-detect"):
        self.line, self.path = line, f"setup/stations/api/products/{product}/{inspector}"
        self.into = line.http.post(f"/api/{self.path}").raise_for_status().json()["into"]
        self.folder = line.engine.folder / "stations/api" / self.into

    def post(self, action, **body):
        return self.line.http.post(f"/api/{self.path}/{action}", json=body)

    def upload(self, name, data, into=None):
        values = {"name": name, "into": self.into if into is None else into}
        sent = self.line.http.post("/api/setup/stations/api/upload", params=values, content=data)
        return sent.raise_for_status().json()["file"]

    def add(self, folder, name, data, **more):
        return self.post("photos", folder=folder, file=self.upload(name, data), **more)

    def give(self, option, name, data):
        return self.post("options", files={option: self.upload(name, data)})

    def state(self):
        return self.line.get(self.path), sorted(self.folder.glob("*"))

    def ended(self):
        eventually(lambda: self.state()[0]["teaching"]["state"] != "running", 120)
        return self.state()[0]["teaching"]


def station(line, name):
    return tomllib.loads(line.engine.config.read_text())["stations"][name]


@pytest.mark.slow
def test_from_an_empty_home_to_a_missing_part_in_under_25_clicks(empty, board, visit):
    assert not empty.registry.names()
    with visit(empty, "", operator=None, foreseen=["409"]) as page:
        user = Technician(page)
        user.press("Add the station")
        user.press(re.compile("^Folder"))
        user.press("Make a new folder for this station")
        user.type("Product name", "sensor")
        user.press("Add the product")
        expect(page.get_by_role("button", name="Teach", exact=True)).to_be_in_viewport(ratio=0.9)
        user.choose("Upload: Good boards", board.good)
        expect(page.get_by_role("img", name=board.good.name)).to_be_visible()
        user.choose("Upload: KiCad board or placement file", board.design)
        expect(page.get_by_text(re.compile(r"\d+ parts on the top"))).to_be_visible()
        user.press("Teach")
        user.type("Your name", "kim")
        user.press("Go on")
        expect(page.get_by_role("heading", name="Coverage")).to_be_visible(timeout=180_000)
        while (waive := page.get_by_role("button", name=re.compile("^Waive"))).count():
            left = waive.count() - 1
            waive.first.click()
            expect(waive).to_have_count(left)
        user.make_live()
        inbox = station(empty, "station-1")["sources"]["folder"]["settings"]["folder"]
        expect(page.get_by_text(f"It inspects each picture saved in {inbox}")).to_be_visible()
        page.get_by_role("link", name="See the line").click()

        (empty.engine.folder / inbox / "next.jpg").write_bytes(board.bad.read_bytes())
        expect(page.get_by_text(re.compile(f"{board.gone} missing"))).to_be_visible()
        print(f"{user.clicks} clicks")
        assert 12 < user.clicks < 25
    assert empty.inspect("station-1", board.bad.read_bytes())["outcome"] == "fail"


def click_at(page, name, point):
    """In the pixels of the picture."""
    picture = page.get_by_role("img", name=name, exact=True)
    picture.scroll_into_view_if_needed()
    box = picture.bounding_box()
    scale = box["width"] / picture.evaluate("it => it.width")
    page.mouse.click(box["x"] + point[0] * scale, box["y"] + point[1] * scale)


@pytest.mark.slow
def test_a_design_is_laid_by_two_clicks_and_its_parts_are_edited(empty, simulated, visit, tmp_path):
    other = smt.make_product(np.random.default_rng(5), 20, 12)
    smt.write_positions(other, wrong := tmp_path / "other.csv")
    (junk := tmp_path / "notes.csv").write_text("Dear Kim,\nthe file follows.\n")
    with visit(empty, "setup?station=hand", foreseen=["409"]) as page:
        user, design = Technician(page), "Upload: KiCad board or placement file"
        user.type("Product name", "psu rev B")
        user.press("Add the product")
        user.choose("Upload: Good boards", simulated.good)
        user.choose(design, junk)
        expect(page.get_by_text("Not taken: notes.csv")).to_be_visible()
        user.choose(design, wrong)
        expect(page.get_by_text("other.csv: ")).to_be_visible()
        user.press("Teach")
        refusal = page.get_by_text("other.csv does not fit the photo")
        expect(refusal).to_be_visible(timeout=180_000)
        expect(refusal).not_to_contain_text("--set")

        user.choose(design, simulated.design)
        expect(page.get_by_text("board.kicad_pcb: ")).to_be_visible()
        user.press("Click two parts")
        dialog, shot, asked = page.get_by_role("dialog"), simulated.shots["good"], []
        for _ in range(2):
            asked.append(dialog.locator(".prompt b").inner_text())
            index = [each.ref for each in simulated.product.parts].index(asked[-1])
            click_at(page, "The photo", np.argwhere(shot.bodies == index + 1).mean(0)[::-1])
        user.press("Teach", dialog)
        expect(page.get_by_role("heading", name="Coverage")).to_be_visible(timeout=180_000)
        assert [*empty.registry.find("psu-rev-B").manifest.origin["anchors"]] == asked

        page.locator(f".parts polygon[data-ref={simulated.gone}]").click(force=True)
        page.get_by_label("Most shift, mm").fill("0.25")
        page.keyboard.press("Tab")
        page.get_by_role("checkbox", name="Mask").check()
        expect(page.get_by_text("1 masked")).to_be_visible()
        page.get_by_label("It has a polarity").check()
        expect(page.get_by_text("changes that psu-rev-B does not know")).to_be_visible()
        assert "hand" not in empty.get("line")["stations"]
        user.make_live()
    assert station(empty, "hand")["recipes"]["psu-rev-B"]["inspections"]["parts"] == {
        "inspector": "assembly-detect",
        "model": "psu-rev-B",
        "settings": {"mask": [simulated.gone], "parts": {simulated.gone: {"max_shift_mm": 0.25}}},
    }


@pytest.mark.slow
def test_a_third_partys_classifier_is_taught_from_captured_pictures(empty, visit):
    with visit(empty, "setup?station=feeder", foreseen=["409"]) as page:
        user, inbox = Technician(page), empty.engine.folder / "stations/feeder/incoming"
        user.press(re.compile("^Folder"))
        user.press("Make a new folder for this station")
        page.get_by_label("A colour").check()
        user.type("Product name", "leds")
        user.press("Add the product")
        for name in "red", "green":
            user.type("Class name", name)
            user.press("Add the class")
            expect(page.get_by_role("group", name=name)).to_be_visible()
        (inbox / "1.png").write_bytes(tinted((200, 20, 20)))
        expect(page.locator(".live .stage")).to_be_visible()
        user.press("Capture: red")
        expect(page.get_by_role("group", name="red").get_by_role("img")).to_be_visible()
        user.press("Capture: green")
        expect(page.get_by_text("this very picture is in 'red' already")).to_be_visible()
        expect(page.get_by_role("button", name="Teach", exact=True)).to_be_disabled()
        (green := empty.engine.folder / "green.png").write_bytes(tinted((20, 200, 20)))
        user.choose("Upload: green", green)
        user.press("Teach")
        page.get_by_label("Each frame must show").select_option("green")
        user.make_live()
    assert empty.registry.find("leds").manifest.origin["niceness"] > psutil.Process().nice()
    frames = (tinted(colour) for colour in [(25, 195, 20), (195, 25, 20)])
    assert [empty.inspect("feeder", each)["outcome"] for each in frames] == ["pass", "fail"]


def test_a_region_is_cut_out_as_the_line_would_cut_it(empty, simulated):
    bench, picture = Bench(empty, "regions", "tint"), simulated.shots["good"].picture
    reference = bench.upload("reference.jpg", simulated.good.read_bytes(), into="")
    region = {"reference": reference, "box": [260, 210, 120, 90]}
    moved = encode_picture(np.roll(picture, (17, -31), (0, 1)))
    (photo,) = bench.add("chip", "a.jpg", moved, region=region).json()["photos"]["chip"]
    cut = read_picture(bench.folder / photo["file"])
    assert np.abs(cut.astype(int) - picture[210:300, 260:380]).mean() < 6
    before = bench.state()
    refusal = bench.add("chip", "mat.png", tinted((9, 90, 9)), region=region)
    assert "mat.png: the board of" in refusal.json()["message"]
    assert (bench.state(), len(before[1])) == (before, 1)


def test_what_is_damaged_huge_or_wrong_is_refused_and_changes_nothing(empty, simulated):
    bench, photo = Bench(empty, "refusing"), simulated.good.read_bytes()
    design = simulated.design.read_bytes()
    bench.add("good", "a.jpg", photo).raise_for_status()
    bench.give("design", "board.kicad_pcb", design).raise_for_status()
    before, elsewhere = bench.state(), bench.upload("b.png", tinted((1, 2, 3)), into="other")
    attempts = {
        "cut.jpg: .*cut short": lambda: bench.add("good", "cut.jpg", photo[: len(photo) // 2]),
        "not a JPEG": lambda: bench.add("good", "board.jpg", design),
        "in 'good' already": lambda: bench.add("bare", "again.jpg", photo),
        "give good or bare": lambda: bench.add("bad", "c.png", tinted((3, 2, 1))),
        "not a usable name": lambda: bench.post("photos", folder="../good"),
        "own folder": lambda: bench.post("photos", folder="good", file=elsewhere),
        "not among the files": lambda: bench.post("options", files={"bom": "linelens.toml"}),
        "board.kicad_pcb: ": lambda: bench.give("design", "board.kicad_pcb", design[:-900]),
        "huge.csv is larger": lambda: bench.give("design", "huge.csv", b"R1,1,2\n" * 5_000_000),
        "not in the design": lambda: bench.give("bom", "bom.csv", b"Ref,Value\nZ1,1k\nZ2,2k\n"),
        "side cannot be 'left'": lambda: bench.post("options", choices={"side": "left"}),
        "no part 'Z9'": lambda: bench.post("options", anchors={"Z9": [1, 2]}),
    }
    for cause, attempt in attempts.items():
        refusal = attempt()
        assert refusal.is_client_error and re.search(cause, refusal.json()["message"]), refusal.text
        assert bench.state() == before, cause
    assert (empty.engine.folder / elsewhere).exists()


def test_a_teaching_that_is_cancelled_or_killed_leaves_no_model(empty, simulated):
    def process():
        for child in psutil.Process(empty.engine.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if "teach" in child.cmdline():
                    return child
        return None

    bench, second = Bench(empty, "ended"), Bench(empty, "second")
    assert "add a picture" in bench.post("teach", by="kim").json()["message"]
    for each in bench, second:
        each.add("good", "a.jpg", simulated.good.read_bytes()).raise_for_status()
    assert bench.post("teach", by="kim").json()["teaching"]["state"] == "running"
    eventually(process).suspend()
    assert "one at a time" in second.post("teach", by="kim").json()["message"]
    assert "is being taught" in bench.post("photos/remove", folder="good").json()["message"]
    assert bench.post("cancel", by="lee").json()["teaching"]["message"] == "cancelled by lee"
    assert process() is None
    second.post("teach", by="kim").raise_for_status()
    eventually(process).kill()
    assert "cut off" in second.ended()["message"]
    assert not {"ended", "second"} & {*empty.registry.names()}
