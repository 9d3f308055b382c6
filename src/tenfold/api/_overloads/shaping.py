"""Overloads that read shapes, and that rearrange and join tensors."""

from __future__ import annotations

import inspect
from functools import reduce
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.api._overloads.shared import along_axis, refuse_sparse
from tenfold.api._wrappers import Function, overload
from tenfold.api.experimental.ragged_shape import DynamicRaggedShape
from tenfold.api.ragged import stack
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.frontend.composite import RaggedTensor, SparseTensor, as_rows, partitions
from tenfold.frontend.composite import ragged_algorithms as ragged
from tenfold.frontend.dimensions import as_index, known_value, positive_axis, require


def _concat(values: list[Any], axis: int) -> Any:
    if not any(isinstance(x, RaggedTensor) for x in values):
        return tf.concat(values, axis)
    dtype = ragged.splits_dtype(*values)
    rows = [ragged.as_ragged(x, dtype) for x in values]
    if axis > 1:
        for other in rows[1:]:
            require(
                ops.Equal(rows[0].row_splits, other.row_splits),
                "the tensors must have the same rows",
            )
        return rows[0].with_values(_concat([x.values for x in rows], axis - 1))
    splits = partitions.splits_from_lengths(tf.concat([x.row_lengths() for x in rows], 0))
    joined = RaggedTensor(_concat([x.values for x in rows], 0), splits)
    if axis == 0:
        return joined
    count = rows[0].nrows()
    require(tf.equal([x.nrows() for x in rows], count), "the tensors must have as many rows")
    order = tf.reshape(tf.transpose(tf.reshape(tf.range(count * len(rows)), [len(rows), -1])), [-1])
    mixed = ragged.take(joined, order)
    return RaggedTensor(mixed.values, mixed.row_splits[:: len(rows)])


@overload("concat")
def _concatenate(function: Function, values: Any, axis: Any, name: str | None = None) -> Any:
    parts = [as_rows(x) for x in (values if isinstance(values, list | tuple) else [values])]
    if len({x.shape.rank for x in parts} - {None}) > 1:
        raise ValueError("the tensors must have the same rank")
    return _concat(parts, positive_axis(axis, parts[0].shape.rank))


@overload("stack")
def _stack(function: Function, values: Any, axis: Any = 0, name: str | None = None) -> Any:
    return stack(values, axis)


@overload("expand_dims")
def _expand_dims(function: Function, input: Any, axis: Any, name: str | None = None) -> Any:
    refuse_sparse(function, input)
    if not isinstance(input, RaggedTensor):
        return function(input, axis)
    return input[(slice(None),) * positive_axis(axis, len(input.shape) + 1) + (None,)]


@overload("squeeze")
def _squeeze(function: Function, input: Any, axis: Any = None, name: str | None = None) -> Any:
    if axis is None:
        raise ValueError("squeezing a ragged tensor needs an axis")
    axes = sorted(positive_axis(int(each), input.shape.rank) for each in np.ravel(axis))

    def rows(x: RaggedTensor, axis: int) -> Any:
        require(tf.equal(x.row_lengths(axis), 1), "only an axis of size 1 can be squeezed")
        return x.values

    return reduce(lambda x, each: along_axis(function, x, each, rows), reversed(axes), input)


@overload("tile")
def _tile(function: Function, input: Any, multiples: Any, name: str | None = None) -> Any:
    if not isinstance(input, RaggedTensor):
        return function(input, multiples)
    times = as_index(multiples, input.row_splits.dtype)
    values = _tile(function, input.values, tf.concat([[1], times[2:]], 0))
    order = tf.tile(tf.range(input.nrows()), times[:1])
    repeated = ragged.take(input.with_values(values), tf.repeat(order, times[1]))
    return RaggedTensor.from_row_lengths(
        repeated.values, tf.gather(input.row_lengths(), order) * times[1], validate=False
    )


@overload("reverse")
def _reverse(function: Function, tensor: Any, axis: Any, name: str | None = None) -> Any:
    axes = {positive_axis(int(each), tensor.shape.rank) for each in known_value(axis)}
    steps = [-1 if each in axes else None for each in range(len(tensor.shape))]
    return tensor[tuple(slice(None, None, step) for step in steps)]


@overload("rank")
def _rank(function: Function, input: Any, name: str | None = None) -> Any:
    if isinstance(input, SparseTensor):
        return tf.size(input.dense_shape)
    return function(input.flat_values) + input.ragged_rank


@overload("size")
def _size(function: Function, input: Any, out_type: Any = None, name: str | None = None) -> Any:
    if isinstance(input, SparseTensor):
        return tf.cast(tf.reduce_prod(input.dense_shape), out_type or dtypes.int32)
    return function(input.flat_values, out_type or dtypes.int32)


@overload("shape")
def _shape(function: Function, input: Any, out_type: Any = None, name: str | None = None) -> Any:
    if isinstance(input, SparseTensor):
        return tf.cast(input.dense_shape, out_type or dtypes.int32)
    return DynamicRaggedShape.from_tensor(input, out_type or dtypes.int32)


@overload("reshape")
def _reshape(function: Function, tensor: Any, shape: Any, name: str | None = None) -> Any:
    refuse_sparse(function, tensor)
    if isinstance(shape, DynamicRaggedShape):
        return shape.holding(tensor)
    return function(tensor.flat_values, shape)


@overload("broadcast_to")
def _broadcast_to(function: Function, input: Any, shape: Any, name: str | None = None) -> Any:
    if not isinstance(shape, DynamicRaggedShape):
        raise ValueError("a ragged or sparse tensor cannot be broadcast to a dense shape")
    return shape.broadcast(as_rows(input))


@overload("fill ones zeros")
def _filled(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    call = inspect.signature(function).bind(*args, **kwargs)
    if not isinstance(shape := call.args[0], DynamicRaggedShape):
        raise ValueError(f"{function.__name__} does not take ragged or sparse tensors")
    return shape.holding(function(shape.inner_shape, *call.args[1:], **call.kwargs))
