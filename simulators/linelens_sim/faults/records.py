"""Audits that the sink, the exports and the board summaries tell the story that the bus told."""

import csv
import io
from collections.abc import Collection, Iterable

from linelens_contracts import BoardSummary, Outcome, Verdict
from linelens_sim.faults.ledger import UNJOURNALLED, Audit, Heard, Ledger


def audit_copy(audit: Audit, name: str, bodies: Iterable[bytes]) -> None:
    """It must have each verdict, to the byte and in order, and may repeat some."""
    copied = dict.fromkeys(bodies)
    for body, verdict in audit.verdicts.items():
        if body not in copied and verdict.reason != UNJOURNALLED:
            audit.note(f"not in {name}", verdict.frame)
    highest: dict[str, int] = {}
    for body in copied:
        verdict = Verdict.model_validate_json(body)
        n = verdict.result.n if verdict.result else 0
        if body not in audit.verdicts:
            audit.note(f"only in {name}", verdict.frame)
        elif n < highest.get(verdict.station, 0):
            audit.note(f"out of order in {name}", verdict.frame)
        highest[verdict.station] = n


def audit_csv(audit: Audit, text: str) -> None:
    keys = ("frame", "inspection", "outcome", "reason")
    rows = sorted(tuple(row[key] for key in keys) for row in csv.DictReader(io.StringIO(text)))
    told = [it for it in audit.verdicts.values() if it.reason != UNJOURNALLED]
    wanted = sorted(tuple(str(getattr(verdict, key)) for key in keys) for verdict in told)
    if rows != wanted:
        differing = {row[0] for row in set(rows) ^ set(wanted)}
        for frame in differing or {"a repeated row"}:
            audit.note("differs in the CSV export", frame)


def audit_summaries(
    audit: Audit, ledger: Ledger, heard: Iterable[Heard], stations: Collection[str]
) -> None:
    bodies: dict[tuple[str, int], bytes] = {}
    latest: dict[str, BoardSummary] = {}
    for message in (each for each in heard if each.kind == "boards"):
        summary = BoardSummary.model_validate_json(message.payload)
        serial, sites = summary.serial, summary.sites
        if bodies.setdefault((serial, summary.revision), message.payload) != message.payload:
            audit.note("a board summed up twice", serial)
        if summary.revision >= latest.get(serial, summary).revision:
            latest[serial] = summary
        if any(getattr(audit.results.get(it.frame), "outcome", None) != it.outcome for it in sites):
            audit.note("a summary differs from its frames", serial)
        passed = {
            it.station for it in sites if it.outcome is Outcome.PASS and ledger.good[it.frame]
        }
        if summary.outcome is Outcome.PASS and passed != set(stations):
            audit.note("a board passed with no evidence", serial)
    audit.summaries = len(bodies)
    for result in audit.results.values():
        if not result.serial or result.reason == UNJOURNALLED:
            continue
        if (last := latest.get(result.serial)) is None:
            audit.note("a board has no summary", result.serial)
        elif result.outcome is Outcome.FAIL and last.outcome is not Outcome.FAIL:
            audit.note("a fail is not in its board's summary", result.serial)
