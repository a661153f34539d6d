"""A line of ten stations with some days behind it: its figures, its health and its pictures."""

import csv
import re
import time
from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
import pytest
from playwright.sync_api import expect

from linelens.sdk import decode_file, encode_picture
from support import PROBE_SITE, eventually, png
from support.console import ConsoleLine
from support.history import fill

NAMES = "abcdefghij"
CONFIG = "journal.keep_days = 100000\nkept.passes = 0\n" + "".join(
    f'stations.{name} = {{deadline_ms = 60000, inspections.kind.inspector = "probe"}}\n'
    for name in NAMES
)
PRAGUE = {"timezone_id": "Europe/Prague"}
AUTUMN = "since=2026-10-24T03:17&until=2026-10-26T11:00"


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shift")
    with pytest.MonkeyPatch.context() as patch, closing(ConsoleLine(folder, CONFIG)) as line:
        patch.setenv("PYTHONPATH", str(PROBE_SITE))
        fill(line.engine.home, 1500, every_s=500)
        line.start()
        eventually(lambda: not line.get("history")["behind"])
        yield line


def exported(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name, exact=True).click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def percent(some, every):
    return f"{some * 1000 // every / 10:g}%"


def test_history_agrees_with_its_export_across_a_change_of_daylight_saving(line, visit):
    def bars():
        names, counts = (
            page.locator(f".pareto a > {it}").all_inner_texts() for it in ("span:first-child", "b")
        )
        return dict(zip(names, map(int, counts), strict=True))

    with visit(line, f"history?{AUTUMN}", **PRAGUE) as page:
        rows, reasons = exported(page, "Export CSV"), Counter()
        for row in rows:
            reasons[row["reason"]] += int(row["count"])
        title = f"Yield: {percent(reasons['ok'], reasons.total())} of {reasons.total():,} frames"
        expect(page.get_by_role("heading", name="Yield")).to_have_text(title)
        assert bars() == reasons - Counter(ok=reasons["ok"])
        assert reasons["missed"] == 100

        hours = defaultdict(Counter)
        for row in rows:
            hours[row["local_time"][5:13], row["local_time"][-6:]][row["outcome"]] += int(
                row["count"]
            )
        assert {("10-25 02", "+02:00"), ("10-25 02", "+01:00")} <= hours.keys()
        said = ", ".join(f"{{0[{it}]}} {it}" for it in ("pass", "fail", "review", "error"))
        steps = [f"{hour}:00: {said.format(counts)}" for (hour, _), counts in hours.items()]
        assert sorted(page.locator(".step title").all_text_contents()) == sorted(steps)

        page.get_by_role("link", name="Part", exact=True).click()
        expect(page.locator(".pareto")).to_contain_text("C")
        calls = Counter(row["part"] for row in exported(page, "Calls"))
        assert bars().items() <= calls.items()
        name, count = next(iter(bars().items()))
        page.locator(".pareto a", has_text=name).click()
        expect(page.get_by_role("heading", name="calls")).to_contain_text(f"{count} calls")
        page.get_by_role("button", name="Show older").click()
        expect(page.locator("tbody tr")).to_have_count(count)
        page.locator("tbody tr").last.click()
        expect(page.locator(".desk")).to_contain_text("budget_mb")
        page.go_back()
        expect(page.locator("tbody tr")).to_have_count(count)
        expect(page.locator("tbody tr").last).to_be_in_viewport()


@pytest.mark.parametrize("way", ["shift", "lot"])
def test_quality_agrees_with_its_exports(line, visit, way):
    with visit(line, f"quality?by={way}&{AUTUMN}", **PRAGUE) as page:
        counts = defaultdict(Counter)
        for row in exported(page, "Export boards"):
            counts[row[way]].update(
                boards=int(row["count"]),
                first=row["first_outcome"] == "pass",
                final=row["final_outcome"] == "pass",
            )
        for row in exported(page, "Export calls"):
            counts[row[way]][row["decision"]] += 1
        shown = {
            cells[0]: cells[1:]
            for row in page.locator("tbody tr").all_inner_texts()
            if (cells := row.split("\t"))
        }
        assert len(shown) >= 3
        assert shown == {
            name: [
                str(it["boards"]),
                *(percent(it[key], it["boards"]) for key in ("first", "final")),
                *(str(it[key]) for key in ("confirmed", "false-call", "open")),
            ]
            for name, it in counts.items()
        }


def test_yesterday_is_the_calendars(line, visit):
    with visit(line, "line", **PRAGUE) as page:
        noon = 1_792_800_000 + 2 * 86400 + 11 * 3600
        page.goto(f"{line.console}/#/history?hours=yesterday&upto={noon}000")
        times = [row["local_time"] for row in exported(page, "Export CSV")]
        assert (min(times)[:13], max(times)[:13]) == ("2026-10-25 00", "2026-10-25 23")


@pytest.mark.slow
def test_tiles_fit_remember_and_show_a_run_of_fails_and_a_stall(line, visit):
    with visit(line, "line", screen=(1920, 1080)) as page:
        expect(page.locator(".band")).to_have_count(10)
        for band in page.locator(".band").all():
            expect(band).to_be_in_viewport(ratio=0.95)
        expect(page.get_by_role("article", name="a", exact=True)).to_contain_text("idleLast:")

        tile = page.get_by_role("article", name="c", exact=True)
        for number in range(24):
            time.sleep(0.9 * (number % 4 == 1))  # They come in bursts, as on a line with a cycle.
            line.inspect("c", png(number), {"outcome": "pass" if number in (3, 9, 23) else "fail"})
        expect(tile.get_by_role("alert")).to_have_text("21 of the last 24 did not pass")
        expect(tile.locator(".band")).not_to_have_css("background-color", "rgb(23, 117, 63)")
        expect(tile.locator(".band")).to_contain_text(re.compile(r"stalledNo frame for \d+ s"))
        expect(tile.locator(".band")).to_contain_text("Last: pass")
        expect(tile.locator(".figures")).to_contain_text("0/min")


def test_a_small_picture_of_a_pass_is_kept_by_default(line):
    blocks = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)
    photo = encode_picture(blocks.repeat(50, 0).repeat(50, 1))
    row = line.frame("d", photo, serial="S1")
    for _ in range(3):  # Until the tile no longer holds it.
        line.inspect("d")
        time.sleep(0.5)
        line.get("line")
    eventually(lambda: line.get(f"frames/{row}")["small"])
    picture = line.http.get(f"/api/frames/{row}/picture")
    assert (decode_file(picture.content).picture.shape, picture.headers["x-scale"]) == (
        (600, 800, 3),
        "2.5",
    )


def test_a_page_that_met_an_outage_comes_back_by_itself(line, visit):
    with visit(line, "line", foreseen=["ERR_FAILED"]) as page:
        page.route("**/api/quality*", lambda route: route.abort())
        page.get_by_role("link", name="Quality").click()
        expect(page.locator("main").get_by_role("alert")).to_contain_text("cannot be reached")
        page.unroute("**/api/quality*")
        expect(page.get_by_text("First-pass yield").first).to_be_visible()
        expect(page.locator("main").get_by_role("alert")).to_have_count(0)
