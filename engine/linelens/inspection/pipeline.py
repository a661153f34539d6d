"""From bytes to reports: the one path of `inspect`, `eval` and a running station's workers."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, Self

from pydantic import BaseModel

from linelens.base.errors import BadExpectation, describe
from linelens.base.idle_cores import spread
from linelens.data.grids import decode_grid
from linelens.imaging.codes.code import Code
from linelens.imaging.codes.reading import read_codes
from linelens.imaging.drawing import draw_verdict
from linelens.imaging.locating import Cut, NotLocated, box_in_frame
from linelens.imaging.locating.region_boards import RegionBoard, RegionBoards
from linelens.imaging.pictures import Decoded, Picture, Undecodable, decode_file, decode_raw
from linelens.imaging.quality import light_and_focus
from linelens.imaging.regions import Box, Layout, Region
from linelens.inspection.barcodes import Barcode, CodeError
from linelens.inspection.boards import LISTED
from linelens.inspection.expectations import (
    NoExpectation,
    boards_in,
    parse_expectation,
    share_out,
    without_boards,
    without_nulls,
)
from linelens.inspection.jobs import Answer, Claims, Job, Look, missing_views_report
from linelens.inspection.loading import load_inspector
from linelens.inspection.panels import checked_boards, settle
from linelens.inspection.regions import panel_report
from linelens.inspection.steps import Step
from linelens.plugin.inspector import Inspector, Report, Sample, error_report
from linelens_contracts import Outcome, Verdict, worst

FindInspector = Callable[[str], type[Inspector[Any, Any]]]
# A batch is decoded only so far ahead, so that its pictures are still in the processor's cache.
# Frame by frame, each picture would push the code that handles it out of the cache instead.
_CACHED_BYTES = 8 * 1024 * 1024
# Even of a tiny picture, a network's layers take room.
_LEAST_FRAME_BYTES = _CACHED_BYTES // 16


class Pipeline:
    """Holds loaded inspectors, and runs jobs through them."""

    def __init__(self, find_inspector: FindInspector) -> None:
        self._find_inspector = find_inspector
        self._loaded: dict[str, Inspector[Any, Any]] = {}
        self._locators: dict[Layout, RegionBoards] = {}

    def load(self, step: Step) -> Inspector[Any, Any]:
        """Make `step` runnable, or raise `LinelensError` with the reason why it is not."""
        inspector = self._loaded.get(step.instance_key)
        if inspector is None:
            kind = self._find_inspector(step.inspector)
            bundle = step.model.open() if step.model else None
            inspector = load_inspector(kind, bundle, step.settings)
        if step.expect:
            parse_expectation(step, inspector, step.expect)
        for layout in step.layouts:
            if layout not in self._locators:
                self._locators[layout] = RegionBoards(layout)
        self._loaded[step.instance_key] = inspector
        return inspector

    def keep_only(self, steps: Sequence[Step]) -> bool:
        """Whether that has unloaded an inspector."""
        before = len(self._loaded)
        keys = {step.instance_key for step in steps}
        layouts = {layout for step in steps for layout in step.layouts}
        self._loaded = {key: each for key, each in self._loaded.items() if key in keys}
        self._locators = {key: each for key, each in self._locators.items() if key in layouts}
        return len(self._loaded) < before

    def run(
        self, steps: Sequence[Step], jobs: Sequence[Job], batch_bytes: float = _CACHED_BYTES
    ) -> list[list[Answer]]:
        """For each job, one answer per step. Whatever goes wrong is an answer too."""
        inspectors = {step.name: self._loaded[step.instance_key] for step in steps}
        locators = {s.region.layout: self._locators[s.region.layout] for s in steps if s.region}
        if barcode := steps[0].barcode:
            locators |= {layout: self._locators[layout] for layout in steps[0].layouts}
        kinds = {name: inspector.Expect for name, inspector in inspectors.items()}
        frames = (_Frame(job, locators).sharing_expectation(kinds, steps) for job in jobs)
        if barcode:
            frames = (frame.reading_codes(barcode, steps) for frame in frames)
        answers: list[list[Answer]] = []
        while len(answers) < len(jobs):
            taken = _run_step(steps[0], inspectors[steps[0].name], frames, batch_bytes)
            if len(steps) > 1:
                _run_later_steps(steps, inspectors, taken)
            answers += [frame.settled(steps) for frame in taken]
            del taken
        return answers

    def draw(self, step: Step, job: Job, verdict: Verdict) -> dict[str, Picture]:
        """Each view of `job` that can be decoded, with its verdict drawn on it."""
        inspector = self._loaded[step.instance_key]
        if verdict.outcome is Outcome.ERROR:  # The inspector may not have got to see it.
            pictures: Mapping[str, Picture] = _whatever_decodes(job)
        else:
            sample = _decoded_sample(step, inspector, _Frame(job), verdict.expect, None)
            pictures = inspector.draw(sample, verdict)
        return {view: draw_verdict(picture, verdict, view) for view, picture in pictures.items()}


@dataclass(slots=True)
class _Frame:
    """A job on its way through the steps."""

    job: Job
    locators: Mapping[Layout, RegionBoards] = field(default_factory=dict)
    shares: dict[str, dict[str, Any]] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)
    decoded: dict[tuple[str, int | None], Decoded] = field(default_factory=dict)
    located: dict[tuple[str, Layout], list[RegionBoard] | NotLocated] = field(default_factory=dict)
    measured: set[str] = field(default_factory=set)
    codes: Mapping[str, Sequence[Code]] | None = None
    """By view. None unless they were read, and leave the frame to be inspected."""
    codes_anywhere: Mapping[str, list[Code]] | None = None
    has_boards: bool = False
    expected_boards: int | None = None

    def sharing_expectation(
        self, kinds: Mapping[str, type[BaseModel]], steps: Sequence[Step]
    ) -> Self:
        try:
            self.shares = share_out(self.job.expect, kinds, steps) if self.job.expect else {}
            if self.locators:
                counts = filter(None, map(boards_in, self.shares.values()))
                self.expected_boards = max(counts, default=None)
        except BadExpectation as error:
            refusal = Answer(without_nulls(self.job.expect), error_report("bad-expect", str(error)))
            self.answers = dict.fromkeys(kinds, refusal)
        return self

    def reading_codes(self, barcode: Barcode, steps: Sequence[Step]) -> Self:
        """A frame that is of another recipe, or of no known one, is not inspected."""
        recipe = None
        try:
            if missing := [view for view in barcode.views if view not in self.job.views]:
                refusal = missing_views_report(missing)
            elif not barcode.recipes or (recipe := self._chosen_recipe(barcode)) == barcode.recipe:
                self.codes = {view: self._read(view, barcode.region) for view in barcode.views}
                return self
            else:
                refusal = error_report("recipe-mismatch", f"the code chooses the recipe {recipe}")
        except (Undecodable, CodeError) as error:
            refusal, recipe = error_report(error.reason, str(error)), None
        except Exception as error:
            refusal, recipe = error_report("crashed", describe(error)), None
        for step in steps:
            expect = {**step.expect, **self.shares.get(step.name, {})}
            self.answers[step.name] = Answer(expect, refusal, recipe=recipe)
        return self

    def settled(self, steps: Sequence[Step]) -> list[Answer]:
        answers = [self.answers[step.name] for step in steps]
        if self.codes is None and not (self.has_boards or self.job.claims):
            return answers
        return settle(steps, answers, self.job.claims or Claims(), self.codes)

    def _chosen_recipe(self, barcode: Barcode) -> str:
        """From whole views, since another product's code may lie anywhere."""
        self.codes_anywhere = {view: self._read(view, None) for view in barcode.views}
        codes = [code for some in self.codes_anywhere.values() for code in some]
        return barcode.chosen_recipe(codes, self.job.claims and self.job.claims.recipe)

    def _read(self, view: str, region: Region | Box | None) -> list[Code]:
        picture = self.decode(view, None).picture
        if region is None:
            known = self.codes_anywhere
            return known[view] if known and view in known else read_codes(picture)
        if not isinstance(region, Region):
            return read_codes(picture, [region])
        poses = filter(None, (each.pose for each in self.boards(view, region.layout)))
        return read_codes(picture, [box_in_frame(region.box, each.to_frame) for each in poses])

    def decode(self, view: str, enough_pixels: int | None) -> Decoded:
        if self.locators or self.codes is not None:  # They need every pixel; others share that.
            enough_pixels = None
        if (view, enough_pixels) not in self.decoded:
            data, encoding, width, height = self.job.views[view]
            if encoding:
                decoded = decode_raw(data, encoding, width, height, enough_pixels)
            else:
                decoded = decode_file(data, enough_pixels)
            decoded.picture.flags.writeable = False  # The next step sees the same array.
            self.decoded[view, enough_pixels] = decoded
        return self.decoded[view, enough_pixels]

    def looks(self, step: Step, enough_pixels: int | None) -> tuple[Look, ...]:
        """Of whole views, even for a region. Steps that share a view measure it once."""
        views = [v for v in step.views if v not in self.measured and step.input == "picture"]
        self.measured.update(views)
        decoded = ((view, self.decode(view, enough_pixels)) for view in views)
        return tuple(Look(view, *light_and_focus(it.picture), it.scale) for view, it in decoded)

    def cut(self, views: Sequence[str], region: Region, board: int) -> dict[str, Cut]:
        """The board is located in the first view, and taken to lie the same way in the others."""
        pictures = {view: self.decode(view, None).picture for view in views}
        first, pose = pictures[views[0]], self.boards(views[0], region.layout)[board].pose
        if pose is None:
            raise NotLocated("no board is seen in its place")
        if any(picture.shape != first.shape for picture in pictures.values()):
            raise NotLocated(f"the views of {region.name} differ in size")
        return {view: pose.cut(picture, region) for view, picture in pictures.items()}

    def boards(self, view: str, layout: Layout) -> list[RegionBoard]:
        if (key := (view, layout)) not in self.located:
            picture, expected = self.decode(view, None).picture, self.expected_boards
            try:
                self.located[key] = self.locators[layout].find(picture, expected or layout.boards)
            except NotLocated as error:
                self.located[key] = error
        if isinstance(boards := self.located[key], NotLocated):
            raise NotLocated(str(boards))
        return boards

    def panel(self, view: str, layout: Layout) -> list[RegionBoard] | None:
        """None unless the regions repeat. What goes wrong here shows again when they are cut."""
        with suppress(Exception):
            if (boards := self.boards(view, layout))[0].place:
                return boards
        return None


def _run_later_steps(
    steps: Sequence[Step], inspectors: Mapping[str, Inspector[Any, Any]], frames: list[_Frame]
) -> None:
    """Once a board is located, its other regions go model by model, and on idle cores too."""
    located: set[tuple[tuple[str, ...], Layout]] = set()
    by_model: dict[str, list[Step]] = {}
    for step in steps:
        place = step.region and (step.views, step.region.layout)
        if place in located and inspectors[step.name].thread_safe:
            by_model.setdefault(step.instance_key, []).append(step)
        elif step is not steps[0]:
            _run_step(step, inspectors[step.name], frames)
        if place:
            located.add(place)
    together = chain.from_iterable(by_model.values())
    spread(lambda step: _run_step(step, inspectors[step.name], frames), together)


def _run_step(
    step: Step, inspector: Inspector[Any, Any], frames: Iterable[_Frame], room: float = math.inf
) -> list[_Frame]:
    """Takes frames until their pictures fill `room` bytes, and returns those."""
    taken = []
    batch: list[tuple[_Frame, Mapping[str, Any], Sample[Any]]] = []
    for frame in frames:
        taken.append(frame)
        if step.name in frame.answers:
            continue
        expect = {**step.expect, **frame.shares.get(step.name, {})}
        if step.region and (boards := frame.panel(step.views[0], step.region.layout)):
            expect["boards"] = frame.expected_boards or step.region.layout.boards
            frame.answers[step.name] = _on_each_board(step, inspector, frame, expect, boards)
            frame.has_boards = True
        elif isinstance(prepared := _prepare(step, inspector, frame, expect), Report):
            frame.answers[step.name] = Answer(expect, prepared)
        else:
            batch.append((frame, expect, prepared))
        if room < math.inf:  # Later steps have no limit, and other threads may be decoding.
            size = sum([each.picture.nbytes for each in frame.decoded.values()])
            if (room := room - max(size, _LEAST_FRAME_BYTES)) <= 0:
                break
    reports = _inspect(inspector, [prepared for _, _, prepared in batch]) if batch else []
    for (frame, expected, sample), report in zip(batch, reports, strict=True):
        picked = step.sampler and step.sampler.picks()
        looks = frame.looks(step, inspector.pixels_for(expected)) if picked else None
        frame.answers[step.name] = Answer(expected, report, looks, _region_of(step, sample))
        if report.boards:
            frame.has_boards = True
    return taken


def _on_each_board(
    step: Step,
    inspector: Inspector[Any, Any],
    frame: _Frame,
    expect: Mapping[str, Any],
    boards: Sequence[RegionBoard],
) -> Answer:
    """The region of every board that is not skipped goes to the inspector in one batch."""
    listed = frame.job.claims.skip if frame.job.claims else ()
    prepared = [
        (index + 1 in listed and LISTED)
        or (step.skip_marked and board.place and board.place.mark)
        or _prepare(step, inspector, frame, without_boards(expect), index)
        for index, board in enumerate(boards)
    ]
    samples = [each for each in prepared if isinstance(each, Sample)]
    judged = _inspect(inspector, samples) if samples else []
    in_turn = iter(judged)
    reports = [next(in_turn) if isinstance(each, Sample) else each for each in prepared]
    report = panel_report(boards, reports, expect["boards"])
    if not samples:
        return Answer(expect, report)
    worst_one = max(range(len(samples)), key=lambda index: judged[index].outcome.severity)
    looks = frame.looks(step, None) if step.sampler and step.sampler.picks() else None
    return Answer(expect, report, looks, _region_of(step, samples[worst_one]))


def _region_of(step: Step, sample: Sample[Any]) -> Box | None:
    if step.region is None:
        return None
    height, width = sample.views[step.views[0]].shape[:2]
    return sample.in_frame((0, 0, width, height))


def _prepare(
    step: Step,
    inspector: Inspector[Any, Any],
    frame: _Frame,
    expect: Mapping[str, Any],
    board: int = 0,
) -> Sample[Any] | Report:
    if missing := [view for view in step.views if view not in frame.job.views]:
        return missing_views_report(missing)
    try:
        return _decoded_sample(step, inspector, frame, expect, inspector.pixels_for(expect), board)
    except Undecodable as error:
        return error_report(error.reason, str(error))
    except NoExpectation as error:
        return error_report("no-expectation", str(error))
    except BadExpectation as error:
        return error_report("bad-expect", str(error))
    except Exception as error:
        return error_report("crashed", describe(error))


def _decoded_sample(
    step: Step,
    inspector: Inspector[Any, Any],
    frame: _Frame,
    expect: Mapping[str, Any],
    enough_pixels: int | None,
    board: int = 0,
) -> Sample[Any]:
    if step.input == "grid":
        grids = {view: decode_grid(*frame.job.views[view]) for view in step.views}
        return Sample({}, parse_expectation(step, inspector, expect), grids)
    names = step.views
    if inspector.optional_views:
        names += tuple(it for it in inspector.optional_views if it in frame.job.views)
    if step.region:
        cuts = frame.cut(names, step.region, board)
        pictures = {view: cut.picture for view, cut in cuts.items()}
        in_frame = partial(box_in_frame, to_frame=cuts[step.views[0]].to_frame)
    else:
        views = {view: frame.decode(view, enough_pixels) for view in names}
        pictures = {view: decoded.picture for view, decoded in views.items()}
        in_frame = partial(_scaled, scale=views[step.views[0]].scale)
    expected = parse_expectation(step, inspector, expect)
    if step.region and frame.panel(step.views[0], step.region.layout):  # This is one of its boards.
        return Sample(pictures, expected, {}, in_frame)
    skip = frame.job.claims.skip if frame.job.claims else ()
    return Sample(pictures, expected, {}, in_frame, skip, step.skip_marked)


def _whatever_decodes(job: Job) -> dict[str, Picture]:
    frame, pictures = _Frame(job), {}
    for view in job.views:
        with suppress(Undecodable):
            pictures[view] = frame.decode(view, None).picture
    return pictures


def _inspect(inspector: Inspector[Any, Any], batch: Sequence[Sample[Any]]) -> list[Report]:
    try:
        reports = list(inspector.inspect(batch))
        if len(reports) != len(batch):
            raise ValueError(f"{len(reports)} reports came back for {len(batch)} samples")
        return [_checked(report, it) for report, it in zip(reports, batch, strict=True)]
    except Exception as error:
        if len(batch) == 1:
            return [error_report("crashed", f"{inspector.name} failed: {describe(error)}")]
        # One bad sample must not cost the others their verdicts.
        return [report for prepared in batch for report in _inspect(inspector, [prepared])]


def _checked(report: object, sample: Sample[Any]) -> Report:
    """Built anew, since an inspector may have changed its report after it was validated."""
    if not isinstance(report, Report):
        raise TypeError(f"expected a Report, got {type(report).__name__}")
    write, read = Report.__pydantic_serializer__, Report.__pydantic_validator__
    fields = write.to_python(report, warnings=False)
    for each in (*fields["findings"], *fields["boards"]):
        if box := each.get("box"):
            each["box"] = sample.in_frame(box)
    checked: Report = read.validate_python(fields)
    write.to_json(checked)  # Text that cannot be published must fail here, not in the engine.
    found = [each.outcome for each in checked.findings if each.outcome]
    if found and (outcome := worst([checked.outcome, *found])) is not checked.outcome:
        checked = checked.model_copy(update={"outcome": outcome, "reason": outcome.value})
    return checked_boards(checked, sample) if checked.boards else checked


def _scaled(box: Box, scale: float = 1) -> Box:
    x, y, width, height = (round(side * scale) for side in box)
    return x, y, width, height
