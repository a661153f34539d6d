"""exposure-health on simulated maps of 25×25 cells, with 0.2% noise."""

import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.exposure_maps import (
    SPLITS,
    Reader,
    clear_of_splits,
    make_maps,
    tilts_seen,
    turn_between,
)
from benchmarks.report import Row
from linelens.sdk import LinelensError
from linelens_sim.scenes.exposure.beams import BEAMS
from linelens_sim.scenes.exposure.machine import Faults, Machine

SEED = 31416
MAPS_A_CASE = 25


def machines():
    """Every beam, with identical units and with scattered ones, with and without obliquity."""
    for seed, (name, scatter, obliquity) in enumerate(product(BEAMS, (0, 1), (3, 0)), SEED):
        machine = Machine(BEAMS[name], obliquity=obliquity, seed=seed)
        yield name, replace(machine, tilt_scatter_deg=0.015 * scatter, gain_scatter=0.007 * scatter)


def share(what, hits):
    found = np.mean(hits)
    return Row(what, f"{found:.1%} of {len(hits)}")


def accuracy(calibrated):
    rng = np.random.default_rng(SEED)
    lone, ranged, seven, by_beam, passes, alarms = [], [], [], {}, [], []
    for name, machine in machines():
        with tempfile.TemporaryDirectory() as folder:
            reader = Reader.calibrated(machine, rng, Path(folder)) if calibrated else Reader()
        lone += tilts_seen(reader, make_maps(machine, rng, MAPS_A_CASE, 1, least_deg=1))
        ranged += tilts_seen(reader, make_maps(machine, rng, MAPS_A_CASE, 1))
        seven += (seen := tilts_seen(reader, make_maps(machine, rng, MAPS_A_CASE, 7)))
        by_beam.setdefault(name, []).extend(seen)
        for each in make_maps(machine, rng, MAPS_A_CASE, 0):
            report = reader.report(each.file)
            alarms.append(report.reason not in ("ok", "not-uniform"))
            if each.uniformity >= 0.9:
                passes.append(report.outcome == "pass")

    same_quadrant = [each.azimuth // 90 == each.true_azimuth // 90 for each in lone]
    yield share("One unit at 1°: quadrant", same_quadrant)
    clear = [turn_between(each.true_azimuth % 90, 45) < 43 for each in lone]
    yield share("… for azimuths 2° or more from an axis", np.compress(clear, same_quadrant))
    yield share("One unit at 1°: azimuth within 15°", [each.turn <= 15 for each in lone])
    yield Row("… mean azimuth error", f"{np.nanmean([each.turn for each in lone]):.2f}°")
    right_range = [
        np.digitize(each.inclination, SPLITS) == np.digitize(each.true_inclination, SPLITS)
        and each.determined
        for each in ranged
        if clear_of_splits(each.true_inclination)
    ]
    yield share("One unit at 0.1° to 1°: range", right_range)
    yield share("All seven: determined", [each.determined for each in seven])
    error = np.nanmean([each.error for each in seven])
    yield Row("All seven: mean inclination error", f"{error:.4f}°")
    yield share("All seven: azimuth within 15°", [each.turn <= 15 for each in seven])
    yield share("Healthy maps of 90% uniformity or more: pass", passes)
    yield Row("Healthy maps with any other complaint", f"{sum(alarms)} of {len(alarms)}")
    for figure in ("inclination", "azimuth", "gain"):
        held = [each.holds[figure] for each in ranged + seven if each.determined]
        yield share(f"95% intervals that hold the {figure}", held)
    for name, seen in by_beam.items():
        error = np.nanmean([each.error for each in seen])
        held = np.mean([each.holds["inclination"] for each in seen if each.determined])
        yield Row(f"All seven, {name} beam: error; intervals", f"{error:.4f}°; {held:.1%}")


def vignetting():
    """Pictures through lenses that lose 0%, 6%, 22% and 44% of the light in their corners."""
    rng = np.random.default_rng(SEED)
    for corner_deg, learnt in ((0, True), (10, True), (20, True), (30, True), (20, False)):
        lens = corner_deg, 0.05
        seven, passes, errors, refused = [], [], [], 0
        for _, machine in list(machines())[2::4]:
            options = {"mean_mw_cm2": machine.irradiance(Faults()).mean(), "vignetting": learnt}
            try:
                with tempfile.TemporaryDirectory() as folder:
                    reader = Reader.calibrated(machine, rng, Path(folder), lens, **options)
            except LinelensError:
                refused += 1
                continue
            seven += tilts_seen(reader, make_maps(machine, rng, 8, 7, lens=lens))
            for each in make_maps(machine, rng, 8, 0, lens=lens):
                report = reader.report(each.file)
                errors.append(report.measurements["uniformity"] - each.uniformity)
                passes += [report.outcome == "pass"] if each.uniformity > 0.9 else []
        known = [each for each in seven if each.determined]
        measured = f"{refused} calibrations refused; {sum(passes)} of {len(passes)} healthy pass"
        measured += f"; uniformity off by {min(errors):+.1%} to {max(errors):+.1%}"
        measured += f"; {len(known)} of {len(seven)} tilts measured"
        if known:
            held = np.mean([each.holds["inclination"] for each in known])
            measured += f", {np.mean([each.error for each in known]):.3f}° off, {held:.1%} held"
        yield Row(f"A corner at {lens[0]}°, vignetting={learnt}", measured)


def speed():
    """From the bytes of a CSV file to the report, in processor time."""
    rng, machine = np.random.default_rng(SEED), Machine(BEAMS["tails"], gain_scatter=0.005)
    with tempfile.TemporaryDirectory() as folder:
        readers = {"calibrated": Reader.calibrated(machine, rng, Path(folder)), "shipped": Reader()}
    for (name, reader), tilted in product(readers.items(), (0, 1, 7)):
        times_ms = []
        for each in make_maps(machine, rng, 100, tilted):
            started = time.thread_time()
            reader.report(each.file)
            times_ms.append((time.thread_time() - started) * 1000)
        median, slow = np.percentile(times_ms, (50, 95))
        what = f"Time a map, {name}, {tilted} tilted: median; 95th percentile"
        yield Row(what, f"{median:.1f} ms; {slow:.1f} ms")


def paper():
    from benchmarks.exposure_paper import compare

    return compare(SEED)


def sections():
    return {
        "exposure-calibrated": lambda: accuracy(calibrated=True),
        "exposure-shipped": lambda: accuracy(calibrated=False),
        "exposure-vignetting": vignetting,
        "exposure-speed": speed,
        "exposure-paper": paper,
    }
