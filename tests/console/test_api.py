"""The console's API, on a running engine."""

import csv
import io
import json
import re
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import jsonschema
import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from linelens.sdk import encode_picture
from linelens_contracts.schema import SCHEMA_FOLDER
from support import eventually, png

FAIL, REVIEW, ERROR = {"outcome": "fail"}, {"outcome": "review"}, {"do": "raise"}


def told(messages, *keys):
    return [tuple(each[key] for key in keys) for each in messages]


def test_the_page_and_the_schema_are_served_and_nothing_that_needs_the_internet(line):
    assert "<title>linelens" in line.http.get("/").text
    post = line.http.get("/openapi.json").json()["paths"]["/api/stations/{station}/inspect"]["post"]
    assert "application/octet-stream" in post["requestBody"]["content"]
    assert [line.http.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_a_posted_image_is_a_frame_like_any_other(line):
    keys = {"id": "p-1", "serial": "P1", "expect.outcome": "fail", "meta": '{"lot": 7}'}
    first, again = (
        line.http.post("/api/stations/aoi/inspect", content=png(77), params=keys).json()
        for _ in range(2)
    )
    assert first == again
    assert (first["code"], first["verdicts"][0]["measurements"]) == (2, {"level": 77})
    assert first["verdicts"] == line.heard("verdicts", "P1", 2)
    assert first["verdicts"][0]["meta"] == {"lot": 7}


def test_views_join_and_large_raw_pixels_arrive_whole(line):
    def send(view, level):
        keys = {"id": "both", "view": view, "encoding": "mono8", "width": 2000, "height": 1500}
        return line.inspect("pair", bytes([level]) * 3_000_000, **keys)

    with ThreadPoolExecutor(2) as threads:
        one, other = threads.map(send, ("coaxial", "side"), (10, 20))
    assert one == other
    assert one["verdicts"][0]["measurements"] == {"coaxial": 10, "side": 20}
    picture = line.http.get(f"/api/frames/{line.row_of('both')}/picture?view=side")
    assert picture.headers["content-type"] == "image/jpeg"


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("aoj/inspect", 404, "did you mean 'aoi'"),
        ("aoi/inspect?expct=1", 422, "did you mean 'expect'"),
        ("aoi/inspect?expect=coil", 422, "not JSON"),
        ("aoi/inspect?expect=[1]", 422, "a JSON object"),
        ("aoi/inspect?serial=1&serial=2", 422, "twice"),
        ("aoi/inspect?attempt=x", 200, '"code":4,"outcome":"error","reason":"bad-header"'),
        (f"aoi/inspect?id={'x' * 300}", 200, "id: String should have at most"),
        ("watch/inspect", 200, '"reason":"observing","verdicts":[]'),
    ],
)
def test_a_post_that_is_amiss_is_never_a_pass(line, path, status, said):
    response = line.http.post(f"/api/stations/{path}", content=png())
    assert (response.status_code, said in response.text) == (status, True), response.text


@pytest.mark.parametrize(
    ("asked", "body", "status", "said"),
    [
        ("GET queue?station=aoj", None, 404, "did you mean 'aoi'"),
        ("GET export?station=aoj", None, 404, "did you mean 'aoi'"),
        ("GET queue?staton=aoi", None, 422, "staton: unknown key"),
        ("GET stations/aoi/inspect", None, 405, "see /openapi.json"),
        ("GET frame/1", None, 404, "see /openapi.json"),
        ("POST frames/1/review", "{", 422, "Content-Type: application/json"),
        ("POST stations/aoi/recipe", 70_000, 413, "65,536 at most"),
    ],
)
def test_an_ordinary_mistake_is_named(line, asked, body, status, said):
    method, path = asked.split()
    content = bytes(body) if isinstance(body, int) else body
    form = {"content-type": "application/x-www-form-urlencoded"}  # As curl's -d has it.
    response = line.http.request(method, f"/api/{path}", content=content, headers=form)
    assert (response.status_code, said in response.json()["message"]) == (status, True)


def test_a_label_that_was_undone_is_not_offered(line):
    def offered():
        return [label for model in line.get("models") for label in model["new_labels"]]

    row = line.frame("desktop", png(), {"label": "red"})
    line.decide(row, "reject", label="gren")
    assert "gren" in offered()
    line.decide(row, "undo")
    line.decide(row, "reject")
    assert "gren" not in offered()


def test_a_form_an_empty_body_and_a_huge_one_are_named(line):
    form = line.http.post("/api/stations/aoi/inspect", files={"file": png()})
    assert "--data-binary" in form.json()["message"]
    assert line.inspect("aoi", b"")["reason"] == "undecodable"
    for path in ("stations/aoi/inspect", "frames/1/review"):
        with socket.create_connection(("127.0.0.1", line.http.base_url.port), 60) as sender:
            head = f"POST /api/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999"
            sender.sendall(f"{head}\r\n\r\n".encode())
            assert b" 413 " in sender.recv(100)


def test_an_accept_releases_the_board_and_an_undo_takes_that_back(line):
    row = line.frame("aoi", expect={"kind": REVIEW}, serial="B1")
    before = line.get(f"frames/{row}")
    assert row in line.get("queue")["rows"]
    assert line.decide(row, "accept", by="Zoë")["outcome"] == "pass"
    assert row not in line.get("queue")["rows"]
    assert line.decide(row, "undo")["verdicts"] == before["verdicts"]
    assert row in line.get("queue")["rows"]
    assert line.decide(row, "undo")["reason"] == "nothing-to-undo"
    assert line.decide(row, "reject", label="coil")["reviews"][-1]["label"] == "coil"

    dispositions = line.heard("dispositions", "B1", 3)
    assert told(dispositions, "revision", "code", "reason", "by") == [
        (1, 1, "accepted", "Zoë"), (2, 3, "review", "kim"), (3, 2, "rejected", "kim"),
    ]  # fmt: skip
    assert {each["n"] for each in dispositions} == {before["result"]["n"]}
    assert all(payload.isascii() for payload in line.mqtt.raw("dispositions"))
    schema = json.loads((SCHEMA_FOLDER / "disposition.schema.json").read_text())
    jsonschema.validate(dispositions[0], schema)
    boards = line.heard("boards", "B1", 4)
    assert told(boards, "outcome", "first_outcome") == [
        ("review", "review"), ("pass", "review"), ("review", "review"), ("fail", "fail"),
    ]  # fmt: skip
    assert line.get("summaries", serial="B1") == boards[::-1]


def test_an_error_cannot_be_accepted_nor_hidden_by_overruling_a_fail(line):
    row = line.frame("aoi", expect={"kind": FAIL, "solder": ERROR}, serial="B2")
    assert line.decide(row, "accept", "solder")["reason"] == "not-inspected"
    assert line.decide(row, "accept", "kind")["outcome"] == "error"
    assert line.decide(row, "reject", "solder")["outcome"] == "fail"
    assert line.decide(row, "accept", "solder")["reason"] == "not-inspected"
    assert told(line.heard("dispositions", "B2", 2), "reason") == [("crashed",), ("rejected",)]
    overruled = line.heard("boards", "B2", 2)[1]
    assert (overruled["outcome"], overruled["first_outcome"]) == ("error", "fail")
    (found,) = line.get("history", serial="B2", outcome="fail")["frames"]
    assert found["by"] == ["kim"]


def test_a_frame_waits_until_each_of_its_doubts_is_settled(line):
    row = line.frame("aoi", expect=REVIEW, serial="B3")
    assert line.decide(row, "accept", "kind")["outcome"] == "review"
    assert row in line.get("queue", station="aoi")["rows"]
    assert line.decide(row, "accept", "solder")["outcome"] == "pass"


def test_of_two_operators_only_the_first_decides(line):
    row = line.frame("aoi", expect={"kind": REVIEW})
    with ThreadPoolExecutor(8) as threads:
        actions = ["accept", "reject"] * 4
        answers = list(threads.map(lambda it: line.decide(row, it, revision=0), actions))
    assert [each["reason"] for each in answers].count("conflict") == 7
    assert len(line.get(f"frames/{row}")["reviews"]) == 1


def test_what_may_not_be_released_is_not(line):
    known_bad = line.frame("aoi", expect={"kind": FAIL}, serial="GOLD")
    assert line.decide(known_bad, "accept")["reason"] == "known-bad"
    wrong = line.frame("desktop", encode_picture(np.zeros((8, 8, 3), np.uint8)), {"label": "red"})
    assert line.decide(wrong, "accept", label="green")["reason"] == "wrong-part"
    assert line.decide(wrong, "accept", by=" ")["reason"] == "bad-request"
    assert line.decide(wrong, "accept", "kin")["reason"] == "not-found"
    line.decide(wrong, "reject")

    observed = line.frame("watch", expect=REVIEW, serial="B4")
    assert line.decide(observed, "accept")["outcome"] == "pass"
    line.decide(line.frame("aoi", serial="B5"), "reject")
    line.heard("dispositions", "B5", 1)
    assert not line.heard("dispositions", "B4", 0)


def test_nobody_hears_of_a_decision_that_the_journal_does_not_have(line):
    early, late = (line.frame("aoi", expect={"kind": REVIEW}, serial=it) for it in ("B6", "B7"))
    journal = sqlite3.connect(line.engine.home / "journal.sqlite", 60, isolation_level=None)
    with ThreadPoolExecutor(1) as thread, closing(journal):
        journal.execute("BEGIN IMMEDIATE")
        deciding = thread.submit(line.decide, early, "accept")
        eventually(lambda: line.http.get("/readyz").status_code == 503)
        assert line.inspect("aoi")["reason"] == "journal-unavailable"
        assert line.decide(late, "accept")["reason"] == "journal-unavailable"
        # It waits, or it was refused as well if the engine had met the lock before it came.
        assert not deciding.done() or deciding.result()["reason"] == "journal-unavailable"
        assert not line.heard("dispositions", "B6", 0)
    eventually(lambda: line.http.get("/readyz").status_code == 200)
    assert len(line.get(f"frames/{early}")["reviews"]) == ("reviews" in deciding.result())


def test_a_changeover_is_recorded_however_it_is_asked_for(line):
    line.post("stations/tablet-lamp/recipe", recipe="default").raise_for_status()
    line.inspect("tablet-lamp", recipe="fans")
    line.command("recipe", station="tablet-lamp", recipe="default", by="mes")
    assert told(line.get("changes")[:2], "by", "message") == [
        ("mes, over the bus", "tablet-lamp is on default"),
        ("a program, with a frame", "tablet-lamp is on fans"),
    ]


def test_text_that_is_not_unicode_is_refused(line):
    review = f"frames/{line.frame('aoi')}/review", {"inspection": "kind", "action": "reject"}
    cases = [(*review, key) for key in ("by", "label", "text", "inspection")]
    for path, body, key in [*cases, ("stations/aoi/recipe", {}, "recipe")]:
        text, headers = (
            json.dumps({"by": "kim", **body, key: "\ud800"}),
            {"content-type": "application/json"},
        )
        assert line.http.post(f"/api/{path}", content=text, headers=headers).status_code == 422


def test_an_export_has_the_search_with_its_reviews_and_no_formula(line):
    line.decide(line.frame("aoi", expect=FAIL, serial="=1+1", id="é"), "accept")
    text = line.http.get("/api/export", params={"serial": "=1+1"}).content.decode("utf-8-sig")
    first, second = csv.DictReader(io.StringIO(text))
    assert (first["serial"], first["frame"], second["review"]) == ("'=1+1", "é", "")
    assert json.loads(first["review"])["by"] == "kim"
    lines = line.http.get("/api/export?format=jsonl&station=aoi&outcome=fail").text.splitlines()
    assert {json.loads(each)["result"]["outcome"] for each in lines} == {"fail"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "rebound.example", "origin": "http://rebound.example"}, 421),
        ({"host": "127.0.0.1.rebound.example:80"}, 421),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "[::1]:1", "sec-fetch-site": "same-origin"}, 200),
    ],
)
def test_other_sites_can_neither_act_nor_read(line, headers, status):
    acted = line.http.post("/api/stations/aoi/inspect", content=png(), headers=headers)
    assert (acted.status_code, line.http.get("/api/queue", headers=headers).status_code) == (
        status,
        status,
    )
    assert "frame-ancestors 'none'" in acted.headers["content-security-policy"]


def test_metrics_count_every_frame_and_an_error_beside_a_fail(line):
    def scrape():
        families = text_string_to_metric_families(line.http.get("/metrics").text)
        return {(it.name, *it.labels.values()): it.value for f in families for it in f.samples}

    before = scrape()
    line.inspect("aoi", expect={"kind": FAIL, "solder": ERROR})
    after = scrape()
    for key in [
        ("linelens_results_total", "fail", "aoi"),
        ("linelens_errors_total", "crashed", "aoi"),
        ("linelens_latency_seconds_bucket", "+Inf", "aoi"),
    ]:
        assert after[key] - before.get(key, 0) == 1
    assert after["linelens_deadline_seconds", "aoi"] == 60
    assert after["linelens_disk_free_bytes",] > 0
    assert [line.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_a_console_that_dies_is_replaced_and_builds_a_lost_index_again(line):
    row, queue = line.frame("aoi", expect=REVIEW), line.get("queue")
    pid = re.findall(r'"key": "console", "process": (\d+)', line.engine.log)[-1]
    (process := psutil.Process(int(pid))).suspend()
    for path in line.engine.home.glob("console.sqlite*"):
        path.write_bytes(b"garbage" * 1000)
    assert line.dealer.ask("aoi", {"id": "meanwhile"})["outcome"] == "pass"
    process.kill()
    eventually(lambda: "the console works again" in line.engine.log, 120)
    assert line.get("queue") == queue
    assert line.decide(row, "reject")["outcome"] == "fail"


def test_a_login_guards_all_but_the_probes(locked):
    def status(path, **options):
        return httpx.get(locked.console + path, timeout=60, trust_env=False, **options).status_code

    assert [status(path) for path in ("/healthz", "/readyz", "/metrics", "/login")] == [200] * 4
    assert [status(path) for path in ("/", "/api/line", "/openapi.json")] == [303, 401, 401]
    assert locked.http.post("/api/stations/a/inspect", content=png()).status_code == 401
    assert status("/api/line", auth=("anna", "sesame")) == 401
    assert status("/api/line", auth=("nobody", "")) == 401

    locked.http.auth = ("anna", "sésame")
    row = locked.frame("a", expect=REVIEW)
    assert locked.decide(row, "accept", by="someone else")["reviews"][0]["by"] == "anna"
    given = locked.http.post("/api/login", json={"user": "anna", "password": "sésame"})
    cookie = given.headers["set-cookie"].partition(";")[0]
    assert status("/api/line", headers={"cookie": cookie}) == 200
    assert status("/api/line", headers={"cookie": cookie + "1"}) == 401
    in_a_tab_of_another = {"cookie": cookie, "x-operator": "bob"}
    refused = locked.http.post("/api/stations/a/reset-drift", json={}, headers=in_a_tab_of_another)
    assert refused.json()["reason"] == "other-user"
    locked.http.post("/api/logout", headers={"cookie": cookie})
    assert status("/api/line", headers={"cookie": cookie}) == 401
    assert "sésame" not in locked.engine.log
