"""Colour spaces, and adjustments of contrast, hue and saturation."""

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes, errors
from tenfold.core.attributes import FLOATS, REALS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import op
from tenfold.ops._gradients import Gradients, Tensor, cast, each, total
from tenfold.ops._images import lerp
from tenfold.ops._operands import require_rank
from tenfold.prims import Value

_FLOATS = FLOATS.default(dtypes.float32)
_ADJUSTABLE = one_of(dtypes.float16, dtypes.float32).default(dtypes.float32)


def _channels(
    images: Value, error: type[errors.OpError] = errors.InvalidArgumentError
) -> list[Value]:
    if images.shape[-1:] != (3,):
        raise error.of(f"images need 3 channels, but have shape {list(images.shape)}")
    return [p.widened(images[..., channel]) for channel in range(3)]


def _analyze(channels: list[Value]) -> tuple[Value, Value, Value]:
    """Each pixel's hue, the spread of its channels, and its largest channel."""
    red, green, blue = channels
    peak = p.maximum(p.maximum(red, green), blue)
    spread = peak - p.minimum(p.minimum(red, green), blue)
    unit = 1 / spread * (1 / 6)
    not_red = p.select(
        p.equal(green, peak), unit * (blue - red) + 2 / 6, unit * (red - green) + 4 / 6
    )
    hue = p.select(spread > 0, p.select(p.equal(red, peak), unit * (green - blue), not_red), 0)
    return p.select(hue < 0, hue + 1, hue), spread, peak


def _synthesize(hue: Value, spread: Value, peak: Value, dtype: np.dtype) -> Value:
    sixths = hue * 6
    ramps = abs(sixths - 3) - 1, 2 - abs(sixths - 2), 2 - abs(sixths - 4)
    channels = [peak - spread * (1 - p.clamp(ramp, 0, 1)) for ramp in ramps]
    return p.convert(p.stack(channels, -1), dtype)


def _saturation(spread: Value, peak: Value) -> Value:
    return p.select(peak > 0, spread / peak, 0)


def _check_adjustment(images: Value, **amounts: Value) -> None:
    if images.rank < 3:
        raise ValueError(f"images must be [..., height, width, channels], not {list(images.shape)}")
    for name, amount in amounts.items():
        require_rank(amount, 0, name)


@op("RGBToHSV", "images: T -> output: T", T=_FLOATS)
def rgb_to_hsv(images: Value) -> Value:
    hue, spread, peak = _analyze(_channels(images, errors.FailedPreconditionError))
    return p.convert(p.stack([hue, _saturation(spread, peak), peak], -1), images.dtype)


@op("HSVToRGB", "images: T -> output: T", T=_FLOATS)
def hsv_to_rgb(images: Value) -> Value:
    hue, saturation, peak = _channels(images, errors.FailedPreconditionError)
    return _synthesize(hue, saturation * peak, peak, images.dtype)


@op("AdjustHue", "images: T, delta: float32 -> output: T", T=_ADJUSTABLE)
def adjust_hue(images: Value, delta: Value) -> Value:
    _check_adjustment(images, delta=delta)
    hue, spread, peak = _analyze(_channels(images))
    turned = hue + delta
    return _synthesize(turned - p.floor(turned), spread, peak, images.dtype)


@op("AdjustSaturation", "images: T, scale: float32 -> output: T", T=_ADJUSTABLE)
def adjust_saturation(images: Value, scale: Value) -> Value:
    _check_adjustment(images, scale=scale)
    hue, spread, peak = _analyze(_channels(images))
    saturation = p.clamp(_saturation(spread, peak) * scale, 0, 1)
    return _synthesize(hue, saturation * peak, peak, images.dtype)


@op("AdjustContrastv2", "images: T, contrast_factor: float32 -> output: T", T=_ADJUSTABLE)
def adjust_contrast(images: Value, factor: Value) -> Value:
    _check_adjustment(images, contrast_factor=factor)
    wide = p.widened(images)
    # Two short sums round less than one long one.
    mean = p.mean(p.mean(wide, -3, keep=True), -2, keep=True)
    return p.convert(lerp(mean, wide, factor), images.dtype)


@op(
    "AdjustContrast",
    "images: T, contrast_factor: float32, min_value: float32, max_value: float32"
    " -> output: float32",
    T=REALS,
)
def adjust_contrast_within(images: Value, factor: Value, low: Value, high: Value) -> Value:
    _check_adjustment(images, min_value=low, max_value=high)
    return p.clamp(adjust_contrast(p.convert(images, np.float32), factor), low, high)


@gradient("AdjustContrastv2")
def _contrast_gradient(call: Call, g: Tensor) -> Gradients:
    images, factor = call.inputs
    return each(
        call,
        lambda: ops.AdjustContrastv2(g, factor),
        lambda: cast(
            total(g * (images - ops.Mean(images, [-3, -2], keep_dims=True))), factor.dtype
        ),
    )


@gradient("RGBToHSV")
def _hsv_gradient(call: Call, g: Tensor) -> Tensor:
    (rgb,), (hsv,) = call.inputs, call.outputs
    red, green, blue = ops.Unpack(rgb, num=3, axis=-1)

    def one_of_three(is_red: Tensor, is_green: Tensor, is_blue: Tensor) -> Tensor:
        return cast(ops.Pack([is_red, is_green, is_blue], axis=-1), g.dtype)

    # At a tie the earlier channel counts as the largest, and as the smallest.
    high = one_of_three(
        (red >= green) & (red >= blue),
        (green > red) & (green >= blue),
        (blue > red) & (blue > green),
    )
    low = one_of_three(
        (red <= green) & (red <= blue),
        (green < red) & (green <= blue),
        (blue < red) & (blue < green),
    )
    value, least = hsv[..., 2:], ops.Sum(rgb * low, -1, keep_dims=True)
    # The hue is a sixth of a turn for each spread by which the next channel exceeds the last.
    turn, spread = ops.Roll(high, 1, -1) - ops.Roll(high, 2, -1), value - least
    lead = ops.DivNoNan(ops.Sum(rgb * turn, -1, keep_dims=True), spread)
    of_hue = ops.DivNoNan(turn - lead * (high - low), spread * 6)
    of_saturation = ops.DivNoNan(high * least - low * value, ops.Square(value))
    return g[..., :1] * of_hue + g[..., 1:2] * of_saturation + g[..., 2:] * high


not_differentiable("HSVToRGB")
