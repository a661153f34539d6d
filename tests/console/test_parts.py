"""Review part by part, the repair view, and a board's record."""

import re
import runpy

import pytest
from playwright.sync_api import expect

from linelens.sdk import encode_picture
from support import ROOT, eventually
from support.console import pixels

PLUGIN = runpy.run_path(str(ROOT / "tests/console/site/parts_plugin.py"))
C7, R2 = (PLUGIN["PARTS"][ref][1] for ref in ("C7", "R2"))


def send(line, serial, without=(), attempt=1, **orders):
    picture = encode_picture(PLUGIN["board"](without, orders.get("turned")), ".png")
    return line.frame("smt", picture, orders, serial=serial, attempt=attempt)


def test_each_call_takes_a_key_and_the_confirmed_ones_go_to_repair(line, visit, press):
    def shows(call, colour):
        expect(page.locator("h2.call")).to_have_text(call)
        eventually(lambda: pixels(page.get_by_role("img", name="Good board"), colour) > 5000)
        assert not pixels(page.get_by_role("img", name="This board"), colour)

    bad, good, cut = (
        send(line, "P1", ["C7", "R2"], turned=True),
        send(line, "P2", ["R2"], outcome="fail"),
        send(line, "P3", ["U1"], reason="cut-off"),
    )
    with visit(line, "review?station=smt&fails=true") as page:
        shows("C7 missing (100nF)", C7)
        expect(page.get_by_role("img", name="map of the board")).to_be_in_viewport()
        press(page, "False call", "a")
        shows("R2 missing (10k)", R2)
        press(page, "Undo last call", "u")
        press(page, "Defect", "r")
        shows("R2 missing (10k)", R2)
        page.reload()
        shows("R2 missing (10k)", R2)
        assert line.deeds(bad) == []
        press(page, "False call", "a")
        expect(page.locator(".heading")).to_contain_text("P2")
        press(page, "False call", "a")

        expect(page.locator("p.warning")).to_have_text("the board is cut-off")
        press(page, "False call", "a")
        expect(page.get_by_role("button", name="Accept")).to_be_enabled()
        assert line.deeds(cut) == []
        press(page, "Reject", "r")
        expect(page.get_by_text("Nothing waits")).to_be_visible()

        page.get_by_role("link", name="Repair").click()
        page.get_by_label("Serial").fill("p1 ")
        page.keyboard.press("Enter")
        expect(page.locator(".call-list button")).to_have_text(["1. C7 missing (100nF)"])
        eventually(lambda: pixels(page.get_by_role("img", name="map of the board"), (255, 77, 77)))
        send(line, "P1", attempt=2)
        expect(page.get_by_text("Nothing to repair")).to_be_visible()

    calls = line.get(f"frames/{bad}")["reviews"][0]["calls"]
    assert [(it["ref"], it["confirmed"]) for it in calls] == [("C7", True), ("R2", False)]
    assert [line.heard("dispositions", it, 1)[0]["outcome"] for it in ("P1", "P2")] == [
        "fail",
        "pass",
    ]
    assert line.deeds(good) == [("accept", "kim")]
    parts = {it["name"]: it for it in line.get("quality", station="smt", by="part")["rows"]}
    assert (parts["C7"]["confirmed"], parts["R2"]["confirmed"], parts["R2"]["false_calls"]) == (
        1,
        0,
        2,
    )


@pytest.mark.parametrize(
    ("answers", "reason"),
    [({0: False}, "calls-open"), ({0: False, 1: True}, "calls-open"), ({7: False}, "bad-request")],
)
def test_a_board_is_not_accepted_over_an_open_or_a_confirmed_call(line, answers, reason):
    row = send(line, f"O{len(answers)}{reason}", ["C7", "U1"])
    calls = [{"finding": finding, "confirmed": it} for finding, it in answers.items()]
    assert line.decide(row, "accept", "b", calls=calls)["reason"] == reason
    line.decide(row, "reject", "b")


def test_with_no_place_from_the_inspector_a_passed_board_is_laid_on_the_frame(line):
    orders = {"knows_places": False, "turned": True}
    upright = encode_picture(PLUGIN["board"](), ".png")
    passed = line.frame("smt", upright, {"knows_places": False})
    row = send(line, "G1", ["R2"], **orders)
    (guide,) = line.get(f"frames/{row}/guides")
    (call,) = guide["calls"]
    assert (guide["good"], guide["taught"]) == (f"frames/{passed}/picture?view=", False)
    assert call["good_box"] == pytest.approx(PLUGIN["PARTS"]["R2"][0], abs=2)
    assert abs(call["turn_deg"]) == pytest.approx(180, abs=1)
    line.decide(row, "reject", "b")


def test_a_boards_record_has_its_pictures_models_and_undone_decisions(line, visit):
    row = send(line, "W1", ["C7"])
    for action in "accept", "undo", "reject":
        line.decide(row, action, "b")
    line.frame("desktop", encode_picture(PLUGIN["board"](), ".png"), serial="W1")
    with visit(line, "history?station=aoi&serial=w1") as page:
        page.get_by_role("link", name="W1").first.click()
        expect(page.locator(".deed")).to_have_text(
            [re.compile(it) for it in ("accepted", "undone", "rejected")]
        )
        expect(page.locator("dl").first).to_contain_text("Modeldesktop@1")
        expect(page.locator(".record canvas")).to_have_count(2)
    line.decide(line.get("history", serial="W1")["frames"][0]["row"], "reject")


def test_one_part_failing_on_board_after_board_is_an_alarm_until_it_passes(line):
    def alarms():
        return [it for it in line.mqtt.distinct("alarms") if it["alarm"] == "repeated-fault"]

    boards = [("F0", ["C7"]), ("F1", ["R2"]), ("F2", ["C7"]), ("F2", ["C7", "R2"]), ("F3", ["C7"])]
    for serial, without in [*boards, ("F4", ["C7", "U1"]), ("F5", ["C7"])]:
        send(line, serial, without, outcome="fail")
    eventually(
        lambda: "C7 fails on board after board" in line.get("line")["stations"]["smt"]["troubles"]
    )
    send(line, "F6")
    eventually(lambda: len(alarms()) >= 2)
    told = [(it["active"], it["serial"], it["ref"]) for it in alarms()]
    assert told == [(True, "F4", "C7"), (False, "F6", "C7")]
