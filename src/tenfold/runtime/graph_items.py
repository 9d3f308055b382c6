"""A function as the GraphDef that an optimizer rewrites, and the function that comes of it."""

from __future__ import annotations

import copy
from itertools import chain
from typing import Any

from tenfold.base import errors, protos
from tenfold.core.file_policy import Confinement
from tenfold.core.function_defs import LibraryWriter
from tenfold.core.functions import Function
from tenfold.core.graph import PRODUCER, Graph
from tenfold.core.operation import Operation, Origin, SymbolicTensor
from tenfold.runtime.pruning import pruned


class GraphItem:
    """What an optimizer is told beside the graph. Every feed is a `Placeholder`."""

    name: str  # of the function
    feeds: list[str]  # the names of tensors
    fetches: list[str]  # the names of tensors, and then of nodes that must run
    preserved: list[str]  # the nodes of all those, which must keep their names and their meaning

    def __init__(self, function: Function) -> None:
        self.name, self._function = function.name, function
        self._graph_def = protos.GraphDef(versions={"producer": PRODUCER})
        self._writer = LibraryWriter(self._graph_def.library)
        self._originals = {operation.name: operation for operation in pruned(function)}
        self._fed: dict[SymbolicTensor, str] = {}
        for tensor in function.inputs:
            self._fed[tensor] = self._fed.get(tensor) or self._add_placeholder(tensor)
        for operation in self._originals.values():
            node = self._writer.node_def(operation)
            node.input[:] = [self._name(x).removesuffix(":0") for x in operation.inputs]
            node.input.extend(f"^{name}" for name in self._running(operation.control_inputs))
            self._graph_def.node.append(node)
        self.feeds = list(map(self._name, function.inputs))
        self.fetches = [*map(self._name, function.outputs), *self._running(function.targets)]
        self.preserved = sorted({name.partition(":")[0] for name in self.feeds + self.fetches})

    def _name(self, tensor: SymbolicTensor) -> str:
        return self._fed.get(tensor, tensor.name)

    def _running(self, operations: Any) -> list[str]:
        return [operation.name for operation in operations if operation.name in self._originals]

    def _add_placeholder(self, tensor: SymbolicTensor) -> str:
        name = tensor.op.name
        # A node may have one output fed, and still run for another.
        while name in self._originals or f"{name}:0" in self._fed.values():
            name += "_fed"
        node = self._graph_def.node.add(name=name, op="Placeholder")
        node.attr["dtype"].type = tensor.dtype.base_dtype.as_datatype_enum
        node.attr["shape"].shape.CopyFrom(tensor.declared_shape.as_proto())
        return f"{name}:0"

    def graph_def(self) -> Any:
        """A copy of the graph as it came."""
        return copy.deepcopy(self._graph_def)

    def graph(self) -> Graph:
        """The graph as it came, whose tensors have dtypes and static shapes."""
        return Graph.from_graph_def(self._graph_def)

    def _confinement(self) -> Confinement | None:
        """What holds for a new node: an optimizer must not free a model from its limits."""
        # It may have been copied out of any function in the library.
        nodes = chain(self._originals.values(), *map(pruned, self._writer.names))
        read = [operation for operation in nodes if operation.source is not None]
        found = {operation.origin.confinement for operation in read} - {None}
        return Confinement() if len(found) > 1 else next(iter(found), None)

    def rebuilt(self, graph_def: Any) -> Function:
        """The function with this graph for its body. Raises unless the graph can stand for it."""
        given = {node.name: node for node in self._graph_def.node}
        if len(graph_def.node) == len(given) and all(
            given.get(x.name) == x for x in graph_def.node
        ):
            return self._function
        graph, confinement = Graph(), self._confinement()
        graph.library.add(graph_def.library, confinement)
        # Those functions may hold more than their definitions say, and each is an item of its own.
        for function, name in self._writer.names.items():
            graph.library.keep(name, function)
        graph.add_nodes(graph_def.node, Origin(confinement=confinement))
        for name in self.preserved:
            if name not in graph:
                role = "fed" if f"{name}:0" in self.feeds else "fetched"
                raise errors.InvalidArgumentError.of(f"it dropped the {role} node '{name}'")
        for node in graph_def.node:
            if (original := self._originals.get(node.name)) is not None:
                _inherit(graph.get_operation_by_name(node.name), original, given[node.name])
        return self._checked(graph)

    def _checked(self, graph: Graph) -> Function:
        old, count = self._function, len(self._function.outputs)
        inputs, outputs = (list(map(graph.resolve, x)) for x in (self.feeds, self.fetches[:count]))
        targets = list(map(graph.get_operation_by_name, self.fetches[count:]))
        function = Function(old.name, inputs, outputs, targets, old.part)
        lacking = {x.type for x in self._originals.values() if x.definition is None}
        for operation in pruned(function):
            if operation.type not in lacking and operation.callee is None:
                operation.attrs  # noqa: B018  (it refuses an unknown op, and wrong attributes)
        for new, before in zip([*inputs, *outputs], [*old.inputs, *old.outputs], strict=True):
            if new.op.type not in lacking and before.op.type not in lacking:
                types = new.op.output_types[new.value_index :][:1]
                if [dtype.base_dtype for dtype in types] != [before.dtype.base_dtype]:
                    raise errors.InvalidArgumentError.of(
                        f"'{new.name}' is no longer a {before.dtype.name} tensor"
                    )
        return function


def _inherit(operation: Operation, original: Operation, given: Any) -> None:
    """A node that was at most rewired keeps what no NodeDef holds, such as its rights."""
    operation.made_at = original.made_at
    if operation.type == given.op and operation.source.attr == given.attr:
        if original.definition is not None:
            operation.definition, operation.attrs = original.definition, original.attrs
        elif original.callee is not None:
            operation.callee = original.callee
        if original.source is not None:
            operation.origin = Origin(confinement=original.origin.confinement)
