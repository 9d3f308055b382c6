"""Random ops whose draws depend on earlier ones: shuffles, and rejection samplers."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.compiler.native import native
from tenfold.compiler.sharing import in_parts
from tenfold.core.attributes import INDEX, INDEX32, INDEX64, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import host_op
from tenfold.core.resources import Context
from tenfold.ops import _draws as draws
from tenfold.ops._draws import SEEDS, Cursor, log
from tenfold.ops._gradients import Gradients, Tensor, unbroadcast
from tenfold.ops._operands import sizes
from tenfold.ops._philox import RESERVED

# A cursor, and the uniform and the normal sample that are left of its blocks, or NaN.
Lane = tuple[Cursor, Any]
# From a lane, the number of the output, and its parameters.
Sampler = Callable[[Lane, int, Any], float]

_FLOATS = one_of(dtypes.float16, dtypes.float32, dtypes.float64)
_COUNTS = _FLOATS | INDEX
_UNIFORM, _NORMAL = 0, 1
_shuffle = native(draws.shuffle)


def _shuffled(cursor: Cursor, x: np.ndarray) -> np.ndarray:
    if not x.ndim:
        return x
    if x.ndim == 1 and x.dtype.kind in "iuf" and x.itemsize >= 4:  # it saves a second random walk
        _shuffle((shuffled := x.copy()).view(f"i{x.itemsize}"), cursor, steps=2 * len(x))
        return shuffled
    _shuffle(order := np.arange(len(x)), cursor, steps=2 * len(x))
    return x.take(order, 0)


@host_op("RandomShuffle", "value: T -> output: T", **SEEDS)
def random_shuffle(x: np.ndarray, *, seed: int, seed2: int, context: Context) -> np.ndarray:
    swaps = len(x) - 1 if x.size > 1 else 0
    return _shuffled(draws.reserve(context, seed, seed2, -(-swaps // 4)), x)


@host_op("StatelessShuffle", "value: T, key: uint64, counter: uint64, alg: int32 -> output: T")
def stateless_shuffle(x: np.ndarray, *source: np.ndarray) -> np.ndarray:
    return _shuffled(draws.keyed(*source), x)


def _draw(lane: Lane, kind: int = _UNIFORM) -> float:
    """A block gives two doubles: TensorFlow uses the second, and keeps the first for later."""
    cursor, spare = lane
    sample, spare[kind] = spare[kind], math.nan
    if sample != sample:
        a, b, c, d = draws.block(cursor)
        pair = draws.fraction(a, b), draws.fraction(c, d)
        first, second = pair
        spare[kind], sample = draws.normals(first, second) if kind == _NORMAL else pair
    return sample


def _gamma(lane: Lane, output: int, parameters: Any) -> float:
    """Marsaglia and Tsang's method. A shape below 1 is raised by 1, and the sample scaled back."""
    alpha = parameters[0]
    if not alpha >= 0:
        return math.nan
    if abs(alpha - 1) < 2.220446049250313e-16:
        return -log(1 - _draw(lane))
    shift = alpha + (2 / 3 if alpha < 1 else -1 / 3)
    while True:
        x = _draw(lane, _NORMAL)
        root = 1 + x / (3 * np.sqrt(shift))
        if root > 0:
            u, v, square = _draw(lane), root * root * root, x * x
            if u < 1 - 0.0331 * square * square or log(u) < square / 2 + shift * (1 - v + log(v)):
                return shift * v * (math.pow(_draw(lane), 1 / alpha) if alpha < 1 else 1)


def _log_factorial(count: float) -> float:
    return math.lgamma(min(count, 1e300) + 1)


def _propose(lane: Lane, a: Any, b: Any, centre: float) -> tuple[float, float, float]:
    """By Hörmann's transformed rejection: a count, how far it is from the ends, and its test."""
    u = _draw(lane) - 0.5
    margin = 0.5 - abs(u)
    return np.floor((2 * a / margin + b) * u + centre), margin, _draw(lane)


def _poisson(lane: Lane, output: int, parameters: Any) -> float:
    """Small rates count arrivals, after Knuth."""
    rate, count = parameters[0], 0.0
    if not rate < math.inf:
        return rate
    if rate < 10:
        product, least = 1.0, math.exp(-max(rate, 0))
        while True:
            product *= _draw(lane)
            if product <= least:
                return count
            count += 1
    b = 0.931 + 2.53 * np.sqrt(rate)
    a = 0.02483 * b - 0.059
    while True:
        count, margin, v = _propose(lane, a, b, rate + 0.43)
        if margin >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        if count >= 0 and (margin >= 0.013 or v <= margin):
            height = log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b))
            if height <= count * log(rate) - rate - _log_factorial(count):
                return count


def _log_mass(count: float, trials: float, odds: float) -> float:
    """Of a binomial distribution, but for a constant."""
    return count * log(odds / (1 - odds)) - _log_factorial(count) - _log_factorial(trials - count)


def _binomial(lane: Lane, output: int, parameters: Any) -> float:
    """Small means add up the waits between successes."""
    trials, odds, mean, count = parameters[0], parameters[1], parameters[2], 0.0
    if odds != odds or abs(mean) == math.inf:
        return mean
    if not (trials > 0 and odds > 0):
        return count
    if mean < 10:
        cursor, _ = lane
        draws.seek(cursor, output * 42)  # TensorFlow sets fewer blocks aside for these
        waited, rate = 0.0, math.log1p(-odds)
        while True:
            waited += np.ceil(log(_draw(lane)) / rate)
            if waited > trials:
                return count
            count += 1
    deviation = np.sqrt(trials * odds * (1 - odds))
    b = 1.15 + 2.53 * deviation
    a = 0.0248 * b + 0.01 * odds - 0.0873
    while True:
        count, margin, v = _propose(lane, a, b, trials * odds + 0.5)
        if margin >= 0.07 and v <= 0.92 - 4.2 / b:
            return count
        if 0 <= count <= trials:
            height = log(v * (2.83 + 5.1 / b) * deviation / (a / (margin * margin) + b))
            mode = np.floor((trials + 1) * odds)
            if height <= _log_mass(count, trials, odds) - _log_mass(mode, trials, odds):
                return count


@native
def _fill(
    samples: Any,
    start: int,
    each: int,
    sampler: Sampler,
    parameters: Any,
    cursor: Cursor,
    spare: Any,
) -> None:
    """Each output has its own part of the stream, which serves one parameter after another."""
    for i in range(len(samples)):
        number, row = (start + i) // len(parameters), (start + i) % len(parameters)
        output = row * each + number
        draws.seek(cursor, output * RESERVED)
        spare[_UNIFORM] = spare[_NORMAL] = math.nan
        samples[i] = sampler((cursor, spare), output, parameters[row])


def _sample(sampler: Sampler, cursor: Cursor, shape: p.Shape, *given: np.ndarray) -> np.ndarray:
    parameters, samples = draws.rows_of(given, shape), np.empty(math.prod(shape))

    def fill(part: np.ndarray, places: range) -> None:
        each, lane = samples.size // len(parameters), (cursor.copy(), np.empty(2))
        _fill(part, places.start, each, sampler, parameters, *lane, steps=10 * samples.size)

    if samples.size:
        in_parts(fill, samples, range(samples.size), weight=16)
    return samples.reshape(shape)


def _from_node(
    sampler: Sampler,
    shape: np.ndarray,
    parameters: np.ndarray,
    *,
    seed: int,
    seed2: int,
    context: Context,
) -> np.ndarray:
    whole = sizes(p.constant(shape)) + parameters.shape
    cursor = draws.reserve(context, seed, seed2, math.prod(whole) * RESERVED)
    return _sample(sampler, cursor, whole, parameters)


def _stateless(
    sampler: Sampler, source: Callable[..., Cursor], shape: np.ndarray, *inputs: np.ndarray
) -> np.ndarray:
    return _sample(sampler, source(*inputs[:-1]), sizes(p.constant(shape)), inputs[-1])


host_op("RandomGamma", "shape: S, alpha: T -> output: T", S=INDEX, T=_FLOATS, **SEEDS)(
    partial(_from_node, _gamma)
)
host_op("RandomPoisson", "shape: S, rate: dtype -> output: dtype", S=INDEX, dtype=_FLOATS, **SEEDS)(
    partial(_from_node, _poisson)
)
host_op(
    "RandomPoissonV2",
    "shape: S, rate: R -> output: dtype",
    S=INDEX,
    R=_COUNTS.default(dtypes.float64),
    dtype=_COUNTS.default(dtypes.int64),
    **SEEDS,
)(partial(_from_node, _poisson))
host_op(
    "StatelessRandomGammaV2",
    "shape: T, seed: Tseed, alpha: dtype -> output: dtype",
    dtype=_FLOATS,
    T=INDEX,
    Tseed=INDEX64,
)(partial(_stateless, _gamma, draws.seeded))
host_op(
    "StatelessRandomGammaV3",
    "shape: shape_dtype, key: uint64, counter: uint64, alg: int32, alpha: dtype -> output: dtype",
    dtype=_FLOATS,
    shape_dtype=INDEX32,
)(partial(_stateless, _gamma, draws.keyed))
host_op(
    "StatelessRandomPoisson",
    "shape: T, seed: Tseed, lam: Rtype -> output: dtype",
    Rtype=_COUNTS,
    dtype=_COUNTS,
    T=INDEX,
    Tseed=INDEX64,
)(partial(_stateless, _poisson, draws.seeded))


@host_op(
    "StatelessRandomBinomial",
    "shape: S, seed: Tseed, counts: T, probs: T -> output: dtype",
    S=INDEX,
    Tseed=INDEX64,
    T=_COUNTS.default(dtypes.float64),
    dtype=_COUNTS.default(dtypes.int64),
)
def stateless_binomial(
    shape: np.ndarray, seed: np.ndarray, counts: np.ndarray, probs: np.ndarray
) -> np.ndarray:
    # The rarer of the two outcomes is counted.
    counts, rarer = np.maximum(counts, 0), np.minimum(probs, 1 - probs)
    whole = sizes(p.constant(shape))
    samples = _sample(_binomial, draws.seeded(seed), whole, counts, rarer, counts * rarer)
    return np.where(probs > 0.5, counts - samples, samples)


def _gamma_sample_gradient(call: Call, g: Tensor) -> Gradients:
    alpha = call.inputs[-1]
    to_alpha = unbroadcast(g * ops.RandomGammaGrad(alpha, call.outputs[0]), alpha)
    return [*[None] * (len(call.inputs) - 1), to_alpha]


gradient("RandomGamma StatelessRandomGammaV2 StatelessRandomGammaV3")(_gamma_sample_gradient)

not_differentiable("RandomShuffle StatelessRandomBinomial StatelessRandomPoisson")
