import numpy as np
import pytest

from linelens.sdk import LinelensError
from linelens_plugins.defect_verify.budget import Budget
from linelens_plugins.defect_verify.kinds import Kinds

KINDS = Kinds.of(["good", "open"], None)


def fit(defects, good, rate=0.005):
    risks = np.concatenate([defects, good])
    targets = (np.arange(len(risks)) < len(defects)).astype(int)
    return Budget.fit(np.column_stack([0 * risks, risks]), targets, KINDS, rate)


def test_the_promised_rate_is_broken_for_one_set_in_twenty_at_most():
    rng, broken = np.random.default_rng(0), 0
    for _ in range(300):
        # Risks are even from -1 to 0, so a threshold's true escape rate is known.
        budget = fit(-rng.random(300), np.full(5, -2.0), rate=0.05)
        assert 0.04 < budget.escape_bound <= 0.05
        broken += budget.pass_below + 1 > 0.05
    assert 1 <= broken <= 20


@pytest.mark.parametrize(("count", "supported"), [(597, False), (598, True)])
def test_half_a_percent_takes_598_defects(count, supported):
    budget = fit(np.linspace(-1, 9, count), np.linspace(-9, -5, 50))
    assert (budget.escape_bound <= 0.005) == supported
    assert budget.escape_bound == pytest.approx(1 - 0.05 ** (1 / count))
    assert (budget.pass_below == -1) if supported else (-5 < budget.pass_below <= -3)


def test_caution_never_lets_a_held_back_defect_pass():
    assert fit([-8.0, 3, 4], np.linspace(-9, -5, 50)).pass_below == -8


def test_few_defects_keep_the_threshold_near_the_false_calls_but_clear_97_in_100():
    good = np.linspace(-9, -5, 400)
    few, more = (fit(np.linspace(2, 9, count), good).pass_below for count in (20, 250))
    assert np.quantile(good, 0.97) < few < -4.8 < -3.5 < more < -2


def test_a_likely_defect_never_passes_and_doubt_never_fails():
    budget = fit(np.linspace(5, 9, 700), np.linspace(-9, -5, 50))
    assert budget.pass_below == 0 < budget.fail_above < 5


def test_a_true_defect_is_named_before_any_dust():
    kinds = Kinds.of(["Large_Dust", "good", "short"], None)
    assert kinds.passing == ["Large_Dust", "good"]
    scores = np.array([[20, 0, 1], [20, 0, -1], [-1, 0, -1]], float)
    assert kinds.likeliest(scores).tolist() == [2, 0, 1]
    assert kinds.risk(scores).tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    ("labels", "passing", "message"),
    [
        (["ok", "ng"], None, "--set passing="),
        (["good", "dust"], None, "one must be a defect"),
        (["good", "stain", "open"], ["stian"], "did you mean 'stain'"),
    ],
)
def test_classes_that_make_no_verifier_are_refused(labels, passing, message):
    with pytest.raises(LinelensError, match=message):
        Kinds.of(labels, passing)
