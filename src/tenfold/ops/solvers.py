"""Inverses and systems of linear equations."""

from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import errors
from tenfold.compiler.native import native
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops import _elimination as elimination
from tenfold.ops._elimination import stacked, swap
from tenfold.ops._gradients import (
    Gradients,
    Tensor,
    adjoint,
    batch_product,
    cast,
    conj,
    identity_like,
    settings,
    size_along,
    transposed,
    unbroadcast,
    where,
)
from tenfold.ops._matrices import LAPACK_TYPES, adjoint_of, lapack_op, matrices, squares
from tenfold.prims import ShapeError, Value

_SOLVE = "matrix: T, rhs: T -> output: T"


def _require_matching(matrix: np.ndarray, rhs: np.ndarray, leading: slice = slice(-1)) -> None:
    if matrices(matrix).shape[leading] != matrices(rhs).shape[leading]:
        raise ShapeError(f"rhs {list(rhs.shape)} does not fit the matrix {list(matrix.shape)}")


@lapack_op(
    "MatrixInverse BatchMatrixInverse",
    "input: T -> output: T",
    shaped="*nn -> *nn",
    T=LAPACK_TYPES,
    adjoint=False,
)
def inverse(x: np.ndarray, *, adjoint: bool) -> np.ndarray:
    try:
        result = elimination.solve(squares(x), np.eye(x.shape[-1], dtype=x.dtype))
    except np.linalg.LinAlgError:
        raise ShapeError("Input is not invertible.") from None
    return adjoint_of(result) if adjoint else result


@lapack_op("MatrixSolve BatchMatrixSolve", _SOLVE, shaped="_ * -> *", T=LAPACK_TYPES, adjoint=False)
def solve(matrix: np.ndarray, rhs: np.ndarray, *, adjoint: bool) -> np.ndarray:
    _require_matching(squares(matrix), rhs)
    try:
        return elimination.solve(adjoint_of(matrix) if adjoint else matrix, rhs)
    except np.linalg.LinAlgError:
        raise ShapeError("Input matrix is not invertible.") from None


@lapack_op(
    "MatrixTriangularSolve BatchMatrixTriangularSolve",
    _SOLVE,
    T=LAPACK_TYPES,
    lower=True,
    adjoint=False,
)
def triangular_solve(
    matrix: np.ndarray, rhs: np.ndarray, *, lower: bool, adjoint: bool
) -> np.ndarray:
    _require_matching(squares(matrix), rhs, slice(-2, -1))
    return elimination.solve_triangular(
        adjoint_of(matrix) if adjoint else matrix, rhs, lower != adjoint
    )


@lapack_op(
    "MatrixSolveLs BatchMatrixSolveLs",
    "matrix: T, rhs: T, l2_regularizer: float64 -> output: T",
    shaped="*?n *?k -> *nk",
    T=LAPACK_TYPES,
    fast=True,
)
def least_squares(matrix: np.ndarray, rhs: np.ndarray, l2: np.ndarray, *, fast: bool) -> np.ndarray:
    _require_matching(matrix, rhs)
    if l2.ndim or l2.item() < 0:
        raise ShapeError(f"l2_regularizer must be a scalar that is not negative, not {l2.tolist()}")
    rows, columns = matrix.shape[-2:]
    if not fast:  # TensorFlow then has no regularizer
        u, s, v = np.linalg.svd(matrix, full_matrices=False)
        s[s <= s[..., :1] * (min(rows, columns) * np.finfo(s.dtype).eps)] = np.inf
        return adjoint_of(v) @ (adjoint_of(u) @ rhs / s[..., None])
    back = adjoint_of(matrix)
    gram = back @ matrix if rows >= columns else matrix @ back
    if l2:
        gram += (l2 * np.eye(min(rows, columns))).astype(gram.dtype)
    try:
        elimination.cholesky(gram)
        if rows >= columns:
            return elimination.solve(gram, back @ rhs)
        return back @ elimination.solve(gram, rhs)
    except np.linalg.LinAlgError:
        raise ShapeError("the matrix lacks full rank: set l2_regularizer, or fast=False") from None


@op(
    "TridiagonalMatMul",
    "superdiag: T, maindiag: T, subdiag: T, rhs: T -> output: T",
    T=LAPACK_TYPES,
)
def tridiagonal_matmul(above: Value, main: Value, below: Value, rhs: Value) -> Value:
    shapes = [list(x.shape) for x in (above, main, below)]
    if rhs.rank < 2 or shapes != [[*rhs.shape[:-2], 1, rhs.shape[-2]]] * 3:
        raise ShapeError(f"the diagonals {shapes} must be [..., 1, rows] for rhs {list(rhs.shape)}")
    if not rhs.size:
        return rhs
    above, main, below = (p.move_axis(x, -1, -2) for x in (above, main, below))
    from_next = p.pad_axis(above[..., :-1, :] * rhs[..., 1:, :], -2, 0, 1)
    return main * rhs + from_next + p.pad_axis(below[..., 1:, :] * rhs[..., :-1, :], -2, 1, 0)


def _solve_tridiagonal(x: Any, above: Any, main: Any, below: Any, pivoting: bool) -> bool:
    """Elimination leaves in `below` the second diagonal above, which swapping rows fills."""
    last = len(main) - 1
    above[last] = 0
    for i in range(last):
        lead, below[i + 1] = below[i + 1], 0
        if pivoting and abs(lead) > abs(main[i]):
            lead, main[i] = main[i], lead
            above[i], main[i + 1] = main[i + 1], above[i]
            below[i + 1], above[i + 1] = above[i + 1], 0
            swap(x[i], x[i + 1])
        factor, row = lead / main[i], x[i + 1]
        main[i + 1] -= factor * above[i]
        above[i + 1] -= factor * below[i + 1]
        row -= factor * x[i]
    for step in range(last + 1):
        i = last - step
        row = x[i]
        if main[i] == 0:
            return False
        if step:
            row -= above[i] * x[i + 1]
        if step > 1:
            row -= below[i + 1] * x[i + 2]
        row /= main[i]
    return True


@native
def _tridiagonal_each(x: Any, diagonals: Any, pivoting: bool) -> None:
    for item in range(len(x)):
        own, solution = diagonals[item], x[item]
        if not _solve_tridiagonal(solution, own[0], own[1], own[2], pivoting):
            for i in range(len(solution)):
                row = solution[i]
                row *= np.nan


@lapack_op(
    "TridiagonalSolve",
    "diagonals: T, rhs: T -> output: T",
    shaped="_ * -> *",
    T=LAPACK_TYPES,
    partial_pivoting=True,
    perturb_singular=False,
)
def tridiagonal_solve(
    diagonals: np.ndarray, rhs: np.ndarray, *, partial_pivoting: bool, perturb_singular: bool
) -> np.ndarray:
    if perturb_singular:
        raise errors.UnimplementedError.of("perturb_singular is not supported")
    *batch, size, _ = matrices(rhs).shape
    if diagonals.shape != (*batch, 3, size):
        raise ShapeError(f"diagonals must be {[*batch, 3, size]}, not {list(diagonals.shape)}")
    x = rhs.copy()
    if x.size:
        rows = len(stacked(x)) * size
        _tridiagonal_each(stacked(x), stacked(diagonals.copy()), partial_pivoting, steps=5 * rows)
    return x


@gradient("MatrixInverse")
def _inverse_gradient(call: Call, g: Tensor) -> Tensor:
    (y,), flipped = call.outputs, call.attrs["adjoint"]
    return -batch_product(y, batch_product(g, y, flipped, not flipped), not flipped)


@gradient("MatrixSolve MatrixTriangularSolve")
def _solve_gradient(call: Call, g: Tensor) -> Gradients:
    (matrix, rhs), (x,), flipped = call.inputs, call.outputs, call.attrs["adjoint"]
    to_rhs = getattr(ops, call.type)(matrix, g, **{**settings(call), "adjoint": not flipped})
    to_matrix = -batch_product(*((x, to_rhs) if flipped else (to_rhs, x)), adjoint_b=True)
    if "lower" in call.attrs:
        to_matrix = ops.MatrixBandPart(to_matrix, *((-1, 0) if call.attrs["lower"] else (0, -1)))
    return [unbroadcast(to_matrix, matrix), unbroadcast(to_rhs, rhs)]


@gradient("MatrixSolveLs")
def _least_squares_gradient(call: Call, g: Tensor) -> Gradients:
    if not call.attrs["fast"]:
        raise ValueError("MatrixSolveLs has a gradient only with fast=True")
    (a, b, ridge), (x,) = call.inputs, call.outputs

    def solved(gram: Tensor, rhs: Tensor, is_used: Tensor) -> Tensor:
        # The Gram matrix that the shape does not call for may be singular, so it is replaced.
        identity = identity_like(gram)
        gram = ops.SelectV2(is_used, gram + identity * cast(ridge, gram.dtype), identity)
        return where(is_used, ops.MatrixSolve(gram, rhs))

    is_tall = size_along(a, -2) >= size_along(a, -1)
    is_wide = ops.LogicalNot(is_tall)
    z = solved(batch_product(a, a, True), g, is_tall)
    tall_to_b = batch_product(a, z)
    gram = batch_product(a, a, False, True)
    to_b = tall_to_b + solved(gram, batch_product(a, g), is_wide)
    to_a = (
        batch_product(b - batch_product(a, x), z, False, True)
        + batch_product(solved(gram, b, is_wide), g - batch_product(a, to_b, True), False, True)
        - batch_product(to_b, x, False, True)
    )
    return [to_a, to_b, None]


def _shifted_rows(x: Tensor, by: int) -> Tensor:
    """Row `i` is row `i + by` of `x`, or zeros beyond its edge."""
    zeros = ops.ZerosLike(x[..., :1, :])
    return ops.ConcatV2([x[..., 1:, :], zeros] if by > 0 else [zeros, x[..., :-1, :]], -2)


def _to_diagonals(g: Tensor, x: Tensor) -> list[Tensor]:
    """For the upper, main and lower diagonals of a matrix that multiplies `x`, each as a row."""
    x = conj(x)
    return [
        ops.ExpandDims(ops.Sum(g * t, -1), -2)
        for t in (_shifted_rows(x, 1), x, _shifted_rows(x, -1))
    ]


@gradient("TridiagonalMatMul")
def _tridiagonal_product_gradient(call: Call, g: Tensor) -> Gradients:
    upper, main, lower = map(adjoint, call.inputs[:3])
    to_rhs = _shifted_rows(upper * g, -1) + main * g + _shifted_rows(lower * g, 1)
    return [*_to_diagonals(g, call.inputs[3]), to_rhs]


@gradient("TridiagonalSolve")
def _tridiagonal_solve_gradient(call: Call, g: Tensor) -> Gradients:
    upper, main, lower = ops.Split(-1, transposed(call.inputs[0]), num_split=3)
    flipped = ops.ConcatV2([_shifted_rows(lower, 1), main, _shifted_rows(upper, -1)], -1)
    # TensorFlow conjugates nothing here.
    to_rhs = ops.TridiagonalSolve(transposed(flipped), g, **settings(call))
    return [-ops.ConcatV2(_to_diagonals(to_rhs, conj(call.outputs[0])), -2), to_rhs]
