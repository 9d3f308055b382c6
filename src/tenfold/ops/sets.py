"""The last axis of a tensor as sets or as sequences: set operations and edit distance."""

import operator
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from tenfold.base import dtypes
from tenfold.compiler.native import native
from tenfold.core.attributes import SIGNED, STRING, one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops import _sparse
from tenfold.ops._sparse import Array, Sparse, operand
from tenfold.ops._strings import vector

_OPERATIONS: dict[str, Callable[[Array, Array], Array]] = {  # of whether each set has a value
    "a-b": operator.gt,
    "b-a": operator.lt,
    "intersection": operator.and_,
    "union": operator.or_,
}
_ATTRS: dict[str, Any] = {
    "validate_indices": True,
    "T": SIGNED | STRING | one_of(dtypes.uint8, dtypes.uint16),
}
_RESULT = operand("result_")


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
    return _Rows(shape, np.arange(x.size) // max(x.shape[-1], 1), x.ravel())


def _sparse_rows(parts: Sequence[Array], validate: bool) -> _Rows:
    indices, values, shape = parts
    _sparse.check_layout(indices, values, shape)
    if validate:
        _sparse.require_ordered(indices, _sparse.positions(indices, shape.tolist()))
    leading = _leading(shape.tolist())
    return _Rows(leading, _sparse.positions(indices[:, :-1], leading), values)


def _ranked(x: Array) -> tuple[Array, Array]:
    """A rising vector, not much longer than this one, that has its values, and where they are."""
    if x.dtype == object:
        levels = vector(sorted(set(items := x.tolist())))
        return levels, np.fromiter(map(dict(zip(levels, count())).get, items), np.int64, len(x))
    if (
        x.dtype.kind == "i"
        and len(x)
        and (most := int(x.max())) - (least := int(x.min())) < 4 * len(x)
    ):
        return (np.arange(most - least + 1) + least).astype(x.dtype), x.astype(np.int64) - least
    return np.unique(x, return_inverse=True, equal_nan=False)


def _members(a: _Rows, b: _Rows, combine: Any) -> tuple[Array, Array, Array]:
    """Some rows, how many values of the result each has, and these values in order."""
    places, rows = _ranked(np.concatenate([a.places, b.places]))
    levels, ranks = _ranked(np.concatenate([a.values, b.values]))
    bits = len(levels).bit_length()
    codes = (rows << bits | ranks) << 1
    codes[len(a.values) :] += 1
    codes.sort()
    pairs, are_edges = codes >> 1, np.ones(len(codes) + 1, bool)
    are_edges[1:-1] = pairs[1:] != pairs[:-1]
    (edges,) = are_edges.nonzero()
    firsts, lasts = codes.take(edges[:-1]), codes.take(edges[1:] - 1)
    kept = firsts.compress(combine(~firsts & 1, lasts & 1)) >> 1
    return places, np.bincount(kept >> bits), levels.take(kept & (1 << bits) - 1)


def _combined(a: _Rows, b: _Rows, operation: str) -> Sparse:
    if (combine := _OPERATIONS.get(operation.lower())) is None:
        raise ValueError(f"set_operation is {operation!r}, but must be one of {list(_OPERATIONS)}")
    if a.shape != b.shape:
        raise ValueError(f"the sets come in different shapes, {a.shape} and {b.shape}")
    places, lengths, values = _members(a, b, combine)
    rows, columns = _sparse.coordinates(lengths)
    indices = np.empty((len(rows), len(a.shape) + 1), np.int64)
    indices[:, :-1], indices[:, -1] = _sparse.unravel(places, a.shape).take(rows, 0), columns
    return indices, values, np.array([*a.shape, lengths.max(initial=0)])


@host_op("DenseToDenseSetOperation", f"set1: T, set2: T -> {_RESULT}", set_operation=str, **_ATTRS)
def dense_to_dense(a: Array, b: Array, *, set_operation: str) -> Sparse:
    return _combined(_dense_rows(a), _dense_rows(b), set_operation)


@host_op(
    "DenseToSparseSetOperation",
    f"set1: T, {operand('set2_')} -> {_RESULT}",
    set_operation=str,
    **_ATTRS,
)
def dense_to_sparse(a: Array, *b: Array, set_operation: str, validate_indices: bool) -> Sparse:
    return _combined(_dense_rows(a), _sparse_rows(b, validate_indices), set_operation)


@host_op(
    "SparseToSparseSetOperation",
    f"{operand('set1_')}, {operand('set2_')} -> {_RESULT}",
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
    places, lengths, _ = _members(rows, none, operator.or_)
    (sizes := np.zeros(rows.shape, np.int32)).put(places[: len(lengths)], lengths)
    return sizes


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
    places, rows = _ranked(np.concatenate([guesses.places, truths.places]))
    _, items = _ranked(np.concatenate([guesses.values, truths.values]))
    sides, lengths = [], []
    for own in slice(len(guesses.values)), slice(len(guesses.values), None):
        lengths.append(np.bincount(rows[own], minlength=len(places)))
        sides += items[own].take(rows[own].argsort(kind="stable")), _sparse.splits_of(lengths[-1])
    found, costs = np.empty(len(places), np.float32), np.empty(len(items), np.int64)
    _levenshtein(found, *sides, costs, steps=int(lengths[0] @ lengths[1]))
    if normalize:
        with np.errstate(divide="ignore"):
            np.divide(found, lengths[1], found, where=found > 0)
    (distances := np.zeros(truths.shape, np.float32)).put(places, found)
    return distances


not_differentiable(
    "DenseToDenseSetOperation DenseToSparseSetOperation EditDistance SetSize "
    "SparseToSparseSetOperation"
)
