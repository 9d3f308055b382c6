"""Splitting strings into tokens."""

from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from tenfold.compiler.native import native
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops import _sparse
from tenfold.ops._operands import require_rank, scalar
from tenfold.ops._strings import vector
from tenfold.ops._texts import packed, volume

_SPLIT = "-> indices: int64, values: string, shape: int64"
_SINGLE_BYTES = vector(bytes([byte]) for byte in range(256))
_NO_ROOM = np.empty((0, 2), np.int64), np.empty(0, object)
_WHITESPACE = b" \t\n\v\f\r"


def _token_end(text: bytes, at: int, marks: bytes, whole: bytes) -> int:
    if not len(marks):
        return min(at + 1, len(text))
    while at < len(text) and not (
        marks[text[at]] and (len(whole) < 2 or text[at : at + len(whole)] == whole)
    ):
        at += 1
    return at


@native
def _split(
    texts: Any, marks: bytes, whole: bytes, keeps_empty: int, most: int, places: Any, tokens: Any
) -> int:
    """Counts the tokens. Given room, it stores them, and returns how many the longest row has.

    A separator starts with a byte that `marks` has a flag for. It is that byte, or else `whole`.
    With no flags, each byte is a token. What follows `most` tokens is one.
    """
    count, longest = 0, 0
    for i in range(len(texts)):
        text, at, first = texts[i], 0, count
        while at <= len(text) and (len(text) or len(whole)):
            while len(marks) and not keeps_empty and at < len(text) and marks[text[at]]:
                at += 1
            is_last = count - first == most
            end = len(text) if is_last else _token_end(text, at, marks, whole)
            if end == at and not keeps_empty and not is_last:
                break
            if len(tokens):
                tokens[count], places[count, 0], places[count, 1] = text[at:end], i, count - first
            count += 1
            at = end + (max(len(whole), 1) if keeps_empty or is_last else 0)
        longest = max(longest, count - first)
    return longest if len(tokens) else count


@lru_cache(64)
def _flags(marks: bytes) -> bytes:
    return bytes(byte in marks for byte in range(256 if marks else 0))


def _pays(x: np.ndarray) -> bool:
    return _split.pays(20 + x.size + volume(x) / 40)


def _tokens(x: np.ndarray, marks: bytes, *rules: Any) -> _sparse.Sparse:
    given = x.ravel(), _flags(marks), *rules
    count = _split(*given, *_NO_ROOM)
    indices, tokens = np.empty((count, 2), np.int64), np.empty(count, object)
    return indices, tokens, np.array([len(x), _split(*given, indices, tokens)], np.int64)


def _listed(rows: list[list[bytes]]) -> _sparse.Sparse:
    return _sparse.from_rows(vector(chain.from_iterable(rows)), list(map(len, rows)))


@host_op(
    "StringSplit",
    f"input: string, delimiter: string {_SPLIT}",
    shaped="? -> ?2 ? 2",
    skip_empty=True,
)
def split_at_any(x: np.ndarray, delimiter: np.ndarray, *, skip_empty: bool) -> _sparse.Sparse:
    """Each byte of the delimiter separates. With none, each byte of the input is a token."""
    require_rank(x, 1, "input")
    marks = scalar(delimiter, "delimiter")
    if _pays(x):
        return _tokens(x, marks, b"", int(bool(marks) and not skip_empty), -1)
    if not marks:
        data, splits = packed(x)
        return _sparse.from_rows(_SINGLE_BYTES.take(data), splits[1:] - splits[:-1])
    unified = bytes.maketrans(marks, marks[:1] * len(marks))
    texts: list[bytes] = x.tolist()
    rows = [text.translate(unified).split(marks[:1]) if text else [] for text in texts]
    return _listed([list(filter(None, row)) for row in rows] if skip_empty else rows)


@host_op("StringSplitV2", f"input: string, sep: string {_SPLIT}", shaped="? -> ?2 ? 2", maxsplit=-1)
def split(x: np.ndarray, separator: np.ndarray, *, maxsplit: int) -> _sparse.Sparse:
    require_rank(x, 1, "input")
    mark = scalar(separator, "sep")
    if not maxsplit:
        return _sparse.from_rows(x, [1] * len(x))
    if _pays(x):
        return _tokens(x, mark[:1] or _WHITESPACE, mark, int(bool(mark)), maxsplit)
    rows = [text.split(mark or None, maxsplit) for text in x.tolist()]
    # At whitespace, TensorFlow gives what is left after the last split even if it is nothing.
    return _listed([[*row, b""] if not mark and len(row) == maxsplit else row for row in rows])


not_differentiable("StringSplit")
