"""How each station's frames came out."""

from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path

from linelens.journal.export import stored_rows
from linelens_contracts import Outcome, worst

_COLUMNS = "result, station, outcome, json_extract(CAST(body AS TEXT), '$.challenge')"


def count_outcomes(home: Path, station: str | None = None) -> dict[str, Counter[Outcome]]:
    """Known-bad boards are left out."""
    counts: dict[str, Counter[Outcome]] = defaultdict(Counter)
    rows = (row for row in stored_rows(home, _COLUMNS, station) if not row[3])
    for (_, name), verdicts in groupby(rows, key=lambda row: row[:2]):
        counts[name][worst(Outcome(row[2]) for row in verdicts)] += 1
    return dict(sorted(counts.items()))
