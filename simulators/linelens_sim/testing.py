"""Pytest fixtures for a simulated line. Installing linelens makes them available to any test.

Every pytest run imports this module, so the simulator is imported only by the fixtures.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from linelens_sim.line import SimulatedLine
    from linelens_sim.mosquitto import Mosquitto


@pytest.fixture
def simulated_line(
    tmp_path: Path, simulated_line_class: type[SimulatedLine]
) -> Iterator[Callable[..., SimulatedLine]]:
    """Call it with a configuration for a running `SimulatedLine`, which ends with the test."""
    numbers = count(1)
    with ExitStack() as stack:

        def make(
            config: str | Path, *, start: bool = True, folder: Path | None = None, **options: Any
        ) -> SimulatedLine:
            folder = folder or tmp_path / f"line-{next(numbers)}"
            line = simulated_line_class(folder, config, **options)
            stack.callback(lambda: print(line.engine.log))  # pytest shows it if the test fails.
            stack.callback(line.close)
            return line.start() if start else line

        yield make


@pytest.fixture
def simulated_line_class() -> type[SimulatedLine]:
    """Override it to have `simulated_line` make a subclass with helpers of your own."""
    from linelens_sim.line import SimulatedLine

    return SimulatedLine


@pytest.fixture
def mosquitto_broker(tmp_path: Path) -> Iterator[Mosquitto]:
    """A running Mosquitto, for `simulated_line(..., broker=mosquitto_broker)`."""
    from linelens_sim.mosquitto import Mosquitto

    with Mosquitto(tmp_path / "mosquitto-broker") as broker:
        yield broker
