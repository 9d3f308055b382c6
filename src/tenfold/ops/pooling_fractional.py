"""Pooling over cells of uneven sizes, whose borders are drawn at random."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.compiler.native import native
from tenfold.core.attributes import INDEX, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import host_op
from tenfold.core.resources import Context
from tenfold.ops import _draws as draws
from tenfold.ops._gradients import Tensor, cast, shape_of
from tenfold.ops._operands import require_shape
from tenfold.prims import Shape, ShapeError

_CELLS: dict[str, Any] = {"T": INDEX | one_of(dtypes.float32, dtypes.float64), "overlapping": False}
_BORDERS = "row_pooling_sequence: int64, col_pooling_sequence: int64"


@native
def _draw_borders(borders: Any, cursor: draws.Cursor, size: int, pseudo_random: bool) -> None:
    """Where each cell starts, then `size`."""
    count = len(borders) - 1
    narrow, wider = size // count, size % count
    if wider and pseudo_random:
        high, low, _, _ = draws.block(cursor)
        ratio = size / count
        most = min((narrow + 2) / ratio - 1, (size + 1 - narrow) / ratio - (count - 1))
        shift = draws.fraction(high, low) * most
        for i in range(1, count):
            borders[i] = int(np.ceil(ratio * (i + shift))) - 1
    else:
        for i in range(count):
            borders[i + 1] = narrow + (i < wider)
        if wider:
            draws.shuffle(borders[1:], cursor)
        for i in range(count):
            borders[i + 1] += borders[i]
    borders[count] = size


def _span(borders: Any, cell: int, overlapping: bool, size: int) -> tuple[int, int]:
    return borders[cell], min(borders[cell + 1] + overlapping, size)


@native
def _find_winners(x: Any, winners: Any, rows: Any, columns: Any, overlapping: bool) -> None:
    """The flat position of each cell's first maximum, for `x` as [batch, height, all the rest]."""
    batch, height, stride = x.shape
    _, down, across, channels = winners.shape
    for item in range(batch):
        for i in range(down):
            top, bottom = _span(rows, i, overlapping, height)
            for j in range(across):
                left, right = _span(columns, j, overlapping, stride // channels)
                for channel in range(channels):
                    first = left * channels + channel
                    best, place = x[item, top, first], top * stride + first
                    for row in range(top, bottom):
                        for at in range(first, right * channels, channels):
                            value = x[item, row, at]
                            is_better = (value > best) | ((value != value) & (best == best))
                            place = row * stride + at if is_better else place
                            best = value if is_better else best
                    winners[item, i, j, channel] = item * height * stride + place


def _winners(x: np.ndarray, borders: Sequence[np.ndarray], overlapping: bool) -> np.ndarray:
    winners = np.empty((len(x), *[len(each) - 1 for each in borders], x.shape[3]), np.int64)
    if winners.size:
        _find_winners(x.ravel().reshape(*x.shape[:2], -1), winners, *borders, overlapping)
    return winners


@native
def _combine(
    x: Any, y: Any, rows: Any, columns: Any, overlapping: bool, ufunc: Any, back: bool
) -> None:
    """Combines each pixel of `y` with each in its cell of `x`, into `y`, or `back` into `x`."""
    batch, height, width, _ = x.shape
    for item in range(batch):
        for i in range(len(rows) - 1):
            top, bottom = _span(rows, i, overlapping, height)
            for j in range(len(columns) - 1):
                left, right = _span(columns, j, overlapping, width)
                for row in range(top, bottom):
                    for column in range(left, right):
                        pooled, pixel = y[item, i, j], x[item, row, column]
                        target, source = (pixel, pooled) if back else (pooled, pixel)
                        ufunc(target, source, out=target)


def _per_pixel(y: np.ndarray, borders: Sequence[Any], shape: Shape, overlapping: bool) -> Any:
    """Divided by the sizes of the cells."""
    down, across = (
        np.minimum(at[1:] + overlapping, size) - at[:-1]
        for at, size in zip(borders, shape[1:3], strict=True)
    )
    return y / (down[:, None] * across).astype(y.dtype)[..., None]


def _as_floats(x: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(x, x.dtype if x.dtype.kind == "f" else float)


def _pool(
    averages: bool,
    x: np.ndarray,
    *,
    pooling_ratio: Sequence[float],
    pseudo_random: bool,
    overlapping: bool,
    deterministic: bool,
    seed: int,
    seed2: int,
    context: Context,
) -> Any:
    if x.ndim != 4 or len(pooling_ratio) != 4 or min(pooling_ratio) < 1:
        raise ShapeError(
            f"the input {list(x.shape)} needs 4 axes, each with a ratio of at least 1, "
            f"but pooling_ratio is {list(pooling_ratio)}"
        )
    if pooling_ratio[0] != 1 or pooling_ratio[3] != 1:
        raise errors.UnimplementedError.of("pooling_ratio must be 1 for the batch and the channels")
    if (seed or seed2) and not deterministic:
        raise ShapeError("seed and seed2 must be 0 unless deterministic is set")
    sizes = (
        (np.array(x.shape, np.float32) / np.array(pooling_ratio, np.float32)).astype(int).tolist()
    )
    if not all(sizes):
        raise ShapeError(f"pooling_ratio {list(pooling_ratio)} leaves nothing of {list(x.shape)}")
    # A deterministic op does not move on in its stream, so each call draws the same.
    cursor = draws.reserve(context, seed, seed2, 0 if deterministic else sum(x.shape[1:3]))
    borders = [np.zeros(count + 1, np.int64) for count in sizes[1:3]]
    for each, size in zip(borders, x.shape[1:3], strict=True):
        _draw_borders(each, cursor, size, pseudo_random)
    if not averages and x.dtype.kind != "f":
        return x.take(_winners(x, borders, overlapping)), *borders
    x = _as_floats(x)
    pooled = np.full((len(x), *sizes[1:3], x.shape[3]), 0 if averages else -np.inf, x.dtype)
    _combine(x, pooled, *borders, overlapping, np.add if averages else np.maximum, False)
    return _per_pixel(pooled, borders, x.shape, overlapping) if averages else pooled, *borders


for _name, _averages in [("Max", False), ("Avg", True)]:
    host_op(
        f"Fractional{_name}Pool",
        f"value: T -> output: T, {_BORDERS}",
        shaped="???? -> ????",
        pooling_ratio=list[float],
        pseudo_random=False,
        deterministic=False,
        **draws.SEEDS,
        **_CELLS,
    )(partial(_pool, _averages))


def _checked(shape: Shape, upstream: np.ndarray, borders: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The borders that a gradient is given."""
    if len(shape) != 4 or min(shape) < 0:
        raise ShapeError(f"the input must have 4 axes, but has shape {list(shape)}")
    for each, size in zip(borders, shape[1:3], strict=True):
        listed = each.tolist()
        if each.ndim != 1 or each.size < 2 or listed[0] < 0 or listed[-1] > size:
            raise ShapeError(f"the borders {listed} do not divide an axis of {size}")
        if listed != sorted(set(listed)):
            raise ShapeError(f"the borders {listed} must increase")
    pooled = shape[0], *[len(each) - 1 for each in borders], shape[3]
    require_shape(upstream, pooled, "out_backprop")
    return [each.ravel() for each in borders]


@host_op(
    "FractionalMaxPoolGrad",
    f"orig_input: T, orig_output: T, out_backprop: T, {_BORDERS} -> output: T",
    **_CELLS,
)
def max_pool_grad(
    x: np.ndarray, _: np.ndarray, upstream: np.ndarray, *borders: np.ndarray, overlapping: bool
) -> np.ndarray:
    winners = _winners(x, _checked(x.shape, upstream, borders), overlapping)
    return np.bincount(winners.ravel(), upstream.ravel(), x.size).reshape(x.shape)


@host_op(
    "FractionalAvgPoolGrad",
    f"orig_input_tensor_shape: int64, out_backprop: T, {_BORDERS} -> output: T",
    **_CELLS,
)
def average_pool_grad(
    sizes: np.ndarray, upstream: np.ndarray, *borders: np.ndarray, overlapping: bool
) -> np.ndarray:
    shape = tuple(sizes.ravel().tolist())
    edges = _checked(shape, upstream, borders)
    shares = _per_pixel(_as_floats(upstream), edges, shape, overlapping)
    _combine(result := np.zeros(shape, shares.dtype), shares, *edges, overlapping, np.add, True)
    return result


@gradient("FractionalMaxPool")
def _maximum_gradient(call: Call, g: Tensor, *_: Tensor) -> Tensor:
    y, *bounds = call.outputs
    return ops.FractionalMaxPoolGrad(
        call.inputs[0], y, g, *bounds, overlapping=call.attrs["overlapping"]
    )


@gradient("FractionalAvgPool")
def _average_gradient(call: Call, g: Tensor, *_: Tensor) -> Tensor:
    shape = cast(shape_of(call.inputs[0]), dtypes.int64)
    return ops.FractionalAvgPoolGrad(
        shape, g, *call.outputs[1:], overlapping=call.attrs["overlapping"]
    )
