"""Makes the small picture that is kept of a passed frame."""

import time

from linelens.inspection.jobs import Payload
from linelens.learning.archive.kept import Kept

_LONGEST_SIDE = 800
_SMALL_ALREADY_BYTES = 60_000
_SHARE_OF_A_CORE, _SAVED_UP_S = 0.1, 10
_WEIGHT_WITH_NO_SERIAL = 5


class Allowance:
    """The processor time that small pictures may take. A flood of frames must not slow the line.

    One thread may ask while another spends.
    """

    def __init__(self) -> None:
        self._repaid_at = 0.0

    def covers(self, has_serial: bool) -> bool:
        """Half of it is only for frames with a serial, which someone may look up."""
        owed_s = (self._repaid_at - time.monotonic()) * _SHARE_OF_A_CORE
        return owed_s < _SAVED_UP_S * (1 if has_serial else 0.5)

    def spend(self, seconds: float, has_serial: bool) -> None:
        seconds *= 1 if has_serial else _WEIGHT_WITH_NO_SERIAL
        self._repaid_at = max(self._repaid_at, time.monotonic()) + seconds / _SHARE_OF_A_CORE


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
