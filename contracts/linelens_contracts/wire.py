"""How a frame travels: a JSON header and bytes, in one MQTT payload or three ZeroMQ parts."""

import json
import re
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from linelens_contracts.frame import FrameHeader

MAX_HEADER_BYTES = 64 * 1024
MAX_HEADER_DEPTH = 32
MAX_HEADER_KEYS = 256
"""At its top level, where each unknown one is compared with those that matter."""
MAX_PAYLOAD_BYTES = 250 * 1024 * 1024

_BOM = b"\xef\xbb\xbf"
_HEADER_START = re.compile(rb"(\xef\xbb\xbf)?\s{0,64}\{")
_TEXT_THEN_IMAGE = re.compile(rb"[ -~\r]{0,4096}\n(\xff\xd8\xff|\x89PNG|II\*\0|MM\0\*|RIFF)")
_MAX_TEXT = 256
_STRING = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(
    rf'"(?P<key>id|serial|site)"\s*+:\s*+(?P<value>{_STRING}|\d++(?=\s*[,}}]))'
    rf"|{_STRING}?|[][{{}}]",
    re.DOTALL,
)
_NESTING = {"{": 1, "[": 1, "}": -1, "]": -1}
_validate = FrameHeader.__pydantic_validator__.validate_python
_KNOWN_KEYS = frozenset(FrameHeader.model_fields)
# Unknown keys are ignored, but ignoring a misspelling of these could pass a wrong part.
_DECIDING_KEYS = ("expect", "recipe")


class BadHeader(ValueError):
    """`salvaged` holds the fields that were sound, so that the error can name its frame."""

    def __init__(self, problem: str, salvaged: dict[str, Any] | None = None) -> None:
        super().__init__(problem)
        self.salvaged = salvaged or {}


def encode_header(header: FrameHeader) -> bytes:
    return header.model_dump_json(exclude_defaults=True).encode()


def decode_object(raw: bytes, what: str) -> dict[str, Any]:
    """A sender's JSON object, within the limits of a header."""
    if len(raw) > MAX_HEADER_BYTES:
        raise BadHeader(f"the {what} is longer than {MAX_HEADER_BYTES} bytes", _salvage(raw))
    try:
        fields = from_json(raw.removeprefix(_BOM).rstrip(b"\0"), allow_inf_nan=False)
    except ValueError as error:
        raise BadHeader(f"the {what} is not one line of JSON: {error}", _salvage(raw)) from None
    if not isinstance(fields, dict):
        raise BadHeader(f"the {what} is not a JSON object")
    if len(fields) > MAX_HEADER_KEYS:
        raise BadHeader(f"the {what} has more than {MAX_HEADER_KEYS} keys", _salvage(raw))
    if raw.count(b"{") + raw.count(b"[") > MAX_HEADER_DEPTH and _depth(fields) > MAX_HEADER_DEPTH:
        raise BadHeader(f"the {what} nests deeper than {MAX_HEADER_DEPTH}", _salvage(raw))
    return fields


def decode_header(raw: bytes) -> FrameHeader:
    fields = decode_object(raw, "header")
    try:
        header: FrameHeader = _validate(fields)
    except ValidationError as error:
        faults = {str(fault["loc"][0]): fault["msg"] for fault in error.errors()}
        problem = "; ".join(f"{key}: {message}" for key, message in faults.items())
        sound = {key: value for key, value in fields.items() if key not in faults}
        # A serial that is only too long, as from a padded buffer, still names its board.
        names = {key: value for key, value in _salvage(raw).items() if key != "id"}
        raise BadHeader(problem, names | sound) from None
    for key in () if _KNOWN_KEYS.issuperset(fields) else fields.keys() - _KNOWN_KEYS:
        if meant := get_close_matches(key.lower()[:7], _DECIDING_KEYS, n=1, cutoff=0.8):
            raise BadHeader(f"unknown key {key!r}; did you mean {meant[0]!r}?", fields)
    return header


def join_payload(header: bytes, data: bytes | memoryview) -> bytes:
    return b"".join((header, b"\n", data))


def split_payload(payload: bytes | bytearray) -> tuple[bytes | None, memoryview]:
    """An MQTT payload's header and bytes. A bare file has no header."""
    whole = memoryview(payload)
    if not (_HEADER_START.match(payload) or _TEXT_THEN_IMAGE.match(payload)):
        return None, whole
    end = payload.find(b"\n", 0, MAX_HEADER_BYTES + 1)
    if end < 0:
        end = MAX_HEADER_BYTES + 1
    return bytes(whole[:end]), whole[end + 1 :]


def _salvage(raw: bytes) -> dict[str, Any]:
    """Which frame and board an unreadable header is of, so that its error counts against them."""
    found: dict[str, Any] = {}
    depth = 0
    for token in _TOKEN.finditer(raw[: MAX_HEADER_BYTES + 1].decode(errors="replace")):
        depth += _NESTING.get(token[0], 0)
        if depth == 1 and (value := token["value"]):
            with suppress(ValueError):
                # Not strict, since a scanner's CR may stand in it unescaped.
                text = value if value.isdigit() else json.loads(value, strict=False)
                found[token["key"]] = text.encode(errors="replace").decode()[:_MAX_TEXT]
    return {key: value for key, value in found.items() if value}


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
