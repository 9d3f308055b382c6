"""Memory for large arrays that are made again and again."""

import math
import weakref
from threading import get_ident

import numpy as np

from tenfold.compiler.elements import LINE

_SPARE_BYTES = 1 << 25


class Recycler:
    """Makes arrays of so many bytes as `sizes` has in memory that earlier ones have left.

    The C library would give it back to the system and fault it in again, page by page. A thread
    takes what it had before if it can, since that is in the cache of its core.
    """

    def __init__(self, sizes: range) -> None:
        self._sizes = sizes
        self._spare: dict[
            int, dict[tuple[int, int], tuple[bytearray, int]]
        ] = {}  # by size, then user

    def __call__(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        if (nbytes := math.prod(shape) * dtype.itemsize) not in self._sizes:
            return np.empty(shape, dtype)
        spare, thread = self._spare.setdefault(nbytes, {}), get_ident()
        own = [key for key in list(spare) if key[0] == thread]
        try:
            block = spare.pop(own[-1]) if own else spare.popitem()[1]
        except KeyError:
            memory = bytearray(nbytes + LINE)
            block = memory, -np.frombuffer(memory, np.uint8).ctypes.data % LINE
        array = np.ndarray(shape, dtype, *block)  # its views refer to it, not to the block
        most = max(_SPARE_BYTES // nbytes, 1)  # a dataset's map has a batch of results at a time
        weakref.finalize(
            array,
            lambda: spare.setdefault((thread, id(block)), block) if len(spare) < most else None,
        ).atexit = False
        return array
