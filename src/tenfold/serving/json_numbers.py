"""Reads JSON's rectangular lists of numbers into arrays, with no Python object for a number."""

import re
from typing import Any, NamedTuple

import numpy as np

from tenfold.base import limits
from tenfold.compiler.native import native, word

_BYTES_A_LIST = 512  # documents with more lists than this allows are no quicker as arrays
_BYTES_A_DOUBT = 64
_OPEN, _CLOSE, _COMMA, _QUOTE, _ESCAPE, _MINUS, _PLUS, _POINT, _ZERO, _E = b'[],"\\-+.0e'
_SPACE, _NAN, _INFINITY = b" NI"
_BLANKS = sum(1 << code for code in b" \t\n\r")
_ONES = 0x0101010101010101
_MOST = 2**63 - 1
_DEEPEST = limits.REQUEST_DEPTH.most
_START, _END, _COUNT, _IS_WHOLE, _RANK, _SIZES = range(6)  # the columns for a list
_WIDTH = _SIZES + _DEEPEST
# A number's note has its sign in bit 0, and its power of ten, plus `_FARTHEST`, from bit 2 on.
_WHOLE, _DOUBT, _FARTHEST = 2, 1 << 15, 1000
_UNSIGNED = re.compile(rb"[-+.eE0-9]+")
_REACH = 64  # the largest power of ten, either way, that is worked out here
_SPLITTER = 2.0**27 + 1
_SLACK = 2.0**-72  # well above the relative error of the product in `_scaled`


def _halves(exponent: int) -> tuple[float, float]:
    """A power of ten, as 24 bits and the rest."""
    top, bottom = 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
    fraction, scale = np.frexp(top / bottom)
    high = float(np.ldexp(float(np.float32(fraction)), scale))
    over, under = high.as_integer_ratio()
    return high, (top * under - over * bottom) / (bottom * under)


_POWERS = np.array([_halves(exponent) for exponent in range(-_REACH, _REACH + 1)]).ravel()


def _blank(text: Any, at: int) -> int:
    if text[at] == _SPACE:
        at += 1
    while text[at] <= _SPACE and _BLANKS >> text[at] & 1:
        at += 1
    return at


def _digits(text: Any, at: int, value: int) -> tuple[int, int]:
    """Where they end, and `value` with them after it: -1 if that is too large."""
    while 0 <= text[at] - _ZERO <= 9:
        value = value * 10 + text[at] - _ZERO if 0 <= value < _MOST // 10 else -1
        at += 1
    return at, value


def _eights(text: Any, at: int, value: int) -> tuple[int, int]:
    """Likewise, for as long as digits can be taken eight at a time."""
    while at + 8 <= len(text) and 0 <= value < _MOST // 100_000_000:
        codes = word(text, at) ^ 0x30 * _ONES
        if (codes | codes + 0x76 * _ONES) & 0x80 * _ONES:
            break
        codes = (codes * 10 + (codes >> 8)) & 0x00FF00FF00FF00FF
        codes = (codes * 100 + (codes >> 16)) & 0x0000FFFF0000FFFF
        at, value = at + 8, value * 100_000_000 + (codes * 10000 + (codes >> 32) & 0xFFFFFFFF)
    return at, value


def _number(text: Any, at: int) -> tuple[int, int, int, int]:
    """Of one without its sign: its end or else 0, its digits, their power of ten, and if whole."""
    end, value, power = at + 1, text[at] - _ZERO, 0
    if not 0 <= value <= 9:
        return 0, 0, 0, 0
    if text[end] != _POINT and value:
        end, value = _digits(text, end, value)
    whole = end
    if text[end] == _POINT:
        end, value = _eights(text, end + 1, value)
        end, value = _digits(text, end, value)
        power = whole + 1 - end
        if not power:
            return 0, 0, 0, 0
    if text[end] | 32 == _E:
        sign = text[end + 1]
        at = end + 1 + (sign == _MINUS) + (sign == _PLUS)
        end, exponent = _digits(text, at, 0)
        if end == at or not 0 <= exponent < _FARTHEST:
            return 0, 0, 0, 0
        power += -exponent if sign == _MINUS else exponent
    return end, value, power, end == whole


def _scaled(value: int, power: int, powers: Any) -> float:
    """The float64 nearest to `value * 10**power`, or -1 if 77 bits leave a doubt."""
    if value < 0 or not -_REACH <= power <= _REACH:
        return -1.0
    upper, lower = (value >> 32) * 4294967296.0, (value & 0xFFFFFFFF) * 1.0
    near = upper + lower
    spread = near * _SPLITTER
    top = spread - (spread - near)
    rest = (near - top) + (lower - (near - upper))
    high, low = powers[2 * (power + _REACH)], powers[2 * (power + _REACH) + 1]
    exact, small = top * high, top * low + rest * (high + low)
    above = exact + (small + exact * _SLACK)
    return above if above == exact + (small - exact * _SLACK) else -1.0


def _row(text: Any, at: int, count: int, values: Any, notes: Any) -> tuple[int, int]:
    """Numbers with commas between them. Gives where they end, or else 0, and the new count.

    A value is a number's digits or, if there are too many, minus its place in the text.
    """
    while True:
        is_negative = text[at] == _MINUS
        end, value, power, is_whole = _number(text, at + is_negative)
        if not end:
            return 0, 0
        values[count] = value if value >= 0 and power >= -_FARTHEST else -at - is_negative
        notes[count] = (max(power, -_FARTHEST) + _FARTHEST) * 4 + is_whole * 2 + is_negative
        count, at = count + 1, _blank(text, end)
        if text[at] != _COMMA:
            return at, count
        at = _blank(text, at + 1)


def _rows(text: Any, at: int, count: int, values: Any, notes: Any, shape: Any, seen: Any) -> Any:
    """Likewise for a whole list, from its first number. It fills in `shape`, which is zeros."""
    depth = len(shape)
    while True:
        before = count
        at, count = _row(text, at, count, values, notes)
        size = count - before
        while at and depth and text[at] == _CLOSE:
            depth -= 1
            if (shape[depth] or size) != size:
                return 0, 0
            shape[depth], seen[depth + 1] = size, 0
            at, size = _blank(text, at + 1), seen[depth] + 1
        if not depth:
            return at, count
        if depth == len(shape) or text[at] != _COMMA:
            return 0, 0
        seen[depth], at = size, _blank(text, at + 1)
        while depth < len(shape):
            if text[at] != _OPEN:
                return 0, 0
            at, depth = _blank(text, at + 1), depth + 1


@native
def _scan(text: Any, values: Any, notes: Any, lists: Any, seen: Any) -> int:
    """How many lists it read. None count if one is irregular, or the text names a number."""
    at, found, count = 0, 0, 0
    while at < len(text):
        code, start, rank = text[at], at, 0
        if code == _NAN or code == _INFINITY:  # noqa: SIM109
            return 0
        if code != _OPEN:
            at += 1
            if code == _QUOTE:
                while at < len(text) and text[at] != _QUOTE:
                    at += 2 if text[at] == _ESCAPE else 1
                at += 1
            continue
        while text[at] == _OPEN:
            at, rank = _blank(text, at + 1), rank + 1
        if text[at] != _MINUS and not 0 <= text[at] - _ZERO <= 9:
            continue
        if rank > _DEEPEST or (found + 1) * _WIDTH > len(lists):
            return 0
        row = lists[found * _WIDTH :]
        at, count = _rows(text, at, count, values, notes, row[_SIZES : _SIZES + rank], seen)
        if not at:
            return 0
        row[_START], row[_END], row[_COUNT], row[_RANK] = start, at, count, rank
        found += 1
    return found


@native
def _finish(values: Any, reals: Any, notes: Any, lists: Any, powers: Any) -> int:
    """Makes the numbers, and counts those left to Python, which it marks. `reals` is `values`."""
    first, doubts = 0, 0
    for number in range(len(lists)):
        end, are_whole = lists[number, _COUNT], _WHOLE
        for index in range(first, end):
            are_whole &= notes[index]
        for index in range(first, end):
            value, note = values[index], notes[index]
            sign = 1 - 2 * (note & 1)
            if are_whole and value >= 0:
                values[index] = value * sign
                continue
            size = _scaled(value, (note >> 2) - _FARTHEST, powers)
            if size > 0 or (size == 0 and not note & _WHOLE):  # a whole zero has no sign
                reals[index] = size * sign
            elif size < 0:
                notes[index], doubts = note | _DOUBT, doubts + 1
        lists[number, _IS_WHOLE], first = are_whole, end
    return doubts


class Found(NamedTuple):
    start: int
    end: int
    array: np.ndarray  # int64 or float64


def find(text: bytes | bytearray) -> list[Found]:
    """Every list that begins with a number, in order, or else none: if one is not rectangular."""
    size = text.rfind(b"}") + 1  # which stops every scan within the text
    if text[size:].strip() or not _scan.pays(size):
        return []
    values, notes = np.empty(size // 2, np.int64), np.empty(size // 2, np.uint16)
    lists = np.zeros((len(text) // _BYTES_A_LIST, _WIDTH), np.int64)
    codes, seen = np.frombuffer(text, np.uint8, size), np.zeros(_DEEPEST + 1, np.int64)
    if not len(lists := lists[: _scan(codes, values, notes, lists.ravel(), seen)]):
        return []
    values, notes = values[: (count := lists[-1, _COUNT])], notes[:count]
    reals = values.view(np.float64)
    is_doubtful = _finish(values, reals, notes, lists, _POWERS)
    doubts = np.flatnonzero(notes >= _DOUBT if is_doubtful else ())
    if len(doubts) * _BYTES_A_DOUBT > len(text) or (notes[doubts] & _WHOLE).any():
        return []
    for index in doubts.tolist():
        value, note = int(values[index]), int(notes[index]) - _DOUBT
        written: Any = value < 0 and _UNSIGNED.match(text, -value)
        digits = written[0] if written else f"{value}e{note // 4 - _FARTHEST}"
        reals[index] = float(digits) * (1 - 2 * (note & 1))
    found, first = [], 0
    for start, end, count, is_whole, rank, *sizes in lists.tolist():
        numbers = (values if is_whole else reals)[first : (first := count)]
        found.append(Found(start, end, numbers.reshape(sizes[:rank])))
    return found
