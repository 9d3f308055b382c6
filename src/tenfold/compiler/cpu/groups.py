"""Groups on a processor: a task takes a block of rows through every nest, in its own cache.

That fuses across products: attention, a depthwise convolution with its projection, a stack of dense
layers, and a recurrent loop, whose batch is then split once and not at every step.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from tenfold.compiler.cpu import loops, product, tiles
from tenfold.compiler.cpu.kernel import Kernel, count_from
from tenfold.compiler.cpu.target import Target
from tenfold.compiler.elements import LINE, Buffer
from tenfold.compiler.groups import Group, Grouper, passed_on
from tenfold.compiler.indices import Index
from tenfold.compiler.memory import lifetimes, plan_arena
from tenfold.compiler.nests import Border, Contraction, Nest, Reduction
from tenfold.compiler.schedule import Branch, Loop, all_steps, kernels_in

_MEETING_CYCLES = 2500  # for threads to start and end a kernel together
_BYTES_A_CYCLE = 40  # from beyond L2, for the part that computing does not hide
_UNEVENNESS = 0.12  # of a task, that one thread is expected to wait for another at the end


def _is_product(nest: Nest) -> bool:
    return isinstance(nest, Contraction) and nest.anchor.primitive is product.tiled_product


def _leading(nest: Nest, rows: int, size: int) -> tuple[int, tuple[int, ...]] | None:
    """How many of the nest's axes the rows are cut from, and their shape in a block of `size`."""
    if _is_product(nest):
        batch, height, _ = nest.shape
        count, rest = divmod(batch * height * size, rows)
        if rest or batch * height % rows or (batch > 1 and count % height and height % count):
            return None
        return 2, (count // height, height) if count % height == 0 else (1, count)
    axes = next(n for n in range(len(nest.shape) + 1) if math.prod(nest.shape[:n]) % rows == 0)
    # Windows share their loads along a row of pixels, and all else needs its vectors' axis.
    kept = 2 if isinstance(nest, Reduction) and len(nest.serial) > 1 else 0
    return (
        (axes, (math.prod(nest.shape[:axes]) // rows * size,))
        if axes + kept <= len(nest.shape)
        else None
    )


class CacheGrouper(Grouper):
    """Estimates cycles for each way to cut the nests, and for running them one by one."""

    def __init__(self, target: Target) -> None:
        super().__init__()
        self.target = target
        self._cycles = cache(self._cycles_of)

    def may_join(self, nest: Nest) -> bool:
        if nest.copies and nest.view.buffer.argument is not None:
            return False  # it may be left out, if the output is its source
        return _is_product(nest) or not isinstance(nest, Contraction | Border)

    def _cycles_of(self, nest: Nest, rows: int, size: int) -> float:
        """Of one block."""
        if (leading := _leading(nest, rows, size)) is None:
            return math.inf
        lanes = self.target.vector_bytes // max(4, nest.anchor.dtype.itemsize)
        steps = math.prod(nest.shape) * math.prod(nest.serial) * size / rows
        cycles = 20 + steps * (1 + loops.weight_of(nest.scalars) / 2) / lanes / (
            4 if nest.serial else 1
        )
        if _is_product(nest):
            (batch, height), tile = leading[1], nest.anchor.params["tile"]
            each = tiles.step_cycles(tile, height, nest.shape[2], lanes)
            cycles += batch * nest.anchor.inputs[0].shape[2] * each
        return cycles

    def _sizes(self, rows: int) -> list[int]:
        threads = self.target.threads
        counts = [threads * n for n in (1, 2, 3, 4, 6, 7, 8, 12, 14, 16, 24, 28, 32, 48, 64, 128)]
        return sorted({-(-rows // count) for count in counts} - {rows})

    def cut(self, nests: list[Nest], trips: int) -> Group | None:
        threads, room = self.target.threads, self.target.l2_bytes // 2
        passed = passed_on(nests)
        sizes = [buffer.nbytes for buffer in passed]
        weights = sum(
            x.anchor.inputs[1].nbytes for x in nests if _is_product(x) and x.shape[0] == 1
        )
        live = sum(sorted(sizes)[-2:])

        def traffic(fraction: float) -> float:
            """Cycles for what passes between nests, if a thread holds this much of it."""
            return 2 * sum(sizes) / _BYTES_A_CYCLE * min(max(live * fraction / room - 1, 0), 1)

        alone = [self._cycles(nest, 1, 1) for nest in nests]
        meeting = _MEETING_CYCLES * (2 if trips > 1 else 1)  # a loop's state changes cores too
        apart = sum(min(n, n / threads + meeting) for n in alone) + traffic(1 / threads) / threads
        best, group = trips * apart, None
        for rows in self.legal_rows(nests) if passed else ():
            for size in self._sizes(rows):
                blocks = -(-rows // size)
                block = (
                    sum(self._cycles(nest, rows, size) for nest in nests)
                    + traffic(size / rows) / blocks
                )
                if rows % size and not all(_leading(nest, rows, rows % size) for nest in nests):
                    continue
                if weights > room and blocks > threads:
                    block += weights / _BYTES_A_CYCLE
                turns = -(-blocks // threads) + _UNEVENNESS * (threads > 1)
                if (cycles := trips * block * turns + _MEETING_CYCLES * (threads > 1)) < best:
                    best, group = cycles, Group(nests, rows, size, trips)
        return group


def keep_private(steps: Sequence[Any]) -> None:
    """Gives each group the buffers that nothing else uses. They need no place in the arena."""
    users = Counter(buffer for kernel in kernels_in(steps) for buffer in kernel.buffers)
    users.update(step.going_on.buffer for step in all_steps(steps) if isinstance(step, Loop))
    users.update(step.index.buffer for step in all_steps(steps) if isinstance(step, Branch))
    for group in kernels_in(steps):
        if isinstance(group, Group):
            own = [x for x in passed_on(group.nests) if users[x] == 1 and x.argument is None]
            group.private = own + [view.buffer for view, _ in group.counters]


def generate(k: Kernel, group: Group) -> None:
    b, counters = k.b, {view.buffer for view, _ in group.counters}
    spans = lifetimes(group.nests)
    slices = {
        x: Buffer(x.nbytes // group.rows * group.size) for x in group.private if x not in counters
    }
    scratch = k.scratch(plan_arena({slices[x]: spans[x] for x in slices}, LINE))
    blocks = -(-group.rows // group.size)
    (span,) = k.share([blocks], [blocks])
    k.within_task = True
    for first, size in k.tiles(group.rows, group.size, span):
        # The slices are addressed as if the whole buffers were there.
        k.private = {
            x: k.e.address(scratch, first * -(x.nbytes // group.rows) + own.offset, "i8")
            for x, own in slices.items()
        }
        k.private.update({buffer: b.alloca("i64") for buffer in counters})
        with b.loop(0, group.trips) as trip:
            for view, start in group.counters:
                b.store(count_from(b, start, trip, view), k.private[view.buffer])
            for nest in group.nests:
                b.fence()
                _generate_part(k, nest, group.rows, first, size)
    k.tasks, k.cycles = blocks, k.cycles * group.trips * blocks


def _generate_part(k: Kernel, nest: Nest, rows: int, first: Index, size: int) -> None:
    leading = _leading(nest, rows, size)
    assert leading is not None
    axes, shape = leading
    part = nest.part(first * (math.prod(nest.shape[:axes]) // rows), axes, shape)
    (product if _is_product(nest) else loops).generate(k, part)
