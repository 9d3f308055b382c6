"""Nodes that stand for live objects in a graph being built: a variable, or a loaded function."""

from collections.abc import Callable, Sequence
from typing import Any

from tenfold.base.dtypes import DType
from tenfold.core.dispatch import in_graph
from tenfold.core.graph import Graph
from tenfold.core.operation import SymbolicTensor
from tenfold.core.registry import Op
from tenfold.core.tensor import EagerTensor


def add_bound_node(
    graph: Graph,
    type: str,
    lowering: Callable[..., Sequence[Any]],
    inputs: Sequence[Any],
    output_types: Sequence[DType],
) -> list[SymbolicTensor]:
    """The outputs of a new node whose op is `lowering` itself, and is in no registry."""
    signature = "args: *Tin -> output: *Tout"
    op = Op(type, signature, lambda args: lowering(*args), {}, host=False, stateful=True)
    tensors = [captured(graph, tensor) for tensor in inputs]
    attrs = {"Tin": tuple(x.dtype.base_dtype for x in tensors), "Tout": tuple(output_types)}
    return graph.add_operation(op, tensors, attrs).outputs


def captured(graph: Graph, tensor: Any) -> SymbolicTensor:
    """`tensor` in `graph`. A resource cannot be a constant, so a node hands on the object."""
    is_object = type(tensor) is EagerTensor and not tensor.dtype.is_numpy_compatible
    if is_object and not graph.building_function:
        return add_bound_node(graph, "Capture", lambda: [tensor._value], [], [tensor.dtype])[0]
    return in_graph(graph, tensor)
