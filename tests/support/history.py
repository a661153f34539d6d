"""A journal with some days of a line in it, and a plain account of each of its frames."""

import random
from contextlib import closing
from typing import NamedTuple

from linelens.journal.opening import connect
from linelens.journal.reviews import Review
from linelens.journal.store import verdict_row
from linelens_contracts import Finding, Outcome, Result, Verdict

START = 1_792_800_000
"""2026-10-24, 00:00 UTC. In Prague, the clocks go back 25 hours later."""
RESULTS = [("pass", "ok")] * 4 + [("fail", "short"), ("fail", "open"), ("review", "unsure")]


class Frame(NamedTuple):
    at: float
    row: int
    station: str
    product: str
    lot: str
    serial: str
    outcome: str
    reason: str
    challenge: bool
    part: str
    action: str | None
    count: int = 1


def fill(home, count, seed=1, every_s=47.5):
    """Several frames share a time, and the clock is set back now and then."""
    rng, frames = random.Random(seed), []
    for row in range(1, count + 1):
        at = START + row // 3 * every_s - 5000 * (rng.random() < 0.01) + seed
        where = rng.choice("ab"), f"p{row // 700 % 2}", f"L{row // 500}", f"SN{row // 4}"
        outcome, reason = rng.choice(RESULTS)
        action = rng.choice(["accept", "reject", None]) if outcome != "pass" else None
        frame = Frame(
            at, row, *where, outcome, reason, rng.random() < 0.02, f"C{rng.randrange(9)}", action
        )
        gap = {"serial": "", "outcome": "error", "reason": "missed", "action": None, "count": 100}
        frames.append(frame._replace(**gap) if row % 997 == 0 else frame)
    home.mkdir(exist_ok=True)
    with closing(connect(home, writing=True)) as journal, journal:
        journal.execute("BEGIN")
        for frame in frames:
            _store(journal, frame)
    return frames


def _store(journal, it):
    outcome, name = Outcome(it.outcome), {"frame": f"f{it.row}", "serial": it.serial}
    result = Result(**name, n=it.row, code=outcome.code, outcome=outcome, reason=it.reason)
    call = Finding(label=it.reason, outcome=outcome, ref=it.part)
    verdict = Verdict(
        **name, id=str(it.row), engine="e", station=it.station, recipe=it.product,
        inspection="kind",
        inspector="probe", expect={}, outcome=outcome, reason=it.reason, summary="", model=None,
        findings=[call] * (it.outcome in ("fail", "review")), measurements={"count": it.count},
        meta={"lot": it.lot}, simulated=True, latency_ms=1, decided_at=it.at, result=result,
        challenge=it.challenge,
    )  # fmt: skip
    values = it.row, it.station, it.at, result.to_json()
    journal.execute("INSERT INTO results VALUES (?, ?, ?, 0, 1, ?, 0)", values)
    bodies = [("decision", verdict)]
    if it.action:
        said = {"outcome": "pass" if it.action == "accept" else "fail", "by": "kim", "at": it.at}
        review = Review(
            result=it.row, station=it.station, inspection="kind", action=it.action, **said
        )
        bodies.append(("operator", review))
    for role, body in bodies:
        values = verdict_row(it.row, role, verdict, it.at, body.to_json())
        journal.execute(f"INSERT INTO verdicts VALUES (NULL{', ?' * len(values)})", values)
