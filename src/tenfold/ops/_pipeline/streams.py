"""A dataset is an immutable recipe, and a stream is one reading of it."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.registry import F, host_op
from tenfold.ops._pipeline.blocks import Block, Row, joined

AUTOTUNE = INFINITE = -1
UNKNOWN = -2
MOST = 4096  # elements in a block, unless a stage needs more
_BLOCK_BYTES = 2 << 20
_RECORD_BITS = 40
_RECORDS_SHOWN = 8


@dataclass(eq=False)
class Run:
    """What the streams of one iterator share."""

    files: dict[str, int] = field(default_factory=dict)  # each with its number in origins
    functions: dict[Any, Any] = field(default_factory=dict)
    branches: dict[int, Run] = field(default_factory=dict)

    def branch(self, number: int) -> Run:
        """For one of several inputs, whose functions have random streams of their own."""
        return self.branches.setdefault(number, Run(self.files))

    def origin(self, file: str) -> int:
        """That of the file's first record. `file` is a phrase such as `line {} of a.txt`."""
        return self.files.setdefault(file, len(self.files)) << _RECORD_BITS

    def place(self, block: Block, row: int) -> str:
        """Where an element came from, as the end of a message."""
        if block.origins is None:
            return ""
        files, found = list(self.files), np.ravel(block.origins[row]).tolist()
        pairs = (divmod(origin, 1 << _RECORD_BITS) for origin in found[:_RECORDS_SHOWN])
        places = [files[file].replace("{}", str(record + 1), 1) for file, record in pairs]
        more = f" and {len(found) - len(places)} more" if len(found) > len(places) else ""
        return f" (from {', '.join(places)}{more})"


class Stream:
    """Gives a dataset's elements in blocks. An error stands in the place of its element.

    A stream asks its input for more only when it has nothing to give, so a large request never
    starts an epoch that is not reached. `kept` names the attributes that a checkpoint holds.
    """

    kept: ClassVar[str] = ""

    def __new__(cls, *_: Any, **__: Any) -> Any:
        self = super().__new__(cls)
        self.ready, self.offset, self.ended = deque(), 0, False
        return self

    ready: deque[Block | errors.OpError]
    offset: int  # how much of the first block has been given
    ended: bool

    def produce(self, most: int) -> None:
        """Takes one step towards `most` more elements: adds to `ready`, or sets `ended`."""
        raise NotImplementedError

    def waiting(self, most: int) -> int:
        """How many elements the next read can give: none if an error or the end comes next."""
        ready = self.ready
        while not ready:
            if self.ended:
                return 0
            try:
                self.produce(most)
            except errors.OpError as error:
                ready.append(error)
        return ready[0].count - self.offset if type(ready[0]) is Block else 0

    def read(self, most: int) -> Block | None:
        """At least one element and at most `most`, or None at the end."""
        waiting, ready, start = self.waiting(most), self.ready, self.offset
        if not ready:
            return None
        if not isinstance(block := ready[0], Block):
            raise ready.popleft()  # type: ignore[misc]
        if waiting > most:
            self.offset += most
        else:
            self.offset = 0
            ready.popleft()
        return block.part(start, start + most)

    def row(self) -> Row | None:
        return None if (block := self.read(1)) is None else block.rows()[0]

    def exactly(self, count: int) -> Block | None:
        """`count` elements, or those that are left."""
        blocks = []
        while count and (block := self.read(count)) is not None:
            blocks.append(block)
            count -= block.count
        return joined(blocks) if blocks else None

    def topped_up(self, block: Block, count: int) -> Block:
        """The block with what follows it, up to `count` elements, an error or the end."""
        blocks, lacking = [block], count - block.count
        while lacking > 0 and self.waiting(lacking) and (more := self.read(lacking)):
            blocks.append(more)
            lacking -= more.count
        return joined(blocks)

    def pull(self, source: Stream, most: int) -> Block | None:
        """The next block of an input with which this stream ends."""
        self.ended = (block := source.read(most)) is None
        return block

    def give(self, block: Block | None) -> None:
        if block is not None and block.count:
            self.ready.append(block)

    def expect_batches(self, size: int) -> None:
        """Called before the first read, if the elements will at once be stacked."""

    def restored(self, name: str) -> None:
        """Called once the attribute has its saved value, and before the next one gets its own."""

    def pause(self) -> None:
        """Called before the state is saved, which must then stay as it is until the next read."""


@dataclass(eq=False, slots=True)
class Dataset:
    """Reading a `pure` one has no effects and sees none, so it may be read ahead.

    With a `table`, its elements are the rows of that which `order` lists.
    """

    open: Callable[[Run], Stream]
    size: int = UNKNOWN
    pure: bool = True
    table: Block | None = None
    order: Dataset | None = None
    parts: tuple[Dataset, ...] = ()  # if it is a concatenation
    is_map: bool = False
    rows: int | None = None  # in every element, if that is known

    def then(self, stream: Any, *arguments: Any, size: int = UNKNOWN) -> Dataset:
        """The dataset of `stream(input, *arguments)`."""
        return Dataset(lambda run: stream(self.open(run), *arguments), size, self.pure)

    def ahead(self, run: Run) -> Stream:
        """A stream for a reader that takes few elements at a time."""
        return Ahead(self.open(run)) if self.pure else self.open(run)


class Pace:
    """How many elements to ask for at once: more while that is quick and takes little memory."""

    def __init__(self, size: int, seconds: float) -> None:
        self.size = self._least = size
        self._seconds = seconds

    def note(self, block: Block, seconds: float) -> None:
        load = max(seconds / self._seconds, block.nbytes / _BLOCK_BYTES)
        if load > 2:
            self.size = max(self.size // 2, self._least)
        elif load < 1 and 2 * block.count >= self.size:
            self.size = min(self.size * 2, MOST)


class Ahead(Stream):
    """Reads a pure stream in larger blocks than it is asked for."""

    kept = "input"

    def __init__(self, input: Stream) -> None:
        self.input = input
        self._pace = Pace(1, 0.004)

    def produce(self, most: int) -> None:
        began = time.perf_counter()
        if (block := self.pull(self.input, max(most, self._pace.size))) is not None:
            self._pace.note(block, time.perf_counter() - began)
            self.give(block)


def checked(variant: Any) -> Dataset:
    item = variant[()] if type(variant) is np.ndarray and not variant.ndim else variant
    if type(item) is not Dataset:
        raise ValueError(f"expected a dataset, not a {type(item).__name__}")
    return item


def scalar(array: np.ndarray, name: str, least: int | None = None) -> Any:
    if array.ndim:
        raise ValueError(f"{name} must be a scalar, not of shape {list(array.shape)}")
    if least is not None and array < least:
        raise ValueError(f"{name} must be at least {least}, not {array}")
    return array.item()


def refusal(message: str) -> errors.OpError:
    return errors.InvalidArgumentError.of(message)


SHAPES: dict[str, Any] = {"output_shapes": list[TensorShape]}
ELEMENTS: dict[str, Any] = {**SHAPES, "output_types": list[DType]}
NAMED: dict[str, Any] = {**ELEMENTS, "metadata": ""}


class _OnDataset:
    def __init__(self, func: Callable[..., Any]) -> None:
        self.func = func

    def __call__(self, source: Any, /, *inputs: Any, **attrs: Any) -> Any:
        return self.func(checked(source), *inputs, **attrs)


def transformation(
    names: str, inputs: str = "", common: dict[str, Any] = NAMED, /, **attrs: Any
) -> Callable[[F], F]:
    """Declares an op from a dataset, and further `inputs`, to a dataset."""

    def register(function: F) -> F:
        signature = f"input_dataset: variant, {inputs} -> handle: variant"
        host_op(names, signature, **common, **attrs)(_OnDataset(function))
        return function

    return register
