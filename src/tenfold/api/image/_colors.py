"""Colours: pixel types, colour spaces and adjustments."""

from __future__ import annotations

import math
from typing import Any

import tenfold as tf
from tenfold.api._wrappers import elementwise, plain
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.dimensions import size_of

rgb_to_hsv = plain("RGBToHSV", "rgb_to_hsv(images)", "Hue, saturation and value, from 0 to 1.")
hsv_to_rgb = plain("HSVToRGB", "hsv_to_rgb(images)", "The inverse of `rgb_to_hsv`.")


@elementwise
def convert_image_dtype(
    image: Any, dtype: Any, saturate: bool = False, name: str | None = None
) -> Any:
    """Rescales between floats from 0 to 1 and integers from 0 to their maximum."""
    x, dtype = to_tensor(image), dtypes.as_dtype(dtype)
    if not (dtype.is_floating or dtype.is_integer):
        raise AttributeError(f"dtype must be a floating-point or integer type, not {dtype.name}")
    if x.dtype is dtype:
        return x if name is None else ops.Identity(x, name=name)
    cast = tf.saturate_cast if saturate else tf.cast
    if x.dtype.is_integer and dtype.is_integer:
        old, new = int(x.dtype.max) + 1, int(dtype.max) + 1
        return cast(x // (old // new), dtype) if old > new else cast(x, dtype) * (new // old)
    if x.dtype.is_integer:
        return ops.Mul(tf.cast(x, dtype), 1 / x.dtype.max, name=name)
    return cast(x * (dtype.max + 0.5), dtype) if dtype.is_integer else tf.cast(x, dtype, name)


def _in_floats(adjust: Any, image: Any, saturate: bool = False) -> Any:
    x = to_tensor(image)
    floats = (
        x if x.dtype in (dtypes.float16, dtypes.float32) else convert_image_dtype(x, dtypes.float32)
    )
    return convert_image_dtype(adjust(floats), x.dtype, saturate)


@elementwise
def adjust_brightness(image: Any, delta: Any) -> Any:
    """Adds `delta`, on the scale from 0 to 1."""
    return _in_floats(lambda x: x + tf.cast(delta, x.dtype), image, True)


def adjust_contrast(images: Any, contrast_factor: Any) -> Any:
    """Scales each channel's distances from its mean."""
    return _in_floats(lambda x: ops.AdjustContrastv2(x, contrast_factor), images, True)


@elementwise
def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Any:
    """`gain * image**gamma`, on the scale from 0 to 1."""
    if not tf.is_tensor(gamma) and gamma < 0:
        raise ValueError(f"gamma must not be negative, but is {gamma}")
    return _in_floats(lambda x: gain * x**gamma, image, True)


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Any:
    """Turns each hue by `delta` of a full circle."""
    if tf.executing_eagerly() and not -1 <= delta <= 1:
        raise ValueError(f"delta must lie from -1 to 1, but is {delta}")
    return _in_floats(lambda x: ops.AdjustHue(x, delta), image)


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Any:
    """Scales each saturation."""
    return _in_floats(lambda x: ops.AdjustSaturation(x, saturation_factor), image)


def adjust_jpeg_quality(
    image: Any, jpeg_quality: Any, dct_method: str = "", name: str | None = None
) -> Any:
    """The image after JPEG compression."""
    x = to_tensor(image)
    encoded = ops.EncodeJpegVariableQuality(
        convert_image_dtype(x, dtypes.uint8, True), jpeg_quality
    )
    decoded = ops.DecodeJpeg(encoded, channels=x.shape[-1], dct_method=dct_method)
    return convert_image_dtype(decoded, x.dtype, True)


def per_image_standardization(image: Any) -> Any:
    """Each image with a mean of 0 and a variance of 1."""
    x = tf.cast(image, dtypes.float32)
    x.shape.with_rank_at_least(3)
    mean, variance = tf.nn.moments(x, [-1, -2, -3], keepdims=True)
    count = tf.cast(math.prod(size_of(x, axis) for axis in (-1, -2, -3)), dtypes.float32)
    return (x - mean) / ops.Maximum(ops.Sqrt(variance), ops.Rsqrt(count))


def _mixed(images: Any, matrix: list[Any]) -> Any:
    x = to_tensor(images)
    return tf.tensordot(x, to_tensor(matrix, x.dtype), 1)


def rgb_to_grayscale(images: Any, name: str | None = None) -> Any:
    """The luminance, as one channel."""
    x = to_tensor(images)
    gray = _mixed(convert_image_dtype(x, dtypes.float32), [[0.2989], [0.5870], [0.1140]])
    return convert_image_dtype(gray, x.dtype, name=name)


def grayscale_to_rgb(images: Any, name: str | None = None) -> Any:
    """The only channel, three times."""
    x = to_tensor(images)
    x.shape.with_rank_at_least(2)[-1:].assert_is_compatible_with([1])
    return tf.concat([x, x, x], -1, name)


_TO_YIQ = [
    [0.299, 0.59590059, 0.2115],
    [0.587, -0.27455667, -0.52273617],
    [0.114, -0.32134392, 0.31119955],
]
_FROM_YIQ = [
    [1, 1, 1],
    [0.95598634, -0.27201283, -1.10674021],
    [0.6208248, -0.64720424, 1.70423049],
]
_TO_YUV = [
    [0.299, -0.14714119, 0.61497538],
    [0.587, -0.28886916, -0.51496512],
    [0.114, 0.43601035, -0.10001026],
]
_FROM_YUV = [[1, 1, 1], [0, -0.394642334, 2.03206185], [1.13988303, -0.58062185, 0]]


def rgb_to_yiq(images: Any) -> Any:
    """NTSC's luminance and chrominance."""
    return _mixed(images, _TO_YIQ)


def yiq_to_rgb(images: Any) -> Any:
    """The inverse of `rgb_to_yiq`."""
    return _mixed(images, _FROM_YIQ)


def rgb_to_yuv(images: Any) -> Any:
    """PAL's luminance and chrominance."""
    return _mixed(images, _TO_YUV)


def yuv_to_rgb(images: Any) -> Any:
    """The inverse of `rgb_to_yuv`."""
    return _mixed(images, _FROM_YUV)
