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


def _uniforms(cursor: Cursor, out: Any, precision: int) -> None:
    """A block's worth: two doubles, or four of less precision."""
    a, b, c, d = draws.block(cursor)
    if len(out) == 2:
        out[0], out[1] = draws.fraction(a, b), draws.fraction(c, d)
    else:
        out[0], out[1] = draws.fraction(0, a, precision), draws.fraction(0, b, precision)
        out[2], out[3] = draws.fraction(0, c, precision), draws.fraction(0, d, precision)


def _propose(cursor: Cursor, work: Any, precision: int, low: float, high: float) -> int:
    """Puts some candidates in the first row of `work`, with NaN for those that are rejected."""
    z, tests = work[0], work[1]
    is_plain = low <= 0 <= high and max(-low, high) > 1.3
    _uniforms(cursor, z, 23 if is_plain else precision)
    if is_plain:
        for i in range(0, len(z), 2):
            z[i], z[i + 1] = draws.normals(z[i], z[i + 1])
        for i in range(len(z)):
            z[i] = z[i] if low <= z[i] <= high else math.nan
        return len(z)
    root = np.sqrt(low * low + 4) if low < 1e100 else low
    if high - low < 2 * math.exp(0.5 + low * (low - root) / 4) / (low + root):
        _uniforms(cursor, tests, precision)
        for i in range(len(z)):
            x, peak = z[i] * (high - low) + low, max(low, 0)
            z[i] = x if tests[i] <= math.exp((peak * peak - x * x) / 2) else math.nan
        return len(z)
    rate = (low + root) / 2
    for i in range(len(z) // 2):
        x = low - draws.log(z[2 * i]) / rate
        is_kept = x < high and z[2 * i + 1] <= math.exp(-(rate - x) * (rate - x) / 2)
        z[i] = x if is_kept else math.nan
    return len(z) // 2


@native
def _fill(samples: Any, parameters: Any, cursor: Cursor, work: Any, precision: int) -> int:
    """Returns how many rows it has filled."""
    for row in range(len(samples)):
        given, out = parameters[row], samples[row]
        mean, spread, low, high = given[0], given[1], given[2], given[3]
        if not (spread > 0 and low < high and (low > -math.inf or high < math.inf)):
            return row
        if low == -math.inf or high < mean:
            low, high, spread = high, low, -spread
        low, high = (low - mean) / spread, (high - mean) / spread
        filled = rejected = 0
        while filled < len(out):
            for i in range(_propose(cursor, work, precision, low, high)):
                z, rejected = work[0, i], rejected + 1
                if z == z and filled < len(out):
                    out[filled], filled, rejected = z * spread + mean, filled + 1, 0
            if rejected > _PATIENCE:
                return row
    return len(samples)


def _sample(cursor: Cursor, given: Sequence[np.ndarray], shape: p.Shape) -> np.ndarray:
    """A row for each distribution."""
    parameters, dtype = draws.rows_of(given, shape), given[0].dtype
    samples = np.empty((len(parameters), math.prod(shape) // max(len(parameters), 1)))
    work, precision = np.empty((2, 2 if dtype.itemsize == 8 else 4)), FRACTION_BITS[dtype.name]
    done = _fill(samples, parameters, cursor, work, precision, steps=5 * samples.size)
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
