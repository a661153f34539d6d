"""Every request of the console's pages, with a million verdicts in the journal."""

import re
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import httpx
import psutil

from benchmarks.report import Row, linelens, scratch
from linelens.journal.counters import DELIVERED, FOLLOWED
from linelens.journal.opening import connect
from linelens.journal.reviews import Review
from linelens.sdk import find_scene
from linelens_contracts import Result, Verdict
from linelens_sim.dataset import render
from linelens_sim.line import SimulatedLine
from linelens_sim.listener import eventually

_COUNT, _REVIEWS, _REPEATS = 1_000_000, 5000, 5
_MONTH_S, _RUSH_S = 30 * 86400, 4 * 3600
_CONFIG = """
workers.count = 1
stations.s0.inspections.kind.inspector = "component-classify"
"""
# Half of the frames are spread over a month, and half came in the last four hours. Five stations
# see each board; a sixth, one reason and all errors are rare, and old. There are 200 lots,
# and calls fall evenly on 293 parts.
_FRAMES = f"""
CREATE TEMP VIEW frames AS
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {_COUNT}),
drawn AS (SELECT n, n * 2654435761 % 4294967296 / 4294967 AS lot FROM numbers)
SELECT n, 'SN' || (n / 5) AS serial, iif(n IN (7, 70, 700), 'rare', 's' || (n % 5)) AS station,
    {{now}} - iif(n <= {_COUNT // 2}, {_RUSH_S} + {_MONTH_S} * (1 - n * 2.0 / {_COUNT}),
        {_RUSH_S} * (2 - n * 2.0 / {_COUNT})) AS at,
    CASE WHEN n IN (11, 111) THEN 'error' WHEN lot < 40 THEN 'fail' WHEN lot < 60 THEN 'review'
        ELSE 'pass' END AS outcome,
    CASE WHEN n IN (11, 111) THEN 'timeout' WHEN lot < 40 THEN 'defect-' || (lot % 12)
        WHEN lot < 60 THEN 'unsure' ELSE 'ok' END AS reason
FROM drawn
"""
_OWN = "'$.frame', 'f-' || n, '$.serial', serial, '$.outcome', outcome, '$.reason', reason"
_FILL = (
    "INSERT INTO results SELECT n, station, at, 0, 1,"
    f" CAST(json_set(:result, {_OWN}) AS BLOB), 0 FROM frames",
    "INSERT INTO verdicts SELECT n, n, 'decision', station, 'kind', 'f-' || n, serial, outcome,"
    f" reason, at, CAST(json_set(:verdict, {_OWN}, '$.station', station,"
    " '$.meta.lot', 'L' || (n / 5000), '$.findings[0].outcome', outcome,"
    " '$.findings[0].label', reason, '$.findings[0].ref', 'C' || (n * 7919 % 293)) AS BLOB)"
    " FROM frames",
    "INSERT INTO verdicts SELECT NULL, result, 'operator', station, inspection, frame, serial,"
    " 'pass', 'accept', decided_at,"
    " CAST(json_set(:review, '$.result', result, '$.station', station) AS BLOB)"
    f" FROM verdicts WHERE outcome = 'review' LIMIT {_REVIEWS}",
    f"REPLACE INTO counters VALUES ('{DELIVERED}', {_COUNT}), ('{FOLLOWED}', {_COUNT})",
)


def _fill(home: Path) -> None:
    """By SQL, from a verdict of the shipped classifier."""
    (photo := scratch() / "part.jpg").write_bytes(
        render(find_scene("component-classify"), 1, 0).encoded()[""]
    )
    verdict = Verdict.model_validate_json(
        linelens("inspect", "component-classify", photo, "--json")
    )
    result = Result(frame="", serial="", n=1, code=1, outcome="pass", reason="ok")
    keys = {"inspection": "kind", "by": "kim", "at": datetime.now(UTC), "label": "coil"}
    bodies = {
        "result": result,
        "verdict": verdict.model_copy(update={"inspection": "kind", "result": result}),
        "review": Review(result=0, station="", action="accept", outcome="pass", **keys),
    }
    home.mkdir()
    with closing(connect(home, writing=True)) as journal:
        journal.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        journal.execute(_FRAMES.format(now=time.time()))
        for statement in _FILL:
            journal.execute(statement, {name: it.to_json().decode() for name, it in bodies.items()})


def _requests() -> dict[str, list[str]]:
    def ago(hours: float) -> str:
        return datetime.fromtimestamp(time.time() - hours * 3600).isoformat()

    old = f"since={ago(500)}&until={ago(400)}"
    return {
        "The page, the line, the queue, a frame": [
            "",
            "line",
            "queue",
            "queue?station=s3",
            "queue?fails=true",
            "decisions?by=kim",
            "frames/70",
        ],
        "Search: all; by a common station, outcome or time": [
            *("history", "history?station=s1", "history?outcome=pass", f"history?{old}"),
            f"history?station=s2&outcome=fail&{old}",
        ],
        "Search: a rare station, outcome or reason; none at all": [
            *("history?station=rare", "history?outcome=error", "history?reason=timeout"),
            "history?station=rare&outcome=error",
        ],
        "A board's record; a serial that is not there": [
            *(
                "history?serial=SN14",
                "record?serial=SN14",
                "summaries?serial=SN14",
                "history?serial=sn1",
            ),
            "history?frame=f-7",
        ],
        "Pareto and yield: a month, a day, four hours, one station": [
            *("statistics", f"statistics?since={ago(24)}", f"statistics?since={ago(4)}"),
            *("statistics?station=s1", "statistics?station=rare"),
        ],
        "Search: by a part; by a lot": ["history?part=C7", "history?lot=L3"],
        "Quality over the month: by shift, lot, kind and part": [
            f"quality?by={way}&zone=Europe/Prague" for way in ("shift", "lot", "kind", "part")
        ],
        "Units over time": ["units?station=s1"],
        f"Models and changes, with {_REVIEWS:,} reviews": ["models", "changes"],
    }


def measure() -> Iterator[Row]:
    with closing(SimulatedLine(scratch() / "million", _CONFIG, console=True)) as line:
        _fill(line.engine.home)
        began = time.perf_counter()
        client = line.closing(httpx.Client(base_url=line.console, timeout=60, trust_env=False))
        line.start()
        eventually(lambda: time.sleep(0.5) or not client.get("/api/history").json()["behind"], 600)
        size_mb = sum(path.stat().st_size for path in line.engine.home.glob("console.sq*")) / 1e6
        took = f"{time.perf_counter() - began:.0f} s, {size_mb:.0f} MB"
        yield Row("Indexing it from nothing, while the line runs", took)

        (pid,) = re.findall(r'"key": "console", "process": (\d+)', line.engine.log)
        console = psutil.Process(int(pid))
        yield Row("The processor time that took", f"{sum(console.cpu_times()[:2]):.0f} s")

        def cost_ms(path: str) -> tuple[float, float]:
            """The median on the clock, and the console's mean processor time."""
            client.get(url := path and f"/api/{path}")
            before = sum(console.cpu_times()[:2])
            took = [client.get(url).raise_for_status().elapsed for _ in range(_REPEATS)]
            spent_s = sum(console.cpu_times()[:2]) - before
            return 1000 * median(took).total_seconds(), 1000 * spent_s / _REPEATS

        for what, paths in _requests().items():
            clock_ms, processor_ms = map(max, zip(*map(cost_ms, paths), strict=True))
            yield Row(what, f"{clock_ms:.0f} ms at most; {processor_ms:.0f} ms of processor time")
