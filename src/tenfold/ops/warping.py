"""Projective transforms of images: rotations, shears, zooms and changes of perspective."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.core.attributes import REALS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call
from tenfold.core.registry import op
from tenfold.ops._elementwise import round_away
from tenfold.ops._gradients import Tensor, gradient_of_input, settings, shape_of
from tenfold.ops._images import target_size
from tenfold.ops._operands import require_rank
from tenfold.prims import Value


def _reflect(x: Value, size: int) -> Value:
    x = p.remainder(x, 2 * size)
    below = p.select(x < -size, x + 2 * size, -x - 1)
    return p.select(x < 0, below, p.select(x >= size, 2 * size - x - 1, x))


def _wrap(x: Value, size: int) -> Value:
    # TensorFlow counts turns of `size - 1` pixels, but moves by `size` for each.
    turns = p.floor(abs(x) / max(size - 1, 1))
    return p.select(x < 0, x + size * (turns + 1), p.select(x > size - 1, x - size * turns, x))


_FOLDS: dict[str, Callable[[Value, int], Value]] = {
    "REFLECT": _reflect,
    "WRAP": _wrap,
    "NEAREST": lambda x, size: x,
}
_INPUTS = "images: dtype, transforms: float32, output_shape: int32"
_ATTRS: dict[str, Any] = {
    "dtype": REALS,
    "interpolation": one_of("NEAREST", "BILINEAR"),
    "fill_mode": one_of("CONSTANT", *_FOLDS).default("CONSTANT"),
}


def _sample(images: Value, y: Value, x: Value, fill: Value, interpolation: str) -> Value:
    batch, height, width, _ = images.shape

    def read(y: Value, x: Value) -> Value:
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        place = p.iota(batch, trailing=2), p.convert(y, np.int32), p.convert(x, np.int32)
        return p.select(inside[..., None], p.gather(images, *place), fill)

    def blend(at: Value, pixel: Callable[[Value], Value]) -> Value:
        low = p.floor(at)
        near, far = (p.convert(pixel(each), np.float32) for each in (low, low + 1))
        return (low + 1 - at)[..., None] * near + (at - low)[..., None] * far

    if interpolation == "NEAREST":
        return read(round_away(y), round_away(x))
    return p.convert(blend(y, lambda row: blend(x, lambda column: read(row, column))), images.dtype)


@op("ImageProjectiveTransformV2", f"{_INPUTS} -> transformed_images: dtype", **_ATTRS)
@op(
    "ImageProjectiveTransformV3",
    f"{_INPUTS}, fill_value: float32 -> transformed_images: dtype",
    **_ATTRS,
)
def projective_transform(
    images: Value,
    transforms: Value,
    output_shape: Value,
    fill_value: Value | None = None,
    *,
    interpolation: str,
    fill_mode: str,
) -> Value:
    if images.rank != 4 or transforms.shape not in ((1, 8), (images.shape[0], 8)):
        raise ValueError(
            f"images and transforms must be [batch, height, width, channels] and [batch or 1, 8], "
            f"not {list(images.shape)} and {list(transforms.shape)}"
        )
    fill = p.convert(p.constant(0) if fill_value is None else fill_value, images.dtype)
    require_rank(fill, 0, "fill_value")
    height, width = target_size(output_shape, "output_shape")
    row, column = p.iota(height, np.float32, 1), p.iota(width, np.float32)
    t = [transforms[:, i, None, None] for i in range(8)]
    depth = t[6] * column + t[7] * row + 1

    def source(first: int, size: int) -> Value:
        at = (t[first] * column + t[first + 1] * row + t[first + 2]) / depth
        return at if fill_mode == "CONSTANT" else p.clamp(_FOLDS[fill_mode](at, size), 0, size - 1)

    y, x = source(3, images.shape[1]), source(0, images.shape[2])
    return p.select(p.equal(depth, 0)[..., None], fill, _sample(images, y, x, fill, interpolation))


@gradient_of_input("ImageProjectiveTransformV2 ImageProjectiveTransformV3")
def _warp_gradient(call: Call, g: Tensor) -> Tensor:
    """TensorFlow's approximation: the gradient, warped by the inverse transform."""
    images, transforms, _, *fill = call.inputs
    matrices = ops.Reshape(ops.PadV2(transforms, [[0, 0], [0, 1]], 1), [-1, 3, 3])
    inverses = ops.Reshape(ops.MatrixInverse(matrices), [-1, 9])
    back = inverses[:, :8] / inverses[:, 8:]
    return getattr(ops, call.type)(
        g, back, shape_of(images)[1:3], *[0.0] * len(fill), **settings(call)
    )
