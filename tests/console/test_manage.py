"""Studies, reports, and a product's way out and in, in the browser."""

from contextlib import closing
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from support import png
from support.console import ConsoleLine

JUDGE = {"do": "judge"}
STATIONS = """
routes.smt.stations = ["aoi"]
stations.aoi = { deadline_ms = 60000, inspections.kind.inspector = "probe" }
stations.desk = { deadline_ms = 60000, inspections.kind = { inspector = "probe", model = "m" } }
"""


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """Of its own, since these tests change its recipes."""
    with closing(ConsoleLine(tmp_path_factory.mktemp("manage"), STATIONS)) as line:
        line.add_model("first")
        line.start()
        yield line


def test_a_study_on_the_line_counts_each_board_by_its_worst_site(line, visit, press):
    for turn in range(2):
        for serial, levels in {
            "Q-good": (200, 210),
            "Q-bad": (220, 10),
            "Q-sly": (230, 127),
        }.items():
            for site, level in enumerate(levels):
                line.frame("desk", png(level + turn), JUDGE, serial=serial, site=f"s{site}")
    with visit(line, "manage", foreseen=["409"]) as page:
        for bad in ("Q-bad\nQ-typo", "Q-bad\n q-sly\n"):
            press(page, "Study on the line")
            page.get_by_label("Station").select_option("desk")
            page.get_by_label("good boards").fill("Q-good")
            page.get_by_label("bad boards").fill(bad)
            press(page, "Run")
            said = "no frame of Q-typo" if "typo" in bad else "1 of 2 bad boards passed"
            expect(page.get_by_text(said)).to_be_visible()
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Report").first.click()
        expect(opened.value.get_by_role("heading", name="Failed")).to_have_css("font-weight", "700")
        assert opened.value.locator("img").evaluate("it => it.decode().then(() => it.naturalWidth)")


@pytest.mark.slow
def test_a_study_on_a_folder_and_a_product_moved(line, visit, press, tmp_path):
    for name, level in {"good/a/1.png": 200, "good/a/2.png": 201, "bad/b/1.png": 10}.items():
        (tmp_path / "boards" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "boards" / name).write_bytes(png(level))
    outside = {"upload": "0" * 16, "path": "../../x.png"}
    assert line.http.post("/api/studies/pictures", params=outside, content=b"x").status_code == 422
    with visit(line, "manage", foreseen=["422"]) as page:
        press(page, "Study on pictures")
        page.get_by_label("Station").select_option("aoi default")
        page.get_by_label("The folder").set_input_files(tmp_path / "boards")
        press(page, "Run")
        expect(page.get_by_text("1 of 1 bad boards passed")).to_be_visible()

        with page.expect_download() as saved:
            press(page, "Export default of desk")
        assert any(it.startswith("models/") for it in ZipFile(saved.value.path()).namelist())
        for file, said in (
            (tmp_path / "boards/bad/b/1.png", "is damaged"),
            (saved.value.path(), "has the recipe moved"),
        ):
            press(page, "Import a product")
            page.get_by_label("The exported file").set_input_files(file)
            page.get_by_label("Station").select_option("aoi")
            page.get_by_label("Another name").fill("moved")
            press(page, "Import")
            expect(page.get_by_text(said)).to_be_visible()
        expect(page.get_by_label("Export moved of aoi")).to_be_visible()
    assert not list(line.engine.home.glob(".scratch-*"))


def test_the_records_of_a_board_and_a_lot_print_with_nothing_beside_them(line, visit, tmp_path):
    lot = {"meta.lot": "L<i>7"}
    line.frame("aoi", png(201, 64), JUDGE, serial="R-1", **lot)
    line.frame("aoi", png(12, 64), JUDGE, serial="R-2", **lot)
    line.frame("desk", png(202, 64), JUDGE, serial="R-late")
    line.frame("desk", png(13, 64), JUDGE, serial="R-late", **lot)
    doubted = line.frame("desk", png(101, 64), JUDGE, serial="<script>R-3", **lot)
    line.decide(doubted, "accept")
    assert line.http.get("/api/reports/lot?lot=none").status_code == 404

    def saved(page, name):
        with page.expect_popup() as opened:
            page.get_by_role("link", name=name, exact=True).click()
        opened.value.wait_for_load_state()
        (file := tmp_path / f"{name}.html").write_bytes(line.http.get(opened.value.url).content)
        (alone := page.context.new_page()).goto(file.as_uri())
        assert alone.pdf().startswith(b"%PDF")
        assert not alone.locator("script, i, a, [src]:not([src^='data:'])").count()
        return alone

    with visit(line, "board?serial=<script>R-3") as page:
        report = saved(page, "Report")
        for text in ("board <script>R-3", "kim accepted it", "C7 missing", "No route has summed"):
            expect(report.locator("body")).to_contain_text(text)
        assert report.locator("img").evaluate("it => it.naturalWidth") == 64
        page.goto(f"{line.console}/#/quality?lot=L<i>7")
        report = saved(page, "Report of the lot")
        held = report.locator("h2:has-text('do not stand') + table tbody tr")
        assert [it.split()[0] for it in held.all_inner_texts()] == ["R-2"]
        expect(report.locator("h2:has-text('counted outside') + table")).to_contain_text("R-late")
        assert "aoi 2 1 50.0% 1 50.0%" in " ".join(report.locator("body").inner_text().split())
    assert "Route smt: fail" in line.http.get("/api/reports/board?serial=r-2").text


def test_the_first_user_turns_the_login_on_and_can_make_a_backup(line, visit, press, tmp_path):
    """It comes last, since it locks the line."""
    with visit(line, "manage", None, foreseen=["422"]) as page:
        press(page, "Add a user")
        page.get_by_label("Name", exact=True).fill("anna ")
        for label in ("Password, of", "The same again"):
            page.get_by_label(label).fill("a long password")
        press(page, "Add")
        expect(page.get_by_role("button", name="Log out anna")).to_be_visible()
        assert line.http.get("/api/line").status_code == 401
        with page.expect_download() as saved:
            press(page, "Download a backup")
        assert "home/users.json" in ZipFile(saved.value.path()).namelist()
        (half := tmp_path / "half.zip").write_bytes(saved.value.path().read_bytes()[:5000])
        press(page, "Restore a backup")
        page.get_by_label("The backup").set_input_files(half)
        page.get_by_label("I accept that").check()
        press(page, "Restore")
        expect(page.get_by_text("is damaged")).to_be_visible()
