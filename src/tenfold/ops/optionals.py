"""Optionals: some tensors, or none."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from tenfold import prims as p
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.prims import ShapeError, Structure, Value
from tenfold.prims.control import flatten, unflatten


@dataclass(frozen=True, eq=False)
class OptionalValue(Structure):
    """An empty one may hold zeros, to have the type of what another branch returns."""

    present: Value
    components: tuple[Any, ...] = ()

    def flatten(self) -> tuple[list[Value], Hashable]:
        return flatten([self.present, *self.components])

    @classmethod
    def unflatten(cls, leaves: Sequence[Value], rest: Any) -> OptionalValue:
        present, *components = unflatten(leaves, rest)
        return cls(present, tuple(components))

    def settled(self, other: Any) -> OptionalValue:
        if self.components or not isinstance(other, OptionalValue):
            return self
        leaves, layout = flatten(other.components)
        zeros = unflatten([p.zeros(leaf.shape, leaf.dtype) for leaf in leaves], layout)
        return OptionalValue(self.present, tuple(zeros))

    def __add__(self, other: object) -> OptionalValue:
        other = _checked(other)
        p.require(p.equal(self.present, other.present), "only one of the optionals has a value")
        pairs = zip(self.settled(other).components, other.settled(self).components, strict=True)
        return OptionalValue(self.present, tuple(a + b for a, b in pairs))


def _checked(optional: object) -> OptionalValue:
    if not isinstance(optional, OptionalValue):
        raise ShapeError(f"expected an optional, not a {type(optional).__name__}")
    return optional


@op("OptionalFromValue", "components: *Toutput_types -> optional: variant", shaped="-> -")
def from_value(components: list[Any]) -> OptionalValue:
    return OptionalValue(p.constant(True), tuple(components))


@op("OptionalNone", "-> optional: variant", shaped="-> -")
def none() -> OptionalValue:
    return OptionalValue(p.constant(False))


@op("OptionalHasValue", "optional: variant -> has_value: bool", shaped="-> -")
def has_value(optional: OptionalValue) -> Value:
    return _checked(optional).present


@op(
    "OptionalGetValue",
    "optional: variant -> components: *output_types",
    output_shapes=list[TensorShape],
)
def get_value(
    optional: OptionalValue, *, output_types: Sequence[DType], output_shapes: Sequence[TensorShape]
) -> list[Any]:
    p.require(_checked(optional).present, "The given optional does not have a value.")
    if not len(optional.components) == len(output_types) == len(output_shapes):
        raise ShapeError(f"it has {len(optional.components)} components, not {len(output_types)}")
    for item, dtype, shape in zip(optional.components, output_types, output_shapes, strict=True):
        if type(item) is not Value:
            fits = not dtype.is_numpy_compatible
        else:
            same_dtype = dtype.is_numpy_compatible and item.dtype == dtype.numpy
            fits = same_dtype and shape.is_compatible_with(item.shape)
        if not fits:
            raise ShapeError(f"expected a {dtype.name} component of shape {shape}, not {item!r}")
    return list(optional.components)


@gradient("OptionalFromValue")
def _from_value_gradient(call: Call, g: Any) -> list[Any]:
    types, shapes = [x.dtype for x in call.inputs], [x.shape for x in call.inputs]
    return ops.OptionalGetValue(g, output_types=types, output_shapes=shapes)


@gradient("OptionalGetValue")
def _get_value_gradient(call: Call, *upstream: Any) -> Any:
    return ops.OptionalFromValue(upstream)
