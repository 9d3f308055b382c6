"""The gradients of every row of the op table, against TensorFlow's."""

import importlib
from pathlib import Path

import numpy as np
import pytest

import tenfold
from tenfold.core.gradients import RULES
from tenfold.core.registry import all_ops
from tenfold.runtime import eager
from tests.ops.old_graphs import by_position
from tests.ops.table import Case, Input, assert_same_gradients, normal, uniform, values

FAMILIES = sorted(
    {path.stem.removeprefix("test_") for path in Path(__file__).parent.glob("test_*.py")}
    - {"signatures"}
)
# The families whose gradients are differentiated again.
COMMON = [
    "activations", "arithmetic", "convolution", "gathering", "gradients", "joining", "losses",
    "matmul", "normalization", "numerics", "padding", "pooling", "reductions", "shapes", "slicing",
    "trigonometry",
]  # fmt: skip

# Ops that TensorFlow differentiates and Tenfold does not: TensorFlow 1's control flow and arrays,
# and products of sparse matrices.
MISSING = {
    "CSRSparseMatrixToSparseTensor",
    "SparseMatrixSparseMatMul",
    "SparseTensorToCSRSparseMatrix",
    *[
        f"{ref}{name}"
        for ref in ("", "Ref")
        for name in ("Enter", "Exit", "Merge", "NextIteration", "Switch")
    ],
    "LoopCond",
    *[
        f"TensorArray{name}V{version}"
        for version in (2, 3)
        for name in ("Concat", "Gather", "Read", "Scatter", "Split", "Write")
    ],
}
# TensorFlow differentiates calls without its registry.
CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
# A dataset's elements count as constants, where TensorFlow has no rule to look up.
ELEMENTS = {"DatasetToSingleElement", "IteratorGetNext", "IteratorGetNextAsOptional"}

# Rows, by how their names begin, for which TensorFlow is no oracle.
UNCHECKED = (
    "BlockLSTMV2",  # it takes the gates in the first version's order
    "MatrixDiagV2",  # it aligns the diagonals as the third version does
    "MatrixDiagPartV2",
    "BatchNormWithGlobalNormalization",  # it runs only in old graphs
    "Conv2D-no-room",  # it returns memory that it has not written
    "SparseSegmentMean-empty",
    "RGBToHSV-ties",  # it counts tied channels in the hue twice or not at all
    "MaxPoolGradV2-float32",  # the row's outputs are not the maxima of its inputs
    "GatherV2-empty-rows",  # an index is out of range
    "RaggedTensorToTensor-cut",  # it returns IndexedSlices for some shapes
    "RaggedTensorToTensor-empty",
    "gather-float32",  # of a list: it drops the gradient of an element taken twice
    "MatrixSolveLs-complex128",  # it leaves out a conjugate
    "Erfinv-edges",  # the slope near 1 magnifies the last digit
)
UNCHECKED_TWICE = (
    "FusedBatchNormGrad",  # this is the third order, where it holds the batch's mean constant
    "EuclideanNorm-no-axes",  # zero but for rounding
    "CumulativeLogsumexp-extremes",
    "Elu-extremes",  # it flushes subnormal numbers
    "Selu-extremes",
    "training-empty",  # NaN
    "masked_root",
)


def pooled_back(tf, x, grad):
    window = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
    y = tf.raw_ops.MaxPoolV2(input=x, **window)
    return tf.raw_ops.MaxPoolGradV2(orig_input=x, orig_output=y, grad=grad, **window)


def masked_root(tf, x):
    return tf.where(x > 0, tf.sqrt(x) + tf.math.rsqrt(x) + tf.math.reciprocal(x), 0.0)


# What matters only to gradients: kinks, ties, zeros and broadcasting.
KINKS = values(-1.0, 0.0, 1.0, 6.0)
CASES = [
    *[Case(name, KINKS, id="kinks") for name in ("Relu", "Relu6", "Elu", "Selu", "Abs")],
    *[Case(name, KINKS, values(0.0), id="tie") for name in ("Maximum", "Minimum")],
    *[Case(name, values(1.0, 3.0, 1.0, 3.0), 0, id="ties") for name in ("Max", "Min")],
    *[Case(f"Bessel{name}", values(0.0), id="zero") for name in ("I1", "I1e", "J1")],
    Case("ClipByValue", KINKS, 0.0, 1.0, id="bounds"),
    Case(masked_root, KINKS),
    Case("Prod", values(2.0, 0.0, 3.0), 0, id="zero"),
    Case("Cumprod", values(2.0, 0.0, 3.0, 0.0, 4.0), 0, id="zeros"),
    Case("Pow", values(-2.0, 0.0, 3.0), values(2.0), id="no-logarithm"),
    Case("GatherV2", normal(2, 3, 4, 2), [[3, 0, 3], [1, 1, 2]], 2, batch_dims=1, id="repeats"),
    Case("Einsum", [normal(2, 1, 3), normal(4, 5, 3)], equation="a...b,...b->...", id="spread"),
    Case("Einsum", [normal(3, 2, 3), normal(4)], equation="iji,k->k", id="trace"),
    Case(pooled_back, normal(1, 4, 4, 2), normal(1, 2, 2, 2)),
]


def has_floats(item, dtype):
    if isinstance(item, list):
        return any(has_floats(each, dtype) for each in item)
    if not isinstance(item, Input):
        return False
    dtype = tenfold.as_dtype(item.dtype or dtype)
    return dtype.is_floating or dtype.is_complex


def rows(families, without=UNCHECKED):
    """Each row in its first dtype, and in one complex dtype, where conjugates matter."""
    for family in families:
        table = (
            CASES
            if family == "gradients"
            else getattr(importlib.import_module(f"tests.ops.test_{family}"), "CASES", ())
        )
        for row in table:
            first, *others = row.by_dtype()
            for case in [first, *[c for c in others if "complex" in c.dtypes[0]][:1]]:
                is_checked = case.raises is None and not str(case).startswith(without)
                if is_checked and has_floats(list(case.inputs), case.dtypes[0]):
                    yield pytest.param(case, id=f"{family}-{case}")


def one_for_each_op(params):
    """Of the rows that name an op, since the others may need eager tensors. Svd needs sizes."""
    first = {}
    for param in params:
        first.setdefault(param.values[0].op, param)
    return [param for op, param in first.items() if isinstance(op, str) and op != "Svd"]


@pytest.fixture(autouse=True, scope="module")
def _interpreted():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TENFOLD_COMPILE", "never")
        eager.forget()
        yield
    eager.forget()


def registered_in_tensorflow():
    from tensorflow.python.framework.ops import _gradient_registry as registry

    return {name: registry.lookup(name) for name in registry.list()}


def check(case, tensorflow, order, traced=False):
    try:
        want = case.gradients(tensorflow, order)
    except LookupError:
        with pytest.raises(LookupError):
            case.gradients(tenfold, order, traced)
        return
    except Exception as error:
        pytest.skip(f"TensorFlow's own gradient fails with {type(error).__name__}")
    try:
        got = case.gradients(tenfold, order, traced)
    except LookupError as error:
        # Some rows give TensorFlow another op in place of one that it cannot run.
        name = str(error).split()[-1]
        assert name in all_ops() and name not in registered_in_tensorflow(), error
    else:
        assert_same_gradients(case, got, want)


@pytest.mark.parametrize("case", list(rows(FAMILIES)))
def test_first_order(case, tensorflow):
    check(case, tensorflow, 1)


@pytest.mark.parametrize("case", list(rows(COMMON, UNCHECKED + UNCHECKED_TWICE)))
def test_second_order(case, tensorflow):
    check(case, tensorflow, 2)


@pytest.mark.parametrize("case", one_for_each_op(rows(FAMILIES)))
def test_traced_with_unknown_sizes(case, tensorflow):
    check(case, tensorflow, 1, traced=True)


def block_outputs(tf, *inputs):
    return by_position(tf, "BlockLSTMV2", 3, *inputs, use_peephole=True).h


THREE, STATE = normal(3), normal(2, 3)
GLOBAL = {"variance_epsilon": 0.1, "scale_after_normalization": True}


@pytest.mark.parametrize(
    "case",
    [
        Case(block_outputs, normal(3, 2, 4), STATE, STATE, normal(7, 12), *[THREE] * 3, normal(12)),
        Case("MatrixDiagV2", normal(3, 3), [-1, 1], -1, -1, 9.0),
        Case("MatrixDiagPartV2", normal(3, 5), [-2, 3], 9.0),
        Case(
            "BatchNormWithGlobalNormalization",
            normal(1, 2, 2, 3),
            THREE,
            uniform(1, 2, 3),
            THREE,
            THREE,
            **GLOBAL,
        ),
    ],
    ids=str,
)
def test_gradients_without_an_oracle_match_finite_differences(case):
    inputs = case.arguments(tenfold)
    places = [i for i, item in enumerate(case.inputs) if isinstance(item, Input)]
    with tenfold.GradientTape() as tape:
        tape.watch([inputs[i] for i in places])
        y = case.call(tenfold, inputs)
    rng = np.random.default_rng(0)
    weights = rng.normal(size=y.shape).astype("float32")
    gradients = tape.gradient(y, [inputs[i] for i in places], tenfold.constant(weights))
    for i, g in zip(places, gradients, strict=True):
        step = rng.normal(size=g.shape).astype("float32") * 3e-3
        above, below = (
            case.call(tenfold, [*inputs[:i], inputs[i] + s, *inputs[i + 1 :]]).numpy()
            for s in (step, -step)
        )
        change = ((above - below) * weights).sum() / 2
        assert (g.numpy() * step).sum() == pytest.approx(change, rel=1e-2, abs=2e-6)


def test_gradients_are_declared_where_tensorflow_declares_them(tensorflow):
    tenfold.GradientTape()  # its module declares the gradients of calls and control flow
    known = all_ops()
    ours = {name: rule for name, rule in RULES.items() if name in known}
    theirs = {name: rule for name, rule in registered_in_tensorflow().items() if name in known}
    assert {name for name, rule in theirs.items() if rule and name not in ours} == MISSING
    assert set(ours) - set(theirs) == CALLS | ELEMENTS
    assert {name for name, rule in theirs.items() if not rule and ours.get(name)} == set()
    # Nothing that has a gradient leads to an assertion or to one of the old arrays.
    stops = {name for name, rule in theirs.items() if not rule} - {"Assert"}
    assert {name for name in stops - set(ours) if not name.startswith("TensorArray")} == set()


def test_mean_of_more_halves_than_a_half_can_count():
    """TensorFlow's count overflows, so the expectation is arithmetic."""
    x = tenfold.ones([2**17], tenfold.float16)
    with tenfold.GradientTape() as tape:
        tape.watch(x)
        scaled = tenfold.reduce_mean(x) * 1024
    np.testing.assert_array_equal(tape.gradient(scaled, x), 2.0**-7)
