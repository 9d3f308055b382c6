"""Reads chosen features out of serialized `Example` messages, with no object for each.

A `SequenceExample` holds its context in the same field, and its lists in the next. What no key asks
for is only skipped.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.compiler.native import native
from tenfold.ops._hashes import MASK
from tenfold.ops._index import Index, position
from tenfold.ops._strings import shown, vector

# A field's tag is its number times 8, plus how its contents are written.
_VARINT, _EIGHT_BYTES, _SIZED, _FOUR_BYTES = 0, 1, 2, 5
_FIRST, _SECOND = 8 + _SIZED, 16 + _SIZED
_BYTES, _FLOATS, _INTEGERS = 1, 2, 3  # the fields of a `Feature`
_KINDS = {dtypes.string: _BYTES, dtypes.float32: _FLOATS, dtypes.int64: _INTEGERS}
_NO_POOLS = np.empty(0, object), np.empty(0, np.uint8), np.empty(0, np.uint64)
_NAMES = {_BYTES: "bytes_list", _FLOATS: "float_list", _INTEGERS: "int64_list"}


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = 0
    for shift in range(0, 64, 7):
        digit = data[at]
        number, at = number | (digit & 127) << shift, at + 1
        if digit < 128:
            return number & MASK, at
    raise IndexError("a number is too long")


def _field(data: bytes, at: int, limit: int) -> tuple[int, int, int]:
    """The tag of the field here, and where its contents start and end."""
    tag, start = _varint(data, at)
    form, size = tag & 7, 4
    if form == _SIZED:
        size, start = _varint(data, start)
    elif form == _VARINT:
        _, end = _varint(data, start)
        size = end - start
    elif form == _EIGHT_BYTES:
        size = 8
    elif form != _FOUR_BYTES:
        raise IndexError("a field is of an unknown form")
    if not 0 <= size <= limit - start or not tag >> 3:
        raise IndexError("a field is cut short")
    return tag, start, start + size


def _entry(data: bytes, at: int, limit: int) -> tuple[bytes, int, int]:
    """The key of a map's entry, and where its value starts and ends."""
    key, first, last = data[:0], limit, limit
    while at < limit:
        tag, start, at = _field(data, at, limit)
        if tag == _FIRST:
            key = data[start:at]
        elif tag == _SECOND:
            first, last = start, at
    return key, first, last


@native
def _locate(
    examples: Any, field: int, spans: Any, progress: Any, keys: Any, slots: Any, factor: int
) -> None:
    """Notes where each key's value is in a map of each example. Of two, the later counts."""
    for i in range(len(examples)):
        data, at, progress[0] = examples[i], 0, i
        while at < len(data):
            tag, inner, at = _field(data, at, len(data))
            while tag == field and inner < at:
                own, start, inner = _field(data, inner, at)
                if own == _FIRST:
                    key, first, last = _entry(data, start, inner)
                    k = position(key, keys, slots, factor)
                    if k >= 0:
                        place = 2 * (k * len(examples) + i)
                        spans[place], spans[place + 1] = first, last


def _append(data: bytes, kind: int, ends: Any, pools: Any) -> None:
    """Counts the values of a list in `ends[kind]`, and stores them if the pools have room."""
    at, (texts, octets, integers) = 0, pools
    while at < len(data):
        tag, start, at = _field(data, at, len(data))
        count = ends[kind]
        if kind == _BYTES and tag == _FIRST:
            if len(texts):
                texts[count] = data[start:at]
            count += 1
        elif kind == _FLOATS and (tag == _FIRST or tag == 8 + _FOUR_BYTES):
            if (at - start) & 3:
                raise IndexError("a float is cut short")
            if len(octets):
                octets[4 * count : 4 * count + at - start] = data[start:at]
            count += (at - start) >> 2
        elif kind == _INTEGERS and (tag == _FIRST or tag == 8 + _VARINT):
            packed = data[:at]
            while start < at:
                number, start = _varint(packed, start)
                if len(integers):
                    integers[count] = number
                count += 1
        ends[kind] = count


@native
def _collect(
    examples: Any,
    kinds: Any,
    spans: Any,
    counts: Any,
    ends: Any,
    stops: Any,
    texts: Any,
    octets: Any,
    integers: Any,
) -> int:
    """Returns 0, or else the kind of a list that is not the kind of its key.

    `ends[0]` is the number of the feature that it has reached. One with no list has the count -1.
    `stops` says where each key's values end in their pool.
    """
    for place in range(len(counts)):
        kind, ends[0] = kinds[place // len(examples)], place
        data = examples[place % len(examples)]
        at, limit, before, counts[place] = spans[2 * place], spans[2 * place + 1], ends[kind], -1
        while at < limit:
            tag, start, at = _field(data, at, limit)
            if tag == 8 * kind + _SIZED:
                _append(data[start:at], kind, ends, (texts, octets, integers))
                counts[place] = ends[kind] - before
            elif tag & 7 == _SIZED and tag >> 3 <= _INTEGERS:
                return tag >> 3
        stops[place // len(examples)] = ends[kind]
    return 0


@native
def _steps(examples: Any, spans: Any, counts: Any, progress: Any, steps: Any, own: Any) -> int:
    """Counts the features in each example's list, and stores them and their spans given room."""
    total = 0
    for i in range(len(examples)):
        at, limit, first, progress[0] = spans[2 * i], spans[2 * i + 1], total, i
        while at < limit:
            tag, start, at = _field(examples[i], at, limit)
            if tag == _FIRST and len(steps):
                steps[total], own[2 * total], own[2 * total + 1] = examples[i], start, at
            total += tag == _FIRST
        counts[i] = total - first if limit else -1
    return total


@lru_cache(64)
def _index_of(keys: tuple[str, ...]) -> Index:
    return Index(vector(key.encode() for key in keys))


def _checked(loop: Any, examples: np.ndarray, progress: np.ndarray, *arguments: Any) -> int:
    try:
        return loop(examples, *arguments)
    except IndexError:
        damaged = examples[progress[0] % len(examples)]
        raise ValueError(f"{shown(damaged)} is not a serialized Example") from None


def _spans(examples: np.ndarray, keys: Sequence[str], field: int) -> np.ndarray:
    """For each key, a start and an end in each example."""
    spans, progress = np.zeros((len(keys), 2 * len(examples)), np.int64), np.zeros(1, np.int64)
    index = _index_of(tuple(keys))
    _checked(_locate, examples, progress, field, spans.ravel(), progress, *index.parts)
    return spans[index.firsts] if len(set(keys)) < len(keys) else spans


def _columns(
    examples: np.ndarray, spans: np.ndarray, keys: Sequence[str], types: Sequence[DType]
) -> list[tuple[np.ndarray, np.ndarray]]:
    counts, ends = np.empty((len(keys), len(examples)), np.int64), np.zeros(4, np.int64)
    kinds = [_KINDS[dtype] for dtype in types]
    stops = np.zeros(len(keys), np.int64)
    given = np.array(kinds), spans.ravel(), counts.ravel(), ends, stops
    if other := _checked(_collect, examples, ends, *given, *_NO_POOLS):
        k = ends[0] // len(examples)
        raise ValueError(
            f"the feature {keys[k]!r} has a {_NAMES[other]}, but {types[k].name} is needed"
        )
    _, strings, floats, wholes = ends.tolist()
    texts, reals = np.empty(strings, object), np.empty(floats, "<f4")
    ends.fill(0)
    _collect(examples, *given, texts, reals.view(np.uint8), integers := np.empty(wholes, np.uint64))
    pools = {_BYTES: texts, _FLOATS: reals, _INTEGERS: integers.view(np.int64)}
    starts, columns = dict.fromkeys(pools, 0), []
    for k, (kind, stop) in enumerate(zip(kinds, stops.tolist(), strict=True)):
        columns.append((pools[kind][starts[kind] : stop], counts[k]))
        starts[kind] = stop
    return columns


def read_features(
    examples: np.ndarray, keys: Sequence[str], types: Sequence[DType]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each key, all its values, and how many each example has: -1 if it lacks the feature."""
    return _columns(examples, _spans(examples, keys, _FIRST), keys, types)


def read_lists(
    examples: np.ndarray, keys: Sequence[str], types: Sequence[DType]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each key, all its values, each example's count of steps or -1, and each step's size."""
    for key, dtype, spans in zip(keys, types, _spans(examples, keys, _SECOND), strict=True):
        counts, progress = np.empty(len(examples), np.int64), np.zeros(1, np.int64)
        walk = partial(_checked, _steps, examples, progress, spans, counts, progress)
        total = walk(_NO_POOLS[0], spans[:0])
        walk(steps := np.empty(total, object), own := np.empty(2 * total, np.int64))
        ((values, lengths),) = _columns(steps, own, [key], [dtype])
        yield values, counts, np.maximum(lengths, 0)
