"""Makes the small picture that is kept of a passed frame."""

import time

from linelens.inspection.jobs import Payload
from linelens.learning.archive.kept import Kept

_LONGEST_SIDE = 800
_SMALL_ALREADY_BYTES = 60_000
_SHARE_OF_A_CORE, _SAVED_UP_S = 0.1, 10
_WEIGHT_WITH_NO_SERIAL = 5
# Once it is spent. Else each crumb that is repaid would have a whole flood queued, to keep one.
_REST_S = 1


class Allowance:
    """The processor time that small pictures may take. A flood of frames must not slow the line.

    One thread may ask while another spends.
    """

    def __init__(self) -> None:
        self._repaid_at = 0.0
        self._rest_until = {True: 0.0, False: 0.0}
        """For frames with a serial, and with none."""

    @property
    def is_repaid(self) -> bool:
        return time.monotonic() >= self._repaid_at

    def covers(self, has_serial: bool) -> bool:
        """Half of it is only for frames with a serial, which someone may look up."""
        if (now := time.monotonic()) < self._rest_until[has_serial]:
            return False
        owed_s = (self._repaid_at - now) * _SHARE_OF_A_CORE
        return owed_s < _SAVED_UP_S * (1 if has_serial else 0.5)

    def spend(self, seconds: float, has_serial: bool) -> None:
        seconds *= 1 if has_serial else _WEIGHT_WITH_NO_SERIAL
        now = time.monotonic()
        self._repaid_at = max(self._repaid_at, now) + seconds / _SHARE_OF_A_CORE
        if not self.covers(has_serial):
            self._rest_until[has_serial] = now + _REST_S


def shrunk(kept: Kept) -> Kept:
    small = {view: _shrunk(payload) for view, payload in kept.views.items()}
    return kept._replace(
        views={view: payload for view, (payload, _) in small.items()},
        scales={view: scale for view, (_, scale) in small.items()},
    )


def _shrunk(payload: Payload) -> tuple[Payload, float]:
    if len(payload.data) <= _SMALL_ALREADY_BYTES:
        return payload, 1

    import simplejpeg

    from linelens.imaging.quality import resize

    decoded = payload.decoded(_LONGEST_SIDE // 2)
    picture, scale = decoded.picture, decoded.scale
    rows, columns = picture.shape[:2]
    if (shrink := max(rows, columns) / _LONGEST_SIDE) > 1:
        picture = resize(picture, max(round(columns / shrink), 1), max(round(rows / shrink), 1))
    jpeg = simplejpeg.encode_jpeg(picture.copy(), quality=75, colorsubsampling="420")
    return Payload(jpeg), scale * columns / picture.shape[1]
