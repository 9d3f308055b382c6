"""Products of sparse matrices, which are held as variants."""

from dataclasses import dataclass

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.attributes import one_of
from tenfold.core.registry import host_op
from tenfold.ops import _sparse as sparse
from tenfold.ops._sparse import Array, Sparse

_TYPES = one_of(dtypes.float32, dtypes.float64, dtypes.complex64, dtypes.complex128)


@dataclass(frozen=True, eq=False)
class Matrices:
    """A matrix or a batch of them, with its elements in row-major order."""

    indices: Array
    values: Array
    sizes: Array

    def transposed(self, conjugate: bool) -> "Matrices":
        axes = [*range(len(self.sizes) - 2), -1, -2]
        values = self.values.conj() if conjugate else self.values
        return Matrices(*sparse.ordered(self.indices[:, axes], values), self.sizes[axes])


def _checked(matrices: object, dtype: DType) -> Matrices:
    if not isinstance(matrices, Matrices) or matrices.values.dtype != dtype.numpy:
        raise ValueError(f"expected a sparse matrix of {dtype.name}")
    return matrices


@host_op(
    "SparseTensorToCSRSparseMatrix",
    "indices: int64, values: T, dense_shape: int64 -> sparse_matrix: variant",
    T=_TYPES,
)
def to_matrices(indices: Array, values: Array, shape: Array) -> Matrices:
    sparse.checked_positions(indices, values, shape)
    if len(shape) not in (2, 3):
        raise ValueError(f"a sparse matrix must have rank 2 or 3, not {len(shape)}")
    return Matrices(*sparse.ordered(indices, values), shape)


@host_op(
    "CSRSparseMatrixToSparseTensor",
    "sparse_matrix: variant -> indices: int64, values: type, dense_shape: int64",
    shaped="-> ?? ? ?",
    type=_TYPES,
)
def from_matrices(matrices: Matrices, *, type: DType) -> Sparse:
    return _checked(matrices, type).indices, matrices.values, matrices.sizes


def _oriented(matrices: Matrices, transpose: bool, adjoint: bool) -> Matrices:
    if transpose and adjoint:
        raise ValueError("an operand cannot be both transposed and adjoint")
    return matrices.transposed(adjoint) if transpose or adjoint else matrices


@host_op(
    "SparseMatrixSparseMatMul",
    "a: variant, b: variant -> c: variant",
    type=_TYPES,
    transpose_a=False,
    transpose_b=False,
    adjoint_a=False,
    adjoint_b=False,
)
def product(
    a: Matrices,
    b: Matrices,
    *,
    type: DType,
    transpose_a: bool,
    transpose_b: bool,
    adjoint_a: bool,
    adjoint_b: bool,
) -> Matrices:
    a = _oriented(_checked(a, type), transpose_a, adjoint_a)
    b = _oriented(_checked(b, type), transpose_b, adjoint_b)
    if np.delete(a.sizes, -2).tolist() != b.sizes[:-1].tolist():
        raise ValueError(f"cannot multiply {a.sizes.tolist()} by {b.sizes.tolist()}")
    # Each element of `a` meets the run of elements in one row of `b`.
    rows = sparse.positions(b.indices[:, :-1], b.sizes[:-1].tolist())
    wanted = sparse.positions(np.delete(a.indices, -2, 1), b.sizes[:-1].tolist())
    starts = rows.searchsorted(wanted)
    left, offsets = sparse.coordinates(rows.searchsorted(wanted, "right") - starts)
    right, sizes = starts[left] + offsets, [*a.sizes[:-1].tolist(), int(b.sizes[-1])]
    indices = np.hstack([a.indices[left, :-1], b.indices[right, -1:]])
    places, groups = np.unique(sparse.positions(indices, sizes), return_inverse=True)
    sums = np.zeros(len(places), type.numpy)
    np.add.at(sums, groups, a.values[left] * b.values[right])
    return Matrices(sparse.unravel(places[sums != 0], sizes), sums[sums != 0], np.array(sizes))
