"""Edges, and measures of how alike two images are."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.api.image._colors import convert_image_dtype
from tenfold.api.image._geometry import as_images
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.dimensions import require, sizes_of

_IMAGE_AXES = [-3, -2, -1]


def _differences(x: Any) -> tuple[Any, Any]:
    return x[..., 1:, :, :] - x[..., :-1, :, :], x[..., 1:, :] - x[..., :-1, :]


def total_variation(images: Any, name: str | None = None) -> Any:
    """The sum of the absolute differences between neighbours in each image."""
    down, across = (tf.reduce_sum(abs(d), _IMAGE_AXES) for d in _differences(as_images(images)))
    return down + across


def image_gradients(image: Any) -> Any:
    """The differences to the next pixel down and to the right, in a batch."""
    x = to_tensor(image)
    x.shape.assert_has_rank(4)
    down, across = _differences(x)
    return ops.Pad(down, [[0, 0], [0, 1], [0, 0], [0, 0]]), ops.Pad(
        across, [[0, 0], [0, 0], [0, 1], [0, 0]]
    )


def _filter_channels(x: Any, kernels: Any) -> Any:
    """Each channel, correlated with kernels of shape `[height, width, count]`."""
    sizes = sizes_of(x)
    filters = tf.tile(tf.cast(kernels, x.dtype)[:, :, None], [1, 1, sizes[-1], 1])
    y = tf.nn.depthwise_conv2d(tf.reshape(x, [-1, *sizes[-3:]]), filters, 1, "VALID")
    return tf.reshape(y, sizes[:-3] + sizes_of(y)[1:])


def sobel_edges(image: Any) -> Any:
    """The vertical and the horizontal Sobel response of each channel, along a new last axis."""
    x, down = to_tensor(image), np.outer([-1, 0, 1], [1, 2, 1])
    padded = tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    return tf.reshape(_filter_channels(padded, np.stack([down, down.T], -1)), [*sizes_of(x), 2])


def _as_floats(a: Any, b: Any, max_val: Any) -> list[Any]:
    a, b = to_tensor(a), to_tensor(b)
    a.shape.with_rank_at_least(3)[-3:].assert_is_compatible_with(b.shape[-3:])
    return [convert_image_dtype(x, dtypes.float32) for x in (a, b, tf.cast(max_val, a.dtype))]


def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> Any:
    """The peak signal-to-noise ratio of each pair of images, in decibels."""
    a, b, peak = _as_floats(a, b, max_val)
    error = tf.reduce_mean(ops.SquaredDifference(a, b), _IMAGE_AXES)
    return 20 * ops.Log(peak) / math.log(10) - 10 / math.log(10) * ops.Log(error)


def _similarity(
    a: Any, b: Any, peak: Any, size: Any, sigma: Any, k1: Any, k2: Any
) -> tuple[Any, Any]:
    """Around each pixel, how alike the luminances are, and how alike the structures."""
    require(tf.shape(a)[-3:-1] >= size, "the images must be at least as large as the filter")
    offsets = tf.range(size, dtype=dtypes.float32) - tf.cast(size - 1, dtypes.float32) / 2
    bell = tf.nn.softmax(-0.5 * offsets * offsets / (sigma * sigma))
    blur = partial(_filter_channels, kernels=(bell[:, None] * bell)[..., None])
    mean_a, mean_b = blur(a), blur(b)
    product, squares = mean_a * mean_b * 2, mean_a * mean_a + mean_b * mean_b
    c1, c2 = (k1 * peak) ** 2, (k2 * peak) ** 2
    structure = (blur(a * b) * 2 - product + c2) / (blur(a * a + b * b) - squares + c2)
    return (product + c1) / (squares + c1), structure


def ssim(
    img1: Any,
    img2: Any,
    max_val: Any,
    filter_size: Any = 11,
    filter_sigma: Any = 1.5,
    k1: Any = 0.01,
    k2: Any = 0.03,
    return_index_map: bool = False,
) -> Any:
    """The structural similarity of each pair of images."""
    a, b, peak = _as_floats(img1, img2, max_val)
    luminance, structure = _similarity(a, b, peak, filter_size, filter_sigma, k1, k2)
    return tf.reduce_mean(luminance * structure, -1 if return_index_map else _IMAGE_AXES)


def _halved(x: Any) -> Any:
    sizes = sizes_of(x)
    y = tf.nn.avg_pool2d(tf.reshape(x, [-1, *sizes[-3:]]), 2, 2, "SAME")
    return tf.reshape(y, sizes[:-3] + sizes_of(y)[1:])


def ssim_multiscale(
    img1: Any,
    img2: Any,
    max_val: Any,
    power_factors: Any = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
    filter_size: Any = 11,
    filter_sigma: Any = 1.5,
    k1: Any = 0.01,
    k2: Any = 0.03,
) -> Any:
    """`ssim`, combined over a scale for each of `power_factors`."""
    (a, b, peak), total = _as_floats(img1, img2, max_val), 1.0
    for scale, power in enumerate(power_factors, 1):
        luminance, structure = _similarity(a, b, peak, filter_size, filter_sigma, k1, k2)
        if scale == len(power_factors):
            structure *= luminance
        else:
            a, b = _halved(a), _halved(b)
        total *= ops.Relu(tf.reduce_mean(structure, [-3, -2])) ** power
    return tf.reduce_mean(total, -1)
