"""One engine and one browser serve nearly all of these tests."""

from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from linelens.testing import free_port
from support import PROBE_SITE, ROOT, needs
from support.console import TINT_SITE, ConsoleLine, tinted

SIZES = {"desktop": (1440, 900), "tablet": (820, 1180)}
PROBE = 'deadline_ms = 60000, inspections.kind.inspector = "probe"'
CONFIG = f"""
kept.passes = 1
routes.smt.stations = ["aoi"]
stations.aoi = {{ {PROBE}, inspections.solder.inspector = "probe", challenges = ["GOLD"] }}
stations.desk = {{ {PROBE} }}
stations.crowd = {{ {PROBE} }}
stations.smt = {{ deadline_ms = 60000, inspections.b.inspector = "parts", check_frozen = false }}
stations.chip = {{ deadline_ms = 60000, inspections.marking.inspector = "char-ocr" }}
stations.patch = {{ deadline_ms = 60000, inspections.kind.inspector = "defect-verify" }}
stations.watch = {{ {PROBE}, mode = "observe" }}
stations.pair = {{ deadline_ms = 60000, inspections.kind.inspector = "probe-pair" }}
stations.uv = {{ deadline_ms = 60000, inspections.units.inspector = "exposure-health" }}
""" + "".join(
    f"""
stations.{size}-lamp = {{ {PROBE}, recipes.fans.inspections.kind.inspector = "probe" }}
stations.{size}.deadline_ms = 60000
stations.{size}.check_frozen = false
stations.{size}.inspections.kind = {{ inspector = "tint", model = "{size}" }}
"""
    for size in SIZES
)
FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)


@pytest.fixture(scope="package")
def line(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    with pytest.MonkeyPatch.context() as patch, closing(ConsoleLine(folder, CONFIG)) as line:
        patch.setenv("PYTHONPATH", f"{PROBE_SITE}:{TINT_SITE}:{ROOT / 'tests/console/site'}")
        line.engine.config.write_text(
            line.engine.config.read_text().replace("count = 2", "count = 1")
        )
        for label, colour in ("red", (200, 20, 20)), ("green", (20, 200, 20)):
            (folder / "photos" / label).mkdir(parents=True)
            (folder / "photos" / label / "1.png").write_bytes(tinted(colour))
        line.engine.command("train", "tint", "photos", "--name", "desktop")
        line.engine.add_model("tablet", line.registry.find("desktop").folder)
        line.start()
        patch.undo()
        yield line
        print(line.engine.log)


@pytest.fixture(scope="package")
def locked(tmp_path_factory):
    """With a login."""
    folder = tmp_path_factory.mktemp("locked")
    (folder / "password").write_text("sésame\n", encoding="utf-8")
    config = f"""
        stations.a = {{ {PROBE} }}
        [console]
        listen = "127.0.0.1:{free_port()}"
        users.anna.file = "password"
        users.bob.file = "password"
    """
    with ConsoleLine(folder, config) as line:
        yield line


@pytest.fixture(scope="package")
def browser():
    program = needs("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS.split())


@pytest.fixture
def size():
    return "desktop"


@pytest.fixture
def press(size):
    def press(within, name, key=None):
        button = within.get_by_role("button", name=name, exact=True)
        if size == "tablet":
            button.tap()
        elif key:
            expect(button).to_be_enabled()
            button.page.wait_for_timeout(60)  # Or it would pass for a barcode reader.
            button.page.keyboard.press(key)
        else:
            button.click()

    return press


@pytest.fixture
def visit(browser, size, tmp_path):
    """A page that must log no error but the `foreseen`, and fetch nothing from elsewhere."""

    @contextmanager
    def visit(line, where, operator="kim", foreseen=(), screen=None, **more):
        viewport = dict(zip(("width", "height"), screen or SIZES[size], strict=True))
        touch = {"has_touch": True, "is_mobile": True} if size == "tablet" else {}
        with browser.new_context(viewport=viewport, **touch, **more) as context:
            if operator:
                context.add_init_script(f"localStorage.operator = {operator!r}")
            page, errors, urls = context.new_page(), [], []
            page.set_default_timeout(60_000)
            page.on("console", lambda said: said.type == "error" and errors.append(said.text))
            page.on("pageerror", lambda error: errors.append(error.stack))
            page.on("request", lambda request: urls.append(request.url))
            page.goto(f"{line.console}/#/{where}")
            try:
                yield page
            finally:
                page.screenshot(path=tmp_path / "last.png")
                print(*errors, sep="\n")
            assert not [it for it in errors if not any(each in it for each in foreseen)]
            assert all(url.startswith(f"{line.console}/") for url in urls)
            wider = "e => e.scrollWidth > e.clientWidth"
            assert not any(each.evaluate(wider) for each in page.locator("html, main").all())

    return visit
