"""Each flow in Chromium: by keyboard at a desk, and by touch on a tablet."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import psutil
import pytest
from playwright.sync_api import expect

from linelens.sdk import find_scene
from linelens_sim.dataset import render
from support import eventually, png
from support.console import pixels, tinted

RED, BLUE, PINK = (200, 20, 20), (20, 20, 200), (200, 90, 90)
PARTS = [("new", BLUE, None), ("faded", PINK, "red"), ("wrong", PINK, "green")]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(params=["desktop", "tablet"])
def size(request):
    return request.param


def test_the_line_shows_each_stations_latest_frame_and_its_text_as_text(line, visit):
    with visit(line, "line") as page:
        tile = page.get_by_role("article", name="aoi")
        line.inspect("aoi", tinted(BLUE), {"outcome": "fail"}, serial=MARKUP)
        expect(tile.locator(".band")).to_contain_text(f"failfail{MARKUP}")
        expect(tile.locator(".figures")).to_have_text(re.compile(r"frames.*%yield.*s.*limit 60 s"))
        box = (108, 182, 255)
        eventually(lambda: all(pixels(tile.locator("canvas"), each) for each in (BLUE, box)))

        line.inspect("aoi", b"not a picture")
        expect(tile).to_contain_text(re.compile("cannot be shown.*error"))
        line.inspect("aoi", serial=MARKUP)
        expect(tile.locator("strong")).to_have_text("pass")
        tile.locator(".shot").click()
        page.get_by_role("link", name=MARKUP).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Board {MARKUP}")


@pytest.mark.slow
def test_review_then_retrain_shadow_promote_and_roll_back(line, visit, press, size):
    def shows(serial):
        expect(page.locator(".heading h2")).to_contain_text(f"{size}-{serial}")

    rows = [
        line.frame(size, tinted(colour), {"label": label}, serial=f"{size}-{name}")
        for name, colour, label in PARTS
    ]
    with visit(line, f"review?station={size}", operator=None, foreseen=["ERR_FAILED"]) as page:
        shows("new")
        press(page, "Relabel", "l")
        page.get_by_label("What it truly is").fill("blue")
        press(page.get_by_role("dialog"), "Relabel")
        press(page, "Add blue")
        press(page, "Accept as blue", "a")
        page.get_by_label("Your name").fill("Ola")
        press(page, "Go on")

        shows("faded")
        expect(page.locator("dl")).to_contain_text("Expectedred")
        expect(page.get_by_role("button", name="Accept", exact=True)).to_be_enabled()
        page.evaluate("""() => [..."SNA"].forEach((key) =>
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))""")
        press(page, "Skip", "ArrowRight")
        shows("wrong")
        press(page, "Accept", "a")
        shows("faded")
        page.route("**/review", lambda route: route.abort(), times=1)
        press(page, f"Undo {size}-wrong", "u")
        shows("wrong")
        expect(page.locator("#toast")).to_contain_text(f"may have released {size}-wrong")
        press(page, "red", "2")
        shows("faded")
        press(page, "red again", "s")
        expect(page.get_by_text("Nothing waits for review")).to_be_visible()
        reviews = [line.get(f"frames/{row}")["reviews"] for row in rows]
        assert [[(it["action"], it["label"]) for it in each] for each in reviews] == [
            [("accept", "blue")],
            [("accept", "red")],
            [("accept", None), ("undo", None), ("reject", "red")],
        ]

        page.get_by_role("link", name="Models").click()
        model = page.get_by_role("region", name=size, exact=True)
        press(model, "Retrain")
        expect(page.get_by_role("dialog")).to_contain_text("New classes: blue")
        press(page.get_by_role("dialog"), "Retrain")
        expect(model).to_contain_text(f"{size}@2 is ready", timeout=200_000)
        expect(model.get_by_role("row", name="@2")).to_contain_text("by Ola, on 3 reviewsNew: blue")
        model.get_by_role("button", name="Shadow", exact=True).dblclick()
        eventually(lambda: f'"models": ["{size}@2"' in line.engine.log, 120)
        seen = line.frame(size, tinted(PINK), {"label": "red"}, serial=f"{size}-cracked")
        line.decide(seen, "reject")
        expect(model.get_by_role("row", name="cracked")).to_contain_text("lets a defect through")

        press(model, "Promote")
        expect(page.get_by_role("dialog")).to_contain_text("lets through 1")
        press(page, "Promote anyway")
        page.get_by_role("checkbox").check()
        press(page, "Promote anyway")
        expect(page.get_by_role("row", name="Ola promote").first).to_contain_text(
            f"{size}@2 is active"
        )
        expect(page.locator("#toast")).to_contain_text(f"{size}@2 is active")
        assert line.inspect(size, tinted(BLUE))["outcome"] == "pass"
        press(model, "Roll back to 1")
        press(page, "Roll back")
        expect(page.locator("#toast")).to_have_text(f"{size}@1 is active")


def test_views_zoom_together_and_an_error_offers_no_accept(line, visit, press, size):
    def send(view, colour):
        return line.inspect("pair", tinted(colour), {"do": "raise"}, id=size, view=view)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(send, ("coaxial", "side"), (RED, BLUE)))
    with visit(line, f"frame?row={line.row_of(size)}") as page:
        side = page.get_by_role("img", name="side")
        whole = eventually(lambda: pixels(side, BLUE))
        press(page, "Zoom in", "+")
        eventually(lambda: pixels(side, BLUE) > whole)
        page.get_by_role("img", name="coaxial").dblclick()
        eventually(lambda: pixels(side, BLUE) == whole)
        expect(page.get_by_role("button", name="Reject")).to_be_enabled()
        expect(page.get_by_role("button", name="Accept")).to_be_disabled()
        press(page, "Reject", "r")
        expect(page.locator(".deed")).to_contain_text("rejected by kim")


def test_history_narrows_by_a_reason_exports_and_leads_to_a_board(line, visit, press, size):
    serial = f"H-{size}"
    line.decide(line.frame("aoi", expect={"kind": {"outcome": "review"}}, serial=serial), "accept")
    with visit(line, "history") as page:
        page.get_by_label("Station").select_option("aoi")
        page.wait_for_url("**station=aoi*")
        expect(
            page.get_by_role("img", name="yield over time").locator("circle").first
        ).to_be_visible()
        page.locator(".pareto a", has_text="review").click()
        expect(page.get_by_label("Reason")).to_have_value("review")
        expect(page.get_by_role("row", name=serial)).to_contain_text("pass by kim")
        expect(page.locator("tbody td:nth-child(4)", has_not_text="review")).to_have_count(0)
        with page.expect_download() as download:
            page.get_by_role("link", name="Export CSV").click()
        assert serial in download.value.path().read_text()

        page.get_by_label("Serial or frame").fill(serial[:-1])
        press(page, "Search")
        page.get_by_text("Similar serials").get_by_role("link", name=serial).click()
        expect(page.get_by_role("list", name="Summaries")).to_have_text(
            re.compile("revision 2: pass accepted.*revision 1: review")
        )


# Both units pass. One is surely tilted toward 30°, and the other may not be at all.
ARROWS = """async (measurements) => {
    const { figure } = await import("/plugins/exposure/page.js");
    const unit = (ref, x_mm, low) => ({ ref, label: "ok", outcome: "pass", measurements: {
        x_mm, y_mm: 0, inclination_deg: 0.12, inclination_low_deg: low, azimuth_deg: 30 } });
    const drawn = figure({ measurements, findings: [unit("U1", 0, 0.05), unit("U2", 50, 0)] });
    return [...drawn.querySelectorAll(".turn")].map((arrow) => arrow.textContent);
}"""


@cache
def exposure_map(index):
    return render(find_scene("exposure-health"), 1, index).encoded()[""]


def test_an_exposure_machine_has_a_heat_map_and_a_chart_for_each_unit(line, visit):
    for index in range(3):
        line.inspect("uv", exposure_map(index))
    with visit(line, "line") as page:
        page.get_by_role("link", name="Exposure").click()
        expect(page.locator(".map .unit")).to_have_count(23)
        expect(page.locator(".multiples .chart")).to_have_count(23)
        eventually(lambda: pixels(page.locator(".map canvas"), (253, 231, 37)))
        expect(page.locator(".multiples .limit")).to_have_count(23)
        count = len(line.get("history", station="uv")["frames"])
        expect(page.get_by_text(re.compile(f"^{count} maps from"))).to_be_visible()
        line.inspect("uv", exposure_map(0))
        expect(page.get_by_text("maps from")).to_contain_text(f"{count + 1} maps")
        (turn,) = page.evaluate(ARROWS, {"max_tilt_deg": 0.2})
        assert turn == "Turn U1 toward 210°"


def test_a_recipe_is_changed_and_a_drift_is_shown_and_reset(line, visit, press, size):
    lamp = f"{size}-lamp"
    for _ in range(300):
        line.inspect(lamp, png(100))
    eventually(
        lambda: (
            line.inspect(lamp, png(60)) and line.get("line")["status"]["stations"][lamp]["drift"]
        ),
        120,
    )
    with visit(line, "line") as page:
        page.get_by_role("article", name=lamp).get_by_role("link", name="Drift").click()
        station = page.get_by_role("row", name=re.compile(f"^{lamp}"))
        expect(station).to_contain_text("darker")
        press(station, "New baseline")
        press(page, "Take it")
        expect(station).to_contain_text("learning, 0 of 200")
        press(station, "fans")
        press(page, "Change over")
        expect(page.get_by_role("row", name=f"kim recipe {lamp} is on fans")).to_be_visible()
        assert line.inspect(lamp)["verdicts"][0]["recipe"] == "fans"


def test_after_logging_in_a_silent_engine_never_leaves_a_green(locked, visit, press):
    with visit(locked, "line", foreseen=["401", "503"]) as page:
        page.get_by_label("Name").fill("anna")
        for password in ("wrong", "sésame"):
            page.get_by_label("Password").fill(password)
            press(page, "Log in")
            expect(
                page.get_by_text("password is wrong" if password == "wrong" else "Log out anna")
            ).to_be_visible()
        locked.dealer.ask("a", {"id": page.url, "meta": page.viewport_size})
        outcome = page.locator(".band strong")
        expect(outcome).to_have_text("pass")
        (engine := psutil.Process(locked.engine.process.pid)).suspend()
        try:
            expect(outcome).to_have_text("no data")
            expect(page.get_by_role("alert")).to_contain_text("No connection since")
            assert locked.http.get("/healthz").status_code == 503
        finally:
            engine.resume()
        expect(page.get_by_role("alert")).to_be_hidden()
        press(page, "Log out anna")
        expect(page.get_by_label("Password")).to_be_visible()
