"""Runs an engine as a process: alone on its home, and until a signal comes."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from linelens.app.engine import Engine
from linelens.base.log import log
from linelens.base.tuning import use_one_heap
from linelens.config import Config
from linelens.inspection.plans import Planner
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.stations.pending_config import check_config


def run_engine(config: Config, home: Path) -> None:
    """Run until SIGINT or SIGTERM, then finish what was accepted."""
    use_one_heap()
    home, plugins = home.absolute(), Plugins()
    pending = check_config(Planner(config, plugins, Registry(home)))
    for problem in plugins.problems():
        log.warning(problem)
    with ExitStack() as resources:
        engine = Engine(pending, home, resources)
        _on_stop_signal(engine.ask_to_stop)
        engine.run()


def _on_stop_signal(stop: Callable[[], None]) -> None:
    """A later signal ends the process at once. Not one straight after: wrappers send two."""
    first_at: float | None = None

    def handle(number: int, _: object) -> None:
        nonlocal first_at
        if first_at is None:
            first_at = time.monotonic()
            stop()
        elif time.monotonic() - first_at > 1:
            os._exit(128 + number)

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
