"""The Winograd template. A task takes a block of tiles through all three steps, in cache."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import TypeVar

import numpy as np

from tenfold import prims as p
from tenfold.compiler.cpu import tiles
from tenfold.compiler.cpu.kernel import Kernel, Span, Status, spaced
from tenfold.compiler.cpu.target import Target
from tenfold.compiler.cpu.tiles import Prefetch, Tile
from tenfold.compiler.elements import LINE, Access, accesses
from tenfold.compiler.indices import ZERO, Index, unravel
from tenfold.compiler.llvm.builder import Builder, Reg
from tenfold.compiler.llvm.emitter import lane
from tenfold.compiler.nests import Nest
from tenfold.compiler.passes import winograd as method
from tenfold.compiler.passes.rewriting import Facts
from tenfold.compiler.profile import FLOPS
from tenfold.prims import Value
from tenfold.prims.contraction import convolved
from tenfold.prims.ir import Kind, Shape, TensorType, primitive

Item = TypeVar("Item")
_FLOAT = np.dtype(np.float32)
_MEMORY_BYTES_A_CYCLE = 5  # what one core gets from main memory
_TRANSFORM_CYCLES = 2.7  # for one vector of one point
_MIN_BLOCK = 24  # tiles: with fewer, filters that are not in L2 cannot arrive fast enough


@primitive(Kind.CONTRACTION)
def winograd(
    x: Value, panels: Value, *, size: int, taps: int, shape: Shape, tile: Tile
) -> TensorType:
    """A convolution of `x`, padded to whole tiles, with a transformed filter `in_panels`."""
    return TensorType(x.dtype, shape)


@winograd.expansion
def _winograd(x: Value, panels: Value, *, size: int, taps: int, shape: Shape, tile: Tile) -> Value:
    return method.convolve_tiles(x, tiles.from_panels(panels, shape[-1]), size, taps, shape)


def tile_count(shape: Shape, size: int) -> int:
    return shape[0] * -(-shape[1] // size) * -(-shape[2] // size)


def flops(node: Value) -> int:
    size, taps, depth = node.params["size"], node.params["taps"], node.inputs[0].shape[-1]
    return 2 * (size + taps - 1) ** 2 * depth * node.shape[-1] * tile_count(node.shape, size)


FLOPS[winograd] = flops


def cycles_of(
    target: Target, shape: Shape, depth: int, taps: int, size: int, fetched: int = 1
) -> float:
    """One core's cycles for the convolution, with tiles of `size`, or directly if that is 1.

    `fetched` is 0 if the transformed filters do not come from main memory.
    """
    lanes, count, points = target.lanes(_FLOAT), tile_count(shape, size), (size + taps - 1) ** 2
    tile = tiles.choose_tile(target, _FLOAT, count, shape[-1])
    products = points * depth * tiles.step_cycles(tile, count, shape[-1], lanes)
    loading = points * depth * shape[-1] * _FLOAT.itemsize / _MEMORY_BYTES_A_CYCLE
    transforms = (size > 1) * _TRANSFORM_CYCLES * points * count * (depth + shape[-1]) / lanes
    return max(products, fetched * loading) + transforms


def use_winograd(target: Target, node: Value, facts: Facts) -> Value | None:
    if node.primitive is not convolved or node in facts.frozen:
        return None
    x, w = node.inputs
    taps, changes = w.shape[0], w not in facts.frozen

    def cycles(size: int) -> float:
        filters = changes * (size + taps - 1) ** 2 * w.size / target.lanes(_FLOAT)
        return cycles_of(target, node.shape, w.shape[2], taps, size) + filters * (size > 1)

    sizes = method.tile_sizes(x, w.shape, node.params)
    if not sizes or (size := min([1, *sizes], key=cycles)) == 1:
        return None
    count = tile_count(node.shape, size)
    tile = tiles.choose_tile(target, _FLOAT, count, node.shape[-1], whole=changes)
    panels = method.transformed_filter(
        tiles.in_panels(p.reshape(w, (-1, *w.shape[2:])), tile), size
    )
    x = method.padded_to_tiles(x, node.params["padding"], node.shape, size)
    return winograd(x, panels, size=size, taps=taps, shape=node.shape, tile=tile)


def _weighted_sum(b: Builder, weights: Sequence[float], vectors: Sequence[Reg]) -> Reg:
    terms = sorted(
        ((w, x) for w, x in zip(weights, vectors, strict=True) if w), key=lambda t: t[0] != 1
    )
    (weight, total), *others = terms
    total = total if weight == 1 else b.binary("fmul", total, float(np.float32(weight)))
    for weight, x in others:
        if abs(weight) == 1:
            total = b.binary("fadd" if weight > 0 else "fsub", total, x)
        else:
            total = b.intrinsic("fmuladd", x, float(np.float32(weight)), total)
    return total


def to_points(b: Builder, matrix: np.ndarray, inputs: Sequence[Reg]) -> list[Reg]:
    """Rows for the points x and -x are the sum and the difference of the same two halves."""
    results = [_weighted_sum(b, matrix[0], inputs)]
    for row in matrix[1:-1:2]:
        even, odd = (_weighted_sum(b, row[half::2], inputs[half::2]) for half in (0, 1))
        results += b.binary("fadd", even, odd), b.binary("fsub", even, odd)
    return [*results, _weighted_sum(b, matrix[-1], inputs)]


def from_points(b: Builder, matrix: np.ndarray, points: Sequence[Reg]) -> list[Reg]:
    """Even powers need the sum of the values at x and -x, and odd powers their difference."""
    results = []
    for power, row in enumerate(matrix):
        pairs = zip(points[1:-1:2], points[2:-1:2], strict=True)
        merged = [b.binary("fsub" if power % 2 else "fadd", *pair) for pair in pairs]
        results.append(
            _weighted_sum(b, [row[0], *row[1:-1:2], row[-1]], [points[0], *merged, points[-1]])
        )
    return results


def along_both_axes(
    transform: Callable[[Sequence[Reg]], list[Reg]],
    square: Sequence[Sequence[Item]],
    read: Callable[[Item], Reg],
) -> Iterator[tuple[int, int, Reg]]:
    """The transformed square, by row and column. Each row is made only when it is asked for."""
    columns = [transform(list(map(read, column))) for column in zip(*square, strict=True)]
    for i, row in enumerate(zip(*columns, strict=True)):
        for j, value in enumerate(transform(row)):
            yield i, j, value


def check_finite(k: Kernel, results: Sequence[tuple[int, int, Reg]]) -> None:
    """Every input and every point reaches one of the corners."""
    b, ends = k.b, (0, results[-1][0])
    total = reduce(partial(b.binary, "fadd"), [x for i, j, x in results if i in ends and j in ends])
    spoiled = b.compare("fcmp uno", b.binary("fsub", total, total), 0.0)
    mask = b.pure(f"bitcast {spoiled} to i{total.lanes}", f"i{total.lanes}", 1, spoiled)
    with b.when(b.compare("icmp ne", mask, 0)):
        k.report(Status.NOT_FINITE)


class Transformer:
    """Takes one vector of one tile from the image to the points, or from there to the result."""

    def __init__(self, kernel: Kernel, nest: Nest) -> None:
        self.k, self.nest, self.x, shape = kernel, nest, nest.anchor.inputs[0], nest.shape
        self.size, self.taps = nest.anchor.params["size"], nest.anchor.params["taps"]
        self.span, self.depth, self.filters = self.size + self.taps - 1, self.x.shape[-1], shape[-1]
        self.points, self.count = self.span**2, tile_count(shape, self.size)
        self.grid = shape[0], -(-shape[1] // self.size), -(-shape[2] // self.size)
        self.matrices = method.transforms(self.size, self.taps)
        self.lanes = kernel.target.lanes(_FLOAT)

    def vectors(
        self, channels: int, spans: Sequence[Span | None] = (None, None)
    ) -> Iterator[tuple[Index, Index, int]]:
        """Loops over the tiles and the channels. Yields both, and how many lanes there are."""
        for (tile, _), vector in self.k.grid([self.count, channels], [1, self.lanes], spans):
            yield tile, *vector

    def _corner(self, tile: Index) -> tuple[Index, Index, Index]:
        image, down, across = unravel(tile, self.grid)
        return image, down * self.size, across * self.size

    def _fetch_next(self, row: Access, channel: Index) -> None:
        """Prefetches a share of the row of pixels that the next tile has where this one has `row`.

        Channels are the inner loop, an order of reading that the processor cannot guess.
        """
        view = row.view
        if len(view.strides) == 4 and 2 * view.buffer.nbytes > self.k.target.l2_bytes:
            ahead = row.index + channel * self.size + self.size * view.strides[2]
            for first in range(0, self.size * self.lanes, LINE // _FLOAT.itemsize):
                self.k.prefetch(self.k.e.address_of(Access(view, ahead + first)), level=1)

    def to_points(self, tile: Index, channel: Index, lanes: int) -> Iterator[tuple[int, Reg]]:
        (image, top, left), side = self._corner(tile), range(self.span)
        read, own = partial(self.nest.reader.read, self.x), channel + lane(lanes)
        for i in side:
            first_new = read((image, top + i, left + (self.taps - 1), ZERO))
            self._fetch_next(accesses([first_new])[0], channel)
        pixels = [[read((image, top + i, left + j, own)) for j in side] for i in side]
        transform = partial(to_points, self.k.b, self.matrices.data)
        for i, j, value in along_both_axes(transform, pixels, partial(self.k.vector, lanes)):
            yield i * self.span + j, value

    def finish(
        self, tile: Index, channel: Index, lanes: int, at_point: Callable[[int], Reg]
    ) -> None:
        k, e, (image, top, left) = self.k, self.k.e, self._corner(tile)
        transform = partial(from_points, k.b, self.matrices.result)
        for i in range(self.size):
            store = self.nest.last((image, top + i, left, ZERO))
            for access in (store.access, *accesses([store.value])) if store else ():
                self._fetch_next(access, channel)
        points = [range(first, first + self.span) for first in range(0, self.points, self.span)]
        results = []
        for i, j, value in along_both_axes(transform, points, at_point):
            results.append((i, j, value))
            at = image, top + i, left + j, channel + lane(lanes)
            if all(index.low < n for index, n in zip(at, self.nest.shape, strict=True)):
                with e.within(at[1:3], self.nest.shape[1:3]):
                    e.store(self.nest.last(at), {self.nest.accumulator: value})
        check_finite(k, results)


class Winograd(Transformer):
    def __init__(self, kernel: Kernel, nest: Nest) -> None:
        super().__init__(kernel, nest)
        self.panels, self.tile = nest.anchor.inputs[1], nest.anchor.params["tile"]

    def _divide(self, counts: list[int]) -> list[int]:
        """Blocks of tiles, and groups of filters if that makes too few tasks."""
        k, threads = self.k, self.k.target.threads
        parallel = (
            k.tasks_for(cycles_of(k.target, self.nest.shape, self.depth, self.taps, self.size)) > 1
        )
        room = k.target.l2_bytes * 3 // 4 - self.panels.nbytes
        block = max(
            room // (self.points * (self.depth + self.filters) * _FLOAT.itemsize), _MIN_BLOCK
        )
        blocks = min(max(self.count // block, 1), counts[0])
        if not parallel or blocks >= 8 * threads:
            return [blocks, 1]
        if blocks >= threads:
            return [blocks // threads * threads, 1]
        return [blocks, min(counts[1], threads // np.gcd(blocks, threads).item())]

    def generate(self) -> None:
        k, b = self.k, self.k.b
        counts = [-(-self.count // self.tile.rows), self.panels.shape[1]]
        parts = self._divide(counts)
        rows, panels = k.share(counts, parts)
        self.users = counts[0] // parts[0]
        block = -(-counts[0] // parts[0]) * self.tile.rows
        self.width = -(-counts[1] // parts[1]) * self.tile.columns
        self.data_stride, self.sum_stride = (
            spaced(block * n, _FLOAT) for n in (self.depth, self.width)
        )
        scratch = k.scratch(self.points * (self.data_stride + self.sum_stride) * _FLOAT.itemsize)
        own_tiles = self._elements(rows, self.tile.rows, self.count)
        vectors = self._elements(
            panels, self.tile.columns // self.lanes, -(-self.filters // self.lanes)
        )

        # Both are addressed by the tile's and the filter's number in the whole convolution.
        first = b.index(own_tiles.first)
        self.data = b.offset(scratch, b.binary("mul", first, -self.depth), "float")
        self.sums = b.offset(scratch, self.points * self.data_stride, "float")
        self.sums = b.offset(self.sums, b.binary("mul", first, -self.width), "float")
        self.sums = b.offset(
            self.sums, b.binary("mul", b.index(vectors.first), -self.lanes), "float"
        )

        for tile, channel, lanes in self.vectors(self.depth, [own_tiles, None]):
            for point, value in self.to_points(tile, channel, lanes):
                place = tile * self.depth + channel + point * self.data_stride
                b.store(value, k.e.address(self.data, place, "float"), 4)
        self._multiply(rows, panels)
        for tile, channel, lanes in self.vectors(self.filters, [own_tiles, vectors]):
            self.finish(tile, channel, lanes, partial(self._sum, tile, channel, lanes))

    def _sum(self, tile: Index, channel: Index, lanes: int, point: int) -> Reg:
        place = tile * self.width + channel + point * self.sum_stride
        return self.k.b.load(self.k.e.address(self.sums, place, "float"), "float", lanes, align=4)

    def _elements(self, span: Span, each: int, total: int) -> Span:
        if not isinstance(span.first, Reg):
            return Span(0, total)
        first, last = (self.k.b.binary("mul", self.k.b.index(end), each) for end in span)
        return Span(first, self.k.b.intrinsic("smin", last, total))

    def _multiply(self, rows: Span, panels: Span) -> None:
        k, b, e, view = self.k, self.k.b, self.k.e, self.nest.dense_view(self.panels)

        def left(start: Index, step: Index) -> Reg:
            return b.load(e.address(self.data, start + step, "float"), "float", align=4)

        def right(point: Index, panel: Index, first: int, step: Index) -> Reg:
            return e.load(view.at((point, panel, step, lane(self.lanes) + first)))

        extents, steps = (
            [self.points, self.filters, self.count],
            [1, self.tile.columns, self.tile.rows],
        )
        for (point, _), (column, width), (row, height) in k.grid(
            extents, steps, [Span(0, self.points), panels, rows]
        ):
            panel, firsts = column // self.tile.columns, range(0, width, self.lanes)
            following = e.address_of(view.at((point, panel + 1, ZERO, ZERO)))
            if isinstance(
                panels.last, Reg
            ):  # after its last panel, a task goes on to the next point
                skip = b.binary(
                    "sub", b.binary("add", b.index(panels.first), self.panels.shape[1]), panels.last
                )
                skip = b.select(b.compare("icmp eq", e.index(panel + 1), panels.last), skip, 0)
                following = b.offset(following, b.binary("mul", skip, view.strides[1]), "float")
            turn = e.index(row // self.tile.rows)
            totals = tiles.multiply(
                k,
                _FLOAT,
                self.depth,
                tiles.unrolling(self.depth, self.depth),
                [
                    partial(left, point * self.data_stride + (row + i) * self.depth)
                    for i in range(height)
                ],
                [partial(right, point, panel, first) for first in firsts],
                Prefetch(following, self.tile.columns * _FLOAT.itemsize, turn, self.users),
            )
            for i, sums in enumerate(totals):
                for first, total in zip(firsts, sums, strict=True):
                    place = point * self.sum_stride + (row + i) * self.width + column + first
                    b.store(total, e.address(self.sums, place, "float"), 4)


def generate(kernel: Kernel, nest: Nest) -> None:
    Winograd(kernel, nest).generate()
