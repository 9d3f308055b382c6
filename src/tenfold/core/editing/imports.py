"""Importing a GraphDef with every option that TensorFlow's runtime has for it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tenfold.base import errors
from tenfold.core.edges import CONTROL
from tenfold.core.editing.functions import set_gradient
from tenfold.core.editing.graph import EditableGraph, is_built, output_of, refuse
from tenfold.core.function_defs import unused_name
from tenfold.core.operation import Operation, Origin, SymbolicTensor

Place = tuple[str, int]  # a node of the GraphDef, and one of its outputs or CONTROL
_GROUP = "loc:@"


@dataclass
class ImportOptions:
    prefix: str = ""
    default_device: str = ""
    uniquify_names: bool = False  # only matters with no prefix
    uniquify_prefix: bool = False
    validate_colocation: bool = True
    extends: bool = False  # whether nodes may name those that the graph already has
    input_map: dict[Place, SymbolicTensor | Operation] = field(default_factory=dict)
    control_dependencies: list[Operation] = field(default_factory=list)
    return_outputs: list[Place] = field(default_factory=list)
    return_operations: list[str] = field(default_factory=list)


class Imported(NamedTuple):
    outputs: list[SymbolicTensor]
    operations: list[Operation]
    unused_mappings: list[Place]  # those that name nothing in the GraphDef


def _place(reference: str) -> Place:
    if reference[:1] == "^":
        return reference[1:], CONTROL
    name, _, index = reference.partition(":")
    if index and not index.isdecimal():
        raise refuse(f"'{reference}' is not the name of a tensor")
    return name, int(index or 0)


def _reference(name: str, index: int) -> str:
    return f"^{name}" if index == CONTROL else f"{name}:{index}"


def _new_names(graph: EditableGraph, names: list[str], options: ImportOptions) -> dict[str, str]:
    if scope := options.prefix.removesuffix("/"):
        if ":" in scope or scope[0] in "^_/":
            raise refuse(f"'{options.prefix}' cannot be the start of a node's name")
        scope = unused_name(scope, graph.taken_names()) if options.uniquify_prefix else scope
        return {name: f"{scope}/{name}" for name in names}
    renamed = dict(zip(names, names, strict=True))
    if options.uniquify_names:
        present = graph.taken_names()
        taken = present.union(names)
        for name in (name for name in names if name in present):
            renamed[name] = unused_name(name, taken)
            taken.add(renamed[name])
    return renamed


def _rewrite(
    graph: EditableGraph, node: Any, names: dict[str, str], options: ImportOptions
) -> list[Place]:
    """Makes a node refer to the graph's names. Returns the mappings that it uses."""
    inputs, used, follows = [], [], False
    for place in map(_place, node.input):
        if (mapped := options.input_map.get(place)) is not None:
            used.append(place)
            inputs.append(f"^{mapped.name}" if isinstance(mapped, Operation) else mapped.name)
        elif place[0] in names or (options.extends and place[0] in graph):
            follows = True
            inputs.append(_reference(names.get(place[0], place[0]), place[1]))
        else:
            raise refuse(f"'{node.name}' has the input '{place[0]}', which is not in the GraphDef")
    if not follows:
        inputs += [f"^{operation.name}" for operation in options.control_dependencies]
    node.input[:] = inputs
    if "_class" in node.attr:
        groups = node.attr["_class"].list.s
        for index, group in enumerate(groups):
            if (other := group.decode().removeprefix(_GROUP)) in names:
                groups[index] = (_GROUP + names[other]).encode()
            elif options.validate_colocation and not options.extends:
                raise refuse(f"'{node.name}' is colocated with '{other}', which is not there")
    if node.op in ("Enter", "RefEnter") and options.prefix:
        scope = names[node.name].removesuffix(node.name)
        node.attr["frame_name"].s = scope.encode() + node.attr["frame_name"].s
    node.name, node.device = names[node.name], node.device or options.default_device
    return used


def import_graph(
    graph: EditableGraph, graph_def: Any, options: ImportOptions, origin: Origin | None = None
) -> Imported:
    """It changes and keeps `graph_def`. Unless `origin` says otherwise, the nodes are confined.

    An op that we lack is an error only when something needs it.
    """
    origin = origin or Origin(graph_def.versions.producer)
    graph.require_own([*options.input_map.values(), *options.control_dependencies])
    with graph.changing():
        names = _new_names(graph, [node.name for node in graph_def.node], options)
        used = {place for node in graph_def.node for place in _rewrite(graph, node, names, options)}
        graph.library.add(graph_def.library, origin.confinement)
        graph.add_nodes(graph_def.node, origin)

        def operation(name: str) -> Operation:
            if name not in names:
                raise refuse(f"the GraphDef has no node '{name}'")
            return graph.get_operation_by_name(names[name])

        def element(name: str, index: int) -> Any:
            try:
                return operation(name) if index == CONTROL else output_of(operation(name), index)
            except errors.OutOfRangeError as problem:
                raise refuse(problem.message) from None

        unused = []
        for place, new in options.input_map.items():
            try:
                old = element(*place)
            except errors.InvalidArgumentError:
                unused += [place] * (place not in used)
                continue
            if place in used and isinstance(new, SymbolicTensor):
                _check_mapping(old, new, origin)
        mapped = options.input_map
        outputs: Any = [mapped[x] if x in mapped else element(*x) for x in options.return_outputs]
        operations = list(map(operation, options.return_operations))
        for each in graph_def.library.gradient:
            set_gradient(graph, each.function_name, each.gradient_func)
    return Imported(outputs, operations, unused)


def _check_mapping(old: SymbolicTensor, new: SymbolicTensor, origin: Origin) -> None:
    if old.op.definition is not None and new.dtype.base_dtype is not old.dtype.base_dtype:
        raise refuse(f"{old.name} is {old.dtype.name}, but is mapped to {new.dtype.name}")
    if new.op.type == "Const" and is_built(new.op) and origin.confinement is not None:
        origin.confinement.allow([new.op.attrs["value"]])
