"""Runs small programs in Tenfold and in TensorFlow, and compares what happens."""

from collections.abc import Mapping

import numpy as np
import pytest

import tenfold


def plain(result):
    """A result as nested lists and dicts, whose leaves are (dtype name, array) pairs."""
    if isinstance(result, Mapping):
        return {key: plain(item) for key, item in result.items()}
    if isinstance(result, list | tuple):
        return [plain(item) for item in result]
    if hasattr(result, "dense_shape"):
        return {"sparse": plain([result.indices, result.values, result.dense_shape])}
    if hasattr(result, "row_splits"):
        return {"ragged": plain([result.values, result.row_splits])}
    if hasattr(result, "numpy"):
        return result.dtype.name, np.asarray(result.numpy())
    return result


def assert_same(got, want, tolerances=lambda want: (1e-5, 1e-6)):
    """Compares nests. `tolerances` gives the relative and the absolute one for floats."""
    assert type(got) is type(want), (got, want)
    if isinstance(want, dict):
        assert got.keys() == want.keys(), (got, want)
        assert_same(list(map(got.get, want)), list(want.values()), tolerances)
    elif isinstance(want, list | tuple):
        assert len(got) == len(want), (got, want)
        for ours, theirs in zip(got, want, strict=True):
            assert_same(ours, theirs, tolerances)
    elif not isinstance(want, np.ndarray | np.generic):
        assert got == want, (got, want)
    elif want.dtype.kind in "fc":
        np.testing.assert_allclose(got, want, *tolerances(want), strict=True)
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def raised(function, *args, **kwargs):
    """The name of the exception that the call must raise."""
    with pytest.raises(Exception) as caught:
        function(*args, **kwargs)
    return caught.type.__name__


class Programs(list):
    """Functions of `tf`. It is the decorator that collects them."""

    def __call__(self, program):
        self.append(program)
        return program

    def test(self, wrap=lambda tf, program: program(tf)):
        @pytest.mark.parametrize("program", self, ids=lambda program: program.__name__)
        def test(program, tensorflow):
            assert_same(plain(wrap(tenfold, program)), plain(wrap(tensorflow, program)))

        return test


def assert_same_use(tensorflow, path, use, **options):
    """`use(tf, model)` gives the same with the model at `path` loaded by either."""
    got, want = (
        plain(use(tf, tf.saved_model.load(str(path), **options))) for tf in (tenfold, tensorflow)
    )
    assert_same(got, want)
