"""Bessel functions of orders 0 and 1: power series near zero, slowly varying factors beyond."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from tenfold import prims as p
from tenfold.core.attributes import FLOATS
from tenfold.core.calling import ops
from tenfold.ops._approximation import cases, gamma_average, in_double, interpolated, series
from tenfold.ops._elementwise import unary
from tenfold.ops._gradients import Tensor, slope
from tenfold.prims import Value


def _ascending(
    order: int, x: Value, sign: int, count: int, weight: Callable[[int], float] = lambda _: 1
) -> Value:
    """The power series of I (`sign` 1) or J (`sign` -1), with a weight on each term."""

    def coefficient(n: int) -> float:
        return weight(n) / math.factorial(n) / math.factorial(n + order)

    total = series(x * x * (sign / 4), coefficient, count)
    return total * x * 0.5 if order else total


def _logarithmic(order: int, x: Value, sign: int) -> Value:
    """The part of the series of K and Y that is not their pole."""

    def digamma(n: int) -> float:
        return sum(1 / k for k in range(1, n)) - np.euler_gamma

    weighted = _ascending(order, x, sign, 17, lambda n: digamma(n + 1) + digamma(n + 1 + order))
    return p.log(x * 0.5) * _ascending(order, x, sign, 17) - weighted * 0.5


def _scaled_i(order: int, x: Value) -> Value:
    def coefficient(n: int) -> float:
        return math.prod(((2 * k - 1) ** 2 - 4 * order**2) / (8 * k) for k in range(1, n + 1))

    size = abs(x)
    far = series(1 / size, coefficient, 24) / (p.sqrt(size) * math.sqrt(2 * math.pi))
    result = p.select(size < 20, _ascending(order, size, 1, 36) * p.exp(-size), far)
    return p.copysign(result, x) if order else result


def _i(order: int, x: Value) -> Value:
    return _scaled_i(order, x) * p.exp(abs(x))


@cache
def _amplitude(order: int, direction: complex, part: str) -> Callable[[float], float]:
    """A part of the factor that corrects the leading asymptotic term, as a function of 1 / x."""
    return lambda inverse: getattr(gamma_average(order, order - 0.5, direction * inverse / 2), part)


def _scaled_k(order: int, x: Value) -> Value:
    near = 1 / x + _logarithmic(1, x, 1) if order else -_logarithmic(0, x, 1)
    far = interpolated(1 / x, _amplitude(order, 1, "real"), 0, 0.5, 24) * p.sqrt(math.pi / 2 / x)
    # TensorFlow extends the poles of K and Y over the negative numbers.
    return cases((x <= 0, np.inf), (x < 2, near * p.exp(x)), otherwise=far)


def _k(order: int, x: Value) -> Value:
    return _scaled_k(order, x) * p.exp(-x)


def _waves(order: int, degree: int, x: Value, sin: Value, cos: Value) -> tuple[Value, Value]:
    """J and Y from 4 on."""
    real, imag = (
        interpolated(1 / x, _amplitude(order, 1j, part), 0, 0.25, degree)
        for part in ("real", "imag")
    )
    # The phase is x less an odd multiple of pi / 4, which subtracting would round.
    plus, minus = sin + cos, sin - cos
    cos, sin = (minus, -plus) if order else (plus, minus)
    scale = 1 / (p.sqrt(x) * math.sqrt(math.pi))
    return (real * cos - imag * sin) * scale, (real * sin + imag * cos) * scale


def _j(order: int, degree: int, x: Value, *turn: Value) -> Value:
    far = _waves(order, degree, abs(x), *turn)[0]
    signed = p.select(x < 0, -far, far) if order else far
    return p.select(abs(x) < 4, _ascending(order, x, -1, min(degree + 3, 17)), signed)


def _y(order: int, degree: int, x: Value, *turn: Value) -> Value:
    near = (_logarithmic(order, x, -1) - order / x) * (2 / math.pi)
    return cases((x <= 0, -np.inf), (x < 4, near), otherwise=_waves(order, degree, x, *turn)[1])


def _oscillating(function: Callable[..., Value], order: int, x: Value) -> Value:
    """The sine and cosine are taken in the precision of `x`, since float32's can be compiled."""
    size, degree = abs(p.widened(x)), 22 if x.dtype.itemsize == 8 else 9
    return in_double(partial(function, order, degree))(x, p.sin(size), p.cos(size))


for _order in (0, 1):
    for _name, _function in {"I{}": _i, "I{}e": _scaled_i, "K{}": _k, "K{}e": _scaled_k}.items():
        unary("Bessel" + _name.format(_order), FLOATS)(in_double(partial(_function, _order)))
    unary(f"BesselJ{_order}", FLOATS)(partial(_oscillating, _j, _order))
    unary(f"BesselY{_order}", FLOATS)(partial(_oscillating, _y, _order))


def _over(y: Tensor, x: Tensor) -> Tensor:
    """`y / x` for a function of order 1, whose slope at zero is a half."""
    return ops.SelectV2(ops.Equal(x, 0), 0.5, ops.DivNoNan(y, x))


slope("BesselI0", lambda x, y: ops.BesselI1(x))
slope("BesselI0e", lambda x, y: ops.BesselI1e(x) - ops.Sign(x) * y)
slope("BesselI1", lambda x, y: ops.BesselI0(x) - _over(y, x))
slope("BesselI1e", lambda x, y: ops.BesselI0e(x) - y * ops.Sign(x) - _over(y, x))
slope("BesselJ0", lambda x, y: -ops.BesselJ1(x))
slope("BesselJ1", lambda x, y: ops.BesselJ0(x) - _over(y, x))
slope("BesselK0", lambda x, y: -ops.BesselK1(x))
slope("BesselK0e", lambda x, y: y - ops.BesselK1e(x))
slope("BesselK1", lambda x, y: -ops.BesselK0(x) - y / x)
slope("BesselK1e", lambda x, y: y * (1 - 1 / x) - ops.BesselK0e(x))
slope("BesselY0", lambda x, y: -ops.BesselY1(x))
slope("BesselY1", lambda x, y: ops.BesselY0(x) - y / x)
