"""Takes copies of a running station's frames, and saves them as a dataset."""

import io
import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import zmq

from linelens.base.errors import LinelensError
from linelens.base.network.curve import Keys
from linelens.bus.zeromq.sockets import open_dealer
from linelens.data.grids import decode_grid
from linelens.imaging.locating import Locator
from linelens.imaging.pictures import Picture, decode_file, decode_raw, encode_picture
from linelens.imaging.regions import Region
from linelens.inspection.jobs import Payload

_ASK_S = 0.5
_NO_ENGINE_S = 10
_SUFFIXES = {
    b"\xff\xd8\xff": ".jpg",
    b"\x89PNG": ".png",
    b"BM": ".bmp",
    b"RIFF": ".webp",
    b"II*": ".tif",
    b"MM\0": ".tif",
    b"PK\3\4": ".xlsx",
    b"\x93NUMPY": ".npy",
}


class Copy(NamedTuple):
    id: str
    recipe: str
    grids: bool
    skipped: int
    """How many frames came too fast to be copied, so far."""
    views: dict[str, Payload]


def copies(
    address: str, keys: Keys | None, topic: str, seconds: float | None
) -> Iterator[Copy | None]:
    """None whenever an engine has begun to send them."""
    started = time.monotonic()
    got, answered = 0, False
    socket, monitor = open_dealer(address, keys)
    with closing(socket), closing(monitor):
        while (now := time.monotonic()) < started + (seconds or np.inf):
            if not answered and now > started + _NO_ENGINE_S:
                break
            if not socket.poll(100, zmq.POLLOUT):
                monitor.redial()
                continue
            socket.send_multipart([topic.encode(), b"%d" % got])
            if not socket.poll(int(1000 * _ASK_S)):
                continue
            first, *parts = socket.recv_multipart()
            if not first.startswith(b"{"):
                raise LinelensError(f"the engine at {address} has another prefix")
            answered, about = True, json.loads(first)
            if "problem" in about:
                raise LinelensError(about["problem"])
            if not about:
                yield None
                continue
            got += 1
            formats = zip(about.pop("views").items(), parts, strict=True)
            yield Copy(**about, views={view: Payload(data, *it) for (view, it), data in formats})
    if not answered:
        cause = f": {monitor.refusal}" if monitor.refusal else ""
        raise LinelensError(f"no engine answers at {address}{cause}")


def as_files(copy: Copy) -> dict[str, tuple[bytes, str]]:
    """By view, the bytes and suffix of a file that reads back as the inspector saw it."""
    return {view: _as_file(payload, copy.grids) for view, payload in copy.views.items()}


def region_as_files(
    copy: Copy, views: tuple[str, ...], region: Region, locator: Locator
) -> dict[str, tuple[bytes, str]]:
    pictures = {view: _decoded(copy.views[view]) for view in views}
    pose = locator.locate(pictures[views[0]])
    return {
        view: (encode_picture(pose.cut(picture, region).picture, ".png"), ".png")
        for view, picture in pictures.items()
    }


def save(folder: Path, frame: str, files: Mapping[str, tuple[bytes, str]]) -> None:
    """Under the frame's id, as far as that can be a file's name. Nothing is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    plain = _plain(frame)
    ends = [(f".{_plain(view)}" if len(files) > 1 else "") + it[1] for view, it in files.items()]
    stem, number = plain, 1
    while any(os.path.lexists(folder / (stem + end)) for end in ends):
        stem = f"{plain}-{(number := number + 1)}"
    for end, (data, _) in zip(ends, files.values(), strict=True):
        with (hidden := folder / f".{os.urandom(8).hex()}").open("xb") as file:
            file.write(data)
        hidden.replace(folder / (stem + end))


def _plain(text: str) -> str:
    """Two of these fit the 255 bytes of a name."""
    return re.sub(r"^-|[^\w-]", "_", text)[:40].encode()[:100].decode(errors="ignore")


def _as_file(payload: Payload, grid: bool) -> tuple[bytes, str]:
    if grid:
        values = decode_grid(*payload).values
        if payload.encoding:
            np.save(saved := io.BytesIO(), values)
            return saved.getvalue(), ".npy"
    else:
        picture = _decoded(payload)
        if payload.encoding:
            return encode_picture(picture, ".png"), ".png"
    data = bytes(payload.data)
    return data, next((it for start, it in _SUFFIXES.items() if data.startswith(start)), ".csv")


def _decoded(payload: Payload) -> Picture:
    data, encoding, width, height = payload
    return (decode_raw(data, encoding, width, height) if encoding else decode_file(data)).picture
