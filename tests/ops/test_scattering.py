import numpy as np

from tests.ops.table import Case, normal, table_test

INVALID = "InvalidArgumentError"
NONE = np.zeros(0, np.int32)

GRID = normal(3, 4)

CASES = [
    Case("ScatterNd", [[2], [0], [2]], normal(3, 2), [4, 2], dtypes=["float32", "bool"]),
    Case("ScatterNd", [2, 0], normal(2), [4], id="vector", raises=INVALID),
    Case("ScatterNd", [[4], [1]], normal(2), [4], bad_indices_policy="IGNORE", id="ignored"),
    Case("ScatterNd", np.zeros((0, 1), np.int32), normal(0), [2], id="empty"),
    Case("ScatterNd", [[4]], normal(1), [4], id="beyond", raises=INVALID),
    Case("ScatterNdNonAliasingAdd", GRID, [[1, 1], [1, 1]], normal(2)),
    *[
        Case(f"TensorScatter{how}", GRID, [[1], [2], [1]], normal(3, 4))
        for how in ["Update", "Add", "Sub", "Min", "Max"]
    ],
    Case("TensorScatterUpdate", ["a", "b"], [[1]], ["c"], id="strings"),
    Case("TensorScatterUpdate", GRID, [[1, -1]], normal(1), id="negative", raises=INVALID),
    Case("TensorScatterAdd", GRID, [[1]], normal(1, 3), id="misfit", raises=INVALID),
    *[Case(f"Inplace{how}", GRID, [-1, 4], normal(2, 4)) for how in ["Update", "Add", "Sub"]],
    Case("InplaceAdd", GRID, [0], normal(1, 3), id="misfit", raises=INVALID),
    Case("DynamicPartition", GRID, [2, 0, 2], num_partitions=3),
    Case("DynamicPartition", GRID, 1, num_partitions=2, id="scalar"),
    Case("DynamicPartition", GRID, [0, 2, 0], num_partitions=2, id="beyond", raises=INVALID),
    Case("DynamicStitch", [[0, 1, 2], 1], [GRID, normal(4)]),
    Case("DynamicStitch", [NONE], [normal(0, 2)], id="empty"),
    Case("DynamicStitch", [[0, -1]], [normal(2)], id="negative", raises=INVALID),
    Case("ParallelDynamicStitch", [[[2, 0]], [1]], [[["a", "b"]], ["c"]]),
    Case("DynamicPartition", normal(60), np.arange(60, dtype="i4") * 7 % 25, num_partitions=30),
    Case("DynamicPartition", GRID, [0, -1, 30], num_partitions=30, id="many", raises=INVALID),
    Case("TensorScatterMax", GRID, [[1], [9]], normal(2, 4), bad_indices_policy="IGNORE", id="bad"),
]

test_matches_tensorflow = table_test(CASES)
