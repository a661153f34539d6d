"""Whatever comes in is read, or refused with a message. FUZZ=50 tries fifty times as much."""

import copy
import io
import json
import os
import tomllib
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from linelens.config import Config
from linelens.data.grids import decode_grid
from linelens.imaging.pictures import Undecodable, decode_file
from linelens.sdk import LinelensError, NamedFile, read_table, validate
from linelens_contracts import FrameHeader
from linelens_contracts.wire import (
    BadHeader,
    decode_header,
    encode_header,
    join_payload,
    split_payload,
)
from linelens_plugins.assembly_detect.placements import read_placements

fuzz = settings(
    max_examples=100 * int(os.environ.get("FUZZ", "1")), suppress_health_check=list(HealthCheck)
)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PIECES = [
    *(each.encode() for each in ',;\t |"\n\r\0#-.{}[]:=\\²٣\N{MINUS SIGN}'),
    *(b"1e999", b"1e308", b"-1e308", b"nan", b"inf", b"9" * 5000, b"\\ud800", b"\xff", b"\xff" * 4),
    *(b"0", bytes(4), b"null", b"true", b"mil", b"[" * 300),
]
TEXTS = st.text(max_size=8) | st.sampled_from(
    [
        "",
        "\0",
        "a/b",
        "~x",
        "1e999",
        "tcp://*:1",
        "ipc://\0",
        "mqtts://a:b@[",
        "tcp://a:٣",
        "x" * 40,
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)


@st.composite
def damaged(draw, *samples):
    """One of the samples, with a few parts cut out, overwritten or put in."""
    data = bytearray(draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(1, 4))):
        at, piece = (
            draw(st.integers(0, len(data))),
            draw(st.sampled_from(PIECES) | st.binary(max_size=3)),
        )
        data[at : at + draw(st.sampled_from([len(piece), 0, 1, 7, 10_000]))] = piece
    return bytes(data)


HEADER = b"""{"id":"f-1","serial":"SN8","seq":12,"captured_at":"2027-01-02T08:00:00Z",\
"sites":["a"],"encoding":"mono8","width":2,"height":1,"expect":{"label":"r"},"meta":{"lot":7}}"""
HEADERS = st.dictionaries(st.sampled_from([*FrameHeader.model_fields, "expct"]), VALUES, max_size=4)


@fuzz
@given(damaged(HEADER + b"\nab") | HEADERS.map(lambda it: json.dumps({"id": 1} | it).encode()))
def test_a_frame_has_a_header_that_can_be_journalled_or_is_refused_by_name(payload):
    if (raw := split_payload(payload)[0]) is None:
        return
    try:
        header = decode_header(raw)
    except BadHeader as error:
        str(error).encode()
        header = FrameHeader.model_validate({"id": "made-up"} | error.salvaged)
    again, data = split_payload(join_payload(encode_header(header), b"\n{"))
    assert (encode_header(decode_header(again)), data) == (again, b"\n{")


CONFIG = b"""
engine = "e"
mqtt = { url = "mqtts://b", username = "u", password.env = "P", ca_file = "ca", shared = true }
zeromq = { listen = "tcp://*:1", secret_key.file = "k", trusted_network = false }
commands.allow = ["recipe"]
routes.r = { stations = ["a"], sites.a = 2, timeout_s = 1 }
sinks.s.sink = "x"
[stations.a]
deadline_ms = 5
subscribe = ["tcp://a:1", { address = "ipc://b" }]
challenges = ["SN1", { serial = 2, site = "U1" }]
recipe = "r"
regions.u = [1, 2, 3, 4]
inspections.k = { inspector = "probe", expect.x = 1 }
recipes.r.inspections.k.inspector = "probe"
sources.c = { source = "rtsp", settings.url = "rtsp://c" }
"""
TABLE = tomllib.loads(CONFIG.decode())
TABLE |= validate(Config, TABLE).model_dump(mode="json", exclude=set(TABLE), exclude_none=True)


def places(table, path=()):
    for key, value in table.items() if isinstance(table, dict) else enumerate(table):
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from places(value, (*path, key))


def use(table):
    config = validate(Config, table)
    config.mqtt.connection(Path("nowhere")), config.zeromq.client_keys(Path("nowhere"))


@fuzz
@given(st.sampled_from(list(places(TABLE))), VALUES)
def test_any_value_of_any_key_is_taken_or_refused(place, value):
    parent = table = copy.deepcopy(TABLE)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    with suppress(LinelensError):
        use(table)


@fuzz
@given(data=damaged(CONFIG))
def test_a_damaged_configuration_is_taken_or_refused(tmp_path, data):
    (tmp_path / "c.toml").write_bytes(data)
    with suppress(LinelensError):
        use(read_table(tmp_path / "c.toml"))


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


ROWS = [["x/y", 0, 10, 20], [0, 5.5, 5.25, 6], [10, 5, 6, 7], [20, 4, 4.5, 5]]
POINTS = "x;y;E\n" + "".join(f"{x}0;{y}0;5,{x}\n" for x in range(3) for y in range(3))
BOOK = openpyxl.Workbook()
for each in ROWS:
    BOOK.active.append(each)
with zipfile.ZipFile(io.BytesIO(written(BOOK.save))) as archive:
    MEMBERS = {name: archive.read(name) for name in archive.namelist()}
SHEET = "xl/worksheets/sheet1.xml"


def workbook(sheet):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in (MEMBERS | {SHEET: sheet}).items():
            archive.writestr(name, data)
    return file.getvalue()


CELLS = st.sampled_from(["", "", "0", "1", "2", "20", "-3", "1e308", "-1e308", "9,5", "a", "Row 1"])
GRIDS = (
    damaged("\n".join(",".join(map(str, row)) for row in ROWS).encode(), POINTS.encode())
    | st.lists(st.lists(CELLS, max_size=5).map(";".join), max_size=10)
    .map("\n".join)
    .map(str.encode)
    | damaged(written(lambda file: np.save(file, np.arange(12.0).reshape(3, 4) % 5)))
    | damaged(MEMBERS[SHEET]).map(workbook)
)


@fuzz
@given(GRIDS)
def test_a_damaged_grid_is_sound_or_refused(data):
    with suppress(Undecodable):
        grid = decode_grid(data)
        assert grid.values.ndim == 2 and grid.values.size and grid.values.min() >= 0
        assert np.isfinite(grid.values.sum()) and grid.as_picture().size


PICTURE = Image.fromarray(np.arange(192, dtype=np.uint8).reshape(8, 8, 3))
EXIF = b"Exif\0\0II*\0\10\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0\0\0\0\0"
KINDS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")


@fuzz
@given(damaged(*(written(lambda f, k=k: PICTURE.save(f, k, exif=EXIF)) for k in KINDS)))
def test_a_damaged_picture_is_a_picture_or_refused(data):
    with pytest.MonkeyPatch.context() as patch, suppress(Undecodable):
        patch.setattr(
            "linelens.imaging.pictures.MAX_PIXELS", 1_000_000
        )  # Or the test would be slow.
        assert decode_file(data).picture.shape[2] == 3


PLACEMENTS = (
    b'Ref,Val,Package,PosX,PosY,Rot,Side\n"C1","10 nF","C",1.5,-2.5,90,top\nR1,1k,R,3,4,0,bot\n',
    b"## Unit = mm\n# Ref Val Package PosX PosY Rot Side\nC1 10 nF C 1.5 -2.5 90 top\n## End\n",
    b"Units used: mil\n\nDesignator;Layer;Center-X;Center-Y;Rotation\nC1;TopLayer;1,200.5;30;270\n",
    b"C1 1.5 2.5 90 10n C0603\nR1 3 4 R180 1k R0603\n",
)


@fuzz
@given(damaged(*PLACEMENTS))
def test_a_damaged_placement_file_is_read_or_refused(data):
    with suppress(LinelensError):
        assert all(
            0 <= each.rotation_deg <= 360 for each in read_placements(NamedFile("a.mnt", data))
        )
