"""Parts of matrices, and norms."""

import math
from typing import Any

from tenfold.api._static import as_tensor, needed_rank, rank_of, scalar_like
from tenfold.api._wrappers import plain
from tenfold.api.dtypes import cast
from tenfold.api.math import elements
from tenfold.api.math.reductions import reduce_max, reduce_sum
from tenfold.api.shaping import rank, squeeze, transpose
from tenfold.core.calling import ops
from tenfold.frontend.dimensions import positive_axis

band_part = plain(
    "MatrixBandPart",
    "band_part(input, num_lower, num_upper)",
    "Zeros all but this many diagonals below and above the main one. A negative number keeps all.",
)
cross = plain("Cross", "cross(a, b)", "The cross products of vectors of three.")
tensor_diag = plain("Diag", "tensor_diag(diagonal)", "Zeros of twice the rank, with this diagonal.")
tensor_diag_part = plain("DiagPart", "tensor_diag_part(input)", "Undoes `tensor_diag`.")


def _padding(value: Any, x: Any) -> Any:
    return scalar_like(value, x) if x.dtype.is_bool and isinstance(value, int) else value


def diag(
    diagonal: Any,
    name: str | None = "diag",
    k: Any = 0,
    num_rows: Any = -1,
    num_cols: Any = -1,
    padding_value: Any = 0,
    align: str = "RIGHT_LEFT",
) -> Any:
    """Matrices with these diagonals. `k` is one's distance above the main one, or a range."""
    diagonal = as_tensor(diagonal)
    padding = _padding(padding_value, diagonal)
    return ops.MatrixDiagV3(diagonal, k, num_rows, num_cols, padding, align=align, name=name)


def diag_part(
    input: Any,
    name: str | None = "diag_part",
    k: Any = 0,
    padding_value: Any = 0,
    align: str = "RIGHT_LEFT",
) -> Any:
    """The diagonals of matrices. `k` is one's distance above the main one, or a range."""
    input = as_tensor(input)
    return ops.MatrixDiagPartV3(input, k, _padding(padding_value, input), align=align, name=name)


def set_diag(
    input: Any, diagonal: Any, name: str | None = "set_diag", k: Any = 0, align: str = "RIGHT_LEFT"
) -> Any:
    """The matrices with these diagonals in place of their own."""
    return ops.MatrixSetDiagV3(input, diagonal, k, align=align, name=name)


def trace(x: Any, name: str | None = None) -> Any:
    """The sum of each matrix's main diagonal."""
    return reduce_sum(diag_part(x), -1, name=name or "Trace")


def matrix_transpose(a: Any, name: str | None = "matrix_transpose", conjugate: bool = False) -> Any:
    """Swaps the last two axes."""
    a = as_tensor(a)
    if (count := rank_of(a)) is None:
        last = rank(a) - 1
        order = ops.ConcatV2([ops.Range(0, last - 1, 1), ops.Pack([last, last - 1])], 0)
    elif count < 2:
        raise ValueError(f"a must have at least two axes, but has shape {a.shape}")
    else:
        order = [*range(count - 2), count - 1, count - 2]
    return transpose(a, order, conjugate, name)


def adjoint(matrix: Any, name: str | None = None) -> Any:
    """The conjugate transpose."""
    return matrix_transpose(matrix, name or "adjoint", conjugate=True)


def _vector_norm(x: Any, ord: Any, axis: Any) -> Any:
    if ord in ("fro", "euclidean", 2):
        return ops.Sqrt(reduce_sum(elements.real(x * elements.conj(x)), axis, keepdims=True))
    sizes = elements.abs(x)
    if ord in (1, math.inf):
        return (reduce_sum if ord == 1 else reduce_max)(sizes, axis, keepdims=True)
    return reduce_sum(sizes**ord, axis, keepdims=True) ** (1.0 / ord)


def _matrix_norm(x: Any, ord: Any, axes: tuple[int, int]) -> Any:
    if ord in (1, math.inf):
        summed, compared = axes if ord == 1 else axes[::-1]
        return reduce_max(reduce_sum(elements.abs(x), summed, True), compared, True)
    if ord != 2:
        return _vector_norm(x, ord, axes)
    count = needed_rank(x, "the spectral norm")
    last = [positive_axis(axis, count) for axis in axes]
    order = [axis for axis in range(count) if axis not in last] + last
    values = elements.abs(ops.Svd(transpose(x, order), compute_uv=False).s)
    greatest = reduce_max(values, -1, keepdims=True)[..., None]
    return transpose(greatest, [order.index(axis) for axis in range(count)])


def norm(
    tensor: Any,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Any:
    """The norm of the whole tensor as a vector, of vectors along an axis, or of matrices on two."""
    x = as_tensor(tensor)
    if isinstance(axis, list | tuple) and len(axis) == 2:
        if axis[0] == axis[1] or ord not in ("euclidean", "fro", 1, 2, math.inf):
            raise ValueError(f"there is no matrix norm of order {ord!r} over the axes {axis}")
        result = _matrix_norm(x, ord, (axis[0], axis[1]))
    elif not (axis is None or isinstance(axis, int)):
        raise ValueError(f"axis must be None, an integer or a pair of integers, not {axis!r}")
    elif ord != "euclidean" and (isinstance(ord, str) or ord <= 0):
        raise ValueError(f"a vector's norm has a positive order or 'euclidean', not {ord!r}")
    else:
        result = _vector_norm(x, ord, axis)
    if ord in ("fro", "euclidean", 2):  # these alone stay complex in TensorFlow
        result = cast(result, x.dtype)
    return result if keepdims else squeeze(result, axis, name)


def normalize(
    tensor: Any, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Any, Any]:
    """The tensor divided by its `norm`, and that norm."""
    x = as_tensor(tensor)
    size = cast(norm(x, ord, axis, keepdims=True), x.dtype)
    return x / size, size
