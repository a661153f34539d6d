"""The paper's CNN beside the fit, on the same maps: one of the seven inner units is tilted.

As in the paper: two convolutions, two poolings and one dense layer; 2,400 maps to learn from and
600 to test on; ten epochs of batches of four. It does not give its widths or its optimiser.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks.exposure_maps import (
    SPLITS,
    Reader,
    clear_of_splits,
    make_maps,
    tilts_seen,
    turn_between,
)
from benchmarks.report import Row
from linelens_sim.scenes.exposure.machine import Machine

LEARNT, TESTED = 2400, 600


def classify(maps, classes):
    """The classes that a network trained on the first maps gives to the last."""
    values = np.array([each.values for each in maps], np.float32)
    values -= values[:LEARNT].mean(0)
    inputs, targets = torch.tensor(values / values.std())[:, None], torch.tensor(classes).long()
    network = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 6 * 6, int(targets.max()) + 1)),
    )
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    for _ in range(10):
        for batch in torch.randperm(LEARNT).split(4):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(inputs[batch]), targets[batch]).backward()
            optimiser.step()
    return network(inputs[LEARNT:]).argmax(1).numpy()


def compare(seed):
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    rng, machine = np.random.default_rng(seed), Machine()
    with tempfile.TemporaryDirectory() as folder:
        reader = Reader.calibrated(machine, rng, Path(folder))

    def case(least_deg):
        maps = make_maps(machine, rng, LEARNT + TESTED, 1, least_deg)
        truths = np.array([tilt for each in maps for tilt in each.tilts.values()])
        fitted = [(each.inclination, each.azimuth) for each in tilts_seen(reader, maps[LEARNT:])]
        return maps, truths.T, np.transpose(fitted)

    def row(what, by_network, by_fit):
        return Row(f"{what}: CNN; fit", f"{np.mean(by_network):.1%}; {np.mean(by_fit):.1%}")

    maps, (_, azimuths), (_, fitted) = case(1)
    true = azimuths[LEARNT:]
    yield row("Quadrant", classify(maps, azimuths // 90) == true // 90, fitted // 90 == true // 90)
    named = classify(maps, azimuths // 15) * 15 + 7.5
    yield row(
        "Azimuth within 15°", turn_between(named, true) <= 15, turn_between(fitted, true) <= 15
    )
    errors = (turn_between(each, true).mean() for each in (named, fitted))
    yield Row("Mean azimuth error: CNN; fit", "; ".join(f"{each:.2f}°" for each in errors))

    maps, (inclinations, _), (fitted, _) = case(0.1)
    ranges = np.digitize(inclinations, SPLITS)
    hits = np.array([classify(maps, ranges), np.digitize(fitted, SPLITS)]) == ranges[LEARNT:]
    yield row("Range of inclination", *hits)
    clear = [clear_of_splits(each) for each in inclinations[LEARNT:]]
    yield row("… 0.05° or more from a split", *hits[:, clear])
