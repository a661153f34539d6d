"""A source that takes pictures: one after another, or one for each trigger."""

from __future__ import annotations

import os
import time
from abc import abstractmethod
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from datetime import UTC, datetime
from itertools import count
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, Field

from linelens.plugin.source import Capture, Feed, Source
from linelens_contracts import Result

_CHECK_S = 0.25
# So that a camera can say itself what is wrong, before the engine ends its process.
_GRACE_S = 2


class CameraSettings(BaseModel):
    trigger: bool = False
    """Take a picture only for a `trigger` command."""
    max_fps: float | None = Field(default=None, gt=0)
    """Without triggers, take no more pictures a second than this."""
    timeout_s: float = Field(default=3, gt=0, le=3600)
    """With no new picture for this long, the camera counts as frozen."""


CameraSettingsT = TypeVar("CameraSettingsT", bound=CameraSettings)


class Camera(Source[CameraSettingsT]):
    """Only `name` and `take` are needed. A method that raises has the camera opened afresh."""

    Settings: ClassVar[type[BaseModel]] = CameraSettings

    def open(self) -> None:
        """Connect, and raise unless pictures can be had."""

    @abstractmethod
    def take(self, after: float) -> Capture | None:
        """A new picture, exposed after this `time.monotonic`; None at the end of a recording."""

    def check(self) -> None:
        """Raise if the camera has gone. Called between pictures, so it must be quick."""

    def close(self) -> None:
        """Also called if `open` raised."""

    @classmethod
    def takes_triggers(cls, settings: CameraSettingsT) -> bool:
        return settings.trigger

    def run(self, feed: Feed) -> None:
        try:
            self.open()
            self.serve(feed)
        finally:
            self.close()

    def preview(self) -> Generator[Capture | None, None, None]:
        try:
            self.open()
            while capture := self.take(time.monotonic()):
                yield capture
        finally:
            self.close()

    def serve(self, feed: Feed) -> None:
        """Override it for a camera that decides by itself when to take a picture."""
        (self._serve_triggers if self.settings.trigger else self._run_freely)(feed)

    def _serve_triggers(self, feed: Feed) -> None:
        while True:
            feed.ready(self.settings.timeout_s + _GRACE_S)
            if (trigger := feed.next_trigger(_CHECK_S)) is None:
                self.check()
            elif capture := self.take(trigger.tick):
                feed.answer(trigger, *capture)
            else:
                return

    def _run_freely(self, feed: Feed) -> None:
        """A picture is taken only when a worker is free for it, so none goes stale in a queue."""
        unanswered: set[Future[Result]] = set()
        run, numbers, next_at = os.urandom(4).hex(), count(1), 0.0
        while True:
            feed.ready(self.settings.timeout_s + _GRACE_S)
            if len(unanswered) >= feed.capacity:
                unanswered = wait(unanswered, _CHECK_S, FIRST_COMPLETED).not_done
                self.check()
            elif (early_s := next_at - time.monotonic()) > 0:
                time.sleep(min(early_s, _CHECK_S))
                self.check()
            else:
                next_at = time.monotonic() + 1 / (self.settings.max_fps or float("inf"))
                if (capture := self.take(0)) is None:
                    return
                header: dict[str, Any] = {"id": f"{run}-{next(numbers)}"}
                header["captured_at"] = datetime.now(UTC)
                unanswered.add(feed.send(capture.image, (), encoding=capture.encoding, **header))
