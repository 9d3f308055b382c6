"""Arithmetic on quantized tensors, in graphs that TensorFlow 1's tools converted to eight bits.

A tensor travels with the floats that its lowest and highest level stand for. A level that is one
off grows into a visible error within a few layers, so each op rounds where TensorFlow's does.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.attributes import INDEX32, one_of
from tenfold.core.registry import op
from tenfold.ops import convolution, joining, matmul, pooling, quantization, resizing, shapes
from tenfold.ops._elementwise import round_away
from tenfold.ops._operands import single
from tenfold.ops._resampling import linear_taps
from tenfold.ops._sliding import IMPLICIT, Sliding, sliding_op
from tenfold.prims import Shape, ShapeError, Value

_BYTE, _WORD = one_of(dtypes.quint8), one_of(dtypes.qint32)
_BYTES = _BYTE | one_of(dtypes.qint8)
_PAIR: dict[str, Any] = {"T1": _BYTE, "T2": _BYTE, "Toutput": _WORD.default(dtypes.qint32)}
_INT32 = np.dtype(np.int32)


def _double(x: Value) -> Value:
    return p.convert(x, np.float64)


def _integer(x: Value) -> Value:
    return p.convert(x, np.int64)


class Range(NamedTuple):
    """What the levels of `dtype` stand for. A real 0 falls exactly on a level."""

    low: Value
    high: Value
    dtype: np.dtype

    @classmethod
    def of(cls, x: Value, low: Value, high: Value) -> Self:
        return cls(single(low, "the minimum"), single(high, "the maximum"), x.dtype)

    @property
    def first(self) -> int:
        return int(p.lowest(self.dtype))

    @property
    def levels(self) -> float:
        return float(256**self.dtype.itemsize)

    @property
    def width(self) -> Value:
        """From the start of the first level to the end of the last."""
        return _double(self.high - self.low) * (self.levels / (self.levels - 1))

    def level(self, real: Value | float) -> Value:
        """The nearest level, as an int64 that may lie outside of the range."""
        scale = p.select(p.equal(self.low, self.high), 0, self.levels / self.width)
        scaled = scale * (_double(real) if isinstance(real, Value) else real)
        return _integer(round_away(scaled) - round_away(_double(self.low) * scale)) + self.first

    def clamped(self, levels: Value) -> Value:
        return p.convert(p.clamp(levels, self.first, p.highest(self.dtype)), self.dtype)

    def encode(self, real: Value | float) -> Value:
        return self.clamped(self.level(real))

    def decode(self, levels: Value) -> Value:
        step = self.width / self.levels
        coarse = p.convert(step, np.float32)
        start = _double(round_away(self.low / coarse) * coarse)
        real = p.convert(start + (_double(levels) - self.first) * step, np.float32)
        return p.select(p.equal(self.low, self.high), self.low, real)

    def recoded(self, x: Value, source: "Range") -> Value:
        """`x` in this range, by way of single precision."""
        options: dict[str, Any] = {"narrow_range": False, "axis": -1, "dtype": dtypes.float32}
        real = quantization.dequantize(x, source.low, source.high, mode="MIN_FIRST", **options)
        return quantization.saturated(quantization.min_first_levels(real, *self), self.dtype)

    def around(self, levels: Value) -> list[Value]:
        return [levels, self.low, self.high]


def _ranged(*names: str) -> str:
    return "".join(f", min_{name}: float32, max_{name}: float32" for name in names)


def _ranged_after(*names: str) -> str:
    return "".join(f", {name}_min: float32, {name}_max: float32" for name in names)


def _operands(x: Value, y: Value, bounds: tuple[Value, ...]) -> list[tuple[Value, Range]]:
    return [(x, Range.of(x, *bounds[:2])), (y, Range.of(y, *bounds[2:]))]


def _product(multiply: Callable[..., Value], x: Value, y: Value, *bounds: Value) -> list[Value]:
    """Doubles hold these sums exactly, and multiply much faster than integers do."""
    operands = _operands(x, y, bounds)
    centred = [_double(levels) - _double(span.level(0)) for levels, span in operands]
    x_step, y_step = ((span.high - span.low) / (span.levels - 1) for _, span in operands)
    limit = x_step * y_step * 2.0**31
    return [p.convert(_integer(multiply(*centred)), _INT32), -limit, limit]


@sliding_op(
    "QuantizedConv2D",
    f"input: Tinput, filter: Tfilter{_ranged('input', 'filter')}"
    f" -> output: out_type{_ranged('output')}",
    rank=2,
    Tinput=_BYTE,
    Tfilter=_BYTE,
    out_type=_WORD.default(dtypes.qint32),
    dilations=[1] * 4,
    **IMPLICIT,
)
def convolve(sliding: Sliding, *inputs: Value) -> list[Value]:
    if max(sliding.dilations) > 1:
        raise ShapeError(f"dilations must be 1, but are {list(sliding.dilations)}")
    return _product(partial(convolution.convolve_centred, sliding), *inputs)


@op(
    "QuantizedMatMul",
    f"a: T1, b: T2{_ranged('a', 'b')} -> out: Toutput{_ranged('out')}",
    transpose_a=False,
    transpose_b=False,
    Tactivation=(_BYTES | _WORD).default(dtypes.quint8),
    **_PAIR,
)
def multiply_matrices(*inputs: Value, transpose_a: bool, transpose_b: bool) -> list[Value]:
    multiply = partial(matmul.matmul, transpose_a=transpose_a, transpose_b=transpose_b)
    return _product(multiply, *inputs)


_BINARY = f"x: T1, y: T2{_ranged('x', 'y')} -> z: Toutput{_ranged('z')}"
op("QuantizedMul", _BINARY, **_PAIR)(partial(_product, p.multiply))


def _for_sums(operands: list[tuple[Value, Range]], headroom: int) -> Range:
    limit = reduce(p.maximum, [p.maximum(-span.low, span.high) for _, span in operands]) * headroom
    return Range(-limit, limit, _INT32)


@op("QuantizedAdd", _BINARY, **_PAIR)
def add(x: Value, y: Value, *bounds: Value) -> list[Value]:
    operands = _operands(x, y, bounds)
    target = _for_sums(operands, 2**14)
    terms = []
    for (levels, span), is_scalar in zip(
        operands, (x.size == 1, y.size == 1 < x.size), strict=True
    ):
        p.require(span.low < span.high, "each maximum must exceed its minimum")
        if is_scalar:
            terms.append(target.encode(span.decode(levels)))
        else:
            start, second = (target.level(span.decode(p.constant(n, span.dtype))) for n in (0, 1))
            terms.append(target.clamped(start + _integer(levels) * (second - start)))
    return target.around(p.add(*terms))


@op(
    "QuantizedBiasAdd",
    f"input: T1, bias: T2{_ranged('input', 'bias')} -> output: out_type{_ranged('out')}",
    T1=_BYTES,
    T2=_BYTES,
    out_type=_WORD,
)
def bias_add(x: Value, bias: Value, *bounds: Value) -> list[Value]:
    operands = _operands(x, bias, bounds)
    target = _for_sums(operands, 2**17)
    x, bias = (target.recoded(*operand) for operand in operands)
    return target.around(matmul.bias_add_v1(x, bias + target.encode(0)))


@op(
    "QuantizedBatchNormWithGlobalNormalization",
    ", ".join(f"{name}: Tinput{_ranged_after(name)}" for name in ("t", "m", "v", "beta", "gamma"))
    + f" -> result: out_type{_ranged_after('result')}",
    Tinput=_BYTE,
    out_type=_WORD,
    variance_epsilon=float,
    scale_after_normalization=bool,
)
def batch_norm(
    *inputs: Value, variance_epsilon: float, scale_after_normalization: bool
) -> list[Value]:
    x, *vectors = (Range.of(*inputs[i : i + 3]).decode(inputs[i]) for i in range(0, 15, 3))
    if x.rank != 4 or any(vector.shape != x.shape[3:] for vector in vectors):
        raise ShapeError(f"t {list(x.shape)} needs 4 axes, and the others one value a channel")
    mean, variance, beta, gamma = vectors
    scale = 1 / p.sqrt(variance + variance_epsilon) * (gamma if scale_after_normalization else 1)
    limit = p.constant(2**20, np.float32)
    target = Range(-limit, limit, _INT32)
    scaled = p.divide(target.encode(x) * target.encode(scale), target.encode(1))
    return target.around(scaled + target.encode(beta - mean * scale))


def _rectify(ceiling: float | None, x: Value, *bounds: Value, out_type: DType) -> list[Value]:
    if out_type.numpy != x.dtype:
        raise ShapeError(f"out_type must be the type of the features, not {out_type.name}")
    span = Range.of(x, *bounds)
    x = p.maximum(x, span.encode(0))
    return span.around(x if ceiling is None else p.minimum(x, span.encode(ceiling)))


for _name, _ceiling in {"QuantizedRelu": None, "QuantizedRelu6": 6}.items():
    op(
        _name,
        f"features: Tinput{_ranged('features')} -> activations: out_type{_ranged('activations')}",
        Tinput=_BYTE | _WORD,
        out_type=(_BYTE | _WORD).default(dtypes.quint8),
    )(partial(_rectify, _ceiling))

_POOL = f"input: T{_ranged('input')} -> output: T{_ranged('output')}"


@sliding_op("QuantizedMaxPool", _POOL, rank=2, T=_BYTES, ksize=list[int], **IMPLICIT)
def max_pool(sliding: Sliding, x: Value, *bounds: Value) -> list[Value]:
    return Range.of(x, *bounds).around(pooling.max_pool(sliding, x))


@sliding_op("QuantizedAvgPool", _POOL, rank=2, T=_BYTES, ksize=list[int], **IMPLICIT)
def average_pool(sliding: Sliding, x: Value, *bounds: Value) -> list[Value]:
    means = pooling.average_pool(sliding, p.convert(x, _INT32))
    return Range.of(x, *bounds).around(p.convert(means, x.dtype))


@op(
    "QuantizedReshape",
    f"tensor: T, shape: Tshape{_ranged_after('input')} -> output: T{_ranged_after('output')}",
    T=_BYTE | _WORD,
    Tshape=INDEX32,
)
def reshape(x: Value, shape: Value, *bounds: Value) -> list[Value]:
    return Range.of(x, *bounds).around(shapes.reshape(x, shape))


@op(
    "QuantizedConcat",
    "concat_dim: int32, values: N*T, input_mins: N*float32, input_maxes: N*float32"
    f" -> output: T{_ranged_after('output')}",
    T=_BYTE | _WORD,
)
def concat(axis: Value, values: list[Value], lows: list[Value], highs: list[Value]) -> list[Value]:
    spans = list(map(Range.of, values, lows, highs))
    low = p.minimum(reduce(p.minimum, [span.low for span in spans]), 0)
    target = Range(low, reduce(p.maximum, [span.high for span in spans]), values[0].dtype)
    parts = []
    for x, span in zip(values, spans, strict=True):
        fits = p.equal(span.low, target.low) & p.equal(span.high, target.high)
        parts.append(p.select(fits, x, target.recoded(x, span)))
    return target.around(joining.concat(axis, parts))


@op(
    "QuantizedResizeBilinear",
    "images: T, size: int32, min: float32, max: float32"
    f" -> resized_images: T{_ranged_after('out')}",
    T=_BYTE | _WORD,
    align_corners=False,
    half_pixel_centers=False,
)
def resize_bilinear(
    x: Value, size: Value, *bounds: Value, align_corners: bool, half_pixel_centers: bool
) -> list[Value]:
    one = 2**7 if x.dtype.itemsize == 1 else 2**30
    rows, columns = map(
        linear_taps, resizing.resize_axes(x, size, align_corners, half_pixel_centers)
    )
    blended = _integer(x) * one
    for axis, taps in (2, columns), (1, rows):
        before, after = (p.gather(blended, p.constant(at), axis=axis) for at in taps.pixels.T)
        shape: Shape = (-1,) + (1,) * (3 - axis)
        weights = p.constant((taps.weights[:, 1] * one).astype(np.int64).reshape(shape))
        blended = before + p.divide(after - before, one) * weights
    return Range.of(x, *bounds).around(p.convert(p.divide(blended + one // 2, one), x.dtype))


_WIDE = f"input: Tinput{_ranged_after('input')}"
_NARROWED = f" -> output: out_type{_ranged_after('output')}"


@op("RequantizationRange", f"{_WIDE} -> output_min: float32, output_max: float32", Tinput=_WORD)
def used_range(x: Value, *bounds: Value) -> list[Value]:
    span = Range.of(x, *bounds)
    low, high = (span.decode(p.reduce(extreme, x)) for extreme in (p.minimum, p.maximum))
    return [p.minimum(low, 0), high]


@op(
    "Requantize",
    f"{_WIDE}{_ranged_after('requested_output')}{_NARROWED}",
    Tinput=_WORD,
    out_type=_BYTE,
)
def requantize(x: Value, *bounds: Value) -> list[Value]:
    source = Range.of(x, *bounds[:2])
    target = Range.of(x, *bounds[2:])._replace(dtype=np.dtype(np.uint8))
    p.require(target.low <= 0, lambda: f"requested_output_min {target.low.array} must not exceed 0")
    quantization.require_ordered(target.low, target.high)
    one = 2**16  # in fixed point
    width = _double(target.high - target.low)
    width = p.select(width > 0, width, np.inf)
    slope = _integer(_double(source.high - source.low) * (255 * one) / width)
    middle = _integer((source.low + source.high) / 2 * p.convert(255 / width, np.float32) * one)
    start = _integer(round_away(_double(target.low) * (255 * one) / width))
    fixed = ((_integer(x) * slope) >> 32) + (middle - start + one // 2)
    return target.around(target.clamped(fixed >> 16))


@op("QuantizeDownAndShrinkRange", _WIDE + _NARROWED, Tinput=_WORD, out_type=_BYTE)
def shrink(x: Value, *bounds: Value) -> list[Value]:
    return requantize(x, *bounds, *used_range(x, *bounds))
