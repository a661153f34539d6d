"""Inspects files with no bus, through the same pipeline as a running station."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from linelens.datasets import Example
from linelens.inspector import Inspector, error_report
from linelens.jobs import Answer, Job, Payload
from linelens.pipeline import Pipeline
from linelens.steps import Step
from linelens.verdicts import Inspection, make_verdict
from linelens_contracts import FrameHeader, Verdict
from linelens_contracts.wire import MAX_PAYLOAD_BYTES

OFFLINE = "offline"


class FileInspector:
    def __init__(self, step: Step, kind: type[Inspector[Any, Any]]) -> None:
        self._step = step
        self.views = [view for view in step.views if view]
        self._pipeline = Pipeline(lambda _: kind)
        self.inspector = self._pipeline.load(step)
        self._inspection = Inspection(
            engine=OFFLINE,
            station=OFFLINE,
            name=step.name,
            inspector=step.inspector,
            model=step.model_ref,
        )

    def inspect(self, example: Example, expect: Mapping[str, Any] | None = None) -> Verdict:
        started = time.monotonic()
        answer = self._answer(example, expect or {})
        header = FrameHeader(id=example.id)
        return make_verdict(self._inspection, header, answer, time.monotonic() - started)

    def judge(
        self, examples: Sequence[Example], expects: Sequence[Mapping[str, Any]]
    ) -> list[Verdict]:
        return [self.inspect(*pair) for pair in zip(examples, expects, strict=True)]

    def _answer(self, example: Example, expect: Mapping[str, Any]) -> Answer:
        try:
            if any(file.stat().st_size > MAX_PAYLOAD_BYTES for file in example.files.values()):
                problem = f"the file is larger than {MAX_PAYLOAD_BYTES:,} bytes"
                return Answer(expect, error_report("too-large", problem))
            views = {view: Payload(file.read_bytes()) for view, file in example.files.items()}
        except OSError as error:
            return Answer(expect, error_report("undecodable", f"cannot read it: {error.strerror}"))
        return self._pipeline.run([self._step], [Job(views, expect)])[0][0]
