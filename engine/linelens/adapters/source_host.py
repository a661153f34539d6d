"""The process of one source: the plugin runs on the main thread, and again whenever it raises."""

import os
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_128_digest

from linelens.adapters.protocol import Answered, Missed, Needs, Sent, Start, Take, Taken, Up
from linelens.base.errors import describe
from linelens.base.log import configure_logging, warn_sparingly
from linelens.base.processes.channel import Channel, serve_parent
from linelens.base.processes.events import RETRY_S, Down
from linelens.base.tuning import tune_for_frames
from linelens.base.validation import validate
from linelens.client.frame import Frame, as_payload
from linelens.journal.reads import open_reader
from linelens.plugin.discovery import Plugins
from linelens.plugin.inspector import Report, error_report
from linelens.plugin.source import STALE_TRIGGER_S
from linelens_contracts import Result

if TYPE_CHECKING:
    from linelens.imaging.image import Image


class HostFeed:
    def __init__(self, channel: Channel, needs: Needs, start: Start) -> None:
        self._journal = open_reader(start.home)
        self.started_at = time.monotonic()
        """When the plugin last began to run."""
        self._channel = channel
        self._needs = needs
        self._sending, self._reading = threading.Lock(), threading.Lock()
        self._numbers = count()
        self._unanswered: dict[int, Future[Result]] = {}
        self._triggers: SimpleQueue[Take] = SimpleQueue()
        self._up: tuple[float | None, float] | None = None
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def capacity(self) -> int:
        return self._needs.capacity

    @property
    def burst(self) -> int:
        return self._needs.capacity * self._needs.depth

    @property
    def suffixes(self) -> frozenset[str]:
        return self._needs.suffixes

    def views(self, recipe: str | None = None) -> frozenset[str]:
        views = self._needs.views
        return views.get(recipe, views[None])

    def ready(self, for_s: float | None = None) -> None:
        now = time.monotonic()
        if self._up is None or self._up[0] != for_s or (for_s and now > self._up[1] + for_s / 8):
            self._up = for_s, now
            self._tell(Up(for_s))

    def send(
        self,
        image: "Image | Mapping[str, Image]",
        marks: Sequence[str] = (),
        *,
        arrived: float | None = None,
        **header: Any,
    ) -> Future[Result]:
        return self._send(image, marks, header, None, arrived)

    def refuse(
        self,
        reason: str,
        summary: str,
        marks: Sequence[str] = (),
        *,
        arrived: float | None = None,
        **header: Any,
    ) -> Future[Result]:
        return self._send(b"", marks, header, error_report(reason, summary), arrived)

    def is_marked(self, mark: str) -> bool:
        with self._reading:
            return self._journal.is_marked(self._digest(mark))

    def next_trigger(self, timeout_s: float) -> Take | None:
        with suppress(Empty):
            trigger = self._triggers.get(timeout=timeout_s)
            return trigger if time.monotonic() < trigger.due_tick else None
        return None

    def answer(self, trigger: Any, image: "Image", encoding: str | None = None) -> None:
        self._tell(Taken(trigger.frame, trigger.view, as_payload(image, encoding)))

    def warn(self, event: str, **fields: object) -> None:
        warn_sparingly(event, "", station=self._needs.station, **fields)

    def down(self, problem: str) -> None:
        self._up = None
        self._tell(Down(problem))

    def _send(
        self,
        image: Any,
        marks: Sequence[str],
        header: dict[str, Any],
        refusal: Report | None,
        arrived: float | None,
    ) -> Future[Result]:
        arrived = time.monotonic() if arrived is None else arrived
        frame = Frame(self._needs.station, image, **{"view": self._needs.view} | header)
        messages = [(each, memoryview(data)) for each, data in frame.messages]
        if self._up is None:
            self.ready()
        number = next(self._numbers)
        self._unanswered[number] = future = Future[Result]()
        future.set_running_or_notify_cancel()
        digests = [self._digest(mark) for mark in marks]
        self._tell(Sent(number, messages, digests, refusal, arrived, arrived < self.started_at))
        return future

    def _digest(self, mark: str) -> bytes:
        return xxh3_128_digest(f"{self._needs.station}/{mark}".encode(errors="surrogatepass"))

    def _tell(self, event: object) -> None:
        with self._sending:
            self._channel.send(event)

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                match self._channel.receive():
                    case Take(frame, _, tick) if time.monotonic() - tick > STALE_TRIGGER_S:
                        self._tell(Missed(frame))
                    case Take() as trigger:
                        self._triggers.put(trigger)
                    case Needs() as needs:
                        self._needs = needs
                    case Answered(number, result) if number in self._unanswered:
                        self._unanswered.pop(number).set_result(Result.model_validate_json(result))


def serve(channel: Channel) -> None:
    configure_logging()
    plugins = Plugins()
    needs, start = channel.receive(), channel.receive()
    kind, feed = plugins.source(start.plugin), HostFeed(channel, needs, start)
    os.chdir(start.folder)
    tune_for_frames()
    while True:
        try:
            feed.started_at = time.monotonic()
            kind(validate(kind.Settings, start.settings)).run(feed)
            break
        except Exception as error:
            feed.down(describe(error))
        time.sleep(RETRY_S)
    while True:  # If it fell silent, it would be taken for frozen and started again.
        feed.down("it has come to its end")
        time.sleep(RETRY_S)


if __name__ == "__main__":
    serve_parent(serve)
