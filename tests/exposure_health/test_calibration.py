"""Training on five healthy maps, and how well the fit then does."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from linelens.sdk import Bundle, LinelensError, NoOptions, Sample, decode_grid
from linelens_plugins.exposure_health.beam import Beams
from linelens_plugins.exposure_health.calibration import read_beams
from linelens_plugins.exposure_health.inspector import ExposureHealth
from linelens_plugins.exposure_health.module import Module
from linelens_plugins.exposure_health.optics import Optics
from linelens_sim.scenes.exposure import as_csv
from linelens_sim.scenes.exposure.beams import BEAMS
from linelens_sim.scenes.exposure.machine import INNER, Faults, Machine, photograph

MACHINE = Machine(BEAMS["flat-top"], tilt_scatter_deg=0.015, gain_scatter=0.007)
DIM_RIM = Faults(gains={unit: 0.8 for unit in range(23) if unit not in INNER})


def healthy_maps(machine, rng):
    return [machine.measure(Faults(), rng) for _ in range(5)]


def seven_tilted(model, machine, rng, count, pattern=1):
    """Errors of inclination and azimuth, and whether the inclination's interval held."""
    inspector = ExposureHealth(Bundle.open(model), ExposureHealth.Settings())
    scores = []
    for _ in range(count):
        tilts = {unit: (rng.uniform(0.1, 1), rng.uniform(0, 360)) for unit in INNER}
        grid = decode_grid(as_csv(machine.measure(Faults(tilts), rng) * pattern))
        (report,) = inspector.inspect([Sample({}, NoOptions(), {"": grid})])
        by_ref = {each.ref: each.measurements for each in report.findings}
        for unit, (inclination, azimuth) in tilts.items():
            said = by_ref[f"U{unit + 1}"]
            turn = abs((said["azimuth_deg"] - azimuth + 180) % 360 - 180)
            held = said["inclination_low_deg"] <= inclination <= said["inclination_high_deg"]
            scores.append((abs(said["inclination_deg"] - inclination), turn, held))
    return np.transpose(scores)


@pytest.mark.parametrize("beam", BEAMS)
def test_seven_tilts_are_measured_whatever_the_beam(calibrate, rng, beam):
    machine = replace(MACHINE, beam=BEAMS[beam])
    errors, turns, _ = seven_tilted(calibrate(healthy_maps(machine, rng)), machine, rng, 10)
    assert errors.mean() < 0.03
    assert np.mean(turns < 15) >= 0.97


def test_intervals_hold_the_truth_as_often_as_they_say(rng):
    machines = [replace(MACHINE, beam=beam, seed=seed) for seed, beam in enumerate(BEAMS.values())]
    held = [seven_tilted(ExposureHealth.shipped_model, each, rng, 12)[2] for each in machines]
    assert 0.9 <= np.mean(held) <= 0.99


def test_a_fixed_pattern_becomes_the_baseline(calibrate, diagnose, rng):
    y, x = np.mgrid[72:-73:-6, -72:73:6]
    pattern = 1 + 0.008 * np.sin(x / 4 + y / 9)
    model = calibrate([each * pattern for each in healthy_maps(MACHINE, rng)])
    healthy = MACHINE.measure(Faults(), rng) * pattern
    assert (diagnose(healthy).reason, diagnose(healthy, model).reason) == ("unexplained", "ok")
    errors, _, held = seven_tilted(model, MACHINE, rng, 10, pattern)
    assert errors.mean() < 0.03
    assert held.mean() >= 0.9


def test_ageing_and_a_wider_beam_show_against_the_calibration(calibrate, diagnose, rng):
    model = calibrate(healthy_maps(MACHINE, rng))
    aged = diagnose(MACHINE.measure(Faults(ageing=0.97), rng), model)
    assert aged.outcome == "pass"
    assert aged.measurements["relative_level"] == pytest.approx(0.97, abs=0.002)
    assert diagnose(MACHINE.measure(Faults(widening=1.15), rng), model).reason == "not-collimated"


def test_a_fault_in_every_map_is_told_and_not_learnt_away(calibrate, diagnose, rng, capsys):
    maps = [MACHINE.measure(Faults({11: (0.4, 0)}), rng) for _ in range(6)]
    model = calibrate(maps[:5])
    assert "U12 (x 0, y 0 mm) is tilted" in capsys.readouterr().err
    assert diagnose(maps[5], model).reason == "tilted-unit"


@pytest.mark.parametrize(
    "stranger, message",
    [({"faults": Faults({11: (1, 0)})}, "5.csv differs"), ({"cells": (20, 20)}, "the same cells")],
)
def test_a_map_unlike_the_others_is_named(calibrate, rng, stranger, message):
    odd = MACHINE.measure(**{"faults": Faults(), "rng": rng} | stranger)
    with pytest.raises(LinelensError, match=message):
        calibrate([*healthy_maps(MACHINE, rng), odd])


def test_unusable_maps_are_named_and_left_out(calibrate, rng, capsys):
    with pytest.raises(LinelensError, match="no usable map"):
        calibrate([b"1,2,3\n4,x,6\n7,8,9\n", MACHINE.measure(Faults(), rng, cells=(5, 5))])
    told = capsys.readouterr().err
    assert "0.csv: cell B2" in told
    assert "1.csv: it has too few readings" in told


def test_a_model_keeps_its_module(calibrate, diagnose, rng):
    machine = replace(MACHINE, pitch_mm=50)
    model = calibrate(healthy_maps(machine, rng), pitch_mm="50")
    assert diagnose(machine.measure(Faults(), rng), model).outcome == "pass"
    with pytest.raises(LinelensError, match="pitch_mm: the model was calibrated with 50"):
        diagnose(machine.measure(Faults(), rng), model, pitch_mm=51.4)


def test_a_meter_reading_gives_pictures_their_scale(calibrate, diagnose, rng):
    def picture(ageing=1):
        counts = 8 * MACHINE.measure(Faults(ageing=ageing), rng, 0.01, (100, 100))
        return cv2.imencode(".png", counts.round().astype(np.uint8))[1].tobytes()

    model = calibrate([picture() for _ in range(3)], mean_mw_cm2=24)
    assert diagnose(picture(), model).measurements["mean_mw_cm2"] == pytest.approx(24, abs=0.05)
    assert diagnose(picture(0.8), model).reason == "low-irradiance"
    deeper = cv2.imdecode(np.frombuffer(picture(0.8), np.uint8), 0).astype(np.uint16) * 16
    assert diagnose(cv2.imencode(".png", deeper)[1].tobytes(), model).reason == "no-scale"


def test_the_shipped_beams_are_those_that_training_uses():
    shipped, made = read_beams(Bundle.open(ExposureHealth.shipped_model)), Beams.plausible()
    assert np.allclose(shipped.usual, made.usual)
    assert np.allclose(shipped.shapes @ shipped.shapes.T, made.shapes @ made.shapes.T, atol=1e-7)


def test_the_derivatives_are_those_of_the_map(rng):
    optics = Optics(Module(), Beams.plausible())
    cells = np.linspace(-70, 70, 12), np.linspace(70, -70, 11)
    state = rng.normal(0, 0.01, optics.layout.size)
    _, jacobian = optics.render(state, *cells)
    for nudge, derivative in zip(np.eye(len(state)) * 0.01, jacobian, strict=True):
        change = optics.render(state + nudge, *cells)[0] - optics.render(state - nudge, *cells)[0]
        assert np.allclose(change / 0.02, derivative, atol=0.03 * np.abs(derivative).max() + 3e-5)


def pictures(rng, faults=None, corner_deg=20, count=3):
    light = MACHINE.irradiance(faults or Faults(), (50, 50))
    return [photograph(light, corner_deg, rng, 0.05) for _ in range(count)]


def test_a_lens_s_vignetting_is_learnt_and_hides_no_fault(calibrate, diagnose, rng, capsys):
    model = calibrate(pictures(rng), mean_mw_cm2=24)
    assert "the camera loses 2" in capsys.readouterr().err
    assert Bundle.open(model).manifest.metrics["vignetting"] == pytest.approx(0.22, abs=0.03)
    assert diagnose(pictures(rng)[0], model).outcome == "pass"
    tilted = diagnose(pictures(rng, Faults({7: (0.5, 120)}))[0], model)
    assert (tilted.reason, tilted.findings[0].ref) == ("tilted-unit", "U8")
    assert tilted.findings[0].measurements["inclination_deg"] == pytest.approx(0.5, abs=0.05)
    assert diagnose(pictures(rng, DIM_RIM)[0], model).outcome == "fail"
    assert diagnose(MACHINE.measure(Faults(), rng), model).outcome == "pass"


@pytest.mark.parametrize("corner_deg", [0, 20])
def test_dim_outer_units_are_not_taken_for_vignetting(calibrate, diagnose, rng, corner_deg):
    model = calibrate(pictures(rng, DIM_RIM, corner_deg), mean_mw_cm2=24)
    assert diagnose(pictures(rng, DIM_RIM, corner_deg)[0], model).outcome != "pass"


@pytest.mark.parametrize(("options", "outcome"), [({}, "fail"), ({"vignetting": True}, "pass")])
def test_a_table_is_unshaded_only_if_a_camera_made_it(calibrate, diagnose, rng, options, outcome):
    y, x = np.mgrid[72:-73:-6, -72:73:6]
    maps = [each * (1 - 0.13 * (x * x + y * y) / 106**2) for each in healthy_maps(MACHINE, rng)]
    assert diagnose(maps[0], calibrate(maps[1:], **options)).outcome == outcome
