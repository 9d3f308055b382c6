"""Primitives that combine elements along axes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from tenfold.prims import elementwise as e
from tenfold.prims.elementwise import Elementwise
from tenfold.prims.ir import Kind, Shape, ShapeError, TensorType, Value, kind_of, primitive
from tenfold.prims.movement import iota, normalize_axis, reshape

_MANY = 1 << 14  # elements


def _check_combine(x: Value, combine: Elementwise) -> None:
    if combine.identity is None or kind_of(x.dtype) not in combine.kinds.replace("O", ""):
        raise ShapeError(f"cannot combine {x.dtype} with {combine}")


@primitive(Kind.REDUCTION)
def reduced(x: Value, *, axes: Shape, combine: Elementwise) -> TensorType:
    """Drops the sorted `axes`. Floats are combined in an unspecified order."""
    _check_combine(x, combine)
    return TensorType(x.dtype, tuple(n for axis, n in enumerate(x.shape) if axis not in axes))


@reduced.numpy
def _reduced(x: np.ndarray, *, axes: Shape, combine: Any) -> np.ndarray:
    if x.size > _MANY and len(axes) > 1 and axes[-1] < x.ndim - 1 and x.flags.c_contiguous:
        # NumPy pays for each run of elements that it keeps, and the outer axes leave long runs.
        x = _reduced(x, axes=axes[:1], combine=combine)
        return _reduced(x, axes=tuple(axis - 1 for axis in axes[1:]), combine=combine)
    return combine.ufunc.reduce(x, axes, x.dtype, initial=combine.identity(x.dtype))


reduced.noop(lambda x, *, axes, combine: not axes)


@primitive(Kind.OTHER)
def scanned(x: Value, *, axis: int, combine: Elementwise) -> TensorType:
    """Each element combined with all before it along `axis`."""
    _check_combine(x, combine)
    return x.type


scanned.numpy(lambda x, *, axis, combine: combine.ufunc.accumulate(x, axis, x.dtype))


@primitive(Kind.OTHER)
def sort_order(x: Value, *, axis: int) -> TensorType:
    """The int64 positions that sort `x` upward. Ties keep their order, and NaN goes last."""
    return TensorType(np.dtype(np.int64), x.shape)


def _as_integers(x: np.ndarray) -> np.ndarray:
    """Numbers of 32 bits as int32 in the same order, with one zero and one NaN."""
    if x.dtype.kind != "f":
        return x if x.dtype.kind == "i" else x.view(np.int32) ^ -(2**31)
    bits = np.where(np.isnan(x), np.nan, x).view(np.int32)
    signs = bits >> 31
    return ((bits & 0x7FFFFFFF) ^ signs) - signs


@sort_order.numpy
def _sort_order(x: np.ndarray, *, axis: int) -> np.ndarray:
    is_long = x.size >= _MANY // 8 and (8 if x.itemsize < 8 else 256) <= x.shape[axis] < 2**31
    if not is_long or x.dtype.kind not in "iuf" or x.itemsize < 4:
        return x.argsort(axis, kind="stable")
    # Only NumPy's unstable sorts use vectors, so each key carries its position in its low half.
    rows = x.swapaxes(axis, -1)
    if x.itemsize == 4:
        keys = np.left_shift(_as_integers(rows), 32, dtype=np.int64, order="C")
        keys |= np.arange(x.shape[axis])
    else:
        keys, ordered = rows.argsort(), np.sort(rows)
        rises = (ordered[..., 1:] != ordered[..., :-1]) & ~np.isnan(ordered[..., :-1])
        if rises.all():
            return keys.swapaxes(axis, -1)
        keys[..., 1:] |= rises.cumsum(-1) << 32
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys.swapaxes(axis, -1)


def reduce(
    combine: Elementwise, x: Value, axes: int | Iterable[int] | None = None, keep: bool = False
) -> Value:
    """Combines along `axes` (default: all), which `keep` leaves in place with size 1."""
    listed = range(x.rank) if axes is None else [axes] if isinstance(axes, int) else axes
    chosen = tuple(sorted({normalize_axis(int(axis), x.rank) for axis in listed}))
    result = e.convert(reduced(e.widened(x), axes=chosen, combine=combine), x.dtype)
    if keep:
        return reshape(result, [1 if axis in chosen else n for axis, n in enumerate(x.shape)])
    return result


def total(x: Value, axes: int | Iterable[int] | None = None, keep: bool = False) -> Value:
    return reduce(e.add, x, axes, keep)


def mean(x: Value, axes: int | Iterable[int] | None = None, keep: bool = False) -> Value:
    """Narrow types are summed in wider ones. An integer mean truncates."""
    wide = e.convert(x, f"{x.dtype.kind}8") if x.dtype.kind in "iu" else e.widened(x)
    summed = total(wide, axes, keep)
    return e.convert(summed / (x.size // max(summed.size, 1)), x.dtype)


def scan(combine: Elementwise, x: Value, axis: int) -> Value:
    return scanned(x, axis=normalize_axis(axis, x.rank), combine=combine)


def argsort(x: Value, axis: int = -1) -> Value:
    return sort_order(x, axis=normalize_axis(axis, x.rank))


def first_true(mask: Value, axis: int) -> Value:
    """The int32 position of the first true along `axis`, or its size where there is none."""
    axis = normalize_axis(axis, mask.rank)
    size = mask.shape[axis]
    positions = iota(size, np.int32, mask.rank - axis - 1)
    return e.minimum(reduce(e.minimum, e.select(mask, positions, size), axis), size)
