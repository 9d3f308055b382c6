import numpy as np
import pytest

import tenfold as tf
from tenfold import prims as p
from tenfold.ops import slicing
from tenfold.ops._strided import MASKS
from tenfold.prims.interpreter import Interpreter
from tenfold.prims.ir import parameter
from tenfold.prims.program import Program
from tenfold.prims.tracing import SOUND, Trace, tracing
from tests.ops.table import Case, normal, table_test

INVALID = "InvalidArgumentError"
CUBE = normal(3, 4, 5)

CASES = [
    Case("Slice", CUBE, [1, 0, 2], [2, -1, 2]),
    Case("Slice", CUBE, [3, 0, 0], [0, 1, -1], id="empty"),
    Case("Slice", ["a", "b"], [1], [1], id="strings"),
    Case("Slice", CUBE, [2, 0, 0], [2, 1, 1], id="beyond", raises=INVALID),
    Case("Slice", CUBE, [-1, 0, 0], [1, 1, 1], id="negative", raises=INVALID),
    Case("StridedSlice", CUBE, [0, -9], [9, -1], [2, 1]),
    Case("StridedSlice", CUBE, [0, 3], [0, -9], [-1, -2], begin_mask=1, end_mask=1, id="back"),
    Case("StridedSlice", CUBE, [-1, 1], [0, 2], [1, 1], shrink_axis_mask=3, id="shrink"),
    Case(
        "StridedSlice",
        CUBE,
        [0, 0, 1, 0],
        [0, 0, 2, 0],
        [1] * 4,
        new_axis_mask=9,
        ellipsis_mask=2,
        shrink_axis_mask=4,
        id="ellipsis",
    ),
    Case("StridedSlice", CUBE, [2], [1], [1], id="empty"),
    Case("StridedSlice", 1.0, [0], [0], [1], new_axis_mask=1, id="scalar"),
    Case("StridedSlice", CUBE, [3], [4], [1], shrink_axis_mask=1, id="beyond", raises=INVALID),
    Case("StridedSlice", CUBE, [0], [1], [0], id="no-step", raises=INVALID),
    Case("StridedSlice", normal(2), [0, 0], [1, 1], [1, 1], id="too-many", raises=INVALID),
    Case("StridedSliceGrad", [3, 4], [1, 1], [3, 3], [1, 1], normal(2, 2)),
    Case(
        "StridedSliceGrad",
        [3, 5],
        [1, 4],
        [2, 0],
        [1, -2],
        normal(2),
        shrink_axis_mask=1,
        id="strided",
    ),
    Case("StridedSliceGrad", [3], [2], [1], [1], normal(0), id="empty"),
    Case("StridedSliceGrad", [3], [0], [2], [1], normal(3), id="misfit", raises=INVALID),
    Case("TensorStridedSliceUpdate", CUBE, [0, 0, 4], [2, 4, 0], [1, 1, -2], normal(2, 4, 2)),
    Case(
        "TensorStridedSliceUpdate",
        CUBE,
        [0, 1],
        [3, 2],
        [1, 1],
        normal(5),
        shrink_axis_mask=2,
        id="broadcast",
    ),
    Case("TensorStridedSliceUpdate", normal(2), [0], [2], [1], normal(2), id="whole"),
    Case("TensorStridedSliceUpdate", CUBE, [0], [1], [1], normal(2), id="misfit", raises=INVALID),
    Case("TensorStridedSliceUpdate", normal(3), [0], [2], [1], normal(1, 2), id="leading-one"),
]

test_matches_tensorflow = table_test(CASES)

GRID = np.arange(12, dtype=np.int32).reshape(3, 4)


def traced(lowering):
    """Whether a `require` failed, and the result, for a start `[i, 1]` whose `i` is data."""
    index = parameter(np.int32, ())
    with tracing(Trace()):
        result = lowering(p.constant(GRID), p.stack([index, p.constant(1, np.int32)]))
        program = Program([index], [SOUND.read(), result])
    return lambda i: [each.tolist() for each in Interpreter(program)(np.array(i, np.int32))]


def test_an_index_that_is_data_stays_in_the_program():
    masks = MASKS | {"shrink_axis_mask": 1}
    end, strides = p.constant([0, 3], np.int32), p.constant([1, 1], np.int32)
    run = traced(lambda x, begin: slicing.strided_slice(x, begin, end, strides, **masks))
    assert run(1) == [True, [5, 6]]
    assert run(-1) == [True, [9, 10]]
    assert [run(3)[0], run(-4)[0]] == [False, False]


def test_a_start_that_is_data_stays_in_the_program():
    run = traced(lambda x, begin: slicing.slice_(x, begin, p.constant([2, -1], np.int32)))
    assert run(1) == [True, GRID[1:, 1:].tolist()]
    assert [run(2)[0], run(-1)[0]] == [False, False]


@pytest.mark.parametrize(("start", "corner"), [([1, 0, 2], [1, 0, 2]), ([9, -3, 1], [1, 0, 1])])
def test_a_dynamic_update_is_moved_until_it_fits(start, corner, mode):
    """TensorFlow has this kernel only in XLA, so NumPy is the oracle."""
    x, update = np.arange(60.0).reshape(3, 4, 5), -np.arange(8.0).reshape(2, 2, 2)
    result = tf.raw_ops.XlaDynamicUpdateSlice(input=x, update=update, indices=start)
    x[tuple(slice(first, first + 2) for first in corner)] = update
    np.testing.assert_array_equal(result, x)
