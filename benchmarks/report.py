"""What every benchmark shares."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
LINELENS = str(Path(sys.executable).parent / "linelens")


class Row(NamedTuple):
    what: str
    measured: str

    def __str__(self) -> str:
        return f"| {self.what} | {self.measured} |"


def share_row(what: str, share: float) -> Row:
    return Row(what, f"{100 * share:.4g}%")


def listed(outcomes: Counter[str]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()))


@cache
def scratch() -> Path:
    """A folder for this run, which is also the home of `linelens`."""
    folder = Path(tempfile.mkdtemp(prefix="linelens-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def linelens(*arguments: object) -> str:
    """What the command prints."""
    environment = os.environ | {"LINELENS_HOME": str(scratch())}
    command = [LINELENS, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode > 1 or not done.stdout:  # `inspect` exits with 1 for a fail or a review.
        raise RuntimeError(done.stderr)
    return done.stdout
