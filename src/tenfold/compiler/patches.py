"""Programs that slide a window over images of any size, which they take as arguments.

An image is cut into patches of one shape. A call gathers a few of them with their margins, does
the work for that one shape, and scatters the results, so the code is compiled once a machine.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold import prims as p
from tenfold.compiler.backend import InPlace
from tenfold.prims import Shape, Value
from tenfold.prims.ir import building, parameter
from tenfold.prims.program import Program, Updates

# Images are declared to have this many pixels. The program itself keeps within those they do have.
_PIXELS = 2**31 - 1
_SIDES = {1: 64, 2: 8, 3: 4}  # of a patch, by the number of spatial axes
FILLS_IN_PLACE = Updates(((0, 1),))


class Patches(NamedTuple):
    """Patches `at_once`, for a window that reaches over `spans` and moves by `strides`."""

    spans: Shape
    strides: Shape
    at_once: int

    @classmethod
    def suiting(cls, spans: Shape, strides: Shape, result: Shape, most: int) -> Patches | None:
        """For a result of this shape, with at most so many pixels a call, and few wasted."""
        side = _SIDES.get(len(spans))
        if side is None or not 0 < math.prod(result) < _PIXELS:
            return None
        total, pixels = (
            result[0] * math.prod(-(-n // side) for n in result[1:-1]),
            side ** len(spans),
        )
        count = max(n for n in (1, 4, 16) if n == 1 or (4 * n <= total and n * pixels <= most))
        return cls(spans, strides, count) if total * pixels <= 2 * math.prod(result[:-1]) else None

    def program(
        self, work: Callable[..., Value], channels: int, fill: Value, weights: Sequence[Value]
    ) -> Program:
        """From the image, the result so far, the sizes and the weights, to the result.

        `work` takes patches that need no padding, and the weights.
        """
        rank, side = len(self.spans), _SIDES[len(self.spans)]
        image, sizes = parameter(fill.dtype, (_PIXELS, channels)), parameter("i4", (2 + 3 * rank,))
        first, batch, *rest = (sizes[i] for i in range(sizes.size))
        space, lows, results = rest[:rank], rest[rank : 2 * rank], rest[2 * rank :]
        with building():
            number, corners = p.iota(self.at_once, np.int32, rank) + first, list[Value]()
            for size in reversed(results):
                across = (size + (side - 1)) / side
                corners.insert(0, p.remainder(number, across) * side)
                number = number / across

            def places(starts: Sequence[Value], counts: Sequence[int], limits: Any) -> Value:
                """Each pixel's position in the flattened images, or -1 if it is outside."""
                flat, inside = number, number < batch
                for axis, (start, count, size) in enumerate(
                    zip(starts, counts, limits, strict=True)
                ):
                    at = start + p.iota(count, np.int32, rank - 1 - axis)
                    flat, inside = flat * size + at, inside & (at >= 0) & (at < size)
                return p.select(inside, flat, -1)

            starts = [x * s - low for x, s, low in zip(corners, self.strides, lows, strict=True)]
            reach = [(side - 1) * s + n for s, n in zip(self.strides, self.spans, strict=True)]
            sources = places(starts, reach, space)
            patches = p.select(p.expand_dims(sources, -1) < 0, fill, p.gather(image, sources))
            values = work(patches, *weights)
            result = parameter(values.dtype, (_PIXELS, values.shape[-1]))
            filled = p.scatter(
                result, values, places(corners, [side] * rank, results), distinct=True
            )
        return Program([image, result, sizes, *weights], [filled])

    def run(self, code: InPlace, x: np.ndarray, lows: Shape, shape: Shape) -> np.ndarray | None:
        """The result, which has `shape`, for images that have `lows` of padding before them."""
        side, x, result = _SIDES[len(self.spans)], np.ascontiguousarray(x), np.empty(shape, x.dtype)
        sizes = np.array([0, *x.shape[:-1], *lows, *shape[1:-1]], np.int32)
        arguments, spare = (x, result, sizes), [result]
        for first in range(
            0, shape[0] * math.prod(-(-n // side) for n in shape[1:-1]), self.at_once
        ):
            sizes[0] = first
            if not 0 < x.size < _PIXELS or code(arguments, spare) is None:
                return None
        return result
