"""A hash index over a vector of integers or strings, for work on many keys at once."""

import os
from typing import Any

import numpy as np

from tenfold.compiler.native import native
from tenfold.ops._hashes import MASK, farm, fingerprints

MANY = 256  # keys, from which an index is quicker than a dictionary
_LOW = 2**32 - 1
_FACTOR = int.from_bytes(os.urandom(7)) << 7 | 1  # so that no file's keys are made to collide


def _slot(key: Any, hashed: int, keys: Any, slots: Any, factor: int) -> tuple[int, int]:
    """The slot that has the key, or else the empty one that would, and the key's tag.

    A slot holds one more than a position, under a tag that saves most looks at other keys.
    """
    tag = (hashed * factor & MASK) >> 33
    slot = tag * len(slots) >> 31
    while slots[slot] and (slots[slot] >> 32 != tag or keys[(slots[slot] & _LOW) - 1] != key):
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot, tag


def position(key: bytes, keys: Any, slots: Any, factor: int) -> int:
    """Where the key first occurs, or -1. It is for native functions, given an index's `parts`."""
    slot, _ = _slot(key, farm(key), keys, slots, factor)
    return (slots[slot] & _LOW) - 1


@native
def _build(firsts: Any, hashes: Any, keys: Any, slots: Any, factor: int) -> None:
    for i in range(len(keys)):
        slot, tag = _slot(keys[i], hashes[i], keys, slots, factor)
        if not slots[slot]:
            slots[slot] = tag << 32 | i + 1
        firsts[i] = (slots[slot] & _LOW) - 1


@native
def _find(
    wanted: Any, hashes: Any, answers: Any, found: Any, keys: Any, slots: Any, factor: int
) -> None:
    for i in range(len(wanted)):
        slot, _ = _slot(wanted[i], hashes[i], keys, slots, factor)
        found[i] = answers[slots[slot] & _LOW]


def _hashes(keys: np.ndarray) -> np.ndarray:
    """A loop of their own is quicker, since no wrong guess about a slot holds it up."""
    return fingerprints(keys) if keys.dtype == object else keys


def finding_pays(count: int) -> bool:
    """Whether to look for so many keys in an index, and not in a dictionary."""
    return _find.pays(count / 6)


class Index:
    """`firsts` says where each of the keys first occurs."""

    def __init__(self, keys: np.ndarray, slots_each: int = 2) -> None:
        self.parts = (keys := keys.ravel()), np.zeros(slots_each * len(keys) + 1, np.int64), _FACTOR
        self.firsts = np.empty(len(keys), np.int64)
        _build(self.firsts, _hashes(keys), *self.parts)

    def find(self, wanted: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """For each in a vector, the first answer if it is absent, or else the one for its key."""
        _find(
            wanted, _hashes(wanted), answers, found := np.empty(len(wanted), np.int64), *self.parts
        )
        return found
