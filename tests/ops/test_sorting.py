import numpy as np
import pytest

import tenfold
from tenfold import prims as p
from tenfold.base import dtypes
from tests.ops.table import (
    Case,
    array,
    inf,
    nan,
    normal,
    table_test,
    values,
)

INVALID = "InvalidArgumentError"
UNIQUES = ["Unique", "UniqueWithCounts"]
SCORES = [[0.1, 0.5, 0.5], [0.9, 0.2, 0.1], [0.3, nan, 0.1], [inf, 0.0, 1.0], [0.0, 1.0, 2.0]]


def top_k_by_attribute(tf, x):
    """TensorFlow no longer runs TopK, which old graphs hold."""
    return tf.raw_ops.TopK(input=x, k=2) if tf is tenfold else tf.raw_ops.TopKV2(input=x, k=2)


CASES = [
    Case("Unique", values(*[0.0, -0.0, 3, 1, 3] * 60), dtypes=["float32", "int64"], id="many"),
    Case("TopKV2", normal(2, 3, 9), 4, dtypes=["float32", "bfloat16", "int32", "uint8"]),
    *[Case("TopKV2", normal(2, 1003), k, dtypes=["float32", "int32"], id=f"long-{k}")
      for k in (1, 5)],
    Case("TopKV2", array([-inf] * 99 + [0]), 3, id="ties-with-the-padding"),
    Case("TopKV2", normal(5), 5, index_type=dtypes.int64, id="all"),
    Case("TopKV2", normal(2, 99), 0, id="none"),
    Case("TopKV2", normal(0, 99), 2, id="no-rows"),
    Case("TopKV2", normal(3), 4, id="too-many", raises=INVALID),
    Case(top_k_by_attribute, normal(2, 5)),
    Case("NthElement", normal(2, 7), 2, dtypes=["float32", "int32"]),
    Case("NthElement", normal(7), 1, reverse=True, id="reverse"),
    Case("NthElement", normal(7), 7, id="range", raises=INVALID),
    Case("InTopKV2", SCORES, [2, 1, 0, 0, 3], 1),
    Case("InTopK", normal(9, 4), [0, 1, 2, 3, -1, 0, 1, 2, 3], k=2),
    Case("InTopKV2", SCORES, [0], 1, id="sizes", raises=INVALID),
    *[Case(name, array([np.arange(size) // 2 - 5] * 2), normal(2, 9), id=str(size),
           dtypes=["float32", "int32"])
      for name in ["LowerBound", "UpperBound"] for size in (0, 7, 33)],
    Case("LowerBound", normal(2, 1), normal(3, 1), id="rows", raises=INVALID),
    *[Case(name, normal(size), dtypes=["int64", "bool"], id=str(size))
      for name in UNIQUES for size in (0, 20, 300)],
    *[Case("Unique", array([1, nan, 0.0, -0.0, nan] * times), id=f"nan-{times}")
      for times in (1, 60)],
    Case("UniqueWithCounts", ["b", "a", "b"], out_idx=dtypes.int64, id="strings"),
    Case("Unique", normal(2, 2), id="matrix", raises=INVALID),
    *[Case(f"{name}V2", [[1, 2, 1], [3, 4, 3]], [-1]) for name in UNIQUES],
    Case("UniqueV2", [1, 2, 1], values(dtype="int32"), id="no-axis"),
    Case("ListDiff", normal(20), normal(9), dtypes=["int32"]),
    Case("ListDiff", ["a", "b", "a"], ["b"], id="strings"),
    Case("ListDiff", normal(2, 2), normal(2), id="matrix", raises=INVALID),
    Case("TopKV2", normal(2, 1100), 1100, dtypes=["float32", "float64", "int64", "uint32"],
         id="whole-rows"),
    Case("UniqueV2", normal(300, 2), [0], dtypes=["int8", "float32"], id="many-rows"),
    Case("ListDiff", normal(300), normal(5), dtypes=["int64"], id="many"),
]  # fmt: skip


@pytest.mark.parametrize("size", [4, 200])
def test_nan_is_largest_wherever_it_is(size, mode):
    for place in (0, 2, size - 1):
        x = np.arange(size, dtype="float32")
        x[place] = nan
        runner_up = size - 1 - (place == size - 1)
        assert tenfold.raw_ops.TopKV2(input=x, k=2).indices.numpy().tolist() == [place, runner_up]


def test_approximate_top_k_is_exact(mode):
    x = [[3.0, 0.0], [1.0, 5.0], [2.0, 4.0]]
    found = tenfold.raw_ops.ApproxTopK(input=x, k=2, reduction_dimension=0, is_max_k=False)
    assert found.values.numpy().tolist() == [[1, 0], [2, 4]]
    assert found.indices.numpy().tolist() == [[1, 0], [2, 2]]


test_matches_tensorflow = table_test(CASES)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_long_sorts_are_stable_with_nan_last(dtype):
    x = np.random.default_rng(0).choice([0.0, -0.0, inf, -inf, nan, -nan, -1, 2], (300, 400))
    for axis in 0, 1:
        got = p.argsort(p.constant(x, dtype), axis).array
        np.testing.assert_array_equal(got, x.argsort(axis, kind="stable"))
