import pytest

from support.line import ONE_STATION, ProbeLine


@pytest.fixture
def simulated_line_class():
    return ProbeLine


@pytest.fixture
def make_line(tmp_path, mosquitto, simulated_line):
    """Makes a line on Mosquitto, not yet started."""
    return lambda stations=ONE_STATION, folder="line": simulated_line(
        stations, start=False, folder=tmp_path / folder, broker=mosquitto
    )
