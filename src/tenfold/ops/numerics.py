"""Less common elementwise math: backward ops, guarded products, tests of floats, and Cross."""

from collections.abc import Callable

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes, errors
from tenfold.core.attributes import FLOATS, INEXACT, NUMBERS, REALS
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import op
from tenfold.ops._elementwise import WIDE_FLOATS, binary, check_same_shape, conjugated, rounded_once
from tenfold.ops._gradients import Gradients, Rule, Tensor, broadcasting, cast, conj, each
from tenfold.prims import Value


def _declare_backward(names: str, rule: Callable[[Value, Value], Value]) -> None:
    """An op that takes a function's result `y` and carries the gradient `dy` back through it."""

    @op(names, "y: T, dy: T -> z: T", shaped="* * -> *", T=INEXACT)
    def backward(y: Value, dy: Value) -> Value:
        check_same_shape(y, dy)
        return rounded_once(rule)(y, dy)


def _unless_zero(dy: Value, result: Value) -> Value:
    """A zero gradient stays zero where the slope is infinite. Masked square roots rely on it."""
    return p.select(p.equal(dy, 0), 0, result)


# Only some of these conjugate in TensorFlow; the callers of the others do it beforehand.
_declare_backward("SigmoidGrad", lambda y, dy: dy * y * (1 - y))
_declare_backward("TanhGrad", lambda y, dy: dy * (1 - y * y))
_declare_backward("SqrtGrad", lambda y, dy: _unless_zero(dy, dy * 0.5 / conjugated(y)))
_declare_backward(
    "RsqrtGrad", lambda y, dy: _unless_zero(dy, dy * -0.5 * conjugated(y) * conjugated(y * y))
)
_declare_backward("InvGrad ReciprocalGrad", lambda y, dy: _unless_zero(dy, -dy * conjugated(y * y)))

binary("Xlogy", INEXACT)(lambda x, y: p.select(p.equal(x, 0), 0, x * p.log(y)))
binary("Xlog1py", INEXACT)(lambda x, y: p.select(p.equal(x, 0), 0, x * p.log1p(y)))
binary("Xdivy", INEXACT)(lambda x, y: p.select(p.equal(x, 0), 0, x / y))

op("IsNan", "x: T -> y: bool", T=FLOATS)(p.is_nan)
op("IsInf", "x: T -> y: bool", T=FLOATS)(lambda x: p.equal(abs(x), np.inf))
op("IsFinite", "x: T -> y: bool", T=FLOATS)(lambda x: abs(x) < np.inf)


@op("ApproximateEqual", "x: T, y: T -> z: bool", T=NUMBERS, tolerance=1e-5)
def approximate_equal(x: Value, y: Value, *, tolerance: float) -> Value:
    check_same_shape(x, y)
    return abs(x - y) <= tolerance


@op("NextAfter", "x1: T, x2: T -> output: T", T=WIDE_FLOATS.default(dtypes.float32))
def next_after(start: Value, goal: Value) -> Value:
    # Floats of one sign are ordered as their bits are, and a zero first takes the goal's sign.
    is_zero = p.equal(start, 0)
    bits = p.bitcast(p.select(is_zero, p.copysign(start, goal), start), f"i{start.dtype.itemsize}")
    outward = is_zero | p.equal(start < goal, start > 0)
    moved = p.bitcast(p.select(outward, bits + 1, bits - 1), start.dtype)
    return p.select((start < goal) | (start > goal), moved, p.select(p.is_nan(start), start, goal))


@op("Cross", "a: T, b: T -> product: T", T=REALS)
def cross(a: Value, b: Value) -> Value:
    check_same_shape(a, b)
    if a.shape[-1:] != (3,):
        raise errors.FailedPreconditionError.of(
            f"the last axis must have size 3, but the shape is {list(a.shape)}"
        )
    pairs = (1, 2), (2, 0), (0, 1)
    return p.stack([a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in pairs], -1)


def _second_order(names: str, backward: str, to_output: Rule) -> None:
    @gradient(names)
    def rule(call: Call, g: Tensor) -> Gradients:
        y, first = call.inputs
        return each(
            call, lambda: to_output(g, conj(y), first), lambda: getattr(ops, backward)(conj(y), g)
        )


_second_order("SigmoidGrad", "SigmoidGrad", lambda g, y, first: g * conj(first) * (1 - 2 * y))
_second_order("TanhGrad", "TanhGrad", lambda g, y, first: g * -2 * conj(first) * y)
_second_order("RsqrtGrad", "RsqrtGrad", lambda g, y, first: conj(g) * -1.5 * first * ops.Square(y))
_second_order(
    "InvGrad ReciprocalGrad", "ReciprocalGrad", lambda g, y, first: conj(g) * -2 * first * y
)


@gradient("SqrtGrad")
def _square_root_second_order(call: Call, g: Tensor) -> Gradients:
    ratio = g / call.inputs[0]
    return [-conj(ratio) * call.outputs[0], 0.5 * ratio]


def _nonzero(x: Tensor) -> Tensor:
    return cast(ops.NotEqual(x, 0), x.dtype)


broadcasting("Xlogy", lambda g, x, y: g * ops.Log(y), lambda g, x, y: g * ops.Xdivy(x, y))
broadcasting(
    "Xlog1py",
    lambda g, x, y: g * ops.Log1p(y),
    lambda g, x, y: g * ops.Xdivy(x, y + 1),
)
broadcasting(
    "Xdivy", lambda g, x, y: g * ops.Xdivy(_nonzero(x), y), lambda g, x, y: g * ops.Xdivy(-x, y * y)
)
broadcasting("NextAfter", lambda g, x, y: g, lambda g, x, y: g * 0)
gradient("Cross")(lambda call, g: [ops.Cross(call.inputs[1], g), ops.Cross(g, call.inputs[0])])

not_differentiable("ApproximateEqual")
