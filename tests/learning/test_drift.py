from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from linelens.imaging.quality import light_and_focus
from linelens.inspection.jobs import Look
from linelens.learning.drift.watch import RecipeWatch
from linelens.sdk import Finding

LEVELS = {"dark": 40, "grey": 100, "bright": 200}


class Station:
    """Its parts differ greatly in brightness, and its frames by `spread`."""

    def __init__(self, spread):
        self.watch, self.rng, self.spread = RecipeWatch(), np.random.default_rng(0), spread

    def run(self, gains, parts=tuple(LEVELS), doubt=0.01, model="one", scale=1, told=False, **odd):
        """Returns the first frame at which anything has drifted."""
        for number, gain in enumerate(gains):
            part = parts[self.rng.integers(len(parts))]
            light, focus, luck = np.exp(self.rng.normal(0, (self.spread, self.spread / 3, 1)))
            finding = Finding(
                label=odd.get("label", "line" if told else part),
                confidence=max(0, 1 - doubt * luck),
            )
            verdict = SimpleNamespace(
                inspection="kind",
                findings=[finding],
                expect={"text": part} if told else {},
                site=None,
                reason=odd.get("reason", "ok"),
                model=SimpleNamespace(sha256=model),
            )
            look = Look("", LEVELS[part] * gain * light, focus * scale / 4, scale)
            self.watch.add(verdict, [look])
            if self.watch.moved:
                return number
        return None

    def signals(self, model="one"):
        return [each.signal for each in self.watch.drift({"kind": model})]


@pytest.mark.parametrize(("spread", "latest"), [(0.02, 450), (0.3, 850)])
def test_a_fade_is_flagged_and_clears_with_a_new_lamp(spread, latest):
    station = Station(spread)
    assert station.run(np.ones(3000)) is None
    assert 200 < station.run(np.linspace(1, 0.7, 1000)) < latest
    assert station.signals() == ["light"]
    for _ in range(450):
        station.run([1])
    assert not station.watch.moved


def test_a_fade_from_the_first_frame_is_flagged():
    assert Station(0.05).run(np.linspace(1, 0.7, 1000)) < 600


def test_a_slow_fade_does_not_drag_the_baseline_along_even_over_restarts():
    station, saved = Station(0.05), None
    for gains in np.split(np.linspace(1, 0.85, 20_000), 20):
        if station.run(gains) is not None:
            break
        station.watch = RecipeWatch(saved := station.watch.take_changes() or saved)
    assert station.signals() == ["light"]


@pytest.mark.parametrize("told", [False, True], ids=["named", "expected"])
def test_another_mix_of_products_is_no_alarm(told):
    station = Station(0.05)
    for parts in ["dark"], ["dark", "grey"], ["bright"], ["dark"], list(LEVELS):
        assert station.run(np.ones(700), parts, told=told) is None


def test_more_doubt_is_an_alarm_unless_the_model_is_another():
    station = Station(0.05)
    assert station.run(np.ones(600)) is None
    assert station.run(np.ones(600), doubt=0.001) is None
    assert station.run(np.ones(600), doubt=0.08, model="two", scale=2) is None
    assert station.run(np.ones(600), doubt=0.4, model="two", scale=2) < 100
    assert (station.signals("two"), station.signals("three")) == (["confidence"], [])


@pytest.mark.parametrize("reason", ["unfamiliar", "unsure", "no-part"])
def test_a_lamp_that_falls_to_a_quarter_is_darker_though_nothing_is_recognised(reason):
    station = Station(0.05)
    station.run(np.ones(60), ["grey"])
    assert station.watch.learnt == 60
    station.run(np.ones(400), ["grey"])
    assert station.run(np.ones(300), ["grey"], label="new", reason=reason) is None
    assert station.run(np.full(100, 0.25), ["grey"], label="background", reason=reason)
    assert "darker" in station.watch.drift({"kind": "one"})[0].summary


def test_one_black_frame_is_no_alarm():
    assert Station(0.01).run([*np.ones(500), 0, *np.ones(100)]) is None


@pytest.mark.parametrize("kernel", [(5, 5), (9, 1), (1, 9)])
def test_light_and_focus_are_measured_apart(kernel):
    blocks = np.random.default_rng(0).integers(256, size=(15, 20, 3), dtype=np.uint8)
    picture = blocks.repeat(11, 0).repeat(11, 1)
    sharp = np.array(light_and_focus(picture))
    assert light_and_focus(picture // 2) / sharp == pytest.approx([0.5, 1], abs=0.02)
    light, focus = light_and_focus(cv2.blur(picture, kernel)) / sharp
    assert light == pytest.approx(1, abs=0.02)
    assert focus < 0.9
    assert light_and_focus(picture[:1, :1])[1] == 1
