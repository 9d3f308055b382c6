"""Reading at positions that come from data."""

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.core.attributes import BOOL, INDEX, INDEX64, NUMBERS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, IndexedSlices, not_differentiable
from tenfold.core.registry import host_op, op
from tenfold.ops._gradients import (
    Sizes,
    Tensor,
    between,
    cast,
    concatenated,
    count_to,
    gradient_of_input,
    known,
    product,
    rank_of,
    shape_of,
)
from tenfold.ops._operands import require_rank
from tenfold.ops._sparse import unravel
from tenfold.prims import ShapeError, Value

SHORT_INDEX = INDEX | one_of(dtypes.int16)


def gather_along(params: Value, indices: Value, axis: int, batch_dims: int = 0) -> Value:
    axis = p.normalize_axis(axis, params.rank)
    batch = batch_dims + indices.rank if batch_dims < 0 else batch_dims
    if not 0 <= batch <= axis < params.rank or params.shape[:batch] != indices.shape[:batch]:
        raise ShapeError(
            f"batch_dims {batch_dims} does not fit params {list(params.shape)}, "
            f"indices {list(indices.shape)} and axis {axis}"
        )
    if 0 not in params.shape[:axis] + params.shape[axis + 1 :]:  # or else no index is used
        p.require_in_range(indices, params.shape[axis])
    if not batch:
        return p.gather(params, indices, axis=axis)
    own = indices.shape[batch:]
    spaced = p.reshape(indices, (*indices.shape[:batch], *[1] * (axis - batch), *own))
    return p.gather(params, *p.batch_positions(params.shape[:axis], len(own)), spaced)


@op(
    "GatherV2",
    "params: Tparams, indices: Tindices, axis: Taxis -> output: Tparams",
    batch_dims=0,
    Tindices=SHORT_INDEX,
    Taxis=INDEX,
)
def gather_v2(params: Value, indices: Value, axis: Value, *, batch_dims: int) -> Value:
    return gather_along(params, indices, p.scalar(axis), batch_dims)


@op(
    "Gather",
    "params: Tparams, indices: Tindices -> output: Tparams",
    validate_indices=True,
    Tindices=INDEX,
)
def gather(params: Value, indices: Value) -> Value:
    """TensorFlow checks the indices whatever `validate_indices` says."""
    return gather_along(params, indices, 0)


def coordinates(indices: Value, shape: p.Shape, policy: str) -> tuple[list[Value], Value]:
    """The last axis of `indices` as an index for each leading axis of `shape`, and which fit it."""
    if policy not in ("", "DEFAULT", "ERROR", "IGNORE"):
        raise ShapeError(f"bad_indices_policy is {policy!r}, but must be DEFAULT, ERROR or IGNORE")
    if not indices.rank or indices.shape[-1] > len(shape):
        raise ShapeError(f"indices of shape {list(indices.shape)} cannot index {list(shape)}")
    depth = indices.shape[-1]
    wide = p.convert(indices, np.int64)
    inside = p.reduce(p.bit_and, (wide >= 0) & (wide < p.constant(shape[:depth], np.int64)), -1)

    def message() -> str:
        place = np.argwhere(~inside.array)[0].tolist()
        found = indices.array[*place].tolist()
        return f"indices{place or ''} = {found} does not index into shape {list(shape)}"

    if policy != "IGNORE":
        p.require(inside, message)
    return [indices[..., axis] for axis in range(depth)], inside


@op(
    "GatherNd",
    "params: Tparams, indices: Tindices -> output: Tparams",
    Tindices=SHORT_INDEX,
    bad_indices_policy="",
)
def gather_nd(params: Value, indices: Value, *, bad_indices_policy: str = "") -> Value:
    if not params.rank:
        raise ShapeError("params must be at least a vector")
    columns, inside = coordinates(indices, params.shape, bad_indices_policy)
    if not columns:
        return p.broadcast(params, inside.shape + params.shape)
    found = p.gather(params, *columns)
    if bad_indices_policy != "IGNORE":
        return found
    inside = p.reshape(inside, inside.shape + (1,) * (found.rank - inside.rank))
    return p.select(inside, found, p.zeros((), found.dtype))


@op(
    "OneHot",
    "indices: TI, depth: int32, on_value: T, off_value: T -> output: T",
    axis=-1,
    TI=INDEX64 | one_of(dtypes.uint8, dtypes.int8),
)
def one_hot(indices: Value, depth: Value, on: Value, off: Value, *, axis: int) -> Value:
    for operand in depth, on, off:
        require_rank(operand, 0, "each of depth, on_value and off_value")
    if not -1 <= axis <= indices.rank:
        raise ShapeError(f"axis must be -1 or in [0, {indices.rank}], not {axis}")
    dtype = np.promote_types(indices.dtype, np.int32)
    classes = p.iota(p.scalar(depth), dtype, 0 if axis == -1 else indices.rank - axis)
    return p.select(p.equal(p.expand_dims(p.convert(indices, dtype), axis), classes), on, off)


@host_op("Where", "input: T -> index: int64", T=(NUMBERS | BOOL).default(dtypes.bool))
def where(x: np.ndarray) -> np.ndarray:
    if not x.ndim:
        raise ShapeError("the condition must be at least a vector")
    # Searching flat booleans is many times quicker than searching anything else.
    (flat,) = (x if x.dtype == bool else x != 0).ravel().nonzero()
    return flat[:, None] if x.ndim == 1 else unravel(flat, x.shape)


@op("UnravelIndex", "indices: Tidx, dims: Tidx -> output: Tidx", Tidx=INDEX.default(dtypes.int32))
def unravel_index(indices: Value, dims: Value) -> Value:
    if indices.rank > 1 or dims.rank != 1 or not dims.size:
        raise ShapeError(
            "indices must be a scalar or a vector, and dims a vector that is not empty, "
            f"but their shapes are {list(indices.shape)} and {list(dims.shape)}"
        )
    p.require(dims > 0, lambda: f"dims must be positive, but are {dims.array.tolist()}")
    count = p.reduce(p.multiply, p.convert(dims, np.float64))
    p.require(count <= p.highest(dims.dtype), f"the product of dims must fit in {dims.dtype}")
    spans = p.reverse(p.scan(p.multiply, p.reverse(dims, [0]), 0), [0])
    p.require(
        (indices >= 0) & (indices < spans[0]),
        lambda: f"an index is out of bounds for dims {dims.array.tolist()}",
    )
    if indices.rank:
        spans, dims = spans[:, None], dims[:, None]
    return p.remainder(indices, spans) / (spans / dims)


def gathered_rows_gradient(g: Tensor, indices: Tensor, shape: Sizes) -> IndexedSlices:
    if indices.shape.rank != 1:
        count = product(shape_of(indices))
        g = ops.Reshape(g, concatenated(count, between(shape_of(g), rank_of(indices))))
        indices = ops.Reshape(indices, concatenated(count))
    return IndexedSlices(g, indices, cast(shape, dtypes.int32))


def gathered_axis_gradient(
    g: Tensor, indices: Tensor, shape: Sizes, axis: Sizes, batch_dims: int
) -> Tensor:
    """The dense gradient, with the operand seen as [batch, outer, axis, inner]."""
    batch_axes = batch_dims + rank_of(indices) if batch_dims < 0 else batch_dims
    batch, outer = product(between(shape, 0, batch_axes)), product(between(shape, batch_axes, axis))
    size, inner = product(between(shape, axis, axis + 1)), product(between(shape, axis + 1))
    count = product(between(shape_of(indices), batch_axes))
    places = ops.Reshape(cast(indices, dtypes.int32), concatenated(batch, count))
    places += ops.ExpandDims(count_to(batch) * size, 1)
    picked = ops.Transpose(ops.Reshape(g, concatenated(batch, outer, count, inner)), [0, 2, 1, 3])
    sums = ops.UnsortedSegmentSum(picked, places, batch * size)
    return ops.Reshape(
        ops.Transpose(ops.Reshape(sums, concatenated(batch, size, outer, inner)), [0, 2, 1, 3]),
        shape,
    )


def gathered_points_gradient(call: Call, g: Tensor, shape: Sizes) -> Tensor | IndexedSlices:
    indices, policy = call.inputs[1], call.attrs.get("bad_indices_policy")
    if indices.shape.rank == 2 and indices.shape[1] == 1 and policy != "IGNORE":
        return gathered_rows_gradient(g, indices[:, 0], shape)
    if indices.shape.rank == 1:  # ScatterNd needs a batch of indices
        indices, g = indices[None], g[None]
    return ops.ScatterNd(indices, g, cast(shape, indices.dtype), bad_indices_policy=policy)


@gradient_of_input("Gather GatherV2")
def _gather_gradient(call: Call, g: Tensor) -> Tensor | IndexedSlices:
    x, indices = call.inputs[:2]
    axis = known(call.inputs[2]) if len(call.inputs) > 2 else np.zeros((), np.int32)
    if isinstance(axis, np.ndarray) and axis == 0:
        return gathered_rows_gradient(g, indices, shape_of(x))
    return gathered_axis_gradient(
        g, indices, shape_of(x), axis % rank_of(x), call.attrs["batch_dims"]
    )


@gradient_of_input("GatherNd")
def _gather_nd_gradient(call: Call, g: Tensor) -> Tensor | IndexedSlices:
    return gathered_points_gradient(call, g, shape_of(call.inputs[0]))


not_differentiable("OneHot")
