"""Image files and raw pixels to RGB, the one way that training, `inspect` and `run` share."""

import io
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin, UnidentifiedImageError

from linelens.base.errors import LinelensError, suggest

Picture = NDArray[np.uint8]
"""Height × width × 3, RGB."""
Pixels = NDArray[np.uint8 | np.uint16]
"""The same, at the depth that was sent."""

MAX_PIXELS = 150_000_000
DEPTHS = (8, 10, 12, 14, 16)

_FILE_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
# Many USB cameras leave a few bytes of padding before a marker. Many bytes mean damage.
_HARMLESS_JPEG_WARNING = re.compile(
    r"\b\d{1,2} extraneous bytes|unknown JFIF revision|Invalid SOS parameters"
)
_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8\xff", b"\xff\xda", b"\xff\xd9"
_JPEG_EXTRAS, _JPEG_HEAD_BYTES = re.compile(rb"\xff[\xe1-\xef]"), 700
_FILL_GREY = 128
_TILE_SIDES = TiffImagePlugin.TILEWIDTH, TiffImagePlugin.TILELENGTH
_EXIF_TURNS = {2: (0, True), 3: (2, False), 4: (2, True), 5: (3, True)}
_EXIF_TURNS |= {6: (3, False), 7: (1, True), 8: (1, False)}

# Channels and conversion by GenICam family. OpenCV's two-letter Bayer names start from another
# pixel than GenICam's, so the four-letter ones are used.
_RAW_FAMILIES = {
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "bayerrg": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayergr": (1, cv2.COLOR_BayerGRBG2RGB),
    "bayergb": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayerbg": (1, cv2.COLOR_BayerBGGR2RGB),
}
_RAW_ENCODINGS = {f"{family}{bits}": (family, bits) for family in _RAW_FAMILIES for bits in DEPTHS}

# Pillow warns of large and of damaged files. Here those are verdicts, by MAX_PIXELS and decoding.
warnings.filterwarnings("ignore", module=r"PIL\.")


class Undecodable(LinelensError):
    reason = "undecodable"


class TooLarge(Undecodable):
    reason = "too-large"


@dataclass(frozen=True)
class Decoded:
    picture: Picture
    scale: float = 1
    """Pixels of the frame as sent, per pixel of `picture`."""


def read_picture(path: Path, enough_pixels: int | None = None) -> Picture:
    """The picture in a file, as an inspector with this `enough_pixels` would be given it."""
    try:
        return decode_file(path.read_bytes(), enough_pixels).picture
    except OSError as error:
        raise Undecodable(f"{path}: {error.strerror}") from None
    except Undecodable as error:
        raise type(error)(f"{path}: {error}") from None


def encode_picture(picture: Picture, suffix: str = ".jpg") -> bytes:
    """`picture` as the bytes of a file of that type."""
    _, encoded = cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
    return encoded.tobytes()


def decode_file(data: bytes | memoryview, enough_pixels: int | None = None) -> Decoded:
    pixels, scale = _file_pixels(data, enough_pixels)
    if pixels.dtype == np.uint16:
        pixels = _to_8_bits(pixels, _bits_in_use(pixels))
    return Decoded(np.asarray(pixels, np.uint8), scale)


def decode_raw(
    data: bytes | memoryview, encoding: str, width: int | None, height: int | None
) -> Decoded:
    """Unpacked pixels in a GenICam format; more than 8 bits are little-endian, in 16."""
    pixels, bits, conversion = _raw_pixels(data, encoding, width, height)
    if bits > 8:
        pixels = _to_8_bits(pixels, bits)
    return Decoded(np.asarray(_converted(pixels, conversion), np.uint8))


def decode_full_depth(
    data: bytes | memoryview, encoding: str | None, width: int | None, height: int | None
) -> Pixels:
    """A file, or raw pixels in `encoding`, for measuring light."""
    if not encoding:
        return _file_pixels(data, None)[0]
    pixels, _, conversion = _raw_pixels(data, encoding, width, height)
    return _converted(pixels, conversion)


def _file_pixels(data: bytes | memoryview, enough_pixels: int | None) -> tuple[Pixels, float]:
    if not data:
        raise Undecodable("there are no image bytes")
    try:
        if _is_plain_jpeg(bytes(data[:_JPEG_HEAD_BYTES])):
            with suppress(ValueError):  # Anything amiss gets the closer look below.
                height, width, *_ = simplejpeg.decode_jpeg_header(data)
                _check_size(width, height)
                plain = _decode_strictly(data, width, height, enough_pixels)
                return plain, width / plain.shape[1]
        opened = Image.open(io.BytesIO(data), formats=_FILE_FORMATS)
        _check_size(*opened.size)
        if isinstance(opened, TiffImagePlugin.TiffImageFile):  # A tile is unpacked whole.
            _check_size(*(int(opened.tag_v2.get(side, 1)) for side in _TILE_SIDES))
        if isinstance(opened, JpegImagePlugin.JpegImageFile):
            return _decode_jpeg(data, opened, enough_pixels)
        # Pillow has read only the header. OpenCV keeps 16 bits of colour, and applies EXIF.
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except Image.DecompressionBombError:
        raise TooLarge(f"the picture has more than {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise Undecodable("the bytes are not a JPEG, PNG, BMP, TIFF or WebP file") from None
    except (OSError, ValueError, TypeError, SyntaxError, cv2.error) as error:
        raise Undecodable(f"the image file is cut short or damaged: {error}") from None
    if pixels is None:
        raise Undecodable(f"the {opened.format} file is cut short or damaged")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise Undecodable(f"{pixels.dtype} pixels are not supported; save 8 or 16 bits, unsigned")
    return _converted(np.asarray(pixels), cv2.COLOR_BGR2RGB), 1


def _raw_pixels(
    data: bytes | memoryview, encoding: str, width: int | None, height: int | None
) -> tuple[Pixels, int, int | None]:
    """With their depth, and their conversion to RGB."""
    if encoding.lower() not in _RAW_ENCODINGS:
        raise Undecodable(
            f"unknown encoding {encoding!r} (leave it out for an image file); "
            + suggest(encoding, _RAW_ENCODINGS)
        )
    if width is None or height is None:
        raise Undecodable("raw pixels need `width` and `height` in the header")
    _check_size(width, height)
    family, bits = _RAW_ENCODINGS[encoding.lower()]
    channels, conversion = _RAW_FAMILIES[family]
    dtype = np.dtype("u1" if bits == 8 else "<u2")
    if len(data) != (size := width * height * channels * dtype.itemsize):
        raise Undecodable(f"{width}×{height} {encoding} is {size} bytes, but {len(data)} came")
    pixels = np.frombuffer(data, dtype).reshape(height, width, channels)
    if bits > 8 and int(pixels.max()) >> bits:
        raise Undecodable(f"{encoding} holds values of more than {bits} bits")
    return pixels, bits, conversion


def _converted(pixels: Pixels, conversion: int | None) -> Pixels:
    return pixels if conversion is None else np.asarray(cv2.cvtColor(pixels, conversion))


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise TooLarge(f"{width}×{height} is more than {MAX_PIXELS:,} pixels")


def _is_plain_jpeg(head: bytes) -> bool:
    """With no EXIF it needs no Pillow, which takes longer than decoding a small picture does."""
    return head.startswith(_JPEG_START) and _JPEG_SCAN in head and not _JPEG_EXTRAS.search(head)


def _reduction(width: int, height: int, enough: int | None) -> int:
    return next((n for n in (8, 4, 2) if min(width, height) // n >= enough), 1) if enough else 1


def _decode_strictly(
    data: bytes | memoryview, width: int, height: int, enough: int | None
) -> Pixels:
    """libjpeg would otherwise fill what is missing with grey."""
    scale = _reduction(width, height, enough)
    pixels: Pixels = simplejpeg.decode_jpeg(
        data, strict=True, min_width=-(-width // scale), min_height=-(-height // scale)
    )
    return pixels


def _decode_jpeg(
    data: bytes | memoryview, opened: Image.Image, enough: int | None
) -> tuple[Pixels, float]:
    width, height = opened.size
    try:
        pixels = _decode_strictly(data, width, height, enough)
    except ValueError as warning:
        # Hardware encoders pad with zeros. Without them, a file that is whole still decodes.
        body = bytes(data).rstrip(b"\0").removesuffix(_JPEG_END)
        if body.endswith(bytes(16)):
            return _file_pixels(body.rstrip(b"\0") + bytes(4) + _JPEG_END, enough)
        if not _HARMLESS_JPEG_WARNING.search(str(warning)):
            raise
        scale = _reduction(width, height, enough)
        opened.draft("RGB", (width // scale, height // scale))
        pixels = np.asarray(opened.convert("RGB"))
        if (pixels[-1, -8:] == _FILL_GREY).all():  # The first warning hides any later one.
            raise ValueError("its lower part is missing") from None
    true_scale = width / pixels.shape[1]
    if "exif" in opened.info:
        orientation = opened.getexif().get(ExifTags.Base.Orientation, 1)
        quarter_turns, mirrored = _EXIF_TURNS.get(orientation, (0, False))
        pixels = np.rot90(pixels, quarter_turns)
        pixels = np.ascontiguousarray(pixels[:, ::-1] if mirrored else pixels)
    return pixels, true_scale


def _bits_in_use(pixels: NDArray[np.generic]) -> int:
    """A 16-bit file does not say how deep its data is, so the values have to.

    Cameras store 12 bits or 16. Other depths are taken only where levels lie apart, as when 8
    bits were widened: guessing them from the brightest value would brighten a dark picture.
    """
    # In parts, since counting widens each value to eight bytes.
    parts = np.array_split(np.asarray(pixels, np.uint16).ravel(), 1 + pixels.size // 2**22)
    levels = np.flatnonzero(sum(np.bincount(part, minlength=2**16) for part in parts))
    step = int(np.diff(levels).min()) if len(levels) > 1 else 1
    full_scale = max(int(levels[-1]), 255 * step)
    return next((bits for bits in (DEPTHS if step > 1 else (12,)) if full_scale < 1 << bits), 16)


def _to_8_bits(pixels: NDArray[np.generic], bits: int) -> Picture:
    return (np.asarray(pixels, np.uint16) >> (bits - 8)).astype(np.uint8)
