"""Philox streams for host ops, whose native loops draw one number at a time.

A cursor is a vector: the stream's counter and key, how far on it is, and a block's unused words.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tenfold import prims as p
from tenfold.core.resources import Context
from tenfold.ops import _philox as philox
from tenfold.ops._philox import rounds

Cursor: TypeAlias = Any

SEEDS: dict[str, Any] = {"seed": 0, "seed2": 0, "stateful": True}
_LOW, _HIGH, _KEY, _NEXT, _UNUSED, _END = 0, 1, 2, 3, 4, 9
_WORD, _LONG = 2**32 - 1, 2**64 - 1


def _cursor(low: int, high: int, key: int) -> Cursor:
    return np.array([low, high, key, 0, 0, 0, 0, 0, 0], np.uint64)


def seeded(seed: np.ndarray) -> Cursor:
    """As `Stream.seeded`."""
    philox.check_seed(seed.shape)
    low, high = seed.tolist()
    a, b, c, d = rounds(low & _LONG, high & _LONG, philox.SEEDING_KEY)
    return _cursor(0, c | d << 32, a | b << 32)


def keyed(*source: np.ndarray) -> Cursor:
    return _cursor(*[part.array.item() for part in philox.Stream.keyed(*map(p.constant, source))])


def reserve(context: Context, seed: int, seed2: int, blocks: int) -> Cursor:
    """The node's own stream, which then moves on by `blocks`."""
    cell = philox.own_cell(context, seed, seed2)
    low, high, key = np.asarray(cell.load()).tolist()
    carry, moved = divmod(low + blocks, 2**64)
    cell.store(np.array([moved, (high + carry) & _LONG, key], np.uint64))
    return _cursor(low, high, key)


def rows_of(parameters: Sequence[np.ndarray], shape: p.Shape) -> np.ndarray:
    """A row of doubles for each distribution, of which the samples in `shape` are taken."""
    common = np.broadcast(*parameters).shape
    if shape[len(shape) - len(common) :] != common:
        raise ValueError(f"the shape {list(shape)} must end with {list(common)}")
    rows = np.empty((*common, len(parameters)))
    for column, parameter in enumerate(parameters):
        rows[..., column] = parameter
    return rows.reshape(-1, len(parameters))


def seek(cursor: Cursor, blocks: int) -> None:
    cursor[_NEXT], cursor[_UNUSED] = blocks, 0


def block(cursor: Cursor) -> tuple[int, int, int, int]:
    """The next whole block."""
    low, ahead = cursor[_LOW], cursor[_NEXT]
    seek(cursor, ahead + 1)
    carry = ((low >> 32) + (((low & _WORD) + ahead) >> 32)) >> 32
    return rounds((low + ahead) & _LONG, (cursor[_HIGH] + carry) & _LONG, cursor[_KEY])


def bits(cursor: Cursor) -> int:
    """The next 32."""
    if not cursor[_UNUSED]:
        cursor[_END - 4], cursor[_END - 3], cursor[_END - 2], cursor[_END - 1] = block(cursor)
        cursor[_UNUSED] = 4
    cursor[_UNUSED] -= 1
    return cursor[_END - 1 - cursor[_UNUSED]]


def fraction(high: int, low: int, precision: int = 52) -> float:
    """A uniform sample, from the last bits of two words."""
    steps = 1 << precision
    return ((high << 32 | low) & (steps - 1)) / steps


def normals(first: float, second: float) -> tuple[float, float]:
    """Two normal samples, from two uniform ones."""
    radius, angle = math.sqrt(-2 * math.log(max(first, 1e-7))), second * math.tau
    return radius * math.sin(angle), radius * math.cos(angle)


def log(x: float) -> float:
    """Of a sample, which may be 0."""
    return math.log(x) if x > 0 else -math.inf


def shuffle(items: Any, cursor: Cursor) -> None:
    """Takes a word for each item, and the rest of the last block."""
    for place in range(len(items)):
        other = place + bits(cursor) % (len(items) - place)
        items[place], items[other] = items[other], items[place]
    cursor[_UNUSED] = 0
