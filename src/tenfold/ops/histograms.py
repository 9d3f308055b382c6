"""Putting values into bins, and counting them there."""

from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base.dtypes import DType
from tenfold.core.attributes import INDEX, INDEX32, NUMBERS, REALS
from tenfold.core.registry import op
from tenfold.ops._elementwise import WIDE_FLOATS, check_same_shape
from tenfold.ops._operands import require_shape
from tenfold.ops.sorting import insertion_points
from tenfold.prims import Value

_COUNTING: dict[str, Any] = {"Tidx": INDEX, "T": NUMBERS, "binary_output": False}


def _tally(
    values: Value, size: Value, weights: Value, binary: bool, *rows: tuple[Value, int]
) -> Value:
    """`rows` holds each value's row and the number of rows, if the result has any.

    Empty weights count as ones, and values from `size` on are dropped.
    """
    if size.rank or (count := p.scalar(size)) < 0:
        raise p.ShapeError("size must be a scalar that is not negative")
    if weights.size:
        check_same_shape(values, weights)
    p.require(values >= 0, "the values to count must not be negative")
    bins = p.zeros([*[height for _, height in rows], count], weights.dtype)
    updates = p.constant(1, weights.dtype) if binary or not weights.size else weights
    places = [*[row for row, _ in rows], values]
    return p.scatter(bins, updates, *places, combine=None if binary else p.add)


@op("Bincount", "arr: int32, size: int32, weights: T -> bins: T", shaped="-> ?", T=NUMBERS)
def bincount(values: Value, size: Value, weights: Value) -> Value:
    return _tally(p.reshape(values, [-1]), size, p.reshape(weights, [-1]), False)


@op("DenseBincount", "input: Tidx, size: Tidx, weights: T -> output: T", **_COUNTING)
def dense_bincount(values: Value, size: Value, weights: Value, *, binary_output: bool) -> Value:
    if values.rank > 2:
        raise p.ShapeError(f"the input must have at most 2 axes, not shape {list(values.shape)}")
    rows = [(p.iota(height, trailing=1), height) for height in values.shape[:-1]]
    return _tally(values, size, weights, binary_output, *rows)


@op(
    "SparseBincount",
    "indices: int64, values: Tidx, dense_shape: int64, size: Tidx, weights: T -> output: T",
    **_COUNTING,
)
def sparse_bincount(
    indices: Value, values: Value, shape: Value, size: Value, weights: Value, *, binary_output: bool
) -> Value:
    if values.rank != 1 or shape.rank != 1 or indices.shape != (values.size, shape.size):
        raise p.ShapeError(
            f"indices {list(indices.shape)}, values {list(values.shape)} and dense_shape "
            f"{list(shape.shape)} do not make a sparse tensor"
        )
    p.require((indices >= 0) & (indices < shape), "an index is outside dense_shape")
    rows = [] if shape.size == 1 else [(indices[:, 0], p.scalar(shape[0]))]
    return _tally(values, size, weights, binary_output, *rows)


@op(
    "RaggedBincount",
    "splits: int64, values: Tidx, size: Tidx, weights: T -> output: T",
    **_COUNTING,
)
def ragged_bincount(
    splits: Value, values: Value, size: Value, weights: Value, *, binary_output: bool
) -> Value:
    if splits.rank != 1 or not splits.size:
        raise p.ShapeError(f"splits must be a vector that is not empty, not {list(splits.shape)}")
    ends_fit = p.equal(splits[0], 0) & p.equal(splits[-1], values.size)
    p.require(ends_fit, f"splits must run from 0 to the number of values, {values.size}")
    row = insertion_points(splits[1:], p.iota(values.size, np.int64), after_ties=True)
    rows = p.reshape(row, values.shape), splits.size - 1
    return _tally(values, size, weights, binary_output, rows)


@op(
    "HistogramFixedWidth",
    "values: T, value_range: T, nbins: int32 -> out: dtype",
    T=REALS,
    dtype=INDEX32,
)
def histogram_fixed_width(values: Value, limits: Value, nbins: Value, *, dtype: DType) -> Value:
    """Values beyond the range count in the bins at its ends."""
    require_shape(limits, (2,), "value_range")
    if nbins.rank or (count := p.scalar(nbins)) < 1:
        raise p.ShapeError("nbins must be a positive scalar")
    # Less precision would move values that lie on a bin's edge.
    low, high = p.convert(limits[0], np.float64), p.convert(limits[1], np.float64)
    p.require(low < high, "value_range must be increasing")
    p.require(~p.is_nan(values), "the values must not contain NaN")
    place = p.clamp((p.convert(values, np.float64) - low) / ((high - low) / count), 0, count - 1)
    one = p.constant(1, dtype.numpy)
    return p.scatter(p.zeros([count], one.dtype), one, p.convert(place, np.int32), combine=p.add)


@op("Bucketize", "input: T -> output: int32", T=WIDE_FLOATS | INDEX, boundaries=list[float])
def bucketize(x: Value, *, boundaries: tuple[float, ...]) -> Value:
    if list(boundaries) != sorted(boundaries):
        raise ValueError(f"the boundaries must be sorted, but are {list(boundaries)}")
    # TensorFlow compares integers with the boundaries as float32.
    values = p.convert(x, np.float32) if x.dtype.kind == "i" else x
    edges = p.constant(boundaries, values.dtype)
    return p.reshape(insertion_points(edges, p.reshape(values, [-1]), after_ties=True), x.shape)
