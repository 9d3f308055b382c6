from tests.ops.table import Case, array, inf, nan, normal, table_test, uniform, values

INVALID = "InvalidArgumentError"
EDGES = values(nan, inf, -inf, 0.0, 1.0, -1.0)
EDGE_COLUMN = array([[nan], [inf], [-inf], [0.0], [-1.0], [2.0]])
BACKWARD = ["SigmoidGrad", "TanhGrad", "SqrtGrad", "RsqrtGrad", "InvGrad", "ReciprocalGrad"]
GUARDED = ["Xlogy", "Xlog1py", "Xdivy"]


def step_to_next(tf, x, goal):
    """The step itself, which a comparison of the results would take for rounding."""
    return tf.raw_ops.Sub(x=tf.raw_ops.NextAfter(x1=x, x2=goal), y=x)


CASES = [
    *[Case(name, normal(9), normal(9), dtypes=["float32", "complex128"]) for name in BACKWARD],
    Case("TanhGrad", normal(2), normal(3), raises=INVALID),
    *[Case(name, normal(2, 1), uniform(1, 2, 3), dtypes=["float16", "complex64"])
      for name in GUARDED],
    *[Case(name, EDGES, EDGE_COLUMN, id="edges") for name in GUARDED],
    *[Case(name, EDGES, dtypes=["float32", "bfloat16"]) for name in ["IsNan", "IsInf", "IsFinite"]],
    Case("ApproximateEqual", values(1, 1, 1, nan), values(1.1, 1.5, 2, nan)),
    Case("ApproximateEqual", values(0, 0), values(1e-6, 1e-4), id="near"),
    Case("ApproximateEqual", normal(2), normal(1), raises=INVALID),
    Case("NextAfter", EDGES, EDGE_COLUMN),
    Case(step_to_next, values(1, -1, 3, 2), array([[2], [-5]]), dtypes=["float32", "float64"]),
    Case("Cross", normal(2, 3), normal(2, 3), dtypes=["float32", "int32"]),
    Case("Cross", normal(2), normal(2), id="two", raises="FailedPreconditionError"),
    *[Case(name, EDGES, values(*[0] * 6), id="zero-upstream") for name in BACKWARD],
]  # fmt: skip

test_matches_tensorflow = table_test(CASES)
