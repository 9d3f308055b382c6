"""Shares among threads the work for which NumPy or a native loop would use only one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenfold.prims.interpreter import QUIET, numpy_function
from tenfold.prims.ir import Value
from tenfold.prims.reduction import sort_order

_SHARE = 1 << 17  # the fewest elements that are worth a thread, at a few nanoseconds each


def in_parts(function: Callable[..., Any], *batches: np.ndarray, weight: int = 1) -> list[Any]:
    """The results for parts of the batches' first axis. An element has `weight` times the work."""
    first = batches[0]
    if (most := min(first.size * weight // _SHARE, len(first))) < 2:
        return [function(*batches)]
    from concurrent.futures import ThreadPoolExecutor

    from tenfold.compiler.cpu.target import available_threads

    count = min(available_threads(), most)
    own, *others = zip(*[np.array_split(batch, count) for batch in batches], strict=True)
    with ThreadPoolExecutor(count) as pool:
        results = pool.map(lambda parts: QUIET.copy().run(function, *parts), others)
        return [function(*own), *results]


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
