"""The engine's part in learning: it keeps frames, runs shadows and watches for drift."""

from collections.abc import Sequence

from linelens.app.service import Parts, Service
from linelens.base.log import log
from linelens.config import Config
from linelens.learning.archive.archive import FrameArchive
from linelens.learning.drift.drifts import Drifts
from linelens.learning.line import save_line
from linelens.learning.shadows import Shadows
from linelens.stations.frames import Decided


class Learning(Service):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._archive = FrameArchive(parts.home, parts.config.kept, parts.journal.newest)
        self._shadows = Shadows(parts, self._archive.keep_anyway)
        self._drifts = Drifts(parts)

    @property
    def problems(self) -> Sequence[str]:
        return self._shadows.problems

    def configure(self, config: Config) -> None:
        self._archive.config = config.kept
        try:
            save_line(self.parts.home, config)
        except OSError as error:
            log.error("cannot note the stations for retraining", cause=str(error))

    def follow(self, frames: Sequence[Decided]) -> None:
        self._archive.follow(frames)
        self._shadows.follow(frames)
        self._drifts.follow(frames)

    def tick(self, now: float) -> None:
        self._archive.tick(now, self.parts.recorder.problem)
        self._shadows.tick(now)
        self._drifts.tick(now)

    def close(self) -> None:
        self._shadows.close()
        self._archive.close()
