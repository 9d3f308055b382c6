"""PNG files, with channels converted as libpng converts them for TensorFlow."""

import struct
import zlib
from typing import NamedTuple

import numpy as np

from tenfold.ops._codecs import Reader, check_size, color_table, with_opaque_alpha

MAGIC = b"\x89PNG\r\n\x1a\n"
_HEADER = ">IIBBBBB"
_PALETTE = 3
_COLOR_TYPES = (0, 4, 2, 6)  # for one to four channels
_MODES = ("L", "LA", "RGB", "RGBA")
_DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), _PALETTE: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
_LUMA = np.array([9797, 19234, 3737], np.uint32)  # 0.299, 0.587 and 0.114 in 15 bits
_GAMMA_UNIT = 100_000
_SRGB_GAMMA = 45_455
_FILTER_UP = 2
# Each interlaced pass's first row and column, and its steps.
_ADAM7 = [
    (0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)
]  # fmt: skip


class _Header(NamedTuple):
    width: int
    height: int
    depth: int
    color_type: int
    compression: int
    filtering: int
    interlaced: int

    @property
    def samples(self) -> int:
        return 1 if self.color_type == _PALETTE else _COLOR_TYPES.index(self.color_type) + 1


def _chunks(file: Reader) -> dict[bytes, bytes]:
    """The chunks by name, those of one name joined."""
    parts: dict[bytes, list[bytes]] = {}
    while b"IEND" not in parts:
        size, name = file.unpack(">I4s")
        body = file.take(size)
        if file.unpack(">I") == (zlib.crc32(body, zlib.crc32(name)),):
            parts.setdefault(name, []).append(body)
        elif name[:1].isupper():  # the others are optional
            raise file.damaged(f"its chunk {name!r} fails its checksum")
    return {name: b"".join(bodies) for name, bodies in parts.items()}


def _require_rows(file: Reader, header: _Header, data: bytes) -> None:
    needed = 0
    for top, left, down, across in _ADAM7 if header.interlaced else [(0, 0, 1, 1)]:
        if bits := len(range(left, header.width, across)) * header.samples * header.depth:
            needed += len(range(top, header.height, down)) * (1 + (bits + 7) // 8)
    try:
        lines = zlib.decompressobj().decompress(data, needed)
    except zlib.error as problem:
        raise file.damaged(str(problem)) from None
    if len(lines) < needed:
        raise file.damaged(f"its rows need {needed} bytes, but have {len(lines)}")


def _samples(file: Reader, header: _Header, data: bytes) -> np.ndarray:
    def read(mode: str, layout: str) -> np.ndarray:
        size = header.width, header.height
        pixels = file.decompress(mode, size, data, "zip", layout, header.interlaced)
        return pixels.reshape(header.height, header.width, -1)

    mode = _MODES[header.samples - 1]
    if header.depth < 8:
        return read("P", f"P;{header.depth}")
    if header.depth == 8:
        return read(mode, mode)
    # Pillow has 8 bits a channel, so two bytes are read as two channels, or in two passes.
    if header.samples <= 2:
        doubled = _MODES[2 * header.samples - 1]
        return read(doubled, doubled).view(">u2").astype(np.uint16)
    return read(mode, f"{mode};16B").astype(np.uint16) << 8 | read(mode, f"{mode};16L")


def _look_up(indices: np.ndarray, palette: bytes, alphas: bytes) -> np.ndarray:
    colors = color_table(palette[:768].ljust(768, b"\0"))
    if alphas:
        colors = np.column_stack([colors, np.frombuffer(alphas.ljust(256, b"\xff"), np.uint8, 256)])
    return colors.take(indices[..., 0], 0)


def _expand(samples: np.ndarray, depth: int, clear_color: bytes) -> np.ndarray:
    """To the dtype's full range, with an alpha channel if one colour stands for transparency."""
    pixels = samples * (255 // (2**depth - 1)) if depth < 8 else samples
    if samples.shape[2] % 2 and len(clear_color) == 2 * samples.shape[2]:
        pixels = with_opaque_alpha(pixels)
        pixels[(samples == np.frombuffer(clear_color, ">u2")).all(-1), -1] = 0
    return pixels


def _gray(rgb: np.ndarray, chunks: dict[bytes, bytes]) -> np.ndarray:
    stated = _SRGB_GAMMA if b"sRGB" in chunks else int.from_bytes(chunks.get(b"gAMA", b"")[:4])
    gamma, top = stated / _GAMMA_UNIT or 1, np.iinfo(rgb.dtype).max
    if abs(gamma - 1) <= 0.05:
        gray = (rgb @ _LUMA + (2**14 if top > 255 else 0)) >> 15
    else:
        # A file that states its gamma is mixed in linear light.
        levels = np.arange(top + 1) / top
        to_linear, back = (np.rint(top * levels**g).astype(rgb.dtype) for g in (1 / gamma, gamma))
        mixed = back[(to_linear[rgb] @ _LUMA + 2**14) >> 15]
        gray = np.where((rgb == rgb[..., :1]).all(-1), rgb[..., 0], mixed)
    return gray.astype(rgb.dtype)[..., None]


def _with_channels(pixels: np.ndarray, channels: int, chunks: dict[bytes, bytes]) -> np.ndarray:
    stored = pixels.shape[2]
    if channels == stored:
        return pixels
    if channels == 1:
        return _gray(pixels[..., :3], chunks) if stored > 2 else pixels[..., :1]
    if channels == 4 and stored % 2:
        pixels = with_opaque_alpha(pixels)
    return pixels.take([0, 0, 0, 1][:channels], -1) if stored <= 2 else pixels[..., :channels]


def decode(data: bytes, channels: int, wide: bool) -> np.ndarray:
    """[height, width, channels], as uint16 if `wide` and otherwise as uint8."""
    file = Reader(data, "PNG", len(MAGIC))
    chunks = _chunks(file)
    header = _Header(*Reader(chunks.get(b"IHDR", b""), "PNG").unpack(_HEADER))
    if header.depth not in _DEPTHS.get(header.color_type, ()):
        raise file.damaged(f"there is no colour type {header.color_type} of {header.depth} bits")
    indexed, transparency = header.color_type == _PALETTE, chunks.get(b"tRNS", b"")
    if indexed and b"PLTE" not in chunks:
        raise file.damaged("its palette is missing")
    channels = channels or (3 + bool(transparency) if indexed else header.samples)
    check_size(header.height, header.width, max(channels, header.samples))
    samples = _samples(file, header, stream := chunks.get(b"IDAT", b""))
    if header.interlaced or not samples[-1].any():  # Pillow leaves the rows that it lacks black.
        _require_rows(file, header, stream)
    if indexed:
        pixels = _look_up(samples, chunks[b"PLTE"], transparency)
    else:
        pixels = _expand(samples, header.depth, transparency)
    pixels = _with_channels(pixels, channels, chunks)
    if wide == (header.depth == 16):
        return pixels
    return pixels * np.uint16(257) if wide else (pixels >> 8).astype(np.uint8)


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def encode(image: np.ndarray, level: int) -> bytes:
    height, width, channels = image.shape
    rows = image.astype(image.dtype.newbyteorder(">"), "C").reshape(height, -1).view(np.uint8)
    lines = np.empty((height, 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[:, 1:] = _FILTER_UP, rows
    lines[1:, 1:] -= rows[:-1]
    header = _Header(width, height, 8 * image.itemsize, _COLOR_TYPES[channels - 1], 0, 0, 0)
    chunks = [
        _chunk(b"IHDR", struct.pack(_HEADER, *header)),
        _chunk(b"IDAT", zlib.compress(lines.data, level)),
        _chunk(b"IEND", b""),
    ]
    return b"".join([MAGIC, *chunks])
