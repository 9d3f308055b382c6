"""Moments, normalization and dropout."""

from __future__ import annotations

import math
import numbers
from functools import partial
from typing import Any

import tenfold as tf
from tenfold.api._wrappers import overloadable, plain
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.composite import RaggedTensor
from tenfold.frontend.dimensions import size_of
from tenfold.frontend.seeds import get_seed

local_response_normalization = lrn = plain(
    "LRN",
    "local_response_normalization(input, depth_radius=5, bias=1, alpha=1, beta=0.5)",
    "Divides by a power of the sum of squares over neighbouring channels.",
)


def moments(
    x: Any, axes: Any, shift: Any = None, keepdims: bool = False, name: str | None = None
) -> Any:
    """The mean and the variance over `axes`."""
    x = to_tensor(x)
    # Half precision is too narrow for sums of squares.
    wide = tf.cast(x, dtypes.float32) if x.dtype is dtypes.float16 else x
    mean = tf.reduce_mean(wide, axes, keepdims=True)
    variance = tf.reduce_mean(ops.SquaredDifference(wide, ops.StopGradient(mean)), axes, True)
    if not keepdims:
        mean, variance = tf.squeeze(mean, axes), tf.squeeze(variance, axes)
    return tf.cast(mean, x.dtype), tf.cast(variance, x.dtype)


def weighted_moments(
    x: Any, axes: Any, frequency_weights: Any, keepdims: bool = False, name: str | None = None
) -> Any:
    """The weighted mean and variance over `axes`."""
    x = to_tensor(x)
    wide = tf.cast(x, dtypes.float32) if x.dtype is dtypes.float16 else x
    weights = tf.cast(frequency_weights, wide.dtype) + tf.zeros_like(wide)
    total = tf.reduce_sum(weights, axes, keepdims=True)
    mean = ops.DivNoNan(tf.reduce_sum(weights * wide, axes, keepdims=True), total)
    spread = tf.reduce_sum(weights * ops.SquaredDifference(wide, mean), axes, keepdims=True)
    both = mean, ops.DivNoNan(spread, total)
    return tuple(tf.cast(y if keepdims else tf.squeeze(y, axes), x.dtype) for y in both)


def sufficient_statistics(
    x: Any, axes: Any, shift: Any = None, keepdims: bool = False, name: str | None = None
) -> Any:
    """The count, the sum and the sum of squares of `x - shift` over `axes`, and `shift`."""
    x, axes = to_tensor(x), list(set(axes))
    count = tf.cast(math.prod(size_of(x, axis) for axis in axes), x.dtype)
    if shift is not None:
        shift = to_tensor(shift)
        x = x - shift
    return count, tf.reduce_sum(x, axes, keepdims), tf.reduce_sum(x * x, axes, keepdims), shift


def normalize_moments(
    counts: Any, mean_ss: Any, variance_ss: Any, shift: Any, name: str | None = None
) -> Any:
    """The mean and the variance, from the results of `sufficient_statistics`."""
    share = ops.Reciprocal(counts)
    mean = mean_ss * share
    return mean if shift is None else mean + shift, variance_ss * share - mean * mean


def batch_normalization(
    x: Any,
    mean: Any,
    variance: Any,
    offset: Any,
    scale: Any,
    variance_epsilon: Any,
    name: str | None = None,
) -> Any:
    """`(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`."""
    x = to_tensor(x)
    factor = ops.Rsqrt(to_tensor(variance) + variance_epsilon)
    if scale is not None:
        factor = factor * scale
    shift = -(factor * mean) if offset is None else offset - factor * mean
    return ops.AddV2(x * tf.cast(factor, x.dtype), tf.cast(shift, x.dtype), name=name)


def batch_norm_with_global_normalization(
    input: Any,
    mean: Any,
    variance: Any,
    beta: Any,
    gamma: Any,
    variance_epsilon: Any,
    scale_after_normalization: Any,
    name: str | None = None,
) -> Any:
    """An older spelling of `batch_normalization`."""
    scale = gamma if scale_after_normalization else None
    return batch_normalization(input, mean, variance, beta, scale, variance_epsilon, name)


def general_dropout(
    x: Any, rate: Any, uniform_sampler: Any, noise_shape: Any = None, name: str | None = None
) -> Any:
    """`dropout`, with numbers from `uniform_sampler(shape=…, dtype=…)`."""
    if isinstance(x, RaggedTensor):
        if noise_shape is not None:
            raise ValueError("noise_shape cannot be used with a ragged tensor")
        return x.with_flat_values(general_dropout(x.flat_values, rate, uniform_sampler))
    x = to_tensor(x)
    if not x.dtype.is_floating:
        raise ValueError(f"x must hold floating-point numbers, not {x.dtype.name}")
    if tf.is_tensor(rate):
        rate = to_tensor(rate, x.dtype)
        rate.shape.assert_has_rank(0)
        if rate.shape.rank is None:  # or the result would lose its static shape
            rate = tf.reshape(rate, [])
        scaled = x / (1 - rate)
    elif not isinstance(rate, numbers.Real) or not 0 <= float(rate) < 1:
        raise ValueError(f"rate must be a number from 0 and below 1, not {rate!r}")
    elif rate == 0:
        return x
    else:
        scaled = x * (1 / (1 - float(rate)))
    if noise_shape is None:
        noise_shape = tf.shape(x)
    elif not tf.is_tensor(noise_shape):
        count = len(noise_shape)
        noise_shape = [
            size_of(x, axis - count) if size is None else size
            for axis, size in enumerate(noise_shape)
        ]
    kept = uniform_sampler(shape=noise_shape, dtype=x.dtype) >= to_tensor(rate, x.dtype)
    return ops.SelectV2(kept, scaled, to_tensor(0, x.dtype), name=name)


def dropout(
    x: Any, rate: Any, noise_shape: Any = None, seed: Any = None, name: str | None = None
) -> Any:
    """Zeroes each element with probability `rate`, and scales the others to keep the mean."""
    if isinstance(rate, numbers.Real) and rate == 0:
        get_seed(seed)  # so that later draws do not depend on the rate
    return general_dropout(x, rate, partial(tf.random.uniform, seed=seed), noise_shape, name)


@overloadable
def stateless_dropout(
    x: Any,
    rate: Any,
    seed: Any,
    rng_alg: Any = None,
    noise_shape: Any = None,
    name: str | None = None,
) -> Any:
    """`dropout`, decided by `seed` alone."""
    sample = partial(tf.random.stateless_uniform, seed=seed, alg=rng_alg or "auto_select")
    return general_dropout(x, rate, sample, noise_shape, name)
