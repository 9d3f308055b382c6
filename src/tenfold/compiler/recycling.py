"""Memory for large arrays that are made again and again."""

import ctypes
import math
import weakref
from threading import get_ident
from typing import Any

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
        self._spare: dict[int, dict[int, tuple[Any, int]]] = {}  # by size, then by user
        self._lent: dict[int, object] = {}

    def __call__(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        if (nbytes := math.prod(shape) * dtype.itemsize) not in self._sizes:
            return np.empty(shape, dtype)
        spare, thread, lent = self._spare.setdefault(nbytes, {}), get_ident(), self._lent
        try:
            block = spare.pop(thread, None) or spare.popitem()[1]
        except KeyError:
            memory = np.empty(nbytes + LINE, np.uint8)  # NumPy asks for large pages
            block = (
                (ctypes.c_char * len(memory)).from_buffer(memory.data),
                -memory.ctypes.data % LINE,
            )

        def take_back(_: object) -> None:
            del lent[id(block)]
            if len(spare) < max(_SPARE_BYTES // nbytes, 1):  # a map has many results at a time
                spare[id(block) if thread in spare else thread] = block

        array = np.ndarray(shape, dtype, *block)  # views refer to it: the block is no array
        lent[id(block)] = weakref.ref(array, take_back)
        return array
