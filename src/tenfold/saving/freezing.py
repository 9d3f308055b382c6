"""Cutting a `GraphDef` down to its outputs, and putting constants in place of its variables."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from tenfold.base import protos
from tenfold.core.dispatch import constant_in
from tenfold.core.graph import Graph
from tenfold.core.importing import own_message
from tenfold.core.tensor import EagerTensor, to_tensor

_VARIABLES = ("VarHandleOp", "VariableV2", "Variable")


def _producer(reference: str) -> str:
    return reference.removeprefix("^").partition(":")[0]


def extract_sub_graph(graph_def: Any, dest_nodes: Iterable[str]) -> Any:
    """A copy with only the nodes that `dest_nodes` need."""
    if isinstance(dest_nodes, str):
        raise TypeError("dest_nodes must be a list of names, not one name")
    graph_def = own_message(graph_def, protos.GraphDef)
    nodes = {node.name: node for node in graph_def.node}
    pending, needed = list(dest_nodes), set()
    while pending:
        if (name := pending.pop()) not in nodes:
            raise AssertionError(f"{name} is not in graph")
        if name not in needed:
            needed.add(name)
            pending += map(_producer, nodes[name].input)
    kept = [node for name, node in nodes.items() if name in needed]
    return protos.GraphDef(node=kept, library=graph_def.library, versions=graph_def.versions)


def _constant(name: str, tensor: EagerTensor) -> Any:
    node = constant_in(Graph(), tensor).op.node_def
    node.name = name
    return node


def _value(sess: Any, name: str) -> EagerTensor:
    tensor = sess.graph.resolve(name)
    dtype = tensor.op.attrs["dtype"]
    if tensor.op.type == "VarHandleOp":
        if (read := f"{name}/Read/ReadVariableOp") not in sess.graph:
            read = sess.graph.add("ReadVariableOp", tensor, dtype=dtype).name
        tensor = sess.graph.resolve(read)
    return EagerTensor(np.asarray(sess.run(tensor), dtype.numpy), dtype)


def _without_handle(node: Any) -> list[Any]:
    """The nodes that do for a constant what `node` does for a variable's handle."""
    if node.op == "ReadVariableOp":
        attrs = {"T": node.attr["dtype"]}
        return [protos.NodeDef(name=node.name, op="Identity", input=node.input, attr=attrs)]
    if node.op != "ResourceGather":
        raise NotImplementedError(f"Tenfold cannot freeze a variable that {node.op} uses")
    axis = _constant(f"{node.name}/axis", to_tensor(node.attr["batch_dims"].i))
    attrs = {"Tparams": node.attr["dtype"], "Tindices": node.attr["Tindices"]}
    attrs |= {"Taxis": axis.attr["dtype"], "batch_dims": {"i": node.attr["batch_dims"].i}}
    inputs = [*node.input[:2], axis.name, *node.input[2:]]
    return [axis, protos.NodeDef(name=node.name, op="GatherV2", input=inputs, attr=attrs)]


def convert_variables_to_constants(
    sess: Any,
    input_graph_def: Any,
    output_node_names: Iterable[str],
    variable_names_whitelist: Any = None,
    variable_names_blacklist: Any = None,
) -> Any:
    """What the outputs need of a graph, with the session's values in place of its variables."""
    graph_def = extract_sub_graph(input_graph_def, output_node_names)
    frozen = {
        node.name: node.op
        for node in graph_def.node
        if node.op in _VARIABLES
        and (variable_names_whitelist is None or node.name in variable_names_whitelist)
        and node.name not in (variable_names_blacklist or ())
    }
    nodes = []
    for node in graph_def.node:
        if node.name in frozen:
            nodes.append(_constant(node.name, _value(sess, node.name)))
        elif any(frozen.get(name.partition(":")[0]) == "VarHandleOp" for name in node.input):
            nodes += _without_handle(node)
        else:
            nodes.append(node)
    return protos.GraphDef(node=nodes, library=graph_def.library, versions=graph_def.versions)
