"""Peers are installed apart from linelens, and from each other."""

import subprocess
import sys
from pathlib import Path

_ENVIRONMENTS = Path(__file__).parents[1] / "build" / "peers"
# An old pip finds no versions for MLServer's dependencies.
_UV = sys.executable, "-m", "uv", "--quiet", "--no-config"


def environment(name: str, *packages: str) -> Path:
    """A virtual environment of its own, made on first use."""
    folder = _ENVIRONMENTS / name
    if not (folder / "ready").exists():
        subprocess.run([*_UV, "venv", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run([*_UV, "pip", "install", "--python", folder, *packages], check=True)
        (folder / "ready").touch()
    return folder
