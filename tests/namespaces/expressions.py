"""Tables of expressions, each evaluated in Tenfold and in TensorFlow.

A table has one expression a line. One that starts with `!` must fail with TensorFlow's exception
type, one that starts with `=` runs only eagerly, and the others run in a traced function too.
"""

import numpy as np
import pytest

import tenfold
from tests.outcomes import assert_same


def ramp(*shape):
    """Distinct numbers from -1 to 1 with no pattern along any axis."""
    return np.sin(1.7 * np.arange(1, np.prod(shape) + 1) ** 1.1).reshape(shape).astype(np.float32)


def plain(value):
    """Nested lists and dicts of NumPy arrays."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if hasattr(value, "nested_row_splits"):
        return {"ragged": plain([value.flat_values, *value.nested_row_splits])}
    if hasattr(value, "dense_shape"):
        return {"sparse": plain([value.indices, value.values, value.dense_shape])}
    found = value.numpy() if hasattr(value, "numpy") else value
    return np.asarray(found, object if isinstance(found, bytes) else None)


def _tolerances(want):
    return [max(2e-5, 2 * np.finfo(want.dtype).eps)] * 2


def _evaluate(tf, expression, names):
    tf.random.set_seed(7)
    return eval(expression, {"tf": tf, "np": np, "ramp": ramp} | names)


def _in_function(expression, names):
    """Dense and ragged tensors come in with an unknown number of rows."""
    tf = tenfold
    fed = {k: v for k, v in names.items() if isinstance(v, tf.Tensor | tf.RaggedTensor)}
    fed = {
        key: value for key, value in fed.items() if key in compile(expression, "", "eval").co_names
    }

    def spec(x):
        shape = [None, *x.shape[1:]][: x.shape.rank]
        if isinstance(x, tf.Tensor):
            return tf.TensorSpec(shape, x.dtype)
        return tf.RaggedTensorSpec(shape, x.dtype, x.ragged_rank)

    def body(*values):
        return _evaluate(tf, expression, names | dict(zip(fed, values, strict=True)))

    signature = list(map(spec, fed.values()))
    return tf.function(body, input_signature=signature, autograph=False)(*fed.values())


def table_test(table, scope):
    """A test of each line of `table`, which may use the names that `scope(tf)` returns."""

    @pytest.mark.parametrize("line", table.strip().splitlines())
    def test(line, tensorflow):
        expression = line.lstrip("!= ")
        ours, theirs = scope(tenfold), scope(tensorflow)
        if line.startswith("!"):
            with pytest.raises(Exception) as expected:
                _evaluate(tensorflow, expression, theirs)
            with pytest.raises(Exception) as actual:
                _evaluate(tenfold, expression, ours)
            assert actual.type.__name__ == expected.type.__name__
            return
        result = plain(_evaluate(tensorflow, expression, theirs))
        assert_same(plain(_evaluate(tenfold, expression, ours)), result, _tolerances)
        if not line.startswith("="):
            assert_same(plain(_in_function(expression, ours)), result, _tolerances)

    return test
