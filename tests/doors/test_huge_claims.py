"""Small files that claim to be huge, decoded by a process with little memory and processor time."""

import io
import json
import re
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import openpyxl
from PIL import Image

SIDE = 16_000  # Past the limit, within what every format can say, and below OpenCV's own limit.
CAPPED = """
import json, pathlib, resource, sys, time
import openpyxl, psutil
from linelens.data.grids import decode_grid
from linelens.imaging.pictures import Undecodable, decode_file

room = psutil.Process().memory_info().vms + (150 << 20)
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.*")):
    decode = decode_grid if path.suffix in (".csv", ".npy", ".xlsx") else decode_file
    started = time.process_time()
    try:
        decode(path.read_bytes())
    except Undecodable as error:
        took = round(time.process_time() - started, 4)
        print(json.dumps([path.name, error.reason, took, str(error)]), flush=True)
"""


def saved(kind, **options):
    Image.new("RGB", (16, 16)).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def patched(data, at, layout, *values):
    struct.pack_into(layout, changed := bytearray(data), at, *values)
    return bytes(changed)


def jpeg(**options):
    data = saved("JPEG", **options)
    return patched(data, re.search(rb"\xff[\xc0\xc2]\0\x11", data).start() + 5, ">HH", SIDE, SIDE)


def png():
    data = patched(saved("PNG"), 16, ">II", SIDE, SIDE)
    return patched(data, 29, ">I", zlib.crc32(data[12:29]))


def tiff(*tags):
    """RGB, deflated. `tags` come first, and may repeat a later one."""
    usual = [(256, 16), (257, 16), (258, 8), (259, 8), (262, 2), (277, 3)]
    placed = [(324, 8), (325, 8)] if 322 in dict(tags) else [(273, 8), (279, 8)]
    entries = sorted([*tags, *usual, *placed], key=lambda entry: entry[0])
    table = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in entries)
    return b"II*\0" + struct.pack("<I8xH", 16, len(entries)) + table + bytes(4)


def webp_with_canvas():
    data = saved("WEBP", exif=b"Exif\0\0II*\0\10\0\0\0\0\0")
    return data[:24] + (SIDE - 1).to_bytes(3, "little") * 2 + data[30:]


def npy(shape, dtype="<f8"):
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue() + bytes(64)


def xlsx(rows, before="", sheets=1):
    book = openpyxl.Workbook()
    for _ in range(sheets - 1):
        book.create_sheet()
    book.save(plain := io.BytesIO())
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'{before}<worksheet xmlns="{space}"><sheetData>{rows}</sheetData></worksheet>'
    source = zipfile.ZipFile(plain)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, sheet if "worksheets/" in name else source.read(name))
    return packed.getvalue()


def claims():
    lossless_size = (SIDE - 1) | (SIDE - 1) << 14
    entity = f'<!DOCTYPE worksheet [<!ENTITY a "{"1" * 250}">]>'
    return {
        "baseline.jpg": jpeg(),
        "progressive.jpg": jpeg(progressive=True),
        "exif.jpg": jpeg(exif=b"Exif\0\0II*\0\10\0\0\0\0\0"),
        "plain.png": png(),
        "plain.bmp": patched(saved("BMP"), 18, "<ii", SIDE, SIDE),
        "top-down.bmp": patched(saved("BMP"), 18, "<ii", SIDE, -SIDE),
        "plain.tif": patched(patched(tiff(), 26, "<I", SIDE), 38, "<I", SIDE),
        "two-sizes.tif": tiff((256, SIDE), (257, SIDE)),
        "tiles.tif": tiff((322, SIDE), (323, SIDE)),
        "lossy.webp": patched(saved("WEBP"), 26, "<HH", SIDE, SIDE),
        "lossless.webp": patched(saved("WEBP", lossless=True), 21, "<I", lossless_size),
        "canvas.webp": webp_with_canvas(),
        "wide.npy": npy((SIDE, SIDE)),
        "wide.csv": b"1," * SIDE + b"\n1" * SIDE,
        "far-cell.xlsx": xlsx('<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'),
        "far-blanks.xlsx": xlsx('<row><c r="XFD1"/></row>' * 90_000),
        "many-sheets.xlsx": xlsx('<row r="99000"><c><v>1</v></c></row>', sheets=300),
        "unpacks.xlsx": xlsx(" " * (40 << 20)),
        "entities.xlsx": xlsx(f"<row><c><v>{'&a;' * 1_000_000}</v></c></row>", entity),
    }


def test_each_is_too_large_without_being_unpacked(tmp_path):
    for name, data in (files := claims()).items():
        assert len(data) < 200_000
        (tmp_path / name).write_bytes(data)
    done = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)
    print(done.stdout, done.stderr)  # With `pytest -s`: each file's processor time.
    reasons = {name: reason for name, reason, *_ in map(json.loads, done.stdout.splitlines())}
    assert reasons == dict.fromkeys(files, "too-large")
