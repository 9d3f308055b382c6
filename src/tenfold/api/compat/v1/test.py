"""`tf.compat.v1.test`."""

from typing import Any
from unittest import mock as mock

import numpy as _np

import tenfold as _tf
from tenfold.api import test_case as _test_case
from tenfold.api.compat.v1 import aliases as _aliases

__getattr__, __dir__ = _aliases.namespace(globals(), {}, "test")


def compute_gradient(
    x: Any,
    x_shape: Any,
    y: Any,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> Any:
    """The Jacobian by the graph's gradients, and by differences, with a row for each part of `x`.

    It runs in the default session. For a list of tensors it gives a list of such pairs.
    """
    if isinstance(x, list):
        starts, rest = x_init_value or [None] * len(x), (delta, init_targets, extra_feed_dict)
        triples = zip(x, x_shape, starts, strict=True)
        return [compute_gradient(a, shape, y, y_shape, at, *rest) for a, shape, at in triples]
    for target in init_targets or ():
        target.run()
    if x_init_value is None:
        parts = _np.random.random_sample(x_shape), _np.random.random_sample(x_shape)
        x_init_value = parts[0] + 1j * parts[1] if x.dtype.is_complex else parts[0]
    start = _np.asarray(x_init_value, x.dtype.as_numpy_dtype).reshape(x_shape)
    with x.graph.as_default():
        upstream = _tf.compat.v1.placeholder(y.dtype, y_shape)
        slope = _tf.convert_to_tensor(_tf.gradients(y, x, upstream)[0])
    feeds = extra_feed_dict or {}
    pair = _test_case.jacobians(
        lambda at: y.eval({**feeds, x: at}),
        lambda seed: slope.eval({**feeds, x: start, upstream: seed}),
        start,
        delta,
    )
    return tuple(each.T for each in pair)


def compute_gradient_error(*args: Any, **kwargs: Any) -> Any:
    """The largest difference between the Jacobians that `compute_gradient` gives."""
    found = compute_gradient(*args, **kwargs)
    pairs = found if isinstance(found, list) else [found]
    return max(_np.abs(exact - estimated).max(initial=0) for exact, estimated in pairs)
