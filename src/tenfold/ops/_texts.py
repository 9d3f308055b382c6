"""Many strings at once: between an array of them and their bytes end to end, and joining them."""

import math
from typing import Any

import numpy as np

from tenfold.compiler.native import native
from tenfold.ops._strings import vector

_SAMPLE = 32


def volume(x: np.ndarray) -> int:
    """About how many bytes the strings have."""
    if x.size <= _SAMPLE:
        return sum(map(len, x.flat))
    stride = x.size // _SAMPLE
    return sum(map(len, x.flat[::stride])) * stride


@native
def _pack(texts: Any, splits: Any, data: Any) -> None:
    for i in range(len(texts)):
        splits[i + 1] = splits[i] + len(texts[i])
        if len(data):
            data[splits[i] : splits[i + 1]] = texts[i]


def packed(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the bytes, and the splits between the strings."""
    splits = np.zeros(x.size + 1, np.int64)
    if not _pack.pays(x.size / 4):
        splits[1:] = list(map(len, texts := x.ravel().tolist()))
        return np.frombuffer(b"".join(texts), np.uint8), splits.cumsum()
    _pack(texts := x.ravel(), splits, np.empty(0, np.uint8))
    _pack(texts, splits, data := np.empty(splits[-1], np.uint8))
    return data, splits


@native
def _unpack(texts: Any, splits: Any, data: Any) -> None:
    for i in range(len(texts)):
        texts[i] = bytes(data[splits[i] : splits[i + 1]])


def packing_pays(x: np.ndarray) -> bool:
    """Whether work on all the bytes at once beats a method of each string."""
    return _unpack.pays(x.size / 8 + volume(x) / 400)


def unpacked(data: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """The inverse of `packed`, as a vector."""
    _unpack(texts := np.empty(len(splits) - 1, object), splits, data)
    return texts


@native
def _join(texts: Any, splits: Any, separator: bytes, results: Any) -> None:
    out = bytearray()
    for i in range(len(results)):
        out.clear()
        for at in range(splits[i], splits[i + 1]):
            if at > splits[i] and len(separator):
                out += separator
            out += texts[at]
        results[i] = bytes(out)


def joined_runs(texts: np.ndarray, splits: np.ndarray, separator: bytes) -> np.ndarray:
    """The strings of a vector between each two splits, as one."""
    _join(texts, splits, separator, results := np.empty(len(splits) - 1, object))
    return results


def joined_rows(rows: np.ndarray, separator: bytes) -> np.ndarray:
    if not _join.pays(len(rows) / 2):
        return vector(map(separator.join, rows.tolist()))
    return joined_runs(rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1], separator)


def joined_columns(columns: list[np.ndarray], shape: tuple[int, ...], separator: bytes) -> Any:
    """Of arrays that broadcast to the shape."""
    rows = np.empty((*shape, len(columns)), object)
    for place, column in enumerate(columns):
        rows[..., place] = column
    return joined_rows(rows.reshape(math.prod(shape), len(columns)), separator).reshape(shape)
