"""Datasets from tensors, and transformations that only count elements."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.core.registry import host_op
from tenfold.ops._pipeline.blocks import Block, rows_of
from tenfold.ops._pipeline.prefetching import prefetched
from tenfold.ops._pipeline.streams import (
    AUTOTUNE,
    ELEMENTS,
    INFINITE,
    MOST,
    NAMED,
    SHAPES,
    UNKNOWN,
    Dataset,
    Run,
    Stream,
    checked,
    scalar,
    transformation,
)
from tenfold.ops._pipeline.tables import Slices, counting, of_table, reordered

Array = np.ndarray
_SKIPPED_AT_ONCE = 256
_COMPONENTS = "components: *Toutput_types -> handle: variant"


@host_op(
    "RangeDataset",
    "start: int64, stop: int64, step: int64 -> handle: variant",
    replicate_on_split=False,
    **NAMED,
)
def range_(start: Array, stop: Array, step: Array, *, output_types: tuple[DType, ...]) -> Dataset:
    numbers = range(scalar(start, "start"), scalar(stop, "stop"), scalar(step, "step"))
    return counting(numbers, output_types[0].numpy)


@host_op("TensorDataset", _COMPONENTS, metadata="", **SHAPES)
def from_tensors(components: list[Any]) -> Dataset:
    return of_table(Block.of([components]))


@host_op(
    "TensorSliceDataset",
    _COMPONENTS,
    is_files=False,
    metadata="",
    replicate_on_split=False,
    **SHAPES,
)
def from_slices(components: list[Array]) -> Dataset:
    return of_table(rows_of(components))


@host_op("ListDataset", "tensors: *Tinput_types -> handle: variant", **NAMED)
def from_list(tensors: list[Any], *, output_types: tuple[DType, ...]) -> Dataset:
    width = len(output_types)
    return of_table(Block.of([tensors[n : n + width] for n in range(0, len(tensors), width)]))


@dataclass(eq=False)
class Repeat(Stream):
    kept = "left is_barren is_open input"
    run: Run
    source: Dataset
    left: int  # epochs; negative for no end
    is_barren: bool = False  # whether the latest epoch has given nothing
    is_open: bool = False
    input: Stream | None = None

    def restored(self, name: str) -> None:
        if name == "is_open":
            self.input = self.source.open(self.run) if self.is_open else None

    def produce(self, most: int) -> None:
        if self.input is None:
            if not self.left or (self.left < 0 and self.is_barren):
                self.ended = True
                return
            self.left -= self.left > 0
            self.input, self.is_barren, self.is_open = self.source.open(self.run), True, True
        if (block := self.input.read(most)) is None:
            self.input, self.is_open = None, False
        else:
            self.is_barren = False
            self.give(block)


@transformation("RepeatDataset", "count: int64")
def repeat(source: Dataset, count: Array) -> Dataset:
    times, size = scalar(count, "count"), source.size
    if not times or not size:
        size = 0
    elif times < 0:
        size = INFINITE
    elif size > 0:
        size *= times

    def repeated(each: Dataset) -> Dataset:
        if source.table is not None and source.table.count == 1 and size != UNKNOWN:
            zeros = Block(MOST, [np.zeros(MOST, np.int64)])  # the numbers of its one element
            cycle = Dataset(lambda _: Slices(zeros))
            return Dataset(lambda run: Take(Repeat(run, cycle, -1), size), size)
        return Dataset(lambda run: Repeat(run, each, times), size, each.pure)

    return reordered(source, repeated)


@dataclass(eq=False)
class Take(Stream):
    kept = "left input"
    input: Stream
    left: int  # negative for all

    def produce(self, most: int) -> None:
        if not self.left:
            self.ended = True
        elif block := self.pull(self.input, most if self.left < 0 else min(most, self.left)):
            self.left -= block.count if self.left > 0 else 0
            self.give(block)


@transformation("TakeDataset", "count: int64")
def take(source: Dataset, count: Array) -> Dataset:
    size, most = source.size, scalar(count, "count")
    if most >= 0 and size != UNKNOWN:
        size = most if size == INFINITE else min(size, most)
    return reordered(source, lambda each: each.then(Take, most, size=size))


@dataclass(eq=False)
class Stride(Stream):
    """Skips `gap` elements, or all if that is negative, and then gives every `step`th."""

    kept = "gap input"
    input: Stream
    gap: int
    step: int

    def produce(self, most: int) -> None:
        wanted = max(most, _SKIPPED_AT_ONCE)
        if self.gap >= 0:
            wanted = min(wanted, self.gap + (most - 1) * self.step + 1)
        if (block := self.pull(self.input, wanted)) is None or self.gap < 0:
            return
        chosen = np.arange(min(self.gap, block.count), block.count, self.step)
        self.gap += len(chosen) * self.step - block.count
        self.give(block if len(chosen) == block.count else block.take(chosen))


@transformation("SkipDataset", "count: int64")
def skip(source: Dataset, count: Array) -> Dataset:
    size, gap = source.size, scalar(count, "count")
    if size >= 0:
        size = 0 if gap < 0 else max(size - gap, 0)
    return reordered(source, lambda each: each.then(Stride, gap, 1, size=size))


@transformation("ShardDataset", "num_shards: int64, index: int64", require_non_empty=False)
def shard(source: Dataset, num_shards: Array, index: Array) -> Dataset:
    step, first = scalar(num_shards, "num_shards", 1), scalar(index, "index", 0)
    if first >= step:
        raise ValueError(f"index must be below num_shards, {step}, but is {first}")
    size = source.size if source.size < 0 else len(range(first, source.size, step))
    return reordered(source, lambda each: each.then(Stride, first, step, size=size))


@transformation(
    "PrefetchDataset", "buffer_size: int64", slack_period=0, legacy_autotune=True, buffer_size_min=0
)
def prefetch(source: Dataset, buffer_size: Array) -> Dataset:
    return prefetched(source, scalar(buffer_size, "buffer_size", AUTOTUNE))


@transformation("OptionsDataset", serialized_options=str)
@transformation("FinalizeDataset", "", ELEMENTS, has_captured_ref=False)
@transformation("ModelDataset", "", ELEMENTS, algorithm=0, cpu_budget=0, ram_budget=0)
@transformation("MaxIntraOpParallelismDataset", "max_intra_op_parallelism: int64", ELEMENTS)
@transformation("PrivateThreadPoolDataset", "num_threads: int64", ELEMENTS)
def tuned(source: Dataset, *_: Array, output_shapes: Any) -> Dataset:
    """These tell TensorFlow how to compute the same elements."""
    firsts = (shape[0] for shape in output_shapes if shape.rank and shape[0] is not None)
    return replace(source, rows=next(firsts, None))


@dataclass(eq=False)
class IgnoreErrors(Stream):
    kept = "input"
    input: Stream
    warns: bool

    def produce(self, most: int) -> None:
        try:
            self.give(self.pull(self.input, most))
        except errors.OpError as error:
            if self.warns:
                import logging

                logging.getLogger("tensorflow").warning("An element was skipped: %s", error)


@transformation("IgnoreErrorsDataset", "", ELEMENTS, log_warning=False)
def ignore_errors(source: Dataset, *, log_warning: bool) -> Dataset:
    return source.then(IgnoreErrors, log_warning)


@dataclass(eq=False)
class Counted(Stream):
    kept = "count input"
    input: Stream
    expected: int
    count: int = 0

    def produce(self, most: int) -> None:
        left = most if self.expected == INFINITE else min(most, self.expected - self.count)
        block = self.pull(self.input, max(left, 1))
        self.count += 0 if block is None else block.count
        if self.count != self.expected if block is None else left < 1:
            expected = "infinitely many" if self.expected == INFINITE else self.expected
            raise errors.FailedPreconditionError.of(
                f"assert_cardinality: the dataset should have {expected} elements, but has "
                f"{'only' if block is None else 'at least'} {self.count}"
            )
        self.give(block)


@transformation("AssertCardinalityDataset", "cardinality: int64", ELEMENTS)
def assert_cardinality(source: Dataset, cardinality: Array) -> Dataset:
    size = scalar(cardinality, "cardinality", INFINITE)
    return source.then(Counted, size, size=size)


@host_op(
    "DatasetCardinality", "input_dataset: variant -> cardinality: int64", cardinality_options=""
)
def cardinality(source: Any) -> int:
    return min(checked(source).size, 2**63 - 1)


@dataclass(eq=False)
class Unique(Stream):
    kept = "seen input"
    input: Stream
    seen: dict[Any, None]

    def produce(self, most: int) -> None:
        if (block := self.pull(self.input, most)) is None:
            return
        firsts = []
        for number, (item,) in enumerate(block.rows()):
            if (key := (item.shape, *item.ravel().tolist())) not in self.seen:
                self.seen[key] = None
                firsts.append(number)
        self.give(block.take(np.array(firsts, np.intp)))


@transformation("UniqueDataset")
def unique(source: Dataset) -> Dataset:
    return source.then(lambda stream: Unique(stream, {}))
