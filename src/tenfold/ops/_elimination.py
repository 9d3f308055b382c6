"""Factoring and solving batches of matrices, in the last two axes.

LAPACK and NumPy's products take the large ones. For small ones their calls cost more than the
arithmetic, so native loops take those once that pays. A failure is NumPy's `LinAlgError`.
"""

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from tenfold.compiler.native import Native, native
from tenfold.compiler.sharing import in_parts
from tenfold.prims import broadcast_shapes

Array = np.ndarray
_SMALL = 32  # rows


def stacked(x: Array) -> Array:
    """Dense, with one batch axis. It is a view of an `x` that is dense."""
    return x.ravel().reshape(math.prod(x.shape[:-2]), *x.shape[-2:])


def batch_numbers(a: Array, x: Array) -> Array:
    """For each matrix of `x`, which one of `a` is broadcast to it."""
    numbers = np.empty(x.shape[:-2], np.int64)
    numbers[...] = np.arange(math.prod(a.shape[:-2])).reshape(a.shape[:-2])
    return numbers.ravel()


def _pays(loop: Native, x: Array) -> bool:
    return x.shape[-1] <= _SMALL and loop.pays(x.size // 16)


def swap(first: Any, second: Any) -> None:
    for i in range(len(first)):
        first[i], second[i] = second[i], first[i]


def _substitute(a: Any, x: Any, lower: bool, has_unit_diagonal: bool) -> None:
    size = len(a)
    for step in range(size):
        i = step if lower else size - 1 - step
        row = x[i]
        for j in range(0 if lower else i + 1, i if lower else size):
            row -= a[i, j] * x[j]
        if not has_unit_diagonal:
            row /= a[i, i]


def _factor(a: Any, companion: Any, start: int, stop: int) -> bool:
    """Eliminates below the diagonal in these columns, and swaps the companion's rows with `a`'s."""
    for step in range(start, stop):
        pivot, largest = step, abs(a[step, step])
        for i in range(step + 1, len(a)):
            size = abs(a[i, step])
            pivot, largest = i if size > largest else pivot, max(largest, size)
        if largest == 0:
            return False
        if pivot != step:
            swap(a[step], a[pivot])
            swap(companion[step], companion[pivot])
        for i in range(step + 1, len(a)):
            a[i, step] /= a[step, step]
            rest = a[i][step + 1 : stop]
            rest -= a[i, step] * a[step][step + 1 : stop]
    return True


@native
def _factor_each(a: Any, order: Any, start: int, stop: int) -> bool:
    for item in range(len(a)):  # noqa: SIM110
        if not _factor(a[item], order[item], start, stop):
            return False
    return True


@native
def _solve_each(a: Any, x: Any, rhs: Any, which: Any, work: Any) -> bool:
    for item in range(len(x)):
        own = x[item]
        for i in range(len(work)):
            work[i][:] = a[item, i]
            own[i][:] = rhs[which[item], i]
        if not _factor(work, own, 0, len(work)):
            return False
        _substitute(work, own, True, True)
        _substitute(work, own, False, False)
    return True


@native
def _substitute_each(x: Any, a: Any, which: Any, lower: bool) -> None:
    for item in range(len(x)):
        _substitute(a[which[item]], x[item], lower, False)


@native
def _cholesky_each(a: Any, roots: Any) -> bool:
    for item in range(len(a)):
        given, root = a[item], roots[item]
        for j in range(len(given)):
            above = root[j][:j]
            for i in range(j, len(given)):
                rest, row = given[i, j], root[i]
                for k in range(len(above)):
                    rest -= row[k] * above[k]
                if i == j and not rest > 0:
                    return False
                row[j] = np.sqrt(rest) if i == j else rest / root[j, j]
    return True


def _require(*successes: int) -> None:
    if not all(successes):
        raise LinAlgError


def cholesky(a: Array) -> Array:
    if a.dtype.kind == "c" or not _pays(_cholesky_each, a):
        return np.linalg.cholesky(a)
    roots = np.zeros(a.shape, a.dtype)
    _require(*in_parts(_cholesky_each, stacked(a), stacked(roots), weight=2))
    return roots


def solve(a: Array, rhs: Array) -> Array:
    """`rhs` has the batch of `a`, or is one matrix."""
    if not _pays(_solve_each, a):
        return np.linalg.solve(a, rhs)

    def solve_part(a: Array, x: Array, which: Array) -> int:
        return _solve_each(a, x, sides, which, np.empty(a.shape[1:], a.dtype))

    x, sides = np.empty((*a.shape[:-1], rhs.shape[-1]), a.dtype), stacked(rhs)
    _require(*in_parts(solve_part, stacked(a), stacked(x), batch_numbers(rhs, x), weight=4))
    return x


def _substitute_by_halves(a: Array, x: Array, lower: bool, smallest: int) -> None:
    """So that matrix products do most of the work."""
    if (size := a.shape[-1]) == 1:
        x /= a
    elif size <= smallest:
        blocks, solved, which = stacked(a), stacked(x), batch_numbers(a, x)
        in_parts(lambda own, at: _substitute_each(own, blocks, at, lower), solved, which, weight=2)
        x[...] = solved.reshape(x.shape)
    else:
        first, second = [slice(size // 2), slice(size // 2, size)][:: 1 if lower else -1]
        _substitute_by_halves(a[..., first, first], x[..., first, :], lower, smallest)
        x[..., second, :] -= a[..., second, first] @ x[..., first, :]
        _substitute_by_halves(a[..., second, second], x[..., second, :], lower, smallest)


def solve_triangular(a: Array, rhs: Array, lower: bool) -> Array:
    """The batches broadcast together. Only one triangle is read."""
    x = np.empty(broadcast_shapes(a.shape[:-2], rhs.shape[:-2]) + rhs.shape[-2:], rhs.dtype)
    if x.size:
        x[...] = rhs
        pays = _substitute_each.pays(20 * a.shape[-1] + x.size // 16)
        _substitute_by_halves(a, x, lower, _SMALL if pays else 1)
    return x


def lu(a: Array) -> tuple[Array, Array]:
    """Both factors in one matrix, and the order of the rows."""
    factors, size = stacked(a.copy()), a.shape[-1]
    order = np.empty((*factors.shape[:2], 1))
    order[..., 0] = np.arange(size)
    for start in range(0, size, _SMALL):
        stop = min(start + _SMALL, size)
        _require(_factor_each(factors, order, start, stop, steps=2 * a.size))
        if stop < size:
            block, right = factors[:, start:stop, start:stop], factors[:, start:stop, stop:]
            right[...] = solve_triangular(np.where(np.eye(_SMALL), 1, block), right, True)
            factors[:, stop:, stop:] -= factors[:, stop:, start:stop] @ right
    return factors.reshape(a.shape), order.reshape(a.shape[:-1])
