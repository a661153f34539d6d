"""CFX messages, with the fields of the standard's SDK at version 1.7.

The SDK reads a missing result as `Passed`, so every result is spelt out.
"""

import uuid
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from linelens.sdk import BoardResult, Finding, Outcome, Verdict, failed_boards
from linelens_contracts.verdict import rfc3339
from linelens_plugins.adapters.boards import Board, Site

Json = dict[str, Any]
_VERSION = "1.7"
_LARGEST_PANEL = 1000
# CFX has no result for doubt, and doubt is never a pass.
_RESULTS = {"pass": "Passed", "fail": "Failed", "review": "Failed", "error": "Error"}
_RESULTS |= {"skipped": "Skipped"}
_RISING = ("pass", "skipped", "review", "error", "fail")
_VERIFICATIONS = {"accepted": "DefectRejected", "rejected": "DefectConfirmed"}
_CATEGORIES = {
    "missing": "ComponentMissing",
    "wrong-part": "WrongComponent",
    "reversed": "WrongPolarity",
    "shifted": "ComponentShifted",
    "rotated": "ComponentRotated",
    "tombstone": "Tombstone",
    "bridge": "Short",
}


def connected(handle: str) -> Json:
    return _envelope(handle, "CFX.EndpointConnected", {"CFXHandle": handle})


def shutting_down(handle: str) -> Json:
    return _envelope(handle, "CFX.EndpointShuttingDown", {"CFXHandle": handle})


def heartbeat(handle: str, every_s: int, recipes: Iterable[str]) -> Json:
    body = {
        "CFXHandle": handle,
        "HeartbeatFrequency": f"00:{every_s // 60:02}:{every_s % 60:02}",
        "ActiveRecipes": [{"RecipeIdentifier": {"RecipeName": name}} for name in recipes],
    }
    return _envelope(handle, "CFX.Heartbeat", body)


def units_inspected(handle: str, board: Board) -> Json:
    operator = next((site.by for site in board.sites if site.by), None)
    recipes = dict.fromkeys(each.recipe for site in board.sites for each in site.verdicts)
    body = {
        "TransactionId": _guid("transaction", board.lineage),
        "InspectionMethod": "Human" if operator else "AOI",
        "SamplingInformation": {"SamplingMethod": "NoSampling"},
        "Inspector": operator and {"ActorType": "Human", "LoginName": operator},
        "RecipeName": ", ".join(recipes) or None,
        "InspectedUnits": [_unit(board, position) for position in _positions(board)],
    }
    name = "CFX.Production.TestAndInspection.UnitsInspected"
    return _envelope(handle, name, body, _guid("message", board.id), board.at)


def _positions(board: Board) -> list[int | None]:
    """A panel's boards are counted within a frame, so only if each frame shows the whole panel."""
    if places := {each.board for site in board.sites for each in site.boards}:
        is_alone = all(len(site.boards) <= 1 for site in board.sites)
        if is_alone or not any(site.site for site in board.sites):
            return [min(places)] if is_alone else [*sorted(places)]
    verdicts = [each for site in board.sites for each in site.verdicts]
    counts = [each.measurements.get("boards") or each.expect.get("boards") for each in verdicts]
    counts += [it.measurements.get("board") for each in verdicts for it in each.findings]
    count = max((int(each) for each in counts if isinstance(each, int | float)), default=1)
    if not 1 < count <= _LARGEST_PANEL or any(site.site for site in board.sites):
        return [None]
    return list(range(1, count + 1))


def _unit(board: Board, position: int | None) -> Json:
    words = [_standing(site, position) for site in board.sites]
    if board.missing or not any(site.outcome is board.outcome for site in board.sites):
        words.append((board.outcome, board.reason))
    outcome, reason = max(words, key=lambda it: (_RISING.index(it[0]), it[1] in _VERIFICATIONS))
    # On a route, a board with a serial has a summary of its own.
    own = None if board.route else _in_place(board.sites[0].boards, position)
    inspections = [each for site in board.sites for each in _inspections(board, site, position)]
    inspections += [
        _inspection(_guid(board.id, name), name, Outcome.ERROR, "missing-report", "")
        for name in board.missing
    ]
    return {
        "UnitIdentifier": (own and own.serial) or board.serial or board.sites[0].frame,
        "UnitPositionNumber": position,
        "OverallResult": _RESULTS[outcome],
        "Verification": _VERIFICATIONS.get(reason, "NotVerifiedYet"),
        "Inspections": inspections,
    }


def _standing(judged: Site | Verdict, position: int | None) -> tuple[str, str]:
    """The outcome and reason of one position. Some inspectors name boards only in findings."""
    if own := _in_place(judged.boards, position):
        return own.outcome, own.reason
    verdicts = judged.verdicts if isinstance(judged, Site) else [judged]
    failed = failed_boards(
        judged.outcome, [it.model_copy(update={"result": None}) for it in verdicts]
    )
    let_off = position is not None and failed is not None and position not in failed
    return Outcome.PASS if let_off else judged.outcome, judged.reason


def _in_place(boards: Sequence[BoardResult], position: int | None) -> BoardResult | None:
    """A board's own summary has only that board, whose place may differ between stations."""
    own = (each for each in boards if each.board == position or len(boards) == 1)
    return next(own, None)


def _inspections(board: Board, site: Site, position: int | None) -> Iterable[Json]:
    place = "/".join(filter(None, (site.station, site.site)))
    if not site.verdicts:
        yield _inspection(_guid(board.id, place), place, *_standing(site, position), "")
    for verdict in site.verdicts:
        outcome, reason = _standing(verdict, position)
        let_off = position is not None and outcome in ("pass", "skipped")
        name = f"{place}/{verdict.inspection}"
        own = _in_place(verdict.boards, position)
        notes = ["known-bad board"] * verdict.challenge + ["simulated"] * verdict.simulated
        comments = "; ".join(filter(None, [*notes, "" if let_off else verdict.summary]))
        yield _inspection(_guid(verdict.id, position), name, outcome, reason, comments) | {
            "InspectionEndTime": rfc3339(verdict.decided_at),
            "DefectsFound": [
                _defect(_guid(verdict.id, position, number), reason, finding)
                for number, finding in enumerate(verdict.findings)
                if finding.outcome not in (None, Outcome.PASS)
                and (
                    position is None
                    or finding.measurements.get("board") in (None, own.board if own else position)
                )
            ],
        }


def _inspection(guid: str, name: str, outcome: str, reason: str, comments: str) -> Json:
    return {
        "UniqueIdentifier": guid,
        "InspectionName": name,
        "Result": _RESULTS[outcome],
        "Error": reason if outcome == Outcome.ERROR else None,
        "Comments": comments or None,
        "DefectsFound": [],
    }


def _defect(guid: str, reason: str, finding: Finding) -> Json:
    confidence = finding.confidence
    return {
        "UniqueIdentifier": guid,
        "DefectCode": finding.label,
        "DefectCategory": _CATEGORIES.get(finding.label, "Miscellaneous"),
        "Description": " ".join(filter(None, (finding.ref, finding.label, finding.text))),
        "Comments": "for review" if finding.outcome is Outcome.REVIEW else None,
        "ComponentOfInterest": {"ReferenceDesignator": finding.ref} if finding.ref else None,
        "ConfidenceLevel": None if confidence is None else max(1, round(100 * confidence, 1)),
        "Verification": _VERIFICATIONS.get(reason, "NotVerifiedYet"),
    }


def _envelope(
    handle: str, name: str, body: Json, guid: str | None = None, at: datetime | None = None
) -> Json:
    return {
        "MessageName": name,
        "Version": _VERSION,
        "TimeStamp": rfc3339(at or datetime.now(UTC)),
        "UniqueID": guid or str(uuid.uuid4()),
        "Source": handle,
        "Target": None,
        "RequestID": None,
        "MessageBody": {"$type": f"{name}, CFX", **body},
    }


def _guid(*names: object) -> str:
    """The same each time, so that a receiver can tell a repeat."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, "/".join(map(str, ("urn:linelens", *names)))))
