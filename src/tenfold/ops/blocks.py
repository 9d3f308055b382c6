"""Moving blocks and patches of the spatial axes into the batch or the channels, and back."""

import math
from functools import partial
from typing import Any

from tenfold import prims as p
from tenfold.core.attributes import INDEX32, REALS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops._gradients import (
    Tensor,
    concatenated,
    count_to,
    gradient_of_input,
    product,
    settings,
    shape_of,
    size_along,
)
from tenfold.ops._operands import pairs, vector
from tenfold.ops._sliding import IMPLICIT, Sliding
from tenfold.prims import ShapeError, Value

_DEPTH: dict[str, Any] = {
    "block_size": int,
    "data_format": one_of("NHWC", "NCHW", "NCHW_VECT_C").default("NHWC"),
}


def _blocks(x: Value, block_shape: Value) -> list[int]:
    blocks = vector(block_shape, "block_shape")
    if x.rank <= len(blocks) or min(blocks, default=1) < 1:
        raise ShapeError(f"blocks of {blocks} do not fit the shape {list(x.shape)}")
    return blocks


def _square(x: Value, block_size: int) -> Value:
    if x.rank != 4 or block_size < 2:
        raise ShapeError(
            f"the input must have 4 axes and block_size be at least 2, "
            f"not {list(x.shape)} and {block_size}"
        )
    return p.constant([block_size, block_size])


def _in_blocks(x: Value, blocks: list[int]) -> Value:
    """Each spatial axis as two: which block, and where in it."""
    end = len(blocks) + 1
    axes = list(zip(x.shape[1:end], blocks, strict=True))
    if any(size % block for size, block in axes):
        raise ShapeError(f"blocks of {blocks} must divide the sizes {list(x.shape[1:end])}")
    split = [n for size, block in axes for n in (size // block, block)]
    return p.reshape(x, [x.shape[0], *split, *x.shape[end:]])


@op(
    "SpaceToBatchND",
    "input: T, block_shape: Tblock_shape, paddings: Tpaddings -> output: T",
    Tblock_shape=INDEX32,
    Tpaddings=INDEX32,
)
def space_to_batch_nd(x: Value, block_shape: Value, paddings: Value) -> Value:
    blocks = _blocks(x, block_shape)
    count = len(blocks)
    widths = [[0, 0], *pairs(paddings, "paddings", count), *[[0, 0]] * (x.rank - count - 1)]
    split, end = _in_blocks(p.pad(x, widths, p.zeros((), x.dtype)), blocks), 2 * count + 1
    moved = p.transpose(split, [*range(2, end, 2), 0, *range(1, end, 2), *range(end, split.rank)])
    return p.reshape(moved, [math.prod(blocks) * x.shape[0], *moved.shape[count + 1 :]])


@op(
    "BatchToSpaceND",
    "input: T, block_shape: Tblock_shape, crops: Tcrops -> output: T",
    Tblock_shape=INDEX32,
    Tcrops=INDEX32,
)
def batch_to_space_nd(x: Value, block_shape: Value, crops: Value) -> Value:
    blocks = _blocks(x, block_shape)
    count = len(blocks)
    batch, left_over = divmod(x.shape[0], math.prod(blocks))
    if left_over:
        raise ShapeError(f"blocks of {blocks} must divide the batch of {x.shape[0]}")
    split = p.reshape(x, [*blocks, batch, *x.shape[1:]])
    paired = [axis for each in range(count) for axis in (count + 1 + each, each)]
    moved = p.transpose(split, [count, *paired, *range(2 * count + 1, split.rank)])
    space = [size * block for size, block in zip(x.shape[1:], blocks, strict=False)]
    x = p.reshape(moved, [batch, *space, *x.shape[count + 1 :]])
    for axis, (low, high) in enumerate(pairs(crops, "crops", count), 1):
        if low + high > x.shape[axis]:
            raise ShapeError(f"cannot crop {low} and {high} from an axis of {x.shape[axis]}")
        x = p.slice_axis(x, axis, low, x.shape[axis] - high)
    return x


@op("SpaceToBatch", "input: T, paddings: Tpaddings -> output: T", Tpaddings=INDEX32, block_size=int)
def space_to_batch(x: Value, paddings: Value, *, block_size: int) -> Value:
    return space_to_batch_nd(x, _square(x, block_size), paddings)


@op("BatchToSpace", "input: T, crops: Tidx -> output: T", block_size=int, Tidx=INDEX32)
def batch_to_space(x: Value, crops: Value, *, block_size: int) -> Value:
    return batch_to_space_nd(x, _square(x, block_size), crops)


def _layout(data_format: str) -> Sliding:
    return Sliding(2, [1] * 4, "VALID", data_format)


@op("SpaceToDepth", "input: T -> output: T", shaped="???? -> ????", **_DEPTH)
def space_to_depth(x: Value, *, block_size: int, data_format: str) -> Value:
    layout = _layout(data_format)
    split = _in_blocks(layout.enter(x), p.ints(_square(x, block_size)))
    return layout.leave(_merged_from(p.transpose(split, [0, 1, 3, 2, 4, 5]), 3))


@op("DepthToSpace", "input: T -> output: T", shaped="???? -> ????", **_DEPTH)
def depth_to_space(x: Value, *, block_size: int, data_format: str) -> Value:
    layout = _layout(data_format)
    blocks = p.ints(_square(x, block_size))
    x = layout.enter(x)
    batch, height, width, channels = x.shape
    depth, left_over = divmod(channels, block_size**2)
    if left_over:
        raise ShapeError(f"blocks of {blocks} must divide the {channels} channels")
    moved = p.transpose(p.reshape(x, [batch, height, width, *blocks, depth]), [0, 1, 3, 2, 4, 5])
    return layout.leave(p.reshape(moved, [batch, height * block_size, width * block_size, depth]))


def _merged_from(x: Value, axis: int) -> Value:
    return p.reshape(x, [*x.shape[:axis], math.prod(x.shape[axis:])])


def _patches(x: Value, sliding: Sliding) -> Value:
    x = sliding.enter(x)
    return _merged_from(sliding.patches(x, sliding.sizes, p.zeros((), x.dtype)), x.rank - 1)


@op(
    "ExtractImagePatches",
    "images: T -> patches: T",
    shaped="???? -> ????",
    ksizes=list[int],
    strides=list[int],
    rates=list[int],
    **IMPLICIT,
)
def extract_image_patches(
    x: Value, *, ksizes: p.Shape, strides: p.Shape, rates: p.Shape, padding: str
) -> Value:
    return _patches(x, Sliding(2, strides, padding, dilations=rates, ksize=ksizes))


@op(
    "ExtractVolumePatches",
    "input: T -> patches: T",
    ksizes=list[int],
    strides=list[int],
    T=REALS,
    **IMPLICIT,
)
def extract_volume_patches(x: Value, *, ksizes: p.Shape, strides: p.Shape, padding: str) -> Value:
    return _patches(x, Sliding(3, strides, padding, ksize=ksizes))


def _inverses(first: str, second: str) -> None:
    def undo(inverse: str, call: Call, g: Tensor) -> Tensor:
        return getattr(ops, inverse)(g, *call.inputs[1:], **settings(call))

    gradient_of_input(first)(partial(undo, second))
    gradient_of_input(second)(partial(undo, first))


_inverses("SpaceToBatchND", "BatchToSpaceND")
_inverses("SpaceToBatch", "BatchToSpace")
_inverses("SpaceToDepth", "DepthToSpace")


@gradient("ExtractImagePatches ExtractVolumePatches")
def _patches_gradient(call: Call, g: Tensor) -> Tensor:
    """Patches of an image of pixel numbers tell where each element came from. Padding gives 0."""
    shape = shape_of(call.inputs[0])
    batch, pixels, depth = shape[:1], product(shape[1:-1]), shape[-1:]
    numbers = ops.Reshape(count_to(pixels + 1, 1), concatenated(1, shape[1:-1], 1))
    sources = ops.Reshape(getattr(ops, call.type)(numbers, **settings(call)), [-1]) - 1
    taken = ops.Transpose(
        ops.Reshape(g, concatenated(batch, size_along(sources, 0), depth)), [1, 0, 2]
    )
    return ops.Reshape(
        ops.Transpose(ops.UnsortedSegmentSum(taken, sources, pixels), [1, 0, 2]), shape
    )
