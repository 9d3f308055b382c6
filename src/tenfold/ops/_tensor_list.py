"""The value of a tensor list or a TensorArray."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import errors
from tenfold.base.shapes import TensorShape
from tenfold.ops._elementwise import check_same_shape
from tenfold.prims import Shape, ShapeError, Structure, Untraceable, Value
from tenfold.prims.control import flatten, unflatten
from tenfold.prims.ir import building
from tenfold.prims.tracing import current_trace

_BLOCK = 256  # items


def sum_of(a: Any, b: Any) -> Any:
    """Of tensors, lists or optionals. An element of a list that was never set counts as zeros."""
    if a is None or b is None:
        return b if a is None else a
    if type(a) is Value:
        check_same_shape(a, b)
    elif not isinstance(a, Structure):
        raise errors.UnimplementedError.of("only tensor lists and optionals can be added")
    return a + b


class _Items:
    """An immutable sequence in blocks, so that a copy with one change shares all other blocks."""

    def __init__(self, blocks: tuple[tuple[Any, ...], ...] = ()) -> None:
        self._blocks = blocks

    @classmethod
    def of(cls, items: Sequence[Any]) -> _Items:
        return cls(tuple(tuple(items[at : at + _BLOCK]) for at in range(0, len(items), _BLOCK)))

    def __len__(self) -> int:
        return (len(self._blocks) - 1) * _BLOCK + len(self._blocks[-1]) if self._blocks else 0

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._blocks)

    def __getitem__(self, position: int) -> Any:
        return self._blocks[position // _BLOCK][position % _BLOCK]

    def replaced(self, position: int, item: Any) -> _Items:
        which, at = divmod(position, _BLOCK)
        blocks, block = list(self._blocks), self._blocks[which]
        blocks[which] = (*block[:at], item, *block[at + 1 :])
        return _Items(tuple(blocks))

    def resized(self, size: int) -> _Items:
        """New places hold None."""
        whole = min(size, len(self)) // _BLOCK
        rest = [*chain(*self._blocks[whole : whole + 1]), *[None] * (size - len(self))]
        return _Items(self._blocks[:whole] + _Items.of(rest[: size - whole * _BLOCK])._blocks)


_NO_ITEMS = _Items()


@dataclass(frozen=True, eq=False)
class TensorList(Structure):
    """Either `items`, with None where nothing was set, or all of them `stacked` in one tensor.

    Items are references, so that changing one copies no others. A traced loop needs the stack,
    because it does not know its indices.
    """

    dtype: np.dtype | None  # None if the elements are not arrays, but lists or resources
    element_shape: TensorShape
    items: _Items = _NO_ITEMS
    stacked: Value | None = None
    capacity: int = -1  # how long it may grow, if that is limited

    def __len__(self) -> int:
        return len(self.items) if self.stacked is None else self.stacked.shape[0]

    def __add__(self, other: object) -> TensorList:
        """The sums of the elements, where one that was never set counts as zero."""
        if not isinstance(other, TensorList) or len(other) != len(self):
            raise ShapeError(f"a list of {len(self)} elements is only added to another such list")
        if self.stacked is None and other.stacked is None:
            return self.with_rows(list(map(sum_of, self.items, other.items)))
        stacks = self.stack(other.shape_of_items()), other.stack(self.shape_of_items())
        return self.with_stack(sum_of(*stacks))

    def flatten(self) -> tuple[list[Value], Hashable]:
        leaves, layout = flatten(self.rows()) if self.stacked is None else ([self.stacked], None)
        return leaves, (self.dtype, self.element_shape, self.capacity, layout)

    @classmethod
    def unflatten(cls, leaves: Sequence[Value], rest: Any) -> TensorList:
        dtype, element_shape, capacity, layout = rest
        if layout is None:
            return cls(dtype, element_shape, _NO_ITEMS, leaves[0], capacity)
        return cls(dtype, element_shape, _Items.of(unflatten(leaves, layout)), None, capacity)

    def with_stack(self, stacked: Value) -> TensorList:
        if not stacked.rank:
            raise ShapeError("a scalar has no rows to make a list of")
        self._require_fit(stacked.shape[1:])
        return replace(self, items=_NO_ITEMS, stacked=stacked)

    def _require_fit(self, shape: Shape) -> None:
        if not self.element_shape.is_compatible_with(shape):
            raise ShapeError(f"an item of shape {list(shape)} does not fit {self.element_shape}")

    def settled(self, other: Any) -> TensorList:
        if self.stacked is not None or other is self or not isinstance(other, TensorList):
            return self
        if self.dtype is None:
            raise Untraceable
        return self.with_stack(self.stack(other.shape_of_items()))

    def shape_of_items(self, hint: TensorShape | None = None) -> TensorShape:
        """What is known of every element's shape, from the declaration and those that are set."""
        known = self.element_shape if hint is None else self.element_shape.merge_with(hint)
        if self.stacked is not None:
            return known.merge_with(self.stacked.shape[1:])
        for shape in (
            () if known.is_fully_defined() else {x.shape for x in self.items if type(x) is Value}
        ):
            known = known.merge_with(shape)
        return known

    def blank(self, hint: TensorShape | None = None) -> Value:
        """What an element that was never set reads as."""
        if self.dtype is None:
            raise ShapeError("an element was never set")
        if not (shape := self.shape_of_items(hint)).is_fully_defined():
            raise ShapeError(f"an element was never set, and its shape is only known as {shape}")
        return p.zeros(shape, self.dtype)  # type: ignore[arg-type]

    def rows(self) -> tuple[Any, ...]:
        if self.stacked is None:
            return tuple(self.items)
        return tuple(self.stacked[row] for row in range(len(self)))

    def with_rows(self, rows: Sequence[Any]) -> TensorList:
        return self._with_items(_Items.of(rows))

    def _with_items(self, items: _Items) -> TensorList:
        return TensorList(self.dtype, self.element_shape, items, None, self.capacity)

    def _unstacked(self) -> _Items:
        return self.items if self.stacked is None else _Items.of(self.rows())

    def stack(self, hint: TensorShape | None = None) -> Value:
        if self.stacked is not None:
            if hint is not None:
                hint.assert_is_compatible_with(self.stacked.shape[1:])
            return self.stacked
        if all(item is None for item in self.items):
            blank = self.blank(hint)
            return p.broadcast(blank, (len(self), *blank.shape))
        if self.dtype is None:
            raise ShapeError("only a list of arrays can be stacked")
        if len(shapes := {x.shape for x in self.items if x is not None}) > 1:
            raise ShapeError(f"cannot stack elements of shapes {sorted(map(list, shapes))}")
        self.shape_of_items(hint).assert_is_compatible_with(shapes.pop())
        zeros = self.blank(hint) if None in self.items else None
        items: list[Any] = [zeros if item is None else item for item in self.items]
        if current_trace() is None and all(type(x.array) is np.ndarray for x in items):
            return p.constant(np.concatenate([x.array[None] for x in items]))
        return p.stack(items)

    def _position(self, index: Value) -> int | None:
        """The index, checked, or None if it is only known when the program runs."""
        if index.size != 1:
            raise ShapeError(f"the index must be a scalar, not {list(index.shape)}")
        if index.array is None:
            p.require_in_range(index, len(self))
            return None
        if not 0 <= (position := index.array.item()) < len(self):
            raise ShapeError(
                f"Trying to access element {position} in a list with {len(self)} elements."
            )
        return position

    def get(self, index: Value, hint: TensorShape | None = None) -> Any:
        position = self._position(index)
        if position is None and self.dtype is None:
            raise Untraceable
        if position is None or self.stacked is not None:
            stacked = self.stack(hint)
            if position is not None and type(stacked.array) is np.ndarray:
                return p.constant(stacked.array[position, ...].copy())
            return p.gather(stacked, p.reshape(index, ()))
        return self.blank(hint) if self.items[position] is None else self.items[position]

    def set(self, index: Value, item: Any) -> TensorList:
        position = self._position(index)
        if type(item) is Value:
            self._require_fit(item.shape)
            if (position is None or self.stacked is not None) and self._stacks_with(item.shape):
                stacked = self.stack(TensorShape(item.shape))
                return self.with_stack(p.scatter(stacked, item, p.reshape(index, ())))
        if position is None:
            raise Untraceable
        return self._with_items(self._unstacked().replaced(position, item))

    def _stacks_with(self, shape: Shape) -> bool:
        """Whether a program is being traced that can hold the list and such items in one tensor."""
        if current_trace() is None:
            return False
        if self.stacked is not None:
            return self.stacked.shape[1:] == shape
        return all(item is None or item.shape == shape for item in self.items)

    def resized(self, size: int) -> TensorList:
        if size < 0:
            raise ShapeError(f"a list cannot have {size} elements")
        if size <= len(self) and self.stacked is not None:
            return self.with_stack(self.stacked[:size])
        return self._with_items(self._unstacked().resized(size))

    def reaching(self, indices: Value) -> TensorList:
        """The list, made longer if that is needed for it to have these indices."""
        size = int(p.concrete(indices).max(initial=-1)) + 1
        return self.resized(size) if size > len(self) else self

    def appended(self, item: Any) -> TensorList:
        if len(self) == self.capacity:
            raise ShapeError(f"the list is full: its max_num_elements is {self.capacity}")
        if type(item) is Value:
            self._require_fit(item.shape)
        last = len(self)
        return self._with_items(self._unstacked().resized(last + 1).replaced(last, item))

    def _positions(self, indices: Value) -> list[int] | None:
        """The indices, checked, or None if they depend on the program's inputs."""
        if indices.rank != 1:
            raise ShapeError(f"the indices must be a vector, not {list(indices.shape)}")
        try:
            known = p.constant(p.concrete(indices, kinds=""))
        except Untraceable:
            p.require_in_range(indices, len(self))
            return None
        positions = known.array.tolist()
        if positions and (min(positions) < 0 or max(positions) >= len(self)):
            with building(False):
                p.require_in_range(known, len(self))
        return positions

    def gather(self, indices: Value, hint: TensorShape) -> Value:
        positions = self._positions(indices)
        if positions == list(range(len(self))):
            return self.stack(hint)
        if positions is None or self.stacked is not None:
            return p.gather(self.stack(hint), indices)
        return self.with_rows([self.items[position] for position in positions]).stack(hint)

    def scatter(self, indices: Value, rows: Value) -> TensorList:
        positions, whole = self._positions(indices), self.with_stack(rows)
        if len(whole) != indices.size:
            raise ShapeError(f"{indices.size} indices need as many rows, not {len(whole)}")
        if positions == list(range(len(self))):
            return whole
        if self._stacks_with(rows.shape[1:]):
            stacked = self.stack(TensorShape(rows.shape[1:]))
            return self.with_stack(p.scatter(stacked, rows, indices))
        if positions is None:
            raise Untraceable
        items = list(self.rows())
        for position, row in zip(positions, whole.rows(), strict=True):
            items[position] = row
        return self.with_rows(items)

    def concatenate(self, hint: TensorShape, lengths: Sequence[int] = ()) -> tuple[Value, Value]:
        """The elements joined, and their lengths. `lengths` are for those that were never set."""
        shape = self.element_shape.merge_with(hint).with_rank_at_least(1)
        tail = shape[1:]
        if (stacked := self.stacked) is not None and stacked.rank > 1:
            count, length, *rest = stacked.shape
            tail.assert_is_compatible_with(rest)
            return p.reshape(stacked, (count * length, *rest)), p.full([count], length, np.int64)
        items = list(self.rows())
        for known in {item.shape for item in items if item is not None}:
            tail = tail.merge_with(TensorShape(known).with_rank_at_least(1)[1:])

        def blank(length: int | None) -> Value:
            return TensorList(self.dtype, TensorShape([length]).concatenate(tail)).blank()

        for position, item in enumerate(items):
            if item is None:
                declared = shape[0] if shape else None
                given = declared is None and position < len(lengths)
                items[position] = blank(lengths[position] if given else declared)
        joined = p.concatenate(items, 0) if items else blank(0)
        return joined, p.constant([item.shape[0] for item in items], np.int64)
