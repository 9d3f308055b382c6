"""Math that treats each element alone."""

import math
from typing import Any

from tenfold.api._static import as_tensor, as_tensors, rank_of
from tenfold.api._wrappers import elementwise, mapped, overloadable
from tenfold.api.constants import is_tensor
from tenfold.api.creation import zeros_like
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.gradients import IndexedSlices

acos = mapped("Acos", "acos(x)", "The inverse cosine.")
acosh = mapped("Acosh", "acosh(x)", "The inverse hyperbolic cosine.")
asin = mapped("Asin", "asin(x)", "The inverse sine.")
asinh = mapped("Asinh", "asinh(x)", "The inverse hyperbolic sine.")
atan = mapped("Atan", "atan(x)", "The inverse tangent.")
atan2 = mapped("Atan2", "atan2(y, x)", "The angle of the point (x, y), from -pi to pi.")
atanh = mapped("Atanh", "atanh(x)", "The inverse hyperbolic tangent.")
betainc = mapped("Betainc", "betainc(a, b, x)", "The regularized incomplete beta function.")
ceil = mapped("Ceil", "ceil(x)", "Rounds up.")
cos = mapped("Cos", "cos(x)", "The cosine.")
cosh = mapped("Cosh", "cosh(x)", "The hyperbolic cosine.")
digamma = mapped("Digamma", "digamma(x)", "The derivative of `lgamma`.")
divide_no_nan = mapped("DivNoNan", "divide_no_nan(x, y)", "x / y, or 0 where y is 0.")
equal = mapped("Equal", "equal(x, y)", "x == y.")
erf = mapped("Erf", "erf(x)", "The error function.")
erfc = mapped("Erfc", "erfc(x)", "1 - erf(x), accurate for large x.")
erfinv = mapped("Erfinv", "erfinv(x)", "The inverse of `erf`.")
exp = mapped("Exp", "exp(x)", "e to the power of x.")
expm1 = mapped("Expm1", "expm1(x)", "exp(x) - 1, accurate near 0.")
floor = mapped("Floor", "floor(x)", "Rounds down.")
floordiv = mapped("FloorDiv", "floordiv(x, y)", "x // y: the quotient, rounded down.")
floormod = mapped("FloorMod", "floormod(x, y)", "x % y: the remainder, with the sign of y.")
greater = mapped("Greater", "greater(x, y)", "x > y.")
greater_equal = mapped("GreaterEqual", "greater_equal(x, y)", "x >= y.")
igamma = mapped("Igamma", "igamma(a, x)", "The lower regularized incomplete gamma function.")
igammac = mapped("Igammac", "igammac(a, x)", "The upper regularized incomplete gamma function.")
is_finite = mapped("IsFinite", "is_finite(x)", "True where x is neither infinite nor NaN.")
is_inf = mapped("IsInf", "is_inf(x)", "True where x is infinite.")
is_nan = mapped("IsNan", "is_nan(x)", "True where x is NaN.")
less = mapped("Less", "less(x, y)", "x < y.")
less_equal = mapped("LessEqual", "less_equal(x, y)", "x <= y.")
lgamma = mapped("Lgamma", "lgamma(x)", "The logarithm of the gamma function's magnitude.")
log = mapped("Log", "log(x)", "The natural logarithm.")
log1p = mapped("Log1p", "log1p(x)", "log(1 + x), accurate near 0.")
logical_and = mapped("LogicalAnd", "logical_and(x, y)", "True where both are.")
logical_not = mapped("LogicalNot", "logical_not(x)", "True where x is false.")
logical_or = mapped("LogicalOr", "logical_or(x, y)", "True where either is.")
maximum = mapped("Maximum", "maximum(x, y)", "The greater of the two.")
minimum = mapped("Minimum", "minimum(x, y)", "The lesser of the two.")
multiply = mapped("Mul", "multiply(x, y)", "x * y.")
multiply_no_nan = mapped("MulNoNan", "multiply_no_nan(x, y)", "x * y, or 0 where y is 0.")
ndtri = mapped("Ndtri", "ndtri(x)", "The quantile of the standard normal distribution.")
negative = mapped("Neg", "negative(x)", "-x.")
nextafter = mapped("NextAfter", "nextafter(x1, x2)", "The next float after x1, towards x2.")
not_equal = mapped("NotEqual", "not_equal(x, y)", "x != y.")
polygamma = mapped("Polygamma", "polygamma(a, x)", "The `a`th derivative of `digamma`.")
pow = mapped("Pow", "pow(x, y)", "x to the power of y.")
realdiv = mapped("RealDiv", "realdiv(x, y)", "x / y, for floats.")
reciprocal = mapped("Reciprocal", "reciprocal(x)", "1 / x.")
rint = mapped("Rint", "rint(x)", "Rounds floats to the nearest integer, and halves to even.")
rsqrt = mapped("Rsqrt", "rsqrt(x)", "1 / sqrt(x).")
sigmoid = mapped("Sigmoid", "sigmoid(x)", "1 / (1 + exp(-x)).")
sign = mapped("Sign", "sign(x)", "-1, 0 or 1; for a complex number, x / abs(x).")
sin = mapped("Sin", "sin(x)", "The sine.")
sinh = mapped("Sinh", "sinh(x)", "The hyperbolic sine.")
softplus = mapped("Softplus", "softplus(features)", "log(exp(features) + 1).")
softsign = mapped("Softsign", "softsign(features)", "features / (abs(features) + 1).")
sqrt = mapped("Sqrt", "sqrt(x)", "The square root.")
square = mapped("Square", "square(x)", "x * x.")
squared_difference = mapped("SquaredDifference", "squared_difference(x, y)", "abs(x - y) ** 2.")
subtract = mapped("Sub", "subtract(x, y)", "x - y.")
tan = mapped("Tan", "tan(x)", "The tangent.")
tanh = mapped("Tanh", "tanh(x)", "The hyperbolic tangent.")
truncatediv = mapped("TruncateDiv", "truncatediv(x, y)", "The quotient, rounded towards 0.")
truncatemod = mapped("TruncateMod", "truncatemod(x, y)", "The remainder, with the sign of x.")
xdivy = mapped("Xdivy", "xdivy(x, y)", "x / y, or 0 where x is 0.")
xlog1py = mapped("Xlog1py", "xlog1py(x, y)", "x * log1p(y), or 0 where x is 0.")
xlogy = mapped("Xlogy", "xlogy(x, y)", "x * log(y), or 0 where x is 0.")
zeta = mapped("Zeta", "zeta(x, q)", "The Hurwitz zeta function.")
mod = floormod


@elementwise
def round(x: Any, name: str | None = None) -> Any:
    """Rounds to the nearest integer, and halves to even."""
    x = as_tensor(x)
    return x if x.dtype.is_integer else ops.Round(x, name=name)


def _with_first(x: Any, y: Any) -> Any:
    """`x` as a tensor whose operators can be given `y`."""
    return as_tensor(x, hint=dtypes.as_dtype(y.dtype).base_dtype if is_tensor(y) else None)


@elementwise
def add(x: Any, y: Any, name: str | None = None) -> Any:
    """x + y. Strings are joined."""
    x = _with_first(x, y)
    return (ops.Add if x.dtype is dtypes.string else ops.AddV2)(x, y, name=name or "Add")


@elementwise
def divide(x: Any, y: Any, name: str | None = None) -> Any:
    """x / y. Integers are divided as floats."""
    x = _with_first(x, y)
    return x / y if x.dtype.is_integer else ops.RealDiv(x, y, name=name or "truediv")


@elementwise
def truediv(x: Any, y: Any, name: str | None = None) -> Any:
    """x / y, for two of one dtype. Integers are divided as floats."""
    x, y = as_tensor(x), as_tensor(y)
    if x.dtype.base_dtype != y.dtype.base_dtype:
        raise TypeError(f"x and y must have the same dtype, not {x.dtype!r} and {y.dtype!r}")
    return divide(x, y, name)


@elementwise
def abs(x: Any, name: str | None = None) -> Any:
    """The magnitude, which is real for complex numbers too."""
    x = as_tensor(x)
    if x.dtype.is_complex:
        return ops.ComplexAbs(x, Tout=x.dtype.real_dtype, name=name)
    return ops.Abs(x, name=name)


@elementwise
def real(input: Any, name: str | None = None) -> Any:
    """The real part."""
    x = as_tensor(input)
    return ops.Real(x, Tout=x.dtype.real_dtype, name=name) if x.dtype.is_complex else x


@elementwise
def imag(input: Any, name: str | None = None) -> Any:
    """The imaginary part, which is 0 for real numbers."""
    x = as_tensor(input)
    return ops.Imag(x, Tout=x.dtype.real_dtype, name=name) if x.dtype.is_complex else zeros_like(x)


@elementwise
def angle(input: Any, name: str | None = None) -> Any:
    """The angle in the complex plane, which is 0 or pi for real numbers."""
    x = as_tensor(input)
    if x.dtype.is_complex:
        return ops.Angle(x, Tout=x.dtype.real_dtype, name=name)
    return ops.SelectV2(x < 0, math.pi, zeros_like(x), name=name)


@elementwise
def conj(x: Any, name: str | None = None) -> Any:
    """The complex conjugate. Real numbers are returned as they are."""
    x = as_tensor(x)
    if not (x.dtype.is_complex or x.dtype.is_floating or x.dtype.is_integer):
        raise TypeError(f"conj takes numbers, not {x.dtype.name}")
    return ops.Conj(x, name=name) if x.dtype.is_complex else x


@elementwise
def logical_xor(x: Any, y: Any, name: str | None = "LogicalXor") -> Any:
    """True where exactly one is."""
    return ops.LogicalAnd(ops.LogicalOr(x, y), ops.LogicalNot(ops.LogicalAnd(x, y)), name=name)


@elementwise
def log_sigmoid(x: Any, name: str | None = None) -> Any:
    """log(sigmoid(x)), without overflow."""
    return ops.Neg(ops.Softplus(ops.Neg(x)), name=name or "LogSigmoid")


@elementwise
def erfcinv(x: Any, name: str | None = None) -> Any:
    """The inverse of `erfc`."""
    return ops.Mul(ops.Ndtri(0.5 * as_tensor(x)), -math.sqrt(0.5), name=name)


@elementwise
def reciprocal_no_nan(x: Any, name: str | None = None) -> Any:
    """1 / x, or 0 where x is 0."""
    return ops.DivNoNan(1, as_tensor(x), name=name)


@overloadable
def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    """scalar * x, where `x` may be `IndexedSlices`."""
    if isinstance(x, IndexedSlices):
        return IndexedSlices(scalar_mul(scalar, x.values, name), x.indices, x.dense_shape)
    x, scalar = as_tensors(x, scalar)
    if rank_of(scalar) != 0:
        raise ValueError(f"scalar must be a scalar, but has shape {scalar.shape}")
    return ops.Mul(scalar, x, name=name)


@overloadable
def add_n(inputs: Any, name: str | None = None) -> Any:
    """The sum of a list of tensors of one shape."""
    if is_tensor(inputs) or not (inputs := list(inputs)):
        raise ValueError("inputs must be a list of at least one tensor")
    return ops.AddN([as_tensor(x) for x in inputs], name=name)


def accumulate_n(
    inputs: Any, shape: Any = None, tensor_dtype: Any = None, name: str | None = None
) -> Any:
    """`add_n`, with a check of the shape and the dtype."""
    total = add_n(inputs, name)
    total.shape.assert_is_compatible_with(shape)
    if tensor_dtype is not None and total.dtype != tensor_dtype:
        raise TypeError(f"tensor_dtype is {tensor_dtype!r}, but the inputs are {total.dtype!r}")
    return total


def polyval(coeffs: list[Any], x: Any, name: str | None = None) -> Any:
    """The polynomial with these coefficients, highest power first."""
    if not isinstance(coeffs, list):
        raise ValueError(f"coeffs must be a list, not {type(coeffs).__name__}")
    x = as_tensor(x)
    total = as_tensor(coeffs[0], hint=x.dtype) if coeffs else zeros_like(x)
    for coefficient in coeffs[1:]:
        total = total * x + coefficient
    return total
