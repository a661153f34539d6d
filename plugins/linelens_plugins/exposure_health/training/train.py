"""Calibrates on maps of a healthy machine. Run as a module, it writes the shipped model."""

import io
import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter

from linelens import sdk
from linelens.sdk import Bundle, Golden, Grid, LinelensError, Manifest, Outcome
from linelens.training.progress import say
from linelens_plugins.exposure_health import misfit
from linelens_plugins.exposure_health.beam import Beams
from linelens_plugins.exposure_health.calibration import Calibration, Conditions, write_beams
from linelens_plugins.exposure_health.diagnosis import Diagnosis
from linelens_plugins.exposure_health.estimates import estimate_half_angle
from linelens_plugins.exposure_health.evaluation import HEALTHY
from linelens_plugins.exposure_health.inspector import ExposureHealth
from linelens_plugins.exposure_health.maps import Map
from linelens_plugins.exposure_health.module import Module
from linelens_plugins.exposure_health.optics import Optics
from linelens_plugins.exposure_health.settings import ExposureSettings
from linelens_plugins.exposure_health.training import baseline
from linelens_plugins.exposure_health.training.options import TrainOptions
from linelens_plugins.exposure_health.training.vignetting import learn_vignetting

_MAX_DIFFERENCE = 0.04
"""Between one healthy map and the rest. A unit tilted by 0.3° makes as much."""
_LARGE_PATTERN = 0.01
_GOLDEN = "golden/1.npy"


def train(inspector: str, dataset: Path, out: Path, options: TrainOptions) -> Bundle:
    module = Module(**options.model_dump(include=set(Module.model_fields)))
    maps = dict(_read_maps(dataset, module))
    if not maps:
        raise LinelensError(f"{dataset} has no usable map of a healthy machine")
    healthy = as_seen = _mean_map(maps)
    beams = Beams.plausible()
    may_be_shaded = healthy.from_camera if options.vignetting is None else options.vignetting
    if vignetting := learn_vignetting(as_seen, module, beams) if may_be_shaded else []:
        healthy = as_seen.unshaded(vignetting, module)
    optics = Optics(module, beams, shaded=bool(vignetting))
    mean = float(healthy.values.mean())
    if options.mean_mw_cm2 and not healthy.from_camera:
        raise LinelensError("mean_mw_cm2 gives pictures their scale; tables are in mW/cm² already")
    conditions = Conditions(
        module=module,
        from_camera=healthy.from_camera,
        mean=mean,
        mw_cm2_per_count=options.mean_mw_cm2 and options.mean_mw_cm2 / mean,
        vignetting=vignetting,
    )
    calibration, fit = baseline.learn(healthy, optics, conditions)
    if (pattern := float(calibration.pattern.std())) > misfit.FOREIGN or fit.noise > misfit.FOREIGN:
        raise LinelensError(
            f"the maps are {max(pattern, fit.noise):.1%} off the optical model: describe the "
            "module with --set rows, pitch_mm, height_mm, area_mm and half_angle_deg"
        )
    if pattern > _LARGE_PATTERN:
        say(f"a pattern of {pattern:.1%} is not the module's, and is taken as the baseline")
    darkening = 1 - math.exp(sum(vignetting[2:]))
    if vignetting:
        say(f"the camera loses {darkening:.1%} of the light in its corners, which is allowed for")

    diagnosis = Diagnosis(beams, calibration, ExposureSettings())
    grid = Grid(as_seen.values, healthy.x_mm, healthy.y_mm, from_camera=healthy.from_camera)
    report = diagnosis.report(grid)
    if report.outcome is not Outcome.PASS:
        say(f"by the default limits, these maps do not pass: {report.summary}")
    say(f"learnt from {len(maps)} maps")
    calibration.write(out)
    half_angle = estimate_half_angle(fit, optics, calibration.pattern_variances).value
    metrics = {"uniformity": healthy.uniformity, "half_angle_deg": half_angle, "pattern": pattern}
    metrics["vignetting"] = darkening
    return _seal(
        out,
        beams,
        calibration,
        inspector=inspector,
        preprocessing=conditions.model_dump(),
        metrics={key: round(value, 4) for key, value in metrics.items()},
        origin={"maps": len(maps)},
    )


def _read_maps(dataset: Path, module: Module) -> Iterator[tuple[Path, Map]]:
    for split in sdk.split_folders(dataset, "train"):
        named = [each for each in sorted(split.iterdir()) if each.name.casefold() in HEALTHY]
        for example in sdk.find_examples(named or [split], input="grid"):
            file = example.files[""]
            try:
                measured = Map.of(sdk.decode_grid(file.read_bytes()), module)
                if measured.is_coarse(module):
                    raise LinelensError("it has too few readings to show the beam; take 25×25")
                if not measured.values.any():
                    raise LinelensError("every reading is 0")
                yield file, measured
            except (OSError, LinelensError) as error:
                say(f"left out {file}: {error}")


def _mean_map(maps: Mapping[Path, Map]) -> Map:
    first_file, first = next(iter(maps.items()))
    for file, each in maps.items():
        alike = each.values.shape == first.values.shape and each.from_camera == first.from_camera
        if not (
            alike
            and np.allclose(np.r_[each.x_mm, each.y_mm], np.r_[first.x_mm, first.y_mm], atol=0.1)
        ):
            raise LinelensError(f"{file} and {first_file} are not readings of the same cells")
    stack = np.array([each.relative for each in maps.values()])
    differences = np.abs(uniform_filter(stack - np.median(stack, 0), (1, 3, 3))).max((1, 2))
    if differences.max() > _MAX_DIFFERENCE:
        raise LinelensError(
            f"{list(maps)[differences.argmax()]} differs from the other maps by "
            f"{differences.max():.0%}; give only maps of one healthy machine"
        )
    values = np.mean([each.values for each in maps.values()], 0)
    return replace(first, values=values, least=values.min(), most=values.max())


def _seal(out: Path, beams: Beams, calibration: Calibration | None, **manifest: Any) -> Bundle:
    """The golden sample is the model's own map, with its middle unit tilted."""
    diagnosis = Diagnosis(beams, calibration, ExposureSettings())
    module = diagnosis.module
    optics = diagnosis.optics
    state = calibration.prior.mean.copy() if calibration else np.zeros(optics.layout.size)
    state[optics.layout.tilt_x[np.hypot(*module.places_mm.T).argmin()]] = 0.8
    cells = Map.of(Grid(np.ones((25, 25))), module)
    values = 25 * optics.render(state, cells.x_mm, cells.y_mm)[0].reshape(25, 25).clip(0)
    values *= cells.values / diagnosis.measure(Grid(cells.values)).values  # Any vignetting.
    np.save(file := io.BytesIO(), values.astype(np.float32))
    (out / _GOLDEN).parent.mkdir(parents=True)
    (out / _GOLDEN).write_bytes(file.getvalue())
    findings = diagnosis.report(sdk.decode_grid(file.getvalue())).findings[:1]
    write_beams(beams, out)
    golden = [Golden(views={"": _GOLDEN}, findings=findings)]
    return Bundle.seal(out, Manifest(input="grid", golden=golden, **manifest))


if __name__ == "__main__":
    _seal(Path(sys.argv[1]), Beams.plausible(), None, inspector=ExposureHealth.name)
