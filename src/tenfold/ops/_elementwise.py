"""What elementwise ops share."""

from collections.abc import Callable
from functools import partial

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.core.attributes import Attr, one_of
from tenfold.core.registry import F, op
from tenfold.prims import Value

WIDE_FLOATS = one_of(dtypes.float32, dtypes.float64)


def unary(names: str, types: Attr) -> Callable[[F], F]:
    return op(names, "x: T -> y: T", T=types)


def binary(names: str, types: Attr) -> Callable[[F], F]:
    return op(names, "x: T, y: T -> z: T", T=types)


def _widely(function: Callable[..., Value], *operands: Value) -> Value:
    return p.convert(function(*map(p.widened, operands)), operands[0].dtype)


def rounded_once(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function, computed in float32 where its operands are narrower floats."""
    return partial(_widely, function)


def round_away(x: Value) -> Value:
    """To the nearest integer, with halves away from zero."""
    whole = p.floor(abs(x))
    return p.copysign(whole + p.convert(abs(x) - whole >= 0.5, x.dtype), x)


def check_same_shape(first: Value, *others: Value) -> None:
    for other in others:
        if other.shape != first.shape:
            raise p.ShapeError(
                f"the inputs must have the same shape, but got {list(first.shape)} "
                f"and {list(other.shape)}"
            )


def conjugated(x: Value) -> Value:
    """Of any dtype."""
    return p.conjugate(x) if x.dtype.kind == "c" else x
