"""Making a `FunctionDef` of a graph's nodes, and keeping functions in a graph's library."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from tenfold.base import protos
from tenfold.core import registry
from tenfold.core.editing.graph import EditableGraph, refuse
from tenfold.core.function_defs import body_reference, unused_name
from tenfold.core.op_defs import signature_of
from tenfold.core.operation import Operation, SymbolicTensor


class _Names(set[str]):
    """Arguments and nodes share one space of names."""

    def unique(self, name: str) -> str:
        self.add(chosen := unused_name(name, self, first=0))
        return chosen

    def argument(self, name: str) -> str:
        plain = re.sub(r"^[^a-z]*", "", re.sub(r"[^a-z0-9]", "_", name.lower()))
        return self.unique(plain or "unknown")

    def outputs(self, given: Sequence[str] | None, sources: Sequence[Operation]) -> list[str]:
        if given is None:
            return [self.argument(operation.name) for operation in sources]
        for name in given:
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or self.unique(name) != name:
                raise refuse(f"'{name}' is repeated, or cannot be the name of an output")
        return list(given)


def _all_but(graph: EditableGraph, inputs: Sequence[SymbolicTensor]) -> list[Operation]:
    sources = {tensor.op for tensor in inputs}
    for operation in sources:
        if len(operation.outputs) != 1:
            raise refuse(f"the input '{operation.name}' has several outputs, so list the body")
    return [operation for operation in graph.operations if operation not in sources]


def graph_to_function(
    graph: EditableGraph,
    name: str,
    inputs: Sequence[SymbolicTensor],
    outputs: Sequence[SymbolicTensor],
    body: Sequence[Operation] | None = None,
    output_names: Sequence[str] | None = None,
    control_outputs: Sequence[Operation] = (),
    control_output_names: Sequence[str] | None = None,
    description: str = "",
    append_hash: bool = False,
) -> Any:
    """A `FunctionDef`. With no `body`, it has every node but the inputs."""
    graph.require_own([*inputs, *outputs, *control_outputs, *(body or ())])
    if len(set(inputs)) < len(inputs):
        raise refuse(f"the function {name} has one tensor as two inputs")
    for tensor in (*inputs, *outputs):
        if tensor.dtype._is_ref_dtype:
            raise refuse(f"{tensor.name} is a reference, which no function can take or give")
    body = _all_but(graph, inputs) if body is None else body

    definition, names = protos.FunctionDef(), _Names()
    signature = definition.signature
    signature.description = description
    results = names.outputs(output_names, [tensor.op for tensor in outputs])
    arguments = {tensor: names.argument(tensor.op.name) for tensor in inputs}
    nodes = {operation: names.unique(operation.name) for operation in body}
    given = {x.op: argument for x, argument in arguments.items() if x.op not in nodes}

    def node_name(operation: Operation) -> str:
        if operation not in nodes:
            raise refuse(f"{name} needs '{operation.name}', which is not an input or in its body")
        return nodes[operation]

    def reference(tensor: SymbolicTensor) -> str:
        if tensor in arguments:
            return arguments[tensor]
        return node_name(tensor.op) + body_reference(tensor).removeprefix(tensor.op.name)

    for tensor, argument in arguments.items():
        signature.input_arg.add(name=argument, type=tensor.dtype.as_datatype_enum)
    for tensor, result in zip(outputs, results, strict=True):
        signature.output_arg.add(name=result, type=tensor.dtype.as_datatype_enum)
        definition.ret[result] = reference(tensor)
    for operation in nodes:
        node = operation.node_def
        node.name = nodes[operation]
        node.input[:] = map(reference, operation.inputs)
        node.input.extend(f"^{given.get(x) or node_name(x)}" for x in operation.control_inputs)
        definition.node_def.append(node)
        _inherit(signature, node, signature_of(operation.type, graph.library))
    labels = control_output_names or [operation.name for operation in control_outputs]
    for operation, result in zip(control_outputs, labels, strict=True):
        if result in definition.control_ret:
            raise refuse(f"the function {name} has two control outputs named '{result}'")
        definition.control_ret[result] = node_name(operation)
    signature.control_output.extend(sorted(definition.control_ret))
    digest = hashlib.sha256(definition.SerializeToString(deterministic=True)).hexdigest()
    signature.name = f"{name}_{digest[:11]}" if append_hash else name
    return definition


def _inherit(signature: Any, node: Any, op: Any) -> None:
    """A function has state if a node has, and the attributes that its nodes leave open."""
    signature.is_stateful |= op.is_stateful
    for attr in op.attr:
        name = node.attr[attr.name].placeholder if attr.name in node.attr else ""
        if name and all(known.name != name for known in signature.attr):
            signature.attr.add(name=name, type=attr.type)


def add_function(graph: EditableGraph, definition: Any, gradient: Any | None = None) -> None:
    """Adding the same function again is harmless. Its gradient may be given later."""
    given = [definition] if gradient is None else [definition, gradient]
    for name in (each.signature.name for each in given):
        if name not in graph.library and (not name or registry.find(name) is not None):
            raise refuse(f"a function's name cannot be '{name}', which is empty or an op's")
    with graph.changing():
        graph.library.add(protos.FunctionDefLibrary(function=given))
        if gradient is not None:
            set_gradient(graph, definition.signature.name, gradient.signature.name)


def set_gradient(graph: EditableGraph, name: str, gradient: str) -> None:
    if (known := graph.function_gradients.setdefault(name, gradient)) != gradient:
        raise refuse(f"the gradient of {name} is {known}, and cannot become {gradient}")


def remove_function(graph: EditableGraph, name: str) -> None:
    with graph.lock:
        if name not in graph.library:
            raise refuse(f"the graph has no function {name}")
        graph.library.remove(name)
        graph.function_gradients.pop(name, None)
