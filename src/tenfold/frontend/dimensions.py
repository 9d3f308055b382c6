"""Sizes and indices: integers where they are known, so that graphs stay small, else tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold import runtime  # noqa: F401  (it declares the ops)
from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.core.calling import ops
from tenfold.core.tensor import EagerTensor, to_tensor


def known_value(value: Any) -> Any:
    """The array that `value` is known to hold, or None."""
    if type(tensor := to_tensor(value)) is EagerTensor:
        return np.asarray(tensor)
    from tenfold.core.inference import static_value

    return static_value(tensor)


def size_of(x: Any, axis: int, dtype: DType = dtypes.int32) -> Any:
    known = x.shape[axis]
    return ops.Shape(x, out_type=dtype)[axis] if known is None else known


def sizes_of(x: Any, dtype: DType = dtypes.int32) -> list[Any]:
    if x.shape.rank is None:
        raise ValueError(f"the rank of {x} must be known; give it one with set_shape")
    return [size_of(x, axis, dtype) for axis in range(x.shape.rank)]


def positive_axis(axis: Any, rank: int | None) -> int:
    if not isinstance(axis, int):
        if (known := known_value(axis)) is None:
            raise ValueError("the axis must be known when the graph is built")
        axis = int(known)
    if rank is None:
        if axis < 0:
            raise ValueError(f"axis {axis} counts from the end, so the rank must be known")
        return axis
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range for a tensor of rank {rank}")
    return axis % rank


def require(condition: Any, message: str) -> None:
    """Fails now if it can, and otherwise when the graph runs."""
    if type(condition := to_tensor(condition)) is not EagerTensor:
        ops.Assert(ops.All(ops.Reshape(condition, [-1]), 0), [message])
    elif not np.asarray(condition).all():
        raise errors.InvalidArgumentError.of(message)


def as_index(value: Any, dtype: DType) -> Any:
    tensor = to_tensor(value, hint=dtype)
    return tensor if tensor.dtype is dtype else ops.Cast(tensor, DstT=dtype)


def count_to(limit: Any, dtype: DType) -> Any:
    return ops.Range(to_tensor(0, dtype), as_index(limit, dtype), to_tensor(1, dtype))


def largest(sizes: Any) -> Any:
    """The largest of some sizes, or 0 if there are none."""
    return ops.Maximum(ops.Max(sizes, 0), 0)


def length(value: Any) -> Any:
    """The number of rows: an int if it is known, and otherwise a tensor."""
    if value.shape.rank == 0:
        raise ValueError("A scalar has no length, and cannot be iterated over")
    return size_of(value, 0)
