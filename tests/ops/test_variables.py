from tenfold.base import dtypes
from tests.ops.old_graphs import on_variables
from tests.ops.table import Case, array, normal, table_test, uniform, values

INVALID = "InvalidArgumentError"
X, ROWS = normal(4, 3), uniform(1, 4, 2, 2, 3)
REPEATED = [[2, 0], [2, 3]]


def both(resource, reference, *inputs, **options):
    return [Case(on_variables(name), *inputs, **options) for name in (resource, reference)]


def destroyed(tf, x):
    handle = tf.raw_ops.VarHandleOp(dtype=x.dtype, shape=x.shape, shared_name="destroyed")
    tf.raw_ops.AssignVariableOp(resource=handle, value=x)
    before = tf.raw_ops.VarIsInitializedOp(resource=handle)
    tf.raw_ops.DestroyResourceOp(resource=handle)
    return before, tf.raw_ops.VarIsInitializedOp(resource=handle)


def in_session(build):
    """Runs what `build` makes of an uninitialized variable of shape [2], twice."""

    def run(tf):
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            fetch = build(tf, tf.raw_ops.Variable(shape=[2], dtype=tf.float32))
            results = [session.run(fetch) for _ in range(2)]
        return [tf.constant(x) for x in results]

    run.__name__ = build.__name__
    return run


@in_session
def is_initialized(tf, ref):
    return tf.raw_ops.IsVariableInitialized(ref=ref)


@in_session
def add_before_assigning(tf, ref):
    return tf.raw_ops.AssignAdd(ref=ref, value=[1.0, 2.0])


@in_session
def assign_another_shape(tf, ref):
    hidden = tf.raw_ops.PlaceholderWithDefault(input=[1.0, 2.0, 3.0], shape=None)
    return tf.raw_ops.Assign(ref=ref, value=hidden)


@in_session
def temporary(tf, _):
    ref = tf.raw_ops.TemporaryVariable(shape=[2], dtype=tf.float32, var_name="sum")
    ref = tf.raw_ops.AssignAdd(ref=tf.raw_ops.Assign(ref=ref, value=[1.0, 2.0]), value=[3.0, 5.0])
    return tf.raw_ops.DestroyTemporaryVariable(ref=ref, var_name="sum")


CASES = [
    *both("AssignVariableOp", "Assign", X, X),
    *both("AssignAddVariableOp", "AssignAdd", X, X, dtypes=["float32", "int64"]),
    *both("AssignSubVariableOp", "AssignSub", X, X),
    Case(on_variables("AssignAddVariableOp"), X, normal(3), id="shape", raises=INVALID),
    Case(on_variables("Assign"), X, normal(2), validate_shape=False, id="reshapes"),
    Case(on_variables("VariableShape"), X, out_type=dtypes.int64),
    Case(on_variables("IsVariableInitialized"), X),
    Case(on_variables("CountUpTo"), array(2, "int32"), limit=3),
    Case(on_variables("CountUpTo"), array(3, "int64"), limit=3, raises="OutOfRangeError"),
    Case(on_variables("ResourceCountUpTo"), array(2, "int32"), limit=3, T=dtypes.int32),
    Case(destroyed, X),
    Case(is_initialized),
    Case(add_before_assigning, raises="FailedPreconditionError"),
    Case(assign_another_shape, raises=INVALID),
    Case(temporary),
    Case(on_variables("ResourceGather"), X, REPEATED, dtype=dtypes.float32),
    Case(
        on_variables("ResourceGather"),
        normal(2, 4, 3),
        REPEATED,
        dtype=dtypes.float32,
        batch_dims=1,
    ),
    Case(on_variables("ResourceGather"), X, [4], dtype=dtypes.float32, id="range", raises=INVALID),
    Case(on_variables("ResourceGatherNd"), X, [[3, 1], [0, 2]], dtype=dtypes.float32),
    *both("ResourceScatterUpdate", "ScatterUpdate", X, [1, 3], array(5), id="scalar"),
    *both("ResourceScatterAdd", "ScatterAdd", X, [4], normal(1, 3), id="range", raises=INVALID),
    *both("ResourceScatterDiv", "ScatterDiv", X, REPEATED, ROWS, dtypes=["int32"]),
    Case(on_variables("ResourceScatterNdAdd"), X, [1], normal(1, 3), id="vector-of-rows"),
    Case(
        on_variables("ResourceGather"),
        X,
        [[0]] * 4,
        dtype=dtypes.float32,
        batch_dims=-1,
        raises=INVALID,
    ),
    Case(on_variables("ResourceScatterDiv"), X, [1], array(0), dtypes=["int32"], raises=INVALID),
    Case(on_variables("ResourceScatterAdd"), X, [1], normal(2, 3), id="shape", raises=INVALID),
    Case(on_variables("ResourceScatterDiv"), X, values(dtype="int32"), normal(0, 3), id="empty"),
    *both(
        "ResourceStridedSliceAssign",
        "StridedSliceAssign",
        *(X, [3, 1], [0, 2], [-2, 1], normal(2)),
        shrink_axis_mask=2,
    ),
]
for kind in ["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"]:
    CASES += both(f"ResourceScatter{kind}", f"Scatter{kind}", X, REPEATED, ROWS)
for kind in ["Update", "Add", "Sub", "Min", "Max"]:
    CASES += both(f"ResourceScatterNd{kind}", f"ScatterNd{kind}", X, [[3, 1], [0, 2]], normal(2))

test_matches_tensorflow = table_test(CASES)
