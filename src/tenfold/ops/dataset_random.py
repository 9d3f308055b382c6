"""Shuffling and random datasets, with TensorFlow's streams."""

import os
import threading
from functools import lru_cache
from typing import Any

import numpy as np

from tenfold.base.forking import renewed
from tenfold.core.registry import host_op
from tenfold.ops import _philox as philox
from tenfold.ops._pipeline.blocks import Block, Column, cells
from tenfold.ops._pipeline.streams import (
    INFINITE,
    MOST,
    NAMED,
    UNKNOWN,
    Dataset,
    Stream,
    scalar,
    transformation,
)
from tenfold.ops._pipeline.tables import reordered
from tenfold.ops.datasets import repeat

Array = np.ndarray
Seeds = tuple[int, int]
_PAGE = 4096  # words
_SEEDS = "seed: int64, seed2: int64"
_drawing = renewed(threading.Lock())


@lru_cache(32)
def _page(seeds: Seeds, number: int) -> Array:
    key, high = np.array(seeds, np.int64).view(np.uint64).reshape(2, 1)
    low: Any = np.arange(number * _PAGE // 4, (number + 1) * _PAGE // 4, dtype=np.uint64)
    return np.stack(philox.rounds(low, high, key), 1).ravel().view(np.int64)


def _words(seeds: Seeds, start: int, count: int) -> Array:
    """That part of a stream of 32-bit numbers."""
    pages = [_page(seeds, n) for n in range(start // _PAGE, (start + count) // _PAGE + 1)]
    return (np.concatenate(pages) if pages[1:] else pages[0])[start % _PAGE :][:count]


class Epochs:
    """Gives each reading of a dataset its seeds: new ones every time if it `varies`."""

    def __init__(self, seed: Array, seed2: Array, varies: bool) -> None:
        seeds = scalar(seed, "seed"), scalar(seed2, "seed2")
        self.seeds = seeds if any(seeds) else tuple(np.frombuffer(os.urandom(16), "i8").tolist())
        self._varies = varies
        self.count = 0

    def of(self, epoch: int) -> Seeds:
        return tuple(_words(self.seeds, 2 * epoch, 2).tolist()) if self._varies else self.seeds

    def next(self) -> int:
        with _drawing:
            self.count += 1
            return self.count - 1


class _Drawing(Stream):
    """A checkpoint takes the dataset back to its epoch too, so that later ones repeat as well."""

    def __init__(self, epochs: Epochs) -> None:
        self._epochs = epochs
        self.epoch = epochs.seeds, epochs.next()
        self._seeds = epochs.of(self.epoch[1])
        self.drawn = 0

    def restored(self, name: str) -> None:
        if name == "epoch":
            self._epochs.seeds, self._epochs.count = self.epoch[0], self.epoch[1] + 1
            self._seeds = self._epochs.of(self.epoch[1])

    def draw(self, count: int) -> Array:
        self.drawn += count
        return _words(self._seeds, self.drawn - count, count)


def _loose(column: Column) -> list[Any]:
    """Items that keep no more of the column alive than themselves."""
    if type(column) is not np.ndarray:
        return column
    if column.ndim == 1 and column.dtype in (np.int64, object):
        return column.tolist()
    return cells(column) if len(column) == 1 else [cell.copy() for cell in cells(column)]


def _column(items: Any) -> Column:
    """The inverse of `_loose`, for items that may come from columns of both kinds."""
    kinds = set(map(type, items))
    if kinds <= {int} or np.ndarray not in kinds:
        return np.fromiter(items, np.int64 if int in kinds else object, len(items))
    return [x if type(x) is np.ndarray else _column([x]).reshape(()) for x in items]


class Shuffle(_Drawing):
    """Each element is drawn from a buffer, whose first item then takes the place of that."""

    kept = "epoch drawn buffer start width is_draining input"

    def __init__(self, input: Stream, size: int, epochs: Epochs) -> None:
        super().__init__(epochs)
        self.input, self._size = input, size
        self.buffer: list[Any] = []  # from `start` on: tuples of components, then an origin
        self.start = self.width = 0
        self.is_draining = False

    def _add(self, block: Block) -> None:
        self.width = len(block.columns)
        if block.origins is None and self.width == 1:
            self.buffer += _loose(block.columns[0])
        else:
            origins = [None] * block.count if block.origins is None else _loose(block.origins)
            self.buffer += zip(*map(_loose, block.columns), origins, strict=True)

    def _block(self, items: list[Any]) -> Block:
        if tuple not in (kinds := set(map(type, items))):
            return Block(len(items), [_column(items)])
        if len(kinds) > 1:
            items = [item if type(item) is tuple else (item, None) for item in items]
        *columns, origins = zip(*items, strict=True)
        known = type(None) not in set(map(type, origins))
        return Block(len(items), list(map(_column, columns)), _column(origins) if known else None)

    def produce(self, most: int) -> None:
        buffer, start = self.buffer, self.start
        if not self.is_draining:
            lacking = max(self._size - 1 - (len(buffer) - start), 0)
            if (block := self.input.read(min(lacking + most, 16 * MOST))) is None:
                self.is_draining = True
            else:
                self._add(block)
        held = len(buffer) - start
        count = min(held, max(most, MOST)) if self.is_draining else held - self._size + 1
        self.ended = self.is_draining and not held
        if count < 1:
            return
        steps = np.arange(count)
        places = start + steps + self.draw(count) % np.minimum(held - steps, self._size)
        items = []
        for first, place in enumerate(places.tolist(), start):
            items.append(buffer[place])
            buffer[place] = buffer[first]
        buffer[start : start + count] = [None] * count
        self.start += count
        if self.start > len(buffer) // 2:
            del buffer[: self.start]
            self.start = 0
        self.give(self._block(items))


@transformation(
    "ShuffleDataset", f"buffer_size: int64, {_SEEDS}", reshuffle_each_iteration=True, stateful=True
)
@transformation(
    "ShuffleDatasetV3",
    f"buffer_size: int64, {_SEEDS}, seed_generator: resource",
    reshuffle_each_iteration=True,
    stateful=True,
)
def shuffle(
    source: Dataset,
    buffer_size: Array,
    seed: Array,
    seed2: Array,
    *_: Any,
    reshuffle_each_iteration: bool,
) -> Dataset:
    # `dataset.shuffle(dataset.cardinality())` asks for all of it, even if that is unknown.
    size = 2**62 if np.all(buffer_size == UNKNOWN) else scalar(buffer_size, "buffer_size", 1)
    epochs = Epochs(seed, seed2, reshuffle_each_iteration)
    return reordered(source, lambda each: each.then(Shuffle, size, epochs, size=each.size))


@transformation(
    "ShuffleAndRepeatDataset",
    f"buffer_size: int64, {_SEEDS}, count: int64",
    reshuffle_each_iteration=True,
    stateful=True,
)
def shuffle_and_repeat(source: Dataset, *inputs: Array, reshuffle_each_iteration: bool) -> Dataset:
    shuffled = shuffle(source, *inputs[:3], reshuffle_each_iteration=reshuffle_each_iteration)
    return repeat(shuffled, inputs[3])


@host_op("DummySeedGenerator DummyMemoryCache", "-> handle: resource", stateful=True)
def dummy() -> object:
    """It tells a dataset op to keep the state itself."""
    return object()


class Random(_Drawing):
    kept = "epoch drawn"

    def produce(self, most: int) -> None:
        self.give(Block(count := min(most, MOST), [self.draw(count)]))


@host_op(
    "RandomDatasetV2",
    f"{_SEEDS}, seed_generator: resource -> handle: variant",
    rerandomize_each_iteration=False,
    stateful=True,
    **NAMED,
)
def random(seed: Array, seed2: Array, *_: Any, rerandomize_each_iteration: bool) -> Dataset:
    epochs = Epochs(seed, seed2, rerandomize_each_iteration)
    return Dataset(lambda _: Random(epochs), INFINITE)


@host_op("RandomDataset", f"{_SEEDS} -> handle: variant", stateful=True, **NAMED)
def fixed_random(seed: Array, seed2: Array) -> Dataset:
    return random(seed, seed2, rerandomize_each_iteration=False)
