"""Winograd's method for few tiles and large filters, as in the last layers of a network.

Transformed filters are up to four times the size, and would be most of a model's memory. Here a
task reads the filters as they are, and transforms a strip at a time in its cache. Such a layer
takes up to half as long again as with filters that are ready.
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from tenfold import prims as p
from tenfold.compiler.cpu import tiles, winograd
from tenfold.compiler.cpu.kernel import Kernel, spaced
from tenfold.compiler.cpu.target import Target
from tenfold.compiler.cpu.tiles import Tile
from tenfold.compiler.cpu.winograd import Transformer, along_both_axes, tile_count, to_points
from tenfold.compiler.elements import LINE, Access, accesses
from tenfold.compiler.indices import Index, unravel
from tenfold.compiler.llvm.builder import Reg
from tenfold.compiler.llvm.emitter import lane
from tenfold.compiler.nests import Nest
from tenfold.compiler.passes import winograd as method
from tenfold.compiler.passes.rewriting import Facts
from tenfold.compiler.profile import FLOPS
from tenfold.prims import Value
from tenfold.prims.contraction import convolved
from tenfold.prims.ir import Kind, Shape, TensorType, primitive

_FLOAT = np.dtype(np.float32)
_STRETCH = 16  # channels that are transformed, then multiplied
_MAX_TILES = 24  # more would leave the cache no room for a useful block of sums
_STRIP_CYCLES = 4  # for one vector of one point


@primitive(Kind.CONTRACTION)
def winograd_streamed(x: Value, w: Value, *, size: int, taps: int, shape: Shape) -> TensorType:
    """A convolution of `x`, padded to whole tiles."""
    return TensorType(x.dtype, shape)


@winograd_streamed.expansion
def _winograd_streamed(x: Value, w: Value, *, size: int, taps: int, shape: Shape) -> Value:
    filters = method.transformed_filter(p.reshape(w, (-1, *w.shape[2:])), size)
    return method.convolve_tiles(x, filters, size, taps, shape)


FLOPS[winograd_streamed] = winograd.flops


def use_winograd(target: Target, node: Value, facts: Facts) -> Value | None:
    if node.primitive is not convolved or node in facts.frozen:
        return None
    x, w = node.inputs
    sizes, taps = method.tile_sizes(x, w.shape, node.params), w.shape[0]
    if not sizes or w.nbytes < 2 * target.l2_bytes:
        return None
    size, lanes = sizes[0], target.lanes(_FLOAT)
    estimate = partial(winograd.cycles_of, target, node.shape, w.shape[2], taps)
    strips = _STRIP_CYCLES * (size + taps - 1) ** 2 * w.size / taps**2 / lanes
    if tile_count(node.shape, size) > _MAX_TILES or estimate(size, 0) + strips > estimate(1):
        return None
    x = method.padded_to_tiles(x, node.params["padding"], node.shape, size)
    convolve = partial(winograd_streamed, x, size=size, taps=taps, shape=node.shape)
    # A scale that was folded into the filters comes out again, so that they need no copy.
    if w.primitive is p.multiply and (scale := w.inputs[1]).size == math.prod(scale.shape[-1:]):
        return convolve(w.inputs[0]) * scale
    return convolve(w)


class Streamed(Transformer):
    """A task has all the tiles, and a block of the filters."""

    def _width(self) -> int:
        k, threads = self.k, self.k.target.threads
        threads = min(k.tasks_for(winograd.flops(self.nest.anchor) / (4 * self.lanes)), threads)
        sums = self.points * self.count * self.filters * _FLOAT.itemsize
        blocks = threads * -(-sums // (threads * k.target.l2_bytes * 5 // 8))
        return -(-self.filters // (blocks * self.lanes)) * self.lanes

    def generate(self) -> None:
        k, width, self.w = self.k, self._width(), self.nest.anchor.inputs[1]
        self.half = self.points // 2  # a strip is for so many points, to stay in L1
        self.tile = tiles.choose_tile(k.target, _FLOAT, self.count, width)
        shapes = (self.count, _STRETCH), (_STRETCH, self.tile.columns), (self.count, width)
        self.data, self.strip, self.sums = k.scratch_views(
            _FLOAT, [(self.points, (spaced(m * n, _FLOAT), n, 1)) for m, n in shapes]
        )
        blocks = [-(-self.filters // width)]
        for start, filters in k.tiles(self.filters, width, *k.share(blocks, blocks)):
            for first, channels in k.tiles(self.depth, _STRETCH):
                k.b.fence()
                for tile, channel, lanes in self.vectors(channels):
                    for n, value in self.to_points(tile, first + channel, lanes):
                        k.e.write(self.data.at((Index(n), tile, channel + lane(lanes))), value)
                for column, columns in k.tiles(filters, self.tile.columns):
                    for base in 0, self.half:
                        self._transform_strip(base, first, channels, start + column, columns)
                        k.b.fence()
                        for own, _ in k.tiles(self.half, 1):
                            self._fetch_next_strip(own + base, first, start, column, filters)
                            self._multiply(own + base, first, channels, column, columns)
            k.b.fence()
            for tile, column, lanes in self.vectors(filters):
                at_point = partial(self._sum, tile, column + lane(lanes))
                self.finish(tile, start + column, lanes, at_point)

    def _sum(self, tile: Index, column: Index, point: int) -> Reg:
        return self.k.e.load(self.sums.at((Index(point), tile, column)), changing=True)

    def _transform_strip(
        self, base: int, first: Index, channels: int, start: Index, columns: int
    ) -> None:
        k, side = self.k, [Index(i) for i in range(self.taps)]
        transform = partial(to_points, k.b, self.matrices.filter)
        for (row, _), (column, lanes) in k.grid([channels, columns], [1, self.lanes], [None] * 2):
            own, read = column + lane(lanes), partial(self.nest.reader.read, self.w)
            taps = [[read((i, j, first + row, start + own)) for j in side] for i in side]
            for i, j, value in along_both_axes(transform, taps, partial(k.vector, lanes)):
                if 0 <= (point := i * self.span + j - base) < self.half:
                    k.e.write(self.strip.at((Index(point), row, own)), value)

    def _fetch_next_strip(
        self, point: Index, first: Index, start: Index, column: Index, filters: int
    ) -> None:
        """A share of it for each point. Its rows are too far apart for the processor to guess."""
        width, rows = self.tile.columns, self.taps**2 * _STRETCH
        stretch, panel = divmod(column // width + 1, -(-filters // width))
        each, read = -(-rows // self.points), partial(self.nest.reader.read, self.w)
        for n in range(each):
            i, j, row = unravel(point * each + n, (self.taps, self.taps, _STRETCH))
            at = i, j, first + stretch * _STRETCH + row, start + panel * width
            for access in accesses([read(at)]):
                for last in range(width - 1, -1, -LINE // _FLOAT.itemsize):
                    self.k.prefetch(self.k.e.address_of(Access(access.view, access.index + last)))

    def _multiply(
        self, point: Index, first: Index, channels: int, column: Index, columns: int
    ) -> None:
        for top, height in self.k.tiles(self.count, self.tile.rows):
            tiles.accumulate(
                self.k,
                Tile(height, columns + -columns % self.lanes),
                (height, columns, channels),
                lambda row, step, top=top: self.data.at((point, top + row, step)),
                lambda own, step: self.strip.at((point % self.half, step, own)),
                lambda row, own, top=top: self.sums.at((point, top + row, column + own)),
                first,
            )


def generate(kernel: Kernel, nest: Nest) -> None:
    Streamed(kernel, nest).generate()
