"""Set-up, on one engine that starts with no station."""

import io
import json
import socket
import tomllib
from contextlib import closing
from urllib.parse import urlsplit
from zipfile import ZipFile

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from linelens.app.running import starting_config
from linelens.config import make_config
from linelens.learning.line import save_line
from linelens.sdk import LinelensError, decode_file, encode_picture
from support import ROOT, eventually, png
from support.console import ConsoleLine

GAUGE = {"inspector": "gauge", "expect": {"least": 50}}
BY_HAND = """
[stations.{name}]  # Ask Ada first.
deadline_ms = 60000
inspections.k = {{ inspector = "gauge", expect.least = 50, settings.licence = "s3cret-1" }}
sources.top.source = "lamp"
sources.top.settings = {{ trigger = true, host = "left", pin = "s3cret-2", login.file = "s3cret" }}
"""


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("setup") / "line"
    with closing(ConsoleLine(folder, "kept.passes = 1\n# Hall B.\n")) as line:
        line.engine.environment["PYTHONPATH"] = str(ROOT / "tests/console/setup_site")
        config = line.engine.config
        config.write_text(config.read_text().replace("count = 2", "count = 1"))
        (folder / "password").write_text("s3cret-3")
        (folder.parent / "elsewhere").mkdir()
        (folder.parent / "elsewhere/private.png").write_bytes(png())
        (folder / "link").symlink_to(folder.parent / "elsewhere")
        yield line.start()
        print(line.engine.log)


@pytest.fixture(scope="module")
def by_hand(fresh):
    """A station with secrets."""
    with fresh.engine.config.open("a") as file:
        file.write(BY_HAND.format(name="hand"))
    eventually(lambda: "hand" in fresh.get("line")["stations"])


def save(line, station, table, base=None, route=""):
    base = line.get("setup")["revision"] if base is None else base
    return line.post(f"setup/stations/{station}{route}", base=base, table=table)


def in_the_file(line, station):
    return tomllib.loads(line.engine.config.read_text())["stations"][station]


def upload(line, data, station="up", **values):
    return line.http.post(f"/api/setup/stations/{station}/upload", content=data, params=values)


def files(line):
    folder = line.engine.folder.parent
    return {it for it in folder.rglob("*") if not it.is_relative_to(line.engine.home)}


def board(level, blur=0):
    """Marks to find it by, round a patch from (200, 150) to (300, 250)."""
    chance, picture = np.random.default_rng(1), np.full((400, 640, 3), 60, np.uint8)
    for x, y, width, height, shade in chance.integers(
        (0, 0, 8, 8, 0), (620, 380, 40, 40, 240), (160, 5)
    ):
        picture[y : y + height, x : x + width] = shade
    picture[150:250, 200:300] = level
    return encode_picture(cv2.GaussianBlur(picture, (0, 0), blur) if blur else picture, ".png")


@pytest.mark.slow
def test_a_technician_sets_up_a_station_and_changes_it(fresh, visit):
    (aoi := fresh.engine.folder / "aoi").mkdir()
    (aoi / "SN1.png").write_bytes(board(200, blur=2))
    with visit(fresh, "", foreseen=["409"]) as page:

        def press(name):
            page.get_by_role("button", name=name).first.click()

        def drag(step, start, end):
            picture = page.get_by_label(step).locator(".sheet svg")
            picture.scroll_into_view_if_needed()
            box = picture.bounding_box()
            for (x, y), then in (start, page.mouse.down), (end, page.mouse.up):
                scale = box["width"] / 640
                page.mouse.move(box["x"] + x * scale, box["y"] + y * scale, steps=2)
                then()

        for name in "Add the station", "Folder", str(fresh.engine.folder), "▸ aoi":
            press(name)
        expect(page.get_by_text("It holds 1 picture.")).to_be_visible()
        press("Use this folder")

        focus = page.get_by_label("Focus").locator("output")
        expect(focus).to_contain_text("Sharpness")
        blurred = float(focus.inner_text().split()[1].rstrip(";"))
        (aoi / "SN2.png").write_bytes(board(200))
        expect(focus).not_to_contain_text(f"Sharpness {blurred}")
        assert float(focus.inner_text().split()[1].rstrip(";")) > 1.5 * blurred
        expect(page.get_by_label("Exposure")).to_contain_text("Good.")
        drag("Camera or folder", (100, 50), (500, 350))
        page.get_by_label("true length").fill("25")
        expect(page.get_by_label("Scale")).to_contain_text("It sees 32 × 20 mm")
        press("Leave those alone")

        press("Draw on the live picture")
        drag("Regions and inspections", (110, 160), (190, 240))
        drag("Regions and inspections", (150, 200), (250, 200))
        press("gauge Measures how bright it is.")
        page.get_by_label("Least").fill("150")
        page.get_by_text("Settings", exact=True).click()
        page.get_by_label("Colour").select_option("green")
        page.get_by_label("Most").fill("230")
        page.get_by_label("Weights").fill("{oops")
        press("Try the draft")
        expect(page.get_by_role("alert")).to_contain_text("Correct the field")
        page.get_by_label("Weights").fill('{"a": 1}')
        page.reload()
        press("Try the draft")
        expect(page.get_by_text("1 frame: 1 pass.")).to_be_visible()
        assert fresh.get("line")["stations"] == {}
        press("Make it live")
        expect(page.get_by_text("It is live, as revision 2.")).to_be_visible()

        table = in_the_file(fresh, "station-1")
        assert table["regions"]["region-1"] == pytest.approx([210, 160, 80, 80], abs=2)
        assert table["inspections"]["region-1"] == {
            "inspector": "gauge",
            "region": "region-1",
            "expect": {"least": 150},
            "settings": {"colour": "green", "band": {"most": 230}, "weights": {"a": 1}},
        }
        (aoi / "SN3.png").write_bytes(board(90))
        (seen,) = eventually(lambda: fresh.get("history", station="station-1")["frames"])
        eventually(lambda: fresh.get(f"frames/{seen['row']}")["views"])
        (verdict,) = fresh.get(f"frames/{seen['row']}")["verdicts"]
        assert (verdict["serial"], verdict["outcome"]) == ("SN3", "fail")

        # Someone else saves meanwhile, and this draft would pass the board that failed.
        press("region-1")
        page.get_by_label("Least").fill("80")
        theirs = fresh.get("setup")["stations"]["station-1"] | {"deadline_ms": 20_000}
        save(fresh, "station-1", theirs).raise_for_status()
        press("Try the draft")
        press("Take their changes into my draft")
        expect(page.get_by_label("Deadline")).to_have_value("20000")
        press("Try the draft")
        expect(page.get_by_role("row", name="SN3")).to_contain_text("Would pass a frame")
        press("Make it live")
        press("Make it live anyway")
        expect(page.get_by_text("It is live, as revision 4.")).to_be_visible()
        table = in_the_file(fresh, "station-1")
        assert (table["deadline_ms"], table["inspections"]["region-1"]["expect"]["least"]) == (
            20_000,
            80,
        )

        page.get_by_role("link", name="Revisions").click()
        expect(page.get_by_label("Revision 4")).to_contain_text("expect.least15080")
        page.get_by_label("Revision 3").get_by_role("button").click()
        page.get_by_role("dialog").get_by_role("button", name="Restore").click()
        expect(page.get_by_label("Revision 5")).to_contain_text("kim · restored revision 3")
        eventually(lambda: fresh.get("line")["revision"] == 5)
    assert fresh.inspect("station-1", board(90))["outcome"] == "fail"
    assert "# Hall B." in fresh.engine.config.read_text()
    assert {it["by"] for it in fresh.get("changes") if it["command"] == "edit"} == {"kim"}


def test_each_view_has_a_picture_and_regions_of_its_own(fresh, visit):
    cameras = {
        view: {
            "source": "lamp",
            "view": view,
            "settings": {"host": view, "level": level, "trigger": True},
        }
        for view, level in (("top", 40), ("side", 90))
    }
    with visit(fresh, "line") as page:
        draft = {"base": 1, "saved": None, "table": {"sources": cameras}}
        page.evaluate("it => sessionStorage['draft pair'] = it", json.dumps(draft))
        page.goto(f"{fresh.console}/#/setup?station=pair")
        step = page.get_by_label("Regions and inspections")
        step.get_by_label("View").select_option("side")
        step.get_by_role("button", name="Draw on the live picture").click()
        corners = {"source_position": {"x": 50, "y": 50}, "target_position": {"x": 300, "y": 300}}
        (picture := step.locator(".sheet svg")).drag_to(picture, **corners)
        expect(step.get_by_role("heading", name="region-1")).to_be_visible()
        table = json.loads(page.evaluate("sessionStorage['draft pair']"))["table"]
        step.get_by_label("View").select_option("top")
        expect(step.get_by_role("button", name="Draw on the live picture")).to_be_visible()
    assert table["inspections"]["region-1"]["view"] == "side"
    seen = decode_file((fresh.engine.folder / table["reference"]["side"]).read_bytes())
    assert seen.picture.mean() == 90


def test_a_third_party_camera_is_found_seen_and_captured(fresh):
    def ask(route, **settings):
        source = {"source": "lamp", "settings": settings}
        return fresh.http.post(f"/api/setup/stations/cam/{route}", json={"source": source})

    def level(wanted):
        seen = ask("look", host="left", level=wanted)
        return seen.status_code == 200 and decode_file(seen.content).picture.mean()

    assert ask("discover").json()["Right"] == {"host": "right"}
    assert "host: this key is needed" in ask("look").json()["message"]
    assert eventually(lambda: level(77)) == 77
    kept = fresh.engine.folder / ask("capture", host="left", level=77).json()["file"]
    assert decode_file(kept.read_bytes()).picture.shape == (30, 40, 3)
    eventually(lambda: "no such lamp" in ask("look", host="unplugged").text)
    assert "cam" not in fresh.get("line")["stations"]


def test_what_the_engine_would_refuse_is_not_saved(fresh, by_hand):
    before = fresh.engine.config.read_bytes()
    for inspection, said in [
        (GAUGE | {"settings": {"colur": "red"}}, "did you mean 'colour'"),
        (GAUGE | {"settings": {"crash": True}}, "inspections.k: gauge could not load"),
        (GAUGE | {"model": "none"}, "no model 'none'"),
        (GAUGE | {"region": "r"}, "unknown region 'r'"),
        (GAUGE | {"view": "a\0"}, "cannot be saved"),
    ]:
        assert said in save(fresh, "bad", {"inspections": {"k": inspection}}).json()["message"]
    assert fresh.engine.config.read_bytes() == before


def test_no_secret_is_shown_and_an_edit_keeps_them(fresh, by_hand):
    before, table = in_the_file(fresh, "hand"), fresh.get("setup")["stations"]["hand"]
    table["sources"]["top"]["settings"]["level"] = before["sources"]["top"]["settings"]["level"] = 9
    table["inspections"]["k"]["settings"]["licence"] = "s3cret-4"
    before["inspections"]["k"]["settings"]["licence"] = "s3cret-4"
    tried = save(fresh, "hand", table, route="/try").json()
    revision = save(fresh, "hand", table).json()["revision"]
    assert in_the_file(fresh, "hand") == before
    assert "# Ask Ada first." in fresh.engine.config.read_text()
    eventually(lambda: fresh.get("line")["revision"] == revision)
    routes = "setup", "setup/revisions", f"setup/revisions/{revision - 1}", "changes"
    said = json.dumps([tried, *map(fresh.get, routes)])
    assert "licence" in said
    assert "s3cret" not in said + fresh.engine.log


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("sources.top.settings.host", "right", "enter pin and login again"),
        ("sources.top.settings.login", {"file": "password"}, "only in the file"),
        ("sources.top.settings.login", {"env": "HOME"}, "only in the file"),
        ("sources.two", {"source": "lamp", "settings": {"pin": "(hidden)"}}, "enter it again"),
        ("subscribe", ["tcp://127.0.0.1:1"], "only in the file"),
        ("reference", "../elsewhere/private.png", "may lead to other files"),
        ("reference", "link/private.png", "it is not in"),
        ("inspections.k.expect.drawing", "password", "it is not in"),
        ("inspections.k.expect.drawing", "stations/other/a.csv", "it is not in"),
        ("inspections.n", GAUGE | {"settings": {"band": {"table": "new.csv"}}}, "it is not in"),
        ("inspections.n", GAUGE | {"settings": {"log": "linelens.toml"}}, "it is not in"),
        ("inspections.n", GAUGE | {"settings": {"log": "~/new"}}, "it is not in"),
        ("sources.f", {"source": "hot-folder", "settings": {"folder": "link"}}, "reaches only"),
        (
            "sources.f",
            {"source": "hot-folder", "settings": {"folder": "home/kept"}},
            "reaches only",
        ),
        ("sources.f", {"source": "hot-folder", "settings": {"folder": "."}}, "own files"),
        ("sources.f", {"source": "video-file", "settings": {"file": "password"}}, "no folder"),
    ],
)
def test_a_draft_reaches_no_other_file_and_sends_no_secret_away(fresh, by_hand, key, value, said):
    inner = table = fresh.get("setup")["stations"]["hand"]
    *outer, last = key.split(".")
    for name in outer:
        inner = inner[name]
    inner[last] = value
    answers = [save(fresh, "hand", table, route=route) for route in ("", "/try")]
    if key.startswith("sources"):
        body = {"name": (name := key.split(".")[1]), "source": table["sources"][name]}
        answers.append(fresh.http.post("/api/setup/stations/hand/look", json=body))
    for answer in answers:
        assert (answer.status_code, said in answer.text) == (422, True), answer.text


def test_only_open_folders_and_own_pictures_are_shown(fresh):
    def get(route, **values):
        return fresh.http.get(f"/api/setup/stations/up/{route}", params=values)

    folder = fresh.engine.folder
    own, others = (upload(fresh, png(), it, name="a.png").json()["file"] for it in ("up", "other"))
    (folder / "stations/up/out.png").symlink_to(folder / "link/private.png")
    listed = get("folders", path=str(folder)).json()
    assert {it["name"] for it in listed["folders"]} <= {"aoi"}
    assert listed["parent"] is None
    for path in "..", "link", "home", "stations/other", ".linelens.toml.revisions":
        assert get("folders", path=path).status_code == 403
    assert get("picture", file=own).status_code == 200
    for file in others, "link/private.png", "stations/up/out.png", "stations/up/../../password":
        assert get("picture", file=file).status_code == 404


@pytest.mark.parametrize(
    ("data", "values", "said"),
    [
        (png(), {"name": "../a.png"}, "plain name"),
        (png(), {"name": "C:\\a.png"}, "plain name"),
        (png(), {"name": ".."}, "plain name"),
        (png(), {"name": "a.png", "into": "../other"}, "name of a folder"),
        (png(), {"name": "a.png", "into": "/tmp"}, "name of a folder"),
        (png(), {"name": "a.png", "station": ".hidden"}, "not a usable name"),
        (b"", {"name": "a.csv"}, "is empty"),
        (png()[:50], {"name": "a.png", "kind": "picture", "into": "new"}, "a.png: "),
    ],
    ids=range(8),
)
def test_a_bad_upload_is_refused_and_leaves_nothing(fresh, data, values, said):
    before, answer = files(fresh), upload(fresh, data, **values)
    assert (answer.status_code, said in answer.json()["message"]) == (422, True)
    assert files(fresh) == before


def test_a_huge_upload_is_refused_at_once_and_one_that_breaks_off_is_dropped(fresh):
    before, address = files(fresh), urlsplit(fresh.console)
    head = "POST /api/setup/stations/up/upload?name=a.csv HTTP/1.1\r\nHost: localhost\r\n"
    for size in 10_000, 10**10:
        with socket.create_connection((address.hostname, address.port), 60) as connection:
            connection.sendall(f"{head}Content-Length: {size}\r\n\r\nthe start".encode())
            assert size < 10**10 or b" 413 " in connection.recv(100)
    assert files(fresh) == before


def test_an_upload_never_replaces_another(fresh):
    names = [upload(fresh, png(it), name="Plätine 1.PNG").json()["file"] for it in (1, 2, 1)]
    assert names[0] == names[2] != names[1]
    assert names[0].startswith("stations/up/Plätine_1-")
    assert (fresh.engine.folder / names[0]).read_bytes() == png(1)


def test_another_site_can_do_none_of_it(fresh):
    paths = fresh.http.get("/openapi.json").json()["paths"]
    routes = [(m, path) for path, it in paths.items() if "/setup" in path for m in it]
    assert len(routes) > 12
    for method, path in routes:
        answer = fresh.http.request(method, path, headers={"sec-fetch-site": "cross-site"})
        assert answer.json()["reason"] == "other-site"


def test_a_file_that_a_hand_has_emptied_stops_no_station_and_is_restored(fresh, by_hand):
    config, good = fresh.engine.config, fresh.get("setup")["revision"]
    text = config.read_text()
    config.write_text("")
    eventually(lambda: "stations: this key is needed" in str(fresh.get("line")["status"]))
    assert fresh.inspect("hand")["outcome"] == "pass"
    config.write_text(text.replace("settings = {", "setings = {"))
    state = fresh.get("setup")
    assert "did you mean 'settings'" in state["problem"]
    assert "s3cret" not in json.dumps([state, fresh.get("setup/revisions")])
    assert fresh.post(f"setup/revisions/{good}/restore", base=good).json()["reason"] == "conflict"
    fresh.post(f"setup/revisions/{good}/restore", base=state["revision"]).raise_for_status()
    assert config.read_text() == text
    eventually(lambda: not fresh.get("line")["status"]["problems"])


def test_a_line_that_has_run_does_not_start_with_nothing_by_mistake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    home, file = tmp_path / "home", tmp_path / "linelens.toml"
    assert (starting_config(None, home).stations, starting_config(None, home).path) == ({}, file)
    with pytest.raises(LinelensError, match="cannot read"):
        starting_config(file, home)
    save_line(home, make_config({"stations": {"a": {"inspections": {"k": GAUGE}}}}, file))
    file.touch()
    with pytest.raises(LinelensError, match="has lost its stations"):
        starting_config(None, home)
    monkeypatch.chdir(home)
    with pytest.raises(LinelensError, match=f"last ran with {file}"):
        starting_config(None, home)
    file.unlink()
    assert starting_config(None, home).stations == {}


def test_a_product_takes_no_secret_out_and_no_path_in(fresh, by_hand, tmp_path):
    """It comes last, since it locks the line."""
    for role in ("admin", "engineer"):
        user = {"name": role, "role": role, "password": "long enough"}
        fresh.http.post("/api/users", json=user).raise_for_status()
    export, engineer = "/api/stations/hand/recipes/default/export", ("engineer", "long enough")
    assert fresh.http.get(export, auth=engineer).json()["reason"] == "not-allowed"
    with ZipFile(io.BytesIO(fresh.http.get(export).content)) as product:
        index = json.loads(product.read("linelens.json"))
    settings = index["about"]["recipe"]["inspections"]["k"]["settings"]
    assert settings["licence"].startswith("s3cret")
    settings["log"], before = str(tmp_path / "log"), fresh.engine.config.read_text()
    with ZipFile(file := io.BytesIO(), "w") as product:
        product.writestr("linelens.json", json.dumps(index))
    url = "/api/stations/hand/import?name=new"
    refusal = fresh.http.post(url, content=file.getvalue(), auth=engineer).json()
    assert "settings.log" in refusal["message"] and fresh.engine.config.read_text() == before
