"""Numbers from text."""

import re
from functools import cache
from typing import Any

import numpy as np

from tenfold.base.dtypes import DType
from tenfold.compiler.native import native
from tenfold.ops._strings import shown, vector

_INTEGER = re.compile(rb"\s*[+-]?\d+\s*")
_HEXADECIMAL = re.compile(rb"\s*[+-]?0[xX][\da-fA-F.]+([pP][+-]?\d+)?\s*")
_SPACE, _PLUS, _MINUS, _POINT, _ZERO, _E = b" +-.0e"
_FOURTEEN_DIGITS = 10**14
_LARGEST = 2**63 - 1
_EXPONENTS = 280  # within which no product below overflows or is subnormal


def to_number(text: bytes, dtype: DType) -> int | float:
    """Reads a number as C does: Python would also take underscores, and no hexadecimal floats."""
    try:
        if dtype.is_floating:
            if b"_" not in text:
                return float.fromhex(text.decode()) if _HEXADECIMAL.fullmatch(text) else float(text)
        elif _INTEGER.fullmatch(text) and not (dtype.is_unsigned and b"-" in text):
            number = int(text)
            if dtype.min <= number <= dtype.max:
                return number
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{shown(text)} is not a valid {dtype.name}")


def _is_digit(text: bytes, at: int) -> bool:
    return at < len(text) and _ZERO <= text[at] <= _ZERO + 9


def _sign(text: bytes, at: int) -> tuple[int, int]:
    """1 or -1, and where the digits start."""
    mark = text[at] if at < len(text) else 0
    return 1 - 2 * (mark == _MINUS), at + ((mark == _MINUS) | (mark == _PLUS))


def _start(text: bytes) -> int:
    at = 0
    while at < len(text) and text[at] == _SPACE:
        at += 1
    return at


def _whole(text: bytes, at: int) -> tuple[int, int]:
    """The digits from here to the end as a number, and whether that is what they are."""
    number, first = 0, at
    while _is_digit(text, at) and number < _LARGEST // 10:
        number, at = 10 * number + text[at] - _ZERO, at + 1
    return number, first < at == len(text)


@native
def _read_integers(texts: Any, values: Any, are_read: Any, least: int, most: int) -> None:
    for i in range(len(texts)):
        sign, at = _sign(texts[i], _start(texts[i]))
        number, is_whole = _whole(texts[i], at)
        are_read[i] = is_whole & (least <= sign * number <= most) & ((least < 0) | (sign > 0))
        values[i] = sign * number


def _halves(x: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to it, so that their products are exact."""
    spread = x * 134217729.0
    high = spread - (spread - x)
    return high, x - high


def _scaled(number: float, fraction: float, high: float, low: float) -> tuple[float, int]:
    """(number + fraction) * (high + low) to about 90 bits, rounded, and whether that is sure."""
    product, (a, b), (c, d) = number * high, _halves(number), _halves(high)
    rest = a * c - product + a * d + b * c + b * d + number * low + fraction * high
    value = product + rest
    return value, value + (rest - (value - product)) * 1.000001 == value


@native
def _read_floats(texts: Any, values: Any, are_read: Any, tens: Any) -> None:
    for i in range(len(texts)):
        text = texts[i]
        sign, at = _sign(text, _start(text))
        number, fraction, weight, exponent, digits, points = 0, 0.0, 1.0, 0, 0, 0
        while _is_digit(text, at) or (not points and at < len(text) and text[at] == _POINT):
            if text[at] == _POINT:
                points = 1
            elif number < _FOURTEEN_DIGITS:
                number, exponent, digits = 10 * number + text[at] - _ZERO, exponent - points, 1
            else:
                weight *= 0.1
                fraction, exponent = fraction + weight * (text[at] - _ZERO), exponent + 1 - points
            at += 1
        is_whole = int(at == len(text))
        if at < len(text) and text[at] | 32 == _E:
            direction, at = _sign(text, at + 1)
            shift, is_whole = _whole(text, at)
            exponent += direction * min(shift, 1 << 62)
        if digits and is_whole and -_EXPONENTS <= exponent <= _EXPONENTS:
            row = exponent + _EXPONENTS
            value, are_read[i] = _scaled(float(number), fraction, tens[row, 0], tens[row, 1])
            values[i] = sign * value


@cache
def _powers_of_ten() -> np.ndarray:
    """Each as the nearest float, and what that lacks."""
    from fractions import Fraction

    powers = [Fraction(10) ** n for n in range(-_EXPONENTS, _EXPONENTS + 1)]
    return np.array([(float(x), float(x - Fraction(float(x)))) for x in powers])


def _typed(items: Any, dtype: DType) -> np.ndarray:
    """Floats that are too large become infinite."""
    with np.errstate(over="ignore"):
        return np.asarray(items, dtype.numpy)


def numbers(texts: Any, dtype: DType) -> np.ndarray:
    """`to_number` of each string in a list or a vector."""
    if not (_read_floats if dtype.is_floating else _read_integers).pays(2 * len(texts)):
        return _typed([to_number(text, dtype) for text in texts], dtype)
    texts = texts.ravel() if isinstance(texts, np.ndarray) else vector(texts)
    are_read = np.zeros(len(texts), np.uint8)
    if dtype.is_floating:
        _read_floats(texts, values := np.zeros(len(texts)), are_read, _powers_of_ten())
    else:
        values = np.empty(len(texts), np.int64)
        _read_integers(texts, values, are_read, int(dtype.min), min(int(dtype.max), _LARGEST))
    values = _typed(values, dtype)
    if not are_read.all():
        (others,) = (are_read == 0).nonzero()
        values[others] = _typed([to_number(text, dtype) for text in texts[others]], dtype)
    return values
