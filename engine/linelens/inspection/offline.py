"""Inspects files with no bus, through the same pipeline as a running station."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from linelens.base.errors import BadExpectation
from linelens.base.named_files import FileCache, read_named_files
from linelens.base.parallel import map_in_processes
from linelens.data.datasets import Example
from linelens.imaging.pictures import Picture, TooLarge, Undecodable
from linelens.inspection.jobs import Answer, Claims, Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.steps import Step
from linelens.inspection.verdicts import Inspection, make_verdict
from linelens.plugin.discovery import find_inspector
from linelens.plugin.inspector import Inspector, error_report
from linelens_contracts import FrameHeader, Verdict
from linelens_contracts.wire import MAX_PAYLOAD_BYTES

OFFLINE = "offline"


class FileInspector:
    def __init__(
        self, step: Step, kind: type[Inspector[Any, Any]], skip: Sequence[int] = ()
    ) -> None:
        self._step, self._skip = step, tuple(skip)
        self._shelf = FileCache()
        self.views = [*step.views, *kind.optional_views]
        self.input = step.input
        self._pipeline = Pipeline(lambda _: kind)
        self.inspector = self._pipeline.load(step)
        self._inspection = Inspection(
            engine=OFFLINE,
            station=OFFLINE,
            name=step.name,
            inspector=step.inspector,
            model=step.model_ref,
            settings=step.public_settings,
        )

    def inspect(self, example: Example, expect: Mapping[str, Any] | None = None) -> Verdict:
        started = time.monotonic()
        answer = self._answer(example, expect or {})
        header = FrameHeader(id=example.id)
        return make_verdict(self._inspection, header, answer, time.monotonic() - started)

    def inspect_all(
        self, examples: Sequence[Example], expects: Sequence[Mapping[str, Any]]
    ) -> Iterator[Verdict]:
        """In order, and on every core if there is enough to do."""
        return map_in_processes(self._inspect_pair, list(zip(examples, expects, strict=True)))

    def judge(
        self, examples: Sequence[Example], expects: Sequence[Mapping[str, Any]]
    ) -> list[Verdict]:
        return list(self.inspect_all(examples, expects))

    def draw(self, example: Example, verdict: Verdict) -> dict[str, Picture]:
        """By view. A file that cannot be read is left out; its verdict says so."""
        try:
            job = _job(example, verdict.expect)
            return self._pipeline.draw(self._step_for(verdict.expect), job, verdict)
        except (Undecodable, BadExpectation):
            return {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads the inspector anew."""
        return _reopen, (self._step, self._skip)

    def _inspect_pair(self, pair: tuple[Example, Mapping[str, Any]]) -> Verdict:
        return self.inspect(*pair)

    def _answer(self, example: Example, expect: Mapping[str, Any]) -> Answer:
        try:
            job = _job(example, expect)._replace(claims=Claims(skip=self._skip))
            return self._pipeline.run([self._step_for(expect)], [job])[0][0]
        except Undecodable as error:
            return Answer(expect, error_report(error.reason, str(error)))
        except BadExpectation as error:
            return Answer(expect, error_report("bad-expect", str(error)))

    def _step_for(self, expect: Mapping[str, Any]) -> Step:
        """Here an expectation comes from the user, so the files that it names are read."""
        files = read_named_files(self.inspector.file_keys, expect, Path(), self._shelf.read)
        return replace(self._step, files={**self._step.files, **files}) if files else self._step


def _reopen(step: Step, skip: Sequence[int]) -> FileInspector:
    return FileInspector(step, find_inspector(step.inspector), skip)


def _job(example: Example, expect: Mapping[str, Any]) -> Job:
    try:
        if any(file.stat().st_size > MAX_PAYLOAD_BYTES for file in example.files.values()):
            raise TooLarge(f"the file is larger than {MAX_PAYLOAD_BYTES:,} bytes")
        views = {view: Payload(file.read_bytes()) for view, file in example.files.items()}
    except OSError as error:
        raise Undecodable(f"cannot read it: {error.strerror}") from None
    return Job(views, expect)
