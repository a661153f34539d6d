"""What the tests share."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

from linelens.sdk import Bundle, Manifest, encode_picture
from linelens_sim.listener import eventually as eventually

ROOT = Path(__file__).parents[2]
PROBE_SITE = Path(__file__).parent / "site"
LINELENS = str(Path(sys.executable).parent / "linelens")


def missing(what):
    """Skip for want of something; where everything is meant to be there, fail."""
    if os.environ.get("LINELENS_NO_SKIPS"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def png(level=100, size=8):
    return encode_picture(np.full((size, size, 3), level, np.uint8), ".png")


def probe_bundle(folder, label, **manifest):
    folder.mkdir(parents=True)
    (folder / "label.txt").write_text(label)
    return Bundle.seal(folder, Manifest(**{"inspector": "probe"} | manifest))
