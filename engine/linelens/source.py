"""What brings frames from a piece of equipment, and what it is given to do that with."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, ClassVar, Generic, Protocol

from pydantic import BaseModel

from linelens.inspector import NoOptions, SettingsT
from linelens_contracts import Result


class Feed(Protocol):
    """A source's way into its station. Any thread may use it."""

    def ready(self) -> None:
        """Say that the equipment works. Until then the station is not ready."""

    def send(
        self, header: Mapping[str, Any], data: bytes | memoryview, mark: str | None = None
    ) -> Future[Result]:
        """Hand over one frame message. `mark` is journalled together with its verdicts."""

    def is_marked(self, mark: str) -> bool:
        """Whether a message with this mark was decided, in this run or an earlier one."""


class Source(ABC, Generic[SettingsT]):
    """Runs in a process of its own, in the configuration's folder."""

    name: ClassVar[str]
    Settings: ClassVar[type[BaseModel]] = NoOptions

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @abstractmethod
    def run(self, feed: Feed) -> None:
        """Send frames for ever. If it raises, the status shows why, and it is started again."""
