"""The contraction template: matrix products and direct convolutions, with a fused epilogue."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.compiler.cpu import blocked, tiles
from tenfold.compiler.cpu.kernel import Kernel, Span
from tenfold.compiler.cpu.loops import weight_of
from tenfold.compiler.cpu.target import Target
from tenfold.compiler.cpu.tiles import Prefetch, Tile
from tenfold.compiler.elements import LINE, accesses
from tenfold.compiler.indices import ZERO, Index, Quotient, Remainder
from tenfold.compiler.llvm.builder import Reg
from tenfold.compiler.llvm.emitter import lane
from tenfold.compiler.nests import Nest, variables
from tenfold.compiler.passes.contractions import (
    as_matrices,
    as_sum_of_products,
    from_bfloat16,
    is_thin,
    to_bfloat16,
)
from tenfold.compiler.passes.rewriting import Facts
from tenfold.compiler.profile import FLOPS
from tenfold.prims import Value
from tenfold.prims.contraction import contracted
from tenfold.prims.ir import Kind, TensorType, primitive
from tenfold.prims.movement import viewed

# A heavier epilogue is a loop over the tile's rows: written out, it would not fit the registers.
_LIGHT_EPILOGUE = 12
_LONG_ENOUGH = 32  # steps of a sum, to hide a load from beyond L2
_ROWS_A_THREAD = 20  # with fewer, weights from main memory would not arrive fast enough


@primitive(Kind.CONTRACTION)
def tiled_product(a: Value, panels: Value, *, columns: int, tile: Tile) -> TensorType:
    """[batch, rows, depth] times a right operand that is `in_panels`.

    Operands of uint16 hold the bits of bfloat16. Each column then has two steps side by side.
    """
    return TensorType(np.promote_types(a.dtype, np.float32), (*a.shape[:2], columns))


@tiled_product.expansion
def _tiled_product(a: Value, panels: Value, *, columns: int, tile: Tile) -> Value:
    if a.dtype != np.uint16:
        return p.matmul(a, tiles.from_panels(panels, columns))
    pairs = p.reshape(tiles.from_panels(panels, 2 * columns), (a.shape[0], -1, columns, 2))
    b = p.reshape(p.transpose(pairs, (0, 1, 3, 2)), (a.shape[0], -1, columns))
    return p.matmul(from_bfloat16(a), from_bfloat16(b))


FLOPS[tiled_product] = lambda node: 2 * node.size * node.inputs[0].shape[2]


def pack(target: Target, node: Value, facts: Facts) -> Value | None:
    """Lays a product's right operand out for the register tile. For weights, that happens once."""
    if node.primitive is not contracted or node in facts.frozen:
        return None
    a, b, restore = as_matrices(node, prefer_right=facts.frozen.__contains__)
    rows, columns = a.shape[1], b.shape[2]
    is_light = a.shape[2] == 1 or (rows < 3 and b not in facts.frozen)
    if is_light or is_thin(node, columns, target.lanes(node.dtype)):
        return as_sum_of_products(node)
    multiply: Any = partial(_tiled, target, b not in facts.frozen)
    parts = _stretches(target, a)
    packed_once = b in facts.frozen or viewed(b) in map(
        viewed, facts.captured.intersection(node.inputs)
    )
    if not packed_once and not target.bfloat16 and blocked.pays(target, a, b):
        multiply, parts = blocked.blocked_product, _shares(target, a, b)
    if parts == 1:
        return restore(multiply(a, b))
    batch, depth = a.shape[0], a.shape[2] // parts
    a = p.transpose(p.reshape(a, (batch, rows, parts, depth)), (0, 2, 1, 3))
    sums = multiply(p.reshape(a, (-1, rows, depth)), p.reshape(b, (-1, depth, columns)))
    return restore(p.total(p.reshape(sums, (batch, parts, rows, columns)), 1))


def _stretches(target: Target, a: Value) -> int:
    """Into how many parts a long sum is cut, so that a panel stays in cache while rows use it."""
    depth, fitting = a.shape[2], target.long_sum
    if a.shape[1] < 3 or depth < 4 * fitting:
        return 1
    fewest = -(-depth // fitting)
    return next((parts for parts in range(fewest, 4 * fewest) if depth % parts == 0), 1)


def _shares(target: Target, a: Value, b: Value) -> int:
    """Threads share a sum that is longer than the result is wide: each then reads only its part."""
    (batch, rows, depth), threads = a.shape, target.threads
    if batch >= threads or depth < 2 * threads * min(rows, b.shape[2]):
        return 1
    return next(parts for parts in range(threads, 0, -1) if depth % parts == 0)


def _tiled(target: Target, packs_often: bool, a: Value, b: Value) -> Value:
    columns = b.shape[2]
    tile = tiles.choose_tile(target, a.dtype, a.shape[1], columns, whole=packs_often)
    if target.bfloat16 and a.dtype == np.float32 and a.shape[2] % 2 == 0:
        pairs = p.transpose(p.reshape(to_bfloat16(b), (b.shape[0], -1, 2, columns)), (0, 1, 3, 2))
        pairs = p.reshape(pairs, (b.shape[0], -1, 2 * columns))
        a, panels = to_bfloat16(a), tiles.in_panels(pairs, Tile(tile.rows, 2 * tile.columns))
    else:
        panels = tiles.in_panels(b, tile)
    return tiled_product(a, panels, columns=columns, tile=tile)


def in_memory(node: Value) -> list[Value]:
    """Panels only pay if they are stored in their own order."""
    packed = node.primitive.kind is Kind.CONTRACTION and "tile" in node.params
    return [node.inputs[1]] if packed else []


class Product:
    def __init__(self, kernel: Kernel, nest: Nest) -> None:
        self.k, self.nest = kernel, nest
        self.a, self.panels = nest.anchor.inputs
        self.tile: Tile = nest.anchor.params["tile"]
        self.batch, self.rows, self.columns = nest.shape
        self.depth, self.dtype = self.panels.shape[2], nest.anchor.dtype
        self.together = self.a.shape[2] // self.depth  # steps that one instruction takes
        self.lanes = kernel.target.lanes(self.dtype)
        self.epilogue_weight = weight_of(nest.scalars)

    def _contiguous_run(self) -> int:
        """For how many steps of the sum the left operand's index goes up evenly."""
        at = variables("i", self.a.shape)
        divisors = [
            atom.divisor
            for access in accesses([self.nest.reader.read(self.a, at)])
            for atom in access.index.atoms()
            if isinstance(atom, Quotient | Remainder) and atom.variables & at[2].variables
        ]
        return max(math.gcd(self.a.shape[2], *divisors) // self.together, 1)

    def _divide(self) -> tuple[list[int], bool]:
        """Parts of the batch, the rows and the panels, and whether panels are the outer loop."""
        k, size = self.k, self.dtype.itemsize
        steps = tiles.step_cycles(self.tile, self.rows, self.columns, self.lanes) * self.depth
        finish = self.rows * self.columns * (1 + self.epilogue_weight / 2) / self.lanes
        tasks = k.tasks_for(self.batch * (steps + finish))
        down, across = self.counts[1:]
        batch = min(self.batch, tasks)
        tasks = -(-tasks // batch)
        left, right = self.rows * self.depth * size, self.depth * self.columns * size
        result = self.rows * self.columns * size
        if k.within_task:
            return [1, 1, 1], 2 * right > k.target.l2_bytes
        # Threads that split the rows each read all the weights, but keep their own activations.
        if right > left + result and self.rows < _ROWS_A_THREAD * k.target.threads:
            by_panels = min(across, tasks)
            by_rows = max(-(-tasks // by_panels), -(-2 * left // k.target.l2_bytes))
            return [batch, min(down, by_rows), by_panels], True
        if 2 * right <= k.target.l2_bytes:
            return [batch, min(down, tasks), 1], False
        by_rows = min(tasks, k.target.threads)
        by_rows = min(down, by_rows * -(-2 * left // (by_rows * k.target.l2_bytes)))
        return [batch, by_rows, min(across, -(-tasks // by_rows))], True

    @property
    def counts(self) -> list[int]:
        return [self.batch, -(-self.rows // self.tile.rows), self.panels.shape[1]]

    def _places(self, spans: list[Span], panels_outside: bool) -> Iterator[list[tuple[Index, int]]]:
        order = [0, 2, 1] if panels_outside else [0, 1, 2]
        by_axis: list[Any] = [self.nest.shape, (1, *self.tile), spans]
        for place in self.k.grid(*[[each[axis] for axis in order] for each in by_axis]):
            yield [place[axis] for axis in order]

    def generate(self) -> None:
        k, read = self.k, self.nest.reader.read
        parts, panels_outside = self._divide()
        unrolled = tiles.unrolling(self.depth, self._contiguous_run())
        users = self.counts[1] // parts[1]

        def left(batch: Index, row: Index, step: Index) -> Reg:
            steps = step * self.together + lane(self.together)
            return k.vector(self.together, read(self.a, self.nest.absolute((batch, row, steps))))

        def right(batch: Index, panel: Index, first: int, step: Index) -> Reg:
            columns = lane(self.lanes * self.together) + first * self.together
            return k.e.value(read(self.panels, (batch, panel, step, columns)))

        for (batch, _), (row, height), (column, width) in self._places(
            k.share(self.counts, parts), panels_outside
        ):
            matrix = self.nest.absolute((batch, ZERO, ZERO))[0]
            panel, prefetch = column // self.tile.columns, None
            if panels_outside and users > 1:
                following = self.nest.dense_view(self.panels).at((matrix, panel + 1, ZERO, ZERO))
                turn = k.e.index(row // self.tile.rows)
                row_bytes = self.tile.columns * self.dtype.itemsize
                prefetch = Prefetch(k.e.address_of(following), row_bytes, turn, users)
            self._fetch_for_epilogue(batch, row, height, column, width)
            totals = tiles.multiply(
                k,
                self.dtype,
                self.depth,
                unrolled,
                [partial(left, batch, row + i) for i in range(height)],
                [partial(right, matrix, panel, first) for first in range(0, width, self.lanes)],
                prefetch,
            )
            self._finish(totals, batch, row, column, width)

    def _fetch_for_epilogue(
        self, batch: Index, row: Index, height: int, column: Index, width: int
    ) -> None:
        """A tile's rows are far apart, and a single row is soon over: neither is seen coming."""
        k, nest = self.k, self.nest
        if self.depth < _LONG_ENOUGH:
            return
        for i, j in itertools.product(range(height), range(0, width, LINE // self.dtype.itemsize)):
            store = nest.last(nest.absolute((batch, row + i, column + j)))
            stores = [store, *store.others] if store else []
            for access in accesses(x.value for x in stores) + [x.access for x in stores]:
                buffer = access.view.buffer
                is_far = self.rows == 1 or 2 * buffer.nbytes > k.target.l2_bytes
                if is_far and buffer not in k.private:
                    k.prefetch(k.e.address_of(access), level=1)

    def _store(self, total: Reg, batch: Index, row: Index, column: Index, width: int) -> None:
        lanes = min(self.lanes, width)
        given = {self.nest.accumulator: self.k.b.shuffle(total, range(lanes))}
        self.k.e.store(
            self.nest.last(self.nest.absolute((batch, row, column + lane(lanes)))), given
        )

    def _finish(
        self, totals: list[list[Reg]], batch: Index, row: Index, column: Index, width: int
    ) -> None:
        k, b, firsts = self.k, self.k.b, range(0, width, self.lanes)
        if self.epilogue_weight <= _LIGHT_EPILOGUE or len(totals) == 1:
            for vector, first in enumerate(firsts):
                for i, sums in enumerate(totals):
                    self._store(sums[vector], batch, row + i, column + first, width - first)
            return
        kind, align = totals[0][0], k.target.vector_bytes
        parked = b.alloca(f"[{len(totals) * len(firsts)} x {kind.type}]")
        for position, total in enumerate(total for sums in totals for total in sums):
            b.store(total, b.offset(parked, position, kind.type), align)
        for top, height in k.tiles(len(totals), max(k.target.chains // len(firsts), 1)):
            with b.interleaved():
                for down, (vector, first) in itertools.product(range(height), enumerate(firsts)):
                    address = k.e.address(parked, (top + down) * len(firsts) + vector, kind.type)
                    total = b.load(address, kind.element, kind.lanes, align=align)
                    self._store(total, batch, row + top + down, column + first, width - first)


def generate(kernel: Kernel, nest: Nest) -> None:
    Product(kernel, nest).generate()
