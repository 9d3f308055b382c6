import numpy as np

from tests.ops.table import Case, nan, normal, table_test, values

INVALID = "InvalidArgumentError"
NONE = np.zeros(0, np.int32)

CUBE = normal(2, 3, 4)

CASES = [
    Case("GatherV2", CUBE, [[3, 0], [1, 1]], -1),
    Case("GatherV2", ["a", "b"], 1, 0, id="string"),
    Case("GatherV2", CUBE, NONE, 1, id="empty"),
    Case("GatherV2", normal(2, 0), [5], 0, id="empty-rows"),
    Case("GatherV2", CUBE, [[2, 0], [1, 1]], 1, batch_dims=1, id="batch"),
    Case("GatherV2", CUBE, [[3, 0], [1, 1]], 2, batch_dims=-1, id="batch-and-later-axis"),
    Case("GatherV2", CUBE, [2, 0], 0, batch_dims=1, id="axis-in-batch", raises=INVALID),
    Case("GatherV2", CUBE, [[0]], 1, batch_dims=1, id="batch-misfit", raises=INVALID),
    Case("GatherV2", CUBE, [-1], 0, id="negative", raises=INVALID),
    Case("GatherV2", normal(0, 2), [0], 0, id="from-nothing", raises=INVALID),
    Case("Gather", CUBE, [1, 1, 0]),
    Case("Gather", CUBE, [2], validate_indices=False, id="beyond", raises=INVALID),
    Case("GatherNd", CUBE, [[[1, 2]], [[0, 0]]]),
    Case("GatherNd", CUBE, [1, 2, 3], id="element"),
    Case("GatherNd", CUBE, np.zeros((2, 0), np.int32), id="whole"),
    Case("GatherNd", CUBE, [[1, 3], [1, 1]], bad_indices_policy="IGNORE", id="ignored"),
    Case("GatherNd", CUBE, [[1, 3]], id="beyond", raises=INVALID),
    Case("OneHot", [[0, 2], [-1, 3]], 3, normal(), normal()),
    Case("OneHot", [[0, 2], [1, 1]], 3, "on", "off", axis=1, id="strings"),
    Case("OneHot", np.array([255], np.uint8), 520, 1, 0, axis=0, id="bytes"),
    Case("OneHot", [0], -1, 1, 0, id="negative", raises=INVALID),
    Case("Where", normal(3, 4), dtypes=["bool", "int32"]),
    Case("Where", values(0.0, nan, -0.0, 2.0), id="nan"),
    Case("Where", True, id="scalar", raises=INVALID),
    Case("UnravelIndex", [0, 7, 23], [2, 3, 4]),
    Case("UnravelIndex", 7, [2, 4], id="scalar"),
    Case("UnravelIndex", [8], [2, 4], id="beyond", raises=INVALID),
    Case("UnravelIndex", [1_999_999_999, 5], [40_000, 50_000], id="large"),
    Case("UnravelIndex", [5], [70_000, 70_000], id="overflow", raises=INVALID),
    Case("UnravelIndex", [-1], [3, 4], id="negative", raises=INVALID),
]

test_matches_tensorflow = table_test(CASES)
