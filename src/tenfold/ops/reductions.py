"""Reductions and scans along axes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.attributes import BOOL, FLOATS, INDEX32, NUMBERS, REALS, Attr, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import op
from tenfold.ops._elementwise import conjugated
from tenfold.ops._gradients import (
    Sizes,
    Tensor,
    between,
    cast,
    concatenated,
    conj,
    count_to,
    gradient_of_input,
    known,
    product,
    rank_of,
    rows,
    settings,
    shape_of,
    size_along,
    where,
)
from tenfold.ops._operands import require_rank
from tenfold.prims import Value

Reduction = Callable[[Value, list[int], bool], Value]


def _reduce(reduction: Reduction, x: Value, indices: Value, *, keep_dims: bool) -> Value:
    axes = [p.normalize_axis(axis, x.rank) for axis in p.concrete(indices).reshape(-1).tolist()]
    if len(set(axes)) < len(axes):
        raise p.ShapeError(f"the reduction axes {axes} name an axis twice")
    return reduction(x, axes, keep_dims)


def _euclidean_norm(x: Value, axes: list[int], keep: bool) -> Value:
    wide = p.widened(x)
    squares = p.total(wide * conjugated(wide), axes, keep)
    if x.dtype.kind in "iu":
        squares = p.convert(squares, np.float64)
    return p.convert(p.sqrt(squares), x.dtype)


def _declare_reduction(name: str, reduction: Reduction, **types: Attr) -> None:
    kind = "T" if types else "bool"
    signature = f"input: {kind}, reduction_indices: Tidx -> output: {kind}"
    op(name, signature, keep_dims=False, Tidx=INDEX32, **types)(partial(_reduce, reduction))


_declare_reduction("Sum", p.total, T=NUMBERS)
_declare_reduction("Mean", p.mean, T=NUMBERS)
_declare_reduction("Prod", partial(p.reduce, p.multiply), T=NUMBERS)
_declare_reduction("Max", partial(p.reduce, p.maximum), T=REALS)
_declare_reduction("Min", partial(p.reduce, p.minimum), T=REALS)
_declare_reduction("All", partial(p.reduce, p.bit_and))
_declare_reduction("Any", partial(p.reduce, p.bit_or))
_declare_reduction("EuclideanNorm", _euclidean_norm, T=NUMBERS)


@op("L2Loss", "t: T -> output: T", shaped="-> -", T=FLOATS)
def l2_loss(t: Value) -> Value:
    wide = p.widened(t)
    return p.convert(p.total(wide * wide) * 0.5, t.dtype)


def _axis(axis: Value, x: Value) -> int:
    require_rank(axis, 0, "the axis")
    return p.normalize_axis(p.scalar(axis), x.rank)


def _position_of_best(largest: bool, x: Value, dimension: Value, *, output_type: DType) -> Value:
    axis = _axis(dimension, x)
    if not x.shape[axis]:
        raise p.ShapeError(f"Reduction axis {axis} is empty in shape {list(x.shape)}")
    if p.kind_of(x.dtype) == "f":
        # TensorFlow starts from the worst finite number, which NaN never beats.
        limit = float(dtypes.from_numpy(x.dtype).max)
        x = p.select(x > -limit, x, -limit) if largest else p.select(x < limit, x, limit)
    best = p.reduce(p.maximum if largest else p.minimum, x, axis, keep=True)
    return p.convert(p.first_true(p.equal(x, best), axis), output_type.numpy)


_POSITION = one_of(dtypes.int16, dtypes.uint16, dtypes.int32, dtypes.int64).default(dtypes.int64)

for _name, _largest in {"ArgMax": True, "ArgMin": False}.items():
    op(
        _name,
        "input: T, dimension: Tidx -> output: output_type",
        T=REALS | BOOL,
        Tidx=INDEX32 | one_of(dtypes.int16),
        output_type=_POSITION,
    )(partial(_position_of_best, _largest))


def _shifted(x: Value, axis: int, count: int, fill: float) -> Value:
    return p.slice_axis(p.pad_axis(x, axis, count, 0, fill), axis, 0, x.shape[axis])


def _running_logsumexp(x: Value, axis: int) -> Value:
    # Each step doubles the span. No single offset would keep every prefix's sum in range.
    total = p.widened(x)
    for step in range((x.shape[axis] - 1).bit_length()):
        earlier = _shifted(total, axis, 2**step, -np.inf)
        high, low = p.maximum(total, earlier), p.minimum(total, earlier)
        total = p.select(abs(high) < np.inf, high + p.log1p(p.exp(low - high)), high)
    return p.convert(total, x.dtype)


def _declare_scan(name: str, scan: Callable[[Value, int], Value], start: float, T: Attr) -> None:
    @op(name, "x: T, axis: Tidx -> out: T", exclusive=False, reverse=False, T=T, Tidx=INDEX32)
    def lowering(x: Value, axis: Value, *, exclusive: bool, reverse: bool) -> Value:
        along = _axis(axis, x)
        flipped = [along] if reverse else []
        result = scan(p.reverse(x, flipped), along)
        return p.reverse(_shifted(result, along, 1, start) if exclusive else result, flipped)


_declare_scan("Cumsum", partial(p.scan, p.add), 0, NUMBERS)
_declare_scan("Cumprod", partial(p.scan, p.multiply), 1, NUMBERS)
_declare_scan("CumulativeLogsumexp", _running_logsumexp, -np.inf, FLOATS)


not_differentiable("ArgMax ArgMin")
gradient("L2Loss")(lambda call, g: call.inputs[0] * g)


def _reduced_axes(call: Call) -> Sizes:
    x, indices = call.inputs
    axes, rank = concatenated(known(indices)), rank_of(x)
    return (axes + rank) % rank


def _kept(call: Call, reduced: Tensor) -> Tensor:
    """A tensor of the output's shape, made to broadcast against the input."""
    if call.attrs["keep_dims"] or reduced.shape.rank == 0:
        return reduced
    shape, axes = shape_of(call.inputs[0]), _reduced_axes(call)
    if not isinstance(axes, np.ndarray):
        kept = ops.TensorScatterUpdate(shape, axes[:, None], ops.OnesLike(axes))
        return ops.Reshape(reduced, kept)
    if isinstance(shape, np.ndarray):
        shape[axes] = 1
        return ops.Reshape(reduced, shape)
    for axis in sorted(axes.tolist()):
        reduced = ops.ExpandDims(reduced, axis)
    return reduced


@gradient_of_input("Sum")
def _sum_gradient(call: Call, g: Tensor) -> Tensor:
    return ops.BroadcastTo(_kept(call, g), shape_of(call.inputs[0]))


@gradient_of_input("Mean")
def _mean_gradient(call: Call, g: Tensor) -> Tensor:
    shape, axes = shape_of(call.inputs[0]), _reduced_axes(call)
    is_known = isinstance(shape, np.ndarray) and isinstance(axes, np.ndarray)
    count = product(shape[axes] if is_known else rows(shape, axes))
    wide = cast(g, dtypes.float32) if g.dtype is dtypes.float16 else g  # which ends at 65504
    share = wide / (count if is_known else cast(count, wide.dtype))
    return _sum_gradient(call, cast(share, g.dtype))


@gradient_of_input("Max Min")
def _extreme_gradient(call: Call, g: Tensor) -> Tensor:
    """Ties share the gradient equally."""
    x, axes = call.inputs
    chosen = cast(ops.Equal(_kept(call, call.outputs[0]), x), g.dtype)
    return chosen / ops.Sum(chosen, axes, keep_dims=True) * _kept(call, g)


@gradient_of_input("Prod")
def _product_gradient(call: Call, g: Tensor) -> Tensor:
    """Multiplies what comes before each element by what comes after, as dividing fails at zero."""
    x, axes = call.inputs[0], _reduced_axes(call)
    every = count_to(rank_of(x))
    others = (
        np.setdiff1d(every, axes) if isinstance(axes, np.ndarray) else ops.ListDiff(every, axes)[0]
    )
    order = concatenated(axes, others)
    moved = ops.Transpose(x, order)
    shape, split = shape_of(moved), size_along(cast(axes, dtypes.int32), 0)
    flat = ops.Reshape(
        moved, concatenated(product(between(shape, 0, split)), product(between(shape, split)))
    )
    rest = ops.Cumprod(flat, 0, exclusive=True) * ops.Cumprod(flat, 0, exclusive=True, reverse=True)
    return _kept(call, g) * ops.Transpose(
        ops.Reshape(conj(rest), shape), ops.InvertPermutation(order)
    )


@gradient_of_input("EuclideanNorm")
def _norm_gradient(call: Call, g: Tensor) -> Tensor:
    return call.inputs[0] / _kept(call, call.outputs[0] / g)


def _opposite(call: Call) -> dict[str, bool]:
    return {"exclusive": call.attrs["exclusive"], "reverse": not call.attrs["reverse"]}


@gradient_of_input("Cumsum")
def _running_sum_gradient(call: Call, g: Tensor) -> Tensor:
    return ops.Cumsum(g, call.inputs[1], **_opposite(call))


@gradient_of_input("Cumprod")
def _running_product_gradient(call: Call, g: Tensor) -> Tensor:
    """Dividing by an element leaves the others' product. A zero needs the products without it."""
    x, axis = call.inputs
    is_zero = ops.Equal(x, 0)
    zeros_so_far = ops.Cumsum(cast(is_zero, dtypes.int32), axis, **settings(call))
    without_zeros = ops.Cumprod(ops.SelectV2(is_zero, 1, x), axis, **settings(call))
    at_zero = _running_sum_gradient(call, where(ops.Equal(zeros_so_far, 1), without_zeros * g))
    elsewhere = ops.DivNoNan(_running_sum_gradient(call, call.outputs[0] * g), x)
    return ops.SelectV2(is_zero, at_zero, elsewhere)


@gradient_of_input("CumulativeLogsumexp")
def _running_logsumexp_gradient(call: Call, g: Tensor) -> Tensor:
    x, axis = call.inputs

    def of_positive(part: Tensor) -> Tensor:
        logs = ops.SelectV2(part > 0, ops.Log(part), float(g.dtype.min)) - call.outputs[0]
        return ops.Exp(ops.CumulativeLogsumexp(logs, axis, **_opposite(call)) + x)

    return of_positive(g) - of_positive(-g)
