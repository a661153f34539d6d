"""Sorts the repeats, gaps and bad headers out of what the sources deliver, and admits the rest."""

import os
import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress

from linelens.base.errors import suggest
from linelens.base.log import warn_sparingly
from linelens.inspection.steps import ONLY_VIEW
from linelens.inspection.verdicts import make_result
from linelens.plugin.inspector import Report, error_report
from linelens.stations.base64_frames import base64_refusal
from linelens.stations.decisions import UNAVAILABLE
from linelens.stations.delivery import Delivery, message_digest
from linelens.stations.recorder import Recorder
from linelens.stations.station import Station
from linelens_contracts import FrameHeader, Outcome
from linelens_contracts.wire import MAX_PAYLOAD_BYTES, BadHeader, decode_header

_ID_BYTES = 40
_TOO_LARGE = error_report("too-large", f"the frame is larger than {MAX_PAYLOAD_BYTES:,} bytes")


class Intake:
    def __init__(self, stations: Mapping[str, Station], recorder: Recorder) -> None:
        self._stations = stations
        self._recorder = recorder

    def accept(self, delivery: Delivery) -> None:
        now = time.monotonic()
        header, refusal = _read_header(delivery)
        if not header.encoding:  # Raw pixels may spell anything.
            refusal = base64_refusal(delivery.header or b"", delivery.data, not refusal) or refusal
        if (station := self._stations.get(delivery.station)) is None:
            self._unknown_station(delivery, header)
            return
        fingerprint = _fingerprint(delivery, header if refusal is None else None)
        # Each bare file gets an id of its own, so it is a repeat only if the broker repeats it.
        can_repeat = delivery.header is not None or delivery.redelivered
        try:
            if can_repeat and self._recorder.answer_repeat(fingerprint, delivery, station.plan):
                return
        except sqlite3.Error:  # It may have a verdict already, and must not get a second.
            refusal = UNAVAILABLE
        # One that sends again has no gaps, only delays.
        if header.seq is not None and not delivery.comes_again:
            self._follow_sequence(station, header, header.seq, now)
        if not refusal and len(delivery.data) > MAX_PAYLOAD_BYTES:
            refusal = _TOO_LARGE
        if refusal := refusal or delivery.refusal:
            frame = station.refuse(header, refusal, now, delivery.sent)
        elif self._is_surplus_view(station, header, delivery, now):
            return
        else:
            frame = station.admit(header, delivery, now)
        self._recorder.track(frame, fingerprint, delivery)

    def _is_surplus_view(
        self, station: Station, header: FrameHeader, delivery: Delivery, now: float
    ) -> bool:
        """A view that no inspection uses must not open a second frame under the same id."""
        if (frame := station.completed_without(header, now)) is None:
            return False
        if frame.plan.views == {ONLY_VIEW}:  # Dropping it would leave a picture unseen.
            event = "each view is inspected as a frame of its own; set `view` in the inspections"
            warn_sparingly(event, station.name, station=station.name, frame=header.id)
            return False
        if delivery.reply_to and not frame.will_answer(delivery.reply_to):
            with suppress(sqlite3.Error):  # Then its sender sends again.
                return self._recorder.answer_repeat(frame.fingerprints[0], delivery, frame.plan)
        return True

    def _follow_sequence(self, station: Station, header: FrameHeader, seq: int, now: float) -> None:
        last = self._recorder.advance_sequence(station.name, header.sender or "", seq)
        if last is None or seq <= last + 1:
            return
        first, final, missed = last + 1, seq - 1, seq - last - 1
        sender = f" from {header.sender}" if header.sender else ""
        summary = f"{missed} frames{sender} never arrived: seq {first} to {final}"
        report = error_report("missed", summary, count=missed, first_seq=first, last_seq=final)
        gap = FrameHeader(id=f"missed-{first}-{final}", simulated=header.simulated)
        station.refuse(gap, report, now)

    def _unknown_station(self, delivery: Delivery, header: FrameHeader) -> None:
        name = delivery.station[:100]
        hint = suggest(name, self._stations)
        warn_sparingly("a frame for an unknown station", name, station=name, hint=hint)
        if delivery.reply_to:  # Or it would send again for ever.
            result = make_result(header.id, header.serial, 0, Outcome.ERROR, "unknown-station")
            delivery.reply_to.reply(result.to_json())


def _read_header(delivery: Delivery) -> tuple[FrameHeader, Report | None]:
    if delivery.header is None:
        return FrameHeader(id=_made_up_id()), None
    try:
        return decode_header(delivery.header), None
    except BadHeader as error:
        header = FrameHeader.model_validate({"id": _made_up_id()} | error.salvaged)
        return header, error_report("bad-header", str(error))


def _made_up_id() -> str:
    return f"auto-{os.urandom(8).hex()}"


def _fingerprint(delivery: Delivery, read: FrameHeader | None) -> bytes:
    """It starts with the id, so that frames which count up share a page of the journal's index."""
    header = b"%d" % delivery.packet_id if delivery.header is None else delivery.header
    parts = delivery.data, *delivery.marks
    digest = delivery.digest or message_digest(delivery.station, header, *parts)
    return (read.id.encode()[:_ID_BYTES] if read and delivery.header else b"") + digest
