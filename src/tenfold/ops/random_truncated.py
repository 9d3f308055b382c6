"""Normal samples between any two bounds, by Robert's rejection samplers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes, errors
from tenfold.compiler.native import native
from tenfold.core.attributes import INDEX, INDEX64, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import host_op
from tenfold.core.resources import Context
from tenfold.ops import _draws as draws
from tenfold.ops._draws import SEEDS, Cursor
from tenfold.ops._gradients import Gradients, Tensor, unbroadcast
from tenfold.ops._operands import sizes
from tenfold.ops._philox import FRACTION_BITS

_PATIENCE = 1000  # rejections in a row
_FLOATS = one_of(dtypes.float16, dtypes.float32, dtypes.float64)


def _uniforms(cursor: Cursor, out: Any, bits: int) -> None:
    """A block's worth: two doubles, or four of less bits."""
    a, b, c, d = draws.block(cursor)
    if len(out) == 2:
        out[0], out[1] = draws.fraction(a, b), draws.fraction(c, d)
    else:
        out[0], out[1] = draws.fraction(0, a, bits), draws.fraction(0, b, bits)
        out[2], out[3] = draws.fraction(0, c, bits), draws.fraction(0, d, bits)


def _round(x: float, bits: int) -> float:
    """To so many bits after the first, by Veltkamp's split. It decides which samples are kept."""
    if not abs(x) < 1e290:
        return x
    spread = x * ((1 << 52 - bits) + 1)
    return spread - (spread - x)


def _is_under(test: float, twice_exponent: float, bits: int) -> bool:
    return test <= _round(math.exp(min(_round(twice_exponent, bits) / 2, 1)), bits)


def _propose(cursor: Cursor, work: Any, bits: int, low: float, high: float) -> int:
    """Puts some candidates in the first row of `work`, with NaN for those that are rejected."""
    z, tests = work[0], work[1]
    is_plain = low <= 0 <= high and max(-low, high) > 1.3
    _uniforms(cursor, z, 23 if is_plain else bits)
    if is_plain:
        for i in range(0, len(z), 2):
            z[i], z[i + 1] = draws.normals(z[i], z[i + 1])
        for i in range(len(z)):
            x = _round(z[i], bits)
            z[i] = x if low <= x <= high else math.nan
        return len(z)
    root = np.sqrt(low * low + 4) if low < 1e100 else low
    if high - low < 2 * math.exp(0.5 + low * (low - root) / 4) / (low + root):
        _uniforms(cursor, tests, bits)
        width, peak = _round(high - low, bits), _round(max(low, 0) * low, bits)
        for i in range(len(z)):
            x = _round(_round(z[i] * width, bits) + low, bits)
            z[i] = x if _is_under(tests[i], peak - _round(x * x, bits), bits) else math.nan
        return len(z)
    rate = _round((low + root) / 2, bits)
    for i in range(len(z) // 2):
        x = _round(low - _round(_round(draws.log(z[2 * i]), bits) / rate, bits), bits)
        gap = _round(rate - x, bits)
        z[i] = x if x < high and _is_under(z[2 * i + 1], -gap * gap, bits) else math.nan
    return len(z) // 2


@native
def _fill(samples: Any, parameters: Any, cursor: Cursor, work: Any, bits: int) -> int:
    """Returns how many rows it has filled."""
    for row in range(len(samples)):
        given, out = parameters[row], samples[row]
        mean, spread, low, high = given[0], given[1], given[2], given[3]
        if not (spread > 0 and low < high and (low > -math.inf or high < math.inf)):
            return row
        if low == -math.inf or high < mean:
            low, high, spread = high, low, -spread
        low = _round(_round(low - mean, bits) / spread, bits)
        high = _round(_round(high - mean, bits) / spread, bits)
        filled = rejected = 0
        while filled < len(out):
            for i in range(_propose(cursor, work, bits, low, high)):
                z, rejected = work[0, i], rejected + 1
                if z == z and filled < len(out):
                    out[filled] = _round(z * spread, bits) + mean
                    filled, rejected = filled + 1, 0
            if rejected > _PATIENCE:
                return row
    return len(samples)


def _sample(cursor: Cursor, given: Sequence[np.ndarray], shape: p.Shape) -> np.ndarray:
    """A row for each distribution."""
    parameters, dtype = draws.rows_of(given, shape), given[0].dtype
    samples = np.empty((len(parameters), math.prod(shape) // max(len(parameters), 1)))
    work, bits = np.empty((2, 2 if dtype.itemsize == 8 else 4)), FRACTION_BITS[dtype.name]
    done = _fill(samples, parameters, cursor, work, bits, steps=5 * samples.size)
    if done == len(samples) or not samples.size:
        return samples
    mean, spread, low, high = parameters[done]
    if spread > 0 and low < high and (np.isfinite(low) or np.isfinite(high)):
        raise errors.InternalError.of(f"hardly any sample around {mean} is in [{low}, {high}]")
    raise ValueError(
        f"the deviation {spread} must be positive, and [{low}, {high}] a range with an end"
    )


@host_op(
    "ParameterizedTruncatedNormal",
    "shape: T, means: dtype, stdevs: dtype, minvals: dtype, maxvals: dtype -> output: dtype",
    dtype=_FLOATS,
    T=INDEX,
    **SEEDS,
)
def parameterized(
    shape: np.ndarray, *parameters: np.ndarray, seed: int, seed2: int, context: Context
) -> np.ndarray:
    """TensorFlow's samples, as far as it draws them on one thread: the rest vary with the cores."""
    wanted = sizes(p.constant(shape))
    if not wanted or any(x.shape not in [(), (1,), wanted[:1]] for x in parameters):
        raise ValueError(f"each parameter must have one value, or one a row of {list(wanted)}")
    if not (size := math.prod(wanted)):
        return np.empty(wanted)
    rows = max(x.size for x in parameters)
    has_rows = any(x.ndim for x in parameters)
    batches, length = (rows, size // rows) if has_rows else (-(-size // 100), 100)
    cursor = draws.reserve(context, seed, seed2, batches * _PATIENCE * (length + 3) // 2)
    return _sample(cursor, [x.ravel() for x in parameters], (size // rows, rows)).reshape(wanted)


@host_op(
    "StatelessParameterizedTruncatedNormal",
    "shape: S, seed: Tseed, means: dtype, stddevs: dtype, minvals: dtype, maxvals: dtype "
    "-> output: dtype",
    S=INDEX,
    Tseed=INDEX64,
    dtype=_FLOATS,
)
def stateless(shape: np.ndarray, seed: np.ndarray, *parameters: np.ndarray) -> np.ndarray:
    wanted = sizes(p.constant(shape))
    return _sample(draws.seeded(seed), parameters, wanted).T.reshape(wanted)


@gradient("StatelessParameterizedTruncatedNormal")
def stateless_gradient(call: Call, upstream: Tensor) -> Gradients:
    """A sample moves with the parameters so as to stay at its quantile."""
    mean, spread, *bounds = parameters = call.inputs[2:]
    z, low, high = ((x - mean) / spread for x in (*call.outputs, *bounds))
    below, start, end = (ops.Erfc(x * -math.sqrt(0.5)) for x in (z, low, high))
    share = (below - start) / (end - start)
    by_low = ops.MulNoNan(ops.Exp((z * z - low * low) / 2), 1 - share)
    by_high = ops.MulNoNan(ops.Exp((z * z - high * high) / 2), share)
    # TensorFlow treats the bounds as moving with the mean and the deviation.
    slopes = zip((1, z, by_low, by_high), parameters, strict=True)
    return [None, None, *(unbroadcast(upstream * slope, x) for slope, x in slopes)]


not_differentiable("ParameterizedTruncatedNormal")
