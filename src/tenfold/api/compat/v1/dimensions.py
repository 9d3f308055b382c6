"""TensorFlow 1's shapes, whose items have a `value`."""

from collections.abc import Iterator
from typing import Any

from tenfold.base.frames import asked_by_program
from tenfold.base.shapes import Dimension, TensorShape

_plain_item, _plain_iter = TensorShape.__getitem__, TensorShape.__iter__


class _Size(int):
    """A known dimension. As an integer, it is accepted wherever a size is."""

    @property
    def value(self) -> int:
        return int(self)


def _arithmetic(method: str) -> Any:
    def operate(self: _Size, other: Any) -> Any:
        if isinstance(other, Dimension):
            return _dimension(None) if other.value is None else operate(self, other.value)
        result = getattr(int, method)(self, other)
        return result if result is NotImplemented else _Size(result)

    return operate


for _name in ("add", "sub", "mul", "floordiv", "mod"):
    for _method in (f"__{_name}__", f"__r{_name}__"):
        setattr(_Size, _method, _arithmetic(_method))


def _dimension(size: Any) -> Any:
    return Dimension(None) if size is None else _Size(size)


# Tenfold's own code, which shares these shapes, goes on seeing integers and None.
def _item(self: TensorShape, key: Any) -> Any:
    found = _plain_item(self, key)
    return _dimension(found) if type(key) is not slice and asked_by_program() else found


def _iter(self: TensorShape) -> Iterator[Any]:
    return map(_dimension, _plain_iter(self)) if asked_by_program() else _plain_iter(self)


def _use(item: Any, iterate: Any) -> None:
    kind: Any = TensorShape
    kind.__getitem__, kind.__iter__ = item, iterate


def disable_v2_tensorshape() -> None:
    """From now on, a shape's items have a `value`, which is None if the size is unknown."""
    _use(_item, _iter)


def enable_v2_tensorshape() -> None:
    """From now on, a shape's items are integers and None."""
    _use(_plain_item, _plain_iter)


def dimension_value(dimension: Any) -> int | None:
    """An integer or None, for either kind of item."""
    return getattr(dimension, "value", dimension)


def dimension_at_index(shape: TensorShape, index: int) -> Any:
    """One size of a shape, as an object that has a `value`."""
    return _dimension(None if shape.rank is None else shape.as_list()[index])
