"""Reading and writing slices."""

from collections.abc import Callable
from typing import Any

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.core.attributes import INDEX, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops._gradients import (
    Gradients,
    Tensor,
    gradient_of_input,
    known,
    settings,
    shape_as,
    shape_of,
    unbroadcast,
)
from tenfold.ops._operands import require_shape, sizes, vector
from tenfold.ops._strided import MASKS, Masks, Region, fixed, items_of, strided_region
from tenfold.prims import ShapeError, Value


@op("Slice", "input: T, begin: Index, size: Index -> output: T", Index=INDEX)
def slice_(x: Value, begin: Value, size: Value) -> Value:
    counts = vector(size, "size", x.rank)
    require_shape(begin, size.shape, "begin")
    region = Region([], {}, [])
    for axis, (start, count, n) in enumerate(zip(items_of(begin), counts, x.shape, strict=True)):
        if isinstance(start, Value) and count >= 0:
            p.require_in_range(start, n - count + 1, "begin")
            region.offsets[axis], start = start, 0
        start = fixed(start)
        stop = n if count == -1 else start + count
        if not 0 <= start <= stop <= n:
            raise ShapeError(
                f"begin {start} and size {count} do not fit axis {axis} of {list(x.shape)}"
            )
        region.ranges.append(range(start, stop))
        region.shape.append(stop - start)
    return region.read(x)


@op(
    "XlaDynamicUpdateSlice",
    "input: T, update: T, indices: Tindices -> output: T",
    Tindices=INDEX,
)
def dynamic_update_slice(x: Value, update: Value, indices: Value) -> Value:
    spare = [n - count for n, count in zip(x.shape, update.shape, strict=False)]
    if update.rank != x.rank or indices.shape != (x.rank,) or min(spare, default=0) < 0:
        raise ShapeError(
            f"an update {list(update.shape)} at indices {list(indices.shape)} "
            f"does not fit {list(x.shape)}"
        )
    starts = {
        axis: p.minimum(p.maximum(indices[axis], 0), room)
        for axis, room in enumerate(spare)
        if room
    }
    return Region([range(n) for n in update.shape], starts, list(update.shape)).write(x, update)


def with_masks(lowering: Callable[..., Any]) -> Callable[..., Any]:
    """Passes the five mask attributes to `lowering` as one last argument."""

    def masked(
        *inputs: Any,
        begin_mask: int,
        end_mask: int,
        ellipsis_mask: int,
        new_axis_mask: int,
        shrink_axis_mask: int,
    ) -> Any:
        masks = Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
        return lowering(*inputs, masks)

    return masked


@op(
    "StridedSlice",
    "input: T, begin: Index, end: Index, strides: Index -> output: T",
    Index=INDEX | one_of(dtypes.int16),
    **MASKS,
)
@with_masks
def strided_slice(x: Value, begin: Value, end: Value, strides: Value, masks: Masks) -> Value:
    return strided_region(x.shape, begin, end, strides, masks).read(x)


@op(
    "TensorStridedSliceUpdate",
    "input: T, begin: Index, end: Index, strides: Index, value: T -> output: T",
    Index=INDEX,
    **MASKS,
)
@with_masks
def strided_slice_update(
    x: Value, begin: Value, end: Value, strides: Value, value: Value, masks: Masks
) -> Value:
    return strided_region(x.shape, begin, end, strides, masks).write(x, value)


@op(
    "StridedSliceGrad",
    "shape: Index, begin: Index, end: Index, strides: Index, dy: T -> output: T",
    Index=INDEX,
    **MASKS,
)
@with_masks
def strided_slice_grad(
    shape: Value, begin: Value, end: Value, strides: Value, dy: Value, masks: Masks
) -> Value:
    whole = sizes(shape)
    region = strided_region(whole, begin, end, strides, masks)
    require_shape(dy, tuple(region.shape), "dy")
    if region.offsets or not dy.size or any(taken.step != 1 for taken in region.ranges):
        return region.write(p.zeros(whole, dy.dtype), dy)
    # Padding fuses with its neighbours, which scattering does not.
    widths = [(taken.start, n - taken.stop) for taken, n in zip(region.ranges, whole, strict=True)]
    return p.pad(p.reshape(dy, map(len, region.ranges)), widths, p.zeros((), dy.dtype))


@gradient_of_input("Slice")
def _slice_gradient(call: Call, g: Tensor) -> Tensor:
    before = known(call.inputs[1])
    after = shape_of(call.inputs[0]) - shape_of(call.outputs[0]) - before
    return ops.Pad(g, ops.Pack([before, after], axis=1))


@gradient_of_input("StridedSlice")
def _strided_slice_gradient(call: Call, g: Tensor) -> Tensor:
    x, *bounds = call.inputs
    return ops.StridedSliceGrad(shape_as(x, bounds[0]), *bounds, g, **settings(call))


@gradient_of_input("StridedSliceGrad", 4)
def _strided_slice_second_order(call: Call, g: Tensor) -> Tensor:
    return ops.StridedSlice(g, *call.inputs[1:4], **settings(call))


@gradient("TensorStridedSliceUpdate")
def _strided_update_gradient(call: Call, g: Tensor) -> Gradients:
    _, *bounds, value = call.inputs
    part = ops.StridedSlice(g, *bounds, **settings(call))
    rest = ops.TensorStridedSliceUpdate(g, *bounds, ops.ZerosLike(part), **settings(call))
    return [rest, None, None, None, unbroadcast(part, value)]
