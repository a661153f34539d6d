"""Goes on from a restored or a copied home, whose original may have got further since."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from linelens.archives.identity import Identity
from linelens.base.log import log
from linelens.config import Config
from linelens.config.service import Service
from linelens.journal.counters import FIRST_N, FIRST_REVISION, FIRST_ROW, LIVE_N, OBSERVED_N
from linelens.journal.pending import PendingWrites
from linelens.journal.recovery.copies import Reach, reach_of
from linelens.journal.recovery.snapshot import LEAP
from linelens.journal.store import Journal
from linelens.stations.recipes.doubt import chosen_in, doubt_recipe

MARK = "restored.json"
# The leap grows with time, so that one backup which is restored twice gives other numbers.
_FRAMES_A_SECOND = 100
_REVISIONS, _REVISIONS_A_SECOND = 1000, 10
_RENEW_EVERY_S = 1


class Restored(BaseModel):
    """What a restore leaves in the home, for the next start."""

    by: str = "a restore"
    what: str = "a backup"
    made_at: float = 0
    replaced: Reach = Reach()


def read_mark(home: Path) -> Restored | None:
    try:
        return Restored.model_validate_json((home / MARK).read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValueError):
        return Restored()


class Resuming(Service):
    """Make it before anything else reads `writes`. Until its commit, each start leaps anew."""

    def __init__(self, home: Path, config: Config, journal: Journal, writes: PendingWrites) -> None:
        self._home, self._identity = home, Identity(home)
        self._journal, self._thread = journal, ThreadPoolExecutor(1)
        self._renewing: Future[None] | None = None
        self._renew_at, self._renewed_for = 0.0, journal.newest
        self._claimed = False
        if mark := read_mark(home):
            cause = f"{mark.what} was restored"
        elif (since := self._identity.copied_since) is not None:
            mark, cause = Restored(by="the engine", made_at=since), "this home is a copy"
        else:
            self._claim()
            return
        own = reach_of(home)
        since = min(max(mark.made_at, own.at) or time.time(), time.time())
        first = _leap(own.joined(mark.replaced), time.time() - since, journal, writes)
        news = f"{cause}, so later results may be lacking, and `n` goes on from {first}"
        for name, station in config.stations.items():
            chosen = chosen_in(mark.replaced.state, name)
            if recipe := doubt_recipe(name, station, writes, since, chosen):
                news += f"; {name} was on {recipe}, and waits to be told its recipe"
        log.warning("going on from an earlier state", cause=news)
        writes.record_change(mark.by, "restore", news)
        writes.once_written(self._claim)

    def tick(self, now: float) -> None:
        if now < self._renew_at or not self._claimed or self._renewed_for == self._journal.newest:
            return
        if self._renewing is None or self._renewing.done():
            self._renew_at, self._renewed_for = now + _RENEW_EVERY_S, self._journal.newest
            self._renewing = self._thread.submit(self._identity.renew)

    def close(self) -> None:
        self._thread.shutdown()
        if self._claimed:
            self._identity.claim()

    def _claim(self) -> None:
        self._claimed = True
        self._identity.claim()
        with suppress(OSError):
            (self._home / MARK).unlink()


def _leap(known: Reach, unseen_s: float, journal: Journal, writes: PendingWrites) -> int:
    """Past all that can have been given out in `unseen_s`. Returns every station's next `n`."""
    frames = LEAP + round(unseen_s * max(_FRAMES_A_SECOND, 2 * known.per_second))
    for name in (FIRST_N, *(it for it in journal.counters if it.startswith((LIVE_N, OBSERVED_N)))):
        writes.set_counter(name, known.n + frames)
    revisions = _REVISIONS + round(unseen_s * _REVISIONS_A_SECOND)
    writes.set_counter(FIRST_REVISION, known.revision + revisions)
    writes.skip_notices(known.notice + frames)
    journal.newest = max(journal.newest, known.row) + frames
    writes.set_counter(FIRST_ROW, journal.newest)
    return known.n + frames + 1
