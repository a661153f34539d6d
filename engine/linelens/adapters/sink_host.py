"""The process of one sink. It reads the journal itself, so a backlog costs the engine nothing."""

import os
import time
from collections.abc import Iterator
from typing import Any

from linelens.adapters.protocol import RETRY_S, Down, Start, Write, Written
from linelens.base.errors import describe
from linelens.base.processes.channel import Channel, serve_parent
from linelens.base.validation import validate
from linelens.journal.opening import connect
from linelens.journal.reads import Reader
from linelens.plugin.discovery import Plugins
from linelens.plugin.sink import Sink
from linelens_contracts import Result, Verdict

_ENTRIES_PER_READ = 64


def serve(channel: Channel) -> None:
    start: Start = channel.receive()
    kind, database = Plugins().sink(start.plugin), connect(start.home, writing=False)
    assert database is not None
    journal = Reader(database)
    os.chdir(start.folder)
    rows = Write(0, 0)
    while True:
        try:
            sink = kind(validate(kind.Settings, start.settings))
            while True:
                if rows.after >= rows.until:
                    channel.send(Written(rows.after))
                    rows = channel.receive()
                for row in _write_some(sink, journal, rows):
                    rows = rows._replace(after=row)
                    if row < rows.until:
                        channel.send(Written(row))
        except Exception as error:
            channel.send(Down(describe(error)))
        time.sleep(RETRY_S)


def _write_some(sink: Sink[Any], journal: Reader, rows: Write) -> Iterator[int]:
    """Yields each row once the sink has it."""
    most = min(rows.until - rows.after, _ENTRIES_PER_READ)
    entries = journal.entries_after(rows.after, most)
    for row, entry in entries:
        if not entry.observed:
            verdicts = [Verdict.model_validate_json(body) for _, body in entry.verdicts]
            sink.write(Result.model_validate_json(entry.result), verdicts)
        yield row
    if not entries:
        yield rows.until


if __name__ == "__main__":
    serve_parent(serve)
