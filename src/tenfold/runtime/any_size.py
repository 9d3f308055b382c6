"""Bilinear resizing for images whose sizes seldom recur, as a dataset's do.

A program is compiled for given shapes. Here the pixels are copied into a buffer of one of a few
sizes, and where to read them is data, so that a few programs serve every image.
"""

from functools import lru_cache, reduce
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.compiler.recycling import Recycler
from tenfold.ops._images import lerp
from tenfold.ops._resampling import linear_taps
from tenfold.ops.resizing import resize_axes
from tenfold.prims import Value
from tenfold.prims.ir import parameter
from tenfold.prims.program import Program
from tenfold.prims.tracing import Trace, tracing
from tenfold.runtime.devices import Device
from tenfold.runtime.routine import Routine

ONE_THREAD = Device(threads=1)
_STEP = 32  # results are computed in multiples of this many rows and columns
_LEAST = 512  # rows of a buffer, and values in each
_buffer = Recycler(range(1 << 24))  # new memory costs more than the copy
_COMPILED = np.uint8, np.int32, np.float32


def _corners(source: Value, rows: list[Value], columns: list[Value], channels: int) -> list[Value]:
    """The four values around each of the result's, from the top left to the bottom right."""
    lines = [p.gather(source, row) for row in rows]
    if source.dtype != np.uint8:
        return [p.gather(line, column, axis=1) for line in lines for column in columns]
    # Gathering across is the slow part, so four bytes are first packed, to be fetched as one word.
    parts = [part for line in lines for part in (line[:, :-channels], line[:, channels:])]
    shifted = [p.convert(part, np.int32) << 8 * place for place, part in enumerate(parts)]
    words = p.gather(reduce(p.bit_or, shifted), columns[0], axis=1)
    return [words >> 8 * place & 255 for place in range(4)]


@lru_cache(64)
def _routine(dtype: np.dtype, shape: Any, channels: int, height: int, width: int) -> Routine:
    """Widths count each channel of a pixel, so that a row's values are one run."""
    with tracing(Trace()):
        source = parameter(dtype, shape)
        rows, columns = [
            [parameter(np.dtype(kind), (size,)) for kind in (np.int32, np.int32, np.float32)]
            for size in (height, width)
        ]
        corners = _corners(source, rows[:2], columns[:2], channels)
        a, b, c, d = (p.convert(corner, np.float32) for corner in corners)
        result = lerp(lerp(a, b, columns[2]), lerp(c, d, columns[2]), rows[2][:, None])
    return Routine(Program([source, *rows, *columns], [result]), 0, ONE_THREAD)


@lru_cache(2048)
def _taps(axis: Any, channels: int) -> tuple[np.ndarray, ...]:
    """For each value of the result: the places of the two that it blends, and by how much."""
    taps, count = linear_taps(axis), -(-axis.new // _STEP) * _STEP
    places = taps.pixels.T[:, :, None] * channels + np.arange(channels, dtype=np.int32)
    weights = taps.weights[:, 1] * (taps.pixels[:, 0] != taps.pixels[:, 1])
    parts = [*places.reshape(2, -1), weights.repeat(channels)]
    return tuple(np.resize(part, count * channels) for part in parts)


def _room(last: int) -> int:
    step = max(1 << last.bit_length() >> 3, _LEAST // 2)
    return (last // step + 1) * step


@lru_cache(1 << 14)
def _layout(dtype: np.dtype, shape: Any, size: Any, *grid: bool) -> Any:
    """The buffer's shape, the program's key and the axes. None for a batch, a copy or an error."""
    try:
        down, across = resize_axes(Value(dtype, shape), p.constant(np.array(size, np.int32)), *grid)
    except ValueError:
        return None
    if shape[0] != 1 or dtype not in _COMPILED or shape[1:3] == size:
        return None
    channels = shape[3]
    height = max(4 ** -(-down.old.bit_length() // 2), _LEAST)
    room = height, _room((across.old + 1) * channels - 1)
    rows, columns = _taps(down, 1), _taps(across, channels)
    return room, (dtype, room, channels, len(rows[0]), len(columns[0])), (down, across)


def resized(images: np.ndarray, size: np.ndarray, attrs: Any) -> np.ndarray | None:
    """`ResizeBilinear` of one image. None leaves it to the op."""
    grid, shape = (attrs["align_corners"], attrs["half_pixel_centers"]), images.shape
    layout = size.ndim == 1 and _layout(images.dtype, shape, tuple(size.tolist()), *grid)
    if not layout:
        return None
    (room, program, (down, across)), channels = layout, shape[3]
    source = _buffer(room, images.dtype)
    source[: shape[1], : shape[2] * channels] = images.reshape(shape[1], -1)
    result = _routine(*program).run(source, *_taps(down, 1), *_taps(across, channels))[0]
    result = np.ascontiguousarray(result[: down.new, : across.new * channels])
    return result.reshape(1, down.new, across.new, channels)
