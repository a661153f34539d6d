"""Files that are too large to hold in memory, on their way from or to a browser."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import StreamingResponse

from linelens.console.link import Denied

_CHUNK = 1 << 20
BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


async def receive(request: Request, path: Path, most_bytes: int) -> None:
    """The body must say its length, so that one which is too large is refused at once."""
    from linelens.archives.archive import require_room

    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Denied("bad-request", "send the file itself, as curl's --data-binary @FILE does")
    if "transfer-encoding" in request.headers:
        raise Denied("bad-request", "give a Content-Length")
    if (size := int(request.headers.get("content-length", 0))) > most_bytes:
        raise Denied("too-large", f"the file is larger than {most_bytes >> 20:,} MB")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        require_room(path.parent, size)
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
    except OSError as error:
        raise Denied("refused", f"cannot keep the file: {error.strerror}") from None


def download(file: IO[bytes], name: str) -> StreamingResponse:
    """Of all that has been written to `file`, which is closed afterwards."""

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(_CHUNK):
                yield chunk

    headers = {
        "content-disposition": f"attachment; filename*=utf-8''{quote(name)}",
        "content-length": str(file.seek(0, 2)),
    }
    return StreamingResponse(chunks(), media_type="application/zip", headers=headers)
