"""`tf.ragged`."""

from __future__ import annotations

from typing import Any

import numpy as np

import tenfold as tf
from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.composite import RaggedTensor, SparseTensor, as_rows, partitions
from tenfold.frontend.composite import ragged_algorithms as ragged
from tenfold.frontend.dimensions import as_index, largest, positive_axis, require


def _is_list(item: Any) -> bool:
    return isinstance(item, list | tuple) or np.ndim(item) > 0


def constant(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: Any = None,
    inner_shape: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = dtypes.int64,
) -> Any:
    """A ragged tensor from nested lists."""
    if isinstance(pylist, RaggedTensor):
        raise TypeError("pylist is a RaggedTensor already")
    levels, lengths = [[pylist]], []
    while any(nested := list(map(_is_list, levels[-1]))):
        if not all(nested):
            raise ValueError("all scalar values must have the same nesting depth")
        lengths.append([len(row) for row in levels[-1]])
        levels.append([item for row in levels[-1] for item in row])
    if ragged_rank is None:
        ragged_rank = max(len(lengths) - 1 - len(inner_shape or ()), 0)
    while len(lengths) <= ragged_rank and not levels[-1]:
        lengths.append([])
        levels.append([])
    if not lengths and not ragged_rank:
        return tf.constant(pylist, dtype)
    if not 0 <= ragged_rank < len(lengths):
        raise ValueError(f"ragged_rank {ragged_rank} does not fit lists nested {len(lengths)} deep")
    values = levels[ragged_rank + 1]
    flat = tf.constant(
        values, dtype, shape=None if values or not inner_shape else [0, *inner_shape]
    )
    if inner_shape is not None and flat.shape[1:] != inner_shape:
        raise ValueError(f"the inner values have the shape {flat.shape[1:]}, not {inner_shape}")
    splits = [
        tf.constant(np.cumsum([0, *level]), row_splits_dtype)
        for level in lengths[1 : ragged_rank + 1]
    ]
    return RaggedTensor.from_nested_row_splits(flat, splits, validate=False)


def range(
    starts: Any,
    limits: Any = None,
    deltas: Any = 1,
    dtype: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = dtypes.int64,
) -> Any:
    """A row of evenly spaced numbers for each start, limit and step."""
    bounds = (0, starts, deltas) if limits is None else (starts, limits, deltas)
    if dtype is None:
        order = [dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64]
        dtype = max((to_tensor(x).dtype for x in bounds), key=order.index)
    splits, values = ops.RaggedRange(
        *(as_index(x, dtype) for x in bounds), Tsplits=row_splits_dtype, name=name
    )
    return RaggedTensor(values, splits)


def map_flat_values(op: Any, *args: Any, **kwargs: Any) -> Any:
    """`op` on the flat values of the ragged arguments, which must have the same rows."""
    found = [x for x in tf.nest.flatten((args, kwargs)) if isinstance(x, RaggedTensor)]
    if not found:
        return op(*args, **kwargs)
    for other in found[1:]:
        if other.ragged_rank != found[0].ragged_rank:
            raise ValueError("the ragged arguments must have the same ragged_rank")
        for a, b in zip(found[0].nested_row_splits, other.nested_row_splits, strict=True):
            same = ops.Equal(a, as_index(b, a.dtype), incompatible_shape_error=False)
            require(same, "the ragged arguments must have the same rows")
    args, kwargs = tf.nest.map_structure(
        lambda x: x.flat_values if isinstance(x, RaggedTensor) else x, (args, kwargs)
    )
    return found[0].with_flat_values(op(*args, **kwargs))


def boolean_mask(data: Any, mask: Any, name: str | None = None) -> Any:
    """The elements where `mask` is true, in rows that keep their places."""
    data, mask = (
        as_rows(data),
        mask if isinstance(mask, RaggedTensor) else to_tensor(mask, dtypes.bool),
    )
    if not mask.shape.rank:
        raise ValueError("the mask must have a known rank of at least 1")
    if mask.shape.rank == 1:
        return ragged.take(data, ops.Where(mask)[:, 0])
    dtype = ragged.splits_dtype(data, mask)
    data, mask = ragged.as_ragged(data, dtype), ragged.as_ragged(mask, dtype)
    require(ops.Equal(data.row_splits, mask.row_splits), "the mask must have the rows of the data")
    values, splits = boolean_mask(data.values, mask.values), mask.row_splits
    if mask.shape.rank == 2:
        splits = tf.gather(partitions.splits_from_lengths(tf.cast(mask.values, dtype)), splits)
    return RaggedTensor(values, splits)


def stack(values: Any, axis: Any = 0, name: str | None = None) -> Any:
    """Stacks tensors whose sizes may differ."""
    parts = [as_rows(x) for x in (values if isinstance(values, list | tuple) else [values])]
    if not parts:
        raise ValueError("there is nothing to stack")
    rank = len(parts[0].shape)
    axis = positive_axis(axis, rank + 1)
    if rank == 0 or (rank == 1 and axis == 1):
        return tf.stack(parts, axis)
    dtype = ragged.splits_dtype(*parts)
    widened = [x[(slice(None),) * axis + (None,)] for x in parts]
    rows = [
        x if isinstance(x, RaggedTensor) else ragged.from_dense(x, None, None, rank, dtype)
        for x in widened
    ]
    return tf.concat(rows, axis)


def stack_dynamic_partitions(
    data: Any, partitions: Any, num_partitions: Any, name: str | None = None
) -> Any:
    """Row `i` holds the items of `data` whose partition is `i`."""
    data, owners = as_rows(data), as_rows(partitions)
    if owners.shape.rank == 0:
        data, owners = data[None], owners[None]
    data, owners = (ragged.merge_axes(x, 0, len(owners.shape) - 1) for x in (data, owners))
    order = tf.argsort(owners, stable=True)
    rowids = tf.gather(owners, order)
    if isinstance(data, RaggedTensor):
        rowids = as_index(rowids, data.row_splits.dtype)
    return RaggedTensor.from_value_rowids(ragged.take(data, order), rowids, num_partitions)


def row_splits_to_segment_ids(splits: Any, name: str | None = None, out_type: Any = None) -> Any:
    """The row number of each value."""
    rowids = partitions.rowids_from_splits(partitions.as_partition(splits))
    return as_index(rowids, out_type or rowids.dtype)


def segment_ids_to_row_splits(
    segment_ids: Any, num_segments: Any = None, out_type: Any = None, name: str | None = None
) -> Any:
    """The row splits for sorted row numbers."""
    rowids = partitions.as_partition(segment_ids)
    count = largest(rowids + 1) if num_segments is None else num_segments
    return as_index(partitions.splits_from_rowids(rowids, count), out_type or rowids.dtype)


def _cross(
    inputs: Any, out_type: DType, num_buckets: int, hash_key: Any, name: Any
) -> RaggedTensor:
    def widened(x: Any) -> Any:
        return x if x.dtype is dtypes.string else tf.cast(x, dtypes.int64)

    parts: list[Any] = [x if isinstance(x, SparseTensor) else as_rows(x) for x in inputs]
    order = "".join({RaggedTensor: "R", SparseTensor: "S"}.get(type(x), "D") for x in parts)
    rows, sparse, dense = (
        [x for x, kind in zip(parts, order, strict=True) if kind == wanted] for wanted in "RSD"
    )
    values, splits = ops.RaggedCross(
        [widened(x.values) for x in rows],
        [x.row_splits for x in rows],
        [x.indices for x in sparse],
        [widened(x.values) for x in sparse],
        [x.dense_shape for x in sparse],
        list(map(widened, dense)),
        input_order=order,
        hashed_output=out_type is dtypes.int64,
        num_buckets=num_buckets,
        hash_key=0xDECAFCAFFE if hash_key is None else hash_key,
        out_values_type=out_type,
        out_row_splits_type=ragged.splits_dtype(*rows),
        name=name,
    )
    return RaggedTensor(values, splits)


def cross(inputs: Any, name: str | None = None) -> Any:
    """For each row, every combination of one value from each input, joined by `_X_`."""
    return _cross(inputs, dtypes.string, 0, None, name)


def cross_hashed(
    inputs: Any, num_buckets: Any = 0, hash_key: Any = None, name: str | None = None
) -> Any:
    """`cross`, with each combination hashed."""
    return _cross(inputs, dtypes.int64, num_buckets, hash_key, name)
