"""Blocks: consecutive elements of a dataset, held as one column for each component."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy import ndarray

# An array whose rows are the elements' components, or a list of components that are not stacked.
Column = Any
# An element's components: arrays, or the objects behind scalar variants.
Row = Sequence[Any]
_MERGED_BYTES = 1 << 20
_ELEMENT_BYTES = 256  # at least, with the objects around its arrays


class Block:
    """`origins` is one more column, for elements that came from files: see `Run.place`."""

    __slots__ = ("columns", "count", "origins")

    def __init__(self, count: int, columns: Sequence[Column], origins: Column = None) -> None:
        self.count = count
        self.columns = columns
        self.origins = origins

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Block:
        return cls(len(rows), list(map(list, zip(*rows, strict=True))))

    def changed(self, count: int, change: Callable[[Column], Column]) -> Block:
        origins = None if self.origins is None else change(self.origins)
        return Block(count, [change(column) for column in self.columns], origins)

    def part(self, start: int, end: int) -> Block:
        if start == 0 and end >= self.count:
            return self
        return self.changed(min(end, self.count) - start, lambda column: column[start:end])

    def take(self, indices: ndarray) -> Block:
        return self.changed(len(indices), lambda column: picked(column, indices))

    def rows(self) -> list[Row]:
        if not self.columns:
            return [()] * self.count
        return list(zip(*map(cells, self.columns), strict=True))

    @property
    def nbytes(self) -> int:
        """An estimate, which takes each column's first element as typical."""
        return self.count * sum(_size(column[0]) for column in self.columns)


def rows_of(components: Any) -> Block:
    found = [np.shape(component) for component in components]
    if len({shape[:1] for shape in found}) != 1 or not found[0]:
        raise ValueError(f"the components need one first size, but have the shapes {found}")
    return Block(found[0][0], components)


def _size(item: Any) -> int:
    if type(item) is bytes:
        return len(item)
    if type(item) is ndarray and item.dtype.hasobject and item.size:
        return item.size * _size(item.flat[0])
    return getattr(item, "nbytes", 0)


def picked(column: Column, indices: ndarray) -> Column:
    if type(column) is ndarray:
        return column.take(indices, 0)
    return [column[index] for index in indices.tolist()]


def cells(column: Column) -> list[Any]:
    """Each element's component."""
    if type(column) is not ndarray:
        return column
    return list(column) if column.ndim > 1 else [column[n, ...] for n in range(len(column))]


def stacked(column: Column) -> ndarray:
    if type(column) is ndarray:
        return column
    if type(first := column[0]) is not ndarray:
        return np.fromiter(column, object)
    if first.dtype.hasobject and not first.ndim and not any(item.ndim for item in column):
        return np.fromiter([item[()] for item in column], object)
    for place, item in enumerate(column):
        if item.shape != first.shape:
            raise ValueError(
                f"Cannot batch tensors with different shapes: the first element has shape "
                f"{list(first.shape)}, and element {place} has shape {list(item.shape)}"
            )
    # The first lets other threads run while it copies, and the second is quicker to start.
    return np.stack(column) if first.nbytes > 1 << 14 else np.array(column, first.dtype)


def shapes(column: Column) -> set[tuple[int, ...]]:
    if type(column) is ndarray:
        return {column.shape[1:]}
    return {getattr(item, "shape", ()) for item in column}


def uniform(column: Column) -> ndarray | None:
    """The column as one array, if its elements are small and have one shape."""
    if type(column) is ndarray:
        return column
    if type(first := column[0]) is not ndarray or first.nbytes > _MERGED_BYTES // 4:
        return None
    return None if len(shapes(column)) > 1 else stacked(column)


def _chained(columns: Sequence[Column]) -> Column:
    first = columns[0]
    if all(type(x) is ndarray and x.shape[1:] == first.shape[1:] for x in columns):
        return np.concatenate(columns)
    return list(chain.from_iterable(map(cells, columns)))


def joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    columns = [_chained(parts) for parts in zip(*[x.columns for x in blocks], strict=True)]
    origins = [block.origins for block in blocks]
    known = all(column is not None for column in origins)
    return Block(sum(x.count for x in blocks), columns, _chained(origins) if known else None)


def merged(blocks: list[Block]) -> list[Block]:
    """The same elements, with each run of small blocks as one, stacked if it can be."""
    runs: list[list[Block]] = []
    room = 0
    for block in blocks:
        if (room := room - max(block.nbytes, block.count * _ELEMENT_BYTES)) < 0:
            runs.append([])
            room = _MERGED_BYTES - block.nbytes
        runs[-1].append(block)
    return [
        x.changed(x.count, lambda c: c if (u := uniform(c)) is None else u)
        for x in map(joined, runs)
    ]
