"""What `eval` says of a verifier: how many false calls it clears, and at what escape rate."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from linelens import sdk
from linelens.sdk import Outcome, Verdict
from linelens_plugins.defect_verify.budget import Budget
from linelens_plugins.defect_verify.kinds import Kinds, Scores, folded

_QUOTED_RATES = (0.005, 0.01)
_BY_RISK_ALONE = ("ok", "unsure", "defect")
_PLOTTED_ESCAPES = 0.1


class VerifyEvaluation(sdk.Evaluation):
    true_or_pseudo: float = Field(description="The share named as a class of the right side.")
    escape_rate: float | None = Field(description="The share of true defects that pass.")
    escape_bound: float = Field(description="The rate that the model's threshold was set for.")
    cleared: float | None = Field(description="The share of false calls that pass.")
    cleared_at_escapes: dict[str, float] = Field(
        description="The same, had the threshold been set on this very set for each escape rate."
    )


def score(
    written: Sequence[str], verdicts: Sequence[Verdict], kinds: Kinds, budget: Budget
) -> VerifyEvaluation:
    labels = {folded(label): label for label in kinds.labels}
    truths = [labels.get(folded(label), label) for label in written]
    true = np.array([not kinds.passes(truth) for truth in truths])
    named = map(sdk.named_class, verdicts)
    named_true = np.array([name is None or not kinds.passes(name) for name in named])
    passed, failed, erred = (
        np.array([verdict.outcome is outcome for verdict in verdicts])
        for outcome in (Outcome.PASS, Outcome.FAIL, Outcome.ERROR)
    )
    classes = sdk.score_classes(
        truths,
        verdicts,
        escapes=int(passed[true].sum()),
        false_calls=int(failed[~true].sum()),
        good_stopped=int((~passed[~true]).sum()),
    )
    escape_rate, cleared = (passed[side].mean() if side.any() else None for side in (true, ~true))
    quoted, plot = {}, None
    if escape_rate is not None and cleared is not None:
        # A patch that a check stopped would pass under no threshold.
        risks = [v.measurements["risk"] if v.reason in _BY_RISK_ALONE else np.inf for v in verdicts]
        curve = _cleared_by_escapes(np.array(risks, float), true)
        quoted = {f"{100 * rate:g}%": curve[int(rate * len(curve))] for rate in _QUOTED_RATES}
        plot = _plot(curve, escape_rate, cleared)
    return VerifyEvaluation(
        **dict(classes) | {"plot": plot},
        true_or_pseudo=((named_true == true) & ~erred).mean(),
        escape_rate=escape_rate,
        escape_bound=budget.escape_bound,
        cleared=cleared,
        cleared_at_escapes=quoted,
    )


def _cleared_by_escapes(risks: Scores, true: np.ndarray) -> Scores:
    """The most false calls that a threshold clears while it lets 0, 1, 2… defects pass."""
    below = np.searchsorted(np.sort(risks[~true]), np.sort(risks[true]))
    return np.asarray(below / (~true).sum(), np.float64)


def _plot(curve: Scores, escape_rate: float, cleared: float) -> sdk.Plot:
    shown = curve[: int(max(_PLOTTED_ESCAPES, escape_rate) * len(curve)) + 2]
    return sdk.Plot(
        x="True defects that escape (%)",
        y="False calls cleared (%)",
        line=[(100 * escapes / len(curve), 100 * share) for escapes, share in enumerate(shown)],
        marks={"The model's threshold": (100 * escape_rate, 100 * cleared)},
    )
