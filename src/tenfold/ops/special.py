"""Inverse error functions, and the integrals named after Dawson, Fresnel and Spence."""

import math

import numpy as np

from tenfold import prims as p
from tenfold.core.attributes import FLOATS
from tenfold.core.calling import ops
from tenfold.ops._approximation import (
    bernoulli,
    cases,
    gamma_average,
    in_double,
    interpolated,
    series,
)
from tenfold.ops._elementwise import unary
from tenfold.ops._gradients import slope
from tenfold.prims import Value


def _inverse_erf(y: Value, rest: Value, dtype: np.dtype) -> Value:
    """The x at which erf is `y` >= 0 and erfc is `rest`. Each is used where it has more digits."""
    # Winitzki's estimate has about three digits, and each of Halley's steps triples them.
    logarithm = p.log(rest * (y + 1))
    middle = logarithm * 0.5 + 2 / (math.pi * 0.147)
    estimate = p.sqrt(p.sqrt(middle * middle - logarithm / 0.147) - middle)
    x = p.select(y < 0.01, y * (math.sqrt(math.pi) / 2), estimate)
    for _ in range(2 if dtype.itemsize == 8 else 1):
        tail, flatness = p.erfc(x), p.exp(x * x) * (math.sqrt(math.pi) / 2)
        # The tail falls so steeply that only its logarithm is near enough to a line.
        step = p.select(y < 0.5, y - p.erf(x), tail * p.log(tail / rest)) * flatness
        x = x + step / (step * (p.select(y < 0.5, 0, 0.5 / (tail * flatness)) - x) + 1)
    return p.select(p.equal(rest, 0), np.inf, x)


@unary("Erfinv", FLOATS)
def erfinv(x: Value) -> Value:
    size = abs(p.convert(x, np.float64))
    return p.copysign(p.convert(_inverse_erf(size, 1 - size, x.dtype), x.dtype), x)


@unary("Ndtri", FLOATS)
def ndtri(x: Value) -> Value:
    wide = p.convert(x, np.float64)
    size = _inverse_erf(abs(wide * 2 - 1), p.minimum(wide, 1 - wide) * 2, x.dtype)
    return p.convert(p.copysign(size * math.sqrt(2), wide - 0.5), x.dtype)


@unary("Expint", FLOATS)
@in_double
def expint(x: Value) -> Value:
    near = series(x, lambda n: 1 / ((n + 1) * math.factorial(n + 1)), 105) * x
    far = series(1 / x, math.factorial, 36) / x * p.exp(x)
    return p.select(x < 40, near + (p.log(x) + np.euler_gamma), far)


@unary("Dawsn", FLOATS)
@in_double
def dawsn(x: Value) -> Value:
    square = x * x
    near = series(square, lambda n: 1 / ((2 * n + 1) * math.factorial(n)), 100) * x
    far = series(0.5 / square, lambda n: math.prod(range(1, 2 * n, 2)), 34) * 0.5 / x
    return p.select(square < 36, near * p.exp(-square), far)


@unary("Spence", FLOATS)
@in_double
def spence(x: Value) -> Value:
    # Two identities bring the argument into [1/2, 1], where the series in its logarithm is short.
    inside = p.select(x > 1, 1 / x, x)
    low = inside < 0.5
    u = -p.select(low, p.log1p(-inside), p.log(inside))
    total = series(u, lambda n: bernoulli(n) / math.factorial(n + 1), 19) * u
    product = p.select(p.equal(inside, 0), 0, p.log(inside) * u)
    total = p.select(low, math.pi**2 / 6 + product - total, total)
    return cases(
        ((x < 0) | p.equal(x, np.inf), np.nan),
        (x > 1, -total - p.log(x) * p.log(x) * 0.5),
        otherwise=total,
    )


def _fresnel_in_phase(inverse: float) -> float:
    return gamma_average(0, -1, -1j * inverse).real


def _fresnel_in_quadrature(inverse: float) -> float:
    return gamma_average(0, -1, -1j * inverse).imag


def _fresnel(x: Value, odd: int) -> Value:
    """The integral of the sine (`odd` 1) or the cosine (`odd` 0) of pi t² / 2."""

    def coefficient(n: int) -> float:
        return 1 / (math.factorial(2 * n + odd) * (4 * n + 2 * odd + 1))

    size = abs(x)
    phase = x * x * (math.pi / 2)
    near = series(-phase * phase, coefficient, 20) * (size * phase if odd else size)
    f = interpolated(1 / phase, _fresnel_in_phase, 0, 1 / 6, 26)
    g = interpolated(1 / phase, _fresnel_in_quadrature, 0, 1 / 6, 26)
    sin, cos = p.sin(phase), p.cos(phase)
    far = 0.5 + (-f * cos - g * sin if odd else f * sin - g * cos) / (size * math.pi)
    return p.copysign(cases((phase < 6, near), (p.equal(phase, np.inf), 0.5), otherwise=far), x)


unary("FresnelCos", FLOATS)(in_double(lambda x: _fresnel(x, 0)))
unary("FresnelSin", FLOATS)(in_double(lambda x: _fresnel(x, 1)))


slope("Erfinv", lambda x, y: ops.Exp(ops.Square(y)) * (math.sqrt(math.pi) / 2))
slope("Ndtri", lambda x, y: ops.Exp(ops.Square(y) / 2) * math.sqrt(2 * math.pi))
slope("Dawsn", lambda x, y: 1 - 2 * x * y)
slope("Expint", lambda x, y: ops.Exp(x) / x)
slope("FresnelCos", lambda x, y: ops.Cos(ops.Square(x) * (math.pi / 2)))
slope("FresnelSin", lambda x, y: ops.Sin(ops.Square(x) * (math.pi / 2)))
slope("Spence", lambda x, y: ops.SelectV2(ops.Equal(x, 1), -1, ops.Log(x) / (1 - x)))
