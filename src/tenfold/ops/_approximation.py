"""What special functions are built from. They all compute in float64 and round once at the end."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial

import numpy as np

from tenfold import prims as p
from tenfold.prims import Value
from tenfold.prims.elementary import horner


def _in_double(function: Callable[..., Value], *operands: Value) -> Value:
    shape = p.broadcast_shapes(*[x.shape for x in operands])
    wide = [p.broadcast(p.convert(x, np.float64), shape) for x in operands]
    return p.convert(function(*wide), operands[0].dtype)


def in_double(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function, given its operands as float64 of one shape."""
    return partial(_in_double, function)


def cases(*choices: tuple[Value, Value | float], otherwise: Value) -> Value:
    """For each element, the result that goes with the first condition that holds."""
    for condition, result in reversed(choices):
        otherwise = p.select(condition, result, otherwise)
    return otherwise


def series(x: Value, coefficient: Callable[[int], float | Fraction], count: int) -> Value:
    coefficients = [float(coefficient(n)) for n in range(count)]
    if count < 16:
        return horner(x, coefficients)
    # A processor works on four short chains at once, but would wait for each step of a long one.
    square = x * x
    a, b, c, d = (horner(square * square, coefficients[start::4]) for start in range(4))
    return (b * x + a) + (d * x + c) * square


@cache
def _chebyshev(function: Callable[[float], float], degree: int, *domain: float) -> list[float]:
    from numpy.polynomial import Chebyshev

    return Chebyshev.interpolate(np.vectorize(function), degree, domain).coef.astype(float).tolist()


def interpolated(
    x: Value, function: Callable[[float], float], low: float, high: float, degree: int
) -> Value:
    """A smooth `function` on [low, high]. Unlike Horner's rule, this is stable at any degree."""
    first, *middle, last = _chebyshev(function, degree, low, high)
    doubled = (x - (low + high) / 2) * (4 / (high - low))
    current, previous = p.constant(last), p.constant(0.0)
    for coefficient in reversed(middle):
        current, previous = doubled * current + (coefficient - previous), current
    return doubled * current * 0.5 - previous + first


@cache
def bernoulli(n: int) -> Fraction:
    earlier = sum(math.comb(n + 1, k) * bernoulli(k) for k in range(n))
    return Fraction(-earlier, n + 1) if n else Fraction(1)


def gamma_average(order: int, power: float, scale: complex) -> complex:
    """The mean of (1 + scale t) ** power, where t has a gamma distribution of shape order + 1/2.

    Such means are the slowly varying factors of Bessel and Fresnel functions of large arguments.
    """
    roots = np.linspace(-7, 7, 281)  # in the root of t, the trapezoid rule converges geometrically
    weights = np.exp(-(roots**2)) * roots ** (2 * order)
    return complex(np.average((1 + scale * roots**2) ** power, weights=weights))
