"""Everyday elementwise math: arithmetic, rounding, comparisons, selection and casts."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.attributes import (
    COMPLEX,
    FLOATS,
    INDEX,
    INEXACT,
    NUMBERS,
    REALS,
    SIGNED,
    STRING,
    one_of,
)
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import op
from tenfold.ops._elementwise import (
    WIDE_FLOATS,
    binary,
    check_same_shape,
    conjugated,
    rounded_once,
    unary,
)
from tenfold.ops._gradients import (
    Gradients,
    Rule,
    Tensor,
    backward_from_output,
    broadcasting,
    conj,
    each,
    slope,
    unbroadcast,
    unless,
    where,
)
from tenfold.ops._strings import strings_differ
from tenfold.ops._tensor_list import sum_of
from tenfold.prims import Value

_VARIANT = one_of(dtypes.variant)

binary("Add", NUMBERS | STRING)(p.add)
binary("AddV2", NUMBERS)(p.add)
binary("Sub", NUMBERS)(p.subtract)
binary("Mul", NUMBERS)(p.multiply)
binary("RealDiv", INEXACT)(p.divide)
binary("Maximum", REALS)(p.maximum)
binary("Minimum", REALS)(p.minimum)
unary("Neg", INEXACT | SIGNED)(p.negate)
unary("Abs", FLOATS | SIGNED)(p.absolute)
unary("Square", NUMBERS)(lambda x: x * x)
unary("Inv Reciprocal", INEXACT)(lambda x: 1 / x)
unary("Sqrt", INEXACT)(p.sqrt)
unary("Rsqrt", INEXACT)(rounded_once(lambda x: 1 / p.sqrt(x)))
unary("Expm1", INEXACT)(p.expm1)
unary("Log", INEXACT)(p.log)
unary("Log1p", INEXACT)(p.log1p)
unary("Erf", FLOATS)(p.erf)
unary("Erfc", FLOATS)(p.erfc)
unary("Floor", FLOATS)(p.floor)
unary("Ceil", FLOATS)(p.ceil)
unary("Rint", FLOATS)(p.rint)


@unary("Exp", INEXACT)
def exp(x: Value) -> Value:
    if x.dtype != np.complex64:
        return p.exp(x)
    # NumPy's is a scalar loop. In two halves, the size overflows only if the result does.
    half, angle = p.exp(p.real(x) * 0.5), p.select(p.equal(p.real(x), -np.inf), 0, p.imag(x))
    imaginary = p.select(p.equal(angle, 0), angle, half * p.sin(angle) * half)
    return p.make_complex(half * p.cos(angle) * half, imaginary)


def _is_integer(x: Value) -> bool:
    return x.dtype.kind in "iu"


@op("AddN", "inputs: N*T -> sum: T", T=NUMBERS | _VARIANT)
def add_n(inputs: list[Any]) -> Any:
    if type(inputs[0]) is not Value:
        return functools.reduce(sum_of, inputs)
    return p.convert(functools.reduce(sum_of, map(p.widened, inputs)), inputs[0].dtype)


@op("AccumulateNV2", "inputs: N*T -> sum: T", T=NUMBERS, shape=TensorShape)
def accumulate_n(inputs: list[Value]) -> Value:
    return add_n(inputs)


def _checked_divisor(x: Value, y: Value) -> Value:
    if _is_integer(y) and x.size:
        p.require(p.not_equal(y, 0), "Integer division by zero")
    return y


@binary("Div", NUMBERS)
def divide(x: Value, y: Value) -> Value:
    return x / _checked_divisor(x, y)


@binary("TruncateDiv", REALS)
def truncate_divide(x: Value, y: Value) -> Value:
    quotient = divide(x, y)
    return quotient if _is_integer(x) else p.copysign(p.floor(abs(quotient)), quotient)


@binary("Mod TruncateMod", FLOATS | INDEX)
def truncate_mod(x: Value, y: Value) -> Value:
    return p.remainder(x, _checked_divisor(x, y))


def _rounded_up(rest: Value, y: Value) -> Value:
    """Whether the truncating division by `y` that left `rest` went above the true quotient."""
    return p.not_equal(rest, 0) & ((rest < 0) ^ (y < 0))


@binary("FloorDiv", REALS)
def floor_divide(x: Value, y: Value) -> Value:
    quotient = divide(x, y)
    if not _is_integer(x):
        return p.floor(quotient)
    return quotient - p.convert(_rounded_up(x - quotient * y, y), x.dtype)


@binary("FloorMod", REALS)
def floor_mod(x: Value, y: Value) -> Value:
    rest = truncate_mod(x, y)
    return p.select(_rounded_up(rest, y), rest + y, rest)


@binary("DivNoNan", INEXACT)
def divide_no_nan(x: Value, y: Value) -> Value:
    return p.select(p.equal(y, 0), 0, x / y)


@binary("MulNoNan", INEXACT)
def multiply_no_nan(x: Value, y: Value) -> Value:
    return p.select(p.equal(y, 0), 0, x * y)


@binary("SquaredDifference", INEXACT | INDEX)
def squared_difference(x: Value, y: Value) -> Value:
    difference = x - y
    return difference * conjugated(difference)


_PLAIN_POWERS: dict[float, Callable[[Value], Value]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    4: lambda x: (x * x) * (x * x),
    -1: lambda x: 1 / x,
    # Unlike square roots, these powers of -inf and -0 are positive.
    0.5: lambda x: abs(p.select(p.equal(x, -np.inf), x, p.sqrt(x))),
    -0.5: lambda x: 1 / _PLAIN_POWERS[0.5](x),
}


@binary("Pow", INEXACT | SIGNED)
def power(x: Value, y: Value) -> Value:
    if _is_integer(y) and x.size:
        p.require(y >= 0, "Integers to negative integer powers are not allowed")
    if p.kind_of(y.dtype) == "f" and y.array is not None and y.size == 1 and y.rank <= x.rank:
        plain = _PLAIN_POWERS.get(float(y.array.item()))
        if plain is not None:
            return rounded_once(plain)(x)
    return p.power(x, y)


@unary("Round", FLOATS | INDEX)
def round_half_to_even(x: Value) -> Value:
    return x if _is_integer(x) else p.rint(x)


@unary("Sign", INEXACT | SIGNED)
def sign(x: Value) -> Value:
    if x.dtype.kind == "c":
        return divide_no_nan(x, p.convert(abs(x), x.dtype))
    return p.select(x > 0, 1, p.select(x < 0, -1, abs(x)))


@op("ClipByValue", "t: T, clip_value_min: T, clip_value_max: T -> output: T", T=REALS)
def clip_by_value(t: Value, low: Value, high: Value) -> Value:
    check_same_shape(t, *[bound for bound in (low, high) if bound.rank])
    # The lower bound wins where the two cross.
    return p.maximum(p.minimum(t, high), low)


_COMPARISON = "x: T, y: T -> z: bool"
op("Less", _COMPARISON, T=REALS)(operator.lt)
op("LessEqual", _COMPARISON, T=REALS)(operator.le)
op("Greater", _COMPARISON, T=REALS)(operator.gt)
op("GreaterEqual", _COMPARISON, T=REALS)(operator.ge)
op("LogicalAnd", "x: bool, y: bool -> z: bool")(p.bit_and)
op("LogicalOr", "x: bool, y: bool -> z: bool")(p.bit_or)
op("LogicalNot", "x: bool -> y: bool")(p.bit_not)


def _broadcastable(x: Value, y: Value) -> bool:
    return all(a == b or 1 in (a, b) for a, b in zip(x.shape[::-1], y.shape[::-1], strict=False))


@op("Equal", _COMPARISON, incompatible_shape_error=True)
def equal(x: Value, y: Value, *, incompatible_shape_error: bool) -> Value:
    if incompatible_shape_error or _broadcastable(x, y):
        return p.equal(x, y)
    return p.constant(False)


@op("NotEqual", _COMPARISON, incompatible_shape_error=True)
def not_equal(x: Value, y: Value, *, incompatible_shape_error: bool) -> Value:
    if incompatible_shape_error or _broadcastable(x, y):
        return strings_differ(x, y) if x.dtype == object else p.not_equal(x, y)
    return p.constant(True)


_SELECTION = "condition: bool, t: T, e: T -> output: T"


@op("SelectV2", _SELECTION)
def select_v2(condition: Value, t: Value, e: Value) -> Value:
    if not isinstance(t, Value):  # a resource or a variant
        return t if p.scalar(condition) else e
    return p.select(condition, t, e)


@op("Select", _SELECTION, shaped="_ * * -> *")
def select(condition: Value, t: Value, e: Value) -> Value:
    """Nothing broadcasts, except that a scalar condition picks a tensor and a vector picks rows."""
    if isinstance(t, Value):
        check_same_shape(t, e)
        if condition.shape not in ((), t.shape[:1], t.shape):
            raise p.ShapeError(
                f"the condition has shape {list(condition.shape)}, but must be a scalar or match "
                f"the first axis or all axes of {list(t.shape)}"
            )
        condition = p.reshape(condition, condition.shape + (1,) * (t.rank - condition.rank))
    return select_v2(condition, t, e)


_ONE_VECTOR = 32  # elements
_MANTISSA_BITS = {"bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}


def _truncated(x: Value, target: DType) -> Value:
    """`x` without the mantissa bits that `target` lacks, so that the cast has none to round."""
    if x.dtype.kind == "c":
        return p.make_complex(_truncated(p.real(x), target), _truncated(p.imag(x), target))
    spare = _MANTISSA_BITS.get(x.dtype.name, 0) - _MANTISSA_BITS.get(target.real_dtype.name, 64)
    if spare <= 0:
        return x
    kept = p.bitcast(x, f"i{x.dtype.itemsize}") & -(1 << spare)
    return p.select(p.is_nan(x), x, p.bitcast(kept, x.dtype))


@op("Cast", "x: SrcT -> y: DstT", Truncate=False)
def cast(x: Value, *, SrcT: DType, DstT: DType, Truncate: bool) -> Value:
    if SrcT == DstT:
        return x
    if {SrcT, DstT} & {dtypes.string, dtypes.resource, dtypes.variant}:
        raise errors.UnimplementedError.of(f"Cast {SrcT.name} to {DstT.name} is not supported")
    if SrcT.is_floating and DstT.is_integer and DstT.size < 4 and x.size >= _ONE_VECTOR:
        # TensorFlow's vector code saturates, which hides an image's overshoot. Few values wrap.
        x = p.clamp(p.widened(x), DstT.min, DstT.max)
    return p.convert(_truncated(x, DstT) if Truncate else x, DstT.numpy)


_WHOLE = COMPLEX.default(dtypes.complex64)
_PART = WIDE_FLOATS.default(dtypes.float32)


def _check_part(whole: DType, part: DType) -> None:
    if whole.real_dtype != part:
        raise ValueError(
            f"the parts of a {whole.name} are {whole.real_dtype.name}, not {part.name}"
        )


@op("Complex", "real: T, imag: T -> out: Tout", T=_PART, Tout=_WHOLE)
def make_complex(real: Value, imag: Value, *, T: DType, Tout: DType) -> Value:
    _check_part(Tout, T)
    return p.make_complex(real, imag)


def _declare_part(name: str, signature: str, function: Callable[[Value], Value]) -> None:
    @op(name, signature, T=_WHOLE, Tout=_PART)
    def part(x: Value, *, T: DType, Tout: DType) -> Value:
        _check_part(T, Tout)
        return function(x)


_declare_part("Real", "input: T -> output: Tout", p.real)
_declare_part("Imag", "input: T -> output: Tout", p.imag)
_declare_part("Angle", "input: T -> output: Tout", lambda x: p.atan2(p.imag(x), p.real(x)))
_declare_part("ComplexAbs", "x: T -> y: Tout", p.absolute)
op("Conj", "input: T -> output: T", T=_WHOLE)(p.conjugate)


gradient("Neg")(lambda call, g: -g)
gradient("Conj")(lambda call, g: conj(g))
gradient("Sign")(lambda call, g: ops.ZerosLike(call.inputs[0]))
gradient("AddN AccumulateNV2")(lambda call, g: [g] * len(call.inputs))
gradient("Log1p")(lambda call, g: g * ops.Reciprocal(1 + conj(call.inputs[0])))
backward_from_output("Inv Reciprocal", "ReciprocalGrad")
backward_from_output("Sqrt", "SqrtGrad")
backward_from_output("Rsqrt", "RsqrtGrad")
slope("Abs", lambda x, y: ops.Sign(x))
slope("Square", lambda x, y: x * 2)
slope("Exp", lambda x, y: y)
slope("Expm1", lambda x, y: ops.Exp(x))
slope("Log", lambda x, y: ops.Reciprocal(x))
slope("Erf", lambda x, y: ops.Exp(-ops.Square(x)) * (2 / math.sqrt(math.pi)))
slope("Erfc", lambda x, y: ops.Exp(-ops.Square(x)) * (-2 / math.sqrt(math.pi)))
not_differentiable("Floor Ceil Rint Round FloorDiv TruncateDiv")


def _passed(g: Tensor, *_: Tensor) -> Tensor:
    return g


broadcasting("Add AddV2", _passed, _passed)
broadcasting("Sub", _passed, lambda g, x, y: -g)
broadcasting("Mul", lambda g, x, y: g * conj(y), lambda g, x, y: g * conj(x))
broadcasting("RealDiv Div", lambda g, x, y: g / conj(y), lambda g, x, y: g * conj(-x / y / y))
broadcasting(
    "DivNoNan",
    lambda g, x, y: ops.DivNoNan(g, conj(y)),
    lambda g, x, y: g * conj(ops.DivNoNan(ops.DivNoNan(-x, y), y)),
)
broadcasting("MulNoNan", lambda g, x, y: ops.MulNoNan(g, y), lambda g, x, y: ops.MulNoNan(x, g))
broadcasting("FloorMod", _passed, lambda g, x, y: g * -ops.FloorDiv(x, y))
broadcasting("SquaredDifference", lambda g, x, y: g * 2 * (x - y), lambda g, x, y: g * 2 * (y - x))
# At a tie the first operand takes all.
broadcasting("Maximum", lambda g, x, y: where(x >= y, g), lambda g, x, y: unless(x >= y, g))
broadcasting("Minimum", lambda g, x, y: where(x <= y, g), lambda g, x, y: unless(x <= y, g))
broadcasting("SelectV2", None, lambda g, c, *_: where(c, g), lambda g, c, *_: unless(c, g))
broadcasting("Complex", lambda g, x, y: _part(ops.Real, g), lambda g, x, y: _part(ops.Imag, g))
broadcasting(
    "ClipByValue",
    lambda g, x, low, high: unless((x < low) | (x > high), g),
    lambda g, x, low, high: where(x < low, g),
    lambda g, x, low, high: where(x > high, g),
)


@gradient("Pow")
def _power_gradient(call: Call, g: Tensor) -> Gradients:
    x, y = call.inputs

    def to_exponent() -> Tensor:
        # Where the base has no logarithm, the gradient is taken to be zero.
        has_log = ops.NotEqual(x, 0) if x.dtype.is_complex else x > 0
        log = ops.Log(ops.SelectV2(has_log, x, 1))
        return unbroadcast(g * conj(call.outputs[0] * log), y)

    return each(call, lambda: unbroadcast(g * conj(y * ops.Pow(x, y - 1)), x), to_exponent)


@gradient("Select")
def _select_gradient(call: Call, g: Tensor) -> Gradients:
    mask, zeros = call.inputs[0], ops.ZerosLike(g)
    return each(call, None, lambda: ops.Select(mask, g, zeros), lambda: ops.Select(mask, zeros, g))


@gradient("Cast")
def _cast_gradient(call: Call, g: Tensor) -> Tensor:
    source = call.inputs[0].dtype
    inexact = all(dtype.is_floating or dtype.is_complex for dtype in (source, g.dtype))
    return ops.Cast(g, DstT=source) if inexact else None


def _part(take: Rule, z: Tensor) -> Tensor:
    return take(z, Tout=z.dtype.real_dtype)


def _whole(call: Call, real: Tensor = 0, imag: Tensor = 0) -> Tensor:
    return ops.Complex(real, imag, Tout=call.inputs[0].dtype)


gradient("Real")(lambda call, g: _whole(call, g))
gradient("Imag")(lambda call, g: _whole(call, imag=g))
gradient("Angle")(lambda call, g: _whole(call, imag=g) / conj(call.inputs[0]))


@gradient("ComplexAbs")
def _magnitude_gradient(call: Call, g: Tensor) -> Tensor:
    return ops.DivNoNan(_whole(call, g) * call.inputs[0], _whole(call, call.outputs[0]))


not_differentiable(
    "Equal Greater GreaterEqual Less LessEqual LogicalAnd LogicalNot LogicalOr NotEqual"
)
