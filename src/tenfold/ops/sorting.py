"""Sorting and search: the largest elements, places in sorted rows, and distinct elements."""

import math
from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.core.attributes import FLOATS, INDEX32, INDEX64, REALS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import host_op, op
from tenfold.ops._gradients import (
    Sizes,
    Tensor,
    cast,
    concatenated,
    count_to,
    gradient_of_input,
    product,
    shape_of,
    size_along,
)
from tenfold.ops._index import MANY, Index, finding_pays
from tenfold.ops._operands import require_rank
from tenfold.prims import Value

# Up to this many, comparing with every element is quicker than bisecting.
_LINEAR_SEARCH = 32


def _largest(x: Value, k: int) -> Value:
    """Where each row's k largest are, in order. NaN is largest; ties go to the first."""
    *batch, size = x.shape
    width = math.isqrt(size // max(k, 1))
    if width < 4:
        return (size - 1) - p.argsort(x[..., ::-1])[..., ::-1][..., :k]
    # They all lie in the k blocks with the largest maxima, so the others need no sorting.
    count = -(-size // width)
    padded = p.pad_axis(x, -1, 0, count * width - size, p.lowest(x.dtype))
    blocks = _largest(p.reduce(p.maximum, p.reshape(padded, (*batch, count, width)), -1), k)
    starts = p.take_along_last(blocks, p.argsort(blocks)) * width
    places = p.reshape(starts[..., None] + p.iota(width, np.int64), (*batch, k * width))
    return p.take_along_last(places, _largest(p.take_along_last(padded, places), k))


@op("TopK", "input: T -> values: T, indices: int32", k=int, sorted=True, T=REALS)
def top_k(x: Value, *, k: int) -> tuple[Value, Value]:
    if not x.rank or not 0 <= k <= x.shape[-1]:
        raise p.ShapeError(f"cannot take the top {k} of the last axis of {list(x.shape)}")
    positions = _largest(p.widened(x), k) if k else p.zeros((*x.shape[:-1], 0), np.int32)
    return p.take_along_last(x, positions), p.convert(positions, np.int32)


_SHORT_INDEX = INDEX32 | one_of(dtypes.int16)


@op(
    "TopKV2",
    "input: T, k: Tk -> values: T, indices: index_type",
    sorted=True,
    T=REALS,
    Tk=_SHORT_INDEX,
    index_type=_SHORT_INDEX,
)
def top_k_v2(x: Value, k: Value, *, index_type: DType) -> tuple[Value, Value]:
    require_rank(k, 0, "k")
    values, positions = top_k(x, k=p.scalar(k))
    return values, p.convert(positions, index_type.numpy)


@op(
    "ApproxTopK",
    "input: T -> values: T, indices: int32",
    k=int,
    reduction_dimension=-1,
    recall_target=0.95,
    is_max_k=True,
    reduction_input_size_override=-1,
    aggregate_to_topk=True,
    T=FLOATS,
)
def approximate_top_k(
    x: Value, *, k: int, reduction_dimension: int, is_max_k: bool, aggregate_to_topk: bool
) -> list[Value]:
    """The exact answer, which meets every recall target."""
    if not aggregate_to_topk:
        raise errors.UnimplementedError.of("aggregate_to_topk=False is not supported")
    rows = p.move_axis(x, reduction_dimension, -1)
    values, positions = top_k(rows if is_max_k else -rows, k=k)
    results = values if is_max_k else -values, positions
    return [p.move_axis(result, -1, reduction_dimension) for result in results]


@op("NthElement", "input: T, n: int32 -> values: T", reverse=False, T=REALS)
def nth_element(x: Value, n: Value, *, reverse: bool) -> Value:
    if not x.rank or n.rank:
        raise p.ShapeError(f"needs rows and a scalar n, not {list(x.shape)} and {list(n.shape)}")
    p.require_in_range(n, x.shape[-1], "n")
    order = p.argsort(p.widened(x))
    position = p.gather(order, x.shape[-1] - 1 - n if reverse else n, axis=-1)
    return p.take_along_last(x, position[..., None])[..., 0]


@op("InTopKV2", "predictions: float32, targets: T, k: T -> precision: bool", T=INDEX32)
def in_top_k_v2(predictions: Value, targets: Value, k: Value) -> Value:
    """Ties count as in. A target out of range, or a row that is not all finite, is out."""
    if predictions.rank != 2 or targets.shape != predictions.shape[:1] or k.rank:
        raise p.ShapeError(
            "needs a matrix of predictions, a target for each row and a scalar k, but the shapes "
            f"are {list(predictions.shape)}, {list(targets.shape)} and {list(k.shape)}"
        )
    better = predictions > p.take_along_last(predictions, targets[:, None])
    known = (targets >= 0) & (targets < predictions.shape[1])
    finite = p.reduce(p.bit_and, abs(predictions) < np.inf, 1)
    return known & finite & (p.total(p.convert(better, k.dtype), 1) < k)


@op("InTopK", "predictions: float32, targets: T -> precision: bool", k=int, T=INDEX32)
def in_top_k(predictions: Value, targets: Value, *, k: int) -> Value:
    return in_top_k_v2(predictions, targets, p.constant(k, np.int64))


def insertion_points(rows: Value, values: Value, *, after_ties: bool) -> Value:
    """For each of the `values` in a row, how many of that sorted row's elements come before it."""

    def precedes(element: Value, value: Value) -> Value:
        return ~(value < element) if after_ties else element < value

    size = rows.shape[-1]
    if size <= _LINEAR_SEARCH:
        return p.total(p.convert(precedes(rows[..., None, :], values[..., None]), np.int32), -1)
    count = p.zeros(values.shape, np.int32)
    for bit in reversed(range(size.bit_length())):
        more = p.minimum(count + 2**bit, size)
        count = p.select(precedes(p.take_along_last(rows, more - 1), values), more, count)
    return count


def _bound(after_ties: bool, rows: Value, values: Value, *, out_type: DType) -> Value:
    if rows.rank != 2 or values.rank != 2 or rows.shape[0] != values.shape[0]:
        raise p.ShapeError(
            f"sorted_inputs {list(rows.shape)} and values {list(values.shape)} must be matrices "
            "with the same number of rows"
        )
    row, items = rows.array, values.array
    if type(row) is type(items) is np.ndarray and len(row) == 1 and row.dtype.kind == "i":
        # Ragged tensors do this to their row numbers, whose shapes seldom recur.
        found = row[0].searchsorted(items, "right" if after_ties else "left")
        return p.constant(found.astype(out_type.numpy))
    return p.convert(insertion_points(rows, values, after_ties=after_ties), out_type.numpy)


_SEARCH = "sorted_inputs: T, values: T -> output: out_type"
op("LowerBound", _SEARCH, shaped="b? bn -> bn", T=REALS, out_type=INDEX32)(partial(_bound, False))
op("UpperBound", _SEARCH, shaped="b? bn -> bn", T=REALS, out_type=INDEX32)(partial(_bound, True))


def _first_seen(keys: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    firsts: dict[Any, int] = {}
    origins = np.array([firsts.setdefault(key, i) for i, key in enumerate(keys)], np.intp)
    kept = np.fromiter(firsts.values(), np.intp, len(firsts))
    return kept, kept.searchsorted(origins)


def _as_keys(rows: np.ndarray) -> np.ndarray | None:
    """A key for each row, if there are enough for an `Index`, and one can tell them apart."""
    kind, (height, width) = rows.dtype.kind, rows.shape
    if height < MANY or not width or kind not in ("iufO" if width == 1 else "iuf"):
        return None
    if kind == "f":
        if np.isnan(rows).any():
            return None
        rows = (rows + 0).view(f"i{rows.itemsize}") if width == 1 else rows + 0  # one zero
    flat = rows.ravel()
    return flat if width == 1 else flat.view(f"V{width * rows.itemsize}").astype(object)


def _distinct(x: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct slice first occurs, and which of them each slice is. NaNs all differ."""
    slices = np.moveaxis(x, axis, 0) if axis else x
    rows = slices.reshape(len(slices), math.prod(slices.shape[1:]))
    if (keys := _as_keys(rows)) is None:
        return _first_seen(slices.tolist() if slices.ndim == 1 else list(map(tuple, rows.tolist())))
    firsts = Index(keys).firsts
    (kept,) = (firsts == np.arange(len(keys))).nonzero()
    numbers = np.empty(len(keys), np.int32 if len(keys) < 2**31 else np.int64)
    numbers[kept] = np.arange(len(kept))
    return kept, numbers.take(firsts)


def _unique(x: np.ndarray, axis: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    if axis is not None and (axis.ndim != 1 or axis.size > 1):
        raise ValueError(f"axis must be a vector of at most one element, but is {axis.tolist()}")
    along = 0
    if axis is not None and axis.size:
        along = p.normalize_axis(axis.item(), x.ndim)
    elif x.ndim != 1:
        raise ValueError(f"unique expects a 1D vector, but got shape {list(x.shape)}")
    kept, groups = _distinct(x, along)
    return x.take(kept, along), groups


def _unique_with_counts(x: np.ndarray, axis: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    distinct, groups = _unique(x, axis)
    return distinct, groups, np.bincount(groups)


for _name, _function, _outputs in [
    ("Unique", _unique, "y: T, idx: out_idx"),
    ("UniqueWithCounts", _unique_with_counts, "y: T, idx: out_idx, count: out_idx"),
]:
    host_op(_name, f"x: T -> {_outputs}", shaped="n -> ? n ?", out_idx=INDEX32)(_function)
    host_op(
        f"{_name}V2",
        f"x: T, axis: Taxis -> {_outputs}",
        shaped="-> _ ? ?",
        Taxis=INDEX64,
        out_idx=INDEX32,
    )(_function)


@host_op("ListDiff", "x: T, y: T -> out: T, idx: out_idx", shaped="-> ? ?", out_idx=INDEX32)
def list_diff(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if x.ndim != 1 or y.ndim != 1:
        raise ValueError(f"x {list(x.shape)} and y {list(y.shape)} must both be vectors")
    if x.dtype.kind in "iuO" and finding_pays(len(x) + len(y)):
        dropped = Index(y).find(x.ravel(), np.arange(len(y) + 1)) > 0
    else:
        dropped = np.fromiter(map(set(y.tolist()).__contains__, x.tolist()), bool, len(x))
    (kept,) = (~dropped).nonzero()
    return x[kept], kept


def _put_along_last(g: Tensor, indices: Tensor, shape: Sizes) -> Tensor:
    count, size = product(shape[:-1]), product(shape[-1:])
    flat = concatenated(count, size_along(indices, -1))
    places = ops.Reshape(cast(indices, dtypes.int32), flat) + ops.ExpandDims(
        count_to(count) * size, 1
    )
    return ops.Reshape(ops.UnsortedSegmentSum(ops.Reshape(g, flat), places, count * size), shape)


@gradient_of_input("TopK TopKV2")
def _top_k_gradient(call: Call, g: Tensor, _: Tensor) -> Tensor:
    return _put_along_last(g, call.outputs[1], shape_of(call.inputs[0]))


@gradient("ApproxTopK")
def _approximate_top_k_gradient(call: Call, g: Tensor, _: Tensor) -> Tensor:
    order, axis = list(range(g.shape.rank)), call.attrs["reduction_dimension"]
    order[axis], order[-1] = order[-1], order[axis]
    g, indices, x = (ops.Transpose(t, order) for t in (g, call.outputs[1], call.inputs[0]))
    return ops.Transpose(_put_along_last(g, indices, shape_of(x)), order)


@gradient_of_input("NthElement")
def _nth_element_gradient(call: Call, g: Tensor) -> Tensor:
    chosen = cast(ops.Equal(ops.ExpandDims(call.outputs[0], -1), call.inputs[0]), g.dtype)
    return chosen * ops.ExpandDims(g / ops.Sum(chosen, -1), -1)
