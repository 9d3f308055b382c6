"""Python's built-in functions, for tensors in a graph."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.graph import graph_being_built
from tenfold.core.tensor import Tensor, to_tensor
from tenfold.frontend.dimensions import length
from tenfold.frontend.tensor_array import TensorArray


def is_staged(value: Any) -> bool:
    """Whether `value` is a tensor or a variable, and ops on it would join a graph."""
    is_tensor = isinstance(value, Tensor) or hasattr(type(value), "__tf_tensor__")
    return is_tensor and graph_being_built() is not None


class Rows:
    """What `enumerate` or `zip` makes of tensors, so that a loop over it can join the graph."""

    def __init__(self, count: Any, row: Callable[[Any], Any], python: Callable[[], Any]) -> None:
        self.count, self.row, self._python = count, row, python

    @functools.cached_property
    def _iterator(self) -> Iterator[Any]:
        return self._python()

    def __iter__(self) -> Rows:
        return self

    def __next__(self) -> Any:
        return next(self._iterator)


def _len(value: Any) -> Any:
    if isinstance(value, TensorArray):
        return value.size()
    if _is_dataset(value):
        size = value.cardinality()
        ops.Assert(size >= 0, ["len needs a dataset whose length is known and finite"])
        return size
    return length(to_tensor(value)) if is_staged(value) else len(value)


def _range(*bounds: Any) -> Any:
    if not any(map(is_staged, bounds)):
        return range(*bounds)
    start, limit, delta = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if len(bounds) < 3:  # Python's range is empty where the op would refuse
        limit = ops.Maximum(start, limit)
    return ops.Range(start, limit, delta)


def _converter(builtin: type, dtype: dtypes.DType) -> Callable[..., Any]:
    def convert(*args: Any, **kwargs: Any) -> Any:
        if len(args) != 1 or kwargs or not is_staged(args[0]):
            return builtin(*args, **kwargs)
        if (tensor := to_tensor(args[0])).dtype is dtypes.string:
            return ops.StringToNumber(tensor, out_type=dtype)
        return ops.Cast(tensor, DstT=dtype)

    return convert


def _extreme(builtin: Callable[..., Any], pairwise: str, reduction: str) -> Callable[..., Any]:
    def extreme(*args: Any, **kwargs: Any) -> Any:
        if kwargs or not any(map(is_staged, args)):
            return builtin(*args, **kwargs)
        if len(args) == 1:
            return getattr(ops, reduction)(args[0], 0)
        return functools.reduce(getattr(ops, pairwise), args)

    return extreme


def _unknown_length(values: Sequence[Any]) -> bool:
    """Python can unroll a loop over rows that it can count, with indices that are ints."""
    staged = bool(values) and all(map(is_staged, values))
    return staged and any(to_tensor(value).shape[0] is None for value in values)


def _is_dataset(value: Any) -> bool:
    return hasattr(type(value), "cardinality") and graph_being_built() is not None


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if _is_dataset(iterable):
        return iterable.enumerate(start)
    if not _unknown_length([iterable]):
        return enumerate(iterable, start)
    rows = to_tensor(iterable)
    return Rows(length(rows), lambda i: (i + start, rows[i]), lambda: enumerate(rows, start))


def _zip(*iterables: Any, strict: bool = False) -> Any:
    if iterables and all(map(_is_dataset, iterables)):
        return iterables[0].zip(iterables)
    if strict or not _unknown_length(iterables):
        return zip(*iterables, strict=strict)
    tensors = list(map(to_tensor, iterables))
    count = functools.reduce(ops.Minimum, map(length, tensors))
    return Rows(count, lambda i: tuple(x[i] for x in tensors), lambda: zip(*tensors, strict=False))


_OVERLOADS: dict[int, Callable[..., Any]] = {
    id(len): _len,
    id(range): _range,
    id(int): _converter(int, dtypes.int32),
    id(float): _converter(float, dtypes.float32),
    id(max): _extreme(max, "Maximum", "Max"),
    id(min): _extreme(min, "Minimum", "Min"),
    id(enumerate): _enumerate,
    id(zip): _zip,
}


def overload_of(function: Any) -> Any:
    return _OVERLOADS.get(id(function), function)
