"""Scores verdicts against the truth."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field

from linelens.base.errors import LinelensError, describe
from linelens_contracts import ModelRef, Outcome, Verdict


class ClassScore(BaseModel):
    count: int
    right: int
    recall: float
    review: int


class Plot(BaseModel):
    """A line of steps, with named points beside it. `x` and `y` are the titles of its axes."""

    x: str
    y: str
    line: list[tuple[float, float]]
    marks: dict[str, tuple[float, float]] = Field(default_factory=dict)

    def save(self, path: Path, title: str) -> None:
        """As the kind of picture that the name's ending says."""
        from matplotlib.figure import Figure

        figure = Figure(layout="constrained")
        axes = figure.add_subplot(xlabel=self.x, ylabel=self.y)
        axes.set_title(title, parse_math=False)
        axes.grid(alpha=0.3)
        axes.step([x for x, _ in self.line], [y for _, y in self.line], where="post")
        for name, (x, y) in self.marks.items():
            axes.plot(x, y, "o", label=name)
        if self.marks:
            axes.legend()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            figure.savefig(path, format=path.suffix[1:] or "png")
        except (OSError, ValueError) as error:
            raise LinelensError(f"cannot save the plot as {path}: {describe(error)}") from None


class Evaluation(BaseModel):
    """What `linelens eval` prints. Inspectors may subclass it to add figures."""

    model: ModelRef | None
    count: int
    accuracy: float = Field(description="The share whose likeliest class is the true one.")
    balanced_accuracy: float | None = Field(default=None, description="Mean recall of the classes.")
    escapes: int = Field(description="Frames that pass though they should not.")
    false_calls: int = Field(description="Frames that fail though they should pass.")
    good_stopped: int | None = Field(
        default=None, description="Frames that should pass, and fail, go to review or are errors."
    )
    review_rate: float
    errors: int
    per_class: dict[str, ClassScore] = Field(default_factory=dict, description="If it has classes.")
    confusion: dict[str, dict[str, int]] = Field(description="Counts by true, then named, class.")
    plot: Plot | None = None


def named_class(verdict: Verdict) -> str | None:
    return verdict.findings[0].label if verdict.findings else None


def score_classes(
    truths: Sequence[str],
    verdicts: Sequence[Verdict],
    *,
    escapes: int,
    false_calls: int,
    good_stopped: int | None = None,
) -> Evaluation:
    """Accuracy and confusion. The inspector says what an escape and a false call are."""
    confusion: dict[str, Counter[str]] = {truth: Counter() for truth in sorted(set(truths))}
    reviews: Counter[str] = Counter()
    for truth, verdict in zip(truths, verdicts, strict=True):
        confusion[truth][named_class(verdict) or f"({verdict.reason})"] += 1
        reviews[truth] += verdict.outcome is Outcome.REVIEW
    per_class = {
        truth: ClassScore(
            count=named.total(),
            right=named[truth],
            recall=named[truth] / named.total(),
            review=reviews[truth],
        )
        for truth, named in confusion.items()
    }
    return Evaluation(
        model=verdicts[0].model,
        count=len(verdicts),
        accuracy=sum(score.right for score in per_class.values()) / len(verdicts),
        balanced_accuracy=sum(score.recall for score in per_class.values()) / len(per_class),
        escapes=escapes,
        false_calls=false_calls,
        good_stopped=good_stopped,
        review_rate=reviews.total() / len(verdicts),
        errors=sum(verdict.outcome is Outcome.ERROR for verdict in verdicts),
        per_class=per_class,
        confusion={truth: dict(named) for truth, named in confusion.items()},
    )
