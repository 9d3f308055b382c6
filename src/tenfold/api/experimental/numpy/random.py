"""`tf.experimental.numpy.random`, which draws from the streams of `tf.random`."""

from typing import Any

import tenfold as tf
from tenfold.api.experimental.numpy.functions import FUNCTIONS, listed


def _shape(size: Any) -> Any:
    return [] if size is None else listed(size)


def seed(s: int) -> None:
    """Sets the global seed."""
    tf.random.set_seed(int(s))


def standard_normal(size: Any = None) -> Any:
    """Samples of the normal distribution."""
    return tf.random.normal(_shape(size), dtype=tf.float64)


def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    """Samples from `low` up to `high`. Without a size, there is one for each pair of bounds."""
    low, high = (FUNCTIONS["asarray"](x, tf.float64) for x in (low, high))
    shape = tf.shape(low + high) if size is None else _shape(size)
    return tf.random.uniform(shape, low, high, tf.float64)


def random(size: Any = None) -> Any:
    """Samples from 0 up to 1."""
    return uniform(size=size)


def rand(*size: Any) -> Any:
    """`random`, with an argument for each axis."""
    return random(size)


def randn(*size: Any) -> Any:
    """`standard_normal`, with an argument for each axis."""
    return standard_normal(size)


def randint(low: int, high: int | None = None, size: Any = None, dtype: Any = tf.int64) -> Any:
    """Integers from `low` up to `high`, or from 0 up to the only bound that is given."""
    bounds = (0, low) if high is None else (low, high)
    return tf.random.uniform(_shape(size), *bounds, FUNCTIONS["asarray"](0, dtype).dtype)


def poisson(lam: Any = 1.0, size: Any = None) -> Any:
    """Samples of the Poisson distribution."""
    return tf.random.poisson(_shape(size), lam, tf.int64)
