"""Overloads that pick elements or rows."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.api._overloads.shared import refuse_sparse
from tenfold.api._wrappers import Function, overload
from tenfold.api.ragged import boolean_mask
from tenfold.core.tensor import to_tensor
from tenfold.frontend.composite import RaggedTensor, as_rows
from tenfold.frontend.composite import ragged_algorithms as ragged
from tenfold.frontend.dimensions import as_index, positive_axis, require


@overload("gather")
def _gather(
    function: Function,
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    axis: Any = None,
    batch_dims: Any = 0,
    name: str | None = None,
) -> Any:
    params, indices = as_rows(params), as_rows(indices)
    if not isinstance(params, RaggedTensor) and not isinstance(indices, RaggedTensor):
        return function(params, indices, axis=axis, batch_dims=batch_dims)
    batch_dims = batch_dims + len(indices.shape) if batch_dims < 0 else batch_dims
    axis = positive_axis(batch_dims if axis is None else axis, params.shape.rank)
    if axis == 0:
        if indices.shape.rank == 0:
            return params[indices]
        if indices.shape.rank == 1:
            rows = ragged.take(params, indices)
            if not isinstance(rows, RaggedTensor):
                return rows
            # As in TensorFlow, the result does not remember that rows were of one length.
            splits = rows.nested_row_splits
            return RaggedTensor.from_nested_row_splits(rows.flat_values, splits, validate=False)
        indices = ragged.as_ragged(indices, ragged.splits_dtype(params, indices))
        return indices.with_values(_gather(function, params, indices.values))
    rows = ragged.as_ragged(params, dtype := ragged.splits_dtype(params, indices))
    if batch_dims > 1:
        inner = ragged.as_ragged(indices, dtype).values
        return rows.with_values(
            _gather(function, rows.values, inner, None, axis - 1, batch_dims - 1)
        )
    if axis > 1:
        inner = ragged.take(indices, rows.value_rowids()) if batch_dims else indices
        return rows.with_values(_gather(function, rows.values, inner, None, axis - 1, batch_dims))
    places = tf.cast(indices if batch_dims else indices[None], dtype)
    column = [-1] + [1] * (len(places.shape) - 1)
    inside = (places >= 0) & (places < tf.reshape(rows.row_lengths(), column))
    require(getattr(inside, "flat_values", inside), "an index lies outside its row")
    return _gather(function, rows.values, places + tf.reshape(rows.row_starts(), column))


@overload("gather_nd")
def _gather_nd(
    function: Function,
    params: Any,
    indices: Any,
    batch_dims: Any = 0,
    name: str | None = None,
    **options: Any,
) -> Any:
    if batch_dims:
        raise ValueError("gather_nd takes no batch_dims with ragged tensors")
    if isinstance(indices, RaggedTensor):
        return indices.with_flat_values(function(params, indices.flat_values))
    indices = as_index(indices, params.row_splits.dtype)
    places = indices[..., 0]
    for level in range(1, indices.shape[-1]):
        params = ragged.as_ragged(params, indices.dtype)
        column = indices[..., level]
        inside = (column >= 0) & (column < tf.gather(params.row_lengths(), places))
        require(inside, "an index lies outside its row")
        params, places = params.values, tf.gather(params.row_starts(), places) + column
    return tf.gather(params, places)


@overload("where")
def _where(
    function: Function, condition: Any, x: Any = None, y: Any = None, name: str | None = None
) -> Any:
    if x is None and y is None:
        entries = condition.to_sparse()
        return tf.gather(entries.indices, function(entries.values)[:, 0])
    hint = next((each.dtype for each in (x, y) if tf.is_tensor(each)), None)
    x, y = (v if isinstance(v, RaggedTensor) else to_tensor(v, hint=hint) for v in (x, y))
    return ragged.apply_flat(function, condition, x, y)


@overload("boolean_mask")
def _boolean_mask(
    function: Function, tensor: Any, mask: Any, axis: Any = None, name: str | None = None
) -> Any:
    if axis:
        raise ValueError("boolean_mask takes no axis with ragged tensors")
    return ragged.merge_axes(boolean_mask(tensor, mask), 0, len(as_rows(mask).shape) - 1)


@overload("split")
def _split(
    function: Function,
    value: Any,
    num_or_size_splits: Any,
    axis: Any = 0,
    num: Any = None,
    name: str | None = None,
) -> Any:
    refuse_sparse(function, value)
    axis = positive_axis(axis, value.shape.rank)
    places = function(tf.range(tf.shape(value)[axis]), num_or_size_splits, num=num)
    return [tf.gather(value, each, axis=axis) for each in places]


@overload("dynamic_partition")
def _dynamic_partition(
    function: Function, data: Any, partitions: Any, num_partitions: int, name: str | None = None
) -> Any:
    stacked = tf.ragged.stack_dynamic_partitions(data, partitions, num_partitions)
    return [stacked[place] for place in range(num_partitions)]
