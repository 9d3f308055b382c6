"""Overloads that combine the elements along an axis."""

from __future__ import annotations

import inspect
from functools import partial, reduce
from typing import Any

import tenfold as tf
from tenfold.api._overloads.shared import along_axis, refuse_sparse
from tenfold.api._wrappers import Function, overload
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.frontend.composite import RaggedTensor, as_rows, partitions
from tenfold.frontend.composite import ragged_algorithms as ragged
from tenfold.frontend.dimensions import known_value, positive_axis


def _by_segment(combine: Function, data: Any, owners: Any, count: Any) -> Any:
    """Combines the rows of `data` that have one owner, place by place."""
    if not isinstance(data, RaggedTensor):
        return combine(data, owners, count)
    lengths = tf.maximum(ops.UnsortedSegmentMax(data.row_lengths(), owners, count), 0)
    splits = partitions.splits_from_lengths(lengths)
    starts = tf.gather(tf.gather(splits, owners), data.value_rowids())
    places = starts + partitions.columns_from_splits(data.row_splits)
    return RaggedTensor(_by_segment(combine, data.values, places, splits[-1]), splits)


def _reduce_axes(dense: Function, combine: Function, x: Any, axis: Any, keepdims: bool) -> Any:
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
    return reduce(tf.expand_dims, axes, x) if keepdims else x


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
    refuse_sparse(function, input_tensor)
    kind = function.__name__.removeprefix("reduce_")
    combine = getattr(ops, "UnsortedSegment" + _SEGMENT_OPS[kind])
    combine = _by_truth(combine) if kind in ("all", "any") else combine
    return _reduce_axes(function, combine, input_tensor, axis, keepdims)


@overload("reduce_mean")
def _mean(
    function: Function,
    input_tensor: Any,
    axis: Any = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Any:
    total = tf.reduce_sum(input_tensor, axis, keepdims)
    ones = input_tensor.with_flat_values(tf.ones_like(input_tensor.flat_values))
    return total / tf.reduce_sum(ones, axis, keepdims)


@overload("reduce_variance reduce_std")
def _spread(
    function: Function,
    input_tensor: Any,
    axis: Any = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Any:
    mean = tf.reduce_mean(input_tensor, axis, keepdims)
    squares = tf.reduce_mean(input_tensor * input_tensor, axis, keepdims)
    variance = tf.maximum(squares - mean * mean, 0)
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
    return _reduce_axes(partial(function, separator=separator), combine, inputs, axis, keepdims)


@overload(
    " ".join(f"unsorted_segment_{k}" for k in ("sum", "prod", "min", "max", "mean", "sqrt_n"))
)
def _segments(
    function: Function, data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Any:
    owners = as_rows(segment_ids)
    data, owners = (ragged.merge_axes(x, 0, len(owners.shape) - 1) for x in (as_rows(data), owners))
    return _by_segment(function, data, owners, num_segments)


@overload("softmax")
def _softmax(function: Function, logits: Any, axis: Any = None, name: str | None = None) -> Any:
    axis = -1 if axis is None else axis
    powers = tf.exp(logits - tf.reduce_max(logits, axis, True))
    return powers / tf.reduce_sum(powers, axis, True)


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

    return along_axis(scan, x, axis, rows)


@overload("bincount")
def _bincount(function: Function, *args: Any, **kwargs: Any) -> Any:
    given = inspect.signature(function).bind(*args, **kwargs).arguments
    arr, axis, dtype = given["arr"], given.get("axis"), given.get("dtype", dtypes.int32)
    options: dict[str, Any] = {
        key: given.get(key) for key in ("weights", "minlength", "maxlength", "binary_output")
    }
    counts = tf.sparse.to_dense(tf.sparse.bincount(arr, axis=axis, **options))
    return tf.cast(counts, dtype) if options["weights"] is None else counts
