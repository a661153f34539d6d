"""A home that version 0.1.0 wrote opens whole. `write_home.py` shows what happened on its line."""

import json
import tarfile
from contextlib import closing
from pathlib import Path

from support import eventually
from support.console import ConsoleLine
from support.equipment import problem


def unpack_line(folder):
    with tarfile.open(Path(__file__).with_name("line-0.1.0.tar.gz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (path := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return (folder / "stations.toml").read_text(), (folder / "export.json").read_text()


def test_a_line_goes_on_from_where_the_released_version_was_killed(tmp_path, mosquitto):
    stations, old = unpack_line(tmp_path)

    def as_the_engine_decided(line):
        return [
            {key: it.get(f"engine_{key}", it[key]) for key in before}
            for it, before in zip(line.journal(), json.loads(old), strict=True)
        ]

    prefix = "plant/boards/alarms"
    with closing(ConsoleLine(tmp_path, stations, broker=mosquitto, prefix=prefix)) as line:
        assert as_the_engine_decided(line) == json.loads(old)  # Before the journal is migrated.
        line.engine.launch()
        line.mqtt.status("degraded")
        assert "known-bad" in problem(line, "did not fail at b")
        assert as_the_engine_decided(line) == json.loads(old)

        # What the broker lacked, in order, and nothing that it had.
        assert [each["outcome"] for each in line.heard("dispositions", "S4", 1)] == ["fail"]
        assert [each["frame"] for each in line.mqtt.all("verdicts")] == ["unsent"]
        assert len(line.mqtt.all("dispositions")) == 1
        assert line.mqtt.all("alarms") == []

        # The sink hears the decisions that it never got.
        decisions = ["b1 fail 1", "b3 pass 1", "b3 review 1", "unsent fail 1"]
        eventually(lambda: (tmp_path / "logbook").read_text().splitlines()[-4:] == decisions)

        frames = line.get("history")["frames"]
        assert [each["row"] for each in frames] == [6, 5, 4, 3, 2, 1]
        for each in frames:
            assert line.http.get(f"/api/frames/{each['row']}/picture").status_code == 200
        assert [each["action"] for each in line.get("frames/4")["reviews"]] == ["accept", "undo"]
        assert line.get("queue")["rows"] == [4]
        assert [each["outcome"] for each in line.get("summaries", serial="S1")] == ["fail", "pass"]
        assert [each["command"] for each in line.get("changes")] == ["recipe", "promote"]

        again = line.command("recipe", station="a", recipe="second", by="mes", id="changeover")
        assert (again["ok"], len(line.get("changes"))) == (True, 2)
        (verdict,) = line.inspect("a", serial="S5")["verdicts"]
        assert (verdict["recipe"], verdict["model"]["version"]) == ("second", 2)
        assert verdict["result"]["n"] == 4
        line.inspect("b", serial="S2")  # Its board was open.
        assert line.heard("boards", "S2", 1)[0]["outcome"] == "pass"


def test_a_home_of_the_released_version_is_backed_up_and_restored_as_it_is(tmp_path):
    stations, old = unpack_line(tmp_path)
    with closing(ConsoleLine(tmp_path, stations)) as line:
        line.engine.command("backup", "old.zip")
        assert "see to this" not in line.engine.command("restore", "old.zip")
        line.engine.launch()
        eventually(lambda: '"event": "degraded"' in line.engine.log, 120)
        assert [it["id"] for it in line.journal()] == [it["id"] for it in json.loads(old)]
        assert line.inspect("a")["reason"] == "unknown-recipe"
        (verdict,) = line.inspect("a", recipe="second")["verdicts"]
        assert verdict["model"]["version"] == 2 and verdict["result"]["n"] > 1_000_000
