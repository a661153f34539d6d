"""A frame on the sender's side."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linelens.errors import LinelensError
from linelens.validation import validate
from linelens_contracts import FrameHeader
from linelens_contracts.wire import MAX_PAYLOAD_BYTES, BadHeader, decode_header, encode_header

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Image = bytes | str | os.PathLike[str] | NDArray[Any]

_FAMILIES = {1: "mono", 3: "rgb", 4: "rgba"}


class Frame:
    """A picture for a station, and any fields of the header. An `id` is made up if none is given.

    `image` is a file's path, its bytes, or an array (grey or RGB, unless `encoding` says
    otherwise). For several views, give a mapping of those by view.
    """

    def __init__(self, station: str, image: Image | Mapping[str, Image], **header: Any) -> None:
        header.setdefault("id", os.urandom(12).hex())
        self.station = station
        self.header = validate(FrameHeader, header)
        views = image if isinstance(image, Mapping) else {self.header.view or "": image}
        self.messages = [self._message(view, each) for view, each in views.items()]
        """A header and bytes for each view."""

    def _message(self, view: str, image: Image) -> tuple[bytes, bytes]:
        fields: dict[str, Any] = {"view": view or None}
        if isinstance(image, str | os.PathLike):
            data = Path(image).read_bytes()
        elif isinstance(image, bytes | bytearray | memoryview):
            data = bytes(image)
        else:
            encoding = self.header.encoding or _encoding_of(image)
            fields |= {"encoding": encoding, "height": image.shape[0], "width": image.shape[1]}
            data = image.astype(image.dtype.newbyteorder("<"), copy=False).tobytes()
        if len(data) > MAX_PAYLOAD_BYTES:
            raise LinelensError(f"{self.header.id} is larger than {MAX_PAYLOAD_BYTES:,} bytes")
        header = encode_header(self.header.model_copy(update=fields))
        try:
            decode_header(header)
        except BadHeader as error:
            raise LinelensError(str(error)) from None
        return header, data


def _encoding_of(array: NDArray[Any]) -> str:
    family = _FAMILIES.get(array.shape[2] if array.ndim == 3 else 1)
    if array.ndim not in (2, 3) or not family or array.dtype.name not in ("uint8", "uint16"):
        raise LinelensError(f"a {array.shape} array of {array.dtype} is not an 8 or 16-bit picture")
    return f"{family}{8 * array.itemsize}"
