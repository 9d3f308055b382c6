import numpy as np

from tenfold.base import dtypes
from tests.ops.table import Case, array, inf, nan, normal, table_test, values


def longs(nested):
    return array(nested, "int64")


INVALID = "InvalidArgumentError"

CASES = [
    Case("Bincount", [[1, 1], [3, 9]], 5, normal(0), dtypes=["int32"], id="counts"),
    Case("Bincount", [1, 1, 3, 9], 5, normal(4), dtypes=["float32", "int64"]),
    Case("Bincount", [-1], 5, normal(0), id="negative", raises=INVALID),
    Case("Bincount", [1, 2], 5, normal(3), id="weights", raises=INVALID),
    Case("DenseBincount", [[1, 1, 7], [0, 2, 2]], 3, normal(2, 3)),
    Case("DenseBincount", [1, 1, 3], 5, normal(0), binary_output=True, id="binary"),
    Case("DenseBincount", [1], -1, normal(0), id="size", raises=INVALID),
    Case("SparseBincount", longs([[0, 0], [0, 1], [2, 0]]), [1, 1, 0], longs([3, 2]), 2, normal(3)),
    Case("SparseBincount", longs([[0], [2]]), [1, 1], longs([3]), 2, normal(0), id="vector"),
    Case(
        "SparseBincount",
        longs([[5, 0]]),
        [1],
        longs([3, 2]),
        2,
        normal(0),
        id="row",
        raises=INVALID,
    ),
    Case("RaggedBincount", longs([0, 2, 2, 5]), [1, 1, 0, 9, 2], 3, normal(5)),
    Case(
        "RaggedBincount",
        longs([0, 1]),
        [1, 1],
        3,
        normal(0),
        id="splits",
        raises=INVALID,
    ),
    Case("HistogramFixedWidth", normal(5, 9), values(-2, 3), 4, dtypes=["float32", "int32"]),
    Case("HistogramFixedWidth", [-inf, 0.0, 1.0], [0.0, 1.0], 2, dtype=dtypes.int64, id="ends"),
    Case("HistogramFixedWidth", [nan], [0.0, 1.0], 2, id="nan", raises=INVALID),
    Case("HistogramFixedWidth", [1.0], [1.0, 1.0], 2, id="range", raises=INVALID),
    Case("Bucketize", normal(3, 5), boundaries=[-1.0, 0.0, 0.0, 2.5], dtypes=["float64", "int64"]),
    Case("Bucketize", values(nan, inf, -inf, 7, 7.5), boundaries=list(range(40)), id="many"),
    Case("Bucketize", normal(2), boundaries=[], id="none"),
    Case("Bucketize", normal(2), boundaries=[1.0, 0.0], id="unsorted", raises=INVALID),
    Case("HistogramFixedWidth", array(np.linspace(-1, 1, 11)), [-1.0, 1.0], 10, id="on-edges"),
    Case("HistogramFixedWidth", [0.0, 1e38, -1e38], [-3e38, 3e38], 4, id="wide"),
]

test_matches_tensorflow = table_test(CASES)
