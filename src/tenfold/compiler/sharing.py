"""Shares among threads the work for which NumPy or a native loop would use only one."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from tenfold.base.forking import after_fork
from tenfold.prims.interpreter import QUIET, numpy_function
from tenfold.prims.ir import Value
from tenfold.prims.reduction import sort_order

_SHARE = 1 << 17  # the fewest elements that are worth a thread, at a few nanoseconds each


@cache
def _pool() -> tuple[Any, int]:
    """Helpers for the calling thread, and how many there are."""
    from concurrent.futures import ThreadPoolExecutor

    from tenfold.compiler.cpu.target import available_threads

    return ThreadPoolExecutor(count := available_threads(), "tenfold-share"), count - 1


after_fork(_pool.cache_clear)


def in_parts(function: Callable[..., Any], *batches: Any, weight: int = 1) -> list[Any]:
    """The results for parts of the batches' first axis. An element has `weight` times the work.

    The caller takes whatever is left, so it never waits for a helper that is busy or slow to wake.
    """
    size = len(batches[0])
    if (most := min(batches[0].size * weight // _SHARE, size)) < 2 or not _pool()[1]:
        return [function(*batches)]
    pool, helpers = _pool()
    count = min(most, 4 * (helpers + 1))
    numbers, results = iter(range(count)), [None] * count

    def work() -> None:
        for n in numbers:
            results[n] = function(
                *[x[n * size // count : (n + 1) * size // count] for x in batches]
            )

    futures = [pool.submit(QUIET.copy().run, work) for _ in range(min(helpers, count - 1))]
    work()
    for future in futures:
        if not future.cancel():
            future.result()
    return results


def joined(function: Callable[..., Any], *batches: np.ndarray, weight: int = 1) -> np.ndarray:
    first, *rest = in_parts(function, *batches, weight=weight)
    return np.concatenate([first, *rest]) if rest else first


def shared_function(node: Value) -> Callable[..., Any]:
    """Like `numpy_function`, but on threads for a large sort or a costly function of numbers."""
    function = numpy_function(node)
    if node.size < _SHARE or any(x.dtype.kind == "O" for x in node.inputs):
        return function
    if node.primitive is sort_order and node.params["axis"]:
        return partial(joined, function, weight=4)
    if getattr(node.primitive, "costly", False):
        return lambda *arrays: joined(function, *np.broadcast_arrays(*arrays), weight=2)
    return function
