"""Turns a function that was cut out of a graph into one that stands alone.

Its variables become captures, so that it can be differentiated and saved like a traced one.
"""

from graphlib import TopologicalSorter
from typing import Any

from tenfold.base import dtypes
from tenfold.core.functions import Function, functions_in
from tenfold.core.operation import Operation
from tenfold.core.tensor import EagerTensor
from tenfold.frontend.specs import TensorSpec
from tenfold.frontend.tracing import FuncGraph
from tenfold.runtime.driver import Runner

_VARIABLES = ("VarHandleOp", "VariableV2", "Variable")
# TensorFlow 1 control flow has cycles and dead tensors, which no traced function has.
_FLOW = ("Switch", "Merge", "Enter", "Placeholder")


def _is_tied(operation: Operation) -> bool:
    """Whether the node means something only in its own graph."""
    if (op := operation.definition) is None or op.name in _FLOW:
        return True
    if "shared_name" in op.attrs or any(arg.is_ref for arg in op.inputs):
        return True
    callees = functions_in(op, operation.attrs)
    return any(_is_tied(inner) for function in callees for inner in function.operations())


def detached(runner: Runner) -> Runner | None:
    """None if the function has tables, TensorFlow 1 control flow or writes through references."""
    function, graph = runner.function, FuncGraph(runner.function.name)
    operations = function.operations()
    if any(_is_tied(each) for each in operations if each.type not in _VARIABLES):
        return None
    copies: dict[Any, Any] = {}
    for tensor in function.inputs:
        spec = TensorSpec(tensor.declared_shape, tensor.dtype.base_dtype)
        copies[tensor] = graph.argument(spec, tensor.op.name)
    handles = [each.output(0) for each in operations if each.type in _VARIABLES]
    found = Runner(Function("variables", [], handles, part=True), runner._resources)()
    cells = {handle.op: cell for handle, cell in zip(handles, found, strict=True)}
    needs = {
        each: [x.op for x in each.inputs if x not in copies] + each.control_inputs
        for each in operations
    }
    for operation in TopologicalSorter(needs).static_order():
        if operation not in operations:
            continue
        if (cell := cells.get(operation)) is not None:
            copy = (handle := graph.capture(EagerTensor(cell, dtypes.resource))).op
            if operation.type != "VarHandleOp":
                copy = graph.add("ReadVariableOp", handle, dtype=cell.dtype)
        else:
            assert operation.definition is not None
            inputs = [copies[tensor] for tensor in operation.inputs]
            controls = [copies[each] for each in operation.control_inputs if each in copies]
            copy = graph.add_operation(
                operation.definition, inputs, operation.attrs, operation.name, controls
            )
        copies[operation] = copy
        for original, tensor in zip(operation.outputs, copy.outputs, strict=True):
            copies.setdefault(original, tensor)
    graph.close([copies[tensor] for tensor in function.outputs])
    captures = [tensor._value for tensor in graph.external_captures]
    return Runner(graph.function(), runner._resources, captures)
