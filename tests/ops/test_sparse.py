import numpy as np

from tests.ops.table import Case, array, normal, table_test

BAD = "InvalidArgumentError"
SORTED, SHUFFLED = [[0, 1], [0, 4], [2, 0], [2, 3]], [[2, 3], [0, 4], [2, 0], [0, 1]]
A = (SORTED, normal(4), [4, 5])
WORDS = (SHUFFLED, ["a\0", "b", "c", "d"], [4, 5])
EMPTY = (np.zeros((0, 2), np.int64), normal(0), [2, 5])


def through_rows(tf, indices, items, shape, out_type):
    parts = {"sparse_indices": indices, "sparse_values": items, "sparse_shape": shape}
    return [
        tf.raw_ops.DeserializeSparse(
            serialized_sparse=op(**parts, out_type=out_type), dtype=items.dtype
        )
        for op in (tf.raw_ops.SerializeSparse, tf.raw_ops.SerializeManySparse)
    ]


def many_rows(tf, indices, items, shape):
    rows = tf.raw_ops.SerializeManySparse(
        sparse_indices=indices, sparse_values=items, sparse_shape=shape
    )
    return rows, tf.raw_ops.DeserializeManySparse(serialized_sparse=rows, dtype=items.dtype)


CASES = [
    Case("SparseToDense", SORTED, [4, 5], normal(4), array(9), dtypes=["float32", "bool"]),
    Case(
        "SparseToDense",
        [3, 1, 3],
        [4],
        ["a", "b", "c"],
        "z\0",
        validate_indices=False,
        id="strings",
    ),
    Case("SparseToDense", 1, [3], 5, 0, id="scalars"),
    Case("SparseToDense", SHUFFLED, [4, 5], 1, 0, id="out-of-order", raises=BAD),
    Case("SparseToDense", [-1], [4], 1, 0, id="outside", raises=BAD),
    Case("SparseReshape", SHUFFLED, [4, 5], [2, -1, 2]),
    Case("SparseReshape", EMPTY[0], [0, 5], [-1], id="empty"),
    Case("SparseReshape", SORTED, [4, 5], [3, -1], raises=BAD),
    Case("SparseReorder", *WORDS),
    Case("SparseReorder", SORTED, normal(3), [4, 5], raises=BAD),
    Case("SparseFillEmptyRows", *WORDS, "z\0"),
    Case("SparseFillEmptyRows", *EMPTY, 1.0, id="empty"),
    Case("SparseFillEmptyRows", [[0, 0], [1, 0]], [1, 2], [2, 1], 0, id="full"),
    Case("SparseFillEmptyRows", SORTED, normal(4), [2, 5], 0.0, raises=BAD),
    Case("SparseFillEmptyRowsGrad", [3, 0], normal(5)),
    Case("SparseFillEmptyRowsGrad", [5], normal(5), raises=BAD),
    Case("SparseConcat", [SORTED, SORTED], [normal(4), normal(4)], [[4, 5], [4, 6]], concat_dim=-1),
    Case(
        "SparseConcat",
        [SORTED, SORTED],
        [normal(4), normal(4)],
        [[4, 5], [4, 6]],
        concat_dim=0,
        raises=BAD,
    ),
    Case("SparseSlice", *WORDS, [0, 1], [9, 3]),
    Case("SparseSlice", *A, [5, 0], [1, 1], id="outside"),
    Case("SparseSliceGrad", normal(2), SORTED, [0, 1], [[0, 0], [2, 2]]),
    Case("SparseSplit", -1, *A, num_split=3),
    Case("SparseSplit", 0, *A, num_split=5, raises=BAD),
    *[Case(through_rows, *A, name, id=name) for name in ("string", "variant")],
    Case(many_rows, *A),
    Case("DeserializeSparse", ["a", "b", "c"], dtype="int32", raises=BAD),
    Case("SparseSplit", 0, *WORDS, num_split=3, id="shuffled"),
    Case("SparseSplit", 0, [[0], [29], [30], [59]], normal(4), [61], num_split=30, id="many"),
    Case("SparseSlice", [[0], [0], [1]], normal(3), [2], [0], [1], id="repeated"),
    Case("SparseSplit", 0, [[7]], normal(1), [4], num_split=2, id="outside", raises=BAD),
]

test_matches_tensorflow = table_test(CASES)
