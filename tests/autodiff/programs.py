"""Runs one small program in Tenfold and in TensorFlow, and compares what it returns."""

import numpy as np

import tenfold
from tests import outcomes


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


def plain(tf, value):
    if isinstance(value, dict):
        return [plain(tf, value[key]) for key in sorted(value)]
    if isinstance(value, list | tuple):
        return [plain(tf, item) for item in value]
    if isinstance(value, tf.IndexedSlices):
        return ["slices", plain(tf, tf.convert_to_tensor(value))]
    return value.numpy() if hasattr(value, "numpy") else value


def assert_same(got, want):
    # An element is a sum whose terms may be as large as the largest element.
    outcomes.assert_same(got, want, lambda x: (1e-4, 1e-5 * np.abs(x).max(initial=1)))


def compare(program, tensorflow):
    assert_same(*(plain(tf, program(tf)) for tf in (tenfold, tensorflow)))


def gradient(tf, function, *sources):
    with tf.GradientTape() as tape:
        tape.watch(sources)
        target = function()
    return tape.gradient(target, list(sources))


def two_orders(tf, function, *sources):
    """The gradients, and those of the sum of their squares."""
    with tf.GradientTape() as tape:
        tape.watch(sources)
        first = gradient(tf, function, *sources)
        total = tf.add_n([tf.reduce_sum(tf.square(g)) for g in first])
    return first, tape.gradient(total, list(sources))
