import numpy as np

from tests.ops.table import Case, array, normal, table_test, values

BAD = "InvalidArgumentError"
INDICES, OTHERS = [[0, 1], [0, 4], [2, 0], [2, 3]], [[0, 0], [0, 4], [2, 3]]
A, B = (INDICES, values(1, -2, 3, 4), [4, 5]), (OTHERS, values(-1, 2, 5), [4, 5])
CUBE = ([[1, 0, 1], [0, 2, 0], [0, 2, 1], [1, 1, 1]], normal(4), [2, 3, 2])
EMPTY = (np.zeros((0, 2), np.int64), normal(0), [4, 5])
REDUCTIONS = [
    "SparseReduceSum",
    "SparseReduceMax",
    "SparseReduceSumSparse",
    "SparseReduceMaxSparse",
]

CASES = [
    Case("SparseTensorDenseAdd", *A, normal(4, 5), dtypes=["float32", "int32"]),
    Case("SparseTensorDenseAdd", *A, normal(5, 5), raises=BAD),
    Case("SparseTensorDenseMatMul", *A, normal(5, 3), dtypes=["float32", "float16"]),
    Case(
        "SparseTensorDenseMatMul",
        INDICES,
        normal(4),
        [4, 5],
        normal(3, 4),
        adjoint_a=True,
        adjoint_b=True,
        dtypes=["complex64"],
    ),
    Case("SparseTensorDenseMatMul", *EMPTY, normal(5, 2), id="empty"),
    Case("SparseTensorDenseMatMul", INDICES, normal(4), [4, 4], normal(4, 2), raises=BAD),
    Case("SparseDenseCwiseMul", *A, normal(4, 1)),
    Case("SparseDenseCwiseAdd", *A, normal(5)),
    Case("SparseDenseCwiseDiv", *A, array(3), dtypes=["float32", "int32"]),
    Case("SparseDenseCwiseMul", *A, normal(2, 4, 5), raises=BAD),
    *[Case("SparseAdd", *A, *B, array(least), id=str(least)) for least in (0, 5)],
    Case("SparseAdd", *EMPTY, *EMPTY, 0.0, id="empty"),
    Case("SparseAdd", *A, *B[:2], [4, 6], 0.0, raises=BAD),
    Case("SparseAddGrad", normal(4), INDICES, OTHERS, [[0, 0], [0, 1], [2, 0], [2, 3]]),
    *[Case(op, *A, *B) for op in ("SparseSparseMaximum", "SparseSparseMinimum")],
    *[Case(op, *CUBE, [-1]) for op in REDUCTIONS],
    *[Case(op, *CUBE, [0, 2], keep_dims=True, dtypes=["int8"]) for op in REDUCTIONS],
    Case("SparseReduceSum", *A, [0, 1], id="all"),
    Case("SparseReduceSum", *EMPTY, [0], id="empty"),
    Case("SparseReduceSum", *A, [2], raises=BAD),
    Case("SparseSoftmax", *CUBE),
    Case("SparseSoftmax", *EMPTY, id="empty"),
    Case("SparseSoftmax", [[0]], [1.0], [2], raises=BAD),
    Case("SparseAdd", [[0, 4], [0, 4], [2, 0]], normal(3), [4, 5], *B, 0.0, id="repeated"),
    Case(
        "SparseReduceSum",
        np.arange(512)[:, None],
        values(*[1] * 512),
        [512],
        0,
        dtypes=["bfloat16"],
    ),
]

test_matches_tensorflow = table_test(CASES)
