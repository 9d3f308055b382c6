"""Reductions over segments: the rows that share an id are combined into one.

With sorted ids, the last of them decides the result's shape, so those ops run on the host.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.compiler.native import native
from tenfold.core.attributes import FLOATS, INDEX, INDEX32, NUMBERS, REALS
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, IndexedSlices
from tenfold.core.registry import host_op, op
from tenfold.ops._gradients import (
    Tensor,
    along_first_axis,
    cast,
    gradient_of_input,
    rows,
    size_along,
    unless,
    where,
)
from tenfold.prims import Value
from tenfold.prims.elementwise import Elementwise

# From the number of rows in each segment, what its sum is divided by.
Divisor = Callable[[Any], Any] | None


def _count(operand: Value, name: str) -> int:
    if (count := p.scalar(operand)) < 0:
        raise p.ShapeError(f"{name} must not be negative, but is {count}")
    return count


def _unsorted(combine: Elementwise, data: Value, ids: Value, num_segments: Value) -> Value:
    count = _count(num_segments, "num_segments")
    if data.shape[: ids.rank] != ids.shape:
        raise p.ShapeError(
            f"data.shape = {list(data.shape)} does not start with "
            f"segment_ids.shape = {list(ids.shape)}"
        )
    p.require_in_range(p.select(ids < 0, 0, ids), max(count, 1), "segment_ids")
    if not count:
        p.require(ids < 0, "there are no segments, so every segment id must be negative")
    dtype = dtypes.from_numpy(data.dtype)
    if combine in (p.maximum, p.minimum):  # an empty segment is finite
        empty = dtype.min if combine is p.maximum else dtype.max
    else:
        empty = int(combine is p.multiply)
    rows = p.widened(data)
    start = p.full((count, *data.shape[ids.rank :]), empty, rows.dtype)
    return p.convert(p.scatter(start, rows, ids, combine=combine), data.dtype)


def _segment_count(ids: np.ndarray, rows: int) -> int:
    if ids.shape != (rows,):
        raise ValueError(f"segment_ids must be a vector of {rows}, not of shape {list(ids.shape)}")
    if not rows:
        return 0
    if ids[0] < 0 or np.count_nonzero(ids[1:] < ids[:-1]):
        raise ValueError("segment ids must be increasing and not negative")
    return int(ids[-1]) + 1


@native
def _combine_rows(data: Any, rows: Any, ids: Any, results: Any, sizes: Any, combine: Any) -> None:
    for i in range(len(ids)):
        source, segment = data[rows[i] if len(rows) else i], ids[i]
        if sizes[segment]:
            combine(results[segment], source, out=results[segment])
        else:
            results[segment][:] = source
        sizes[segment] += 1


def _sorted(
    combine: np.ufunc, divisor: Divisor, data: np.ndarray, ids: np.ndarray, rows: Any = None
) -> np.ndarray:
    """Of the data's `rows`, or of all."""
    if not data.ndim:
        raise ValueError("data must be at least a vector, but is a scalar")
    count = _segment_count(ids, len(data if rows is None else rows))
    is_narrow = p.kind_of(data.dtype) == "f" and data.itemsize < 4
    dtype = np.float32 if is_narrow else data.dtype
    result = (np.ones if combine is np.multiply else np.zeros)((count, *data.shape[1:]), dtype)
    if not result.size or not data.size:
        return result
    is_plain = data.dtype.char in "fdilq" and data.flags.c_contiguous
    if is_plain and _combine_rows.pays(30 + len(ids) * data[0].size // 64):
        sizes, picked = np.zeros(count, np.int64), (ids[:0] if rows is None else rows).ravel()
        table, results = data.reshape(len(data), -1), result.reshape(count, -1)
        _combine_rows(table, picked, ids.ravel(), results, sizes, combine)
    else:
        sizes = np.bincount(ids)
        (present,) = sizes.nonzero()
        taken, starts = data if rows is None else data.take(rows, 0), sizes.cumsum() - sizes
        result[present] = combine.reduceat(taken, starts[present], 0, dtype)
    return result if divisor is None else _divided(result, divisor, sizes)


def _divided(sums: Any, divisor: Callable[[Any], Any], sizes: np.ndarray) -> np.ndarray:
    by = divisor(np.maximum(sizes, 1)).astype(sums.dtype).reshape(-1, *[1] * (sums.ndim - 1))
    return p.divide.reference(sums, by)


def _require_below(indices: np.ndarray, limit: int, name: str = "indices") -> None:
    if np.count_nonzero(indices.astype(np.uint64) >= max(limit, 0)):  # negative ones wrap
        p.require_in_range(p.constant(indices), limit, name)


def _sparse(
    divisor: Divisor,
    data: np.ndarray,
    indices: np.ndarray,
    ids: np.ndarray,
    num_segments: np.ndarray | None = None,
) -> np.ndarray:
    if indices.ndim != 1 or not data.ndim:
        raise ValueError(
            f"cannot take rows of {list(data.shape)} at indices of shape {list(indices.shape)}"
        )
    _require_below(indices, len(data))
    result = _sorted(np.add, divisor, data, ids, indices)
    if num_segments is None:
        return result
    if (count := num_segments.item()) < len(result):
        raise ValueError(f"num_segments is {count}, but the segment ids need {len(result)}")
    return np.concatenate([result, np.zeros((count - len(result), *data.shape[1:]), data.dtype)])


def _check_picks(grad: Any, indices: Any, ids: Any) -> None:
    if len(indices.shape) != 1 or ids.shape != indices.shape or not grad.shape:
        raise p.ShapeError(
            f"indices {list(indices.shape)} and segment_ids {list(ids.shape)} must be vectors of "
            f"one size, and grad {list(grad.shape)} must have rows"
        )


def _sparse_backward(
    divisor: Divisor, grad: Value, indices: Value, ids: Value, output_dim0: Value
) -> Value:
    _check_picks(grad, indices, ids)
    count, segments = _count(output_dim0, "output_dim0"), grad.shape[0]
    p.require_in_range(indices, count)
    p.require_in_range(ids, segments, "segment_ids")
    rows = p.widened(grad)
    if divisor is not None:
        sizes = p.zeros([segments, *[1] * (grad.rank - 1)], rows.dtype)
        rows = rows / divisor(p.scatter(sizes, p.constant(1, rows.dtype), ids, combine=p.add))
    start = p.zeros((count, *grad.shape[1:]), rows.dtype)
    return p.convert(p.scatter(start, p.gather(rows, ids), indices, combine=p.add), grad.dtype)


def _compact_backward(
    divisor: Divisor, grad: np.ndarray, indices: np.ndarray, ids: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Only the rows of the gradient that `indices` name, and which those are."""
    _check_picks(grad, indices, ids)
    _require_below(indices, rows.item())
    _require_below(ids, len(grad), "segment_ids")
    if divisor is not None:
        grad = _divided(
            p.widened(p.constant(grad)).array, divisor, np.bincount(ids, minlength=len(grad))
        )
    order = indices.argsort(kind="stable")
    ordered, is_new = indices[order], np.ones(len(order), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return _sorted(np.add, None, grad, is_new.cumsum() - 1, ids[order]), ordered[is_new]


def _whole(sizes: Any) -> Any:
    return sizes


def _root(sizes: Any) -> Any:
    return p.sqrt(sizes) if isinstance(sizes, Value) else np.sqrt(sizes)


_SORTED = "data: T, segment_ids: Tindices -> output: T"
_COUNTED = "data: T, segment_ids: Tindices, num_segments: Tnumsegments -> output: T"

for _name, _combine, _ufunc, _types in [
    ("Sum", p.add, np.add, NUMBERS),
    ("Prod", p.multiply, np.multiply, NUMBERS),
    ("Max", p.maximum, np.maximum, REALS),
    ("Min", p.minimum, np.minimum, REALS),
]:
    host_op(f"Segment{_name}", _SORTED, shaped="?* -> ?*", T=_types, Tindices=INDEX)(
        partial(_sorted, _ufunc, None)
    )
    op(
        f"UnsortedSegment{_name} Segment{_name}V2",
        _COUNTED,
        T=_types,
        Tindices=INDEX,
        Tnumsegments=INDEX32,
    )(partial(_unsorted, _combine))

host_op("SegmentMean", _SORTED, shaped="?* -> ?*", T=NUMBERS, Tindices=INDEX)(
    partial(_sorted, np.add, _whole)
)


def _declare_sparse(name: str, divisor: Divisor) -> None:
    picks = "indices: Tidx, segment_ids: Tsegmentids"
    types: dict[str, Any] = {"Tidx": INDEX32, "Tsegmentids": INDEX32}
    forward = {
        **types,
        "T": FLOATS if divisor else REALS,
        "sparse_gradient": False,
        "shaped": "?* -> ?*",
    }
    host_op(name, f"data: T, {picks} -> output: T", **forward)(partial(_sparse, divisor))
    host_op(
        f"{name}WithNumSegments",
        f"data: T, {picks}, num_segments: Tnumsegments -> output: T",
        Tnumsegments=INDEX32,
        **forward,
    )(partial(_sparse, divisor))
    op(f"{name}Grad", f"grad: T, {picks}, output_dim0: int32 -> output: T", T=FLOATS, **types)(
        partial(_sparse_backward, divisor)
    )
    host_op(
        f"{name}GradV2",
        f"grad: T, {picks}, dense_output_dim0: int32 -> output: T, sorted_unique_indices: Tidx",
        T=FLOATS,
        **types,
    )(partial(_compact_backward, divisor))


_declare_sparse("SparseSegmentSum", None)
_declare_sparse("SparseSegmentMean", _whole)
_declare_sparse("SparseSegmentSqrtN", _root)


def _spread(x: Tensor, ids: Tensor) -> Tensor:
    """Each element's row of `x`, and zeros for those that a negative id dropped."""
    picked = rows(x, ops.Maximum(ids, 0))
    return where(along_first_axis(ids >= 0, picked), picked)


def _totals(call: Call, x: Tensor) -> Tensor:
    add = ops.UnsortedSegmentSum if len(call.inputs) == 3 else ops.SegmentSum
    return add(x, *call.inputs[1:])


gradient_of_input("SegmentSum")(lambda call, g: rows(g, call.inputs[1]))
gradient_of_input("UnsortedSegmentSum")(lambda call, g: _spread(g, call.inputs[1]))


@gradient_of_input("SegmentMean")
def _mean_gradient(call: Call, g: Tensor) -> Tensor:
    ids = call.inputs[1]
    counts = _totals(call, cast(ops.OnesLike(ids), g.dtype))
    return rows(g / along_first_axis(counts, g), ids)


@gradient_of_input("SegmentMax SegmentMin UnsortedSegmentMax UnsortedSegmentMin")
def _extreme_gradient(call: Call, g: Tensor) -> Tensor:
    """Ties share the gradient equally."""
    x, ids = call.inputs[:2]
    chosen = ops.Equal(x, _spread(call.outputs[0], ids))
    return where(chosen, _spread(g / _totals(call, cast(chosen, g.dtype)), ids))


@gradient_of_input("SegmentProd UnsortedSegmentProd")
def _product_gradient(call: Call, g: Tensor) -> Tensor:
    """The product of the others is a quotient, except at a zero. Two zeros make every one zero."""
    x, ids = call.inputs[:2]
    is_zero = ops.Equal(x, 0)
    nonzero = ops.SelectV2(is_zero, 1, x)
    without_zeros = getattr(ops, call.type)(nonzero, *call.inputs[1:])
    others = ops.SelectV2(
        is_zero, _spread(without_zeros, ids), _spread(call.outputs[0], ids) / nonzero
    )
    return _spread(unless(_totals(call, cast(is_zero, dtypes.int32)) > 1, g), ids) * others


def _sparse_gradient(kind: str, call: Call, g: Tensor) -> Tensor | IndexedSlices:
    x, indices, ids = call.inputs[:3]
    if call.attrs["sparse_gradient"]:
        values, unique = getattr(ops, f"SparseSegment{kind}GradV2")(
            g, indices, ids, size_along(x, 0)
        )
        return IndexedSlices(values, unique, ops.Shape(x))
    if kind == "Sum":
        return ops.UnsortedSegmentSum(rows(g, ids), indices, size_along(x, 0))
    return getattr(ops, f"SparseSegment{kind}Grad")(g, indices, ids, size_along(x, 0))


for _kind in "Sum", "Mean", "SqrtN":
    gradient_of_input(f"SparseSegment{_kind} SparseSegment{_kind}WithNumSegments")(
        partial(_sparse_gradient, _kind)
    )
