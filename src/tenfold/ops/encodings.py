"""Strings that hold other bytes: Base64, and compressed data."""

import binascii
import zlib
from typing import Any

import numpy as np

from tenfold.base import errors, limits
from tenfold.compiler.native import native
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops._strings import each, shown
from tenfold.ops._texts import volume

_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
_VALUES = np.array([_DIGITS.find(byte) for byte in range(256)])  # or -1
_PAD = ord("=")
_TO_WEB_SAFE, _FROM_WEB_SAFE = bytes.maketrans(b"+/", b"-_"), bytes.maketrans(b"-_", b"+/")


def _add_digits(out: bytearray, group: int, count: int, digits: bytes) -> None:
    for place in range(count):
        out.append(digits[group >> 18 - 6 * place & 63])


@native
def _encode(texts: Any, results: Any, digits: bytes, pads: int) -> None:
    out = bytearray()
    for i in range(len(texts)):
        text, at = texts[i], 0
        out.clear()
        while at + 2 < len(text):
            _add_digits(out, text[at] << 16 | text[at + 1] << 8 | text[at + 2], 4, digits)
            at += 3
        if at < len(text):
            group = text[at] << 16 | (text[at + 1] << 8 if at + 1 < len(text) else 0)
            _add_digits(out, group, len(text) - at + 1, digits)
        while pads and len(out) & 3:
            out.append(_PAD)
        results[i] = bytes(out)


@host_op("EncodeBase64", "input: string -> output: string", pad=False)
def encode_base64(x: np.ndarray, *, pad: bool) -> np.ndarray:
    if _encode.pays(x.size + volume(x) / 150):
        _encode(x.ravel(), results := np.empty(x.size, object), _DIGITS, int(pad))
        return results.reshape(x.shape)
    unwanted = b"\n" if pad else b"\n="
    return each(lambda data: binascii.b2a_base64(data).translate(_TO_WEB_SAFE, unwanted), x)


def _add_group(out: bytearray, text: bytes, at: int, count: int, values: Any) -> int:
    """Adds the bytes of two to four digits. The result is negative if one is no digit."""
    group = 0
    for place in range(count):
        group |= values[text[at + place]] << 18 - 6 * place
    for place in range(count - 1):
        out.append(group >> 16 - 8 * place & 255)
    return group


@native
def _decode(texts: Any, results: Any, values: Any) -> int:
    """Returns how many it decoded before one that is not valid."""
    out = bytearray()
    for i in range(len(texts)):
        text, groups = texts[i], 0
        end = len(text)
        while end and text[end - 1] == _PAD:
            end -= 1
        out.clear()
        for at in range(0, end - 3, 4):
            groups |= _add_group(out, text, at, 4, values)
        groups |= _add_group(out, text, end - (end & 3), end & 3, values)
        if groups < 0 or end & 3 == 1 or (end < len(text) and len(text) - end != -end & 3):
            return i
        results[i] = bytes(out)
    return len(texts)


def _decoded(text: bytes) -> bytes:
    digits = text.rstrip(b"=")
    padding, spare = len(text) - len(digits), -len(digits) % 4
    if digits.translate(None, _DIGITS) or spare == 3 or padding not in (0, spare):
        raise ValueError(f"{shown(text)} is not web-safe Base64, which has - and _ for + and /")
    return binascii.a2b_base64(digits.translate(_FROM_WEB_SAFE) + b"==")


@host_op("DecodeBase64", "input: string -> output: string")
def decode_base64(x: np.ndarray) -> np.ndarray:
    results = np.empty(x.size, object)
    if _decode.pays(2 * x.size + volume(x) / 75) and _decode(x.ravel(), results, _VALUES) == x.size:
        return results.reshape(x.shape)
    return each(_decoded, x)


@host_op("DecodeCompressed", "bytes: string -> output: string", compression_type="")
def decode_compressed(x: np.ndarray, *, compression_type: str) -> np.ndarray:
    from tenfold.storage.records import WINDOW_BITS, check_compression

    if not check_compression(compression_type):
        return x
    total = 0

    def inflated(data: bytes) -> bytes:
        """As in TensorFlow, data that is cut short gives what it holds."""
        nonlocal total
        members = []
        while data:
            stream = zlib.decompressobj(WINDOW_BITS[compression_type])
            members.append(stream.decompress(data, limits.INFLATED.most - total + 1))
            total += len(members[-1])
            limits.INFLATED.check(total, "the data")
            data = stream.unused_data if compression_type == "GZIP" else b""
        return b"".join(members)

    try:
        return each(inflated, x)
    except zlib.error as error:
        raise errors.DataLossError.of(
            f"the data is not valid {compression_type}: {error}"
        ) from None


not_differentiable("DecodeBase64 EncodeBase64")
