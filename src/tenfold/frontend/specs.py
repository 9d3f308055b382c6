"""Type specs: what a function takes or gives, and how that splits into dense tensors."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.gradients import IndexedSlices
from tenfold.core.operation import Operation
from tenfold.core.tensor import EagerTensor, Tensor, to_tensor
from tenfold.frontend import nest
from tenfold.frontend.composite import RaggedTensor, SparseTensor, sparse_parts
from tenfold.frontend.variable import Variable


class Mismatch(TypeError):
    """A value does not fit its spec."""


def describe(value: Any) -> str:
    """A value or a spec in a few words, such as `float32 (None, 3)`."""
    if not isinstance(
        value, TypeSpec | Tensor | Variable | SparseTensor | RaggedTensor | np.ndarray
    ):
        return f"{value!r:.60}"
    name = type(value).__name__
    kind = next((f"{k.lower()} " for k in ("Sparse", "Ragged", "Variable") if k in name), "")
    return f"{kind}{value.dtype.name} {value.shape}"


def composite_spec(value: Any) -> TypeSpec | None:
    """The spec of a value that is made of dense tensors. Any class may offer a `_type_spec`."""
    if isinstance(value, SparseTensor):
        return SparseTensorSpec(value.shape, value.dtype)
    if isinstance(value, RaggedTensor):
        return RaggedTensorSpec(value.shape, value.dtype, value.ragged_rank, value.row_splits.dtype)
    if isinstance(value, IndexedSlices):
        shape = TensorShape([None]).concatenate(value.values.shape[1:])
        sizes = None if value.dense_shape is None else to_tensor(value.dense_shape).dtype
        return IndexedSlicesSpec(shape, value.dtype, to_tensor(value.indices).dtype, sizes)
    if isinstance(value, Tensor | Variable) or not hasattr(type(value), "_type_spec"):
        return None
    return value._type_spec


def type_spec_from_value(value: Any) -> TypeSpec:
    """The spec of a tensor, of a composite tensor, or of what converts to a tensor."""
    if isinstance(value, Variable):
        return VariableSpec(value.shape, value.dtype)
    try:
        return composite_spec(value) or TensorSpec.from_tensor(to_tensor(value))
    except ValueError:
        raise TypeError(f"Could not build a TypeSpec for {value!r:.80}") from None


class TypeSpec:
    """The base of specs. Two are equal if their classes and their fields are."""

    keeps_shape = True  # whether a loop must leave the shape of such a value as it finds it
    outline: Any = None  # what else than its class and dtype branches and iterations must agree on

    def __init__(self, shape: Any = None, dtype: Any = dtypes.float32) -> None:
        self.shape = TensorShape(shape)
        self.dtype: DType = dtypes.as_dtype(dtype)

    def components(self) -> list[TensorSpec]:
        raise NotImplementedError

    def split(self, value: Any, convert: bool) -> list[Any]:
        """The components of `value`, or a Mismatch. `convert` admits Python and NumPy values."""
        raise NotImplementedError

    def join(self, tensors: Iterator[Any]) -> Any:
        """The value whose components come next in `tensors`."""
        raise NotImplementedError

    def batched_parts(self, value: Any) -> list[Any]:
        """The dense, ragged and sparse tensors whose rows make the rows of a value or a spec."""
        raise TypeError(f"{type(self).__name__} does not describe values that have rows")

    def from_batched_parts(self, parts: list[Any]) -> Any:
        """The value with these parts, or the spec if they are specs."""
        raise NotImplementedError

    @classmethod
    def from_value(cls, value: Any) -> TypeSpec:
        return type_spec_from_value(value)

    def with_shape(self, shape: TensorShape) -> Self:
        spec = copy.copy(self)
        spec.shape = shape
        return spec

    def family(self) -> tuple[Any, ...]:
        """What is equal for specs that differ only in their shapes and names."""
        return type(self), *[x for key, x in vars(self).items() if key not in ("shape", "name")]

    def covering(self, other: Any) -> Self:
        """The narrowest spec for the values of both, which are of one family."""
        return self.with_shape(self.shape.most_specific_compatible_shape(other.shape))

    def is_subtype_of(self, other: Any) -> bool:
        is_related = isinstance(other, TypeSpec) and self.family() == other.family()
        return is_related and self.shape.is_subtype_of(other.shape)

    def most_specific_common_supertype(self, others: Iterable[Any]) -> Self | None:
        spec = self
        for other in others:
            if not isinstance(other, TypeSpec) or other.family() != self.family():
                return None
            spec = spec.covering(other)
        return spec

    def is_compatible_with(self, other: Any) -> bool:
        if isinstance(other, TypeSpec):
            return type(other) is type(self) and self._agrees(other)
        try:
            self.split(other, convert=False)
        except Mismatch:
            return False
        return True

    def _agrees(self, value: Any) -> bool:
        return value.dtype.base_dtype is self.dtype and self.shape.is_compatible_with(value.shape)

    def _require(self, value: Any, kind: type) -> None:
        if not isinstance(value, kind) or not self._agrees(value):
            raise Mismatch(f"expected {describe(self)}, but got {describe(value)}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class TensorSpec(TypeSpec):
    value_type = Tensor

    def __init__(self, shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> None:
        super().__init__(shape, dtype)
        self.name = name

    @classmethod
    def from_spec(cls, spec: Any, name: str | None = None) -> TensorSpec:
        return cls(spec.shape, spec.dtype, name or spec.name)

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> TensorSpec:
        return cls(tensor.shape, tensor.dtype.base_dtype, name)

    def components(self) -> list[TensorSpec]:
        return [self]

    def split(self, value: Any, convert: bool) -> list[Any]:
        if self.dtype is dtypes.resource and hasattr(value, "handle"):
            return [value.handle]
        if not isinstance(value, Tensor):
            value = self._converted(value, convert)
        self._require(value, Tensor)
        return [value]

    def _converted(self, value: Any, convert: bool) -> Any:
        """`value` as a tensor, of this dtype if that loses no more than precision."""
        dtype: DType | None = self.dtype if convert else None
        if isinstance(value, np.ndarray | np.generic):
            integers = value.dtype.kind in "iu" and (
                self.dtype.is_integer or self.dtype.is_quantized
            )
            if integers and (value.astype(self.dtype.numpy) != value).any():
                dtype = None
            elif not integers and not np.can_cast(value.dtype, self.dtype.numpy, "same_kind"):
                floats = value.dtype.kind == "f" and self.dtype.is_floating
                dtype = dtype if floats else None
        elif not convert and not hasattr(value, "__tf_tensor__"):
            return value
        try:
            return to_tensor(value, dtype)
        except (TypeError, ValueError):
            return value

    def join(self, tensors: Iterator[Any]) -> Any:
        return next(tensors)

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"


class VariableSpec(TypeSpec):
    value_type = Variable

    def components(self) -> list[TensorSpec]:
        return [TensorSpec((), dtypes.resource)]

    def split(self, value: Any, convert: bool) -> list[Any]:
        self._require(value, Variable)
        return [value.handle]

    def join(self, tensors: Iterator[Any]) -> Any:
        if type(handle := next(tensors)) is EagerTensor:
            return Variable._of(handle._value, trainable=True)
        return Variable._from_handle(handle, self.dtype, self.shape, trainable=True)


class IndexedSlicesSpec(TypeSpec):
    value_type = IndexedSlices

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        indices_dtype: Any = dtypes.int64,
        dense_shape_dtype: Any = None,
    ) -> None:
        super().__init__(shape, dtype)
        self.indices_dtype = dtypes.as_dtype(indices_dtype)
        self.dense_shape_dtype = dense_shape_dtype and dtypes.as_dtype(dense_shape_dtype)

    def components(self) -> list[TensorSpec]:
        rows = TensorSpec(TensorShape([None]).concatenate(self.shape[1:]), self.dtype)
        parts = [rows, TensorSpec([None], self.indices_dtype)]
        if self.dense_shape_dtype is not None:
            parts.append(TensorSpec([self.shape.rank], self.dense_shape_dtype))
        return parts

    def split(self, value: Any, convert: bool) -> list[Any]:
        self._require(value, IndexedSlices)
        parts = value.values, value.indices, value.dense_shape
        return [to_tensor(part) for part in parts[: len(self.components())]]

    def join(self, tensors: Iterator[Any]) -> Any:
        return IndexedSlices(*[next(tensors) for _ in self.components()])


class SparseTensorSpec(TypeSpec):
    value_type = SparseTensor

    def components(self) -> list[TensorSpec]:
        return [
            TensorSpec([None, self.shape.rank], dtypes.int64),
            TensorSpec([None], self.dtype),
            TensorSpec([self.shape.rank], dtypes.int64),
        ]

    def split(self, value: Any, convert: bool) -> list[Any]:
        self._require(value, SparseTensor)
        return list(sparse_parts(value))

    def join(self, tensors: Iterator[Any]) -> Any:
        sparse = SparseTensor(next(tensors), next(tensors), next(tensors))
        sparse.set_shape(self.shape)
        return sparse


class RaggedTensorSpec(TypeSpec):
    value_type = RaggedTensor

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: Any = dtypes.int64,
    ) -> None:
        super().__init__(shape, dtype)
        if ragged_rank is None:
            if self.shape.rank is None:
                raise ValueError("A ragged spec needs a ragged_rank or a shape of known rank")
            ragged_rank = self.shape.rank - 1
        self.ragged_rank = ragged_rank
        self.row_splits_dtype = dtypes.as_dtype(row_splits_dtype)

    def components(self) -> list[TensorSpec]:
        inner = TensorShape([None]) + self.shape[self.ragged_rank + 1 :]
        if not self.ragged_rank:
            return [TensorSpec(self.shape, self.dtype)]
        counts = [None if self.shape[0] is None else self.shape[0] + 1]
        counts += [None] * (self.ragged_rank - 1)
        splits = [TensorSpec([count], self.row_splits_dtype) for count in counts]
        return [TensorSpec(inner, self.dtype), *splits]

    def _agrees(self, value: Any) -> bool:
        return super()._agrees(value) and getattr(value, "ragged_rank", 0) == self.ragged_rank

    def split(self, value: Any, convert: bool) -> list[Any]:
        if not self.ragged_rank:
            return TensorSpec(self.shape, self.dtype).split(value, convert)
        self._require(value, RaggedTensor)
        if any(splits.dtype is not self.row_splits_dtype for splits in value.nested_row_splits):
            raise Mismatch(f"expected row splits of {self.row_splits_dtype.name}")
        return [value.flat_values, *value.nested_row_splits]

    def join(self, tensors: Iterator[Any]) -> Any:
        values, *splits = [next(tensors) for _ in range(self.ragged_rank + 1)]
        if self.shape[0] is not None and splits and type(splits[0]) is not EagerTensor:
            splits[0].set_shape([self.shape[0] + 1])
        for axis, level in reversed(list(enumerate(splits, 1))):
            length = self.shape[axis]
            uniform = None if length is None else to_tensor(length, level.dtype)
            values = RaggedTensor(values, level, uniform)
        return values


def components(structure: Any) -> list[TensorSpec]:
    """The spec of each dense tensor in a nest of specs."""
    specs = [leaf for leaf in nest.flatten(structure) if isinstance(leaf, TypeSpec)]
    return [component for spec in specs for component in spec.components()]


def decompose(structure: Any) -> tuple[Any, list[Any]]:
    """A nest of specs for a nest of results, and their dense tensors. Operations become None."""
    tensors: list[Any] = []

    def take(leaf: Any) -> TypeSpec | None:
        if leaf is None or isinstance(leaf, Operation):
            return None
        if (spec := composite_spec(leaf)) is not None:
            tensors.extend(spec.split(leaf, False))
            return spec
        try:
            tensors.append(to_tensor(leaf))
        except (TypeError, ValueError):
            raise TypeError(
                "A traced function must return tensors, values that convert to tensors, or None, "
                f"but this one returned a {type(leaf).__name__}: {leaf!r:.80}"
            ) from None
        return TensorSpec.from_tensor(tensors[-1])

    return nest.map_leaves(take, structure), tensors


def compose(specs: Any, tensors: Any) -> Any:
    """The inverse of `decompose`."""
    remaining = iter(tensors)
    return nest.map_leaves(
        lambda leaf: leaf.join(remaining) if isinstance(leaf, TypeSpec) else leaf, specs
    )
