import numpy as np
import pytest
from scipy.stats import binom

from linelens.training.calibration import fit_temperature, rate_bound, trials_needed, upper_limit


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    honest = rng.normal(0, 2, (3000, 4))
    targets = (honest + rng.gumbel(size=honest.shape)).argmax(1)
    assert fit_temperature(3 * honest, targets) == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("count", [8, 98])
def test_a_flawless_set_earns_confidence_by_its_size(count):
    temperature = fit_temperature([[5, 0]] * count, [0] * count)
    doubt = 1 / (1 + np.exp(5 / temperature))
    assert doubt == pytest.approx(1 / (count + 2), rel=0.15)


def test_upper_limit():
    assert upper_limit(range(1, 100), 0.05) == 95
    assert upper_limit([3, 1, 2], 0.05) == 3


def test_a_rate_bound_is_the_rate_at_which_so_few_events_have_one_chance_in_twenty():
    events = np.array([0, 3, 40])
    assert binom.cdf(events, 200, rate_bound(events, 200)) == pytest.approx(0.05)
    assert rate_bound(5, 5) == 1
    assert rate_bound(0, trials_needed(0.01)) <= 0.01 < rate_bound(0, trials_needed(0.01) - 1)
