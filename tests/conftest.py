import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

import linelens_sim.mosquitto
from support import LINELENS, PROBE_SITE, ROOT, missing, needs
from support.mosquitto import Mosquitto

# Training gives the same weights again only on one thread, and tests run side by side.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# However a test comes by a Mosquitto, it skips where there is none.
linelens_sim.mosquitto.Mosquitto.find_program = staticmethod(lambda: needs("mosquitto"))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("LINELENS_TEST_DATA") or ROOT.parent / "shared" / "data")
    if not folder.is_dir():
        missing("the data sets in ../shared/data or in LINELENS_TEST_DATA")
    return folder


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as broker:
        yield broker


@pytest.fixture(scope="session", autouse=True)
def probe_plugin():
    """Installs the test plugin for every process that a test starts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(PROBE_SITE))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("LINELENS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def cli():
    def run(*args, **options):
        command = [LINELENS, *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run
