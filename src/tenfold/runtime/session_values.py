"""What a session feeds and fetches for tensors that are made of several: the same, in NumPy."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from tenfold.core.gradients import IndexedSlices
from tenfold.core.tensor import EagerTensor


class SparseTensorValue(NamedTuple):
    """The arrays of a sparse tensor."""

    indices: Any
    values: Any
    dense_shape: Any


class IndexedSlicesValue(NamedTuple):
    """The arrays of an `IndexedSlices`."""

    values: Any
    indices: Any
    dense_shape: Any


@dataclass(eq=False)
class RaggedTensorValue:
    """The arrays of a ragged tensor. `values` may be another of these."""

    values: Any
    row_splits: Any

    @property
    def flat_values(self) -> Any:
        return getattr(self.values, "flat_values", self.values)

    @property
    def nested_row_splits(self) -> tuple[Any, ...]:
        return self.row_splits, *getattr(self.values, "nested_row_splits", ())

    @property
    def ragged_rank(self) -> int:
        return len(self.nested_row_splits)

    @property
    def dtype(self) -> Any:
        return self.values.dtype

    @property
    def shape(self) -> tuple[int | None, ...]:
        return len(self.row_splits) - 1, None, *self.values.shape[1:]

    def to_list(self) -> list[Any]:
        items = self.values.to_list() if self.ragged_rank > 1 else self.values.tolist()
        return [items[start:end] for start, end in pairwise(self.row_splits)]


def _kind(tensor: Any) -> Any:
    if isinstance(tensor, IndexedSlices):
        return IndexedSlicesValue
    if hasattr(tensor, "row_splits"):
        return RaggedTensorValue
    return SparseTensorValue if hasattr(tensor, "dense_shape") else None


def parts(tensor: Any, whole: Any) -> list[Any]:
    """The dense parts of `whole`, which is the tensor itself or a value for it."""
    if (kind := _kind(tensor)) is None:
        return [whole]
    names = list(kind.__annotations__)
    items = whole if isinstance(whole, tuple | list) else [getattr(whole, name) for name in names]
    pairs = zip((getattr(tensor, name) for name in names), items, strict=True)
    return [part for own, item in pairs if own is not None for part in parts(own, item)]


def joined(tensor: Any, arrays: Iterator[Any]) -> Any:
    """The value of a tensor whose symbolic `parts` come next in `arrays`."""
    if type(tensor) is EagerTensor:
        return tensor.numpy()
    if (kind := _kind(tensor)) is None:
        return None if tensor is None else next(arrays)
    return kind(*(joined(getattr(tensor, name), arrays) for name in kind.__annotations__))
