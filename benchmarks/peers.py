"""Peers are installed apart from linelens, and from each other."""

import subprocess
import sys
from pathlib import Path

_ENVIRONMENTS = Path(__file__).parents[1] / "build" / "peers"


def environment(name: str, *packages: str) -> Path:
    """A virtual environment of its own, made on first use."""
    folder = _ENVIRONMENTS / name
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *packages], check=True)
        (folder / "ready").touch()
    return folder
