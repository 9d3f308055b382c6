"""What several families of overloads do alike."""

from __future__ import annotations

from typing import Any

from tenfold.api._wrappers import Function
from tenfold.frontend.composite import RaggedTensor, SparseTensor
from tenfold.frontend.dimensions import positive_axis


def refuse_sparse(function: Function, x: Any) -> None:
    if isinstance(x, SparseTensor):
        raise ValueError(f"{function.__name__} does not take sparse tensors: see tf.sparse")


def on_flat_values(function: Function, input: Any, *args: Any, **kwargs: Any) -> Any:
    return input.with_flat_values(function(input.flat_values, *args, **kwargs))


def along_axis(function: Function, x: Any, axis: Any, rows: Function) -> Any:
    """`function(x, axis)` for a dense axis, and `rows(x)` where the axis is the second."""
    if not isinstance(x, RaggedTensor):
        return function(x, axis)
    if (axis := positive_axis(axis, x.shape.rank)) > 1:
        return x.with_values(along_axis(function, x.values, axis - 1, rows))
    return rows(x, axis)
