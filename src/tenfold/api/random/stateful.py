"""Random ops that keep their own streams."""

from functools import partial
from typing import Any

import numpy as np

from tenfold.api._static import as_tensor, shape_tensor
from tenfold.api.random import _distributions as distributions
from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.calling import ops
from tenfold.core.graph import graph_being_built
from tenfold.frontend.seeds import get_seed, seed_attrs

_OPS = {
    "Uniform": "RandomUniform",
    "UniformInt": "RandomUniformInt",
    "Normal": "RandomStandardNormal",
    "TruncatedNormal": "TruncatedNormal",
}
_PHILOX = 1


def _used_once(op_seed: int | None) -> tuple[Any, Any, int] | None:
    """The key, counter and algorithm of an eager op that has only the global seed.

    Each such op has a stream of its own, and as attributes its seeds would have it planned anew.
    """
    if op_seed is not None or graph_being_built() is not None:
        return None
    seed, seed2 = get_seed(None)
    if seed is None:
        return None
    return np.array([seed], np.uint64), np.array([0, seed2], np.uint64), _PHILOX


def _draw(op_seed: int | None, kind: str, shape: Any, dtype: DType, *bounds: Any) -> Any:
    if kind not in _OPS:
        raise ValueError(f"{dtype.name} needs both minval and maxval")
    if stream := _used_once(op_seed):
        return distributions.keyed(*stream)(kind, shape, dtype, *bounds)
    seeds = seed_attrs(op_seed)
    return getattr(ops, _OPS[kind])(shape, *bounds, **seeds, **({} if bounds else {"dtype": dtype}))


def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Samples of a normal distribution."""
    return distributions.normal(
        partial(_draw, seed), "Normal", shape, mean, stddev, dtype, name or "random_normal"
    )


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Samples of a normal distribution that are within two deviations of its mean."""
    source = partial(_draw, seed)
    return distributions.normal(
        source, "TruncatedNormal", shape, mean, stddev, dtype, name or "truncated_normal"
    )


def uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Samples from `minval` up to `maxval`, which for floats is 1 by default."""
    return distributions.uniform(
        partial(_draw, seed), shape, minval, maxval, dtype, name or "random_uniform"
    )


def shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Any:
    """The rows of `value` in a random order."""
    if stream := _used_once(seed):
        return ops.StatelessShuffle(value, *stream, name=name)
    return ops.RandomShuffle(value, **seed_attrs(seed), name=name)


def categorical(
    logits: Any,
    num_samples: Any,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """For each row of logits, the indices of `num_samples` classes that are drawn by them."""
    logits, dtype = as_tensor(logits), dtype or dtypes.int64
    return ops.Multinomial(logits, num_samples, output_dtype=dtype, **seed_attrs(seed), name=name)


def gamma(
    shape: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """A tensor of `shape` samples from each gamma distribution, whose axes come last."""
    alpha, beta = distributions.gamma_parameters(alpha, beta, dtype)
    samples = ops.RandomGamma(shape_tensor(shape), alpha, **seed_attrs(seed), name=name)
    return distributions.scaled_gamma(samples, beta)


def poisson(
    shape: Any,
    lam: Any,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """A tensor of `shape` samples from each Poisson distribution, whose axes come last."""
    return ops.RandomPoissonV2(shape_tensor(shape), lam, dtype=dtype, **seed_attrs(seed), name=name)
