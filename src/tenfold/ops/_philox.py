"""The Philox 4x32-10 generator, and TensorFlow's ways of turning its bits into samples."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold import prims as p
from tenfold.core.resources import Context, StreamCell, UnseededCell
from tenfold.ops._operands import require_rank
from tenfold.prims import Shape, ShapeError, Value

# The blocks that TensorFlow sets aside for each output, enough for any rejection sampler.
RESERVED = 256

_ROUNDS = 10
_LEFT_FACTOR, _RIGHT_FACTOR = 0xD2511F53, 0xCD9E8D57
_FIRST_STEP, _SECOND_STEP = 0x9E3779B9, 0xBB67AE85
SEEDING_KEY = 0x02461E29_3EC8F720
_WORD = 0xFFFFFFFF
FRACTION_BITS = {"bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}

# Four 32-bit words, each held in a uint64 so that its products fit.
Block = Sequence[Value]


class Stream(NamedTuple):
    """A 128-bit counter and a key, as uint64, in the order in which a generator stores them."""

    low: Value
    high: Value
    key: Value

    @classmethod
    def stored(cls, state: Value) -> Stream:
        return cls(*[p.convert(state[position], np.uint64) for position in range(3)])

    @classmethod
    def seeded(cls, seed: Value) -> Stream:
        """The stream of a stateless op, whose seed is scrambled first."""
        check_seed(seed.shape)
        wide = p.convert(seed, np.uint64)
        a, b, c, d = cls(wide[0], wide[1], p.constant(SEEDING_KEY, np.uint64)).block()
        return cls(p.constant(0, np.uint64), c | (d << 32), a | (b << 32))

    @classmethod
    def keyed(cls, key: Value, counter: Value, alg: Value) -> Stream:
        require_philox(alg)
        if key.shape != (1,) or counter.rank != 1 or counter.size < 2:
            raise ShapeError(
                "key must have shape [1] and counter at least [2], "
                f"not {list(key.shape)} and {list(counter.shape)}"
            )
        return cls(counter[0], counter[1], key[0])

    def skipped(self, blocks: Value | int) -> Stream:
        """The stream further on. An array of distances gives an array of streams."""
        low = self.low + blocks
        return Stream(low, self.high + p.convert(low < self.low, np.uint64), self.key)

    def block(self) -> Block:
        if any(part.array is None for part in self):
            return rounds(*self)
        with np.errstate(over="ignore"):  # bare arrays are ten times as quick as small values
            words = rounds(*[part.array for part in self])
        return [p.constant(np.asarray(word)) for word in words]


def rounds(low: Any, high: Any, key: Any) -> tuple[Any, Any, Any, Any]:
    """The block at a counter, from unsigned values, arrays or integers."""
    # The upper halves of b, d and the keys hold leftovers, which each round masks off.
    a, b, c, d = low & _WORD, low >> 32, high & _WORD, high >> 32
    first_key, second_key = key, key >> 32
    for _ in range(_ROUNDS):
        left, right = a * _LEFT_FACTOR, c * _RIGHT_FACTOR
        a = ((right >> 32) ^ b ^ first_key) & _WORD
        c = ((left >> 32) ^ d ^ second_key) & _WORD
        b, d = right, left
        first_key, second_key = first_key + _FIRST_STEP, second_key + _SECOND_STEP
    return a, b & _WORD, c, d & _WORD


def check_seed(shape: Shape) -> None:
    if shape != (2,):
        raise ShapeError(f"seed must have shape [2], not {list(shape)}")


def require_philox(alg: Value) -> None:
    require_rank(alg, 0, "the algorithm")
    p.require(
        p.equal(alg, 1) | p.equal(alg, 3),
        lambda: f"the algorithm is {alg.array}, but must be 1 (Philox) or 3 (automatic)",
    )


def own_cell(context: Context, seed: int, seed2: int) -> p.Cell:
    """Where a node keeps its stream."""

    def start() -> p.Cell:
        if seed or seed2:
            return StreamCell(np.array([0, seed2, seed], np.int64).view(np.uint64))
        return UnseededCell()

    return context.own(start)


def reserve(context: Context, seed: int, seed2: int, blocks: int) -> Stream:
    """The node's own stream, which then moves on by `blocks`."""
    cell = own_cell(context, seed, seed2)
    stream = Stream.stored(cell.read())
    cell.write(p.stack(stream.skipped(blocks)))
    return stream


def full_range(block: Block, dtype: np.dtype) -> list[Value]:
    """Four integers, or two of 64 bits. So it is with each function from a block to samples."""
    a, b, c, d = block
    words = [a | (b << 32), c | (d << 32)] if dtype.itemsize == 8 else block
    return [p.convert(word, dtype) for word in words]


def uniform(block: Block, dtype: np.dtype) -> list[Value]:
    a, b, c, d = block
    words = [(a << 32) | b, (c << 32) | d] if dtype.itemsize == 8 else block
    steps = 1 << FRACTION_BITS[dtype.name]
    # Processors convert signed integers to floats faster than unsigned ones.
    signed, exact = (np.int64, np.float64) if dtype.itemsize == 8 else (np.int32, np.float32)
    counts = [p.convert(word & (steps - 1), signed) for word in words]
    return [p.convert(p.convert(count, exact) * (1 / steps), dtype) for count in counts]


def _box_muller(block: Block, dtype: np.dtype) -> list[Value]:
    """Normal samples, as float32 at least."""
    fractions = uniform(block, dtype if dtype.itemsize == 8 else np.dtype(np.float32))
    samples = []
    for first, second in zip(fractions[::2], fractions[1::2], strict=True):
        radius, angle = p.sqrt(-2 * p.log(p.maximum(first, 1e-7))), second * math.tau
        samples += [radius * p.sin(angle), radius * p.cos(angle)]
    return samples


def normal(block: Block, dtype: np.dtype) -> list[Value]:
    return [p.convert(sample, dtype) for sample in _box_muller(block, dtype)]


def _layout(shape: Shape, dtype: np.dtype) -> tuple[int, int]:
    """How many blocks fill the shape, and how many samples each gives."""
    width = 2 if dtype.itemsize == 8 else 4
    return -(-math.prod(shape) // width), width


def _trimmed(samples: Value, shape: Shape) -> Value:
    return p.reshape(p.reshape(samples, [samples.size])[: math.prod(shape)], shape)


def fill(
    distribution: Callable[[Block, np.dtype], list[Value]], stream: Stream, shape: Shape, dtype: Any
) -> Value:
    """Samples from consecutive blocks."""
    dtype = np.dtype(dtype)
    blocks = stream.skipped(p.iota(_layout(shape, dtype)[0], np.uint64)).block()
    return _trimmed(p.stack(distribution(blocks, dtype), -1), shape)


def fill_between(stream: Stream, shape: Shape, dtype: np.dtype, low: Value, high: Value) -> Value:
    if low.rank or high.rank:
        raise ShapeError(
            f"minval and maxval must be scalars, not {list(low.shape)} and {list(high.shape)}"
        )
    if math.prod(shape):
        p.require(low < high, lambda: f"Need minval < maxval, got {low.array} >= {high.array}")
    unsigned = f"u{dtype.itemsize}"
    start = p.bitcast(low, unsigned)
    bits = fill(full_range, stream, shape, unsigned)
    return p.bitcast(start + p.remainder(bits, p.bitcast(high, unsigned) - start), dtype)


def fill_truncated(stream: Stream, shape: Shape, dtype: np.dtype) -> Value:
    """Each group of outputs takes the first normals within 2 from its own part of the stream."""
    groups, width = _layout(shape, dtype)
    starts = p.iota(groups, np.uint64) * (width * RESERVED // 4)
    slots = p.iota(width)

    def draw(attempt: Value, filled: Value, samples: Value) -> list[Value]:
        for candidate in _box_muller(stream.skipped(starts + attempt).block(), dtype):
            kept = abs(candidate) < 2
            here = p.equal(p.select(kept, filled, -1)[:, None], slots)
            samples = p.select(here, p.convert(candidate, dtype)[:, None], samples)
            filled = filled + p.convert(kept, np.int32)
        return [attempt + 1, filled, samples]

    *_, samples = p.while_loop(
        lambda attempt, filled, samples: p.reduce(p.bit_or, filled < width),
        draw,
        [p.zeros((), np.uint64), p.zeros([groups], np.int32), p.zeros([groups, width], dtype)],
    )
    return _trimmed(samples, shape)
