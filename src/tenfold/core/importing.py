"""Adding the nodes of a GraphDef to a graph."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from tenfold.base import errors, protos
from tenfold.core.dispatch import in_graph
from tenfold.core.file_policy import Confinement
from tenfold.core.graph import Graph, get_default_graph
from tenfold.core.operation import Operation, Origin, SymbolicTensor
from tenfold.core.tensor import to_tensor


def own_message(message: Any, kind: Any) -> Any:
    """A copy that the caller cannot go on to edit. TensorFlow's own classes are accepted too."""
    name = kind.DESCRIPTOR.name
    if getattr(getattr(message, "DESCRIPTOR", None), "name", "") != name:
        raise TypeError(f"expected a {name}, not a {type(message).__name__}")
    if isinstance(message, kind):
        return copy.deepcopy(message)
    return kind.FromString(message.SerializeToString())


def import_graph_def(
    graph_def: Any,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Iterable[str] | None = None,
    name: str | None = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    """Adds the nodes to the default graph under the scope `name`, "import" unless it is given.

    `input_map` gives tensors to read in place of those that it names. The result is the tensors
    and operations that `return_elements` names. `producer_op_list` is not needed: a node's
    attributes are only read when it runs.
    """
    own = own_message(graph_def, protos.GraphDef)
    scope = "import" if name is None else name
    elements = add_graph_def(get_default_graph(), own, scope, input_map, return_elements or ())[1]
    return None if return_elements is None else elements


def add_graph_def(
    graph: Graph,
    graph_def: Any,
    scope: str,
    input_map: Mapping[str, Any] | None = None,
    wanted: Iterable[str] = (),
    confinement: Confinement | None = None,
) -> tuple[str, list[Any]]:
    """The prefix that the nodes' names got, and the wanted elements. It keeps `graph_def`."""
    confinement = confinement or Confinement()
    names = {node.name for node in graph_def.node}
    with graph.name_scope(scope or f"{graph.get_name_scope()}/".lstrip("/")) as prefix:
        pass
    if any(prefix + name in graph for name in names):
        with graph.name_scope(prefix[:-1] or "import") as prefix:
            pass
    tensors: dict[SymbolicTensor, SymbolicTensor] = {}
    controls: dict[Operation, Operation] = {}

    def element(name: str, role: str) -> Any:
        try:
            if name.partition(":")[0] in names:
                return graph.as_graph_element(prefix + name)
        except KeyError:
            pass
        raise ValueError(f"{role} names '{name}', which is not in the GraphDef")

    try:
        graph.library.add(graph_def.library, confinement)
        origin = Origin(graph_def.versions.producer, prefix, tensors, controls, confinement)
        graph.add_nodes(graph_def.node, origin)
    except errors.InvalidArgumentError as problem:
        raise ValueError(problem.message) from None
    try:
        for key, value in (input_map or {}).items():
            if key.startswith("^"):
                new = graph.as_graph_element(value)
                controls[element(key[1:], "input_map")] = getattr(new, "op", new)
                continue
            old = element(key if ":" in key else f"{key}:0", "input_map")
            tensors[old] = new = in_graph(graph, to_tensor(value))
            if new.op.type == "Const" and new.op.source is None:
                confinement.allow([new.op.attrs["value"]])
            if new.dtype.base_dtype is not old.dtype.base_dtype:
                raise ValueError(f"'{key}' is {old.dtype.name}, but is mapped to {new.dtype.name}")
        elements = [element(name, "return_elements") for name in wanted]
    except BaseException:
        graph.remove_nodes(prefix + name for name in names)
        raise
    return prefix, [tensors.get(item, item) for item in elements]
