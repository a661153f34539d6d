"""What brings frames from a piece of equipment, and what it is given to do that with."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol

from pydantic import BaseModel

from linelens.plugin.inspector import NoOptions, SettingsT
from linelens_contracts import Result

if TYPE_CHECKING:
    from linelens.imaging.image import Image

STALE_TRIGGER_S = 1.0
"""A trigger that is older when it reaches its source is refused."""


class Capture(NamedTuple):
    image: Image
    encoding: str | None = None
    """The GenICam pixel format of an array that is not grey or RGB."""


class Trigger(Protocol):
    @property
    def tick(self) -> float:
        """When the engine got it, by `time.monotonic`."""


class Feed(Protocol):
    """A source's way into its station. Any thread may use it."""

    @property
    def capacity(self) -> int:
        """With no more frames than this unanswered, none waits behind another of them."""

    @property
    def burst(self) -> int:
        """So many keep the workers busy, and are still decided well within the deadline."""

    @property
    def suffixes(self) -> frozenset[str]:
        """Of the files that the station's inspectors take, such as `.png`."""

    def views(self, recipe: str | None = None) -> frozenset[str]:
        """The named views that a frame needs under a recipe, or under the one in force."""

    def ready(self, for_s: float | None = None) -> None:
        """Say that the equipment works. Unless that is said again within `for_s`, it has frozen."""

    def send(
        self,
        image: Image | Mapping[str, Image],
        marks: Sequence[str] = (),
        *,
        arrived: float | None = None,
        **header: Any,
    ) -> Future[Result]:
        """Send a frame as `linelens.client.Frame` takes it. `marks` are journalled with its
        verdicts, and a source that gives some must send the frame again until they are.

        For one that has waited, `arrived` is when it came, by `time.monotonic`. It is judged by
        the recipe of that time, and changes nothing over if that was before `run` began.
        """

    def refuse(
        self,
        reason: str,
        summary: str,
        marks: Sequence[str] = (),
        *,
        arrived: float | None = None,
        **header: Any,
    ) -> Future[Result]:
        """Give an `error` verdict to a frame that came, but cannot be sent."""

    def is_marked(self, mark: str) -> bool:
        """Whether a frame with this mark was decided at this station, in any run."""

    def next_trigger(self, timeout_s: float) -> Trigger | None: ...

    def answer(self, trigger: Trigger, image: Image, encoding: str | None = None) -> None: ...

    def warn(self, event: str, **fields: object) -> None:
        """Write to the engine's log, at most once in a while for each `event`."""


class Source(ABC, Generic[SettingsT]):
    """Runs in a process of its own, in the configuration's folder."""

    name: ClassVar[str]
    Settings: ClassVar[type[BaseModel]] = NoOptions

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @classmethod
    def takes_triggers(cls, settings: SettingsT) -> bool:
        return False

    @classmethod
    def discover(cls, settings: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
        """The equipment that is connected: by a name for people, the settings that choose it.

        The console offers these. `settings` are those that have been filled in so far.
        """
        return {}

    def preview(self) -> Generator[Capture | None, None, None]:
        """Live pictures for the console, with None while there is no new one. Nothing may be
        acknowledged or used up. Without this, it shows pictures only once it is live."""
        yield None

    @abstractmethod
    def run(self, feed: Feed) -> None:
        """Send frames for ever. If it raises, the status shows why, and it is started again."""
