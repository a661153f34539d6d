"""The process of one sink. It reads the journal itself, so a backlog costs the engine nothing."""

import os
import time
from typing import Any

from linelens.adapters.protocol import Start, Written
from linelens.base.errors import describe
from linelens.base.processes.channel import Channel, serve_parent
from linelens.base.processes.events import RETRY_S, Down
from linelens.base.validation import validate
from linelens.journal.events import Cursor, Event, ResultEvent
from linelens.journal.reads import Reader, open_reader
from linelens.plugin.discovery import Plugins
from linelens.plugin.sink import Sink
from linelens_contracts import Disposition

_EVENTS_PER_READ = 64


def serve(channel: Channel) -> None:
    start: Start = channel.receive()
    kind, journal = Plugins().sink(start.plugin), open_reader(start.home)
    os.chdir(start.folder)
    after = until = Cursor()
    while True:
        try:
            sink = kind(validate(kind.Settings, start.settings))
            while True:
                if after.reached(until):
                    channel.send(Written(after))
                    after, until = channel.receive()
                if not (events := journal.events(after, _EVENTS_PER_READ, until)):
                    after = until
                for cursor, event in events:
                    _write(sink, journal, event)
                    if not (after := cursor).reached(until):
                        channel.send(Written(after))
        except Exception as error:
            channel.send(Down(describe(error)))
        time.sleep(RETRY_S)


def _write(sink: Sink[Any], journal: Reader, event: Event) -> None:
    """An operator's decision is the frame once more, as it stood after that decision."""
    if event.observed:
        return
    if isinstance(event, ResultEvent):
        sink.write(event.result, event.verdicts)
    elif isinstance(told := event.message, Disposition) and (case := journal.case(event.row or 0)):
        sink.write(told, case.up_to(told.revision).verdicts_now)


if __name__ == "__main__":
    serve_parent(serve)
