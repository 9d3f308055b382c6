"""What ops on sparse and ragged tensors share."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tenfold.compiler.native import native
from tenfold.ops._operands import require_rank

Array = np.ndarray
Sparse = tuple[Array, Array, Array]  # indices, values and dense shape

# Up to this many items, a list is quicker than NumPy.
_FEW = 24


def operand(prefix: str, dtype: str = "T") -> str:
    """A sparse tensor in a signature."""
    return f"{prefix}indices: int64, {prefix}values: {dtype}, {prefix}shape: int64"


def check_layout(indices: Any, values: Any, shape: Any) -> None:
    """That the three parts, arrays or values, fit together."""
    if len(indices.shape) != 2 or (values.shape, shape.shape) != (
        indices.shape[:1],
        indices.shape[1:],
    ):
        raise ValueError(
            "a sparse tensor needs indices [n, rank], values [n] and a shape [rank], but they are "
            f"{list(indices.shape)}, {list(values.shape)} and {list(shape.shape)}"
        )


def positions(indices: Array, shape: Sequence[int]) -> Array:
    """Where each index is in row-major order. Refuses one that is outside `shape`."""
    if (len(shape) and min(shape) < 0) or math.prod(shape) >= 2**63:
        raise ValueError(f"{list(shape)} is not a valid shape")
    if not indices.size:
        return np.zeros(len(indices), np.int64)
    try:
        return np.ravel_multi_index(indices.T, shape)
    except ValueError:
        row = ((indices < 0) | (indices >= shape)).any(1).argmax()
        raise ValueError(
            f"indices[{row}] = {indices[row].tolist()} is outside the shape {list(shape)}"
        ) from None


@native
def _unravel(flat: Any, indices: Any, shape: Any) -> None:
    for i in range(len(flat)):
        rest = flat[i]
        for step in range(1, len(shape)):
            axis = len(shape) - step
            rest, indices[i, axis] = rest // shape[axis], rest % shape[axis]
        indices[i, 0] = rest


def unravel(flat: Array, shape: Sequence[int]) -> Array:
    """The inverse of `positions`."""
    indices = np.empty((len(flat), len(shape)), np.int64)
    if indices.size and _unravel.pays(len(flat) / 30):
        _unravel(flat.ravel(), indices, np.array(shape))
    elif indices.size:
        indices.T[:] = np.unravel_index(flat, shape)
    return indices


def checked_positions(indices: Array, values: Array, shape: Array) -> Array:
    check_layout(indices, values, shape)
    return positions(indices, shape.tolist())


def require_ordered(indices: Array, flat: Array) -> None:
    if len(flat) <= _FEW and (listed := flat.tolist()) == sorted(set(listed)):
        return
    wrong = flat[1:] <= flat[:-1]
    if np.count_nonzero(wrong):
        row = wrong.argmax() + 1
        problem = "repeated" if flat[row] == flat[row - 1] else "out of order"
        raise ValueError(f"indices[{row}] = {indices[row].tolist()} is {problem}")


def _compare(a: Any, i: int, b: Any, j: int) -> int:
    """Of a row of each: -1 if the first is earlier, 1 if it is later, and 0 if they are equal."""
    _, rank = a.shape
    order = 0
    for axis in range(rank):
        order = order or (a[i, axis] > b[j, axis]) - (a[i, axis] < b[j, axis])
    return order


@native
def _is_ordered(indices: Any) -> bool:
    for i in range(1, len(indices)):  # noqa: SIM110
        if _compare(indices, i - 1, indices, i) > 0:
            return False
    return True


def _order(indices: Array) -> Array | None:
    """What sorts the indices in row-major order, or None if they are known to be so."""
    if len(indices) < 2 or not indices.size:
        return None
    if _is_ordered.pays(len(indices) / 3) and _is_ordered(np.ascontiguousarray(indices)):
        return None
    return np.lexsort(indices.T[::-1])


def ordered(indices: Array, values: Array) -> tuple[Array, Array]:
    """In row-major order."""
    order = _order(indices)
    return (indices, values) if order is None else (indices.take(order, 0), values[order])


def run_starts(indices: Array) -> Array:
    """Where each run of equal indices begins."""
    starts = np.zeros(len(indices), bool)
    starts[:1] = True
    for column in indices.T:
        starts[1:] |= column[1:] != column[:-1]
    return starts.nonzero()[0]


@native
def _merge(merged: Any, a: Any, b: Any, in_a: Any, in_b: Any) -> int:
    _, rank = merged.shape
    i = j = count = 0
    while i < len(a) or j < len(b):
        order = -1 if j == len(b) else 1 if i == len(a) else _compare(a, i, b, j)
        for axis in range(rank):
            merged[count, axis] = a[i, axis] if order <= 0 else b[j, axis]
        if order <= 0:
            in_a[i], i = count, i + 1
        if order >= 0:
            in_b[j], j = count, j + 1
        count += 1
    return count


def union(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """The indices in either, in order, and where among them those of `a` and of `b` are.

    An index that one of them repeats is repeated, so that no value is lost.
    """
    if a.ndim != 2 or a.shape[1:] != b.shape[1:]:
        raise ValueError(f"the indices {list(a.shape)} and {list(b.shape)} must be of one rank")
    orders = _order(a), _order(b)
    sides = [
        np.ascontiguousarray(x) if order is None else x.take(order, 0)
        for x, order in zip((a, b), orders, strict=True)
    ]
    in_a, in_b = places = [np.empty(len(x), np.int64) for x in sides]
    merged = np.empty((len(a) + len(b), a.shape[1]), np.int64)
    count = _merge(merged, *sides, *places)
    for found, order in zip(places, orders, strict=True):
        if order is not None:
            found[order] = found.copy()
    return merged[:count], in_a, in_b


def values_at(wanted: Array, indices: Array, values: Array) -> Array:
    """A sparse tensor's values at other indices."""
    either, read, written = union(wanted, indices)
    if values.shape != written.shape:
        raise ValueError(f"there are {len(indices)} indices for values {list(values.shape)}")
    spread = np.zeros(len(either), values.dtype)
    spread[written] = values
    return spread[read]


def splits_of(lengths: Any) -> Array:
    splits = np.zeros(len(lengths) + 1, np.int64)
    splits[1:] = lengths
    return np.add.accumulate(splits, out=splits)


def check_splits(splits: Array, count: int, name: str = "row splits") -> Array:
    """The row lengths, if `splits` divides `count` items."""
    require_rank(splits, 1, name)
    lengths = splits[1:] - splits[:-1]
    if not splits.size or splits[0] != 0 or splits[-1] != count or np.count_nonzero(lengths < 0):
        raise ValueError(f"{name} must rise from 0 to {count}, but are {splits}")
    return lengths


@native
def _count_off(rows: Any, columns: Any, lengths: Any) -> None:
    """Marks where rows start, so that no branch depends on their lengths."""
    at = 0
    for row in range(len(lengths)):
        if at < len(rows):
            rows[at] = row
        at += lengths[row]
    row, start = 0, 0
    for at in range(len(rows)):
        start, row = at if rows[at] > row else start, max(row, rows[at])
        rows[at], columns[at] = row, at - start


def coordinates(lengths: Any) -> tuple[Array, Array]:
    """The row and the column of each item, in rows of these lengths."""
    lengths = np.asarray(lengths, np.int64)
    if _count_off.pays(15 + len(lengths) / 10):
        rows = np.zeros(np.add.reduce(lengths), np.int64)
        _count_off(rows, columns := np.empty_like(rows), lengths.ravel())
        return rows, columns
    rows = np.arange(len(lengths)).repeat(lengths)
    return rows, np.arange(len(rows)) - (lengths.cumsum() - lengths).repeat(lengths)


def from_rows(values: Array, lengths: Any) -> Sparse:
    """The sparse matrix whose rows start with this many values each."""
    lengths = np.asarray(lengths, np.int64)
    longest = lengths.max() if len(lengths) > _FEW else max(lengths.tolist(), default=0)
    indices = np.zeros((len(values), 2), np.int64)
    if len(lengths) == 1:
        indices[:, 1] = np.arange(longest)
    elif longest == 1:
        indices[:, 0] = lengths.nonzero()[0]
    else:
        indices[:, 0], indices[:, 1] = coordinates(lengths)
    return indices, values, np.array([len(lengths), longest], np.int64)


def runs(values: Any, splits: Array) -> list[Any]:
    """The slices of `values` between the splits."""
    bounds = splits.tolist()
    return [values[start:end] for start, end in pairwise(bounds)]


def members(owners: Array, count: int) -> list[Array]:
    """For each number from 0 up to `count`, the places where the vector `owners` has it."""
    if count <= _FEW:
        return [(owners == n).nonzero()[0] for n in range(count)]
    order = owners.argsort(kind="stable")
    return runs(order, owners[order].searchsorted(np.arange(count + 1)))


def fill_empty_rows(
    indices: Array, values: Array, row_count: int, default: Array
) -> tuple[Array, ...]:
    """The new indices and values, which rows were empty, and where each old value went."""
    require_rank(default, 0, "default_value")
    rows = positions(indices[:, :1], [row_count])
    empty = np.logical_not(np.bincount(rows, minlength=row_count))
    (missing,) = empty.nonzero()
    if not missing.size and not np.count_nonzero(rows[1:] < rows[:-1]):
        return indices, values, empty, np.arange(len(rows))
    added = np.zeros((len(missing), indices.shape[1]), np.int64)
    added[:, 0] = missing
    indices = np.concatenate([indices, added])
    values = np.concatenate([values, default.repeat(len(missing))])
    order = indices[:, 0].argsort(kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return indices.take(order, 0), values[order], empty, places[: len(rows)]
