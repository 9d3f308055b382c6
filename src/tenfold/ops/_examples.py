"""Turning the features of `Example` and `SequenceExample` messages into tensors."""

import math
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.ops import _sparse
from tenfold.ops._features import read_features, read_lists
from tenfold.ops._strings import known_sizes, shown

Shape = tuple[int, ...]
Keys = Sequence[str]
Types = Sequence[DType]
Columns = tuple[list[np.ndarray], ...]


def _padded(values: np.ndarray, lengths: np.ndarray, shape: Sequence[int], fill: Any) -> np.ndarray:
    """Rows of `lengths` items of that shape, filled up to the longest."""
    longest, count = np.maximum.reduce(lengths, initial=0), np.add.reduce(lengths)
    if count == len(lengths) * longest:
        return values.reshape(len(lengths), longest, *shape)
    padded = np.empty((len(lengths), longest, *shape), values.dtype)
    padded[...] = fill
    padded[np.arange(longest) < lengths[:, None]] = values.reshape(count, *shape)
    return padded


def _columns(results: Iterable[Sequence[np.ndarray]], count: int) -> Columns:
    """Ops give all the indices, then all the values, and so on."""
    return tuple(map(list, zip(*results, strict=True))) or ([],) * count


def _paired(keys: Keys, *lists: Sequence[Any]) -> Iterable[tuple[Any, ...]]:
    if any(len(items) != len(keys) for items in lists):
        raise ValueError(f"each of the keys {list(keys)} needs its own type, shape and default")
    return zip(keys, *lists, strict=True)


class _Batch:
    """Unless the messages are a vector, results have no batch axis."""

    def __init__(self, serialized: np.ndarray) -> None:
        if serialized.ndim > 1:
            raise ValueError(
                f"serialized must be a scalar or a vector, not {list(serialized.shape)}"
            )
        self.serialized, self.batched = serialized.ravel(), serialized.ndim == 1

    def _dense(self, x: np.ndarray) -> np.ndarray:
        return x if self.batched else x[0, ...]

    def _splits(self, lengths: np.ndarray) -> np.ndarray:
        return _sparse.splits_of(lengths) if self.batched else np.array(lengths[0])

    def _sparse(self, indices: np.ndarray, values: np.ndarray, shape: np.ndarray) -> _sparse.Sparse:
        return (indices, values, shape) if self.batched else (indices[:, 1:], values, shape[1:])


class Features(_Batch):
    def _read(self, keys: Keys, types: Types) -> list[tuple[np.ndarray, np.ndarray]]:
        return read_features(self.serialized, keys, types) if list(_paired(keys, types)) else []

    def _ragged(self, keys: Keys, types: Types) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(values, np.maximum(counts, 0)) for values, counts in self._read(keys, types)]

    def sparse(self, keys: Keys, types: Types) -> Columns:
        layouts: dict[bytes, _sparse.Sparse] = {}  # most features share one
        results = []
        for values, lengths in self._ragged(keys, types):
            if (layout := layouts.get(known := lengths.tobytes())) is None:
                layout = layouts[known] = self._sparse(*_sparse.from_rows(values, lengths))
            results.append((layout[0], values, layout[2]))
        return _columns(results, 3)

    def ragged(self, keys: Keys, types: Types) -> Columns:
        return _columns(((x, self._splits(lengths)) for x, lengths in self._ragged(keys, types)), 2)

    def dense(
        self, keys: Keys, types: Types, shapes: Sequence[TensorShape], defaults: list[np.ndarray]
    ) -> list[np.ndarray]:
        results = []
        for key, found, shape, default in _paired(keys, self._read(keys, types), shapes, defaults):
            if shape.rank and shape[0] is None:
                results.append(_variable(key, found[0], found[1], known_sizes(shape[1:]), default))
            else:
                results.append(_fixed(key, found[0], found[1], known_sizes(shape), default))
        return list(map(self._dense, results))


def _fixed(
    key: str, values: np.ndarray, counts: np.ndarray, shape: Shape, default: np.ndarray
) -> Any:
    if default.size and default.shape != shape:
        raise ValueError(f"the default of {key!r} is {list(default.shape)}, not {list(shape)}")
    size = math.prod(shape)
    if not np.count_nonzero(lacking := counts != size):
        return values.reshape(len(counts), *shape)
    if (wrong := lacking & (counts >= 0 if default.size else True)).any():
        number = wrong.argmax()
        if counts[number] < 0:
            raise ValueError(f"the feature {key!r} is required, but example {number} lacks it")
        raise ValueError(
            f"{key!r} needs {size} values, but has {counts[number]} in example {number}"
        )
    result = default[None].repeat(len(counts), 0)
    result[~lacking] = values.reshape(-1, *shape)
    return result


def _variable(
    key: str, values: np.ndarray, counts: np.ndarray, shape: Shape, fill: np.ndarray
) -> Any:
    if fill.size != 1:
        raise ValueError(f"the padding of {key!r} must be one value, not {list(fill.shape)}")
    lengths, size = np.maximum(counts, 0), math.prod(shape)
    if (lengths % size if size else lengths).any():
        raise ValueError(
            f"{key!r} needs multiples of {size} values, but has {shown(lengths.tolist())}"
        )
    return _padded(values, lengths // (size or 1), shape, fill.item())


class FeatureLists(_Batch):
    def _read(self, keys: Keys, types: Types, optional: Iterable[bool] = repeat(True)) -> Any:
        """All values, how many steps each example has, and how many values each step has."""
        found = read_lists(self.serialized, keys, types) if list(_paired(keys, types)) else ()
        for key, may_lack, (values, steps, lengths) in zip(keys, optional, found, strict=False):
            if not may_lack and np.count_nonzero(steps < 0):
                raise ValueError(f"the feature list {key!r} is required, but an example lacks it")
            yield values, np.maximum(steps, 0), lengths

    def sparse(self, keys: Keys, types: Types) -> Columns:
        results = []
        for values, steps, lengths in self._read(keys, types):
            rows, columns = _sparse.coordinates(lengths)
            indices = np.empty((len(rows), 3), np.int64)
            examples, places = _sparse.coordinates(steps)
            indices[:, 0], indices[:, 1], indices[:, 2] = examples[rows], places[rows], columns
            shape = np.array([len(steps), steps.max(initial=0), lengths.max(initial=0)])
            results.append(self._sparse(indices, values, shape))
        return _columns(results, 3)

    def ragged(self, keys: Keys, types: Types) -> Columns:
        results = (
            (values, self._splits(steps), _sparse.splits_of(lengths))
            for values, steps, lengths in self._read(keys, types)
        )
        return _columns(results, 3)

    def dense(
        self, keys: Keys, types: Types, shapes: Sequence[TensorShape], optional: Sequence[bool]
    ) -> Columns:
        results, found = [], list(self._read(keys, types, optional))
        for key, declared, (values, steps, lengths), _ in _paired(keys, shapes, found, optional):
            shape = known_sizes(declared)
            if len(wrong := lengths[lengths != math.prod(shape)]):
                raise ValueError(f"a step of {key!r} has {wrong[0]} values for {list(shape)}")
            padded = _padded(values, steps, shape, b"" if values.dtype == object else 0)
            results.append((self._dense(padded), self._dense(steps)))
        return _columns(results, 2)
