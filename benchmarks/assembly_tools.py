"""What the benchmarks of assembly-detect share."""

import json
import os
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import cv2

from benchmarks.report import LINELENS
from linelens.plugin.inspector import Report
from linelens.testing.inspectors import Bench, as_job
from linelens_plugins.assembly_detect.inspector import AssemblyDetect

NAME = AssemblyDetect.name


def command(home: Path, *arguments: object) -> str:
    """`linelens`, on one thread."""
    settings = {"LINELENS_HOME": str(home), "OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    words = [LINELENS, *map(str, arguments)]
    return subprocess.run(
        words, env=os.environ | settings, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def train(home: Path, dataset: Path, *options: str) -> tuple[Path, float]:
    """The bundle of the model `m` in a new home, and the processor's seconds that it took."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command(home, "train", NAME, dataset, "--name", "m", *(f"--set={each}" for each in options))
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return next(home.rglob("manifest.json")).parent, seconds


def evaluate(home: Path, dataset: Path, *options: str) -> dict[str, Any]:
    return json.loads(command(home, "eval", NAME, dataset, "--json", *options))


def simulate(folder: Path, seeds: range, count: int) -> Path:
    for seed in seeds:
        command(folder, "simulate", NAME, "--out", folder, "--count", count, "--seed", seed)
    return folder


def inspector(model: Path | None = None) -> Callable[..., Report]:
    """From a picture or a file's bytes, and an expectation, to a report."""
    cv2.setNumThreads(1)
    bench = Bench(AssemblyDetect, model, None, None)
    return lambda content, expect=None: bench.run([as_job({"": content}, expect)])[0]


def milliseconds(*runs: Callable[[], object], rounds: int) -> list[float]:
    """The median time on the processor of each, taken in turns after a round to warm up."""
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds + 1):
        for run, own in zip(runs, times, strict=True):
            started = time.process_time()
            run()
            own.append(time.process_time() - started)
    return [1000 * median(own[1:]) for own in times]
