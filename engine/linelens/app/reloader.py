"""Notices that the configuration, or a file that it names, was edited, and applies it whole."""

import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from linelens.base.errors import LinelensError, describe
from linelens.base.log import log
from linelens.base.loop import Loop
from linelens.base.named_files import file_stamp
from linelens.config import Config, read_config
from linelens.config.service import Service
from linelens.inspection.plans import Planner
from linelens.plugin.discovery import Plugins
from linelens.stations.pending_config import PendingConfig, check_config
from linelens.stations.stations import Stations

# A file must stand still this long: half of one can be valid, and lack an inspection.
_LOOK_S = 0.4
# And this long if it is the start of the file in force, as a copy is that has got stuck.
_CUT_OFF_S = 5
_NEED_A_RESTART = ("engine", "mqtt", "zeromq", "console", "workers")


class ConfigReloader(Service):
    """Files are watched and read on a thread, since that can take longer than a deadline."""

    def __init__(
        self,
        first: PendingConfig,
        stations: Stations,
        loop: Loop,
        apply: Callable[[PendingConfig], None],
    ) -> None:
        self.problem: str | None = None
        self._first = first
        self._stations = stations
        self._loop = loop
        self._apply = apply
        self._reserved = _reserved_workers(first.config)
        self._refused = False
        self._stop = threading.Event()

    @property
    def problems(self) -> list[str]:
        return [self.problem] if self.problem else []

    def start(self) -> None:
        if path := self._first.config.path:
            threading.Thread(target=self._watch, args=(path,), daemon=True).start()

    def close(self) -> None:
        self._stop.set()

    def tick(self, now: float) -> None:
        if (pending := self._stations.pending) is None or self._stop.is_set():
            return
        try:
            if refusal := self._stations.refusal:
                raise LinelensError(refusal)
            if self._stations.is_warm:
                self._apply(pending)
                log.info("applied the edited configuration")
        except LinelensError as error:
            self._refuse(str(error))

    def _watch(self, path: Path) -> None:
        planner = self._first.planner
        read = self._first.config.stamps | planner.shelf.stamps
        models, before = _model_stamps(planner), None
        whole, changed_at = _text_of(path), 0.0
        while not self._stop.wait(_LOOK_S):
            now = {file: file_stamp(file) for file in read}
            # What was refused for want of a model is tried again when the registry changes.
            due = now != read or (self._refused and _model_stamps(planner) != models)
            if now != before:
                changed_at = time.monotonic()
            elif due:
                text = _text_of(path)
                if _is_cut_off(text, whole) and time.monotonic() < changed_at + _CUT_OFF_S:
                    continue
                models = _model_stamps(planner)
                try:
                    config, unmet = self._as_far_as_possible(read_config(path))
                    config.note_revision()
                    if self._stations.by_name and not config.stations:
                        raise LinelensError(f"{path}: stations: this key is needed")
                    planner = Planner(config, Plugins(), planner.registry)
                    models = _model_stamps(planner)
                    then = partial(self._consider, check_config(planner), unmet)
                    whole = text
                except Exception as error:
                    then = partial(self._refuse, describe(error))
                read = {file: now.get(file, it) for file, it in planner.shelf.stamps.items()}
                read[path] = now[path]
                if all(file_stamp(file) == stamp for file, stamp in read.items()):
                    self._loop.hand_over(then)
            before = now

    def _as_far_as_possible(self, edited: Config) -> tuple[Config, list[str]]:
        """`edited`, but for the keys that cannot change while the engine runs; and those keys."""
        first = self._first.config
        keys = [key for key in _NEED_A_RESTART if getattr(edited, key) != getattr(first, key)]
        return edited.model_copy(update={key: getattr(first, key) for key in keys}), keys

    def _consider(self, pending: PendingConfig, unmet: list[str]) -> None:
        if self._stop.is_set():
            return
        wanted = _reserved_workers(pending.config)
        self._reserved = wanted | {
            k: v for k, v in self._reserved.items() if k in self._stations.by_name
        }
        unmet += [
            f"stations.{k}.reserved_workers" for k in wanted if wanted[k] != self._reserved[k]
        ]
        self.problem = f"restart to apply the edit of {', '.join(unmet)}" if unmet else None
        self._refused = False
        self._stations.prepare(pending)

    def _refuse(self, cause: str) -> None:
        self._stations.discard()
        self._refused = True
        self.problem = f"the edited configuration was refused, and changes nothing: {cause}"
        log.error("refused the edited configuration", cause=cause)


def _text_of(path: Path) -> bytes:
    try:
        return path.read_bytes().rstrip()
    except OSError:  # Reading it as a configuration says why.
        return b""


def _is_cut_off(text: bytes, whole: bytes) -> bool:
    return 0 < len(text) < len(whole) and whole.startswith(text)


def _reserved_workers(config: Config) -> dict[str, int]:
    return {name: station.reserved_workers for name, station in config.stations.items()}


def _model_stamps(planner: Planner) -> list[object]:
    stations = planner.config.stations.items()
    return [planner.stamp(name, recipe) for name, each in stations for recipe in each.all_recipes]
