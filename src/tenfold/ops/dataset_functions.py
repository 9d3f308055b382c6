"""Transformations that call a function on each element."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from tenfold.core.attributes import Func
from tenfold.core.registry import host_op
from tenfold.ops._pipeline.blocks import Block, stacked
from tenfold.ops._pipeline.functions import Mapped, Touch, parallelism, through
from tenfold.ops._pipeline.prefetching import prefetched
from tenfold.ops._pipeline.streams import (
    AUTOTUNE,
    NAMED,
    UNKNOWN,
    Dataset,
    Pace,
    Run,
    Stream,
    checked,
    refusal,
    scalar,
    transformation,
)
from tenfold.ops.dataset_batches import batched

Array = np.ndarray
CAPTURES = "other_arguments: *Targuments"
_MAP: dict[str, Any] = {"f": Func, "use_inter_op_parallelism": True, "preserve_cardinality": False}


class Map(Stream):
    kept = "input"

    def __init__(self, run: Run, source: Dataset, function: Mapped, threads: int = 0) -> None:
        """With no `threads`, they are used only where nobody can tell."""
        self._run, self._function = run, function
        self._threads = threads or (1 if function.touch else parallelism(AUTOTUNE))
        self._is_alone = function.most(source, 2) == 1
        self.input = source.ahead(run) if self._is_alone else source.open(run)
        self._least = 2 * self._threads if source.pure and not function.touch else 1
        self._pace = Pace(16 * self._threads, 0.02)
        self._is_batched = False
        self._is_asked = not source.pure and not self._is_alone  # nobody reads that ahead

    def expect_batches(self, size: int) -> None:
        """Whole batches need not be copied again. Two at once keep threads busier than one."""
        if self._least > 1:
            least, most = (-(-count // size) * size for count in (self._least, self._pace.size))
            self._is_batched, self._least = True, max(least, min(2 * size, most))
            self._pace = Pace(most, 0.02)

    def combine(self, block: Block, results: Block) -> Block:
        return Block(block.count, results.columns, block.origins)

    def produce(self, most: int) -> None:
        input, wanted = self.input, min(max(most, self._least), self._pace.size)
        if (block := self.pull(input, self._threads if self._is_alone else wanted)) is None:
            return
        if self._is_alone and block.count < self._threads:
            block = input.topped_up(block, self._threads)
        elif block.count < self._least or (self._is_asked and block.count < wanted):
            block = input.topped_up(block, wanted)
        began = time.perf_counter()
        for item in self._function.many(
            self._run, block, self.combine, self._threads, self._is_batched
        ):
            if not isinstance(item, Block):
                self.ready.append(item)
            elif item.count:
                self._pace.note(item, time.perf_counter() - began)
                self.ready.append(item)


def _mapped(source: Dataset, function: Mapped, keeps_size: bool, threads: int = 0) -> Dataset:
    result = through(source, [function], Map, threads, size=source.size if keeps_size else UNKNOWN)
    return replace(result, is_map=function.touch != Touch.WRITES)


@transformation("MapDataset", CAPTURES, force_synchronous=False, **_MAP)
def map_(source: Dataset, captures: list[Any], *, f: Any, preserve_cardinality: bool) -> Dataset:
    return _mapped(source, Mapped("map", f, captures), preserve_cardinality)


@transformation(
    "ParallelMapDataset", f"{CAPTURES}, num_parallel_calls: int32", sloppy=False, **_MAP
)
@transformation(
    "ParallelMapDatasetV2",
    f"{CAPTURES}, num_parallel_calls: int64",
    deterministic="default",
    use_unbounded_threadpool=False,
    **_MAP,
)
def parallel_map(
    source: Dataset, captures: list[Any], calls: Array, *, f: Any, preserve_cardinality: bool
) -> Dataset:
    threads = parallelism(scalar(calls, "num_parallel_calls"))
    mapped = _mapped(source, Mapped("map", f, captures), preserve_cardinality, threads)
    return prefetched(mapped, threads)


@transformation(
    "MapAndBatchDataset",
    f"{CAPTURES}, batch_size: int64, num_parallel_calls: int64, drop_remainder: bool",
    f=Func,
    preserve_cardinality=False,
)
def map_and_batch(
    source: Dataset, captures: list[Any], *inputs: Array, f: Any, preserve_cardinality: bool
) -> Dataset:
    size, calls, drops = inputs
    mapped = parallel_map(source, captures, calls, f=f, preserve_cardinality=preserve_cardinality)
    return batched(mapped, size, drops)


def _verdicts(function: Mapped, results: Block) -> Array:
    try:
        (mask,) = map(stacked, results.columns)
    except ValueError:
        mask = None
    if mask is None or mask.dtype != bool or mask.ndim != 1:
        raise refusal(f"{function.stage}: the predicate must return a scalar bool")
    return mask


class Filter(Map):
    def combine(self, block: Block, results: Block) -> Block:
        mask = _verdicts(self._function, results)
        return block if mask.all() else block.take(np.flatnonzero(mask))


@transformation("FilterDataset", CAPTURES, predicate=Func)
@transformation(
    "ParallelFilterDataset",
    f"{CAPTURES}, num_parallel_calls: int64",
    predicate=Func,
    deterministic="default",
)
def filter_(source: Dataset, captures: list[Any], *_: Array, predicate: Any) -> Dataset:
    return through(source, [Mapped("filter", predicate, captures)], Filter)


class EachElement(Stream):
    """The base of streams that take one element at a time."""

    kept = "input"

    def __init__(self, run: Run, source: Dataset, function: Mapped) -> None:
        self.run, self.function = run, function
        self.input = source.ahead(run)


class TakeWhile(EachElement):
    def produce(self, most: int) -> None:
        if (block := self.pull(self.input, 1)) is not None:
            results = Block.of([self.function.one(self.run, block)])
            self.ended = not _verdicts(self.function, results)[0]
            self.give(None if self.ended else block)


@transformation("TakeWhileDataset", CAPTURES, predicate=Func)
def take_while(source: Dataset, captures: list[Any], *, predicate: Any) -> Dataset:
    return through(source, [Mapped("take_while", predicate, captures)], TakeWhile)


class Scan(EachElement):
    kept = "state input"

    def __init__(self, run: Run, source: Dataset, function: Mapped, state: list[Any]) -> None:
        super().__init__(run, source, function)
        self.state = state

    def produce(self, most: int) -> None:
        if (block := self.pull(self.input, 1)) is not None:
            results, width = self.function.one(self.run, block, *self.state), len(self.state)
            self.state = results[:width]
            self.give(Block(1, [[result] for result in results[width:]], block.origins))


_FOLDED = f"initial_state: *Tstate, {CAPTURES}"


@transformation("ScanDataset", _FOLDED, f=Func, preserve_cardinality=False, use_default_device=True)
def scan(
    source: Dataset, state: list[Any], captures: list[Any], *, f: Any, preserve_cardinality: bool
) -> Dataset:
    size = source.size if preserve_cardinality else UNKNOWN
    return through(source, [Mapped("scan", f, captures)], Scan, state, size=size)


@host_op(
    "ReduceDataset",
    f"input_dataset: variant, {_FOLDED} -> components: *output_types",
    f=Func,
    use_inter_op_parallelism=True,
    stateful=True,
    **NAMED,
)
def reduce(source: Any, state: list[Any], captures: list[Any], *, f: Any) -> list[Any]:
    function, run = Mapped("reduce", f, captures), Run()
    stream = checked(source).ahead(run)
    while (block := stream.read(1)) is not None:
        state = function.one(run, block, *state)
    return state
