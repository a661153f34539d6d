"""A panel's boards in summaries, decisions, history, exports, adapters and pages, on one engine."""

import csv
import io
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from playwright.sync_api import expect

from linelens.adapters.public_events import public_event
from linelens.journal.events import Cursor
from linelens.journal.reads import reading
from linelens.testing import free_port
from linelens_plugins.adapters.boards import KINDS, board_of
from linelens_plugins.adapters.cfx.messages import units_inspected
from linelens_sim.plc import connect_plc
from support import eventually
from support.adapters import needs_extra
from support.console import ConsoleLine
from support.panels import panel

MODBUS, OPCUA = free_port(), free_port()
PANEL = """deadline_ms = 60000
boards = 4
skip_marked = true
inspections.kind.inspector = "probe-panel"
"""
CONFIG = f"""
routes.smt.stations = ["aoi", "final"]
routes.whole.stations = ["rail"]
adapters.files = {{ adapter = "csv", settings.folder = "out" }}
adapters.db = {{ adapter = "sql", settings.url = "sqlite:///plant.db" }}
adapters.plc.adapter = "modbus"
adapters.plc.settings = {{ listen = "127.0.0.1:{MODBUS}", stations = ["cell"] }}
adapters.ua = {{ adapter = "opcua", settings.listen = "127.0.0.1:{OPCUA}" }}
stations.final = {{ deadline_ms = 60000, barcode = {{}}, inspections.kind.inspector = "probe" }}
[stations.aoi]
{PANEL}
barcode = {{}}
[stations.rail]
{PANEL}
[stations.desk]
{PANEL}
barcode = {{}}
[stations.cell]
{PANEL}
barcode = {{}}
sources.camera = {{ source = "simulated", settings.file = "view.png" }}
"""
MIXED = "pass review review crossed"


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    needs_extra("sqlalchemy", "sql"), needs_extra("asyncua", "opcua")
    (folder := tmp_path_factory.mktemp("panels")).joinpath("view.png").write_bytes(
        panel("pass fail pass crossed", ["M1", "M2", "M3"])
    )
    with ConsoleLine(folder, CONFIG) as line:
        yield line


def serials(prefix):
    return [f"{prefix}{number}" for number in range(1, 5)]


def outcomes(frame):
    return " ".join(each["outcome"] for each in frame["boards"])


def exported(line, **wanted):
    text = line.http.get("/api/export", params=wanted).text.removeprefix("\ufeff")
    return list(csv.DictReader(io.StringIO(text)))


def cfx_units(line):
    with reading(line.engine.home) as journal:
        events = [
            public_event(journal, *each, KINDS, {"aoi": 0, "final": 0, "rail": 0})
            for each in journal.events(Cursor(), 1000)
        ]
    boards = filter(None, map(board_of, filter(None, events)))
    return [
        (unit["UnitIdentifier"], unit["UnitPositionNumber"], unit["OverallResult"])
        for board in boards
        for unit in units_inspected("h", board)["MessageBody"]["InspectedUnits"]
    ]


def test_each_board_goes_on_alone_and_a_decision_is_for_it_alone(line):
    row = line.frame("aoi", panel(MIXED, serials("A")))
    assert outcomes(line.decide(row, "accept", board=2)) == "pass pass review skipped"
    assert line.get("queue", station="aoi")["rows"] == [row]
    assert line.decide(row, "accept", board=4)["reason"] == "not-inspected"
    for serial in serials("A"):
        line.inspect("final", panel(rail=[serial]))
    summaries = [line.heard("boards", serial, 1)[-1] for serial in serials("A")]
    assert [(it["outcome"], it["sites"][0]["board"]) for it in summaries] == [
        ("pass", 1), ("pass", 2), ("review", 3), ("error", 4),
    ]  # fmt: skip
    assert [it["sites"][0].get("by") for it in summaries] == [None, "kim", None, None]

    assert line.decide(row, "reject", board=3)["outcome"] == "fail"
    assert line.heard("boards", "A3", 2)[-1]["outcome"] == "fail"
    assert line.mqtt.distinct("dispositions")[-1]["boards"] == "1120"
    assert line.decide(row, "accept", by="lee")["reason"] == "needs-overruling"
    assert line.decide(row, "reject", by="lee", board=1)["reason"] == "rejected"
    assert outcomes(line.decide(row, "undo", by="lee")) == "pass pass fail skipped"

    total = line.get("quality", station="aoi")["total"]
    assert total == {
        "boards": 3, "first_pass": 1, "final_pass": 2, "confirmed": 1, "false_calls": 1, "open": 0,
    }  # fmt: skip
    assert [it["station"] for it in line.get("history", serial="a2")["frames"]] == ["final", "aoi"]
    rows = exported(line, station="aoi", table="boards")
    assert [(it["serial"], it["final_outcome"]) for it in rows] == [
        ("A1", "pass"), ("A2", "pass"), ("A3", "fail"),
    ]  # fmt: skip
    text = line.engine.command("verdicts", "export", "--format", "csv", "--serial", "a3")
    rows = [it for it in csv.DictReader(io.StringIO(text)) if it["board"]]
    assert [(it["serial"], it["outcome"], it["engine_outcome"]) for it in rows] == [
        ("A1", "pass", "pass"), ("A2", "pass", "review"), ("A3", "fail", "review"),
        ("A4", "skipped", "skipped"),
    ]  # fmt: skip
    (counts,) = json.loads(line.engine.command("verdicts", "yield", "--station", "aoi", "--json"))
    assert (counts["frames"], counts["pass"]) == (3, 2)
    last = {name: (position, result) for name, position, result in cfx_units(line)}
    assert [last[serial] for serial in serials("A")] == [
        (1, "Passed"), (2, "Passed"), (3, "Failed"), (4, "Skipped"),
    ]  # fmt: skip


def test_a_panels_own_summary_lists_its_boards_through_calls_and_rework(line):
    row = line.frame("rail", panel("fail review fail pass"), serial="P1", attempt=1)
    calls = [{"finding": 0, "confirmed": False}, {"finding": 2, "confirmed": True}]
    assert outcomes(line.decide(row, "reject", calls=calls)) == "pass fail fail pass"
    line.inspect("rail", panel("pass pass fail pass"), serial="P1", attempt=2, skip="3")
    assert [outcomes(it["sites"][0]) for it in line.heard("boards", "P1", 3)] == [
        "fail review fail pass", "pass fail fail pass", "pass pass skipped pass",
    ]  # fmt: skip
    total = line.get("quality", station="rail")["total"]
    assert (total["boards"], total["first_pass"], total["final_pass"]) == (4, 1, 3)
    units = [result for name, _, result in cfx_units(line) if name == "P1"]
    assert units[-4:] == ["Passed", "Passed", "Skipped", "Passed"]


def test_a_board_with_no_serial_is_not_accepted_with_its_panel(line):
    row = line.frame("desk", panel("fail pass pass pass", ["N1", "N2", "", "N4"]))
    assert line.decide(row, "accept", board=3)["reason"] == "not-inspected"
    frame = line.decide(row, "accept")
    assert (frame["reason"], outcomes(frame)) == ("no-code", "pass pass error pass")


def test_plcs_and_records_learn_of_each_board(line):
    with closing(connect_plc(f"modbus://127.0.0.1:{MODBUS}", "cell")) as plc:
        eventually(lambda: line.mqtt.status("ready") and plc.registers(1, 1) == [1])
        plc.trigger()
        eventually(lambda: plc.registers(5, 1) == [2])
        assert (plc.registers(10, 1), plc.registers(42, 1)) == ([0b0010], [0b1000])
        row = line.get("history", serial="M2")["frames"][0]["row"]
        line.decide(row, "accept", board=2)
        eventually(lambda: plc.registers(21, 1) == [1])
        assert plc.registers(50, 1) == [0b1000]

    def over_opcua():
        with closing(connect_plc(f"opc.tcp://127.0.0.1:{OPCUA}", "cell")) as plc:
            wanted = [[1, 1, 1, 0], ["M1", "M2", "M3", ""]]
            eventually(lambda: plc.values("Decision/BoardCodes", "Decision/BoardIds") == wanted)

    with ThreadPoolExecutor(1) as beside:  # An earlier test's browser has a loop on this thread.
        beside.submit(over_opcua).result()

    with closing(sqlite3.connect(line.engine.folder / "plant.db")) as database:
        query = "SELECT board, outcome, engine_outcome FROM panel_boards WHERE serial = 'M2'"
        eventually(lambda: database.execute(query).fetchall() == [(2, "pass", "fail")])

    def in_files():
        files = sorted((line.engine.folder / "out").glob("*_r0_*.csv"))
        rows = (row for file in files for row in csv.DictReader(io.StringIO(file.read_text())))
        return sorted((it["board"], it["board_outcome"]) for it in rows if it["station"] == "cell")

    assert eventually(in_files) == [("1", "pass"), ("2", "fail"), ("3", "pass"), ("4", "skipped")]
    assert cfx_units(line)[-4:-2] == [("M1", 1, "Passed"), ("M2", 2, "Passed")]


def test_an_operator_decides_board_by_board(line, visit):
    line.frame("desk", panel(MIXED, serials("D")))
    with visit(line, "review?station=desk") as page:
        second, third = (page.get_by_role("listitem", name=f"Board {n}") for n in (2, 3))
        second.get_by_role("button", name="Accept").click()
        expect(second).to_contain_text("accepted")
        expect(third).to_contain_text("review")
        expect(page.get_by_role("button", name="Overrule: reject")).to_be_enabled()
        third.get_by_role("button", name="Reject").click()
        expect(third).to_have_count(0)
        page.goto(f"{line.console}/#/repair?serial=d2")
        expect(page.get_by_text("Nothing to repair")).to_be_visible()
        page.goto(f"{line.console}/#/repair?serial=D3")
        expect(page.get_by_text("board 3 rejected by kim", exact=True)).to_be_visible()
        page.goto(f"{line.console}/#/board?serial=D2")
        expect(page.locator(".heading .chip")).to_have_text("pass")
