"""An index's place in a random permutation, found without the permutation.

A small Simon cipher permutes all numbers of some width. It is applied until one is in range.
"""

from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.compiler.native import native
from tenfold.core.attributes import INDEX, one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op

_INTEGERS = INDEX | one_of(dtypes.uint32, dtypes.uint64)
_SEQUENCE = 0x7369F885192C0EF5  # the bits that Simon's key schedule mixes in


def _turned(word: int, left: int, width: int) -> int:
    return (word << left | word >> width - left) & (1 << width) - 1


def _is_above(a: int, b: int) -> bool:
    """As unsigned numbers."""
    return a >> 1 > b >> 1 or (a >> 1 == b >> 1 and a & 1 > b & 1)


@native
def _walk(rows: Any, keys: Any) -> None:
    """A row has the index, which is replaced, the largest, a half's width, and the seed."""
    for row in range(len(rows)):
        index, largest, width = rows[row, 0], rows[row, 1], rows[row, 2]
        mask = (1 << width) - 1
        for step in range(3):
            keys[step] = rows[row, 3 + step] & mask
        for step in range(len(keys) - 3):
            last = keys[step + 2]
            mixed = _turned(last, width - 3, width) ^ _turned(last, width - 4, width)
            keys[step + 3] = (
                0xFFFFFFFC ^ (_SEQUENCE & mask) >> step & 1 ^ keys[step] ^ mixed
            ) & mask
        while True:
            x, y = index & mask, index >> width & mask
            for step in range(len(keys)):
                mixed = _turned(x, 1, width) & _turned(x, 8, width) ^ _turned(x, 2, width)
                x, y = y ^ mixed ^ keys[step], x
            index = y << width | x
            if not _is_above(index, largest):
                break
        rows[row, 0] = index


@host_op(
    "RandomIndexShuffle",
    "index: dtype, seed: Tseed, max_index: dtype -> output: dtype",
    rounds=4,
    dtype=_INTEGERS,
    Tseed=_INTEGERS,
)
def index_shuffle(
    index: np.ndarray, seed: np.ndarray, max_index: np.ndarray, *, rounds: int
) -> np.ndarray:
    if seed.shape[-1:] != (3,) or seed.ndim > 2 or max(index.ndim, max_index.ndim) > 1:
        raise ValueError("each seed must have 3 words, and the indices be scalars or vectors")
    if not 4 <= rounds <= 64 or rounds % 2:
        raise ValueError(f"rounds must be even and from 4 to 64, not {rounds}")
    if ((index < 0) | (index > max_index)).any():
        raise ValueError("each index must lie from 0 to max_index")
    widths = np.maximum(np.ceil(np.log2(np.maximum(max_index, 1)) / 2), 8)
    columns = np.broadcast_arrays(index, max_index, widths, *seed.T)
    rows = np.stack(columns, -1, dtype=np.uint64, casting="unsafe")
    tries = 1 + 2**16 // (int(max_index.min(initial=2**16)) + 1)  # no cipher is narrower
    _walk(rows.reshape(-1, 6), np.empty(rounds, np.uint64), steps=columns[0].size * rounds * tries)
    return rows[..., 0].astype(index.dtype)


not_differentiable("RandomIndexShuffle")
