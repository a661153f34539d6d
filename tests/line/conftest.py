from contextlib import ExitStack

import pytest

from support.line import ONE_STATION, Line


@pytest.fixture
def make_line(tmp_path, mosquitto):
    """Makes a line on Mosquitto, not yet started."""
    with ExitStack() as stack:
        yield lambda stations=ONE_STATION, folder="line": Line(
            tmp_path / folder, stack, stations, mosquitto
        )
