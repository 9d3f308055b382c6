"""Shapes as C has them, where -1 is an unknown size or rank."""

from __future__ import annotations

from tenfold.base.shapes import TensorShape
from tenfold.capi.native import Pointer, read_items


def as_shape(dims: list[int] | None) -> TensorShape:
    return TensorShape(dims and [None if size == -1 else size for size in dims])


def as_dims(shape: TensorShape) -> list[int]:
    return [-1 if size is None else size for size in shape.as_list()]


def read_shape(dims: Pointer, rank: int) -> TensorShape:
    return as_shape(None if rank < 0 else read_items(dims, rank))
