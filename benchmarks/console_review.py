"""From an operator's key to the next call on the screen, on 12-megapixel boards, in Chromium."""

import shutil
import time
from collections.abc import Iterator
from statistics import median

import httpx
import numpy as np
from playwright.sync_api import expect, sync_playwright

from benchmarks.bench_engine import bench_engine
from benchmarks.calls_plugin import CALLS
from benchmarks.report import Row, scratch
from linelens.sdk import Bundle, Manifest, encode_picture, find_scene, resize
from linelens_sim.dataset import render

_BOARDS, _LOOK_S = 6, 0.4
_CONFIG = 'stations.a = {deadline_ms = 60000, inspections.k = {inspector = "calls", model = "m"}}'
# The task after an animation frame runs once that frame's canvases have been drawn.
_STOPWATCH = """() => {
    window.took = [];
    const shown = () => document.querySelector(".heading h2")?.textContent
        + document.querySelector("h2.call")?.textContent;
    addEventListener("keydown", ({ timeStamp }) => {
        const before = shown();
        const look = () => shown() === before
            ? requestAnimationFrame(look)
            : setTimeout(() => took.push(performance.now() - timeStamp));
        requestAnimationFrame(look);
    });
}"""


def _photo() -> bytes:
    """With a camera's noise, so that its file is as large as a real one."""
    picture = resize(render(find_scene("smt"), 1, 0).views[""], 4000, 3000)
    noise = np.random.default_rng(0).integers(-4, 5, (3000, 4000, 1), np.int16)
    return encode_picture((picture + noise).clip(0, 255).astype(np.uint8))


def measure() -> Iterator[Row]:
    (folder := scratch() / "calls").mkdir()
    (folder / "board.jpg").write_bytes(photo := _photo())
    Bundle.seal(folder, Manifest(inspector="calls"))
    with bench_engine(_CONFIG, {"m": folder}) as bench, sync_playwright() as playwright:
        url = f"http://127.0.0.1:{bench.console_port}"
        for number in range(_BOARDS + 1):
            path = f"{url}/api/stations/a/inspect?serial=SN{number}&simulated=true"
            httpx.post(path, content=photo, timeout=60, trust_env=False).raise_for_status()
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script("localStorage.operator = 'kim'")
        page.goto(f"{url}/#/review")
        page.evaluate(_STOPWATCH)
        for count in range(1, _BOARDS * CALLS + 1):
            expect(page.get_by_role("button", name="False call", exact=True)).to_be_enabled(
                timeout=60_000
            )
            time.sleep(_LOOK_S)
            page.keyboard.press("a")
            while len(took := page.evaluate("took")) < count:
                time.sleep(0.3)
    within = [ms for index, ms in enumerate(took, 1) if index % CALLS]
    for what, times in (
        ("on the same board", within),
        ("on the next board", took[CALLS - 1 :: CALLS]),
    ):
        measured = (
            f"{median(times):.0f} ms at the median, {max(times):.0f} ms at most, of {len(times)}"
        )
        yield Row(f"From a key to the next call, {what} ({len(photo) / 1e6:.1f} MB)", measured)
