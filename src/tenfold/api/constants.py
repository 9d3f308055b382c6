"""Making tensors from values."""

import math
from typing import Any

import numpy as np

from tenfold.base.dtypes import as_dtype
from tenfold.base.shapes import TensorShape
from tenfold.core.defaults import SCOPE, defaults, eagerly
from tenfold.core.dispatch import constant_in, in_graph
from tenfold.core.graph import graph_being_built
from tenfold.core.literals import common_array, leaf_types
from tenfold.core.operation import SymbolicTensor
from tenfold.core.tensor import EagerTensor, Tensor, TensorLike, has_tensors, to_tensor
from tenfold.runtime import eager


def _placed(tensor: Any, name: str | None) -> Any:
    """The tensor in the graph being built, or on the device that was asked for."""
    if (graph := graph_being_built()) is not None:
        return in_graph(graph, tensor, name)
    return tensor if SCOPE.asked is None else eager.routing().placed_constant(tensor)


def convert_to_tensor(
    value: Any, dtype: Any = None, dtype_hint: Any = None, name: str | None = None
) -> Any:
    """`value` as a tensor. A tensor is returned as it is; anything else is copied."""
    if dtype is None and dtype_hint is None:
        if defaults.graph is SCOPE.asked is None:
            common = common_array(value, None)
            return to_tensor(value) if common is None else EagerTensor(*common)
        tensor = to_tensor(value)
    else:
        tensor = to_tensor(
            value, *(None if x is None else as_dtype(x) for x in (dtype, dtype_hint))
        )
    # What a variable or a list of tensors gives is already on a device, and tapes know it.
    if graph_being_built() is None and (tensor is value or (SCOPE.asked and has_tensors(value))):
        return tensor
    return _placed(tensor, name)


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str = "Const") -> Any:
    """A tensor with this value. With `shape`, one value is repeated and more are reshaped."""
    wanted = None if dtype is None else as_dtype(dtype)
    if isinstance(value, SymbolicTensor):
        raise TypeError(f"A constant cannot be made from the symbolic tensor {value!r}")
    if isinstance(value, Tensor) and wanted not in (None, value.dtype):
        raise TypeError(f"Expected a tensor of dtype {wanted!r}, but got one of {value.dtype!r}")
    if defaults.graph is None and not defaults.recorders:
        tensor = to_tensor(value, wanted)
    else:
        is_traced = defaults.graph is not None and defaults.graph.building_function
        kinds = leaf_types(value) if is_traced else ()
        if any(hasattr(kind, "_should_act_as_resource_variable") for kind in kinds):
            raise NotImplementedError("In a traced function, a variable's value is no constant")
        with eagerly():
            tensor = to_tensor(value, wanted)
    if shape is not None:
        array, sizes = np.asarray(tensor), TensorShape(np.atleast_1d(shape).tolist()).as_list()
        if array.size not in (1, math.prod(sizes)):  # type: ignore[arg-type]
            raise TypeError(f"Cannot make a constant of shape {sizes} from {array.size} values")
        tensor = EagerTensor(np.resize(array, sizes), tensor.dtype)
    if (graph := graph_being_built()) is not None:
        return constant_in(graph, tensor, name)
    return _placed(tensor, name)


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor, a variable or a composite tensor."""
    if isinstance(x, TensorLike) or getattr(x, "is_tensor_like", False) is True:
        return True
    return type(x).__name__ in ("IndexedSlices", "RaggedTensor", "SparseTensor")
