import inspect

import numpy as np
import pytest

import tenfold
from tests.api.rows import Row, complexes, floats, ints, rows_test

M, CUBE, Z, N = floats(3, 4), floats(2, 3, 4), complexes(3, 3), ints(3, 4, high=9) - 4
SHARES = np.array([0.2, 0.7], np.float32)
SQUARE = floats(2, 3, 3, dtype=np.float64)
DEFINITE = SQUARE @ SQUARE.mT + np.eye(3)
RHS = floats(2, 3, 2, dtype=np.float64)

UNARY = """
    abs acos angle asin asinh atan atanh bessel_i0 bessel_i0e bessel_i1 bessel_i1e ceil conj cos
    cosh digamma erf erfc erfcinv erfinv exp expm1 floor imag is_finite is_inf is_nan lbeta lgamma
    log log1p log_sigmoid ndtri negative real reciprocal reciprocal_no_nan rint round rsqrt sigmoid
    sign sin sinh softplus softsign sqrt square tan tanh zero_fraction is_non_decreasing
    is_strictly_increasing special.bessel_j0 special.bessel_k1e special.dawsn special.spence
"""
BINARY = """
    add atan2 divide divide_no_nan equal floordiv greater greater_equal igamma igammac less
    less_equal maximum minimum mod multiply multiply_no_nan nextafter not_equal pow
    squared_difference subtract truediv xdivy xlog1py xlogy
"""
REDUCTIONS = "sum prod mean max min euclidean_norm logsumexp std variance"
SEGMENTS = "sum prod mean max min"


def of_list(tf, name, x):
    return getattr(tf.math, name)([x, x, x])


def by_lu(tf, matrix, rhs):
    lu = tf.linalg.lu(matrix)
    linalg = tf.linalg
    return linalg.lu_reconstruct(*lu), linalg.lu_solve(*lu, rhs), linalg.lu_matrix_inverse(*lu)


def by_svd(tf, matrix):
    s, u, v = tf.linalg.svd(matrix)
    return s, tf.matmul(u * tf.cast(s, u.dtype), v, adjoint_b=True)


def spectra(tf, matrix):
    general = tf.sort(tf.math.real(tf.linalg.eigvals(matrix)))
    return general, tf.linalg.eigh(matrix)[0], tf.linalg.eigvalsh(matrix)


def from_sequence(tf, main, rhs):
    diagonals = main[:-1], main + 5, main[1:]
    return tf.linalg.tridiagonal_solve(diagonals, rhs, "sequence")


ROWS = [
    *[Row(f"math.{name}", SHARES) for name in UNARY.split()],
    *[Row(f"math.{name}", SHARES, 0.5) for name in BINARY.split()],
    *[
        Row(f"math.{name}", Z)
        for name in ["abs", "angle", "conj", "imag", "real", "sign", "reduce_std"]
    ],
    *[Row(f"math.logical_{name}", M > 0, N > 0) for name in ("and", "or", "xor")],
    *[Row(f"bitwise.{name}", N, 3) for name in ["bitwise_and", "bitwise_xor", "left_shift"]],
    *[
        Row(name, N, 3)
        for name in ["divide", "truediv", "truncatediv", "truncatemod", "math.floordiv"]
    ],
    Row("add", "a", ["b", "c"]),
    Row("add", M, N, raises=True),
    Row("subtract", 1, M),
    Row("divide", 1, M),
    Row("divide", 1, 2),
    Row("truediv", M, N, raises=True),
    Row("round", N),
    Row("round", np.uint8([1, 200])),
    Row("sqrt", N, raises=True),
    Row("math.angle", M),
    Row("scalar_mul", 2, M),
    Row("scalar_mul", M, M, raises=True),
    Row(of_list, "add_n", M),
    Row(of_list, "accumulate_n", N),
    Row("add_n", [], raises=True),
    Row("math.polyval", [1.0, 2.0, 3.0], M),
    *[Row(f"math.reduce_{name}", CUBE) for name in REDUCTIONS.split()],
    *[Row(f"math.reduce_{name}", CUBE, (0, -1), True) for name in REDUCTIONS.split()],
    Row("reduce_sum", M, []),
    Row("reduce_sum", M, 2, raises=True),
    Row("reduce_mean", N, 1),
    Row("reduce_all", M > 0, 0),
    Row("reduce_any", M > 0),
    Row("reduce_logsumexp", np.array([[-np.inf, -np.inf], [1e3, 1e3]]), 1),
    Row("math.reduce_variance", N, raises=True),
    Row("argmax", M),
    Row("argmin", M, -1, "int32"),
    Row("cumsum", M, 1, True, True),
    Row("math.cumprod", M),
    Row("math.cumulative_logsumexp", M),
    Row("math.count_nonzero", N, 1),
    Row("math.count_nonzero", ["", "a"]),
    Row("math.l2_normalize", M, 1),
    Row("math.l2_normalize", Z),
    *[Row(f"math.segment_{name}", M, [0, 0, 2]) for name in SEGMENTS.split()],
    *[Row(f"math.unsorted_segment_{x}", M, [2, 0, 2], 3) for x in [*SEGMENTS.split(), "sqrt_n"]],
    Row("math.bincount", abs(N), minlength=7),
    Row("math.bincount", abs(N), M, maxlength=3, axis=-1),
    Row("math.bincount", abs(N), binary_output=True),
    Row("math.confusion_matrix", ints(5), [0, 1, 2, 2, 1]),
    Row("math.confusion_matrix", [0, 1], [1, 1], 3, [0.5, 2.0], "float32"),
    Row("math.confusion_matrix", [0, 3], [1, 1], 3, raises=True),
    Row("histogram_fixed_width", M, [-1.0, 1.0], 4),
    Row("histogram_fixed_width_bins", M, [-1.0, 1.0], 4),
    Row("matmul", M, M, transpose_b=True),
    Row("matmul", M, CUBE, transpose_a=True),
    Row("matmul", Z, Z, adjoint_a=True, transpose_b=True),
    Row("matmul", Z[None], Z, adjoint_a=True, transpose_b=True),
    Row("matmul", N.astype(np.int8), N.T.astype(np.int8), output_type="int32"),
    Row("matmul", M, M, raises=True),
    Row("matmul", M, M[0], raises=True),
    Row("linalg.matvec", CUBE, M[0]),
    Row("tensordot", CUBE, M, 2),
    Row("tensordot", M, M, 0),
    Row("tensordot", CUBE, M, [[-1, 1], [1, 0]]),
    Row("tensordot", CUBE, M, [1, 0]),
    Row("einsum", "bij, kj -> bik", CUBE, M),
    Row("einsum", "...j,kj", CUBE, M),
    Row("einsum", "ii", Z),
    Row("einsum", "ij,...kl,kj->...il", M, CUBE, M),
    Row("einsum", "ij,jk", M, raises=True),
    Row("linalg.band_part", CUBE, 0, -1),
    Row("linalg.diag", M, k=1, padding_value=9),
    Row("linalg.diag", M > 0),
    Row("linalg.diag_part", CUBE, k=(-1, 1)),
    Row("linalg.set_diag", M, [1, 2, 3]),
    Row("linalg.tensor_diag", SHARES),
    Row("linalg.trace", CUBE),
    Row("linalg.adjoint", Z),
    Row("linalg.matrix_transpose", CUBE),
    Row("linalg.matrix_transpose", SHARES, raises=True),
    *[Row("norm", CUBE, order, axis) for order in (1, 2, np.inf) for axis in (None, 1, (2, 0))],
    Row("norm", CUBE, 3, -1, True),
    Row("norm", Z),
    Row("norm", Z, 1),
    Row("norm", M, "fro", raises=True),
    Row("linalg.normalize", M, axis=1),
    *[
        Row(f"linalg.{x}", DEFINITE)
        for x in ["cholesky", "det", "inv", "logdet", "slogdet", "sqrtm"]
    ],
    *[Row(f"linalg.{x}", DEFINITE, RHS) for x in ["solve", "cholesky_solve", "triangular_solve"]],
    Row("linalg.inv", M * 0, raises=True),
    Row("linalg.lstsq", M, M, 0.5),
    Row("linalg.pinv", CUBE),
    Row("linalg.matrix_rank", np.stack([M, np.ones_like(M)])),
    Row("linalg.expm", SQUARE * [[[0.1]], [[3]]]),
    Row("linalg.expm", Z),
    Row(by_lu, SQUARE, RHS),
    Row(by_svd, Z),
    Row(spectra, DEFINITE),
    Row("linalg.tridiagonal_solve", DEFINITE, RHS, "matrix"),
    Row("linalg.tridiagonal_matmul", SQUARE, RHS),
    Row(from_sequence, M[0], M[1]),
]

test_matches_tensorflow = rows_test(ROWS)


def _parameters(function):
    def shown(default):
        return getattr(default, "name", default)

    return [
        (p.name, p.kind, shown(p.default)) for p in inspect.signature(function).parameters.values()
    ]


MODULES = """
    bitwise clipping creation debugging dtypes indexing linalg math nest random shaping sorting
    image._boxes io._decoding logger nn._ctc ordering tensor_protos
"""


@pytest.mark.parametrize(
    "path",
    ["", *["bitwise", "debugging", "dtypes", "linalg", "math", "math.special", "nest", "random"]],
)
def test_signatures_are_tensorflows(path, tensorflow):
    ours, theirs = tenfold, tensorflow
    for name in filter(None, path.split(".")):
        ours, theirs = getattr(ours, name), getattr(theirs, name)
    homes = tuple(f"tenfold.api.{module}" for module in MODULES.split())
    found = {name: getattr(ours, name) for name in set(dir(ours)) & set(dir(theirs))}
    found = {k: f for k, f in found.items() if inspect.isfunction(f) and k[0] != "_"}
    found = {name: f for name, f in found.items() if f.__module__.startswith(homes)}
    assert all(function.__doc__ for function in found.values())
    expected = {name: _parameters(getattr(theirs, name)) for name in found}
    assert {name: _parameters(function) for name, function in found.items()} == expected != {}
