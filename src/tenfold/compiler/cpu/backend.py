"""The processor behind the compiler's `Backend` interface."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from tenfold.base.allocation import aligned_bytes, giving_back
from tenfold.compiler.backend import Backend, Body, Prepared, Run
from tenfold.compiler.cpu import product, winograd, winograd_gradient, winograd_streamed
from tenfold.compiler.cpu.entry import IMPORTS, Entry, EntryPoint
from tenfold.compiler.cpu.kernel import Slot
from tenfold.compiler.cpu.module import Module
from tenfold.compiler.cpu.pool import pool_for
from tenfold.compiler.cpu.target import Target, host_target
from tenfold.compiler.elements import LINE
from tenfold.compiler.llvm import engine
from tenfold.compiler.passes.convolutions import EXPAND_CONVOLUTIONS
from tenfold.compiler.passes.reductions import in_two_steps
from tenfold.compiler.passes.rewriting import Facts, Pass
from tenfold.compiler.passes.simplify import SIMPLIFY
from tenfold.compiler.recycling import Recycler
from tenfold.prims import Value
from tenfold.prims.movement import VIEWS
from tenfold.prims.program import programs_of
from tenfold.prims.reduction import reduced

_SLIGHT = 1024  # elements
_LARGE = 1 << 20
_SPARE_BYTES = 1 << 25
_RECYCLED = range(1 << 18, 1 << 24)  # bytes: larger arrays get large pages
_SHARED_REDUCTION = 1 << 15  # elements from which threads share a reduction
_LONGEST_SUM = 1 << 16  # a longer run would lose accuracy to its own growing total


def _laid_out(weights: Prepared) -> list[np.ndarray]:
    """The weights, dense and in one block, for large pages. A large one that is as it was stays."""
    sizes = [-(-value.nbytes // LINE) * LINE for value in weights.values]
    block, start, dense = aligned_bytes(sum(sizes), LINE), 0, []  # untouched pages cost nothing
    for value, size, array in zip(weights.values, sizes, weights, strict=True):
        if (
            value.primitive
            or size < _LARGE
            or not (array.flags.c_contiguous and array.flags.aligned)
        ):
            array, source = np.ndarray(array.shape, array.dtype, block, start), array
            array[...] = source
            start += size
        dense.append(array)
    return dense


class Launcher:
    """Calls one region. Each concurrent caller gets a frame and an arena of its own."""

    def __init__(self, library: Mapping[str, int], entry: Entry, target: Target) -> None:
        self.entry, self.target = entry, target
        self.function = engine.builtin(library, entry.name)
        self.clocks = np.zeros((len(entry.kernels), 2), np.int64)  # ticks and runs, if timed

    def _frame(self, weights: Sequence[np.ndarray]) -> np.ndarray:
        """One block, with the frame first: then the arena, then each thread's scratch memory."""
        entry, first = self.entry, Slot.ARGUMENTS + self.entry.inputs + len(self.entry.outputs)
        header, arena, stride = (
            -(-n // LINE) * LINE
            for n in (8 * (first + len(weights)), entry.arena_bytes, entry.scratch_bytes)
        )
        block = aligned_bytes(header + arena + stride * self.target.threads, LINE)
        frame = block[:header].view(np.uint64)
        frame[Slot.ARENA] = address = block.ctypes.data + header
        frame[Slot.SCRATCH], frame[Slot.SCRATCH_STRIDE] = address + arena, stride
        frame[Slot.CLOCKS] = self.clocks.ctypes.data
        if self.target.threads > 1:
            pool = pool_for(self.target)
            frame[Slot.POOL], frame[Slot.FORK] = pool.address, pool.fork
        frame[first : first + len(weights)] = [weight.ctypes.data for weight in weights]
        return frame

    def bind(self, weights: Prepared, otherwise: Run) -> Run:
        function, types, dense = self.function, self.entry.outputs, np.ascontiguousarray
        recycles = any(math.prod(shape) * dtype.itemsize in _RECYCLED for dtype, shape in types)
        empty: Any = Recycler(_RECYCLED) if recycles else np.empty
        # The compiler leaves tens of megabytes of freed blocks, and so does preparing weights.
        is_large = sum(value.nbytes for value in weights.values) > _SPARE_BYTES
        with giving_back() if is_large else nullcontext():
            new_frame = partial(self._frame, _laid_out(weights))
        frames: list[np.ndarray] = []

        def run(*inputs: Any) -> list[Any]:
            outputs = [empty(shape, dtype) for dtype, shape in types]
            try:
                frame = frames.pop()
            except IndexError:
                frame = new_frame()
            status = function(frame, *map(dense, inputs), *outputs)
            frames.append(frame)
            return otherwise(*inputs) if status else outputs

        def run_one_to_one(x: Any) -> list[Any]:
            """The same in half the time, which a small model notices."""
            output = empty(shape, dtype)
            try:
                frame = frames.pop()
            except IndexError:
                frame = new_frame()
            status = function(frame, dense(x), output)
            frames.append(frame)
            return otherwise(x) if status else [output]

        def in_place(inputs: Sequence[Any], spare: Sequence[Any]) -> list[Any] | None:
            outputs = [
                spare[i] if i in overwrites and spare[i] is not None else empty(shape, dtype)
                for i, (dtype, shape) in enumerate(types)
            ]
            frame = frames.pop() if frames else new_frame()  # such calls take turns
            status = function(frame, *map(dense, inputs), *outputs)
            frames.append(frame)
            return None if status else outputs

        dtype, shape = types[0]
        chosen: Any = run_one_to_one if self.entry.inputs == len(types) == 1 else run
        if overwrites := self.entry.overwrites:
            chosen.in_place = in_place
        return chosen


class CpuBackend(Backend):
    def __init__(self, target: Target | None = None, timed: bool = False) -> None:
        self.target, self.timed = target or host_target(), timed
        self.key = repr((self.target, timed))
        self.passes = [
            Pass(
                "winograd",
                [
                    partial(x.use_winograd, self.target)
                    for x in (winograd_streamed, winograd, winograd_gradient)
                ],
            ),
            EXPAND_CONVOLUTIONS,
            Pass("pack", [partial(product.pack, self.target)], required=True),
            SIMPLIFY,
            Pass("split-reductions", [self._split_reduction]),
        ]

    def _split_reduction(self, node: Value, facts: Facts) -> Value | None:
        if node.primitive is not reduced or node in facts.frozen:
            return None
        (x,), threads = node.inputs, self.target.threads
        length = x.size // node.size
        outermost = (
            next(axis for axis, size in enumerate(x.shape) if size > 1) if length > 1 else None
        )
        if (
            outermost in node.params["axes"]
            and x.size >= _SHARED_REDUCTION
            and length >= 32 * threads > 32
        ):
            in_cache = min(2 * x.nbytes // self.target.l2_bytes, length // 64)
            return in_two_steps(node, max(2 * threads, length // _LONGEST_SUM, in_cache))
        return in_two_steps(node, length // _LONGEST_SUM) if length >= 2 * _LONGEST_SUM else None

    def is_worth_compiling(self, nodes: Sequence[Value], alone: bool) -> bool:
        work = [node for node in nodes if node.primitive not in VIEWS]  # NumPy would not even copy
        is_slight = all(x.size <= _SLIGHT for node in work for x in (node, *node.inputs))
        return len(work) > (2 if is_slight and not (alone or any(map(programs_of, work))) else 0)

    def source(self, regions: Sequence[Body]) -> tuple[str, list[Entry]]:
        module = Module(self.target, self.timed)
        entries = [EntryPoint(module, *body).write(f"region{n}") for n, body in enumerate(regions)]
        return module.text(), entries

    def build(self, regions: Sequence[Body]) -> tuple[bytes, list[Entry]]:
        (text, entries), target = self.source(regions), self.target
        return engine.generate(text, target.triple, target.cpu, target.features), entries

    def load(self, code: tuple[bytes, list[Entry]]) -> list[Launcher]:
        image, entries = code
        library = engine.load(
            image, [entry.name for entry in entries], engine.python_symbols(IMPORTS)
        )
        return [Launcher(library, entry, self.target) for entry in entries]
