import numpy as np
import pytest

from linelens.sdk import LinelensError, Shot
from linelens_sim.drift import Drift
from linelens_sim.exposures import expose
from linelens_sim.scenario import Scenario


class Numbered:
    def render(self, index, rng, bad):
        return Shot({}, "part", {}, good=not bad, files={"": b"%d %d" % (index, rng.integers(99))})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("seed = 1", "stations: this key is needed"),
        ("stations.a.defects_rate = 0.1", "did you mean 'defect_rate'"),
        ("stations.a.drift.brightnes = 0.1", "did you mean 'brightness'"),
        ("stations.a.limits.escape = 1", "did you mean 'escapes'"),
        ("stations.a.lost = 5", "lost: Input should be less than or equal to 1"),
        ("stations.a.lost = true", "lost: Input should be a valid number"),
        ("stations.a.rate = nan", "stations.a.rate"),
        ("stations.a.frames = 0", "stations.a.frames"),
        ("stations.a.rate = 1e9", "at most 1,000,000 frames"),
        ("stations.a = { frames = 10001, drift.blur = 1 }", "at most 10,000 drifting frames"),
        ("stations.a = { lost = 0.1, via = 'ZeroMQ' }", "`lost` needs another `via`"),
        ("stations.a.via = 'http'", 'give "mqtt", "zeromq"'),
        ("stations.'a/#' = {}", "not a usable name"),
    ],
)
def test_a_fault_in_a_scenario_is_named(tmp_path, text, problem):
    (path := tmp_path / "s.toml").write_text(text)
    with pytest.raises(LinelensError, match=f"s.toml: .*{problem}"):
        Scenario.read(path)


def test_a_station_overrides_only_the_limits_that_it_names(tmp_path):
    (path := tmp_path / "s.toml").write_text(
        "limits = { escapes = 2, errors = 3 }\nstations.a.limits.errors = 0"
    )
    limits = Scenario.read(path).limits_at("a")
    assert (limits.escapes, limits.errors) == (2, 0)


def test_a_rare_defect_keeps_its_rate_among_few_pictures():
    exposures = expose(Numbered(), 3000, 1, 0.001, pictures=20)
    assert sum(not each.good for each in exposures) == 3
    assert len({each.files[""] for each in exposures}) == 21
    assert exposures == expose(Numbered(), 3000, 1, 0.001, pictures=20)
    assert exposures != expose(Numbered(), 3000, 2, 0.001, pictures=20)


def test_drift_grows_from_nothing():
    picture = np.zeros((41, 41, 3), np.uint8)
    picture[18:23, 8:13] = 200

    def after(progress, **drift):
        shot = Shot({"": picture}, "", {}, True)
        return Drift(**drift).apply(shot, progress, np.random.default_rng(0)).views[""][..., 0]

    assert (after(0, brightness=0, blur=5, noise=9, shift=9, turn=9) == picture[..., 0]).all()
    assert after(0.5, brightness=0.5).max() == 150
    assert after(0.5, shift=20)[20, 20] == after(1, turn=90)[31, 20] == 200
    assert after(1, blur=3).max() < 100
    assert after(1, noise=9)[30:].std() > 3
    with pytest.raises(LinelensError, match="only pictures can drift"):
        expose(Numbered(), 2, 0, drift=Drift(blur=1))
