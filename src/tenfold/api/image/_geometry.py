"""Flipping, cropping, padding and resizing, of an image or a batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold.api._wrappers import overloadable
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import EagerTensor, to_tensor
from tenfold.frontend.dimensions import known_value, require, size_of


class ResizeMethod:
    """The methods of `resize`."""

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


def as_images(image: Any) -> Any:
    """A tensor of rank 3 or 4. One of unknown rank is taken for a single image."""
    x = to_tensor(image)
    if x.shape.rank is None:
        x = tf.ensure_shape(x, [None] * 3)
    if x.shape.rank not in (3, 4):
        raise ValueError(f"an image has 3 axes and a batch has 4, but the shape is {x.shape}")
    return x


def _check(condition: Any, message: str) -> None:
    if tf.is_tensor(condition):
        require(condition, message)
    elif not condition:
        raise ValueError(message)


def _least(a: Any, b: Any) -> Any:
    return tf.minimum(a, b) if tf.is_tensor(a) or tf.is_tensor(b) else min(a, b)


def _extent(x: Any) -> tuple[Any, Any]:
    return size_of(x, -3), size_of(x, -2)


def flip_left_right(image: Any) -> Any:
    """Mirrors each row."""
    return ops.ReverseV2(as_images(image), [-2])


def flip_up_down(image: Any) -> Any:
    """Mirrors each column."""
    return ops.ReverseV2(as_images(image), [-3])


def transpose(image: Any, name: str | None = None) -> Any:
    """Swaps height and width."""
    x = as_images(image)
    return ops.Transpose(x, [1, 0, 2] if x.shape.rank == 3 else [0, 2, 1, 3], name=name)


def rot90(image: Any, k: Any = 1, name: str | None = None) -> Any:
    """Turns counter-clockwise by `k` quarters."""
    x = as_images(image)
    turns = [
        lambda: x,
        lambda: transpose(flip_left_right(x)),
        lambda: ops.ReverseV2(x, [-3, -2]),
        lambda: flip_left_right(transpose(x)),
    ]
    if (known := known_value(k)) is not None:
        return turns[int(known) % 4]()
    return tf.switch_case(tf.cast(k % 4, dtypes.int32), turns)


def _spare(box: Sequence[Any], whole: Sequence[Any], offsets: Sequence[Any]) -> list[Any]:
    """What is left after the box along each axis."""
    spare = [total - size - offset for size, total, offset in zip(box, whole, offsets, strict=True)]
    for margin in (*offsets, *spare):
        _check(margin >= 0, "the box must lie inside the image")
    return spare


def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Any:
    """The box of the target size at the offset."""
    x = as_images(image)
    _spare([target_height, target_width], _extent(x), [offset_height, offset_width])
    _check((target_height > 0) & (target_width > 0), "the target size must be positive")
    batch = len(x.shape) - 3
    return ops.Slice(
        x,
        [0] * batch + [offset_height, offset_width, 0],
        [-1] * batch + [target_height, target_width, -1],
    )


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Any:
    """The image at the offset, among zeros of the target size."""
    x = as_images(image)
    below, right = _spare(_extent(x), [target_height, target_width], [offset_height, offset_width])
    y = ops.Pad(
        x, [[0, 0]] * (len(x.shape) - 3) + [[offset_height, below], [offset_width, right], [0, 0]]
    )
    return _of_size(y, [target_height, target_width])


def _of_size(x: Any, size: Sequence[Any]) -> Any:
    if type(x) is not EagerTensor:
        known = [each if isinstance(each, int) else None for each in size]
        x.set_shape([None] * (len(x.shape) - 3) + known + [None])
    return x


def central_crop(image: Any, central_fraction: Any) -> Any:
    """The middle of the image: `central_fraction` of each side."""
    _check(
        (central_fraction > 0) & (central_fraction <= 1),
        "central_fraction must be above 0 and at most 1",
    )
    x = as_images(image)

    def margin(size: Any) -> Any:
        if tf.is_tensor(size) or tf.is_tensor(central_fraction):
            size, share = (
                tf.cast(to_tensor(each, hint=dtypes.float64), dtypes.float64)
                for each in (size, central_fraction)
            )
            return tf.cast((size - size * share) / 2, dtypes.int32)
        return int((size - size * central_fraction) / 2)

    height, width = _extent(x)
    top, left = margin(height), margin(width)
    return crop_to_bounding_box(x, top, left, height - 2 * top, width - 2 * left)


def resize_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Any:
    """Crops or pads evenly on both sides to the target size."""
    x = as_images(image)
    sides = list(zip(_extent(x), (target_height, target_width), strict=True))
    cut = [(size - _least(size, target)) // 2 for size, target in sides]
    kept = [_least(size, target) for size, target in sides]
    x = crop_to_bounding_box(x, cut[0], cut[1], kept[0], kept[1])
    return pad_to_bounding_box(
        x,
        (target_height - kept[0]) // 2,
        (target_width - kept[1]) // 2,
        target_height,
        target_width,
    )


def _floats(sizes: Any) -> Any:
    return tf.cast(tf.stack(list(sizes)), dtypes.float32)


def fitted_size(x: Any, size: Any) -> Any:
    """The largest height and width within `size` that have the images' proportions."""
    old = _floats(_extent(x))
    return tf.cast(tf.round(old * tf.reduce_min(tf.cast(size, dtypes.float32) / old)), dtypes.int32)


_HALF_PIXEL_OPS = {
    "bilinear": "ResizeBilinear",
    "bicubic": "ResizeBicubic",
    "nearest": "ResizeNearestNeighbor",
}
_KERNELS = {"bilinear": "triangle", "bicubic": "keyscubic"} | {
    kernel: kernel for kernel in ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")
}


def _resize_batch(x: Any, size: Any, method: str, antialias: bool, name: Any) -> Any:
    if method == "area":
        return ops.ResizeArea(x, size, name=name)
    if method == "nearest" or (method in _HALF_PIXEL_OPS and not antialias):
        return getattr(ops, _HALF_PIXEL_OPS[method])(x, size, half_pixel_centers=True, name=name)
    if method not in _KERNELS:
        raise ValueError(f"there is no resize method {method!r}")
    scale = tf.cast(size, dtypes.float32) / _floats(_extent(x))
    return ops.ScaleAndTranslate(
        x, size, scale, [0.0, 0.0], kernel_type=_KERNELS[method], antialias=antialias, name=name
    )


@overloadable
def resize(
    images: Any,
    size: Any,
    method: Any = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Any:
    """Resamples to `size`. The result is float32, except by the method "nearest"."""
    x = as_images(images)
    try:
        size = to_tensor(size, dtypes.int32)
        size.shape.assert_is_compatible_with([2])
    except (TypeError, ValueError):
        raise ValueError(f"size must be two int32 numbers, a height and a width: {size}") from None
    if preserve_aspect_ratio:
        size = fitted_size(x, size)
    if x.shape.rank == 4:
        return _resize_batch(x, size, method, antialias, name)
    return ops.Squeeze(
        _resize_batch(ops.ExpandDims(x, 0), size, method, antialias, None), axis=[0], name=name
    )


def resize_with_pad(
    image: Any,
    target_height: Any,
    target_width: Any,
    method: Any = ResizeMethod.BILINEAR,
    antialias: bool = False,
) -> Any:
    """Resizes to fit the target size without distortion, and pads the rest with zeros."""
    x = as_images(image)
    _check((target_height > 0) & (target_width > 0), "the target size must be positive")
    old, target = _floats(_extent(x)), _floats([target_height, target_width])
    new = old / tf.reduce_max(old / target)
    offsets = tf.maximum(tf.cast(tf.floor((target - new) / 2), dtypes.int32), 0)
    x = resize(x, tf.cast(tf.floor(new), dtypes.int32), method, antialias=antialias)
    return pad_to_bounding_box(x, offsets[0], offsets[1], target_height, target_width)
