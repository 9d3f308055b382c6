"""JPEG files. simplejpeg decodes with TensorFlow's fast DCT; Pillow has the options to encode."""

import io
import re
import struct
from typing import Any, NamedTuple

import numpy as np

from tenfold.base import errors
from tenfold.ops._codecs import Reader, check_size, library

MAGIC = b"\xff\xd8\xff"
_START_OF_SCAN, _ADOBE = 0xDA, 0xEE
_START_OF_FRAME = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_END_OF_IMAGE = b"\xff\xd9"
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")  # of a segment that has a length
_COLOR_SPACES = {1: "GRAY", 3: "RGB", 4: "CMYK"}
_DENSITY = slice(13, 18)  # in the JFIF segment, which comes first


class Header(NamedTuple):
    shape: tuple[int, int, int]
    is_adobe: bool
    end: int


def read_header(data: bytes) -> Header:
    file, segments = Reader(data, "JPEG"), {}
    while _START_OF_SCAN not in segments:
        if not (marker := _MARKER.search(data, file.at)):
            raise file.damaged("it ends before its pixels")
        file.at = start = marker.end()
        size = int.from_bytes(data[start : start + 2], "big")  # which counts its own two bytes
        segments[data[start - 1]] = file.take(size if size > 2 else 2)[2:]
    frame = next((body for kind, body in segments.items() if kind in _START_OF_FRAME), b"")
    if len(frame) < 6 or frame[5] not in _COLOR_SPACES:
        raise file.damaged("it has no frame header with 1, 3 or 4 channels")
    is_adobe = segments.get(_ADOBE, b"").startswith(b"Adobe")
    return Header(struct.unpack_from(">xHHB", frame), is_adobe, file.at)


def decode(
    data: bytes,
    channels: int,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    fast_dct: bool = True,
    recover: bool = False,
    acceptable_fraction: float = 1,
) -> np.ndarray:
    header = read_header(data)
    height, width, stored = header.shape
    check_size(height, width, max(stored, channels))
    if not recover and data.rfind(_END_OF_IMAGE) < header.end:
        kind = errors.UnimplementedError if acceptable_fraction < 1 else errors.InvalidArgumentError
        raise kind.of("the JPEG image is cut short: only try_recover_truncated decodes a part")
    if stored == 4 and channels == 1:
        raise ValueError("a CMYK JPEG image cannot be decoded to 1 channel")
    smaller = {"min_height": -(-height // ratio), "min_width": -(-width // ratio)}
    try:
        pixels = library("simplejpeg").decode_jpeg(
            data,
            colorspace=_COLOR_SPACES[4 if stored == 4 else channels or stored],
            fastdct=fast_dct,
            fastupsample=not fancy_upscaling,
            strict=False,
            **(smaller if ratio > 1 else {}),
        )
    except ValueError as problem:
        raise ValueError(f"the JPEG image cannot be decoded: {problem}") from None
    if stored < 4:
        return pixels
    light = (pixels if header.is_adobe else ~pixels).astype(np.uint16)  # Adobe inverts the inks
    return (light[..., :3] * light[..., 3:] // 255).astype(np.uint8)


def encode(image: np.ndarray, density: tuple[int, int, int], **options: Any) -> bytes:
    """`density` is JFIF's unit, and the pixels a unit across and down. `options` are Pillow's."""
    stream = io.BytesIO()
    height, width, channels = image.shape
    mode = "L" if channels == 1 else "RGB"
    picture = library("PIL.Image").frombytes(mode, (width, height), image.tobytes())
    # With optimized tables the whole file must fit one buffer, which Pillow guesses too small for
    # noisy images. This setting is its documented remedy, and only ever grows.
    if options["progressive"] or options["optimize"]:
        settings = library("PIL.ImageFile")
        settings.MAXBLOCK = max(settings.MAXBLOCK, 2 * image.size + 2**16)
    try:
        picture.save(stream, "JPEG", **options)
    except OSError as problem:
        raise ValueError(f"cannot encode {list(image.shape)} as JPEG: {problem}") from None
    data = bytearray(stream.getvalue())
    data[_DENSITY] = struct.pack(">BHH", *density)
    return bytes(data)
