"""Transformations whose functions make a dataset from each element, or from each group."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.core.attributes import Func
from tenfold.ops._pipeline.blocks import Block, joined, shapes
from tenfold.ops._pipeline.functions import Mapped, parallelism, processors, through
from tenfold.ops._pipeline.prefetching import prefetched
from tenfold.ops._pipeline.streams import (
    AUTOTUNE,
    ELEMENTS,
    MOST,
    Dataset,
    Run,
    Stream,
    checked,
    refusal,
    scalar,
    transformation,
)
from tenfold.ops._pipeline.tables import of_table
from tenfold.ops.dataset_functions import CAPTURES, Map

Array = np.ndarray
_CYCLE = f"{CAPTURES}, cycle_length: int64, block_length: int64"
_BUFFERS = "buffer_output_elements: int64, prefetch_input_elements: int64"


@dataclass(eq=False)
class Lane(Stream):
    """The dataset that a function makes from `element`, which a checkpoint makes again."""

    kept = "element input"
    run: Run
    function: Mapped
    depth: int = 0  # elements to prefetch
    element: Block | None = None
    input: Stream | None = None

    def start(self, element: Block | None) -> None:
        self.element = self.input = None
        if element is None:
            return
        try:
            (source,) = map(checked, self.function.one(self.run, element))
        except ValueError as problem:
            raise refusal(f"{self.function.stage}: {problem}") from None
        is_short = 0 <= source.size <= MOST and source.table is not None
        source = source if is_short else prefetched(source, self.depth)
        self.element, self.input = element, source.open(self.run)

    def restored(self, name: str) -> None:
        if name == "element":
            self.start(self.element)


class Interleave(Stream):
    """Takes `length` elements from each lane in turn. One that ends is refilled on its next."""

    kept = "turn taken is_spent input width lanes"

    def __init__(
        self, run: Run, source: Dataset, function: Mapped, cycle: int, length: int, depth: int
    ) -> None:
        self.input = source.ahead(run)
        self._lane = lambda: Lane(run, function, depth)
        self._cycle, self._length = cycle, length
        self._pure = source.pure and not function.touch
        self.lanes: list[Lane] = []
        self.width = self.turn = self.taken = 0
        self.is_spent = False  # whether the input has ended

    def _rounds(self, most: int) -> bool:
        """Gives whole turns of every lane at once, if they all have that much."""
        streams = [lane.input for lane in self.lanes if lane.input is not None]
        if not streams or (len(streams) < self._cycle and not self.is_spent):
            return False
        wanted = -(-most // (len(streams) * self._length)) * self._length
        share = min(wanted, *[stream.waiting(wanted) for stream in streams])
        if not (rounds := share // self._length):
            return False
        block = joined([stream.read(rounds * self._length) for stream in streams])  # type: ignore[misc]
        order = np.arange(block.count).reshape(len(streams), rounds, -1).swapaxes(0, 1)
        self.give(block.take(order.ravel()))
        return True

    def produce(self, most: int) -> None:
        is_between = not self.turn and not self.taken
        if is_between and self._pure and self._cycle > 1 and self._rounds(most):
            return
        if self.turn == len(self.lanes):
            self.lanes.append(self._lane())
            self.width += 1
        lane = self.lanes[self.turn]
        if lane.input is None and not self.is_spent:
            self.is_spent = (element := self.input.read(1)) is None
            lane.start(element)
        left = most if self._cycle == 1 else min(most, self._length - self.taken)
        if (block := lane.input.read(left) if lane.input else None) is None:
            lane.start(None)
            self.ended = self.is_spent and not any(lane.input for lane in self.lanes)
        self.give(block)
        self.taken += self._length if block is None else block.count
        if self.taken >= self._length:
            self.turn = (self.turn + 1) % (len(self.lanes) if self.is_spent else self._cycle)
            self.taken = 0

    def restored(self, name: str) -> None:
        if name == "width":
            self.lanes = [self._lane() for _ in range(min(self.width, self._cycle))]


@transformation("FlatMapDataset", CAPTURES, f=Func)
def flat_map(source: Dataset, captures: list[Any], *, f: Any) -> Dataset:
    return through(source, [Mapped("flat_map", f, captures)], Interleave, 1, 1, 0)


def _interleaved(
    source: Dataset, function: Mapped, cycle: Array, block: Array, default: int, depth: int
) -> Dataset:
    lanes = default if np.all(cycle == AUTOTUNE) else scalar(cycle, "cycle_length", 1)
    length = scalar(block, "block_length", 1)
    return through(source, [function], Interleave, lanes, length, depth * length)


@transformation("InterleaveDataset", _CYCLE, f=Func)
def interleave(source: Dataset, captures: list[Any], *lengths: Array, f: Any) -> Dataset:
    cycle, block = lengths
    return _interleaved(source, Mapped("interleave", f, captures), cycle, block, processors(), 0)


@transformation(
    "ParallelInterleaveDatasetV2", f"{_CYCLE}, num_parallel_calls: int64", f=Func, sloppy=False
)
@transformation(
    "ParallelInterleaveDatasetV3",
    f"{_CYCLE}, num_parallel_calls: int64",
    f=Func,
    deterministic="default",
)
@transformation(
    "ParallelInterleaveDatasetV4",
    f"{_CYCLE}, {_BUFFERS}, num_parallel_calls: int64",
    f=Func,
    deterministic="default",
)
def parallel_interleave(source: Dataset, captures: list[Any], *inputs: Array, f: Any) -> Dataset:
    calls = scalar(inputs[-1], "num_parallel_calls")
    # The default decides the order of the elements, so it is TensorFlow's.
    default = -(-processors() // 3) if calls == AUTOTUNE else min(parallelism(calls), processors())
    return _interleaved(source, Mapped("interleave", f, captures), inputs[0], inputs[1], default, 2)


class Keyed(Map):
    """Each element with its key as one more component."""

    def combine(self, block: Block, results: Block) -> Block:
        keys = results.columns
        if len(keys) != 1 or shapes(keys[0]) != {()} or keys[0][0].dtype != np.int64:
            raise refusal(f"{self._function.stage}: the key must be a scalar int64")
        return Block(block.count, [*block.columns, *keys], block.origins)


def _key(number: int) -> list[Array]:
    return [np.array(number, np.int64)]


class _Grouping(Stream):
    def __init__(self, run: Run, source: Dataset, key: Mapped) -> None:
        self.run = run
        self.input = through(source, [key], Keyed).ahead(run)
        self.groups: dict[int, Any] = {}

    def next(self) -> tuple[int, Block] | None:
        if (block := self.input.read(1)) is None:
            return None
        return int(block.columns[-1][0]), Block(1, block.columns[:-1], block.origins)


class GroupByWindow(_Grouping):
    kept = "sizes groups input lane"

    def __init__(self, run: Run, source: Dataset, key: Mapped, reduce: Mapped, size: Mapped):
        super().__init__(run, source, key)
        self.lane, self._size = Lane(run, reduce), size
        self.sizes: dict[int, int] = {}

    def _full_group(self) -> int | None:
        while (found := self.next()) is not None:
            key, block = found
            if key not in self.sizes:
                (size,) = self._size.one(self.run, Block.of([_key(key)]))
                if size.shape or size < 1:
                    raise refusal(f"group_by_window: the window size must be positive, not {size}")
                self.sizes[key] = int(size)
            self.groups.setdefault(key, []).append(block)
            if len(self.groups[key]) == self.sizes[key]:
                return key
        return min(self.groups, default=None)

    def produce(self, most: int) -> None:
        if self.lane.input is not None and (block := self.lane.input.read(most)) is not None:
            return self.give(block)
        self.lane.start(None)
        if (key := self._full_group()) is None:
            self.ended = True
        else:
            self.lane.start(Block.of([[*_key(key), of_table(joined(self.groups.pop(key)))]]))


def _captured(*names: str) -> str:
    return ", ".join(f"{name}_other_arguments: *T{name}_other_arguments" for name in names)


@transformation(
    "GroupByWindowDataset",
    _captured("key_func", "reduce_func", "window_size_func"),
    key_func=Func,
    reduce_func=Func,
    window_size_func=Func,
)
def group_by_window(
    source: Dataset, *captures: list[Any], key_func: Any, reduce_func: Any, window_size_func: Any
) -> Dataset:
    pairs = zip([key_func, reduce_func, window_size_func], captures, strict=True)
    return through(source, [Mapped("group_by_window", *pair) for pair in pairs], GroupByWindow)


class GroupByReducer(_Grouping):
    kept = "groups input"

    def __init__(self, run: Run, source: Dataset, key: Mapped, *reducer: Mapped) -> None:
        super().__init__(run, source, key)
        self._start, self._reduce, self._finish = reducer

    def produce(self, most: int) -> None:
        while (found := self.next()) is not None:
            key, block = found
            if key not in self.groups:
                self.groups[key] = self._start.one(self.run, Block.of([_key(key)]))
            self.groups[key] = self._reduce.one(self.run, block, *self.groups[key])
        self.ended = True
        groups, self.groups = self.groups, {}
        for key in sorted(groups):
            self.give(Block.of([self._finish.one(self.run, Block.of([groups[key]]))]))


@transformation(
    "GroupByReducerDataset",
    _captured("key_func", "init_func", "reduce_func", "finalize_func"),
    ELEMENTS,
    **dict.fromkeys(["key_func", "init_func", "reduce_func", "finalize_func"], Func),
)
def group_by_reducer(
    source: Dataset,
    *captures: list[Any],
    key_func: Any,
    init_func: Any,
    reduce_func: Any,
    finalize_func: Any,
) -> Dataset:
    pairs = zip([key_func, init_func, reduce_func, finalize_func], captures, strict=True)
    return through(source, [Mapped("group_by_reducer", *pair) for pair in pairs], GroupByReducer)
