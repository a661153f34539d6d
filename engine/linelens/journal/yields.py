"""How each station's frames came out."""

from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json

from linelens.journal.reads import NoJournal, reading
from linelens_contracts import Outcome


def count_outcomes(home: Path, station: str | None = None) -> dict[str, Counter[Outcome]]:
    """As they stand after what operators decided. Known-bad boards are left out."""
    counts: dict[str, Counter[Outcome]] = defaultdict(Counter)
    with suppress(NoJournal), reading(home) as journal:
        for row, bodies, reviewed in journal.bodies(station):
            if not (verdict := from_json(bodies[0]))["challenge"]:
                case = journal.case(row) if reviewed else None
                outcome = case.standing[0] if case else Outcome(verdict["result"]["outcome"])
                counts[verdict["station"]][outcome] += 1
    return dict(sorted(counts.items()))
