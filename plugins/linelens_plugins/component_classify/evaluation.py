"""What `eval` says of a classifier."""

from collections.abc import Sequence
from pathlib import Path

from linelens import sdk
from linelens.sdk import Outcome, find_label


def evaluate(dataset: Path, judge: sdk.Judge, labels: Sequence[str]) -> sdk.Evaluation:
    """A part that is firmly given a wrong name would escape where that name is expected.

    It is a false call too, unless the model has no label under which it could have passed.
    """
    examples = sdk.read_classes(dataset, "test")
    written = [str(example.label) for example in examples]
    truths = [find_label(label, labels) or label for label in written]
    verdicts = judge(examples, [{}] * len(examples))
    misnamed = [
        truth
        for truth, verdict in zip(truths, verdicts, strict=True)
        if verdict.outcome in (Outcome.PASS, Outcome.FAIL) and sdk.named_class(verdict) != truth
    ]
    false_calls = sum(truth in labels for truth in misnamed)
    undecided = sum(
        truth in labels and verdict.outcome in (Outcome.REVIEW, Outcome.ERROR)
        for truth, verdict in zip(truths, verdicts, strict=True)
    )
    return sdk.score_classes(
        truths,
        verdicts,
        escapes=len(misnamed),
        false_calls=false_calls,
        good_stopped=false_calls + undecided,
    )
