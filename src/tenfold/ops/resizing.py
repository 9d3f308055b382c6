"""Resizing batches of images, one axis after the other, and the gradients of doing so."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.core.attributes import FLOATS, REALS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, not_differentiable
from tenfold.core.registry import op
from tenfold.ops import _resampling as resampling
from tenfold.ops._gradients import Tensor, gradient_of_input, settings, shape_of
from tenfold.ops._images import image_size, lerp, target_size
from tenfold.ops._resampling import Axis, Taps
from tenfold.prims import Value

_RESIZE = "images: T, size: int32 -> resized_images: float32"
_GRADIENT = "grads: float32, original_image: T -> output: T"
_GRID: dict[str, Any] = {"align_corners": False, "half_pixel_centers": False}
_KERNEL: dict[str, Any] = {"kernel_type": "lanczos3", "antialias": True}


def _axes(old: p.Shape, new: p.Shape, align_corners: bool, half_pixel_centers: bool) -> list[Axis]:
    if align_corners and half_pixel_centers:
        raise ValueError("align_corners and half_pixel_centers cannot both be true")
    return [Axis(a, b, align_corners, half_pixel_centers) for a, b in zip(old, new, strict=True)]


def resize_axes(images: Value, size: Value, *grid: bool) -> list[Axis]:
    axes = _axes(image_size(images.shape), target_size(size), *grid)
    if not images.shape[3]:
        raise ValueError(f"images need at least one channel, but have shape {list(images.shape)}")
    return axes


def _gradient_sizes(grads: Value, shape: p.Shape) -> tuple[p.Shape, p.Shape]:
    sizes = image_size(shape, "original_image"), image_size(grads.shape, "grads")
    if grads.shape[::3] != shape[::3]:
        raise ValueError(
            f"grads {list(grads.shape)} and original_image {list(shape)} must have the same "
            "batch size and channels"
        )
    return sizes


def _resample(images: Value, taps: Iterable[Taps]) -> Value:
    rows, columns = taps
    return columns.apply(rows.apply(images, 1), 2)


def _resample_back(grads: Value, taps: Iterable[Taps], dtype: np.dtype) -> Value:
    return p.convert(_resample(p.widened(grads), [each.transposed for each in taps]), dtype)


def _blend(pick: Callable[[Value], Value], taps: Taps, trailing: int) -> Value:
    low, high = (pick(p.constant(pixels)) for pixels in taps.pixels.T)
    return lerp(low, high, p.constant(taps.weights[:, 1].reshape(-1, *[1] * trailing)))


@op("ResizeBilinear", _RESIZE, shaped="b??c 2 -> b??c", T=REALS, **_GRID)
def resize_bilinear(
    images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool
) -> Value:
    height, width = resize_axes(images, size, align_corners, half_pixel_centers)
    if (height.old, width.old) == (height.new, width.new):
        return p.convert(images, np.float32)
    rows, columns = resampling.linear_taps(height), resampling.linear_taps(width)

    def across(x: Value) -> Value:
        return _blend(lambda at: p.convert(p.gather(x, at, axis=2), np.float32), columns, 1)

    # Both ways blend across first, as TensorFlow does: results are often truncated to integers,
    # where a different rounding shows. The first way skips the rows that nothing reads.
    if height.old > 2 * height.new:
        return _blend(lambda at: across(p.gather(images, at, axis=1)), rows, 2)
    return _blend(partial(p.gather, across(images), axis=1), rows, 2)


def _pick_nearest(x: Value, axis: int, taps: Taps) -> Value:
    pixels = taps.pixels[:, 0]
    times, rest = divmod(len(pixels), taps.old)
    if rest or (pixels != np.arange(len(pixels)) // times).any():
        return p.gather(x, p.constant(pixels), axis=axis)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    repeated = p.broadcast(p.expand_dims(x, axis + 1), (*before, taps.old, times, *after))
    return p.reshape(repeated, (*before, len(pixels), *after))


@op(
    "ResizeNearestNeighbor",
    "images: T, size: int32 -> resized_images: T",
    shaped="b??c 2 -> b??c",
    T=REALS,
    **_GRID,
)
def resize_nearest_neighbor(
    images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool
) -> Value:
    axes = resize_axes(images, size, align_corners, half_pixel_centers)
    rows, columns = map(resampling.nearest_taps, axes)
    return _pick_nearest(_pick_nearest(images, 2, columns), 1, rows)


@op("ResizeBicubic", _RESIZE, shaped="b??c 2 -> b??c", T=REALS, **_GRID)
def resize_bicubic(
    images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool
) -> Value:
    axes = resize_axes(images, size, align_corners, half_pixel_centers)
    return _resample(p.convert(images, np.float32), map(resampling.cubic_taps, axes))


@op("ResizeArea", _RESIZE, shaped="b??c 2 -> b??c", T=REALS, align_corners=False)
def resize_area(images: Value, size: Value, *, align_corners: bool) -> Value:
    axes = resize_axes(images, size, align_corners, False)
    return _resample(p.convert(images, np.float32), map(resampling.area_taps, axes))


def resize_gradient(
    grads: Value,
    original: Value,
    *,
    taps: Callable[[Axis], Taps],
    align_corners: bool,
    half_pixel_centers: bool,
) -> Value:
    axes = _axes(*_gradient_sizes(grads, original.shape), align_corners, half_pixel_centers)
    return _resample_back(grads, map(taps, axes), original.dtype)


op("ResizeBilinearGrad", _GRADIENT, T=FLOATS, **_GRID)(
    partial(resize_gradient, taps=resampling.linear_taps)
)
op("ResizeBicubicGrad", _GRADIENT, T=one_of(dtypes.float32, dtypes.float64), **_GRID)(
    partial(resize_gradient, taps=resampling.cubic_taps)
)


@op("ResizeNearestNeighborGrad", "grads: T, size: int32 -> output: T", T=REALS, **_GRID)
def resize_nearest_neighbor_grad(
    grads: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool
) -> Value:
    sizes = target_size(size), image_size(grads.shape, "grads")
    axes = _axes(*sizes, align_corners, half_pixel_centers)
    return _resample_back(grads, map(resampling.nearest_taps, axes), grads.dtype)


def _kernel_taps(
    sizes: tuple[p.Shape, p.Shape], scale: Value, translation: Value, kernel: str, antialias: bool
) -> list[Taps]:
    if kernel.lower() not in resampling.KERNELS:
        known = ", ".join(resampling.KERNELS)
        raise ValueError(f"kernel_type is {kernel!r}, but must be one of {known}")
    if scale.size != 2 or translation.size != 2:
        raise ValueError(
            f"scale {list(scale.shape)} and translation {list(translation.shape)} "
            "must each hold 2 values"
        )
    # Together they decide how many taps a pixel has.
    scales, shifts = p.concrete(scale).ravel(), p.concrete(translation).ravel()
    if not (scales > 0).all():
        raise ValueError(f"scale must be positive, not {scales.tolist()}")
    return [
        resampling.kernel_taps(Axis(old, new), factor, shift, kernel.lower(), antialias)
        for old, new, factor, shift in zip(*sizes, scales, shifts, strict=True)
    ]


@op(
    "ScaleAndTranslate",
    "images: T, size: int32, scale: float32, translation: float32 -> resized_images: float32",
    shaped="b??c 2 2 2 -> b??c",
    T=REALS,
    **_KERNEL,
)
def scale_and_translate(
    images: Value, size: Value, scale: Value, shift: Value, *, kernel_type: str, antialias: bool
) -> Value:
    sizes = image_size(images.shape), target_size(size)
    taps = _kernel_taps(sizes, scale, shift, kernel_type, antialias)
    return _resample(p.convert(images, np.float32), taps)


@op(
    "ScaleAndTranslateGrad",
    "grads: T, original_image: T, scale: float32, translation: float32 -> output: T",
    T=one_of(dtypes.float32),
    **_KERNEL,
)
def scale_and_translate_grad(
    grads: Value, original: Value, scale: Value, shift: Value, *, kernel_type: str, antialias: bool
) -> Value:
    sizes = _gradient_sizes(grads, original.shape)
    taps = _kernel_taps(sizes, scale, shift, kernel_type, antialias)
    return _resample_back(grads, taps, original.dtype)


@gradient_of_input("ResizeBilinear ResizeBicubic ScaleAndTranslate")
def _resize_gradient(call: Call, g: Tensor) -> Tensor:
    images, _, *placement = call.inputs
    if call.type == "ResizeBicubic" and images.dtype not in (dtypes.float32, dtypes.float64):
        return None
    return getattr(ops, f"{call.type}Grad")(g, images, *placement, **settings(call))


@gradient_of_input("ResizeNearestNeighbor")
def _nearest_gradient(call: Call, g: Tensor) -> Tensor:
    return ops.ResizeNearestNeighborGrad(g, shape_of(call.inputs[0])[1:3], **settings(call))


not_differentiable("ResizeBilinearGrad")
