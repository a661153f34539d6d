import sqlite3
from contextlib import closing
from pathlib import Path

from support.equipment import result


def test_a_journal_of_format_1_opens_whole(make_line):
    line = make_line()
    line.engine.home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(line.engine.home / "journal.sqlite")) as journal:
        journal.executescript(Path(__file__).with_name("journal-format-1.sql").read_text())
    before = line.journal()
    assert [each["frame"] for each in before] == ["delivered", "undelivered"]
    assert "50.00%" in line.engine.command("verdicts", "yield")

    line.start()
    assert result(line, "interrupted").items() >= {"reason": "crashed", "n": 3}.items()
    late = line.mqtt.wait("verdicts", 2)[0]
    assert late == before[1]
    line.mqtt.publish("a", {"id": "next", "seq": 9})
    assert result(line, "missed-8-8")["n"] == 4
    fetched = line.command("result", station="a", frame="delivered")
    assert (fetched["result"]["n"], fetched["verdicts"][0]["id"]) == (1, before[0]["id"])
    assert line.journal()[:2] == before
    assert "delivered" not in [each["frame"] for each in line.mqtt.all("verdicts")]
