"""Between arrays and `TensorProto` messages."""

from typing import Any

import numpy as np

from tenfold.api.constants import constant
from tenfold.base import protos, tensor_protos
from tenfold.core.defaults import defaults


def make_ndarray(tensor: Any) -> np.ndarray:
    """The array that a `TensorProto` holds."""
    return np.array(tensor_protos.to_array(tensor))


def make_tensor_proto(
    values: Any,
    dtype: Any = None,
    shape: Any = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> Any:
    """A `TensorProto` with these values."""
    if isinstance(values, protos.TensorProto):
        return values
    if verify_shape and shape is not None and np.shape(values) != (*shape,):
        raise TypeError(f"Expected values of shape {(*shape,)}, but got {np.shape(values)}")
    with defaults.using("graph", None):
        return tensor_protos.from_array(np.asarray(constant(values, dtype, shape)))
