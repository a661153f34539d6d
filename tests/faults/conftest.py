import os

import pytest

from support.line import ProbeLine


@pytest.fixture
def simulated_line_class():
    return ProbeLine


@pytest.fixture
def make_line(tmp_path, mosquitto, simulated_line):
    """Makes a line on Mosquitto, not yet started."""
    return lambda stations: simulated_line(stations, start=False, broker=mosquitto)


@pytest.fixture
def tamper(tmp_path, monkeypatch):
    """Has some code run first in each engine that the test starts."""

    def install(code):
        (folder := tmp_path / "tampering").mkdir()
        (folder / "sitecustomize.py").write_text(
            f"import sys\nif sys.orig_argv[-1] == 'run':\n    exec({code!r})"
        )
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)

    return install
