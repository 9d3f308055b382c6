"""Turning a concrete function into one flat graph, with constants in place of its variables."""

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold.api.compat.v1.wrapped import WrappedFunction
from tenfold.core.calling import ops
from tenfold.core.dispatch import apply, in_graph
from tenfold.core.functions import Function
from tenfold.core.graph import Graph
from tenfold.core.resources import Resources
from tenfold.core.tensor import EagerTensor, to_tensor


def _copied(graph: Graph, function: Function, arguments: Sequence[Any], prefix: str) -> list[Any]:
    """Adds a function's nodes. An eager tensor stands for the handle of its variable."""
    values = dict(zip(function.inputs, arguments, strict=True))
    for node in function.operations():
        inputs, name = [values[tensor] for tensor in node.inputs], prefix + node.name
        if node.type == "NoOp":
            continue
        if (callee := node.callee) is not None:
            outputs = _copied(graph, callee, inputs, f"{name}/")
        elif not any(type(x) is EagerTensor for x in inputs):
            assert node.definition is not None
            outputs = apply(node.definition, node.attrs, inputs, name)
        elif node.type == "Identity":
            outputs = inputs
        elif node.type == "ReadVariableOp":
            outputs = [in_graph(graph, inputs[0], name)]
        elif node.type == "ResourceGather":
            axis = node.attrs["batch_dims"]
            outputs = [ops.GatherV2(*inputs, axis, batch_dims=axis, name=name)]
        else:
            raise NotImplementedError(f"Tenfold cannot freeze a variable that {node.type} uses")
        values.update(zip(node.outputs, outputs, strict=False))
    return [values[tensor] for tensor in function.outputs]


def convert_variables_to_constants_v2(
    func: Any, lower_control_flow: bool = True, aggressive_inlining: bool = False
) -> WrappedFunction:
    """A function of the same flat inputs, which gives a list. Its `graph` can be written alone."""
    graph, captured = Graph(), []
    held = {id(variable.handle._value): variable for variable in func.variables}
    for tensor in func.captured_inputs:
        if tensor.dtype != tf.resource:
            captured.append(in_graph(graph, tensor))
        elif (variable := held.get(id(tensor._value))) is not None:
            captured.append(to_tensor(variable))
        else:
            raise NotImplementedError("Tenfold cannot freeze a function that uses a table")
    with graph.as_default():
        feeds = [
            ops.Placeholder(dtype=x.dtype, shape=x.shape, name=x.op.name)
            for x in func.inputs[: len(func.inputs) - len(captured)]
        ]
        results = _copied(graph, func.function, [*feeds, *captured], "")
        # The results get the names that TensorFlow gives them: Identity, Identity_1 and so on.
        fetches = [x if x.op.name.startswith("Identity") else ops.Identity(x) for x in results]
    return WrappedFunction(graph, Resources(), feeds, fetches, func.name)
