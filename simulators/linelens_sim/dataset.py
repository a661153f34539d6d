"""Renders a scene by seed and index, and writes it as an ordinary dataset."""

import csv
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock
from rich.console import Console
from rich.progress import track

from linelens.sdk import LinelensError, Scene, Shot


def render(scene: Scene, seed: int, index: int, bad: bool = False) -> Shot:
    """A frame depends on its seed and index alone, so frames can be made in any order."""
    return scene.render(index, np.random.default_rng([seed, index]), bad)


def choose(count: int, seed: int, share: float) -> list[bool]:
    """True at just that share of the places."""
    order = np.random.default_rng(seed).permutation(count)
    return [bool(place < round(count * share)) for place in order]


def write_dataset(
    scene: Scene, out: Path, count: int, seed: int, bad_share: float | None = None
) -> None:
    """Several seeds may share a folder: file names hold the seed."""
    share = getattr(scene, "bad_share", 0) if bad_share is None else bad_share
    bad = choose(count, seed, share)

    def write(index: int) -> dict[str, Shot]:
        shot = render(scene, seed, index, bad[index])
        (out / shot.label).mkdir(parents=True, exist_ok=True)
        written = {}
        for view, data in shot.encoded().items():
            name = ".".join(filter(None, (f"s{seed}-{index:06}", view))) + shot.suffix
            path = Path(shot.label, name)
            (out / path).write_bytes(data)
            written[path.as_posix()] = replace(shot, views={}, files={})
        return written

    if out.exists() and not out.is_dir():
        raise LinelensError(f"{out} is not a folder")
    console = Console(stderr=True)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        written = threads.map(write, range(count))
        quiet = not console.is_terminal
        frames = track(written, "Rendering", total=count, console=console, disable=quiet)
        shots = {name: shot for frame in frames for name, shot in frame.items()}
    # Other seeds may be rendering into the folder at the same time.
    with FileLock(out / ".labels.lock"):
        if rows := [{"file": name, **shot.row} for name, shot in shots.items() if shot.row]:
            _add_labels(out / "labels.csv", rows)
        if describe := getattr(scene, "describe", None):
            describe(out, {name: shot.truth for name, shot in shots.items()})


def _add_labels(path: Path, rows: list[dict[str, str]]) -> None:
    with path.open("a+", encoding="utf-8", newline="") as file:
        file.seek(0)
        by_file = {row["file"]: row for row in (*csv.DictReader(file), *rows)}
        file.truncate(0)
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(by_file[name] for name in sorted(by_file))
