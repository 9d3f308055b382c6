import numpy as np
import pytest

import tenfold


@pytest.fixture
def same(tensorflow, tmp_path):
    """Runs `program(v1, folder)` in a new graph of each library, and compares what it returns."""

    def compare(program):
        results = []
        for tf in tenfold, tensorflow:
            (folder := tmp_path / tf.__name__).mkdir()
            with tf.Graph().as_default():
                results.append(tf.nest.flatten(program(tf.compat.v1, str(folder))))
        for ours, theirs in zip(*results, strict=True):
            if np.asarray(theirs).dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
            else:
                np.testing.assert_array_equal(ours, theirs)

    return compare
