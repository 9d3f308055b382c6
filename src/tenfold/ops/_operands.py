"""Checked readings of small operands: scalars, shapes and paddings."""

from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.prims import ShapeError, Value


def require_rank(x: Value | np.ndarray, rank: int, name: str) -> None:
    if len(x.shape) != rank:
        wanted = f"have rank {rank}" if rank else "be a scalar"
        raise ShapeError(f"{name} must {wanted}, but has shape {list(x.shape)}")


def scalar(x: np.ndarray, name: str, least: int | None = None) -> Any:
    """A host op's operand, as a Python object."""
    require_rank(x, 0, name)
    if least is not None and x.item() < least:
        raise ValueError(f"{name} must be at least {least}, not {x}")
    return x.item()


def require_shape(x: Value | np.ndarray, shape: p.Shape, name: str) -> None:
    if x.shape != shape:
        raise ShapeError(f"{name} must have shape {list(shape)}, not {list(x.shape)}")


def single(value: Value, name: str) -> Value:
    """A scalar that is data. Old graphs give it as a vector of one."""
    if value.shape not in ((), (1,)):
        raise ShapeError(f"{name} must be a scalar, but has shape {list(value.shape)}")
    return p.reshape(value, ())


def vector(value: Value, name: str, length: int | None = None) -> list[int]:
    """A vector that decides a shape."""
    if value.rank != 1 or length not in (None, value.size):
        wanted = "a vector" if length is None else f"a vector of {length}"
        raise ShapeError(f"{name} must be {wanted}, but has shape {list(value.shape)}")
    return p.concrete(value).tolist()


def sizes(shape: Value) -> tuple[int, ...]:
    listed = p.ints(shape)
    if min(listed, default=0) < 0:
        raise ShapeError(f"the shape {listed} has a negative size")
    return tuple(listed)


def pairs(value: Value, name: str, count: int) -> list[list[int]]:
    """An amount before and an amount after, for each of `count` axes."""
    require_shape(value, (count, 2), name)
    listed = p.concrete(value).tolist()
    if any(low < 0 or high < 0 for low, high in listed):
        raise ShapeError(f"{name} must not be negative, but are {listed}")
    return listed
