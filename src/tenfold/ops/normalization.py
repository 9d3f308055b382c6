"""Batch and local response normalization."""

import math
from functools import partial
from typing import Any

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.core.attributes import FLOATS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops._elementwise import check_same_shape
from tenfold.ops._gradients import Gradients, Tensor, cast, settings
from tenfold.ops._operands import require_shape
from tenfold.ops._sliding import LAYOUT_2D, LAYOUT_3D
from tenfold.prims import ShapeError, Value

Values = tuple[Value, ...]

_SINGLE = one_of(dtypes.float32)
_NARROW = _SINGLE | one_of(dtypes.float16, dtypes.bfloat16)
_V1: dict[str, Any] = {"T": _SINGLE, "epsilon": 1e-4, "data_format": LAYOUT_2D, "is_training": True}
_V2 = {**_V1, "T": _NARROW, "U": _SINGLE}
_V3 = {**_V2, "data_format": LAYOUT_2D | LAYOUT_3D}
_GLOBAL: dict[str, Any] = {
    "T": FLOATS,
    "variance_epsilon": float,
    "scale_after_normalization": bool,
}
_LOCAL: dict[str, Any] = {
    "T": _NARROW.default(dtypes.float32),
    "depth_radius": 5,
    "bias": 1.0,
    "alpha": 1.0,
    "beta": 0.5,
}

_FORWARD = (
    "x: T, scale: U, offset: U, mean: U, variance: U -> "
    "y: T, batch_mean: U, batch_variance: U, reserve_space_1: U, reserve_space_2: U"
)
_BACKWARD_INPUTS = "y_backprop: T, x: T, scale: float32, reserve_space_1: U, reserve_space_2: U"
_BACKWARD_OUTPUTS = "x_backprop: T, scale_backprop: U, offset_backprop: U"
_BACKWARD = f"{_BACKWARD_INPUTS} -> {_BACKWARD_OUTPUTS}, reserve_space_3: U, reserve_space_4: U"


class _Channels:
    """Goes between a batch of images and vectors of one number a channel."""

    def __init__(self, x: Value, data_format: str, **vectors: Value) -> None:
        if x.rank not in (4, 5):
            raise ShapeError(f"the input must have 4 or 5 axes, but has shape {list(x.shape)}")
        axis = 1 if data_format.startswith("NC") else x.rank - 1
        for name, vector in vectors.items():
            require_shape(vector, (x.shape[axis],), name)
        self._shape = (x.shape[axis], *[1] * (x.rank - axis - 1))
        self._others = [other for other in range(x.rank) if other != axis]
        self.count = math.prod(x.shape[other] for other in self._others)

    def spread(self, vector: Value) -> Value:
        return p.reshape(vector, self._shape)

    def total(self, x: Value) -> Value:
        return p.total(x, self._others)


@op(
    "FusedBatchNorm",
    _FORWARD.replace("U", "T"),
    shaped="???? c c ? ?",
    exponential_avg_factor=1.0,
    **_V1,
)
@op("FusedBatchNormV2", _FORWARD, shaped="_ c c ? ? -> _ c c", exponential_avg_factor=1.0, **_V2)
def batch_norm(
    *inputs: Value,
    epsilon: float,
    exponential_avg_factor: float,
    data_format: str,
    is_training: bool,
) -> Values:
    x, scale, offset, mean, variance = inputs
    blends = exponential_avg_factor != 1
    running = {"mean": mean, "variance": variance} if blends or not is_training else {}
    channels = _Channels(x, data_format, scale=scale, offset=offset, **running)
    wide = p.widened(x)
    if not is_training:
        # Both depend on weights alone, so they are computed once and fold into a convolution.
        factor = scale / p.sqrt(variance + epsilon)
        y = wide * channels.spread(factor) + channels.spread(offset - mean * factor)
        return p.convert(y, x.dtype), mean, variance, mean, variance
    batch_mean = channels.total(wide) / channels.count
    centered = wide - channels.spread(batch_mean)
    batch_variance = channels.total(centered * centered) / channels.count
    y = centered * channels.spread(scale / p.sqrt(batch_variance + epsilon)) + channels.spread(
        offset
    )
    new_mean = batch_mean
    new_variance = batch_variance * (channels.count / max(channels.count - 1, 1))
    if blends:
        kept = 1 - exponential_avg_factor
        new_mean = mean * kept + new_mean * exponential_avg_factor
        new_variance = variance * kept + new_variance * exponential_avg_factor
    return p.convert(y, x.dtype), new_mean, new_variance, batch_mean, batch_variance


@op(
    "FusedBatchNormV3",
    f"{_FORWARD}, reserve_space_3: U",
    shaped="_ c c ? ? -> _ c c",
    exponential_avg_factor=1.0,
    **_V3,
)
def batch_norm_v3(
    *inputs: Value,
    epsilon: float,
    exponential_avg_factor: float,
    data_format: str,
    is_training: bool,
) -> Values:
    results = batch_norm(
        *inputs,
        epsilon=epsilon,
        exponential_avg_factor=exponential_avg_factor,
        data_format=data_format,
        is_training=is_training,
    )
    return *results, p.zeros((), inputs[1].dtype)


@op("FusedBatchNormGrad", _BACKWARD.replace("U", "T").replace("float32", "T"), **_V1)
@op("FusedBatchNormGradV2", _BACKWARD, **_V2)
@op(
    "FusedBatchNormGradV3",
    f"{_BACKWARD_INPUTS}, reserve_space_3: U -> "
    f"{_BACKWARD_OUTPUTS}, reserve_space_4: U, reserve_space_5: U",
    **_V3,
)
def batch_norm_grad(*inputs: Value, epsilon: float, data_format: str, is_training: bool) -> Values:
    upstream, x, scale, mean, variance = inputs[:5]
    require_shape(upstream, x.shape, "y_backprop")
    channels = _Channels(x, data_format, scale=scale, mean=mean, variance=variance)
    upstream, centered = p.widened(upstream), p.widened(x) - channels.spread(mean)
    inverse = 1 / p.sqrt(variance + epsilon)
    to_offset, to_scale = channels.total(upstream), channels.total(upstream * centered) * inverse
    if not channels.count:  # the moments of an empty batch are NaN
        to_scale = to_offset
    if is_training:
        through_variance = centered * channels.spread(to_scale * inverse / channels.count)
        upstream = upstream - channels.spread(to_offset / channels.count) - through_variance
    to_x, unused = upstream * channels.spread(scale * inverse), p.zeros([0], scale.dtype)
    return p.convert(to_x, x.dtype), to_scale, to_offset, unused, unused


@op(
    "BatchNormWithGlobalNormalization",
    "t: T, m: T, v: T, beta: T, gamma: T -> result: T",
    **_GLOBAL,
)
def global_norm(*inputs: Value, variance_epsilon: float, scale_after_normalization: bool) -> Value:
    x, mean, variance, beta, gamma = inputs
    _Channels(x, "NHWC", m=mean, v=variance, beta=beta, gamma=gamma)
    factor = (gamma if scale_after_normalization else 1) / p.sqrt(variance + variance_epsilon)
    return x * factor + (beta - mean * factor)


@op(
    "BatchNormWithGlobalNormalizationGrad",
    "t: T, m: T, v: T, gamma: T, backprop: T -> dx: T, dm: T, dv: T, db: T, dg: T",
    **_GLOBAL,
)
def global_norm_grad(
    *inputs: Value, variance_epsilon: float, scale_after_normalization: bool
) -> Values:
    x, mean, variance, gamma, upstream = inputs
    scale = gamma if scale_after_normalization else p.full(gamma.shape, 1, gamma.dtype)
    to_x, to_scale, to_offset, *_ = batch_norm_grad(
        upstream, x, *map(p.widened, (scale, mean, variance)),
        epsilon=variance_epsilon, data_format="NHWC", is_training=False,
    )  # fmt: skip
    to_scale, to_offset = p.convert(to_scale, x.dtype), p.convert(to_offset, x.dtype)
    padded = variance + variance_epsilon
    to_mean, to_variance = -to_offset * scale / p.sqrt(padded), to_scale * scale / (-2 * padded)
    to_gamma = to_scale if scale_after_normalization else p.zeros(gamma.shape, gamma.dtype)
    return to_x, to_mean, to_variance, to_offset, to_gamma


def _neighbourhood_sums(x: Value, radius: int) -> Value:
    if x.rank != 4 or radius < 0:
        raise ShapeError(
            f"the input {list(x.shape)} must have 4 axes, and depth_radius {radius} not be negative"
        )
    radius = min(radius, x.shape[3])
    rows = p.pad_axis(p.reshape(x, (math.prod(x.shape[:3]), x.shape[3], 1)), 1, radius, radius)
    around = p.windows(rows, sizes=(2 * radius + 1,), strides=(1,), dilations=(1,))
    return p.reshape(p.total(around, 2), x.shape)


def _inverse_power(x: Value, beta: float) -> Value:
    """Square roots serve the usual exponents, at a fraction of the cost."""
    if beta == 0.5:
        return 1 / p.sqrt(x)
    return 1 / p.sqrt(x * p.sqrt(x)) if beta == 0.75 else p.power(x, -beta)


@op("LRN", "input: T -> output: T", shaped="???? -> ????", **_LOCAL)
def local_norm(x: Value, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Value:
    wide = p.widened(x)
    norm = bias + alpha * _neighbourhood_sums(wide * wide, depth_radius)
    return p.convert(wide * _inverse_power(norm, beta), x.dtype)


@op("LRNGrad", "input_grads: T, input_image: T, output_image: T -> output: T", **_LOCAL)
def local_norm_grad(
    *inputs: Value, depth_radius: int, bias: float, alpha: float, beta: float
) -> Value:
    upstream, x, y = map(p.widened, inputs)
    check_same_shape(upstream, x, y)
    norm = bias + alpha * _neighbourhood_sums(x * x, depth_radius)
    through_norm = x * _neighbourhood_sums(upstream * y / norm, depth_radius) * (2 * alpha * beta)
    return p.convert(upstream * _inverse_power(norm, beta) - through_norm, inputs[0].dtype)


def _batch_norm_gradient(backward: str, call: Call, g: Tensor, *_: Tensor) -> Gradients:
    x, scale = call.inputs[:2]
    moments = call.outputs[3:5] if call.attrs["is_training"] else call.inputs[3:5]
    attrs = settings(call, "exponential_avg_factor")
    results = getattr(ops, backward)(g, x, scale, *moments, *call.outputs[5:], **attrs)
    return [*results[:3], None, None]


for _version in "", "V2", "V3":
    gradient(f"FusedBatchNorm{_version}")(
        partial(_batch_norm_gradient, f"FusedBatchNormGrad{_version}")
    )


@gradient("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def _batch_norm_second_order(call: Call, *upstream: Tensor) -> Gradients:
    layout, unused = call.attrs["data_format"], [None] * (len(call.inputs) - 3)
    axes = [axis for axis, letter in enumerate(layout) if letter != "C"]
    per_channel = [-1 if letter == "C" else 1 for letter in layout]
    first, x, of_x = (cast(t, dtypes.float32) for t in (*call.inputs[:2], upstream[0]))
    scale, mean, variance, of_scale, of_offset = (
        ops.Reshape(t, per_channel) for t in (*call.inputs[2:5], *upstream[1:3])
    )

    def average(t: Tensor) -> Tensor:
        return ops.Mean(t, axes, keep_dims=True)

    def projected(t: Tensor) -> Tensor:
        """Without the part that normalizing by the batch's own moments cancels."""
        return t - average(t) - normal * average(t * normal) if is_training else t

    is_training = call.attrs["is_training"]
    if is_training:
        mean = average(x)
        variance = average(ops.Square(x - mean))
    inverse = ops.Rsqrt(variance + call.attrs["epsilon"])
    normal, factor = (x - mean) * inverse, scale * inverse
    to_first = factor * projected(of_x) + of_scale * normal + of_offset
    to_factor = of_x * projected(first)
    to_x = of_scale * first
    if is_training:
        to_x -= factor * (of_x * average(first * normal) + first * average(of_x * normal))
        to_x = projected(to_x) - factor * normal * average(to_factor)
    narrow = call.inputs[0].dtype
    return [
        cast(to_first, narrow),
        cast(to_x * inverse, narrow),
        ops.Sum(to_factor * inverse, axes),
        *unused,
    ]


@gradient("BatchNormWithGlobalNormalization")
def _global_norm_gradient(call: Call, g: Tensor) -> Gradients:
    x, mean, variance, _, gamma = call.inputs
    return list(
        ops.BatchNormWithGlobalNormalizationGrad(x, mean, variance, gamma, g, **settings(call))
    )


gradient("LRN")(lambda call, g: ops.LRNGrad(g, call.inputs[0], call.outputs[0], **settings(call)))
