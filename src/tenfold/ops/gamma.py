"""The gamma function's family: its logarithm and derivatives, zeta, and incomplete integrals."""

import math
from collections.abc import Callable
from functools import partial, reduce
from operator import add, mul

import numpy as np

from tenfold import prims as p
from tenfold.core.attributes import FLOATS
from tenfold.core.calling import ops
from tenfold.core.registry import op
from tenfold.ops._approximation import bernoulli, cases, in_double, interpolated, series
from tenfold.ops._elementwise import WIDE_FLOATS, check_same_shape, unary
from tenfold.ops._gradients import Tensor, broadcasting, slope
from tenfold.prims import Value

# Asymptotic series are exact to rounding once recurrences have moved their argument this far.
_SHIFT = 10
# Near the mean, the incomplete integrals take about 9 sqrt(a) steps.
_MAX_STEPS = 20_000


def _is_whole(x: Value) -> Value:
    return p.equal(x, p.floor(x))


def _paired_steps(x: Value) -> list[Value]:
    """The products of x, x + 1, … up to the shift, taken from both ends."""
    outer = x * (x + (_SHIFT - 1))
    return [outer + n * (_SHIFT - 1 - n) for n in range(_SHIFT // 2)]


def _half_turn_sine(x: Value) -> Value:
    """sin(pi x) for |x| <= 1/2. Unlike `p.sin` of float64, a series can be compiled."""
    angle = x * math.pi
    return angle * series(angle * angle, lambda n: (-1) ** n / math.factorial(2 * n + 1), 12)


def _lgamma_without_roots(x: float) -> float:
    return math.lgamma(x) / (x - 1) / (x - 2)


def _lgamma_parts(x: Value) -> tuple[Value, Value]:
    """For x >= 0, the result is the first less the logarithm of the second."""
    small, is_near_roots = x < _SHIFT, (x > 0.6) & (x < 2.6)
    z = p.select(small, x + _SHIFT, x)
    inverse = 1 / z
    tail = series(inverse * inverse, lambda n: bernoulli(2 * n + 2) / (2 * n + 2) / (2 * n + 1), 8)
    stirling = (z - 0.5) * (p.log(z) - 1) + (math.log(2 * math.pi) - 1) / 2 + tail * inverse
    near_roots = interpolated(x, _lgamma_without_roots, 0.6, 2.6, 30) * (x - 1) * (x - 2)
    steps = p.select(small & ~is_near_roots, reduce(mul, _paired_steps(x)), 1)
    return p.select(is_near_roots, near_roots + 0, stirling), steps


def _positive_lgamma(x: Value) -> Value:
    main, steps = _lgamma_parts(x)
    return main - p.log(steps)


def _lgamma(x: Value) -> Value:
    main, steps = _lgamma_parts(abs(x))
    reflection = steps / -x * (math.pi / abs(_half_turn_sine(x - p.rint(x))))
    is_reflected = x < -1e-100  # nearer to the pole the two sides agree, and this would overflow
    result = main - p.log(p.select(is_reflected, reflection, steps))
    return cases((p.equal(abs(x), np.inf), np.inf), (is_reflected, -result), otherwise=result)


def _digamma(x: Value) -> Value:
    start = p.select(x < 0, 1 - x, x)
    z = start + _SHIFT
    square = 1 / (z * z)
    tail = series(square, lambda n: bernoulli(2 * n + 2) / (2 * n + 2), 8) * square
    middle = p.minimum(start * 2 + (_SHIFT - 1), 1e300)
    steps = reduce(add, [middle / pair for pair in _paired_steps(start)])
    positive, r = p.log(z) - 0.5 / z - tail - steps, x - p.rint(x)
    return cases(
        ((x < 0) & _is_whole(x), np.nan),
        (x < 0, positive - _half_turn_sine(0.5 - abs(r)) / _half_turn_sine(r) * math.pi),
        otherwise=positive,
    )


def _positive_zeta(x: Value, q: Value) -> Value:
    """The first terms one by one, and the rest by the Euler-Maclaurin formula."""

    def power(base: Value, exponent: Value) -> Value:  # `p.power` of float64 cannot be compiled
        return p.select(p.equal(base, 1), 1, p.exp(p.log(base) * exponent))

    z, steps = q + _SHIFT, p.iota(_SHIFT, np.float64, trailing=q.rank)
    total, first = p.total(power(q + steps, -x), 0), power(z, 1 - x)
    rest, derivative = 1 / (x - 1) + 0.5 / z, x / z / z
    for n in range(2, 26, 2):
        rest = rest + derivative * float(bernoulli(n) / math.factorial(n))
        derivative = derivative * ((x + (n - 1)) * (x + n) * (1 / (z * z)))
    return total + p.select(p.equal(first, 0), 0, first * rest)


def _alternating(n: Value) -> Value:
    return 1 - (n - p.floor(n * 0.5) * 2) * 2


def _zeta(x: Value, q: Value) -> Value:
    # The terms below zero mirror a stretch of the terms above it.
    fraction = q - p.floor(q)
    sums = _positive_zeta(x, p.stack([p.select(q > 0, q, fraction), 1 - fraction, 1 - q]))
    return cases(
        (p.equal(x, 1), np.inf),
        (x < 1, np.nan),
        (q > 0, sums[0]),
        (_is_whole(q) & p.equal(_alternating(x), 1), np.inf),
        (_is_whole(q) | ~_is_whole(x), np.nan),
        otherwise=sums[0] + _alternating(x) * (sums[1] - sums[2]),
    )


def _polygamma(n: Value, x: Value) -> Value:
    higher = -_alternating(n) * p.exp(_positive_lgamma(n + 1)) * _zeta(n + 1, x)
    return cases(((n < 0) | ~_is_whole(n), np.nan), (p.equal(n, 0), _digamma(x)), otherwise=higher)


def _converge(step: Callable[..., list[Value]], tolerance: float, *state: Value) -> list[Value]:
    """Iterates `step(n, *state)`, which gives how much has changed and the next state."""

    def unsettled(n: Value, change: Value, *state: Value) -> Value:
        return p.reduce(p.bit_or, change > tolerance) & (n < _MAX_STEPS)

    def advance(n: Value, change: Value, *state: Value) -> list[Value]:
        return [n + 1, *step(n, *state)]

    initial = [p.constant(1.0), p.full(state[0].shape, 1, np.float64), *state]
    return list(p.while_loop(unsettled, advance, initial)[2:])


def _nonzero(x: Value) -> Value:
    return p.select(p.equal(x, 0), 1e-150, x)


def _lentz(a: Value, b: Value, result: Value, upper: Value, lower: Value) -> list[Value]:
    """Adds a / (b + …) to the end of a continued fraction, as a step for `_converge`."""
    upper, lower = _nonzero(b + a / upper), 1 / _nonzero(b + a * lower)
    return [abs(upper * lower - 1), result * (upper * lower), upper, lower]


def _gamma_tail(
    a: Value, x: Value, upper: Value, tolerance: float, with_slope: bool = False
) -> list[Value]:
    """The `upper` or lower regularized integral over `_gamma_weight`, and its derivative in `a`."""
    is_defined = ~_outside_domain(a, x)
    a, x = p.select(is_defined, a, 1), p.select(is_defined, x, 0)  # others might never settle
    # Each method gets an argument that settles at once where the other one is used.
    near, first = p.select(upper, 0, x), p.select(upper, x, a * 1e9 + 1e9) + 1 - a
    zeros = p.zeros(a.shape, a.dtype)

    def add_term(n: Value, total: Value, term: Value, *slopes: Value) -> list[Value]:
        term = term * near / (a + n)
        if not slopes:
            return [term / total, total + term, term]
        slope = (slopes[1] * near - term) / (a + n)
        return [(term - slope) / total, total + term, term, slopes[0] + slope, slope]

    def add_level(n: Value, result: Value, high: Value, low: Value, *slopes: Value) -> list[Value]:
        """The slopes are those of the three others' logarithms."""
        change, *state = _lentz(top := n * (a - n), first + n * 2, result, high, low)
        if not slopes:
            return [change, *state]
        of_high = ((n - top * slopes[1]) / high - 1) / state[1]
        of_low = (1 - (n + top * slopes[2]) * low) * state[2]
        growth = of_high + of_low
        return [change + abs(growth), *state, slopes[0] + growth, of_high, of_low]

    total, _, *of_total = _converge(
        add_term, tolerance, 1 / a, 1 / a, *[-1 / (a * a)] * 2 * with_slope
    )
    starts = [-1 / first, -1 / first, zeros] * with_slope
    fraction, _, _, *of_fraction = _converge(add_level, tolerance, first, first, zeros, *starts)
    tail = p.select(upper, 1 / fraction, total)
    return [tail, p.select(upper, -of_fraction[0] * tail, of_total[0])] if with_slope else [tail]


def _gamma_weight(a: Value, x: Value) -> Value:
    return p.exp(a * p.log(x) - x - _positive_lgamma(a))


def _outside_domain(a: Value, x: Value) -> Value:
    return ~((a > 0) & (x >= 0))


def _incomplete_gamma(a: Value, x: Value, wants_upper: bool, tolerance: float) -> Value:
    upper = x > a + 1
    (tail,) = _gamma_tail(a, x, upper, tolerance)
    tail = p.select(p.equal(x, np.inf), 0, _gamma_weight(a, x) * tail)
    result = p.select(p.equal(upper, wants_upper), tail, 1 - tail)
    return p.select(_outside_domain(a, x), np.nan, result)


def _gamma_slope(a: Value, x: Value, scale: Value, tolerance: float) -> Value:
    """The lower integral's derivative in `a`, with `scale` in place of `_gamma_weight`."""
    upper = x > a + 1
    tail, of_tail = _gamma_tail(a, x, upper, tolerance, with_slope=True)
    slope = scale * (tail * (p.log(x) - _digamma(a)) + of_tail)
    return cases(
        (p.equal(x, 0), 0), (_outside_domain(a, x), np.nan), (upper, -slope), otherwise=slope
    )


def _igamma(tolerance: float, a: Value, x: Value) -> Value:
    # TensorFlow answers 0 at 0 before it looks at `a`.
    return p.select(p.equal(x, 0), 0, _incomplete_gamma(a, x, False, tolerance))


def _betainc(tolerance: float, a: Value, b: Value, x: Value) -> Value:
    valid = (a >= 0) & (b >= 0) & (x >= 0) & (x <= 1)
    x = p.select(valid, x, np.nan)
    at_zero = p.convert(p.equal(a, 0), x.dtype)
    logs = _positive_lgamma(p.stack([a + b, a, b]))
    weight = p.exp(logs[0] - logs[1] - logs[2] + a * p.log(x) + b * p.log1p(-x))
    # The fraction converges quickly only below the mean.
    flip = x > (a + 1) / (a + b + 2)
    a, b, x = p.select(flip, b, a), p.select(flip, a, b), p.select(flip, 1 - x, x)

    def add_level(n: Value, *state: Value) -> list[Value]:
        m = p.floor(n * 0.5)
        top = p.select(p.equal(m * 2, n), m * (b - m), -(a + m) * (a + b + m))
        return _lentz(top * x / ((a + n - 1) * (a + n)), ones, *state)

    ones = p.full(x.shape, 1, x.dtype)
    tail = weight / a / _converge(add_level, tolerance, ones, ones, ones * 0)[0]
    result = p.select(flip, 1 - tail, tail)
    # With one parameter at 0, all the mass is at one end.
    return p.select(valid & (p.equal(a, 0) ^ p.equal(b, 0)), at_zero, result)


def _iterated(function: Callable[..., Value], *operands: Value) -> Value:
    """The function takes first the relative change at which it may stop."""
    tolerance = 4e-16 if operands[0].dtype.itemsize == 8 else 1e-9
    return in_double(partial(function, tolerance))(*operands)


@op("Betainc", "a: T, b: T, x: T -> z: T", T=WIDE_FLOATS)
def betainc(a: Value, b: Value, x: Value) -> Value:
    check_same_shape(*[operand for operand in (a, b, x) if operand.rank] or [x])
    return _iterated(_betainc, a, b, x)


def _declare(name: str, function: Callable[..., Value], inputs: str = "a: T, x: T -> z: T") -> None:
    op(name, inputs, T=WIDE_FLOATS)(partial(_iterated, function))


unary("Lgamma", FLOATS)(in_double(_lgamma))
unary("Digamma", FLOATS)(in_double(_digamma))
op("Zeta", "x: T, q: T -> z: T", T=WIDE_FLOATS)(in_double(_zeta))
op("Polygamma", "a: T, x: T -> z: T", T=WIDE_FLOATS)(in_double(_polygamma))
_declare("Igamma", _igamma)
_declare("Igammac", lambda tolerance, a, x: _incomplete_gamma(a, x, True, tolerance))
_declare("IgammaGradA", lambda tolerance, a, x: _gamma_slope(a, x, _gamma_weight(a, x), tolerance))
_declare(
    "RandomGammaGrad",
    lambda tolerance, a, x: _gamma_slope(a, x, -x, tolerance),
    "alpha: T, sample: T -> output: T",
)


def _gamma_density(a: Tensor, x: Tensor) -> Tensor:
    return ops.Exp(ops.Xlogy(a - 1, x) - x - ops.Lgamma(a))


def _beta_density(a: Tensor, b: Tensor, x: Tensor) -> Tensor:
    log_beta = ops.Lgamma(a) + ops.Lgamma(b) - ops.Lgamma(a + b)
    return ops.Exp(ops.Xlog1py(b - 1, -x) + ops.Xlogy(a - 1, x) - log_beta)


slope("Lgamma", lambda x, y: ops.Digamma(x))
slope("Digamma", lambda x, y: ops.Polygamma(1, x))
broadcasting("Polygamma", None, lambda g, n, x: g * ops.Polygamma(n + 1, x))
broadcasting("Zeta", None, lambda g, x, q: g * -x * ops.Zeta(x + 1, q))
broadcasting("Betainc", None, None, lambda g, a, b, x: g * _beta_density(a, b, x))
broadcasting(
    "Igamma", lambda g, a, x: g * ops.IgammaGradA(a, x), lambda g, a, x: g * _gamma_density(a, x)
)
broadcasting(
    "Igammac", lambda g, a, x: -g * ops.IgammaGradA(a, x), lambda g, a, x: -g * _gamma_density(a, x)
)
