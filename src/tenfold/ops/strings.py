"""Joining, changing and cutting strings."""

import math
from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import errors
from tenfold.compiler.native import native
from tenfold.core.attributes import INDEX, INDEX32, INDEX64, as_bytes, one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops import _sparse
from tenfold.ops._operands import scalar
from tenfold.ops._strings import each, shown, vector
from tenfold.ops._texts import (
    joined_columns,
    joined_rows,
    joined_runs,
    packed,
    packing_pays,
    unpacked,
    volume,
)

_UNIT = one_of("BYTE", "UTF8_CHAR").default("BYTE")
_CASES = {"lower": ord("A"), "upper": ord("a")}  # the first letter that changes


@host_op("StringJoin", "inputs: N*string -> output: string", separator="")
def join(inputs: list[np.ndarray], *, separator: str) -> np.ndarray:
    shapes = {x.shape for x in inputs if x.ndim}
    if len(shapes) > 1:
        raise ValueError(f"inputs must be scalars or of one shape, but are {sorted(shapes)}")
    return joined_columns(inputs, shapes.pop() if shapes else (), as_bytes(separator))


@host_op(
    "ReduceJoin",
    "inputs: string, reduction_indices: int32 -> output: string",
    keep_dims=False,
    separator="",
)
def reduce_join(x: np.ndarray, axes: np.ndarray, *, keep_dims: bool, separator: str) -> np.ndarray:
    try:
        joined = [p.normalize_axis(axis, x.ndim) for axis in axes.ravel().tolist()]
    except ValueError as problem:
        raise errors.OutOfRangeError.of(str(problem)) from None
    if len(set(joined)) < len(joined):
        raise ValueError(f"the axes {axes.tolist()} repeat")
    kept = [axis for axis in range(x.ndim) if axis not in joined]
    shape = [x.shape[axis] for axis in kept]
    # The axis that is named first is joined first, so it varies fastest.
    rows = x.transpose(kept + joined[::-1])
    rows = rows.reshape(math.prod(shape), math.prod(rows.shape[len(kept) :]))
    if keep_dims:
        shape = [1 if axis in joined else size for axis, size in enumerate(x.shape)]
    return joined_rows(rows, as_bytes(separator)).reshape(shape)


@native
def _group(texts: Any, places: Any, splits: Any, counts: Any, grouped: Any) -> None:
    """Counts the strings of each place, and stores them after its split if there is room."""
    for i in range(len(texts)):
        place = places[i]
        # TensorFlow writes no separator while a result is still empty.
        if counts[place] or len(texts[i]):
            if len(grouped):
                grouped[splits[place] + counts[place]] = texts[i]
            counts[place] += 1


@host_op(
    "UnsortedSegmentJoin",
    "inputs: string, segment_ids: Tindices, num_segments: Tnumsegments -> output: string",
    separator="",
    Tindices=INDEX,
    Tnumsegments=INDEX32,
)
def segment_join(x: np.ndarray, ids: np.ndarray, count: np.ndarray, *, separator: str) -> Any:
    if not ids.ndim or x.shape[: ids.ndim] != ids.shape:
        raise ValueError(f"inputs {list(x.shape)} must start with segment_ids {list(ids.shape)}")
    shape = (scalar(count, "num_segments"), *x.shape[ids.ndim :])
    width = math.prod(shape[1:])
    places = _sparse.positions(ids.reshape(-1, 1), shape[:1])[:, None] * width + np.arange(width)
    given, counts = (x.ravel(), places.ravel()), np.zeros(math.prod(shape), np.int64)
    _group(*given, counts, counts, np.empty(0, object))
    splits = _sparse.splits_of(counts)
    _group(*given, splits, np.zeros_like(counts), grouped := np.empty(splits[-1], object))
    return joined_runs(grouped, splits, as_bytes(separator)).reshape(shape)


def _change_case(name: str, x: np.ndarray, *, encoding: str) -> np.ndarray:
    if encoding not in ("", "utf-8"):
        raise ValueError(f"the encoding is {encoding!r}, but must be '' or 'utf-8'")
    if packing_pays(x):
        data, splits = packed(x)
        if not encoding or (data.view(np.int8) > 0).all():
            changed = data - _CASES[name]
            np.less(changed, 26, changed.view(bool))
            changed *= 32
            changed ^= data
            return unpacked(changed, splits).reshape(x.shape)
    if not encoding:
        return each(getattr(bytes, name), x)
    change = getattr(str, name)
    # In this encoding TensorFlow stops at a zero byte.
    return each(lambda text: change(text.partition(b"\0")[0].decode(errors="replace")).encode(), x)


for _name in _CASES:
    host_op(f"String{_name.title()}", "input: string -> output: string", encoding="")(
        partial(_change_case, _name)
    )


def _is_space(byte: int) -> bool:
    return byte == 32 or 9 <= byte <= 13


@native
def _strip(texts: Any, results: Any) -> None:
    for i in range(len(texts)):
        text = texts[i]
        start, end = 0, len(text)
        while start < end and _is_space(text[start]):
            start += 1
        while start < end and _is_space(text[end - 1]):
            end -= 1
        results[i] = text[start:end]


@host_op("StringStrip", "input: string -> output: string")
def strip(x: np.ndarray) -> np.ndarray:
    if not _strip.pays(x.size / 8):
        return each(bytes.strip, x)
    _strip(x.ravel(), results := np.empty(x.size, object))
    return results.reshape(x.shape)


def _after(text: bytes, at: int, count: int, by_character: int) -> int:
    """Where so many bytes or characters from here end, or -1 if there are fewer."""
    if not by_character:
        return at + count if count <= len(text) - at else -1
    for _ in range(count):
        if at == len(text):
            return -1
        at += 1
        while at < len(text) and text[at] & 0xC0 == 0x80:
            at += 1
    return at


def _length(text: bytes, by_character: int) -> int:
    count = len(text)
    for at in range(len(text) if by_character else 0):
        count -= text[at] & 0xC0 == 0x80
    return count


@native
def _measure(texts: Any, lengths: Any, by_character: int) -> None:
    for i in range(len(texts)):
        lengths[i] = _length(texts[i], by_character)


@host_op("StringLength", "input: string -> output: int32", unit=_UNIT)
def length(x: np.ndarray, *, unit: str) -> np.ndarray:
    lengths, by_character = np.empty(x.size, np.int32), int(unit != "BYTE")
    _measure(x.ravel(), lengths, by_character, steps=volume(x) if by_character else x.size)
    return lengths.reshape(x.shape)


@native
def _cut(texts: Any, starts: Any, sizes: Any, parts: Any, by_character: int) -> None:
    """There is a start and a size for each, or one for all."""
    for i in range(len(texts)):
        own = min(i, len(starts) - 1)
        text, start, size = texts[i], starts[own], sizes[own]
        # Stray bytes at the front count as one character here.
        stray = by_character and len(text) and text[0] & 0xC0 == 0x80
        units = _length(text, by_character) + (1 if stray else 0)
        if not -units <= start <= units:
            raise ValueError(f"the position {start} is outside {shown(text)}")
        if start < 0 and size < 0 and by_character:
            raise ValueError(f"the position {start} and the length {size} are both negative")
        first = _after(text, 0, start + units if start < 0 else start, by_character)
        # A negative length means the rest in bytes, but nothing in characters.
        last = _after(text, first, size, by_character) if size >= 0 or by_character else -1
        parts[i] = text[first:last] if last >= 0 else text[first:]


@host_op("Substr", "input: string, pos: T, len: T -> output: string", T=INDEX, unit=_UNIT)
def substring(x: np.ndarray, starts: np.ndarray, sizes: np.ndarray, *, unit: str) -> np.ndarray:
    if starts.shape != sizes.shape:
        raise ValueError(f"pos {list(starts.shape)} and len {list(sizes.shape)} differ in shape")
    if starts.ndim:
        x, starts, sizes = np.broadcast_arrays(x, starts, sizes)
    parts, by_character = np.empty(x.size, object), int(unit != "BYTE")
    steps = x.size + (volume(x) if by_character else 0)
    _cut(x.ravel(), starts.ravel(), sizes.ravel(), parts, by_character, steps=steps)
    return parts.reshape(x.shape)


def _gram(out: bytearray, tokens: Any, start: int, width: int, marks: Any) -> None:
    """Places before the first token and after the last are padding."""
    separator, left, right = marks
    out.clear()
    for at in range(start, start + width):
        if at > start:
            out += separator
        out += left if at < 0 else tokens[at] if at < len(tokens) else right


@native
def _grams(
    data: Any,
    splits: Any,
    widths: Any,
    pad_width: int,
    keeps_short: int,
    separator: bytes,
    left: bytes,
    right: bytes,
    ends: Any,
    grams: Any,
) -> int:
    """Counts the n-grams up to each row's end, and stores them if there is room."""
    out, count = bytearray(), 0
    for row in range(len(splits) - 1):
        tokens = data[splits[row] : splits[row + 1]]
        for which in range(len(widths) + 1):
            if which < len(widths):
                width = widths[which]
                padding = width - 1 if pad_width < 0 else min(pad_width, width - 1)
            elif keeps_short and len(tokens) and count == ends[row]:
                if pad_width < 0:
                    raise ValueError("short sequences can only be kept with a pad_width from 0 up")
                width, padding = len(tokens) + 2 * pad_width, pad_width
            else:
                break
            own = max(len(tokens) + 2 * padding - width + 1, 0)
            for place in range(own if len(grams) else 0):
                _gram(out, tokens, place - padding, width, (separator, left, right))
                grams[count + place] = bytes(out)
            count += own
        ends[row + 1] = count
    return count


@host_op(
    "StringNGrams",
    "data: string, data_splits: Tsplits -> ngrams: string, ngrams_splits: Tsplits",
    shaped="? n -> ? n",
    separator=str,
    ngram_widths=list[int],
    left_pad=str,
    right_pad=str,
    pad_width=int,
    preserve_short_sequences=bool,
    Tsplits=INDEX64,
)
def ngrams(
    data: np.ndarray,
    splits: np.ndarray,
    *,
    separator: str,
    ngram_widths: tuple[int, ...],
    left_pad: str,
    right_pad: str,
    pad_width: int,
    preserve_short_sequences: bool,
) -> tuple[np.ndarray, np.ndarray]:
    if min(ngram_widths, default=1) < 1:
        raise ValueError(f"ngram_widths must be positive, but are {list(ngram_widths)}")
    if splits.size:
        _sparse.check_splits(splits, data.size, "data_splits")
    if not data.size:
        return vector([]), np.zeros_like(splits)
    widths, ends = np.array(ngram_widths, np.int64), np.zeros(splits.size, np.int64)
    marks = map(as_bytes, (separator, left_pad, right_pad))
    given = data.ravel(), splits.ravel(), widths, pad_width, int(preserve_short_sequences), *marks
    grams = np.empty(_grams(*given, ends, np.empty(0, object), steps=splits.size), object)
    _grams(*given, ends, grams, steps=grams.size)
    return grams, ends


not_differentiable("ReduceJoin StringJoin")
