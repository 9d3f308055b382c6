from tests.ops.table import Case, normal, table_test, values

INVALID = "InvalidArgumentError"
KINDS = ["Sum", "Prod", "Max", "Min"]
SORTED = [f"Segment{kind}" for kind in [*KINDS, "Mean"]]
UNSORTED = [f"UnsortedSegment{kind}" for kind in KINDS]
SPARSE = [f"SparseSegment{kind}" for kind in ["Sum", "Mean", "SqrtN"]]
PICKS = [3, 0, 3, 1], [1, 1, 1, 3]
NONE = values(dtype="int32")


def counted(tf, data, ids, *, kind):
    """TensorFlow has these ops only under XLA, where they are the unsorted ones."""
    name = f"UnsortedSegment{kind}" if tf.__name__ == "tensorflow" else f"Segment{kind}V2"
    return getattr(tf.raw_ops, name)(data=data, segment_ids=ids, num_segments=4)


CASES = [
    *[Case(name, normal(5, 3), [1, 1, 1, 3, 3], dtypes=["float32", "float16", "int32"])
      for name in SORTED],
    Case("SegmentSum", normal(0, 3), NONE, id="empty"),
    Case("SegmentSum", normal(3), [0, 2, 1], id="unsorted", raises=INVALID),
    Case("SegmentSum", normal(2), [-1, 0], id="negative", raises=INVALID),
    Case("SegmentSum", normal(2), [0], id="sizes", raises=INVALID),
    *[Case(name, normal(2, 2, 3), [[2, -1], [0, 2]], 4, dtypes=["float32", "bfloat16", "int32"])
      for name in UNSORTED],
    *[Case(counted, normal(3, 2), [0, 0, 2], kind=kind, id=kind) for kind in KINDS],
    Case("UnsortedSegmentSum", normal(3), 1, 2, id="scalar-id"),
    Case("UnsortedSegmentSum", normal(0, 3), NONE, 2, id="empty"),
    Case("UnsortedSegmentSum", normal(2), [0, 2], 2, id="range", raises=INVALID),
    Case("UnsortedSegmentSum", normal(2), [0], 2, id="sizes", raises=INVALID),
    *[Case(name, normal(4, 3), *PICKS, dtypes=["float32", "bfloat16"]) for name in SPARSE],
    *[Case(f"{name}WithNumSegments", normal(4, 3), *PICKS, 6) for name in SPARSE],
    *[Case(name + form, normal(4, 3), *PICKS, 5) for name in SPARSE for form in ["Grad", "GradV2"]],
    Case("SparseSegmentMean", normal(4, 3), NONE, NONE, id="empty"),
    Case("SparseSegmentSum", normal(3, 3), *PICKS, id="range", raises=INVALID),
    Case("SparseSegmentSumWithNumSegments", normal(4), *PICKS, 3, id="too-few", raises=INVALID),
    Case("SparseSegmentSumGrad", normal(4, 3), *PICKS, 3, id="range", raises=INVALID),
    Case("SegmentMean", values(2**31 - 1, 5, 7), [0, 0, 2], dtypes=["int32"], id="overflow"),
    Case("SegmentMean", values(200, 100, 7), [0, 0, 2], dtypes=["uint8"], id="overflow"),
]  # fmt: skip

test_matches_tensorflow = table_test(CASES)
