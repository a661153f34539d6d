"""What an inspector is given, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from linelens.base.errors import LinelensError
from linelens.data.datasets import InputKind
from linelens.data.labels import find_label
from linelens_contracts import BoardResult, Finding, Outcome, Verdict
from linelens_contracts.verdict import Measurements, Reason

if TYPE_CHECKING:
    from linelens.data.datasets import Example
    from linelens.data.evaluation import Evaluation
    from linelens.imaging.grid import Grid
    from linelens.imaging.pictures import Picture
    from linelens.imaging.regions import Box
    from linelens.models.bundle import Bundle
    from linelens.plugin.teacher import Teacher
    from linelens.plugin.trainer import Trainer

SettingsT = TypeVar("SettingsT", bound=BaseModel)
ExpectT = TypeVar("ExpectT", bound=BaseModel)

DatasetKind = Literal["classes", "text"]
"""Pictures in `<class>/` folders, or with their text in a `labels.csv`."""
Judge = Callable[[Sequence["Example"], Sequence[Mapping[str, Any]]], list[Verdict]]
"""Inspects examples, each with its own expectation, just as a running station would."""


class NoOptions(BaseModel):
    """The settings or expectation of an inspector that has none."""


@dataclass(frozen=True)
class Sample(Generic[ExpectT]):
    """One frame to inspect. Pictures are RGB, 8 bits a channel, and read-only."""

    views: Mapping[str, Picture]
    expect: ExpectT
    grids: Mapping[str, Grid] = field(default_factory=dict)
    """In place of `views`, for an inspector whose input is a grid."""
    in_frame: Callable[[Box], Box] = lambda box: box
    """Moves a box from these pixels to those of the frame as sent, to name a place in words.

    A finding's `box` needs no such call: the engine moves it.
    """
    skip: Collection[int] = ()
    """The boards of a panel that the header lists as not to be inspected, by number."""
    skip_marked: bool = False
    """Whether the recipe lets a board be skipped that is crossed out or bears a bad mark."""

    @property
    def image(self) -> Picture:
        """The picture, for an inspector that takes a single view."""
        (picture,) = self.views.values()
        return picture

    @property
    def grid(self) -> Grid:
        """The grid, for an inspector that takes a single one."""
        (grid,) = self.grids.values()
        return grid


class Report(BaseModel):
    """An inspector's answer on one sample. It is never better than its worst finding."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    outcome: Outcome
    reason: Reason = Field(default_factory=lambda fields: _plain_reason(fields.get("outcome")))
    summary: str = ""
    findings: list[Finding] = Field(default_factory=list)
    measurements: Measurements = Field(default_factory=dict)
    boards: list[BoardResult] = Field(default_factory=list)
    """Every board in view, numbered from 1, if the inspector tells boards apart.

    What stands against the whole frame, such as a wrong count, must stand against each board.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        """pydantic reads and writes JSON several times as fast as it pickles."""
        return _read_report, (Report.__pydantic_serializer__.to_json(self),)


def _read_report(text: bytes) -> Any:
    return Report.__pydantic_validator__.validate_json(text)


def _plain_reason(outcome: Outcome | None) -> str:
    return "ok" if outcome is Outcome.PASS else str(outcome)


def error_report(reason: str, summary: str, **measurements: float) -> Report:
    summary = summary.encode(errors="replace").decode()  # It may quote a plugin's broken text.
    return Report(
        outcome=Outcome.ERROR, reason=reason, summary=summary, measurements={**measurements}
    )


@dataclass(frozen=True)
class GoodPlace:
    """Where a finding lies on a good board, which the console shows beside it and as a map."""

    board: Picture
    """The whole good board or panel. All findings of a verdict have the same picture."""
    box: Box
    """The place, in the pixels of `board`."""
    turn_deg: float = 0
    """How far clockwise the board in the frame is turned, against `board`."""


class Inspector(ABC, Generic[SettingsT, ExpectT]):
    """Turns decoded samples into reports. Only `name` and `inspect` are needed."""

    name: ClassVar[str]
    Settings: ClassVar[type[BaseModel]] = NoOptions
    Expect: ClassVar[type[BaseModel]] = NoOptions
    needs_expectation: ClassVar[bool] = False
    """If set, a frame with no expectation is an error, unless the inspection only identifies."""
    shipped_model: ClassVar[Path | None] = None
    """The bundle to use where the configuration names no model."""
    file_keys: ClassVar[Sequence[str]] = ()
    """Keys of `Expect` under which a file may be named. The inspector gets a `NamedFile`."""
    trainer: ClassVar[Trainer | None] = None
    """What `train`, `retrain` and `adopt` hand their work to, unless they are overridden."""
    teacher: ClassVar[Teacher | None] = None
    """With one, the console offers to teach a product with this inspector."""
    learns_from: ClassVar[DatasetKind | None] = None
    """What `train` reads. If set, the inspector can be retrained from reviewed frames."""
    coreset_size: ClassVar[int] = 600
    """How many frames of a dataset travel with its model, so that a retrain forgets nothing."""
    needs_coreset: ClassVar[bool] = True
    """False if `retrain` keeps by itself what a model with no coreset knows."""
    holds_its_examples: ClassVar[bool] = False
    """If set, `train` adds no coreset: only reviewed frames travel with later versions."""

    input: InputKind = "picture"
    """What a frame holds, unless the bundle says."""
    views: Sequence[str] = ()
    """The views of a sample, unless the bundle names its own. None named: one picture."""
    optional_views: ClassVar[Sequence[str]] = ()
    """Further views, which a sample has if its frame has them."""
    enough_pixels: int | None = None
    """If set, a large JPEG or raw frame may be decoded smaller, with no side shorter than this."""
    thread_safe: ClassVar[bool] = False
    """Whether `inspect` may run on several threads at once, each for a region of one board."""

    def __init__(self, bundle: Bundle | None, settings: SettingsT) -> None:
        self.bundle = bundle
        self.settings = settings

    @classmethod
    def awaited_views(cls, settings: SettingsT) -> Sequence[str]:
        """Those of `optional_views` that a frame must have, so that a station waits for them."""
        return ()

    def require_bundle(self) -> Bundle:
        """The bundle, for an inspector that cannot work without one."""
        if self.bundle is None:
            raise LinelensError(f"{self.name} needs a model")
        return self.bundle

    @abstractmethod
    def inspect(self, samples: Sequence[Sample[ExpectT]]) -> Sequence[Report]:
        """One report for each sample, in order."""

    def check_expect(self, expect: ExpectT) -> None:
        """Raise `BadExpectation` if this model cannot check `expect`."""

    def pixels_for(self, expect: Mapping[str, Any]) -> int | None:
        """`enough_pixels`, where that depends on a frame's expectation, as yet unchecked."""
        return self.enough_pixels

    def draw(self, sample: Sample[ExpectT], verdict: Verdict) -> Mapping[str, Picture]:
        """A picture for each view, in the frame's own pixels, on which the findings are drawn."""
        return {view: grid.as_picture() for view, grid in sample.grids.items()} or sample.views

    def good_place(self, verdict: Verdict, finding: Finding) -> GoodPlace | None:
        """The place of `finding` on a good board, if known. With this, review goes part by part."""
        return None

    def would_pass(self, verdict: Verdict, truth: str) -> bool | None:
        """Whether a frame that truly shows this class or text meets the expectation, if known."""
        expected = verdict.expect.get("label")
        return None if expected is None else find_label(truth, [str(expected)]) is not None

    @classmethod
    def train(cls, dataset: Path, out: Path, options: Mapping[str, Any]) -> Bundle:
        """Learn from `dataset`, and write a bundle into the empty folder `out`."""
        if cls.trainer is None:
            raise LinelensError(f"{cls.name} cannot be trained")
        return cls.trainer.train(dataset, out, options)

    def retrain(self, dataset: Path, out: Path) -> Bundle:
        """The next version of this model, from its coreset and reviewed frames in one dataset."""
        if self.trainer is None:
            return self.train(dataset, out, {})
        return self.trainer.retrain(self.require_bundle(), self.settings, dataset, out)

    @classmethod
    def can_retrain(cls, bundle: Bundle) -> bool:
        """For an inspector of which only some models learn from reviews."""
        return True

    def implied_label(self, verdict: Verdict, accepted: bool) -> str | None:
        """The class or text of a frame that an operator only accepted or rejected, if known."""
        return None

    @classmethod
    def adopt(cls, description: Mapping[str, Any], folder: Path, out: Path) -> Bundle:
        """Bundle a model trained elsewhere into `out`, from its short manifest in `folder`."""
        if cls.trainer is None:
            raise LinelensError(
                f"{cls.name} takes only whole bundles, not models trained elsewhere"
            )
        return cls.trainer.adopt(description, folder, out)

    def evaluate(self, dataset: Path, judge: Judge) -> Evaluation:
        """Score this inspector on `dataset`."""
        raise LinelensError(f"{self.name} has no evaluation")
