"""Indexing, reshaping and broadcasting of ragged tensors. Each function takes dense ones too."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.composite.partitions import gather
from tenfold.frontend.composite.ragged import RaggedTensor, count_rows
from tenfold.frontend.dimensions import as_index, count_to, require, size_of, sizes_of

_ALL = slice(None)


def splits_dtype(*values: Any) -> DType:
    found = {x.row_splits.dtype for x in values if isinstance(x, RaggedTensor)}
    return found.pop() if len(found) == 1 else dtypes.int64


def uniform(values: Any, length: Any, nrows: Any, dtype: DType) -> RaggedTensor:
    length = as_index(length, dtype)
    return RaggedTensor(values, count_to(nrows + 1, dtype) * length, length)


def as_ragged(x: Any, dtype: DType = dtypes.int64) -> RaggedTensor:
    """`x` with its second axis as a row partition."""
    if isinstance(x, RaggedTensor):
        return x.with_row_splits_dtype(dtype)
    x.shape.with_rank_at_least(2)
    return uniform(merge_axes(x, 0, 1), size_of(x, 1, dtype), size_of(x, 0, dtype), dtype)


def from_dense(x: Any, lengths: Any, padding: Any, ragged_rank: int, dtype: DType) -> RaggedTensor:
    if ragged_rank < 1:
        raise ValueError(f"ragged_rank must be positive, not {ragged_rank}")
    is_listed = isinstance(lengths, list | tuple) and lengths
    if is_listed and to_tensor(lengths[0], hint=dtype).shape.rank:  # a vector for each axis
        outer = from_dense(x, lengths[0], None, 1, dtype)
        if not lengths[1:]:
            return outer
        return outer.with_values(from_dense(outer.values, lengths[1:], None, 1, dtype))
    rows = as_ragged(x, dtype)
    if ragged_rank > 1:
        return rows.with_values(from_dense(rows.values, lengths, padding, ragged_rank - 1, dtype))
    width = rows.uniform_row_length
    if padding is not None:
        differs = ops.NotEqual(x, to_tensor(padding, x.dtype))
        differs = ops.Any(differs, ops.Range(2, ops.Rank(x), 1))
        lengths = ops.Max(as_index(differs, dtype) * (count_to(width, dtype) + 1), 1)
    if lengths is None:
        return rows
    lengths = ops.Maximum(ops.Minimum(as_index(lengths, dtype), width), 0)
    return _ranges(rows.values, rows.row_starts(), rows.row_starts() + lengths, 1)


def merge_axes(x: Any, outer: int, inner: int) -> Any:
    if outer == inner:
        return x
    if not isinstance(x, RaggedTensor):
        if x.shape.rank is None:
            shape = ops.Shape(x)
            merged = ops.Prod(shape[outer : inner + 1], 0, keep_dims=True)
            return ops.Reshape(x, ops.ConcatV2([shape[:outer], merged, shape[inner + 1 :]], 0))
        sizes = sizes_of(x)
        sizes[outer : inner + 1] = [math.prod(sizes[outer : inner + 1])]
        return ops.Reshape(x, sizes)
    if outer == 0:
        return merge_axes(x.values, 0, inner - 1)
    if outer > 1:
        return x.with_values(merge_axes(x.values, outer - 1, inner - 1))
    rows = as_ragged(x.values, x.row_splits.dtype)
    return merge_axes(
        RaggedTensor(rows.values, gather(rows.row_splits, x.row_splits)), 1, inner - 1
    )


def _ranges(values: Any, starts: Any, limits: Any, step: Any) -> RaggedTensor:
    splits, places = ops.RaggedRange(
        starts, limits, as_index(step, starts.dtype), Tsplits=starts.dtype
    )
    return RaggedTensor(take(values, places), splits)


def take(x: Any, rows: Any) -> Any:
    """The rows that a vector names."""
    if not isinstance(x, RaggedTensor):
        return gather(x, rows)
    taken = _ranges(x.values, gather(x.row_starts(), rows), gather(x.row_limits(), rows), 1)
    taken.uniform_row_length = x.uniform_row_length
    return taken


def index(x: Any, key: Any) -> Any:
    keys = list(key) if isinstance(key, tuple | list) else [key]
    if dots := [place for place, each in enumerate(keys) if each is Ellipsis]:
        used = sum(each is not None for each in keys) - 1
        keys[dots[0] : dots[0] + 1] = [_ALL] * (len(x.shape) - used)
    return _index_rows(x, keys)


def _is_all(key: Any) -> bool:
    return isinstance(key, slice) and key.start is key.stop is key.step is None


def _index_rows(x: Any, keys: list[Any]) -> Any:
    if all(map(_is_all, keys)) and len(keys) <= (x.shape.rank or len(keys)):
        return x
    if not isinstance(x, RaggedTensor):
        return x[tuple(keys)]
    (key, *rest), dtype = keys, x.row_splits.dtype
    if key is None:
        inner = _index_rows(x, rest)
        return uniform(inner, count_rows(inner, dtype), 1, dtype)
    if isinstance(key, slice):
        return _index_columns(x if _is_all(key) else take(x, count_to(x.nrows(), dtype)[key]), rest)
    if isinstance(key, int) and (count := x.shape[0]) is not None and key >= count:
        raise IndexError(f"there is no row {key} among {count}")
    return _index_rows(x.values[x.row_starts()[key] : x.row_limits()[key]], rest)


def _index_columns(x: RaggedTensor, keys: list[Any]) -> Any:
    if not keys:
        return x
    (key, *rest), dtype = keys, x.row_splits.dtype
    if key is None:
        return uniform(_index_columns(x, rest), 1, x.nrows(), dtype)
    if isinstance(key, slice):
        x = x if _is_all(key) else _slice_columns(x, key)
        return x.with_values(_index_rows(x.values, [_ALL, *rest]))
    if x.uniform_row_length is None:
        raise ValueError("Cannot index into an inner ragged dimension.")
    places = x.row_starts() + count_to(x.uniform_row_length, dtype)[key]
    return _index_rows(take(x.values, places), [_ALL, *rest])


def _slice_columns(x: RaggedTensor, key: slice) -> RaggedTensor:
    dtype, starts, lengths = x.row_splits.dtype, x.row_starts(), x.row_lengths()
    step = as_index(1 if key.step is None else key.step, dtype)
    # Going backwards, a row runs from its last place to the one before its first.
    back = as_index(step < 0, dtype)

    def bound(given: Any, default: Any) -> Any:
        if given is None:
            return starts + default - back
        given = as_index(given, dtype)
        given = ops.SelectV2(given < 0, given + lengths, given)
        return starts + ops.Maximum(ops.Minimum(given, lengths - back), -back)

    first, limit = bound(key.start, lengths * back), bound(key.stop, lengths * (1 - back))
    result = _ranges(x.values, first, limit, step)
    if x.uniform_row_length is not None:
        result.uniform_row_length = as_index(
            size_of(count_to(x.uniform_row_length, dtype)[key], 0), dtype
        )
    return result


def apply_flat(function: Any, *operands: Any) -> Any:
    """An elementwise function of dense tensors, on operands that are broadcast to one shape."""
    ragged = [x for x in operands if isinstance(x, RaggedTensor)]
    if not ragged:
        return function(*operands)
    layouts = {(x.flat_values.shape.rank, *map(id, x.nested_row_splits)) for x in ragged}
    if len(layouts) == 1 and all(isinstance(x, RaggedTensor) or _is_scalar(x) for x in operands):
        flat = [getattr(x, "flat_values", x) for x in operands]
        return ragged[0].with_flat_values(function(*flat))
    dtype, hint = splits_dtype(*ragged), ragged[0].dtype
    arrays = {
        place: x if isinstance(x, RaggedTensor) else to_tensor(x, hint=hint)
        for place, x in enumerate(operands)
        if not _is_scalar(x)
    }
    rank = max(len(x.shape) for x in arrays.values())
    padded = [
        x[(None,) * (rank - len(x.shape))] if len(x.shape) < rank else x for x in arrays.values()
    ]

    def flat_function(*values: Any) -> Any:
        return function(
            *(dict(enumerate(operands)) | dict(zip(arrays, values, strict=True))).values()
        )

    return _broadcast(flat_function, padded, dtype)


def _is_scalar(x: Any) -> bool:
    return np.isscalar(x) or (hasattr(x, "shape") and TensorShape(x.shape).rank == 0)


def _broadcast(function: Any, operands: list[Any], dtype: DType) -> Any:
    """The operands have one rank. A dense one with a single row stays so for as long as it can."""
    if not any(isinstance(x, RaggedTensor) for x in operands):
        return function(*operands)
    counts = [count_rows(x, dtype) for x in operands if x.shape[0] != 1] or [1]
    for count in counts[1:]:
        require(
            ops.Equal(to_tensor(count, dtype), counts[0]),
            "the operands differ in their numbers of rows",
        )
    rows: dict[int, RaggedTensor] = {}
    for place, x in enumerate(operands):
        if isinstance(x, RaggedTensor) or x.shape[:2] != [1, 1]:
            x = take(x, count_to(counts[0], dtype) * 0) if x.shape[0] == 1 else x
            rows[place] = as_ragged(x, dtype)
    wide = [x for x in rows.values() if x.shape[1] != 1] or list(rows.values())
    model = next((x for x in wide if x.uniform_row_length is None), wide[0])

    def values(place: int) -> Any:
        if (x := rows.get(place)) is None:
            return operands[place][0]
        if x.shape[1] == 1 and model.shape[1] != 1:
            return take(x.values, model.value_rowids())
        if x.row_splits is not model.row_splits:
            require(
                ops.Equal(x.row_splits, model.row_splits),
                "the operands differ in the lengths of their rows",
            )
        return x.values

    result = _broadcast(function, list(map(values, range(len(operands)))), dtype)
    return RaggedTensor(result, model.row_splits, model.uniform_row_length)
