"""Verdicts and results are joined from pieces, and must be what the contracts would write."""

from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from linelens.inspection.jobs import Answer
from linelens.inspection.verdicts import (
    MAX_SUMMARY_LENGTH,
    Inspection,
    Moment,
    in_ms,
    make_result,
    write_answer,
    write_result,
    write_verdicts,
)
from linelens.sdk import Report
from linelens_contracts import BoardResult, Finding, FrameHeader, ModelRef, Outcome, Verdict

texts = st.text('a"\\%,{}\n\0\x7fé😀', max_size=4)
outcomes = st.sampled_from(Outcome)
boxes = st.none() | st.just((1, 2, 3, 4))
objects = st.dictionaries(
    texts, st.none() | texts | st.floats() | st.lists(st.integers()), max_size=2
)
boards = st.builds(BoardResult, board=st.just(1), outcome=outcomes, reason=st.just("ok"), box=boxes)
reports = st.builds(
    Report,
    outcome=outcomes,
    summary=texts | st.just("é" * 2000),
    findings=st.lists(st.builds(Finding, label=texts, box=boxes), max_size=2),
    measurements=st.dictionaries(texts, st.none() | st.integers() | st.floats(-1e20, 1e20)),
    boards=st.lists(boards, max_size=2),
)
headers = st.builds(
    FrameHeader,
    id=texts.filter(bool),
    serial=st.none() | texts,
    site=st.none() | texts,
    sites=st.none() | st.integers(0, 2) | st.lists(texts, max_size=2),
    attempt=st.none() | st.integers(0, 2),
    meta=objects,
    simulated=st.booleans(),
)
inspections = st.builds(
    Inspection,
    **dict.fromkeys(("engine", "station", "recipe", "name", "inspector"), texts),
    model=st.none() | st.builds(ModelRef, name=texts, sha256=texts),
    settings=st.none() | objects,
    files=st.none() | st.dictionaries(texts, texts, max_size=1),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    inspections, headers, objects, reports, boxes, st.floats(0, 1e7), st.booleans(), st.booleans()
)
def test_the_bytes_are_those_of_the_contract(
    inspection, header, expect, report, region, took_s, challenge, observed
):
    decided = 7, report.outcome, report.reason
    result = make_result(header.id, header.serial, *decided).with_panel(report.boards)
    published, within = write_result(header, *decided, report.boards)
    answer, moment = write_answer(Answer(expect, report, region=region)), Moment.now()
    ((_, body),) = write_verdicts(
        [inspection], header, [answer], in_ms(took_s), moment, within, challenge, observed
    )
    fields = dict(header) | dict(inspection) | dict(report)
    fields |= {
        "schema_version": 1,
        "id": Verdict.model_validate_json(body).id,
        "frame": header.id,
        "inspection": inspection.name,
        "expect": expect,
        "summary": report.summary[:MAX_SUMMARY_LENGTH],
        "region": region,
        "latency_ms": in_ms(took_s),
        "decided_at": datetime.fromtimestamp(moment.at, UTC),
        "challenge": challenge,
        "observed": observed,
        "result": result,
    }
    assert body == Verdict(**{name: fields[name] for name in Verdict.model_fields}).to_json()
    assert published == result.to_json()
