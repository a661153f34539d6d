import pytest

from support.equipment import result
from support.journal import restore
from support.line import ONE_STATION


@pytest.mark.parametrize("number", [3])
def test_an_engine_goes_on_from_a_journal_of_each_format(make_line, number):
    line = make_line("journal.keep_days = 100_000" + ONE_STATION)  # The fixtures grow old.
    restore(line.engine.home, number)
    before = line.journal()
    assert [each["frame"] for each in before] == ["delivered", "undelivered"]
    assert "50.00%" in line.engine.command("verdicts", "yield")

    line.start()
    assert result(line, "interrupted").items() >= {"reason": "crashed", "n": 3}.items()
    late = line.mqtt.wait("verdicts", 2)[0]
    assert (late["id"], late["outcome"]) == (before[1]["id"], before[1]["engine_outcome"])
    line.mqtt.publish("a", {"id": "next", "seq": 9})
    assert result(line, "missed-8-8")["n"] == 4
    fetched = line.command("result", station="a", frame="delivered")
    assert (fetched["result"]["n"], fetched["verdicts"][0]["id"]) == (1, before[0]["id"])
    assert line.journal()[:2] == before
    assert "delivered" not in [each["frame"] for each in line.mqtt.all("verdicts")]
