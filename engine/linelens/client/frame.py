"""A frame on the sender's side."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linelens.base.errors import LinelensError
from linelens.base.processes.shared_memory import shared_copy
from linelens.base.validation import validate
from linelens.inspection.jobs import Payload
from linelens_contracts import FrameHeader
from linelens_contracts.wire import MAX_PAYLOAD_BYTES, BadHeader, decode_header, encode_header

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from linelens.imaging.image import Image

_FAMILIES = {1: "mono", 3: "rgb", 4: "rgba"}
WORTH_SHARING_BYTES = 256 * 1024


class Frame:
    """A picture for a station, and any fields of the header. An `id` is made up if none is given.

    `image` is a file's path, its bytes, or an array (grey or RGB, unless `encoding` says
    otherwise). For several views, give a mapping of those by view.
    """

    def __init__(self, station: str, image: Image | Mapping[str, Image], **header: Any) -> None:
        # In order of time, which keeps the journal's indexes quick.
        header.setdefault("id", f"{time.time_ns() // 1_000_000:011x}{os.urandom(7).hex()[1:]}")
        self.station = station
        self.header = validate(FrameHeader, header)
        views = image if isinstance(image, Mapping) else {self.header.view or "": image}
        self.messages = [self._message(view, each) for view, each in views.items()]
        """A header and bytes for each view."""

    def __getstate__(self) -> dict[str, Any]:
        """A view of shared memory does not pickle."""
        return vars(self) | {"messages": [(header, bytes(data)) for header, data in self.messages]}

    def _message(self, view: str, image: Image) -> tuple[bytes, bytes | memoryview]:
        data, encoding, width, height = as_payload(image, self.header.encoding)
        fields: dict[str, Any] = {"view": view or None}
        if width is not None:
            fields |= {"encoding": encoding, "width": width, "height": height}
        if len(data) > MAX_PAYLOAD_BYTES:
            raise LinelensError(f"{self.header.id} is larger than {MAX_PAYLOAD_BYTES:,} bytes")
        header = encode_header(self.header.model_copy(update=fields))
        try:
            decode_header(header)
        except BadHeader as error:
            raise LinelensError(str(error)) from None
        return header, _snapshot(data)


def _snapshot(data: bytes | memoryview) -> bytes | memoryview:
    """The caller may change its array at once. An engine on this machine reads this one copy."""
    if isinstance(data, bytes) or len(data) < WORTH_SHARING_BYTES:
        return bytes(data)
    return shared_copy(data) or bytes(data)


def as_payload(image: Image, encoding: str | None = None) -> Payload:
    """An array's pixels are not copied, if they lie in order."""
    if isinstance(image, str | os.PathLike):
        return Payload(Path(image).read_bytes())
    if isinstance(image, bytes | bytearray | memoryview):
        if isinstance(image, bytes) or not (memoryview(image).c_contiguous and len(image)):
            return Payload(bytes(image))
        return Payload(memoryview(image).cast("B"))
    encoding = encoding or _encoding_of(image)
    pixels = image.astype(image.dtype.newbyteorder("<"), copy=False).ravel()
    return Payload(pixels.view("u1").data, encoding, image.shape[1], image.shape[0])


def _encoding_of(array: NDArray[Any]) -> str:
    family = _FAMILIES.get(array.shape[2] if array.ndim == 3 else 1)
    if array.ndim not in (2, 3) or not family or array.dtype.name not in ("uint8", "uint16"):
        raise LinelensError(f"a {array.shape} array of {array.dtype} is not an 8 or 16-bit picture")
    return f"{family}{8 * array.itemsize}"
