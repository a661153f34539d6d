"""Runs an engine as a process: alone on its home, and until a signal comes."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from linelens.app.engine import Engine
from linelens.app.first_ports import with_free_ports
from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.base.tuning import use_one_heap
from linelens.config import Config, make_config, read_config
from linelens.config.clients import CONFIG_NAME
from linelens.inspection.plans import Planner
from linelens.learning.line import read_line
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.stations.pending_config import check_config


def starting_config(named: Path | None, home: Path) -> Config:
    """With no file, it has no stations, and they are set up in the console."""
    path = (named or Path(CONFIG_NAME)).absolute()
    missing = named is None and not os.path.lexists(path)
    config = make_config({}, path) if missing else read_config(named or Path(CONFIG_NAME))
    if not config.stations and (last := _last_line(home)):
        if last == path and not missing:
            raise LinelensError(
                f"{path} has lost its stations. Put them back, or delete it to set up anew"
            )
        if missing and last.exists():
            raise LinelensError(
                f"there is no {CONFIG_NAME} here, and the home {home} last ran with {last}. Name "
                f"that file, or make an empty {CONFIG_NAME} here to set up anew"
            )
    return config


def _last_line(home: Path) -> Path | None:
    """A line that is started in the wrong folder must not come up with nothing to inspect."""
    with suppress(LinelensError):
        if (last := read_line(home).config).stations:
            return last.path
    return None


def run_engine(config: Config, home: Path) -> None:
    """Run until SIGINT or SIGTERM, then finish what was accepted."""
    use_one_heap()
    home, plugins = home.absolute(), Plugins()
    config = with_free_ports(config, home)
    pending = check_config(Planner(config, plugins, Registry(home)))
    config.note_revision()
    for problem in plugins.problems():
        log.warning(problem)
    with ExitStack() as resources:
        engine = Engine(pending, home, resources)
        _on_stop_signal(engine.ask_to_stop)
        engine.run()
    if engine.restarting:  # As the same process, so that a service manager sees no end.
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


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
