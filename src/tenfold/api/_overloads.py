"""What the functions for dense tensors do with ragged and sparse ones."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.api._wrappers import overload
from tenfold.api.ragged import _concat, boolean_mask, stack
from tenfold.api.ragged_shape import DynamicRaggedShape
from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.composite import RaggedTensor, SparseTensor, as_rows, partitions
from tenfold.frontend.composite import ragged_algorithms as ragged
from tenfold.frontend.dimensions import as_index, known_value, positive_axis, require

Function = Callable[..., Any]


# As in TensorFlow. Most other functions would be wrong for the zeros that are not stored.
_ON_SPARSE_VALUES = """
    abs asin asinh atan atanh bessel_i0e bessel_i1e cast erf negative sign sin sqrt square tan tanh
""".split()  # noqa: SIM905


def _is_operand(value: Any) -> bool:
    return isinstance(value, RaggedTensor | list | tuple | np.ndarray) or tf.is_tensor(value)


@overload("elementwise")
def _elementwise(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    given: dict[Any, Any] = dict(enumerate(args)) | kwargs

    def call(changed: dict[Any, Any]) -> Any:
        merged = given | changed
        return function(
            *(merged[key] for key in range(len(args))), **{key: merged[key] for key in kwargs}
        )

    for key, value in given.items():
        if isinstance(value, SparseTensor):
            if function.__name__ not in _ON_SPARSE_VALUES:
                _require_ragged(function, value)
            return value.with_values(call({key: value.values}))
    keys = [key for key, value in given.items() if _is_operand(value)]
    return ragged.apply_flat(
        lambda *flat: call(dict(zip(keys, flat, strict=True))), *(given[key] for key in keys)
    )


@overload("add_n join")
def _elementwise_in_list(function: Function, inputs: Any, *args: Any, **kwargs: Any) -> Any:
    return ragged.apply_flat(lambda *flat: function(list(flat), *args, **kwargs), *inputs)


@overload("to_hash_bucket_strong bitcast")
def _flat(function: Function, input: Any, *args: Any, **kwargs: Any) -> Any:
    return input.with_flat_values(function(input.flat_values, *args, **kwargs))


def _require_ragged(function: Function, x: Any) -> None:
    if isinstance(x, SparseTensor):
        raise ValueError(f"{function.__name__} does not take sparse tensors: see tf.sparse")


def _by_segment(combine: Function, data: Any, owners: Any, count: Any) -> Any:
    """Combines the rows of `data` that have one owner, place by place."""
    if not isinstance(data, RaggedTensor):
        return combine(data, owners, count)
    lengths = tf.maximum(ops.UnsortedSegmentMax(data.row_lengths(), owners, count), 0)
    splits = partitions.splits_from_lengths(lengths)
    starts = tf.gather(tf.gather(splits, owners), data.value_rowids())
    places = starts + partitions.columns_from_splits(data.row_splits)
    return RaggedTensor(_by_segment(combine, data.values, places, splits[-1]), splits)


def reduce_axes(dense: Function, combine: Function, x: Any, axis: Any, keepdims: bool) -> Any:
    """`dense(x, axis)` reduces dense axes, and `combine(data, owners, count)` ragged ones."""
    if axis is None:
        total = dense(x.flat_values, None)
        return tf.reshape(total, [1] * len(x.shape)) if keepdims else total
    if (known := known_value(axis)) is None:
        raise ValueError("the axis of a ragged reduction must be known when the graph is built")

    def once(x: Any, axis: int) -> Any:
        if not isinstance(x, RaggedTensor):
            return dense(x, axis)
        if axis > 1:
            return x.with_values(once(x.values, axis - 1))
        if axis == 1:
            return _by_segment(combine, x.values, x.value_rowids(), x.nrows())
        return _by_segment(combine, x, tf.zeros_like(x.row_starts()), 1)[0]

    axes = sorted(positive_axis(int(each), x.shape.rank) for each in known.flat)
    x = reduce(once, reversed(axes), x)
    return reduce(partial(_expand_dims, tf.expand_dims), axes, x) if keepdims else x


def _by_truth(combine: Function) -> Function:
    return lambda data, *rest: combine(tf.cast(data, dtypes.int32), *rest) > 0


_SEGMENT_OPS = {
    "sum": "Sum",
    "prod": "Prod",
    "min": "Min",
    "max": "Max",
    "all": "Prod",
    "any": "Sum",
}


@overload(" ".join(f"reduce_{kind}" for kind in _SEGMENT_OPS))
def _reduce(
    function: Function,
    input_tensor: Any,
    axis: Any = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Any:
    _require_ragged(function, input_tensor)
    kind = function.__name__.removeprefix("reduce_")
    combine = getattr(ops, "UnsortedSegment" + _SEGMENT_OPS[kind])
    combine = _by_truth(combine) if kind in ("all", "any") else combine
    return reduce_axes(function, combine, input_tensor, axis, keepdims)


@overload("reduce_mean")
def _mean(
    function: Function,
    input_tensor: Any,
    axis: Any = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Any:
    total = _reduce(tf.reduce_sum, input_tensor, axis, keepdims)
    ones = input_tensor.with_flat_values(tf.ones_like(input_tensor.flat_values))
    return total / _reduce(tf.reduce_sum, ones, axis, keepdims)


@overload("reduce_variance reduce_std")
def _spread(
    function: Function,
    input_tensor: Any,
    axis: Any = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Any:
    mean = _mean(function, input_tensor, axis, keepdims)
    variance = tf.maximum(
        _mean(function, input_tensor * input_tensor, axis, keepdims) - mean * mean, 0
    )
    return tf.sqrt(variance) if function.__name__ == "reduce_std" else variance


@overload("reduce_logsumexp")
def _logsumexp(
    function: Function, input_tensor: Any, axis: Any = None, keepdims: bool = False, **_: Any
) -> Any:
    peak, kept = (tf.reduce_max(input_tensor, axis, keeps) for keeps in (keepdims, True))
    peak, kept = (tf.stop_gradient(tf.where(tf.math.is_finite(x), x, 0)) for x in (peak, kept))
    return tf.math.log(tf.reduce_sum(tf.exp(input_tensor - kept), axis, keepdims)) + peak


@overload("reduce_join")
def _reduce_join(
    function: Function,
    inputs: Any,
    axis: Any = None,
    keepdims: bool = False,
    separator: Any = "",
    name: str | None = None,
) -> Any:
    combine = partial(ops.UnsortedSegmentJoin, separator=separator)
    return reduce_axes(partial(function, separator=separator), combine, inputs, axis, keepdims)


@overload(
    " ".join(f"unsorted_segment_{k}" for k in ("sum", "prod", "min", "max", "mean", "sqrt_n"))
)
def _segments(
    function: Function, data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Any:
    owners = as_rows(segment_ids)
    data, owners = (ragged.merge_axes(x, 0, len(owners.shape) - 1) for x in (as_rows(data), owners))
    return _by_segment(function, data, owners, num_segments)


@overload("stateless_dropout")
def _dropout(function: Function, x: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("noise_shape") is not None:
        raise ValueError("a ragged tensor takes no noise_shape")
    return _flat(function, x, *args, **kwargs)


@overload("softmax")
def _softmax(function: Function, logits: Any, axis: Any = None, name: str | None = None) -> Any:
    axis = -1 if axis is None else axis
    powers = tf.exp(logits - _reduce(tf.reduce_max, logits, axis, True))
    return powers / _reduce(tf.reduce_sum, powers, axis, True)


def _along_axis(function: Function, x: Any, axis: Any, rows: Function) -> Any:
    """`function(x, axis)` for a dense axis, and `rows(x)` where the axis is the second."""
    if not isinstance(x, RaggedTensor):
        return function(x, axis)
    if (axis := positive_axis(axis, x.shape.rank)) > 1:
        return x.with_values(_along_axis(function, x.values, axis - 1, rows))
    return rows(x, axis)


@overload("cumsum cumprod")
def _scan(
    function: Function,
    x: Any,
    axis: Any = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    scan = partial(function, exclusive=exclusive, reverse=reverse)

    def rows(x: RaggedTensor, axis: int) -> Any:
        padded = x.to_tensor(int(function.__name__ == "cumprod"))
        return RaggedTensor.from_tensor(scan(padded, axis), x.nested_row_lengths())

    return _along_axis(scan, x, axis, rows)


@overload("concat")
def _concatenate(function: Function, values: Any, axis: Any, name: str | None = None) -> Any:
    parts = [as_rows(x) for x in (values if isinstance(values, list | tuple) else [values])]
    if len({x.shape.rank for x in parts} - {None}) > 1:
        raise ValueError("the tensors must have the same rank")
    return _concat(parts, positive_axis(axis, parts[0].shape.rank))


@overload("stack")
def _stack(function: Function, values: Any, axis: Any = 0, name: str | None = None) -> Any:
    return stack(values, axis)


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
        inside = (indices[..., level] >= 0) & (
            indices[..., level] < tf.gather(params.row_lengths(), places)
        )
        require(inside, "an index lies outside its row")
        params, places = params.values, tf.gather(params.row_starts(), places) + indices[..., level]
    return _gather(tf.gather, params, places)


@overload("where")
def _where(
    function: Function, condition: Any, x: Any = None, y: Any = None, name: str | None = None
) -> Any:
    if x is None and y is None:
        entries = condition.to_sparse()
        return tf.gather(entries.indices, function(entries.values)[:, 0])
    hint = next(
        (each.dtype for each in (x, y) if hasattr(each, "dtype") and isinstance(each.dtype, DType)),
        None,
    )
    x, y = (
        each if isinstance(each, RaggedTensor) else to_tensor(each, hint=hint) for each in (x, y)
    )
    return ragged.apply_flat(function, condition, x, y)


@overload("boolean_mask")
def _boolean_mask(
    function: Function, tensor: Any, mask: Any, axis: Any = None, name: str | None = None
) -> Any:
    if axis:
        raise ValueError("boolean_mask takes no axis with ragged tensors")
    return ragged.merge_axes(boolean_mask(tensor, mask), 0, len(as_rows(mask).shape) - 1)


@overload("expand_dims")
def _expand_dims(function: Function, input: Any, axis: Any, name: str | None = None) -> Any:
    _require_ragged(function, input)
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

    return reduce(lambda x, each: _along_axis(function, x, each, rows), reversed(axes), input)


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
    return tensor[
        tuple(slice(None, None, -1 if each in axes else None) for each in range(len(tensor.shape)))
    ]


@overload("one_hot")
def _one_hot(
    function: Function,
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: Any = None,
    dtype: Any = None,
    name: str | None = None,
) -> Any:
    if axis is not None and axis >= 0:
        if axis <= indices.ragged_rank:
            raise ValueError(f"axis {axis} must come after the ragged axes")
        axis -= indices.ragged_rank
    return _flat(function, indices, depth, on_value, off_value, axis, dtype)


@overload("matmul")
def _matmul(function: Function, a: Any, b: Any, *args: Any, **kwargs: Any) -> Any:
    a, b = as_rows(a), as_rows(b)
    if a.shape.rank != b.shape.rank or a.shape.rank not in (2, 3):
        raise ValueError(f"ragged factors must both have rank 2 or 3, not {a.shape} and {b.shape}")
    product = function(
        *(x.to_tensor() if isinstance(x, RaggedTensor) else x for x in (a, b)), *args, **kwargs
    )
    if a.shape.rank == 2:
        return product
    options = inspect.signature(function).bind(a, b, *args, **kwargs).arguments
    a_turned, b_turned = (
        options.get(f"transpose_{x}") or options.get(f"adjoint_{x}") for x in "ab"
    )
    rows = RaggedTensor.from_tensor(product, _matrix_sizes(a, 2 if a_turned else 1))
    if b.shape[axis := 1 if b_turned else 2] is not None:
        return rows
    widths = tf.gather(_matrix_sizes(b, axis), rows.value_rowids())
    return rows.with_values(RaggedTensor.from_tensor(rows.values, widths))


def _matrix_sizes(x: Any, axis: int) -> Any:
    """The size of each matrix in a batch along an axis."""
    sizes = ragged.as_ragged(x).row_lengths(axis)
    return sizes if axis == 1 else tf.maximum(tf.reduce_max(sizes, 1), 0)


@overload("split")
def _split(
    function: Function,
    value: Any,
    num_or_size_splits: Any,
    axis: Any = 0,
    num: Any = None,
    name: str | None = None,
) -> Any:
    _require_ragged(function, value)
    axis = positive_axis(axis, value.shape.rank)
    places = function(tf.range(tf.shape(value)[axis]), num_or_size_splits, num=num)
    return [_gather(tf.gather, value, each, axis=axis) for each in places]


@overload("bincount")
def _bincount(function: Function, *args: Any, **kwargs: Any) -> Any:
    given = inspect.signature(function).bind(*args, **kwargs).arguments
    arr, axis, dtype = given["arr"], given.get("axis"), given.get("dtype", dtypes.int32)
    options: dict[str, Any] = {
        key: given.get(key) for key in ("weights", "minlength", "maxlength", "binary_output")
    }
    counts = tf.sparse.to_dense(tf.sparse.bincount(arr, axis=axis, **options))
    return tf.cast(counts, dtype) if options["weights"] is None else counts


@overload("assert_equal assert_none_equal assert_less assert_less_equal")
@overload("assert_greater assert_greater_equal assert_near")
def _assert(function: Function, x: Any, y: Any, *args: Any, **kwargs: Any) -> Any:
    sides = _where(tf.where, True, x, y), _where(tf.where, False, x, y)
    return function(*(side.flat_values for side in sides), *args, **kwargs)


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
    _require_ragged(function, tensor)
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


@overload("scalar_mul")
def _scalar_mul(function: Function, scalar: Any, x: Any, name: str | None = None) -> Any:
    return x.with_values(function(scalar, x.values))


@overload("dynamic_partition")
def _dynamic_partition(
    function: Function, data: Any, partitions: Any, num_partitions: int, name: str | None = None
) -> Any:
    stacked = tf.ragged.stack_dynamic_partitions(data, partitions, num_partitions)
    return [stacked[place] for place in range(num_partitions)]


@overload("resize")
def _resize(function: Function, images: Any, size: Any, *args: Any, **kwargs: Any) -> Any:
    def resized(image: Any) -> Any:
        dense = image.to_tensor() if isinstance(image, RaggedTensor) else image
        return function(dense, size, *args, **kwargs)

    images.shape.assert_has_rank(4)
    dtype = function(tf.zeros([1, 1, 1], images.dtype), [1, 1], *args, **kwargs).dtype
    return tf.map_fn(resized, images, fn_output_signature=dtype)


@overload("identity stop_gradient")
def _identity(function: Function, input: Any, name: str | None = None) -> Any:
    return input.with_values(function(input.values))
