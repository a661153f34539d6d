"""Made `line-0.1.0.tar.gz`: a line's folder as version 0.1.0 left it when it was killed.

Run it with that version's Python, from its checkout: `python write_home.py FOLDER`. Then pack
`home` (less `learning/line.json`), `logbook`, `export.json` and `stations.toml` from FOLDER/line.
"""

import json
import os
import sys
from pathlib import Path

sys.path[:0] = ["tests", "tests/support/site"]
os.environ["PYTHONPATH"] = str(Path("tests/support/site").absolute())

from linelens_sim.mosquitto import Mosquitto  # noqa: E402
from support import eventually  # noqa: E402
from support.console import ConsoleLine  # noqa: E402

STATIONS = """
journal.keep_days = 100_000
journal.repeat_window_s = 1e10
kept.passes = 1
sinks.book.sink = "probe-sink"
routes.top = { stations = ["a", "b"], timeout_s = 1e9 }
stations.b.inspections.kind.inspector = "probe"
stations.b.deadline_ms = 20000
[stations.a]
deadline_ms = 20000
recipe = "first"
recipes.first.inspections.kind = { inspector = "probe", model = "m" }
recipes.second.inspections.kind = { inspector = "probe", model = "m" }
"""
folder = Path(sys.argv[1])
with Mosquitto(folder / "broker") as broker:
    line = ConsoleLine(folder / "line", STATIONS, broker=broker, prefix="plant/boards/alarms")
    line.add_model("one"), line.add_model("two")
    line.start()
    line.command("promote", model="m@2", by="mes")
    line.command("recipe", station="a", recipe="second", by="mes", id="changeover")
    line.frame("a", id="a1", serial="S1")
    line.decide(line.frame("b", id="b1", serial="S1"), "reject")
    line.frame("a", id="a2", serial="S2")
    row = line.frame("b", id="b3", expect={"outcome": "review"})
    line.decide(row, "accept"), line.decide(row, "undo")
    line.frame("b", id="known-bad", challenge="true")
    line.mqtt.wait("alarms", 1)
    line.engine.stop(), line.engine.launch()
    eventually(lambda: '"event": "degraded"' in line.engine.log)
    broker.stop()
    line.decide(line.frame("a", id="unsent", serial="S4"), "reject")
    (folder / "line" / "export.json").write_text(json.dumps(line.journal()))
    (folder / "line" / "stations.toml").write_text(STATIONS)
    line.close()
