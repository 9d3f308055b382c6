"""Converting between floats and quantized integers."""

from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.core.attributes import one_of
from tenfold.core.registry import op
from tenfold.ops._elementwise import round_away
from tenfold.ops._operands import require_shape
from tenfold.prims import ShapeError, Value

_ATTRS: dict[str, Any] = {
    "T": one_of(dtypes.qint8, dtypes.quint8, dtypes.qint16, dtypes.quint16, dtypes.qint32),
    "mode": one_of("MIN_COMBINED", "MIN_FIRST", "SCALED").default("MIN_COMBINED"),
    "narrow_range": False,
    "axis": -1,
}


def along(x: Value, bound: Value, axis: int) -> Value:
    """One bound for all of `x` if `axis` is -1, or else one a slice, shaped to broadcast."""
    if not -1 <= axis < x.rank:
        raise ShapeError(f"axis must be -1 or an axis of {list(x.shape)}, not {axis}")
    if axis == -1 and bound.size == 1:
        return p.reshape(bound, ())
    wanted = x.shape[axis : axis + 1] if axis >= 0 else ()
    require_shape(bound, wanted, "the range")
    return p.reshape(bound, wanted + (1,) * (x.rank - axis - 1))


def require_ordered(low: Value, high: Value) -> None:
    p.require(~(low > high), lambda: f"the minimum {low.array} exceeds the maximum {high.array}")


def largest_scale(level: int, bound: Value) -> Value:
    """The scale that takes `bound` to `level`, or the largest float if they differ in sign."""
    unlimited = dtypes.as_dtype(bound.dtype).max
    return p.select(bound * float(level) > 0, float(level) / bound, unlimited)


def _levels(dtype: np.dtype, mode: str, axis: int) -> tuple[int, int]:
    if mode == "MIN_FIRST" and axis != -1:
        raise errors.UnimplementedError.of("the mode MIN_FIRST takes no axis")
    return int(p.lowest(dtype)), int(p.highest(dtype))


def _rounded_product(x: Value, y: Value) -> Value:
    """The limit keeps a sum that follows from fusing with the product, which would move levels."""
    return p.minimum(x * y, dtypes.float32.max)


def _scale(low: Value, high: Value, dtype: np.dtype) -> Value:
    steps = 2 ** (8 * dtype.itemsize) - 1
    scale = p.convert(steps / p.convert(high - low, np.float64), np.float32)
    return p.select(p.equal(low, high), 0, scale)


def min_first_levels(x: Value, low: Value, high: Value, dtype: np.dtype) -> Value:
    scale = _scale(low, high, dtype)
    return round_away(x * scale) - (round_away(low * scale) - int(p.lowest(dtype)))


def saturated(levels: Value, dtype: np.dtype) -> Value:
    # The largest int32 is no float32, and must not round up.
    last = min(int(p.highest(dtype)), 2**31 - 128)
    return p.convert(p.clamp(levels, int(p.lowest(dtype)), last), dtype)


@op(
    "QuantizeV2",
    "input: float32, min_range: float32, max_range: float32"
    " -> output: T, output_min: float32, output_max: float32",
    round_mode=one_of("HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN").default("HALF_AWAY_FROM_ZERO"),
    ensure_minimum_range=0.01,
    **_ATTRS,
)
def quantize(
    x: Value,
    low: Value,
    high: Value,
    *,
    T: DType,
    mode: str,
    round_mode: str,
    narrow_range: bool,
    axis: int,
    ensure_minimum_range: float,
) -> list[Value]:
    if round_mode == "HALF_TO_EVEN" and mode != "SCALED":
        raise ShapeError(f"HALF_TO_EVEN needs the mode SCALED, not {mode}")
    first, last = _levels(T.numpy, mode, axis)
    low, high = along(x, low, axis), along(x, high, axis)
    require_ordered(low, high)
    least_width = p.maximum(p.maximum(abs(low), abs(high)), 1) * ensure_minimum_range
    low = p.minimum(low, 0)
    high = p.maximum(p.maximum(high, low + least_width), 0)
    if mode == "SCALED":
        first += narrow_range
        scale = p.minimum(largest_scale(first, low), largest_scale(last, high))
        low, high = first / scale, last / scale
        rounded = p.rint if round_mode == "HALF_TO_EVEN" else round_away
        levels = rounded(p.clamp(x, low, high) * scale)
    elif mode == "MIN_FIRST":
        levels = min_first_levels(x, low, high, T.numpy)
    else:
        scaled = _rounded_product(p.clamp(x, low, high) - low, _scale(low, high, T.numpy))
        levels = round_away(scaled + first)
    shape = () if axis == -1 else (x.shape[axis],)
    return [saturated(levels, T.numpy), p.reshape(low, shape), p.reshape(high, shape)]


@op(
    "Dequantize",
    "input: T, min_range: float32, max_range: float32 -> output: dtype",
    dtype=one_of(dtypes.bfloat16, dtypes.float32).default(dtypes.float32),
    **_ATTRS,
)
def dequantize(
    x: Value, low: Value, high: Value, *, mode: str, narrow_range: bool, axis: int, dtype: DType
) -> Value:
    if dtype is dtypes.bfloat16 and mode != "MIN_COMBINED":
        raise ShapeError(f"bfloat16 needs the mode MIN_COMBINED, not {mode}")
    first, last = _levels(x.dtype, mode, axis)
    low, high = along(x, low, axis), along(x, high, axis)
    levels, step = p.convert(x, np.float32), (high - low) / (last - first)
    if mode == "SCALED":
        step = p.maximum(low / (first + narrow_range), high / last) if first else high / last
        return levels * step
    if mode == "MIN_FIRST":
        start = p.select(p.equal(low, high), low, _rounded_product(round_away(low / step), step))
        return start - first * step + _rounded_product(levels, step)
    return p.convert(_rounded_product(levels - first, step) + low, dtype.numpy)
