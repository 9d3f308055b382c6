"""The last axis of a tensor as sets or as sequences: set operations and edit distance."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold.base import dtypes
from tenfold.compiler.native import native
from tenfold.core.attributes import SIGNED, STRING, one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops import _sparse
from tenfold.ops._sparse import Array, Sparse, operand

_IN_A, _IN_B = 1, 2
# A bit for each way in which a value of the result may be in the sets.
_OPERATIONS = {"a-b": 0b0010, "b-a": 0b0100, "intersection": 0b1000, "union": 0b1110}
_ATTRS: dict[str, Any] = {
    "validate_indices": True,
    "T": SIGNED | STRING | one_of(dtypes.uint8, dtypes.uint16),
}
_RESULT = operand("result_")
_FEW = 64


class _Rows(NamedTuple):
    shape: list[int]  # without the last axis
    places: Array  # the row of each value, in row-major order
    values: Array


def _leading(shape: Sequence[int]) -> list[int]:
    if len(shape) < 2:
        raise ValueError(f"the shape must have at least 2 axes, but is {list(shape)}")
    return list(shape[:-1])


def _dense_rows(x: Array) -> _Rows:
    shape = _leading(x.shape)
    return _Rows(shape, np.arange(math.prod(shape) if x.size else 0).repeat(x.shape[-1]), x.ravel())


def _sparse_rows(parts: Sequence[Array], validate: bool) -> _Rows:
    indices, values, shape = parts
    _sparse.check_layout(indices, values, shape)
    if validate:
        _sparse.require_ordered(indices, _sparse.positions(indices, shape.tolist()))
    leading = _leading(shape.tolist())
    return _Rows(leading, _sparse.positions(indices[:, :-1], leading), values)


def _ranks(x: Array) -> Array:
    """Numbers from 0 to at most four times the length, in the order of the values."""
    if x.dtype == object:
        items = x.tolist()
        ranks = {item: rank for rank, item in enumerate(sorted(set(items)))}
        return np.fromiter(map(ranks.get, items), np.int64, len(x))
    if x.dtype.kind == "i" and len(x) and int(x.max()) - (least := int(x.min())) < 4 * len(x):
        return x.astype(np.int64) - least
    return np.unique(x, return_inverse=True, equal_nan=False)[1]


@native
def _select(
    order: Any, places: Any, values: Any, in_a: int, wanted: int, picks: Any, columns: Any
) -> int:
    """Picks one of each run of equal values in a row. Those before `in_a` are the first set's."""
    kept, found, row, column = 0, 0, -1, 0
    for i in range(len(order)):
        own, next_one = order[i], order[min(i + 1, len(order) - 1)]
        found |= _IN_A if own < in_a else _IN_B
        if own == next_one or places[own] != places[next_one] or values[own] != values[next_one]:
            if wanted >> found & 1:
                row, column = places[own], column + 1 if places[own] == row else 0
                picks[kept], columns[kept], kept = own, column, kept + 1
            found = 0
    return kept


def _members(a: _Rows, b: _Rows, wanted: int) -> tuple[Array, Array, Array]:
    """The row and the column of each value of the result, and the values."""
    places, values = np.concatenate([a.places, b.places]), np.concatenate([a.values, b.values])
    if len(values) < _FEW:
        order, keys = np.lexsort((values, places)), values
    else:
        keys = _ranks(values)
        order = (_ranks(places) * (4 * len(keys)) + keys).argsort()
    picks, columns = np.empty((2, len(order)), np.int64)
    kept = _select(order, places, keys, len(a.values), wanted, picks, columns)
    return places[picks[:kept]], columns[:kept], values[picks[:kept]]


def _combined(a: _Rows, b: _Rows, operation: str) -> Sparse:
    if (wanted := _OPERATIONS.get(operation.lower())) is None:
        raise ValueError(f"set_operation is {operation!r}, but must be one of {list(_OPERATIONS)}")
    if a.shape != b.shape:
        raise ValueError(f"the sets come in different shapes, {a.shape} and {b.shape}")
    rows, columns, values = _members(a, b, wanted)
    indices = np.empty((len(rows), len(a.shape) + 1), np.int64)
    for axis in range(len(a.shape) - 1, 0, -1):
        rows, indices[:, axis] = np.divmod(rows, a.shape[axis])
    indices[:, 0], indices[:, -1] = rows, columns
    return indices, values, np.array([*a.shape, np.maximum.reduce(columns, initial=-1) + 1])


@host_op(
    "DenseToDenseSetOperation",
    f"set1: T, set2: T -> {_RESULT}",
    shaped="-> ?? ? ?",
    set_operation=str,
    **_ATTRS,
)
def dense_to_dense(a: Array, b: Array, *, set_operation: str) -> Sparse:
    return _combined(_dense_rows(a), _dense_rows(b), set_operation)


@host_op(
    "DenseToSparseSetOperation",
    f"set1: T, {operand('set2_')} -> {_RESULT}",
    shaped="-> ?? ? ?",
    set_operation=str,
    **_ATTRS,
)
def dense_to_sparse(a: Array, *b: Array, set_operation: str, validate_indices: bool) -> Sparse:
    return _combined(_dense_rows(a), _sparse_rows(b, validate_indices), set_operation)


@host_op(
    "SparseToSparseSetOperation",
    f"{operand('set1_')}, {operand('set2_')} -> {_RESULT}",
    shaped="-> ?? ? ?",
    set_operation=str,
    **_ATTRS,
)
def sparse_to_sparse(*parts: Array, set_operation: str, validate_indices: bool) -> Sparse:
    a, b = (_sparse_rows(each, validate_indices) for each in (parts[:3], parts[3:]))
    return _combined(a, b, set_operation)


@host_op("SetSize", f"{operand('set_')} -> size: int32", **_ATTRS)
def set_size(indices: Array, values: Array, shape: Array, *, validate_indices: bool) -> Array:
    rows = _sparse_rows((indices, values, shape), validate_indices)
    none = _Rows(rows.shape, rows.places[:0], values[:0])
    places = _members(rows, none, _OPERATIONS["union"])[0]
    return np.bincount(places, minlength=math.prod(rows.shape)).astype(np.int32).reshape(rows.shape)


@native
def _levenshtein(
    distances: Any, guesses: Any, guess_splits: Any, truths: Any, truth_splits: Any, costs: Any
) -> None:
    for row in range(len(distances)):
        truth = truths[truth_splits[row] : truth_splits[row + 1]]
        cost = len(truth)
        for j in range(len(truth)):
            costs[j] = j + 1
        for i in range(guess_splits[row + 1] - guess_splits[row]):
            guess, diagonal, cost = guesses[guess_splits[row] + i], i, i + 1
            for j in range(len(truth)):
                cost = min(min(costs[j] + 1, diagonal + (truth[j] != guess)), cost + 1)
                diagonal, costs[j] = costs[j], cost
        distances[row] = cost


@host_op(
    "EditDistance",
    f"{operand('hypothesis_')}, {operand('truth_')} -> output: float32",
    normalize=True,
)
def edit_distance(*parts: Array, normalize: bool) -> Array:
    if parts[2].shape != parts[5].shape:
        raise ValueError(f"the shapes {parts[2].tolist()} and {parts[5].tolist()} differ in rank")
    shape = np.maximum(parts[2], parts[5])
    guesses, truths = (_sparse_rows((*each, shape), False) for each in (parts[:2], parts[3:5]))
    every = np.concatenate([guesses.places, truths.places])
    rows, distances = _ranks(every), np.zeros(truths.shape, np.float32)
    count = rows.max(initial=-1) + 1
    items = _ranks(np.concatenate([guesses.values, truths.values]))
    sides, lengths = list[Array](), []
    for own in slice(len(guesses.values)), slice(len(guesses.values), None):
        lengths.append(np.bincount(rows[own], minlength=count))
        sides += items[own].take(rows[own].argsort(kind="stable")), _sparse.splits_of(lengths[-1])
    found, costs = np.empty(count, np.float32), np.empty(len(items), np.int64)
    _levenshtein(found, *sides, costs, steps=int(lengths[0] @ lengths[1]))
    if normalize:
        with np.errstate(divide="ignore"):
            np.divide(found, lengths[1], found, where=found > 0)
    distances.put(every, found.take(rows))
    return distances


not_differentiable(
    "DenseToDenseSetOperation DenseToSparseSetOperation EditDistance SetSize "
    "SparseToSparseSetOperation"
)
