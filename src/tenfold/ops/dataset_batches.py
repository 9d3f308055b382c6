"""Transformations that gather elements into batches or windows, and take them apart again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from tenfold.base import errors
from tenfold.ops._pipeline.blocks import Block, Column, cells, joined, rows_of, stacked
from tenfold.ops._pipeline.streams import (
    ELEMENTS,
    SHAPES,
    UNKNOWN,
    Dataset,
    Run,
    Stream,
    refusal,
    scalar,
    transformation,
)
from tenfold.ops._pipeline.tables import of_table

Array = np.ndarray
# From the columns of a batch's elements to its components.
Collate = Callable[[Sequence[Column]], list[Any]]
_SHORT = 512  # values in an element, up to which a mask pads a batch quicker than a loop does


@dataclass(eq=False)
class Batch(Stream):
    """An error takes the elements before it in its batch along.

    After a map it takes those after it too, since TensorFlow fuses the two.
    """

    kept = "held lost input"
    run: Run
    input: Stream
    size: int
    drops: bool
    collate: Collate | None
    is_fused: bool
    held: list[Block] = field(default_factory=list)
    lost: int = 0  # elements that are still to come of a batch that failed

    def __post_init__(self) -> None:
        if self.is_fused:
            self.input.expect_batches(self.size)

    def _gathered(self, most: int) -> Block | None:
        held, count = self.held, sum(block.count for block in self.held)
        while count < self.size:
            try:
                block = self.pull(self.input, most * self.size - count)
            except errors.OpError:
                held.clear()
                self.lost = self.size - count - 1 if self.is_fused else 0
                raise
            if block is None:
                break
            held.append(block)
            count += block.count
        whole = count - count % self.size
        block = joined(held) if held else None
        self.held = [block.part(whole, count)] if block and 0 < whole < count else []
        return block and (block.part(0, whole) if whole else None if self.drops else block)

    def produce(self, most: int) -> None:
        while self.lost:
            try:
                skipped = self.input.read(self.lost)
                self.lost -= self.lost if skipped is None else skipped.count
            except errors.OpError:
                self.lost -= 1
        if (block := self._gathered(most)) is None:
            return
        size = min(self.size, block.count)
        count, columns = block.count // size, [*block.columns, block.origins]
        if self.collate is None and not any(type(column) is list for column in columns):
            return self.give(block.changed(count, lambda x: x.reshape(count, size, *x.shape[1:])))
        for start in range(0, block.count, size):
            self.ready.append(self._batch(block.part(start, start + size)))

    def _batch(self, block: Block) -> Block | errors.OpError:
        origins = block.origins
        if type(origins) is list:
            origins = np.concatenate([np.ravel(origin) for origin in origins])
        batch = Block(1, [], None if origins is None else [origins])
        try:
            columns = block.columns
            components = self.collate(columns) if self.collate else map(stacked, columns)
            batch.columns = [[component] for component in components]
        except (ValueError, errors.OpError) as problem:
            kind = problem.of if isinstance(problem, errors.OpError) else refusal
            return kind(f"batch: {problem}{self.run.place(batch, 0)}")
        return batch


def batched(
    source: Dataset, batch_size: Array, drop_remainder: Any, collate: Collate | None = None
) -> Dataset:
    size, drops = scalar(batch_size, "batch_size", 1), bool(drop_remainder)
    count = source.size if source.size < 0 else (source.size + (0 if drops else size - 1)) // size
    is_fused = source.is_map and collate is None
    return Dataset(
        lambda run: Batch(run, source.open(run), size, drops, collate, is_fused), count, source.pure
    )


@transformation("BatchDataset", "batch_size: int64")
@transformation("BatchDatasetV2", "batch_size: int64, drop_remainder: bool", parallel_copy=False)
def batch(source: Dataset, batch_size: Array, drop_remainder: Any = False) -> Dataset:
    return batched(source, batch_size, drop_remainder)


@transformation(
    "ParallelBatchDataset",
    "batch_size: int64, num_parallel_calls: int64, drop_remainder: bool",
    parallel_copy=False,
    deterministic="default",
)
def parallel_batch(source: Dataset, batch_size: Array, _: Array, drop_remainder: Array) -> Dataset:
    return batched(source, batch_size, drop_remainder)


def _bounds(items: list[Array], declared: Array) -> list[int]:
    """The shape that holds each item: as declared, or where that says -1, as large as needed."""
    shapes = {item.shape for item in items}
    limits = declared.tolist()
    if set(map(len, shapes)) == {len(limits)}:
        found = list(map(max, zip(*shapes, strict=True)))
        if not any(map(lambda a, b: 0 <= b < a, found, limits)):
            return [most if size < 0 else size for size, most in zip(limits, found, strict=True)]
    for item in items:
        if item.ndim != len(limits) or any(map(lambda a, b: 0 <= b < a, item.shape, limits)):
            break
    kind: Any = errors.DataLossError.of if item.ndim == len(limits) else ValueError
    raise kind(f"an element of shape {list(item.shape)} does not fit {limits}")


def _padded(column: Column, declared: Array, fill: Array) -> Array:
    items = cells(column)
    shape = _bounds(items, declared)
    if not shape:
        return stacked(column)
    result = np.empty((len(items), *shape), fill.dtype)
    result[...] = fill
    if result[0].size <= _SHORT and {item.shape[1:] for item in items} == {result.shape[2:]}:
        lengths = np.fromiter(map(len, items), np.intp, len(items))
        result[np.arange(shape[0]) < lengths[:, None]] = np.concatenate(items)
        return result
    for row, item in enumerate(items):
        corner: Any = row, *map(slice, item.shape)
        result[corner] = item
    return result


_PADDING = "batch_size: int64, padded_shapes: N*int64, padding_values: *Toutput_types"


@transformation("PaddedBatchDataset", _PADDING, SHAPES, metadata="")
@transformation(
    "PaddedBatchDatasetV2",
    f"{_PADDING}, drop_remainder: bool",
    SHAPES,
    parallel_copy=False,
    metadata="",
)
def padded_batch(
    source: Dataset, size: Array, shapes: list[Array], fills: list[Array], drops: Any = False
) -> Dataset:
    if len(shapes) != len(fills) or any(fill.ndim for fill in fills):
        raise ValueError("each component needs a padded shape, and a scalar to be padded with")
    return batched(source, size, drops, lambda columns: list(map(_padded, columns, shapes, fills)))


def _sparse(row_shape: Array, columns: Sequence[Column]) -> list[Any]:
    items = cells(columns[0])
    shape = np.array([len(items), *_bounds(items, row_shape)], np.int64)
    indices = [np.argwhere(np.ones((1, *item.shape), bool)) for item in items]
    for row, own in enumerate(indices):
        own[:, 0] = row
    values = np.concatenate([item.ravel() for item in items])
    return [np.fromiter([np.concatenate(indices), values, shape], object)]


@transformation("DenseToSparseBatchDataset", "batch_size: int64, row_shape: int64", ELEMENTS)
def sparse_batch(source: Dataset, batch_size: Array, row_shape: Array) -> Dataset:
    return batched(source, batch_size, False, partial(_sparse, row_shape))


@dataclass(eq=False)
class Unbatch(Stream):
    kept = "input"
    input: Stream

    def produce(self, most: int) -> None:
        if (row := self.input.row()) is None:
            self.ended = True
            return
        try:
            self.give(rows_of(row))
        except ValueError as problem:
            raise refusal(f"unbatch: {problem}") from None


@transformation("UnbatchDataset")
def unbatch(source: Dataset) -> Dataset:
    size = source.size
    if size > 0:
        size = UNKNOWN if source.rows is None else size * source.rows
    return Dataset(lambda run: Unbatch(source.ahead(run)), size, source.pure)


@dataclass(eq=False)
class Rebatch(Stream):
    """Batches whose sizes go round `sizes`."""

    kept = "turn input"
    input: Stream
    sizes: list[int]
    drops: bool
    turn: int = 0

    def produce(self, most: int) -> None:
        size = self.sizes[self.turn % len(self.sizes)]
        self.turn += 1
        block = self.input.exactly(size)
        self.ended = block is None or block.count < size
        if block is not None and not (self.ended and self.drops):
            try:
                self.give(Block.of([list(map(stacked, block.columns))]))
            except ValueError as problem:
                raise refusal(f"rebatch: {problem}") from None


@transformation("RebatchDatasetV2", "batch_sizes: int64, drop_remainder: bool", ELEMENTS)
def rebatch(source: Dataset, batch_sizes: Array, drop_remainder: Array) -> Dataset:
    sizes = [scalar(np.array(size), "a batch size", 1) for size in batch_sizes.ravel()]
    if not sizes:
        raise ValueError("batch_sizes is empty")
    return unbatch(source).then(Rebatch, sizes, bool(drop_remainder))


@dataclass(eq=False)
class Window(Stream):
    kept = "held gap input"
    input: Stream
    span: int  # from a window's first element to its last
    shift: int
    stride: int
    drops: bool
    held: Block | None = None
    gap: int = 0  # elements to skip before the next window

    def produce(self, most: int) -> None:
        while self.gap and (skipped := self.input.read(self.gap)) is not None:
            self.gap -= skipped.count
        while (count := self.held.count if self.held else 0) < self.span:
            if (more := self.input.exactly(self.span - count)) is None:
                break
            self.held = joined([self.held, more]) if self.held else more
        block = self.held
        if block is None or (self.drops and count < self.span):
            self.ended = True
            return
        self.held = block.part(self.shift, count) if self.shift < count else None
        self.gap = max(self.shift - count, 0)
        columns = [column[:: self.stride] for column in block.columns]
        self.give(Block.of([[of_table(Block(len(column), [column])) for column in columns]]))


@transformation("WindowDataset", "size: int64, shift: int64, stride: int64, drop_remainder: bool")
def window(source: Dataset, size: Array, shift: Array, stride: Array, drops: Array) -> Dataset:
    step, spacing = scalar(shift, "shift", 1), scalar(stride, "stride", 1)
    span, count = (scalar(size, "size", 1) - 1) * spacing + 1, source.size
    if count >= 0:
        count = len(range(0, count - span + 1 if drops else count, step))
    return Dataset(
        lambda run: Window(source.ahead(run), span, step, spacing, bool(drops)), count, source.pure
    )
