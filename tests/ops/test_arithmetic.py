from tenfold.base import dtypes
from tests.ops.table import (
    COMPLEX,
    FLOATS,
    Case,
    array,
    inf,
    nan,
    normal,
    table_test,
    uniform,
    values,
)

INVALID = "InvalidArgumentError"
EDGES = values(nan, inf, -inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 100.0)
EDGE_COLUMN = array([[nan], [inf], [-inf], [0.0], [-2.0], [3.0], [0.5]])
DIVIDENDS = array([[7], [-7], [6], [0]])
DIVISORS = values(2, -2, 3, -1)
DIVISIONS = ["Div", "FloorDiv", "TruncateDiv", "Mod", "FloorMod", "TruncateMod"]
COMPARISONS = ["Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual"]
ANALYTIC = ["Neg", "Square", "Inv", "Reciprocal", "Sqrt", "Rsqrt", "Exp", "Expm1", "Log", "Log1p"]
ROUNDINGS = ["Floor", "Ceil", "Round", "Rint"]
SPREAD = ["float32", "bfloat16", "complex64"]


def flags(*shape):
    return normal(*shape, dtype="bool")


def sum_of_lists(tf, rows, item):
    ops = tf.raw_ops
    full = ops.TensorListFromTensor(tensor=rows, element_shape=[2])
    unset = ops.TensorListReserve(element_shape=[2], num_elements=3, element_dtype=tf.float32)
    partial = ops.TensorListSetItem(input_handle=unset, index=1, item=item)
    total = ops.AddN(inputs=[partial, unset, partial, full])
    return ops.TensorListStack(input_handle=total, element_shape=[2], element_dtype=tf.float32)


CASES = [
    Case(sum_of_lists, normal(3, 2), normal(2)),
    *[Case(name, normal(2, 1, 3), normal(4, 3), dtypes=[*SPREAD, "int8"])
      for name in ["Add", "AddV2", "Sub", "Mul"]],
    Case("Add", ["a", "b"], "c", id="strings"),
    Case("AddV2", normal(0, 3), normal(3), id="empty"),
    Case("AddV2", normal(2), normal(3), raises=INVALID),
    Case("AddN", [normal(2, 3)] * 3, dtypes=["float32", "int64"]),
    Case("AddN", [values(256)] + [values(1)] * 24, dtypes=["bfloat16"], id="small-terms"),
    Case("AddN", [normal(2), normal(1)], id="no-broadcast", raises=INVALID),
    *[Case(name, normal(2, 3), normal(3), dtypes=SPREAD)
      for name in ["RealDiv", "DivNoNan", "MulNoNan", "SquaredDifference"]],
    *[Case(name, EDGES, EDGE_COLUMN, id="edges")
      for name in [*DIVISIONS, *COMPARISONS, "DivNoNan", "MulNoNan", "Maximum", "Minimum", "Pow"]],
    *[Case(name, DIVIDENDS, DIVISORS, dtypes=["int32", "float64"]) for name in DIVISIONS],
    # For the two truncating ops, TensorFlow reports the same mistake as an InternalError.
    *[Case(name, values(1), values(0), dtypes=["int64"], raises=INVALID)
      for name in ["Div", "FloorDiv", "Mod", "FloorMod"]],
    *[Case(name, values(200, 7), values(3, 255), dtypes=["uint8"])
      for name in ["Div", "FloorDiv", "FloorMod", "Maximum", "Minimum", "Less"]],
    Case("FloorDiv", normal(0), array(0), dtypes=["int32"], id="nothing-by-zero"),
    Case("Pow", uniform(0.1, 3, 9), normal(9), dtypes=[*FLOATS, "complex64"]),
    *[Case("Pow", EDGES, array(y), id=f"to-{y}") for y in [1, 2, 3, 4, -1, 0.5, -0.5]],
    Case("Pow", normal(3), array([[2]]), id="exponent-adds-an-axis"),
    Case("Pow", values(2, -3, 0), values(10, 3, 0), dtypes=["int32"]),
    Case("Pow", values(2), values(-1), dtypes=["int32"], id="negative", raises=INVALID),
    *[Case(name, uniform(0.1, 3, 19), dtypes=[*SPREAD, "float64"]) for name in ANALYTIC],
    *[Case(name, EDGES, id="edges")
      for name in [*ANALYTIC, *ROUNDINGS, "Abs", "Sign", "Erf", "Erfc"]],
    *[Case(name, normal(19), dtypes=["float32", "float64", "float16"]) for name in ["Erf", "Erfc"]],
    *[Case(name, values(-1.5, -0.5, 0.5, 1.5, 2.5, 2.7), dtypes=["float64"]) for name in ROUNDINGS],
    *[Case(name, normal(9), dtypes=["int32"]) for name in ["Abs", "Neg", "Sign", "Round"]],
    Case("Sign", values(0j, 3 - 4j), dtypes=COMPLEX),
    Case("ClipByValue", EDGES, -1.0, 2.0),
    Case("ClipByValue", normal(9), normal(9), normal(9), dtypes=["int32"], id="crossing"),
    Case("ClipByValue", normal(2, 3), normal(3), 1.0, id="no-broadcast", raises=INVALID),
    Case("Equal", ["a", "b"], "a", id="strings"),
    *[Case(name, normal(2), normal(3), incompatible_shape_error=False, id="lenient")
      for name in ["Equal", "NotEqual"]],
    Case("Equal", normal(2), normal(3), raises=INVALID),
    Case("LogicalAnd", flags(4, 1), flags(5)),
    Case("LogicalOr", flags(4, 1), flags(5)),
    Case("LogicalNot", flags(5)),
    *[Case("Select", flags(*shape), normal(3, 3), normal(3, 3), id=f"rank-{len(shape)}")
      for shape in [(), (3,), (3, 3)]],
    Case("Select", flags(3), normal(2, 3), normal(2, 3), raises=INVALID),
    Case("SelectV2", flags(3), normal(2, 1), normal()),
    Case("SelectV2", [True, False], ["a", "b"], "c", id="strings"),
    *[Case("Cast", values(0, 1, 2.7, 100), DstT=target, id=target.name,
           dtypes=["float32", "bfloat16", "int64", "bool", "complex64"])
      for target in [dtypes.float16, dtypes.float64, dtypes.uint8, dtypes.bool, dtypes.complex128]],
    Case("Cast", values(-2.7, 2.7), DstT=dtypes.int32, id="toward-zero"),
    *[Case("Cast", values(*[-4e4, -3, 300, 7e4] * 8), DstT=target, id=f"saturates-{target.name}",
           dtypes=["float32", "bfloat16"]) for target in (dtypes.uint8, dtypes.int16)],
    Case("Cast", values(-1, 300), DstT=dtypes.uint8, dtypes=["int32"], id="wraps"),
    Case("Cast", values(1 + 2**-23 - 2**-30, nan), DstT=dtypes.float32, Truncate=True,
         dtypes=["float64"], id="truncate"),
    Case("Cast", "1", DstT=dtypes.float32, raises="UnimplementedError"),
    Case("Complex", normal(2, 1), normal(3)),
    Case("Complex", normal(3), normal(3), Tout=dtypes.complex128, dtypes=["float64"]),
    *[Case(name, normal(5), dtypes=["complex64"])
      for name in ["Real", "Imag", "Angle", "ComplexAbs", "Conj"]],
    Case("ComplexAbs", normal(5), Tout=dtypes.float64, dtypes=["complex128"]),
]  # fmt: skip

test_matches_tensorflow = table_test(CASES)
