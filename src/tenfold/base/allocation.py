"""Memory that starts on a cache line, and memory that goes back to the system."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def aligned_bytes(count: int, alignment: int = 64) -> np.ndarray:
    block = np.empty(count + alignment, np.uint8)
    return block[-block.ctypes.data % alignment :][:count]


@contextmanager
def giving_back() -> Iterator[None]:
    """Returns freed memory to the system before and after, if the C library would keep it."""
    trim = getattr(ctypes.pythonapi, "malloc_trim", int)
    trim(0)
    yield
    trim(0)
