"""`tf.compat.v1.ragged`."""

from typing import Any

import numpy as np

import tenfold as _tf
from tenfold.api.compat.v1 import aliases as _aliases
from tenfold.api.compat.v1 import graphs as _graphs
from tenfold.core.defaults import defaults as _defaults
from tenfold.runtime import session_values as _values
from tenfold.runtime.session_values import RaggedTensorValue as RaggedTensorValue

__getattr__, __dir__ = _aliases.namespace(globals(), {}, "ragged")


def constant_value(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    row_splits_dtype: Any = "int64",
) -> Any:
    """As `constant`, but the parts are arrays, which a session can be fed."""
    if dtype is None:
        dtype = np.array(_tf.nest.flatten(pylist)).dtype
        dtype = _tf.string if dtype.kind in "SU" else dtype
    with _defaults.using("graph", None):
        splits_dtype = _tf.as_dtype(row_splits_dtype)
        rows = _tf.ragged.constant(pylist, dtype, ragged_rank, inner_shape, None, splits_dtype)
    return _values.joined(rows, iter(()))


def placeholder(
    dtype: Any, ragged_rank: int, value_shape: Any = None, name: str | None = None
) -> Any:
    """A ragged tensor that must be fed a `RaggedTensorValue`."""
    with _tf.name_scope(name or "RaggedPlaceholder"):
        shape = _tf.TensorShape([None]).concatenate(value_shape)
        result = _graphs.placeholder(dtype, shape if ragged_rank else value_shape, "flat_values")
        for level in reversed(range(ragged_rank)):
            splits = _graphs.placeholder(_tf.int64, [None], f"row_splits_{level}")
            result = _tf.RaggedTensor(result, splits)
    return result
