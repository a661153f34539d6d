"""What the tests share."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from linelens.sdk import Bundle, Manifest, encode_picture

ROOT = Path(__file__).parents[2]
PROBE_SITE = Path(__file__).parent / "site"
LINELENS = str(Path(sys.executable).parent / "linelens")


def missing(what):
    """Skip for want of something; where everything is meant to be there, fail."""
    if os.environ.get("LINELENS_NO_SKIPS"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def eventually(check, timeout_s=30):
    """The first true value of `check()`."""
    give_up_at = time.monotonic() + timeout_s
    while not (value := check()):
        assert time.monotonic() < give_up_at, f"still false after {timeout_s} s"
        time.sleep(0.01)
    return value


def png(level=100, size=8):
    return encode_picture(np.full((size, size, 3), level, np.uint8), ".png")


def probe_bundle(folder, label, **manifest):
    folder.mkdir(parents=True)
    (folder / "label.txt").write_text(label)
    return Bundle.seal(folder, Manifest(**{"inspector": "probe"} | manifest))
