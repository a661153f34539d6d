"""Review by several people, over a network that delays and loses replies."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from linelens.journal.reviews import Review, in_force
from linelens.sdk import find_scene
from linelens_sim.dataset import render
from support import eventually, png
from support.console import pixels, tinted

REVIEW = {"outcome": "review"}
LOST = ["ERR_FAILED", "409"]
# In the page itself: a second operator who decides as fast as it lets them, on a bad network.
BUSY_OPERATOR = """(seed) => {
    const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
    const [send, pause] = [fetch, (ms) => new Promise((done) => setTimeout(done, ms))];
    window.tally = { pressed: 0, refused: 0, lost: 0 };
    window.fetch = async (path, options) => {
        if (options?.method !== "POST") return send(path, options);
        await pause(random() < 0.1 ? 150 : 0);
        const response = await send(path, options);
        tally.refused += response.status === 409;
        await pause(random() < 0.1 ? 150 : 0);
        if (random() < 0.05 && ++tally.lost) throw new TypeError("lost");
        return response;
    };
    setInterval(() => {
        const number = document.querySelector(".heading h2 a")?.textContent.slice(2);
        const button = document.querySelector(`[data-key=${number % 2 ? "r" : "a"}]:enabled`);
        if (number && button) (tally.pressed += 1), button.click();
    }, 40);
}"""


@pytest.fixture(autouse=True)
def nothing_waits(line):
    """Or what one test leaves behind would fail the next."""
    for station in "desk", "tablet-lamp":
        for row in line.get("queue", station=station)["rows"]:
            line.decide(row, "reject")


def heading(page):
    return page.locator(".heading h2")


@pytest.mark.slow
def test_three_browsers_share_a_queue_of_200_and_none_is_decided_twice(line, visit):
    with ThreadPoolExecutor(4) as threads:
        list(
            threads.map(
                lambda n: line.inspect("crowd", png(n), REVIEW, serial=f"Q-{n}"), range(200)
            )
        )
    with ExitStack() as stack:
        pages = [
            stack.enter_context(visit(line, "review?station=crowd", name, LOST, (700, 500)))
            for name in "xyz"
        ]
        for seed, page in enumerate(pages, 1):
            page.evaluate(BUSY_OPERATOR, seed * 1234567)
        eventually(lambda: time.sleep(1) or not line.get("queue", station="crowd")["count"], 220)
        tally = sum((Counter(page.evaluate("tally")) for page in pages), Counter())
    print(dict(tally))
    assert tally["lost"] >= 10
    assert tally["refused"] < 4

    def heard():
        return [it for it in line.mqtt.distinct("dispositions") if it["serial"].startswith("Q-")]

    eventually(lambda: len(heard()) >= 200)
    assert sorted((it["serial"], it["revision"], it["outcome"]) for it in heard()) == sorted(
        (f"Q-{n}", 1, "fail" if n % 2 else "pass") for n in range(200)
    )
    assert min(Counter(it["by"] for it in heard())[name] for name in "xyz") > 20


def test_desks_get_frames_of_their_own_and_an_idle_one_gives_way(line):
    def take(desk, **more):
        body = {"desk": desk, "station": "tablet-lamp", **more}
        frame = line.http.post("/api/queue/take", json=body).raise_for_status().json()["frame"]
        return frame and frame["row"]

    first, second = (line.frame("tablet-lamp", png(n), REVIEW) for n in range(2))
    assert [take("a"), take("b"), take("c"), take("a")] == [first, second, None, first]
    assert take("b", idle=True) == second
    assert take("c") == second
    held = {"desk": "b", "row": second, "station": "tablet-lamp"}
    assert not line.http.post("/api/queue/hold", json=held).json()["yours"]
    line.http.post("/api/queue/leave", json={"desk": "a"})
    assert take("b") == first
    for row in first, second:
        line.decide(row, "reject")
    assert take("b", row=first) is None


def test_releasing_what_another_rejected_is_a_separate_act_and_undo_goes_one_step_back(line):
    row = line.frame("desk", serial="U1")
    assert line.decide(row, "reject", by="ana")["outcome"] == "fail"
    assert [line.decide(row, it)["reason"] for it in ("accept", "undo")] == ["needs-overruling"] * 2
    assert line.decide(row, "accept", overrule=True)["outcome"] == "pass"
    assert line.get("decisions", by="ana") == []
    assert line.decide(row, "undo")["outcome"] == "fail"
    assert [it["row"] for it in line.get("decisions", by="ana")] == [row]
    assert line.decide(row, "undo", by="ana")["outcome"] == "pass"
    assert [it["code"] for it in line.heard("dispositions", "U1", 4)] == [2, 1, 2, 1]


def test_an_undo_of_the_first_release_still_means_what_the_controller_was_told():
    said = {"result": 1, "station": "a", "inspection": "k", "outcome": "pass", "by": "kim", "at": 0}
    assert in_force(Review(action=it, **said) for it in ("reject", "accept", "undo")) == []


def test_a_decided_frame_leaves_the_desk_and_no_key_or_second_tap_overrules(line, visit, press):
    rows = [line.frame("desk", png(n), REVIEW, serial=f"D{n}") for n in range(2)]
    with visit(line, "review?station=desk") as page:
        expect(heading(page)).to_contain_text("D0")
        line.decide(rows[0], "reject", by="ana")
        expect(page.locator("#toast")).to_have_text("D0 was rejected by ana")
        expect(heading(page)).to_contain_text("D1")
        page.get_by_label("Station").focus()
        press(page, "Accept", "a")
        expect(page.get_by_text("Nothing waits")).to_be_visible()
        expect(page.get_by_label("Station")).to_have_value("desk")

        page.goto(f"{line.console}/#/frame?row={rows[0]}")
        overrule = page.get_by_role("button", name="Overrule: accept")
        expect(overrule).to_be_enabled()
        page.keyboard.press("a")
        overrule.dblclick()
        expect(page.get_by_role("dialog")).to_contain_text("D0 was rejected by ana")
        page.keyboard.press("Enter")
        page.keyboard.press("Escape")
        overrule.click()
        assert line.deeds(rows[0]) == [("reject", "ana")]
        press(page, "Overrule and accept")
        expect(heading(page)).to_contain_text("pass")


def test_a_lost_reply_is_found_out_and_undo_names_its_board_after_a_reload(line, visit, press):
    rows = [line.frame("desk", png(n), REVIEW, serial=f"L{n}") for n in range(2)]
    with visit(line, "review?station=desk", "lee", LOST) as page:
        press(page, "Accept", "a")
        expect(heading(page)).to_contain_text("L1")
        page.route("**/review", lambda route: (route.fetch(), route.abort()), times=1)
        press(page, "Accept", "a")
        expect(page.locator("#toast")).to_have_text("L1 accepted by lee")
        page.reload()
        held = []
        page.route("**/review", lambda route: held.append(route), times=1)
        press(page, "Undo L1", "u")
        expect(page.get_by_role("button", name="Recent")).to_be_disabled()
        eventually(lambda: page.wait_for_timeout(10) or held)[0].continue_()
        expect(heading(page)).to_contain_text("L1")
        press(page, "Recent")
        press(page.get_by_role("dialog"), "Undo L0")
        expect(heading(page)).to_contain_text("L0")
    for row in rows:
        assert line.deeds(row) == [("accept", "lee"), ("undo", "lee")]
        line.decide(row, "reject")


def test_a_small_tablet_shows_the_verdict_and_bars_accepting_an_unseen_picture(line, visit, press):
    row = line.frame("desk", tinted((9, 9, 200)), REVIEW, serial="T1")
    with visit(line, "line", foreseen=LOST, screen=(960, 600)) as page:
        page.route("**/picture", lambda route: route.abort())
        page.get_by_role("link", name="1 to review").and_(page.locator("[href$=desk]")).click()
        expect(page.get_by_text("A picture did not load")).to_be_in_viewport()
        expect(page.get_by_role("button", name="Reject")).to_be_enabled()
        expect(page.get_by_role("button", name="Accept")).to_be_disabled()
        page.unroute("**/picture")
        eventually(lambda: pixels(page.locator(".viewer canvas"), (9, 9, 200)))
        for each in page.locator(".verdict"), page.get_by_role("button", name="Accept"):
            expect(each).to_be_in_viewport(ratio=1)

        page.route("**/review", lambda route: None)
        press(page, "Accept")
        expect(page.locator("#toast")).to_contain_text("No answer yet")
        page.unroute("**/review")
        expect(page.locator("#toast")).to_have_text("T1 accepted by kim")
        page.set_viewport_size({"width": 360, "height": 700})
        for link in page.locator("nav a:visible").all():
            expect(link).to_be_in_viewport(ratio=1)
    assert line.deeds(row) == [("accept", "kim")]


def test_the_expected_text_accepts_and_a_contradiction_is_asked_about(line, visit, press):
    def relabel(row, truth):
        page.goto(f"{line.console}/#/frame?row={row}")
        press(page, "Relabel", "l")
        page.get_by_role("dialog").get_by_role("combobox").fill(truth)
        dialog, picture = (page.locator(it).bounding_box() for it in ("dialog", ".viewer"))
        assert dialog["x"] >= picture["x"] + picture["width"]
        page.keyboard.press("Enter")

    def send(view):
        return line.inspect("patch", patch[view], id="patch", view=view)

    right, wrong = (line.frame("chip", png(n, 64), {"text": "LM358"}) for n in (99, 100))
    patch = render(find_scene("defect-verify"), 5, 0, bad=True).encoded()
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(send, patch))
    with visit(line, "line") as page:
        relabel(right, "LM 358")
        expect(page.locator(".deed")).to_contain_text("accepted as LM 358")
        relabel(wrong, "ZZZZ")
        expect(page.get_by_role("dialog")).to_contain_text("not the marking that is expected")
        press(page.get_by_role("dialog"), "Reject")
        expect(page.locator(".deed")).to_contain_text("rejected as ZZZZ")

        relabel(row := line.row_of("patch"), " ")
        page.get_by_role("dialog").get_by_role("combobox").fill("Connection")
        page.keyboard.press("Enter")
        expect(page.locator("figcaption")).to_have_text(["coaxial", "side"])
        press(page, "Accept as connection", "a")
        expect(page.get_by_role("dialog")).to_contain_text("connection is a defect")
    assert line.deeds(row) == []
    assert line.get("statistics", station="patch")["kinds"] == [{"name": "connection", "count": 1}]


def test_a_label_keeps_its_spelling_and_a_refusal_is_in_plain_words(line):
    row = line.frame("desktop", png(), {"label": "green"})
    assert line.decide(row, "reject", label=" Red")["reviews"][0]["label"] == "red"
    refusal = line.decide(row, "reject", label="x" * 65)
    assert refusal["message"] == "label: it is too long; 64 characters fit"
    line.decide(row, "undo")
    line.decide(row, "reject")


def test_the_name_shown_follows_a_login_in_another_tab(locked, visit, press):
    with visit(locked, "line", foreseen=["401"]) as page:
        expect(page.get_by_label("Password")).to_be_visible()
        for user in "anna", "bob":
            page.request.post(
                f"{locked.console}/api/login", data={"user": user, "password": "sésame"}
            )
            if user == "anna":
                page.goto(locked.console)
            expect(page.locator("#operator")).to_have_text(f"Log out {user}")
