"""Square roots of matrices, through the complex Schur form, which NumPy lacks.

The form is `x = q* t q`, with `t` triangular and `q` unitary.
"""

import math
from typing import Any

import numpy as np

from tenfold.compiler.native import native
from tenfold.compiler.sharing import in_parts
from tenfold.ops._elimination import stacked

_EPSILON = 2.0**-52
_PATIENCE = 30  # sweeps for an eigenvalue


def _conjugate(z: complex) -> complex:
    return complex(z.real, -z.imag)


def _root(z: complex) -> complex:
    large = math.sqrt((abs(z) + abs(z.real)) / 2)
    small = z.imag / (2 * large) if large else 0.0
    if z.real >= 0:
        return complex(large, small)
    return complex(abs(small), -large if z.imag < 0 else large)


def _rotate_rows(first: Any, second: Any, c: complex, s: complex) -> None:
    for j in range(len(first)):
        a, b = first[j], second[j]
        first[j], second[j] = _conjugate(c) * a + _conjugate(s) * b, c * b - s * a


def _rotate(t: Any, q: Any, i: int, x: Any, y: Any, left: int, bottom: int) -> None:
    """Turns axes `i` and `i + 1` so that (x, y) lies along the first. `t` is 0 past the bounds."""
    size = math.sqrt(x.real * x.real + x.imag * x.imag + y.real * y.real + y.imag * y.imag)
    if y == 0 or size < 1e-100:  # of a matrix that is scaled to about 1
        return
    c, s = x / size, y / size
    _rotate_rows(t[i][left:], t[i + 1][left:], c, s)
    _rotate_rows(q[i], q[i + 1], c, s)
    for j in range(bottom):
        a, b = t[j, i], t[j, i + 1]
        t[j, i], t[j, i + 1] = a * c + b * s, b * _conjugate(c) - a * _conjugate(s)


def _shift(t: Any, last: int, sweeps: int) -> Any:
    """Wilkinson's: the nearer eigenvalue of the corner. Now and then another, to break a cycle."""
    corner, below = t[last, last], t[last, last - 1]
    if sweeps % 10 == 9:
        return corner + abs(below) * complex(0.75, 0.5)
    half, product = (t[last - 1, last - 1] - corner) / 2, t[last - 1, last] * below
    root = _root(half * half + product)
    far = half + root if abs(half + root) > abs(half - root) else half - root
    return corner if far == 0 else corner - product / far


def _triangularize(t: Any, q: Any) -> bool:
    """Leaves rounding errors below the diagonal."""
    size = len(t)
    for column in range(size - 2):
        for step in range(size - 2 - column):
            i = size - 2 - step
            _rotate(t, q, i, t[i, column], t[i + 1, column], column, size)
    last, sweeps = size - 1, 0
    while last > 0 and sweeps < _PATIENCE * size:
        first = last
        while first and abs(t[first, first - 1]) > _EPSILON * (
            abs(t[first, first]) + abs(t[first - 1, first - 1]) + _EPSILON
        ):
            first -= 1
        if first == last:
            last, sweeps = last - 1, 0
            continue
        x, y = t[first, first] - _shift(t, last, sweeps), t[first + 1, first]
        for i in range(first, last):
            if i > first:
                x, y = t[i, i - 1], t[i + 1, i - 1]
            _rotate(t, q, i, x, y, max(i - 1, first), min(i + 2, last) + 1)
            if i > first:
                t[i + 1, i - 1] = 0
        sweeps += 1
    return last == 0


def _triangular_root(t: Any) -> None:
    for column in range(len(t)):
        t[column, column] = _root(t[column, column])
        for step in range(column):
            row = column - 1 - step
            rest = t[row, column]
            for k in range(row + 1, column):
                rest -= t[row, k] * t[k, column]
            t[row, column] = rest / (t[row, row] + t[column, column])


def _root_of(t: Any, root: Any, q: Any, turned: Any, tolerance: float) -> bool:
    """Whether there is one, with imaginary parts of at most `tolerance` of the largest element."""
    size, scale, largest, imaginary = len(t), 0.0, 0.0, 0.0
    for i in range(size):
        for j in range(size):
            q[i, j], turned[i, j], scale = float(i == j), 0, scale + abs(t[i, j])
    if not scale < math.inf:
        return False
    for i in range(size):
        row = t[i]
        row /= scale or 1.0
    if not _triangularize(t, q):
        return False
    _triangular_root(t)
    for i in range(size):
        row = turned[i]
        for k in range(i, size):
            row += t[i, k] * q[k]
    for i in range(size):
        row = root[i]
        for k in range(size):
            row += (_conjugate(q[k, i]) * math.sqrt(scale)) * turned[k]
        for j in range(size):
            largest, imaginary = max(largest, abs(row[j])), max(imaginary, abs(row[j].imag))
    return imaginary <= tolerance * largest


@native
def _root_each(t: Any, roots: Any, work: Any, tolerance: float) -> None:
    for item in range(len(t)):
        if not _root_of(t[item], roots[item], work[0], work[1], tolerance):
            for i in range(len(t[item])):
                row = roots[item, i]
                row *= math.nan


def square_roots(x: np.ndarray) -> np.ndarray:
    """NaN for a matrix that is not finite, or that is real and has no real root."""
    roots, size, is_real = np.zeros(x.shape, complex), x.shape[-1], x.dtype.kind == "f"
    tolerance = math.sqrt(np.finfo(x.dtype).eps) if is_real else 1.0

    def fill(given: np.ndarray, out: np.ndarray) -> None:
        work, steps = np.empty((2, size, size), complex), 3 * x.size * size
        _root_each(given.astype(complex), out, work, tolerance, steps=steps)

    if x.size:
        in_parts(fill, stacked(x), stacked(roots), weight=16 * size)
    return roots.real if is_real else roots
