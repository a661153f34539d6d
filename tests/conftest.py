import os
import subprocess

import pytest
from hypothesis import settings

from support import LINELENS, PROBE_SITE, ROOT, missing
from support.mosquitto import PROGRAM, Mosquitto

# Training gives the same weights again only on one thread, and tests run side by side.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        missing("../shared/data")
    return folder


@pytest.fixture
def mosquitto(tmp_path):
    if not PROGRAM:
        missing("Mosquitto")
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
