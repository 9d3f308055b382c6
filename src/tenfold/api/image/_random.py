"""Random augmentation. Each function has a stateless twin, which differs only in its sampler."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold.api.image import _colors
from tenfold.api.image._geometry import as_images
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.dimensions import require, size_of
from tenfold.frontend.seeds import seed_attrs


def _sampler(seed: Any, stateless: bool) -> Callable[..., Any]:
    uniform = tf.random.stateless_uniform if stateless else tf.random.uniform
    return lambda shape, low, high, dtype=dtypes.float32: uniform(
        shape, minval=low, maxval=high, dtype=dtype, seed=seed
    )


def _by_delta(adjust: Any, image: Any, bound: Any, limit: float, sample: Any) -> Any:
    if not 0 <= bound <= limit:
        raise ValueError(f"max_delta must lie from 0 to {limit}, but is {bound}")
    return adjust(image, sample([], -bound, bound))


def _by_factor(adjust: Any, image: Any, lower: Any, upper: Any, sample: Any) -> Any:
    if not 0 <= lower < upper:
        raise ValueError(f"the bounds must rise from at least 0, but are {lower} and {upper}")
    return adjust(image, sample([], lower, upper))


def _jpeg_quality(image: Any, lower: Any, upper: Any, sample: Any) -> Any:
    if not 0 <= lower < upper <= 100:
        raise ValueError(f"the qualities must rise from 0 to 100, but are {lower} and {upper}")
    return _colors.adjust_jpeg_quality(image, sample([], lower, upper, dtypes.int32))


def _flip(image: Any, axis: int, sample: Any) -> Any:
    x = as_images(image)
    if x.shape.rank == 3:
        flips = sample([], 0, 1.0) < 0.5
    else:
        flips = ops.Reshape(sample([size_of(x, 0)], 0, 1.0) > 0.5, [-1, 1, 1, 1])
    return ops.SelectV2(flips, ops.ReverseV2(x, [axis]), x)


def _crop(value: Any, size: Any, sample: Any, name: Any) -> Any:
    x, size = to_tensor(value), to_tensor(size, dtypes.int32)
    spare = tf.shape(x) - size
    require(spare >= 0, "the crop must not be larger than the value")
    start = sample(tf.shape(spare), 0, dtypes.int32.max, dtypes.int32) % (spare + 1)
    return ops.Slice(x, start, size, name=name)


def random_brightness(image: Any, max_delta: Any, seed: Any = None) -> Any:
    """`adjust_brightness` by up to `max_delta` either way."""
    return _by_delta(_colors.adjust_brightness, image, max_delta, math.inf, _sampler(seed, False))


def stateless_random_brightness(image: Any, max_delta: Any, seed: Any) -> Any:
    """`random_brightness`, decided by `seed` alone."""
    return _by_delta(_colors.adjust_brightness, image, max_delta, math.inf, _sampler(seed, True))


def random_hue(image: Any, max_delta: Any, seed: Any = None) -> Any:
    """`adjust_hue` by up to `max_delta` either way."""
    return _by_delta(_colors.adjust_hue, image, max_delta, 0.5, _sampler(seed, False))


def stateless_random_hue(image: Any, max_delta: Any, seed: Any) -> Any:
    """`random_hue`, decided by `seed` alone."""
    return _by_delta(_colors.adjust_hue, image, max_delta, 0.5, _sampler(seed, True))


def random_contrast(image: Any, lower: Any, upper: Any, seed: Any = None) -> Any:
    """`adjust_contrast` by a factor between the bounds."""
    return _by_factor(_colors.adjust_contrast, image, lower, upper, _sampler(seed, False))


def stateless_random_contrast(image: Any, lower: Any, upper: Any, seed: Any) -> Any:
    """`random_contrast`, decided by `seed` alone."""
    return _by_factor(_colors.adjust_contrast, image, lower, upper, _sampler(seed, True))


def random_saturation(image: Any, lower: Any, upper: Any, seed: Any = None) -> Any:
    """`adjust_saturation` by a factor between the bounds."""
    return _by_factor(_colors.adjust_saturation, image, lower, upper, _sampler(seed, False))


def stateless_random_saturation(image: Any, lower: Any, upper: Any, seed: Any = None) -> Any:
    """`random_saturation`, decided by `seed` alone."""
    return _by_factor(_colors.adjust_saturation, image, lower, upper, _sampler(seed, True))


def random_jpeg_quality(
    image: Any, min_jpeg_quality: Any, max_jpeg_quality: Any, seed: Any = None
) -> Any:
    """`adjust_jpeg_quality` with a quality between the bounds."""
    return _jpeg_quality(image, min_jpeg_quality, max_jpeg_quality, _sampler(seed, False))


def stateless_random_jpeg_quality(
    image: Any, min_jpeg_quality: Any, max_jpeg_quality: Any, seed: Any
) -> Any:
    """`random_jpeg_quality`, decided by `seed` alone."""
    return _jpeg_quality(image, min_jpeg_quality, max_jpeg_quality, _sampler(seed, True))


def random_flip_left_right(image: Any, seed: Any = None) -> Any:
    """`flip_left_right` for each image with even odds."""
    return _flip(image, -2, _sampler(seed, False))


def stateless_random_flip_left_right(image: Any, seed: Any) -> Any:
    """`random_flip_left_right`, decided by `seed` alone."""
    return _flip(image, -2, _sampler(seed, True))


def random_flip_up_down(image: Any, seed: Any = None) -> Any:
    """`flip_up_down` for each image with even odds."""
    return _flip(image, -3, _sampler(seed, False))


def stateless_random_flip_up_down(image: Any, seed: Any) -> Any:
    """`random_flip_up_down`, decided by `seed` alone."""
    return _flip(image, -3, _sampler(seed, True))


def random_crop(value: Any, size: Any, seed: Any = None, name: str | None = None) -> Any:
    """A block of `size` from anywhere in `value`."""
    return _crop(value, size, _sampler(seed, False), name)


def stateless_random_crop(value: Any, size: Any, seed: Any, name: str | None = None) -> Any:
    """`random_crop`, decided by `seed` alone."""
    return _crop(value, size, _sampler(seed, True), name)


def _crop_attrs(*values: Any) -> dict[str, Any]:
    names = "aspect_ratio_range", "area_range", "max_attempts", "use_image_if_no_bounding_boxes"
    return dict(zip(names, values, strict=True))


def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: int = 0,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: Any = None,
    use_image_if_no_bounding_boxes: Any = None,
    name: str | None = None,
) -> Any:
    """A random crop that covers enough of some box: its start, its size, and itself as a box."""
    attrs = _crop_attrs(
        aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    )
    attrs |= seed_attrs(seed) if seed else {}
    return ops.SampleDistortedBoundingBoxV2(
        image_size, bounding_boxes, min_object_covered, **attrs, name=name
    )


def stateless_sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: Any,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: Any = None,
    use_image_if_no_bounding_boxes: Any = None,
    name: str | None = None,
) -> Any:
    """`sample_distorted_bounding_box`, decided by `seed` alone."""
    attrs = _crop_attrs(
        aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    )
    return ops.StatelessSampleDistortedBoundingBox(
        image_size, bounding_boxes, min_object_covered, seed, **attrs, name=name
    )
