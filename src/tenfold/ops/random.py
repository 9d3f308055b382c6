"""Random ops. Each distribution comes from a node's own stream, a seed, a key or a generator."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.attributes import FLOATS, INDEX, INDEX32, INDEX64, one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import op
from tenfold.core.resources import Context, VariableCell
from tenfold.ops import _philox as philox
from tenfold.ops._operands import require_rank, sizes
from tenfold.ops._philox import RESERVED, Stream
from tenfold.ops.variables import checked
from tenfold.prims import ShapeError, Value

# From a stream, a shape, a dtype and the op's further inputs.
Sampler = Callable[..., Value]

_UNIFORM = partial(philox.fill, philox.uniform)
_NORMAL = partial(philox.fill, philox.normal)
_FULL_RANGE = partial(philox.fill, philox.full_range)

_FLOAT32 = FLOATS.default(dtypes.float32)
_WORDS = INDEX | one_of(dtypes.uint32, dtypes.uint64)
_BOUNDS = ", minval: dtype, maxval: dtype"


def _from_node(
    sampler: Sampler, shape: Value, *, dtype: DType, seed: int, seed2: int, context: Context
) -> Value:
    wanted = sizes(shape)
    stream = philox.reserve(context, seed, seed2, math.prod(wanted) * RESERVED)
    return sampler(stream, wanted, dtype.numpy)


def _declare_node(name: str, sampler: Sampler) -> None:
    attrs: dict[str, Any] = {"seed": 0, "seed2": 0, "dtype": FLOATS, "T": INDEX, "stateful": True}
    op(name, "shape: T -> output: dtype", **attrs)(partial(_from_node, sampler))


_declare_node("RandomUniform", _UNIFORM)
_declare_node("RandomStandardNormal", _NORMAL)
_declare_node("TruncatedNormal", philox.fill_truncated)


@op(
    "RandomUniformInt",
    "shape: T, minval: Tout, maxval: Tout -> output: Tout",
    seed=0,
    seed2=0,
    Tout=INDEX,
    T=INDEX,
    stateful=True,
)
def random_uniform_int(
    shape: Value, low: Value, high: Value, *, seed: int, seed2: int, context: Context
) -> Value:
    wanted = sizes(shape)
    stream = philox.reserve(context, seed, seed2, math.prod(wanted) * RESERVED)
    return philox.fill_between(stream, wanted, low.dtype, low, high)


@op(
    "NonDeterministicInts",
    "shape: shape_dtype -> output: dtype",
    dtype=_WORDS.default(dtypes.int64),
    shape_dtype=INDEX64,
    stateful=True,
)
def non_deterministic_ints(shape: Value, *, dtype: DType, context: Context) -> Value:
    return _from_node(_FULL_RANGE, shape, dtype=dtype, seed=0, seed2=0, context=context)


def _from_seed(sampler: Sampler, shape: Value, seed: Value, *rest: Value, dtype: DType) -> Value:
    return sampler(Stream.seeded(seed), sizes(shape), dtype.numpy, *rest)


def _from_key(
    sampler: Sampler,
    shape: Value,
    key: Value,
    counter: Value,
    alg: Value,
    *rest: Value,
    dtype: DType,
) -> Value:
    return sampler(Stream.keyed(key, counter, alg), sizes(shape), dtype.numpy, *rest)


def _advance(generator: VariableCell, algorithm: Value, outputs: Value | int) -> Value:
    """The generator's state, which then moves past that many outputs."""
    philox.require_philox(algorithm)
    state = checked(generator, dtypes.int64).read()
    if state.rank != 1 or state.size < 3:
        raise ShapeError(f"the state must be a vector of at least 3, not {list(state.shape)}")
    moved = p.stack(Stream.stored(state).skipped(outputs * RESERVED))
    generator.write(p.concatenate([p.convert(moved, np.int64), state[3:]], 0))
    return state[:3]


def _from_generator(
    sampler: Sampler, generator: Any, algorithm: Value, shape: Value, *rest: Value, dtype: DType
) -> Value:
    wanted = sizes(shape)
    state = _advance(generator, algorithm, math.prod(wanted))
    return sampler(Stream.stored(state), wanted, dtype.numpy, *rest)


def _declare(
    stateless: str, stateful: str, sampler: Sampler, dtype: Any, rest: str = "", **seeded: Any
) -> None:
    """The forms that take a seed, a key and a generator. `seeded` are attributes of the first."""
    ending = f"{rest} -> output: dtype"
    attrs = {"dtype": dtype, "T": INDEX32, "Tseed": INDEX64} | seeded
    op(stateless, f"shape: T, seed: Tseed{ending}", **attrs)(partial(_from_seed, sampler))
    op(
        f"{stateless}V2",
        f"shape: Tshape, key: uint64, counter: uint64, alg: int32{ending}",
        dtype=dtype,
        Tshape=INDEX32,
    )(partial(_from_key, sampler))
    op(
        stateful,
        f"resource: resource, algorithm: int64, shape: shape_dtype{ending}",
        dtype=dtype.default(dtypes.int64) if rest else dtype,
        shape_dtype=INDEX64,
        stateful=True,
    )(partial(_from_generator, sampler))


_declare("StatelessRandomUniform", "StatefulUniform", _UNIFORM, _FLOAT32)
_declare("StatelessRandomNormal", "StatefulStandardNormalV2", _NORMAL, _FLOAT32)
_declare("StatelessTruncatedNormal", "StatefulTruncatedNormal", philox.fill_truncated, _FLOAT32)
_declare(
    "StatelessRandomUniformInt", "StatefulUniformInt", philox.fill_between, _WORDS, _BOUNDS, T=INDEX
)
_declare(
    "StatelessRandomUniformFullInt",
    "StatefulUniformFullInt",
    _FULL_RANGE,
    _WORDS.default(dtypes.uint64),
    Tseed=_WORDS.default(dtypes.int64),
)


@op(
    "StatefulStandardNormal",
    "resource: resource, shape: shape_dtype -> output: dtype",
    dtype=_FLOAT32,
    shape_dtype=INDEX64,
    stateful=True,
)
def stateful_standard_normal(generator: VariableCell, shape: Value, *, dtype: DType) -> Value:
    return _from_generator(_NORMAL, generator, stateless_algorithm(), shape, dtype=dtype)


@op(
    "RngReadAndSkip", "resource: resource, alg: int32, delta: uint64 -> value: int64", stateful=True
)
def rng_read_and_skip(generator: VariableCell, alg: Value, delta: Value) -> Value:
    require_rank(delta, 0, "delta")
    return _advance(generator, alg, p.convert(delta, np.uint64))


@op("RngSkip", "resource: resource, algorithm: int64, delta: int64 ->", stateful=True)
def rng_skip(generator: VariableCell, algorithm: Value, delta: Value) -> None:
    rng_read_and_skip(generator, algorithm, delta)


@op("StatelessRandomGetAlg", "-> alg: int32")
def stateless_algorithm() -> Value:
    """Philox, on every device."""
    return p.constant(1, np.int32)


@op("StatelessRandomGetKeyCounter", "seed: Tseed -> key: uint64, counter: uint64", Tseed=INDEX64)
def key_and_counter(seed: Value) -> list[Value]:
    low, high, key = Stream.seeded(seed)
    return [p.stack([key]), p.stack([low, high])]


@op(
    "StatelessRandomGetKeyCounterAlg",
    "seed: Tseed -> key: uint64, counter: uint64, alg: int32",
    Tseed=INDEX64,
)
def key_counter_and_algorithm(seed: Value) -> list[Value]:
    return [*key_and_counter(seed), stateless_algorithm()]


def _draws(logits: Value, num_samples: Value) -> tuple[int, int]:
    if logits.rank != 2 or not logits.shape[1]:
        raise ShapeError(f"logits must be a matrix with columns, not {list(logits.shape)}")
    if num_samples.rank or (count := p.scalar(num_samples)) < 0:
        raise ShapeError("num_samples must be a scalar that is not negative")
    return logits.shape[0], count


def _categories(stream: Stream, logits: Value, shape: tuple[int, int], dtype: DType) -> Value:
    wide = p.convert(logits, np.float64)
    finite = abs(wide) < np.inf
    peak = p.reduce(p.maximum, p.select(finite, wide, -np.inf), 1, keep=True)
    cumulative = p.scan(p.add, p.select(finite, p.exp(wide - peak), 0), 1)
    targets = _UNIFORM(stream, shape, np.float64) * cumulative[:, -1:]
    classes = logits.shape[1]
    passed = p.zeros(shape, dtype.numpy)
    for bit in reversed(range(classes.bit_length())):  # a binary search
        further = p.minimum(passed + (1 << bit), classes)
        passed = p.select(p.take_along_last(cumulative, further - 1) <= targets, further, passed)
    return passed


@op(
    "Multinomial",
    "logits: T, num_samples: int32 -> output: output_dtype",
    seed=0,
    seed2=0,
    T=FLOATS,
    output_dtype=INDEX64,
    stateful=True,
)
def multinomial(
    logits: Value,
    num_samples: Value,
    *,
    seed: int,
    seed2: int,
    output_dtype: DType,
    context: Context,
) -> Value:
    batch, count = _draws(logits, num_samples)
    # TensorFlow rounds a row up to four samples, and counts each double twice.
    stream = philox.reserve(context, seed, seed2, batch * (count + -count % 4) * 2 * RESERVED)
    return _categories(stream, logits, (batch, count), output_dtype)


@op(
    "StatelessMultinomial",
    "logits: T, num_samples: int32, seed: Tseed -> output: output_dtype",
    T=FLOATS,
    Tseed=INDEX64,
    output_dtype=INDEX64,
)
def stateless_multinomial(
    logits: Value, num_samples: Value, seed: Value, *, output_dtype: DType
) -> Value:
    return _categories(Stream.seeded(seed), logits, _draws(logits, num_samples), output_dtype)


not_differentiable(
    "Multinomial RandomStandardNormal RandomUniform StatelessMultinomial StatelessRandomNormal "
    "StatelessRandomNormalV2 StatelessRandomUniform StatelessRandomUniformFullInt "
    "StatelessRandomUniformFullIntV2 StatelessRandomUniformInt StatelessRandomUniformIntV2 "
    "StatelessRandomUniformV2 StatelessTruncatedNormal StatelessTruncatedNormalV2 "
    "TruncatedNormal"
)
