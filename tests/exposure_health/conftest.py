import numpy as np
import pytest

from linelens.testing import run_inspector
from linelens_plugins.exposure_health.inspector import ExposureHealth
from linelens_sim.scenes.exposure import as_csv


@pytest.fixture
def rng():
    return np.random.default_rng(6)


@pytest.fixture(scope="session")
def diagnose():
    def run(content, model=None, **settings):
        file = content if isinstance(content, bytes) else as_csv(content)
        return run_inspector(ExposureHealth, file, settings=settings, model=model)

    return run


@pytest.fixture
def calibrate(tmp_path):
    def run(maps, **options):
        for folder in ("maps", "model"):
            (tmp_path / folder).mkdir()
        for index, each in enumerate(maps):
            file = each if isinstance(each, bytes) else as_csv(each)
            (tmp_path / "maps" / f"{index}.csv").write_bytes(file)
        return ExposureHealth.train(tmp_path / "maps", tmp_path / "model", options).folder

    return run
