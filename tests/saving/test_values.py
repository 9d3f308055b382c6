"""Variables, specs, and sparse and ragged tensors."""

import pytest

import tenfold
from tests.outcomes import assert_same, plain


def ragged(x):
    return [x, repr(x.to_list()), repr(x.shape), x.ragged_rank, x.nrows(), x.row_lengths()]


def updated(tf):
    variable = tf.Variable([1, 2], dtype=tf.float32, name="v")
    before = tf.convert_to_tensor(variable)
    variable.assign([5, 6]).assign_sub([1.0, 1.0])
    return before, variable, repr(variable)


USES = {
    "variable": updated,
    "growing variable": lambda tf: tf.Variable([1], shape=[None]).assign([1, 2]),
    "row splits": lambda tf: ragged(tf.RaggedTensor.from_row_splits(["a", "b"], [0, 0, 2])),
    "row lengths": lambda tf: ragged(tf.RaggedTensor.from_row_lengths([[1], [2]], [2, 0])),
    "row ids": lambda tf: ragged(tf.RaggedTensor.from_value_rowids([1, 2, 3], [0, 2, 2], 4)),
    "sparse": lambda tf: [x := tf.SparseTensor([[1, 2]], [7], [3, 4]), repr(x.shape)],
    "spec": lambda tf: repr(tf.TensorSpec([None, 2], tf.int32, "x")),
    "spec equality": lambda tf: [tf.TensorSpec([2]) == tf.TensorSpec([n]) for n in (2, None)],
    "compatibility": lambda tf: [
        tf.TensorSpec([None]).is_compatible_with(x)
        for x in (tf.constant([1.0]), tf.constant([1]), tf.TensorSpec([2]), tf.TensorSpec([]))
    ],
}
MISUSES = {
    "assigned shape": lambda tf: tf.Variable([1.0]).assign([1.0, 2.0]),
    "sparse counts": lambda tf: tf.SparseTensor([[0], [1]], [1], [2]),
    "splits end": lambda tf: tf.RaggedTensor.from_row_splits([1, 2], [0, 1]),
    "splits order": lambda tf: tf.RaggedTensor.from_row_splits([1, 2], [0, 3, 2]),
    "row ids order": lambda tf: tf.RaggedTensor.from_value_rowids([1, 2], [1, 0]),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_matches_tensorflow(use, tensorflow):
    assert_same(plain(use(tenfold)), plain(use(tensorflow)))


@pytest.mark.parametrize("use", MISUSES.values(), ids=MISUSES)
def test_refuses_as_tensorflow_does(use, tensorflow):
    with pytest.raises((ValueError, tensorflow.errors.OpError)) as theirs:
        use(tensorflow)
    with pytest.raises((ValueError, tenfold.errors.OpError)) as ours:
        use(tenfold)
    assert ours.type.__name__ == theirs.type.__name__
