"""Renders a scene by seed and index, and writes it as an ordinary dataset."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from linelens.sdk import LinelensError, Scene, Shot, encode_picture


def render(scene: Scene, seed: int, index: int, bad: bool = False) -> Shot:
    """A frame depends on its seed and index alone, so frames can be made in any order."""
    return scene.render(index, np.random.default_rng([seed, index]), bad)


def write_dataset(scene: Scene, out: Path, count: int, seed: int) -> None:
    """Several seeds may share a folder: file names hold the seed."""

    def write(index: int) -> None:
        shot = render(scene, seed, index)
        folder = out / shot.label
        folder.mkdir(parents=True, exist_ok=True)
        for view, picture in shot.views.items():
            name = ".".join(filter(None, (f"s{seed}-{index:06}", view, "jpg")))
            (folder / name).write_bytes(encode_picture(picture))

    if out.exists() and not out.is_dir():
        raise LinelensError(f"{out} is not a folder")
    console = Console(stderr=True)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        written = threads.map(write, range(count))
        quiet = not console.is_terminal
        for _ in track(written, "Rendering", total=count, console=console, disable=quiet):
            pass
