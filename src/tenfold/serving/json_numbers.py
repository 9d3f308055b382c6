"""Reads JSON's rectangular lists of numbers into arrays, with no Python object for a number."""

import math
from typing import Any, NamedTuple

import numpy as np

from tenfold.base import limits
from tenfold.compiler.native import native, word

_BYTES_A_LIST = 256  # documents with more lists than this allows are no quicker as arrays
_BYTES_A_DOUBT = 64
_OPEN, _CLOSE, _COMMA, _QUOTE, _ESCAPE, _MINUS, _PLUS, _POINT, _ZERO, _E = b'[],"\\-+.0e'
_SPACE, _NAN, _INFINITY = b" NI"
_BLANKS = sum(1 << code for code in b" \t\n\r")
_ONES = 0x0101010101010101
_MOST = 2**63 - 1
_DEEPEST = limits.REQUEST_DEPTH.most
_START, _END, _IS_REAL, _RANK, _SIZES = range(5)  # the columns for a list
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
        if end == at or not 0 <= exponent < 1000:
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


@native
def _scan(
    text: Any, reals: Any, wholes: Any, lists: Any, doubts: Any, powers: Any, seen: Any
) -> int:
    """How many lists it read. None count if one is irregular, or the text names a number.

    `reals` and `wholes` are one memory. `doubts` gets a count, then an index, a start and an end
    for each number that is left to Python.
    """
    at, found, count, doubts[0] = 0, 0, 0, 0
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
        if rank > _DEEPEST or (found + 1) * (_SIZES + _DEEPEST) > len(lists):
            return 0
        row, first, depth, is_real = lists[found * (_SIZES + _DEEPEST) :], count, rank, 0
        while depth:
            if depth < rank:
                if text[at] != _OPEN:
                    return 0
                at, depth = _blank(text, at + 1), depth + 1
                continue
            is_negative = text[at] == _MINUS
            end, value, power, is_whole = _number(text, at + is_negative)
            if not end or (is_whole and value < 0):
                return 0
            if is_whole and is_real:
                reals[count] = value * (1 - 2 * is_negative) * 1.0
            elif is_whole:
                wholes[count] = value * (1 - 2 * is_negative)
            else:
                if not is_real:
                    for index in range(first, count):
                        reals[index] = wholes[index] * 1.0
                is_real, size = 1, _scaled(value, power, powers)
                reals[count] = size * (1 - 2 * is_negative)
                if size < 0:
                    place = 3 * doubts[0]
                    if place + 3 >= len(doubts):
                        return 0
                    doubts[place + 1], doubts[place + 2], doubts[place + 3] = count, at, end
                    doubts[0] += 1
            count, at = count + 1, end
            while depth:
                at = _blank(text, at)
                code, at = text[at], at + 1
                seen[depth - 1] += 1
                if code == _COMMA:
                    at = _blank(text, at)
                    break
                depth -= 1
                if code != _CLOSE or (row[_SIZES + depth] or seen[depth]) != seen[depth]:
                    return 0
                row[_SIZES + depth], seen[depth] = seen[depth], 0
        row[_START], row[_END], row[_IS_REAL], row[_RANK] = start, at, is_real, rank
        found += 1
    return found


class Found(NamedTuple):
    start: int
    end: int
    array: np.ndarray  # int64 or float64


def find(text: bytes | bytearray) -> list[Found]:
    """Every list that begins with a number, in order. Nothing, unless all are rectangular."""
    size = text.rfind(b"}") + 1  # which stops every scan within the text
    if text[size:].strip():
        return []
    reals = np.empty(len(text) // 2 + 1)
    wholes, doubts = reals.view(np.int64), np.empty(len(text) // _BYTES_A_DOUBT + 1, np.int64)
    lists = np.zeros((len(text) // _BYTES_A_LIST, _SIZES + _DEEPEST), np.int32)
    codes, seen = np.frombuffer(text, np.uint8, size), np.zeros(_DEEPEST, np.int64)
    if not (count := _scan(codes, reals, wholes, lists.ravel(), doubts, _POWERS, seen)):
        return []
    for index, start, end in doubts[1 : 1 + 3 * doubts[0]].reshape(-1, 3).tolist():
        reals[index] = float(text[start:end])
    found, first = [], 0
    for start, end, is_real, rank, *sizes in lists[:count].tolist():
        shape = sizes[:rank]
        numbers = (reals if is_real else wholes)[first : (first := first + math.prod(shape))]
        found.append(Found(start, end, numbers.reshape(shape)))
    return found
