"""Every way out tells the same story of a frame: its decisions, and what it was judged by."""

import csv
import io
import json
from contextlib import ExitStack

import pytest

from support import eventually, png
from support.console import ConsoleLine

STATIONS = """
sinks.book = { sink = "probe-sink" }
[stations.a]
deadline_ms = 20000
inspections.kind.inspector = "probe"
inspections.other = { inspector = "probe", settings = { sleep_s = 0.001 } }
"""


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    with ExitStack() as stack:
        line = ConsoleLine(tmp_path_factory.mktemp("record"), STATIONS)
        stack.callback(line.close)
        yield line.start()


def told_to_the_sink(line, frame, count):
    def so_far():
        path = line.engine.folder / "logbook.jsonl"
        whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [each for each in map(json.loads, whole_lines) if each[0]["frame"] == frame]

    eventually(lambda: len(so_far()) >= count)
    return so_far()


def exports(line, serial):
    """The command's and the console's, as JSON lines and as CSV."""
    for kind in ("jsonl", "csv"):
        for text in (
            line.engine.command("verdicts", "export", "--serial", serial, "--format", kind),
            line.http.get("/api/export", params={"serial": serial, "format": kind}).text,
        ):
            text = text.removeprefix("\ufeff")
            lines = text.splitlines()
            yield list(
                csv.DictReader(io.StringIO(text)) if kind == "csv" else map(json.loads, lines)
            )


def test_a_reject_reaches_every_way_out_with_the_decisions_before_it(line):
    def post():
        return line.inspect("a", png(), id="f1", serial="S1")

    assert post()["outcome"] == "pass"
    row = line.get("history", frame="f1")["frames"][0]["row"]
    for action in ("reject", "undo", "reject"):
        line.decide(row, action)
    story = [("fail", 1, "kim"), ("pass", 2, "kim"), ("fail", 3, "kim")]

    def told(dispositions):
        return [(each["outcome"], each["revision"], each["by"]) for each in dispositions]

    assert told(line.heard("dispositions", "S1", 3)) == story
    first, *later = told_to_the_sink(line, "f1", 4)
    assert (first[0]["outcome"], told(each[0] for each in later)) == ("pass", story)
    assert [each[1]["outcome"] for each in later] == ["fail", "pass", "fail"]

    fetched, again = line.command("result", station="a", frame="f1"), post()
    for answer, result in (fetched, fetched["result"]), (again, again):
        assert (result["code"], result["reason"], result["n"]) == (2, "rejected", first[0]["n"])
        assert told(answer["dispositions"]) == story
        assert answer["verdicts"] == later[-1][1:]

    for kind, other in exports(line, "S1"):
        assert (kind["outcome"], kind["engine_outcome"], other["outcome"]) == (
            "fail",
            "pass",
            "pass",
        )
        assert {kind["frame_outcome"], other["frame_outcome"]} == {"fail"}
        reviews = (
            json.loads(kind["reviews"]) if isinstance(kind["reviews"], str) else kind["reviews"]
        )
        assert [each["action"] for each in reviews] == ["reject", "undo", "reject"]


def test_a_frame_that_is_sent_again_after_a_reject_is_no_pass(line):
    assert line.dealer.ask("a", {"id": "f2"}, png())["code"] == 1
    line.mqtt.publish("a", {"id": "f3", "serial": "S3"}, png())
    line.heard("results", "S3", 1)
    for frame in ("f2", "f3"):
        line.decide(line.get("history", frame=frame)["frames"][0]["row"], "reject")
    assert line.dealer.ask("a", {"id": "f2"}, png())["code"] == 2
    line.mqtt.publish("a", {"id": "f3", "serial": "S3"}, png())
    assert [each["code"] for each in line.heard("results", "S3", 2)] == [1, 2]


def test_a_known_bad_board_that_was_missed_is_no_pass_in_a_table(line):
    line.inspect("a", serial="S4", challenge="true")
    for row, _ in list(exports(line, "S4"))[2:]:
        assert (row["outcome"], row["reason"]) == ("error", "challenge-missed")
        assert row["engine_outcome"] == "pass"
    line.inspect("a", expect={"outcome": "fail"}, challenge="true")  # That ends the alarm.


def test_a_verdict_names_its_settings_and_every_edit_is_recorded(line):
    def edits(count):
        found = lambda: [each for each in line.get("changes") if each["command"] == "edit"]  # noqa: E731
        eventually(lambda: len(found()) >= count)
        return [each["message"] for each in reversed(found())]

    def settings():
        return [verdict["settings"] for verdict in line.inspect("a")["verdicts"]]

    config, key = line.engine.config, "stations.a.inspections.other.settings.sleep_s"
    original = config.read_text()
    assert settings() == [{}, {"sleep_s": 0.001}]
    config.write_text(original.replace("0.001", "0.002"))
    assert edits(1) == [f"{key}: 0.001 → 0.002"]
    assert settings() == [{}, {"sleep_s": 0.002}]

    line.engine.stop()
    source = 'sources.drop = { source = "hot-folder", settings.folder = "private" }\n'
    (line.engine.folder / "private").mkdir()
    config.write_text(original + source)
    line.start()
    _, while_stopped = edits(2)
    assert f"{key}: 0.002 → 0.001" in while_stopped
    assert "stations.a.sources.drop.settings.folder was changed" in while_stopped
    assert "private" not in while_stopped
