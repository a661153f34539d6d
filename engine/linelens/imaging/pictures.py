"""Image files and raw pixels to RGB, the one way that training, `inspect` and `run` share."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from linelens.base.errors import suggest
from linelens.imaging.formats import bitmaps, jpeg
from linelens.imaging.formats.common import DEPTHS as DEPTHS
from linelens.imaging.formats.common import MAX_PIXELS as MAX_PIXELS
from linelens.imaging.formats.common import Pixels as Pixels
from linelens.imaging.formats.common import Stored, check_size
from linelens.imaging.formats.common import TooLarge as TooLarge
from linelens.imaging.formats.common import Undecodable as Undecodable
from linelens.imaging.strips import exact_factor, in_strips, reduced

Picture = NDArray[np.uint8]
"""Height × width × 3, RGB."""

_TIFF_STARTS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"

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
_MOST_REDUCTION = 8  # As for JPEG.
_MOSAIC_RIM = 2

# Pillow warns of large and of damaged files. Here those are verdicts, by MAX_PIXELS and decoding.
warnings.filterwarnings("ignore", module=r"PIL\.")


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
    pixels, bits, scale = _file_pixels(data, enough_pixels)
    return Decoded(_to_8_bits(pixels, bits), scale)


def decode_raw(
    data: bytes | memoryview,
    encoding: str,
    width: int | None,
    height: int | None,
    enough_pixels: int | None = None,
) -> Decoded:
    """Unpacked pixels in a GenICam format; more than 8 bits are little-endian, in 16."""
    pixels, bits, conversion = _raw_pixels(data, encoding, width, height)
    least = enough_pixels or 0
    factor = exact_factor(pixels.shape, least, least, _MOST_REDUCTION) if least else 1
    if factor == 1 and bits == 8 and conversion is None:
        return Decoded(np.asarray(pixels, np.uint8))

    def of_mosaic(top: int, bottom: int) -> Picture:
        above = min(top, _MOSAIC_RIM)
        mosaic = _to_8_bits(pixels[top - above : bottom + _MOSAIC_RIM], bits)
        colours = np.asarray(_converted(mosaic, conversion), np.uint8)
        return reduced(colours[above : above + bottom - top], factor)

    def of_colours(top: int, bottom: int) -> Picture:
        small = reduced(_to_8_bits(pixels[top:bottom], bits), factor)
        return np.asarray(_converted(small, conversion), np.uint8)

    strip = of_mosaic if encoding.lower().startswith("bayer") else of_colours
    return Decoded(in_strips(strip, pixels.shape, factor), factor)


def decode_full_depth(
    data: bytes | memoryview, encoding: str | None, width: int | None, height: int | None
) -> Pixels:
    """A file, or raw pixels in `encoding`, for measuring light."""
    if not encoding:
        return _file_pixels(data, None).pixels
    pixels, _, conversion = _raw_pixels(data, encoding, width, height)
    return _converted(pixels, conversion)


def _file_pixels(data: bytes | memoryview, enough_pixels: int | None) -> Stored:
    if not (start := bytes(data[:4])):
        raise Undecodable("there are no image bytes")
    try:
        if start.startswith(jpeg.START):
            return jpeg.decode(data, enough_pixels)
        if start in _TIFF_STARTS:
            from linelens.imaging.formats import tiff  # Most lines never need its libraries.

            return tiff.decode(data)
        return bitmaps.decode(data)
    except Image.DecompressionBombError:
        raise TooLarge(f"the picture has more than {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise Undecodable("the bytes are not a JPEG, PNG, BMP, TIFF or WebP file") from None
    except (OSError, ValueError, TypeError, SyntaxError, IndexError, cv2.error) as error:
        raise Undecodable(f"the image file is cut short or damaged: {error}") from None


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
    check_size(width, height)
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


def _to_8_bits(pixels: Pixels, bits: int) -> Picture:
    if bits <= 8:
        return np.asarray(pixels, np.uint8)
    return np.right_shift(pixels, bits - 8, np.empty(pixels.shape, np.uint8), casting="unsafe")
