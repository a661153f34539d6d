"""Puts an answer together with its frame and its inspection, as a verdict.

A verdict is joined from pieces of JSON, and is parsed only for those who need more than its bytes.
The inspection's piece is written once, and the answer's in the worker. The bytes are just those
that `Verdict.to_json` would give.
"""

import os
import random
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_json

from linelens.inspection.jobs import Answer, Look
from linelens.plugin.inspector import Report
from linelens_contracts import (
    DEFAULT_RECIPE,
    BoardResult,
    FrameHeader,
    ModelRef,
    Outcome,
    Result,
    Verdict,
)
from linelens_contracts.spelling import canonical
from linelens_contracts.verdict import rfc3339

MAX_SUMMARY_LENGTH = 1000
_OF_A_REPORT = {"outcome", "reason", "summary", "findings", "measurements"}
_BOOLEANS = b"false", b"true"
_NO_SITE = b'"site":null,"sites":null,"attempt":null'

_ids = random.Random()
"""They must be unique, not secret, and the system's own randomness takes a call for each."""
os.register_at_fork(after_in_child=_ids.seed)
_json = partial(to_json, inf_nan_mode="null")
_write_report = Report.__pydantic_serializer__.to_json


class Inspection(BaseModel, frozen=True):
    """Who decides: the part of a verdict that is fixed when a frame is accepted."""

    engine: str
    station: str
    recipe: str = DEFAULT_RECIPE
    name: str
    inspector: str
    model: ModelRef | None
    expect: dict[str, Any] = {}
    settings: dict[str, Any] | None = None
    files: dict[str, str] | None = None

    @cached_property
    def written(self) -> tuple[bytes, bytes, bytes]:
        """Its three pieces of a verdict."""
        where = {"engine": self.engine, "station": self.station, "recipe": self.recipe}
        who = _json(where | {"inspection": self.name, "inspector": self.inspector})
        given = _unless_none(settings=self.settings, files=self.files or None)
        return who[1:-1] + b",", b',"model":' + _json(self.model), given


class WrittenAnswer(NamedTuple):
    """An `Answer` as the engine needs it: its pieces of a verdict, and what is decided by."""

    outcome: Outcome
    reason: str
    report: bytes
    places: bytes = b""
    """Of its region and its boards."""
    looks: tuple[Look, ...] | None = None
    serial: str | None = None
    recipe: str | None = None
    boards: Sequence[BoardResult] = ()


class Moment(NamedTuple):
    """When something is decided. The frames of one commit share it."""

    at: float
    tick: float
    written: bytes

    @classmethod
    def now(cls) -> "Moment":
        at = time.time()
        return cls(at, time.monotonic(), rfc3339(datetime.fromtimestamp(at, UTC)).encode())


def write_answer(answer: Answer) -> WrittenAnswer:
    report, expect = answer.report, _json(dict(answer.expect)) if answer.expect else b"{}"
    if len(report.summary) > MAX_SUMMARY_LENGTH:
        report = report.model_copy(update={"summary": report.summary[:MAX_SUMMARY_LENGTH]})
    boards, region = report.boards or (), answer.region
    return WrittenAnswer(
        report.outcome,
        report.reason,
        b'"expect":%b,%b' % (expect, _write_report(report, include=_OF_A_REPORT)[1:-1]),
        _unless_none(region=region, boards=boards or None) if region or boards else b"",
        answer.looks,
        answer.serial,
        answer.recipe,
        boards,
    )


def write_verdicts(
    inspections: Sequence[Inspection],
    header: FrameHeader,
    answers: Sequence[WrittenAnswer],
    latency_ms: float,
    moment: Moment,
    result: bytes = b"null",
    challenge: bool = False,
    observed: bool = False,
) -> list[tuple[str, bytes]]:
    """Each with its inspection's name."""
    serial, site, sites, attempt = header.serial, header.site, header.sites, header.attempt
    names = to_json(header.id), b"null" if serial is None else to_json(serial)
    meta, simulated = _json(header.meta) if header.meta else b"{}", _BOOLEANS[header.simulated]
    where = _NO_SITE
    if site is not None or sites is not None or attempt is not None:
        where = to_json({"site": site, "sites": sites, "attempt": attempt})[1:-1]
    start = b'","frame":%b,"serial":%b,' % names
    middle = b',"meta":%b,"simulated":%b,"latency_ms":%a,"decided_at":"%b"' % (
        meta, simulated, latency_ms, moment.written,
    )  # fmt: skip
    end = b',%b,"challenge":%b,"observed":%b,"result":%b}' % (
        where, _BOOLEANS[challenge], _BOOLEANS[observed], result,
    )  # fmt: skip
    verdicts = []
    for inspection, answer in zip(inspections, answers, strict=True):
        who, model, settings = inspection.written
        head = b'{"schema_version":1,"id":"%032x' % _ids.getrandbits(128)
        pieces = head, start, who, answer.report, model, middle, settings, answer.places, end
        verdicts.append((inspection.name, b"".join(pieces)))
    return verdicts


def make_verdict(
    inspection: Inspection,
    header: FrameHeader,
    answer: Answer | WrittenAnswer,
    latency_s: float,
    result: Result | None = None,
    challenge: bool = False,
    observed: bool = False,
) -> Verdict:
    written = write_answer(answer) if isinstance(answer, Answer) else answer
    header, when = with_serial_of(written, header), (in_ms(latency_s), Moment.now())
    ((_, body),) = write_verdicts(
        [inspection], header, [written], *when, _json(result), challenge, observed
    )
    return Verdict.model_validate_json(body)


def with_serial_of(answer: WrittenAnswer, header: FrameHeader) -> FrameHeader:
    """A code that agrees with the header leaves the header's spelling."""
    if answer.serial and not canonical(header.serial):
        return header.model_copy(update={"serial": answer.serial})
    return header


def in_ms(seconds: float) -> float:
    return round(seconds * 100_000) / 100


def make_result(frame: str, serial: str | None, n: int, outcome: Outcome, reason: str) -> Result:
    return Result(
        frame=frame, serial=serial or "", n=n, code=outcome.code, outcome=outcome, reason=reason
    )


def write_result(
    header: FrameHeader, n: int, outcome: Outcome, reason: str, boards: Sequence[BoardResult] = ()
) -> tuple[bytes, bytes]:
    """As it is published, which is in ASCII, and as it stands in a verdict."""
    names = to_json(header.id), to_json(header.serial or "")
    body = b'{"frame":%b,"serial":%b,"n":%d%b' % (*names, n, _end_of_result(outcome, reason))
    if body.isascii() and not boards:
        return body, body
    result = make_result(header.id, header.serial, n, outcome, reason).with_panel(boards)
    return result.to_json(), _json(result)


@lru_cache(maxsize=1024)
def _end_of_result(outcome: Outcome, reason: str) -> bytes:
    return make_result("", "", 0, outcome, reason).to_json().partition(b'"n":0')[2]


def _unless_none(**fields: object) -> bytes:
    """With a comma before each."""
    given = {key: value for key, value in fields.items() if value is not None}
    return b"," + _json(given)[1:-1] if given else b""
