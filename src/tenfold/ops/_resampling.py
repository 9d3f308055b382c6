"""Which pixels make each pixel of a resized axis, and with what weights.

Positions are computed in float32 and in TensorFlow's order, since one that rounds the other way
picks another pixel. They depend on sizes alone, so a program holds them as constants.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import NamedTuple

import numpy as np

from tenfold import prims as p
from tenfold.prims import Value

_UNROLLED_TAPS = 8
_CUBIC_STEPS = 1024  # TensorFlow reads bicubic weights from a table with this many steps a pixel
_LEAST_TOTAL = 1000 * np.finfo(np.float32).tiny


class Axis(NamedTuple):
    """An axis that is resized from `old` pixels to `new`."""

    old: int
    new: int
    align_corners: bool = False
    half_pixel_centers: bool = False

    @property
    def scale(self) -> np.float32:
        corner = self.align_corners and min(self.old, self.new) > 1
        return np.float32(self.old - corner) / np.float32(self.new - corner)

    def centers(self) -> np.ndarray:
        offset = 0.5 if self.half_pixel_centers else 0
        return (np.arange(self.new, dtype=np.float32) + offset) * self.scale

    def positions(self) -> np.ndarray:
        return self.centers() - 0.5 if self.half_pixel_centers else self.centers()

    def clipped(self, pixels: np.ndarray) -> np.ndarray:
        return np.clip(pixels, 0, self.old - 1).astype(np.int32)


@dataclass
class Taps:
    """New pixel `i` is the sum over `k` of `weights[i, k]` times old pixel `pixels[i, k]`."""

    pixels: np.ndarray
    weights: np.ndarray
    old: int

    @cached_property
    def transposed(self) -> Taps:
        """The gradient's taps. It too is a gather, which unlike a scatter runs in parallel."""
        new, tap = np.nonzero(self.weights)
        order = np.argsort(self.pixels[new, tap], kind="stable")
        new, tap = new[order], tap[order]
        old = self.pixels[new, tap]
        place = np.arange(old.size) - np.searchsorted(old, old)
        shape = self.old, place.max(initial=0) + 1
        pixels, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        pixels[old, place], weights[old, place] = new, self.weights[new, tap]
        return Taps(pixels, weights, len(self.pixels))

    def apply(self, x: Value, axis: int) -> Value:
        def terms(pixels: np.ndarray, weights: np.ndarray) -> Value:
            weights = weights.reshape(*weights.shape, *[1] * (x.rank - axis - 1))
            products = p.gather(x, p.constant(pixels), axis=axis) * p.constant(weights, x.dtype)
            # Unused taps must not spread an infinity or a NaN.
            return products if weights.all() else p.select(p.constant(weights != 0), products, 0)

        if self.pixels.shape[1] > _UNROLLED_TAPS:
            return p.total(terms(self.pixels, self.weights), axis + 1)
        return reduce(p.add, map(terms, self.pixels.T, self.weights.T))


@lru_cache(256)
def nearest_taps(axis: Axis) -> Taps:
    pixels = np.floor(axis.centers().astype(float) + (0.5 if axis.align_corners else 0))
    return Taps(axis.clipped(pixels)[:, None], np.ones((axis.new, 1), np.float32), axis.old)


@lru_cache(256)
def linear_taps(axis: Axis) -> Taps:
    positions = axis.positions()
    below = np.floor(positions)
    pixels, fraction = np.stack([below, np.ceil(positions)], 1), positions - below
    return Taps(axis.clipped(pixels), np.stack([1 - fraction, fraction], 1), axis.old)


@lru_cache(256)
def cubic_taps(axis: Axis) -> Taps:
    positions = axis.positions()[:, None]
    below, offsets = np.floor(positions), np.arange(-1, 3)
    fraction = np.rint((positions - below) * _CUBIC_STEPS) / _CUBIC_STEPS
    pixels = below + offsets
    if axis.half_pixel_centers:
        weights = _normalized(_keys(abs(fraction - offsets)) * (pixels == axis.clipped(pixels)))
    else:
        weights = _keys(abs(fraction - offsets), slope=-0.75).astype(np.float32)
    return Taps(axis.clipped(pixels), weights, axis.old)


@lru_cache(256)
def area_taps(axis: Axis) -> Taps:
    edges = np.arange(axis.new + 1, dtype=np.float32)[:, None] * axis.scale
    start, stop = edges[:-1], edges[1:]
    count = max(int((np.ceil(stop) - np.floor(start)).max()), 1)
    pixels = np.floor(start) + np.arange(count, dtype=np.float32)
    covered = np.maximum(np.minimum(pixels + 1, stop) - np.maximum(pixels, start), 0)
    return Taps(axis.clipped(pixels), covered / axis.scale, axis.old)


def _normalized(weights: np.ndarray) -> np.ndarray:
    total = weights.sum(1, keepdims=True)
    return (weights / np.where(abs(total) < _LEAST_TOTAL, np.inf, total)).astype(np.float32)


def _keys(x: np.ndarray, slope: float = -0.5) -> np.ndarray:
    near = ((slope + 2) * x - (slope + 3)) * x * x + 1
    return np.select([x < 1, x < 2], [near, (((x - 5) * x + 8) * x - 4) * slope])


def _mitchell(x: np.ndarray) -> np.ndarray:
    near = (7 / 6 * x - 2) * x * x + 8 / 9
    return np.select([x < 1, x < 2], [near, ((-7 / 18 * x + 2) * x - 10 / 3) * x + 16 / 9])


def _lanczos(radius: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: np.where(x > radius, 0, np.sinc(x) * np.sinc(x / radius))


# Each kernel's radius, and its weight as a function of distance.
KERNELS: dict[str, tuple[float, Callable[[np.ndarray], np.ndarray]]] = {
    **{f"lanczos{radius}": (radius, _lanczos(radius)) for radius in (1, 3, 5)},
    "gaussian": (1.5, lambda x: np.where(x < 1.5, np.exp(-2 * x * x), 0)),
    "box": (1, lambda x: np.heaviside(0.5 - x, 0.5)),
    "triangle": (1, lambda x: np.maximum(1 - x, 0)),
    "keyscubic": (2, _keys),
    "mitchellcubic": (2, _mitchell),
}


@lru_cache(256)
def kernel_taps(
    axis: Axis, scale: np.float32, translation: np.float32, kernel: str, antialias: bool
) -> Taps:
    radius, weigh = KERNELS[kernel]
    step = 1 / scale
    stretch = np.maximum(step if antialias else np.float32(1), 1)
    centers = (np.arange(axis.new, dtype=np.float32)[:, None] + 0.5) * step - step * translation
    first = axis.clipped(np.ceil(centers - radius * stretch - 0.5))
    last = axis.clipped(np.floor(centers + radius * stretch - 0.5))
    pixels = first + np.arange(max((last - first).max(), 0) + 1)
    distances = abs((pixels.astype(np.float32) + 0.5 - centers) * (1 / stretch))
    used = (pixels <= last) & (centers >= 0) & (centers <= axis.old)
    return Taps(axis.clipped(pixels), _normalized(np.where(used, weigh(distances), 0)), axis.old)
