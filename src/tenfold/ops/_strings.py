"""What string ops share. NumPy's own string dtypes drop trailing zero bytes, so none is used."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from tenfold.base.shapes import TensorShape
from tenfold.compiler.native import native
from tenfold.prims.elementwise import Elementwise

_MANY = 256  # code points, from which a table pays


@native
def _flag_others(texts: Any, flags: Any, mark: bytes) -> None:
    for i in range(len(texts)):
        flags[i] = texts[i] != mark


def _differ(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if y.size != 1 or y.ndim > x.ndim or not _flag_others.pays(x.size / 30):
        return np.not_equal(x, y)
    _flag_others(x.ravel(), flags := np.empty(x.size, np.uint8), y.item())
    return flags.view(bool).reshape(x.shape)


strings_differ = Elementwise("strings_differ", _differ, "O", result=lambda _: np.dtype(bool))


def vector(items: Iterable[Any]) -> np.ndarray:
    return np.fromiter(items, object)


def each(function: Callable[[Any], Any], x: np.ndarray, dtype: Any = object) -> np.ndarray:
    """`function` of every element."""
    return np.fromiter(map(function, x.ravel().tolist()), dtype, x.size).reshape(x.shape)


def each_point(function: Callable[[int], int], points: np.ndarray) -> np.ndarray:
    """`function` of numbers from 0 to about a million, called once for each that occurs."""
    if points.size < _MANY:
        return each(function, points, np.int32)
    table = np.zeros(points.max() + 1, np.int32)
    table[points := points.astype(np.intp)] = 1
    (present,) = table.nonzero()
    table[present] = each(function, present, np.int32)
    return table.take(points)


def shown(value: Any) -> str:
    """A piece of data, short enough for a message."""
    return repr(value).removeprefix("b")[:100]


def known_sizes(shape: TensorShape) -> tuple[int, ...]:
    sizes = tuple(size for size in shape if size is not None)
    if len(sizes) != shape.rank:
        raise ValueError(f"the shape {shape} must be fully known")
    return sizes


@lru_cache(256)
def compiled_pattern(pattern: bytes) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(
            f"the pattern {shown(pattern)} is invalid: {shown(error.args[0])}"
        ) from None
