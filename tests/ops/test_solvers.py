import numpy as np

from tests.ops.old_graphs import in_old_graph
from tests.ops.table import Case, Input, array, normal, table_test, uniform

INVALID = "InvalidArgumentError"
WIDE = ["float64", "complex128"]
TAME = Input(lambda rng, _: 0.5 * rng.normal(size=(2, 5, 5)) + 3 * np.eye(5))
SINGULAR, RHS = array([[1, 2], [2, 4]]), normal(2, 5, 3)
LONG = Input(lambda rng, _: 0.1 * rng.normal(size=(70, 70)) + 3 * np.eye(70))
BANDED, BANDS = "BandedTriangularSolve", uniform(1, 2, 3, 5)
MANY = Input(lambda rng, _: rng.normal(size=(2049, 8, 8)) + 9 * np.eye(8))

CASES = [
    Case("MatrixInverse", TAME),
    Case("MatrixSolve", MANY, normal(2049, 8, 2), id="shared-among-threads"),
    Case("MatrixInverse", TAME, adjoint=True, dtypes=WIDE),
    Case("MatrixInverse", normal(0, 0), id="empty"),
    Case("MatrixInverse", SINGULAR, id="singular", raises=INVALID),
    Case(in_old_graph("BatchMatrixInverse"), TAME),
    Case("MatrixSolve", TAME, RHS),
    Case("MatrixSolve", TAME, RHS, adjoint=True, dtypes=WIDE),
    Case("MatrixSolve", SINGULAR, normal(2, 1), id="singular", raises=INVALID),
    Case("MatrixSolve", TAME, normal(2, 4, 3), id="rows", raises=INVALID),
    Case(in_old_graph("BatchMatrixSolve"), TAME, RHS),
    Case("MatrixTriangularSolve", TAME, normal(3, 1, 5, 2), id="broadcast"),
    Case("MatrixTriangularSolve", TAME, RHS, lower=False, id="upper"),
    Case("MatrixTriangularSolve", TAME, RHS, adjoint=True, dtypes=WIDE),
    Case("MatrixTriangularSolve", normal(0, 0), normal(0, 2), id="empty"),
    Case("MatrixTriangularSolve", TAME, normal(2, 4, 3), id="rows", raises=INVALID),
    Case(in_old_graph("BatchMatrixTriangularSolve"), TAME, RHS),
    Case("MatrixSolveLs", normal(2, 5, 2), RHS, 0.0, dtypes=WIDE),
    Case("MatrixSolveLs", normal(2, 5, 8), RHS, 0.5, dtypes=WIDE, id="wide"),
    Case("MatrixSolveLs", SINGULAR, normal(2, 1), 0.5, fast=False, id="rank-deficient"),
    Case("MatrixSolveLs", array([[1, 0], [1, 0]]), normal(2, 1), 0.0, raises=INVALID),
    Case(in_old_graph("BatchMatrixSolveLs"), TAME, RHS, 0.1, dtypes=["float64"]),
    Case("TridiagonalMatMul", *[normal(2, 1, 5)] * 3, RHS),
    Case("TridiagonalMatMul", *[normal(2, 1, 4)] * 3, RHS, id="rows", raises=INVALID),
    Case("TridiagonalSolve", normal(2, 3, 5), RHS, dtypes=WIDE),
    Case(
        "TridiagonalSolve",
        normal(3, 4),
        normal(4, 1),
        partial_pivoting=False,
        dtypes=["float64"],
        id="unpivoted",
    ),
    Case("TridiagonalSolve", normal(3, 1), normal(1, 2), id="one-row"),
    Case("TridiagonalSolve", array([[2, 0], [1, 4], [0, 2]]), normal(2, 1), id="singular"),
    Case("TridiagonalSolve", normal(2, 2, 5), RHS, id="diagonals", raises=INVALID),
    Case("MatrixTriangularSolve", LONG, normal(2, 70, 2), lower=False, dtypes=WIDE, id="long"),
    Case("MatrixSolve", normal(3, 6, 6), normal(3, 6, 2), dtypes=WIDE, id="pivoting"),
    *[
        Case(BANDED, BANDS, RHS, lower=lower, adjoint=adjoint, dtypes=WIDE, id=f"{lower}-{adjoint}")
        for lower in (False, True)
        for adjoint in (False, True)
    ],
]

test_matches_tensorflow = table_test(CASES)
