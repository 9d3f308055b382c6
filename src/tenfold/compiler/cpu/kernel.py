"""What the kernel templates share: the calling convention, tasks, and loops in tiles.

A kernel is `void(frame, operands, task, thread)`. The frame is a table of the addresses of this
call; `operands` gives each of the kernel's views as an entry of the frame and an offset from it.
So layers of the same shapes share their code.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import numpy as np

from tenfold.compiler.cpu.target import Target
from tenfold.compiler.elements import LINE, Buffer, Start, View
from tenfold.compiler.indices import ZERO, Index
from tenfold.compiler.llvm.builder import Builder, Reg, element_type, literal
from tenfold.compiler.llvm.emitter import Emitter
from tenfold.prims.ir import Shape, Value

FRAME, OPERANDS = Reg("%frame", "ptr"), Reg("%operands", "ptr")
TASK, THREAD = Reg("%task", "i64"), Reg("%thread", "i64")
SIGNATURE = f"({FRAME}, {OPERANDS}, {TASK}, {THREAD})"

# Handing work to another thread costs about a thousand cycles.
_CYCLES_A_THREAD = 2500
_CYCLES_A_TASK = 15000
_TASKS_A_THREAD = 8


class Slot(enum.IntEnum):
    """The frame's entries. Arguments start on a cache line of their own, as each call sets them."""

    STATUS = 0
    ARENA = 1
    SCRATCH = 2
    SCRATCH_STRIDE = 3
    POOL = 4
    FORK = 5
    CLOCKS = 6
    ARGUMENTS = 8


class Status(enum.IntEnum):
    FINE = 0
    NOT_FINITE = 1  # a shortcut that only holds for finite numbers met another
    INTERRUPTED = 2


class Span(NamedTuple):
    """The tiles from `first` up to `last` along one axis."""

    first: Reg | int
    last: Reg | int


def entry(b: Builder, table: Reg, position: Reg | int, element: str) -> Reg:
    """An entry of a table of 64-bit words that does not change during the call."""
    index = b.index(position)
    address = b.pure(f"getelementptr i64, {table}, {index}", "ptr", 1, index)
    return b.pure(f"load {element}, {address}", element, 1, address)


def prefetch(b: Builder, address: Reg, level: int = 2) -> None:
    """Starts a cache line on its way. The address need not be valid."""
    hints = [literal(value, "i32") for value in (0, 4 - level, 1)]  # to read, as data
    b.call("llvm.prefetch.p0", "void", address, *hints)


def count_from(b: Builder, start: int, trip: Reg, counter: View) -> Reg:
    """The value of a loop's counter on this trip."""
    return b.resize(b.binary("add", trip, start), element_type(counter.dtype), signed=True)


@contextmanager
def clocked(b: Builder, number: int | None, counts: Reg | None = None) -> Iterator[None]:
    """Adds the ticks that pass, and one run, to the frame's clock of this number, if any."""
    if number is None:
        yield
        return
    began = b.call("llvm.readcyclecounter", "i64")
    yield
    spent = b.binary("sub", b.call("llvm.readcyclecounter", "i64"), began)
    with b.when(counts) if counts else nullcontext():
        for word, amount in enumerate((spent, b.index(1)), 2 * number):
            clock = b.offset(entry(b, FRAME, Slot.CLOCKS, "ptr"), word, "i64")
            b.store(b.binary("add", b.load(clock, "i64", align=8), amount), clock, 8)


def spaced(count: int, dtype: np.dtype) -> int:
    """Rounded up to an odd number of lines: streams so far apart stay out of each other's sets."""
    return (-(-count * dtype.itemsize // LINE) | 1) * LINE // dtype.itemsize


class Kernel:
    def __init__(self, target: Target, starts: list[Start]) -> None:
        self.target = target
        self.b = Builder()
        self.e = Emitter(self.b, self._pointer)
        self.numbers = {start: number for number, start in enumerate(starts)}
        self._pointers: dict[Start, Reg] = {}
        self.tasks = 1
        self.cycles = 0.0
        self.scratch_bytes = 0
        self.within_task = False  # whether templates are writing parts of one task of a group
        self.private: dict[Buffer, Reg] = {}  # where that task keeps some buffers

    def _pointer(self, view: View) -> Reg:
        if view.buffer in self.private:
            return self.b.offset(self.private[view.buffer], view.start[1])
        if view.start not in self._pointers:
            word = 2 * self.numbers[view.start]
            slot, offset = (entry(self.b, OPERANDS, word + i, "i64") for i in (0, 1))
            self._pointers[view.start] = self.b.offset(entry(self.b, FRAME, slot, "ptr"), offset)
        return self._pointers[view.start]

    def scratch(self, nbytes: int) -> Reg:
        """Memory of this thread alone, for the length of one task."""
        b, self.scratch_bytes = self.b, nbytes
        stride = entry(b, FRAME, Slot.SCRATCH_STRIDE, "i64")
        return b.offset(entry(b, FRAME, Slot.SCRATCH, "ptr"), b.binary("mul", THREAD, stride))

    def scratch_views(self, dtype: np.dtype, layouts: Sequence[tuple[int, Shape]]) -> list[View]:
        """The scratch memory as tensors, each given by its first size and its strides."""
        views = [
            View(Buffer(size * strides[0] * dtype.itemsize), dtype, 0, strides)
            for size, strides in layouts
        ]
        address = self.scratch(sum(view.buffer.nbytes for view in views))
        for view in views:
            self.private[view.buffer] = address
            address = self.b.offset(address, view.buffer.nbytes)
        return views

    def vector(self, lanes: int, scalar: Value) -> Reg:
        return self.b.splat(self.e.value(scalar), lanes)

    def prefetch(self, address: Reg, level: int = 2) -> None:
        prefetch(self.b, address, level)

    def report(self, status: Status) -> None:
        """An interruption stands, though the kernels after it run on whatever is in memory."""
        b, slot = self.b, self.b.offset(FRAME, Slot.STATUS, "i64")
        b.store(b.intrinsic("umax", b.load(slot, "i64", align=8), status), slot, 8)

    def tasks_for(self, cycles: float) -> int:
        """How many tasks this much work makes. With several each, a quick thread takes more."""
        self.cycles += cycles
        threads = min(self.target.threads, int(cycles // _CYCLES_A_THREAD))
        if threads < 2 or self.within_task:
            return 1
        return threads * min(max(int(cycles // (threads * _CYCLES_A_TASK)), 1), _TASKS_A_THREAD)

    def share(self, counts: Sequence[int], parts: Sequence[int]) -> list[Span]:
        """This task's spans, if axes of `counts` tiles are cut into `parts` and each is a task."""
        b, self.tasks = self.b, math.prod(parts)
        spans = []
        for axis, (count, pieces) in enumerate(zip(counts, parts, strict=True)):
            if pieces == 1:
                spans.append(Span(0, count))
                continue
            piece = b.binary("urem", b.binary("udiv", TASK, math.prod(parts[axis + 1 :])), pieces)
            ends = piece, b.binary("add", piece, 1)
            spans.append(Span(*[b.binary("udiv", b.binary("mul", x, count), pieces) for x in ends]))
        return spans

    def tiles(
        self, extent: int, step: int, span: Span | None = None
    ) -> Iterator[tuple[Index, int]]:
        """Opens a loop over whole tiles, then a block for the rest. Yields starts and sizes."""
        b, (whole, rest) = self.b, divmod(extent, step)
        first, last = span or Span(0, -(-extent // step))
        varying = isinstance(first, Reg)
        if whole:
            stop = b.intrinsic("smin", last, whole) if varying else whole
            with (
                b.when(b.compare("icmp slt", b.index(first), whole))
                if varying and rest
                else nullcontext()
            ):
                if whole == 1:
                    yield ZERO, step
                else:
                    with b.loop(first, stop) as tile:
                        yield self.e.variable(tile, whole) * step, step
        if rest:
            with b.when(b.compare("icmp sgt", b.index(last), whole)) if varying else nullcontext():
                yield Index(whole * step), rest

    def grid(
        self, extents: Sequence[int], steps: Sequence[int], spans: Sequence[Span | None]
    ) -> Iterator[list[tuple[Index, int]]]:
        """`tiles` over several axes, the first outermost."""
        if not extents:
            yield []
            return
        for tile in self.tiles(extents[0], steps[0], spans[0]):
            for inner in self.grid(extents[1:], steps[1:], spans[1:]):
                yield [tile, *inner]


def outermost_parts(counts: Sequence[int], tasks: int) -> list[int]:
    """Parts of each axis that make about `tasks` even tasks, from the outermost axes first."""
    parts = []
    for count in counts:
        # An axis hardly longer than wanted is cut right down, or its parts would be uneven.
        pieces = count if count < 2 * tasks and tasks > 1 else tasks
        parts.append(pieces)
        tasks = 1 if pieces >= tasks else -(-tasks // pieces)
    return parts
