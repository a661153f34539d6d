"""What the benchmarks of char-ocr share."""

import subprocess
import sys
from pathlib import Path

import cv2

from linelens.home import home_folder
from linelens.offline import FileInspector
from linelens.plugins import Plugins
from linelens.registry import Registry
from linelens.steps import find_model, make_step

_ENVIRONMENTS = Path(__file__).parents[1] / "build" / "peers"


def environment(name: str, *packages: str) -> Path:
    """A virtual environment of its own, made on first use."""
    folder = _ENVIRONMENTS / name
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *packages], check=True)
        (folder / "ready").touch()
    return folder


def files_inspector() -> FileInspector:
    """The shipped model, as `linelens inspect` runs it, on one thread."""
    cv2.setNumThreads(1)

    kind = Plugins().inspector("char-ocr")
    model = find_model(kind, None, Registry(home_folder()))
    return FileInspector(make_step(kind.name, kind, model, identify=True), kind)


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / max(total, 1):.1%})"
