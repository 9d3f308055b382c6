"""Matrix decompositions, and what follows from them."""

from typing import Any

import numpy as np

from tenfold.core.attributes import COMPLEX, INDEX32
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.ops import _elimination as elimination
from tenfold.ops._gradients import (
    Tensor,
    adjoint,
    batch_product,
    cast,
    concatenated,
    conj,
    identity_like,
    product,
    shape_of,
    size_along,
    transposed,
    where,
)
from tenfold.ops._matrices import LAPACK_TYPES, adjoint_of, lapack_op, matrices, squares
from tenfold.ops._schur import square_roots
from tenfold.prims import ShapeError

Arrays = tuple[Any, ...]

_UNARY = "input: T -> output: T"
_NOT_COMPUTED = 0  # TensorFlow gives a scalar in place of vectors that were not asked for


@lapack_op("Cholesky BatchCholesky", _UNARY, shaped="*nn -> *nn", T=LAPACK_TYPES)
def cholesky(x: np.ndarray) -> np.ndarray:
    """A matrix that is not positive definite gives NaN, not an error."""
    try:
        return elimination.cholesky(squares(x))
    except np.linalg.LinAlgError:
        return np.stack(list(map(cholesky, x))) if x.ndim > 2 else np.tril(np.full_like(x, np.nan))


@lapack_op("MatrixDeterminant BatchMatrixDeterminant", _UNARY, shaped="*nn -> *", T=LAPACK_TYPES)
def determinant(x: np.ndarray) -> np.ndarray:
    return np.linalg.det(squares(x))


@lapack_op(
    "LogMatrixDeterminant",
    "input: T -> sign: T, log_abs_determinant: T",
    shaped="*nn -> * *",
    T=LAPACK_TYPES,
)
def log_determinant(x: np.ndarray) -> Arrays:
    return np.linalg.slogdet(squares(x))


@lapack_op("Qr", "input: T -> q: T, r: T", shaped="*??", T=LAPACK_TYPES, full_matrices=False)
def qr(x: np.ndarray, *, full_matrices: bool) -> Arrays:
    return np.linalg.qr(matrices(x), "complete" if full_matrices else "reduced")


def _finite_only(decompose: Any, x: np.ndarray) -> Arrays:
    """LAPACK fails on a matrix that is not finite, where TensorFlow gives NaN for it alone."""
    if np.isfinite(x).all():
        return decompose(x)
    finite = np.isfinite(x).all((-1, -2))
    results = decompose(np.where(finite[..., None, None], x, 0))
    for result in results:
        if isinstance(result, np.ndarray):
            result[~finite] = np.nan
    return results


@lapack_op(
    "Svd BatchSvd",
    "input: T -> s: T, u: T, v: T",
    shaped="*??",
    T=LAPACK_TYPES,
    compute_uv=True,
    full_matrices=False,
)
def svd(x: np.ndarray, *, compute_uv: bool, full_matrices: bool) -> Arrays:
    def decompose(x: np.ndarray) -> Arrays:
        if not compute_uv:
            return np.linalg.svd(x, compute_uv=False), _NOT_COMPUTED, _NOT_COMPUTED
        u, s, v = np.linalg.svd(x, full_matrices)
        return s, u, adjoint_of(v)

    return _finite_only(decompose, matrices(x))


@lapack_op(
    "SelfAdjointEigV2 BatchSelfAdjointEigV2",
    "input: T -> e: T, v: T",
    shaped="*nn",
    T=LAPACK_TYPES,
    compute_v=True,
)
def self_adjoint_eig(x: np.ndarray, *, compute_v: bool) -> Arrays:
    def decompose(x: np.ndarray) -> Arrays:
        return np.linalg.eigh(x) if compute_v else (np.linalg.eigvalsh(x), _NOT_COMPUTED)

    return _finite_only(decompose, np.tril(squares(x)))


@lapack_op("SelfAdjointEig BatchSelfAdjointEig", _UNARY, T=LAPACK_TYPES)
def stacked_self_adjoint_eig(x: np.ndarray) -> np.ndarray:
    values, vectors = self_adjoint_eig(x, compute_v=True)
    return np.concatenate([values[..., None, :], vectors], -2)


@lapack_op(
    "Eig",
    "input: T -> e: Tout, v: Tout",
    shaped="*nn",
    T=LAPACK_TYPES,
    Tout=COMPLEX,
    compute_v=True,
)
def eig(x: np.ndarray, *, compute_v: bool) -> Arrays:
    values, vectors = np.linalg.eig(squares(x))
    order = np.argsort(np.abs(values), -1, kind="stable")
    values = np.take_along_axis(values, order, -1)
    if not compute_v:
        return values, _NOT_COMPUTED
    return values, np.take_along_axis(vectors, order[..., None, :], -1)


@lapack_op(
    "Lu",
    "input: T -> lu: T, p: output_idx_type",
    shaped="*nn -> *nn *n",
    T=LAPACK_TYPES,
    output_idx_type=INDEX32,
)
def lu(x: np.ndarray) -> Arrays:
    try:
        return elimination.lu(squares(x))
    except np.linalg.LinAlgError:
        raise ShapeError("Input is not invertible.") from None


@lapack_op("MatrixSquareRoot", _UNARY, shaped="*nn -> *nn", T=LAPACK_TYPES)
def square_root(x: np.ndarray) -> np.ndarray:
    return square_roots(squares(x))


def _per_matrix(x: Tensor) -> Tensor:
    return x[..., None, None]


def _with_diagonal_halved(x: Tensor) -> Tensor:
    return ops.MatrixBandPart(ops.MatrixSetDiag(x, ops.MatrixDiagPart(x) * 0.5), -1, 0)


def _safe_reciprocal(x: Tensor) -> Tensor:
    return x / (x * x + 1e-20)


def _inverse_gaps(values: Tensor) -> Tensor:
    """One over value `j` less value `i`, and zero where they are equal."""
    gaps = _safe_reciprocal(values[..., None, :] - values[..., None])
    return ops.MatrixSetDiag(gaps, ops.ZerosLike(values))


def _sandwich(left: Tensor, middle: Tensor, right: Tensor) -> Tensor:
    return batch_product(left, batch_product(middle, right, adjoint_b=True))


@gradient("MatrixDeterminant")
def _determinant_gradient(call: Call, g: Tensor) -> Tensor:
    """The cofactors come from singular values, so that a singular matrix has them too."""
    s, u, v = ops.Svd(call.inputs[0])
    others = ops.Cumprod(s, -1, exclusive=True) * ops.Cumprod(s, -1, exclusive=True, reverse=True)
    phase = conj(ops.MatrixDeterminant(u)) * ops.MatrixDeterminant(v)
    return _per_matrix(g * phase) * _sandwich(u, ops.MatrixDiag(others), v)


@gradient("LogMatrixDeterminant")
def _log_determinant_gradient(call: Call, _: Tensor, g: Tensor) -> Tensor:
    """A pseudoinverse stands for the inverse, so that a singular matrix gives finite numbers."""
    s, u, v = ops.Svd(call.inputs[0])
    sizes = cast(s, s.dtype.real_dtype)
    noise = cast(size_along(s, -1), sizes.dtype) * float(np.finfo(sizes.dtype.numpy).eps)
    inverses = where(sizes > sizes[..., :1] * noise, ops.Reciprocal(s))
    return _per_matrix(g) * _sandwich(u, ops.MatrixDiag(inverses), v)


@gradient("Cholesky")
def _cholesky_gradient(call: Call, g: Tensor) -> Tensor:
    (lower,) = call.outputs
    inverse = adjoint(ops.MatrixTriangularSolve(lower, identity_like(lower)))
    result = _sandwich(inverse, _with_diagonal_halved(batch_product(lower, g, True)), inverse)
    return (result + adjoint(result)) * 0.5


def _matrix_size(call: Call) -> tuple[int, int]:
    shape = call.inputs[0].shape
    if shape.rank is None or not shape[-2:].is_fully_defined():
        raise NotImplementedError(
            f"the gradient of {call.type} needs the matrices' size, not {shape}"
        )
    return shape[-2], shape[-1]


def _tall_qr_gradient(q: Tensor, r: Tensor, to_q: Tensor, to_r: Tensor) -> Tensor:
    inner = batch_product(q, to_q, True)
    m = batch_product(r, to_r, False, True) - adjoint(inner)
    rotation = ops.MatrixBandPart(m - adjoint(m), -1, 0)
    if q.dtype.is_complex:
        rotation = _with_diagonal_halved(rotation)
    rest = to_q + batch_product(q, rotation - inner)
    return batch_product(q, to_r) + adjoint(
        ops.MatrixTriangularSolve(r, adjoint(rest), lower=False)
    )


@gradient("Qr")
def _qr_gradient(call: Call, to_q: Tensor, to_r: Tensor) -> Tensor:
    (q, r), (height, width) = call.outputs, _matrix_size(call)
    if height > width and call.attrs["full_matrices"]:
        raise NotImplementedError("Qr of a tall matrix has no gradient with full_matrices=True")
    if height >= width:
        return _tall_qr_gradient(q, r, to_q, to_r)
    to_rest = to_r[..., height:]
    to_q += batch_product(call.inputs[0][..., height:], to_rest, False, True)
    to_square = _tall_qr_gradient(q, r[..., :height], to_q, to_r[..., :height])
    return ops.ConcatV2([to_square, batch_product(q, to_rest)], -1)


@gradient("SelfAdjointEigV2")
def _hermitian_eigen_gradient(call: Call, to_values: Tensor, to_vectors: Tensor) -> Tensor:
    middle = ops.MatrixDiag(to_values)
    if call.attrs["compute_v"]:
        values, vectors = call.outputs
        middle += _inverse_gaps(values) * batch_product(vectors, to_vectors, True)
    else:
        vectors = ops.SelfAdjointEigV2(call.inputs[0])[1]
    result = _sandwich(vectors, middle, vectors)
    # Only the lower triangle was read.
    return _with_diagonal_halved(result + adjoint(result))


@gradient("Eig")
def _eigen_gradient(call: Call, to_values: Tensor, to_vectors: Tensor) -> Tensor:
    middle = ops.MatrixDiag(to_values)
    if call.attrs["compute_v"]:
        values, vectors = call.outputs
        inner = batch_product(vectors, to_vectors, True)
        stretch = ops.MatrixDiag(ops.MatrixDiagPart(inner + conj(inner)) * 0.5)
        inner -= batch_product(batch_product(vectors, vectors, True), stretch)
        middle += conj(_inverse_gaps(values)) * inner
    else:
        vectors = ops.Eig(call.inputs[0], Tout=middle.dtype)[1]
    result = ops.MatrixSolve(vectors, batch_product(middle, vectors, False, True), adjoint=True)
    return cast(result, call.inputs[0].dtype)


@gradient("Svd")
def _svd_gradient(call: Call, to_s: Tensor, to_u: Tensor, to_v: Tensor) -> Tensor:
    if not call.attrs["compute_uv"]:
        _, u, v = ops.Svd(call.inputs[0])
        return _sandwich(u, ops.MatrixDiag(to_s), v)
    (s, u, v), (height, width) = call.outputs, _matrix_size(call)
    if call.attrs["full_matrices"] and abs(height - width) > 1:
        raise NotImplementedError(
            "with full_matrices=True, Svd has a gradient only if the sides differ by at most 1"
        )
    if height > width:
        return adjoint(_wide_svd_gradient(s, v, u, to_s, to_v, to_u, width, height))
    return _wide_svd_gradient(s, u, v, to_s, to_u, to_v, height, width)


def _wide_svd_gradient(
    s: Tensor,
    u: Tensor,
    v: Tensor,
    to_s: Tensor,
    to_u: Tensor,
    to_v: Tensor,
    height: int,
    width: int,
) -> Tensor:
    v, spare, to_v, to_spare = (
        v[..., :height],
        v[..., height:],
        to_v[..., :height],
        to_v[..., height:],
    )
    gaps, inverse = _inverse_gaps(s * s), _safe_reciprocal(s)[..., None]
    inner = batch_product(v, to_v, True)
    left, right = gaps * batch_product(u, to_u, True), gaps * inner
    middle = ops.MatrixDiag(to_s) + (left + adjoint(left)) * s[..., None, :]
    middle += s[..., None] * (right + adjoint(right))
    if u.dtype.is_complex:
        middle += ops.MatrixDiag(ops.MatrixDiagPart(conj(inner) - inner)) * inverse * 0.5
    result = batch_product(middle, v, False, True)
    if height < width:
        outside = adjoint(to_v - batch_product(v, inner))
        result += inverse * (outside - _sandwich(adjoint(v), to_spare, spare))
    return batch_product(u, result)


@gradient("MatrixSquareRoot")
def _square_root_gradient(call: Call, g: Tensor) -> Tensor:
    """Solves `R X + X R = g` for the transposed root R, as one system in the elements of X."""
    root, shape = transposed(call.outputs[0]), shape_of(g)
    identity, count = identity_like(root), product(shape[-2:])
    system = root[..., :, None, :, None] * identity[:, None, :]
    system += identity[:, None, :, None] * call.outputs[0][..., None, :, None, :]
    system = ops.Reshape(system, concatenated(shape[:-2], count, count))
    return ops.Reshape(
        ops.MatrixSolve(system, ops.Reshape(g, concatenated(shape[:-2], count, 1))), shape
    )
