"""Numbers as text, as C's printf writes them."""

import math
from typing import Any, NamedTuple

import numpy as np

from tenfold.compiler.native import native

_SPACE, _PLUS, _MINUS, _POINT, _ZERO, _E = b" +-.0e"
_PLAIN = 1000  # in place of an exponent, for a number that is written without one
_DIGITS = 14  # after the first, which a product of floats may get right
_SHIFTS = 300
_TENS = np.array([float(f"1e{n}") for n in range(-_SHIFTS, _SHIFTS + 1)])


class Format(NamedTuple):
    conversion: str  # d, e, f or g
    precision: int = -1
    flag: str = ""
    width: int = -1

    def pattern(self) -> bytes:
        width = self.width if self.width > 0 else ""
        precision = f".{self.precision}" if self.precision >= 0 else ""
        return f"%{self.flag}{width}{precision}{self.conversion}".encode()


def _by_python(x: np.ndarray, form: Format) -> np.ndarray:
    values = x.tolist()
    texts = (whole := (form.pattern() + b",") * len(x) % tuple(values)).split(b",")
    if b"n" in whole:
        # C pads infinities with spaces even when asked for zeros, and shows the sign of a NaN.
        spaced = Format("f", -1, form.flag.strip("0"), form.width).pattern()
        for i, value in enumerate(values):
            if not math.isfinite(value):
                text = spaced % math.copysign(math.inf, value)
                texts[i] = text.replace(b"inf", b"nan") if math.isnan(value) else text
    return np.fromiter(texts, object, len(x))


def _digits(room: Any, at: int, number: int, least: int) -> int:
    """Writes at least so many digits before `at`, and returns where they start."""
    end = at
    while number or end - at < least:
        at -= 1
        room[at], number = _ZERO + number % 10, number // 10
    return at


def _unsigned(room: Any, number: int, decimals: int, exponent: int, trims: int) -> int:
    """Writes the number at the end of `room`, and returns where it starts."""
    at = len(room)
    if exponent != _PLAIN:
        at = _digits(room, at, max(exponent, -exponent), 2) - 2
        room[at], room[at + 1] = _E, _MINUS if exponent < 0 else _PLUS
    while trims and decimals and number % 10 == 0:
        number, decimals = number // 10, decimals - 1
    for _ in range(decimals):
        at -= 1
        room[at], number = _ZERO + number % 10, number // 10
    if decimals:
        at -= 1
        room[at] = _POINT
    return _digits(room, at, number, 1)


@native
def _write(
    texts: Any,
    numbers: Any,
    signs: Any,
    decimals: Any,
    exponents: Any,
    trims: int,
    flag: int,
    width: int,
    room: Any,
) -> None:
    out = bytearray()
    for i in range(len(texts)):
        at = _unsigned(room, numbers[i], decimals[i], exponents[i], trims)
        has_sign = signs[i] | (flag == _PLUS) | (flag == _SPACE)
        while flag == _ZERO and len(room) - at + has_sign < width:
            at = _digits(room, at, 0, 1)
        room[at - 1] = _MINUS if signs[i] else flag
        text = room[at - has_sign :]
        out.clear()
        for _ in range(width - len(text) if flag != _MINUS else 0):
            out.append(_SPACE)
        out += text
        while len(out) < width:
            out.append(_SPACE)
        texts[i] = bytes(out)


def _rounded(x: np.ndarray, form: Format) -> tuple[np.ndarray, Any, Any, np.ndarray]:
    """The digits as one number, how many follow the point, the exponent, and which are sure."""
    decimals: Any
    exponents: Any
    precision = 6 if form.precision < 0 else form.precision
    if form.conversion == "f":
        scaled, decimals, exponents = x * _TENS[_SHIFTS + precision], precision, _PLAIN
        are_sure: Any = True
    else:
        decimals = precision = max(precision - (form.conversion == "g"), 0)
        exponents = np.floor(np.log10(x + (x == 0))).astype(np.int16)
        scaled = x * _TENS.take(_SHIFTS + precision - exponents, mode="clip")
        are_sure = (scaled >= 10**precision) & (scaled < 10 ** (precision + 1) - 0.5) | (x == 0)
        are_sure &= abs(exponents) < _SHIFTS - _DIGITS
        if form.conversion == "g":
            is_plain = (exponents >= -4) & (exponents <= precision)
            decimals = precision - exponents * is_plain
            exponents = np.where(is_plain, _PLAIN, exponents)
    numbers = np.rint(scaled)
    # The product was rounded too, which matters only next to a half.
    are_sure &= abs(scaled - numbers) < 0.5 - scaled * 2.0**-50
    return numbers, decimals, exponents, are_sure


def written(x: np.ndarray, form: Format) -> np.ndarray:
    """The text of each number in a vector."""
    if form.flag == "#" or form.precision > _DIGITS or not _write.pays(len(x) / 2):
        return _by_python(x, form)
    with np.errstate(all="ignore"):
        if form.conversion == "d":
            signs, numbers = x < 0, abs(x).view(f"u{x.itemsize}")
            decimals, exponents, are_sure = 0, _PLAIN, np.ones(len(x), bool)
        else:
            signs = np.signbit(x := x.astype(float))
            numbers, decimals, exponents, are_sure = _rounded(abs(x), form)
        numbers = numbers.astype(np.uint64)
    _write(
        texts := np.empty(len(x), object),
        numbers,
        signs.view(np.uint8),
        np.full(len(x), decimals, np.int16),
        np.full(len(x), exponents, np.int16),
        int(form.conversion == "g"),
        ord(form.flag or "\0"),
        form.width,
        np.empty(max(form.width, 0) + 32, np.uint8),
    )
    if not are_sure.all():
        texts[~are_sure] = _by_python(x[~are_sure], form)
    return texts
