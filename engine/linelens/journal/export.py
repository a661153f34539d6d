"""The journal's verdicts as JSON lines, CSV or counts, as they stand after operators' decisions."""

import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from pydantic_core import from_json, to_json

from linelens.journal.reads import NoJournal, reading
from linelens.journal.reviews import Case, in_force
from linelens_contracts import Outcome, Result

# Also within a cell: a spreadsheet that is set to another separator starts a new cell there.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")
_COLUMNS = (
    "decided_at", "engine", "station", "recipe", "inspection", "inspector", "frame", "serial",
    "outcome", "reason", "summary", "label", "confidence", "model", "version", "latency_ms",
    "simulated", "expect", "measurements", "findings", "meta", "id", "site", "attempt",
    "challenge", "observed", "review", "reviews", "frame_outcome", "frame_reason",
    "engine_outcome", "engine_reason", "settings", "files", "board", "panel",
)  # fmt: skip
_KNOWN = {"result", "station", "inspection"}


def stored_verdicts(
    home: Path, station: str | None = None, serial: str | None = None
) -> Iterator[bytes]:
    """Oldest first. Works beside a running engine."""
    with suppress(NoJournal), reading(home) as journal:
        for row, bodies, reviewed in journal.bodies(station, serial):
            case = journal.case(row) if reviewed else None
            yield from exported(case) if case else bodies


def exported(case: Case) -> Iterator[bytes]:
    """A frame's verdicts as published, unless an operator has had a say."""
    if not case.reviews:
        yield from (verdict.to_json() for verdict in case.verdicts)
        return
    outcome, reason = case.standing
    for given, now in zip(case.verdicts, case.verdicts_now, strict=True):
        own = [review for review in case.reviews if review.inspection == given.inspection]
        told = [it.model_dump(mode="json", exclude=_KNOWN) for it in (*own, *in_force(own)[-1:])]
        row = given.model_dump(mode="json") | {
            "outcome": now.outcome,
            "reason": now.reason,
            "review": told[-1] if len(told) > len(own) else None,
            "reviews": told[: len(own)],
            "frame_outcome": outcome,
            "frame_reason": reason,
            "engine_outcome": given.outcome,
            "engine_reason": given.reason,
        }
        if given.boards:
            row |= {"boards": now.boards, "engine_boards": given.boards}
        yield to_json(row)


def write_csv(verdicts: Iterable[bytes], out: TextIO) -> None:
    writer = csv.writer(out)
    writer.writerow(_COLUMNS)
    for row in (each for body in verdicts for each in _by_board(json.loads(body))):
        first, model = (row["findings"] or [{}])[0], row["model"] or {}
        row |= {"label": first.get("label"), "confidence": first.get("confidence")}
        row |= {"model": model.get("name"), "version": model.get("version")}
        for key in ("outcome", "reason"):
            row.setdefault(f"engine_{key}", row[key])
            row.setdefault(f"frame_{key}", (row["result"] or row)[key])
        if row["frame_reason"] == "challenge-missed" and row["outcome"] == "pass":
            row |= {"outcome": row["frame_outcome"], "reason": row["frame_reason"]}
        writer.writerow(spreadsheet_cell(row.get(column)) for column in _COLUMNS)


def _by_board(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A panel's verdict has a row for each board, with that board's serial and findings."""
    if not (boards := row.get("boards")):
        yield row
        return
    findings = defaultdict(list)
    for finding in row["findings"]:
        findings[finding["measurements"].get("board") or 0].append(finding)
    for now, given in zip(boards, row.get("engine_boards", boards), strict=True):
        own = {"panel": row["serial"], "findings": findings[now["board"]] + findings[0]}
        own |= {"engine_outcome": given["outcome"], "engine_reason": given["reason"]}
        own |= {"summary": ""} if given["outcome"] in ("pass", "skipped") else {}
        yield row | now | own


def count_outcomes(home: Path, station: str | None = None) -> dict[str, Counter[Outcome]]:
    """As they stand after what operators decided. Known-bad boards are left out.

    A panel counts as its boards, less those that were skipped.
    """
    counts: dict[str, Counter[Outcome]] = defaultdict(Counter)
    with suppress(NoJournal), reading(home) as journal:
        for row, bodies, reviewed in journal.bodies(station):
            if not (verdict := from_json(bodies[0]))["challenge"]:
                case = journal.case(row) if reviewed else None
                result = case.result_now if case else Result.model_validate(verdict["result"])
                outcomes = [each.outcome for each in result.panel] or [result.outcome]
                judged = [each for each in outcomes if isinstance(each, Outcome)]
                if judged:
                    counts[verdict["station"]].update(judged)
    return dict(sorted(counts.items()))


def spreadsheet_cell(value: object) -> object:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    if isinstance(value, dict | list | bool):
        value = json.dumps(value, ensure_ascii=False)
    return _FORMULA.sub("'", value) if isinstance(value, str) else value
