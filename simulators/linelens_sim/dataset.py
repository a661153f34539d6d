"""Renders a scene by seed and index, and writes it as an ordinary dataset."""

import csv
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from filelock import FileLock
from rich.console import Console
from rich.progress import track

from linelens.sdk import LinelensError, Scene, Shot, encode_picture


def render(scene: Scene, seed: int, index: int, bad: bool = False) -> Shot:
    """A frame depends on its seed and index alone, so frames can be made in any order."""
    return scene.render(index, np.random.default_rng([seed, index]), bad)


def write_dataset(scene: Scene, out: Path, count: int, seed: int) -> None:
    """Several seeds may share a folder: file names hold the seed."""

    def write(index: int) -> list[dict[str, str]]:
        shot = render(scene, seed, index)
        folder = out / shot.label
        folder.mkdir(parents=True, exist_ok=True)
        rows = []
        for view, picture in shot.views.items():
            name = ".".join(filter(None, (f"s{seed}-{index:06}", view, "jpg")))
            (folder / name).write_bytes(encode_picture(picture))
            if shot.row:
                rows.append({"file": f"{shot.label}/{name}", **shot.row})
        return rows

    if out.exists() and not out.is_dir():
        raise LinelensError(f"{out} is not a folder")
    console = Console(stderr=True)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        written = threads.map(write, range(count))
        quiet = not console.is_terminal
        shots = track(written, "Rendering", total=count, console=console, disable=quiet)
        rows = [row for shot in shots for row in shot]
    if rows:
        _add_labels(out / "labels.csv", rows)


def _add_labels(path: Path, rows: list[dict[str, str]]) -> None:
    """Under a lock, since other seeds may be rendering into the folder at the same time."""
    with (
        FileLock(path.with_name(".labels.lock")),
        path.open("a+", encoding="utf-8", newline="") as file,
    ):
        file.seek(0)
        by_file = {row["file"]: row for row in (*csv.DictReader(file), *rows)}
        file.truncate(0)
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(by_file[name] for name in sorted(by_file))
