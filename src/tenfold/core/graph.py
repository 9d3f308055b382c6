"""Graphs of TensorFlow ops, each with the library of the functions that its nodes name."""

from __future__ import annotations

import itertools
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tenfold.base import dtypes, errors, limits, protos
from tenfold.base.dtypes import DType
from tenfold.base.forking import renewed
from tenfold.core import registry
from tenfold.core.defaults import defaults
from tenfold.core.file_policy import Confinement
from tenfold.core.functions import Function, instantiated, with_effects
from tenfold.core.operation import VERBATIM, Operation, Origin, SymbolicTensor
from tenfold.core.registry import Op

if TYPE_CHECKING:
    from tenfold.core.edges import Edges

# The GraphDef version of TensorFlow 2.16, whose conventions the graphs that we write follow.
PRODUCER = 1766

_lock = renewed(threading.Lock())
_CALLERS = {"PartitionedCall", "StatefulPartitionedCall"} | {
    prefix + name for name in ("If", "Case", "While") for prefix in ("", "Stateless")
}


class Library:
    """Functions by name, decoded on first use."""

    def __init__(self) -> None:
        self.definitions: dict[str, Any] = {}
        self._decoded: dict[str, Function] = {}
        self._origins: dict[str, Origin] = {}
        self._sizes: dict[str, int] = {}
        self.gradients: dict[str, Any] = {}  # custom ones, by the names under which nodes ask

    def add(self, library: Any, confinement: Confinement | None = None) -> None:
        origin = Origin(confinement=confinement or Confinement())
        for definition in library.function:
            known = self.definitions.setdefault(name := definition.signature.name, definition)
            if known is not definition and known != definition:
                raise errors.InvalidArgumentError.of(f"two different functions are named {name}")
            self._origins.setdefault(name, origin)

    def keep(self, name: str, function: Function) -> None:
        """Makes a name stand for this function, whatever its definition says."""
        self._decoded[name] = function

    def remove(self, name: str) -> None:
        del self.definitions[name], self._origins[name]
        self._decoded.pop(name, None)
        self._sizes.clear()

    def __contains__(self, name: str) -> bool:
        return name in self.definitions

    def output_names(self, name: str) -> list[str]:
        return [arg.name for arg in self.definitions[name].signature.output_arg]

    def __getitem__(self, name: str) -> Function:
        if name not in self._decoded:
            if name not in self.definitions:
                raise errors.NotFoundError.of(f"the function {name} is not in the graph's library")
            self._decoded[name] = self._decode(self.definitions[name])
        return self._decoded[name]

    def instance(self, name: str, attrs: Any) -> Function:
        """The function as a node of that type calls it, with the node's `AttrValue`s."""
        if not (definition := self.definitions[name]).signature.attr:
            return with_effects(self[name])
        return with_effects(self._decode(instantiated(definition, attrs)))

    def _called(self, name: str) -> list[str]:
        """The functions that this one calls, once for each call."""
        names = []
        for node in self.definitions[name].node_def:
            if (kind := node.op) in self.definitions:
                names.append(kind)
            elif kind in _CALLERS:
                names += [f.name for x in node.attr.values() for f in (x.func, *x.list.func)]
        return [each for each in names if each in self.definitions]

    def _size(self, root: str) -> int:
        """A few functions that each call the next twice would be more than memory holds."""
        sizes, pending = self._sizes, [root]
        entered: dict[str, list[str]] = {}
        while pending:
            if (name := pending[-1]) in sizes:
                pending.pop()
            elif name not in entered:
                entered[name] = self._called(name)
                pending += [callee for callee in entered[name] if callee not in entered]
            else:
                own = len(self.definitions[name].node_def)
                size = own + sum(sizes.get(callee, 0) for callee in entered[name])
                limits.NODES.check(size, f"the function {name}")
                sizes[name] = size
        return sizes[root]

    def _decode(self, definition: Any) -> Function:
        signature, graph = definition.signature, Graph(self)
        size = self._size(signature.name)
        inputs = [graph.placeholder(dtypes.from_enum(a.type), a.name) for a in signature.input_arg]
        graph.add_nodes(definition.node_def, self._origins.get(signature.name, VERBATIM))
        outputs = [graph.resolve(definition.ret[arg.name]) for arg in signature.output_arg]
        targets = [graph.resolve(name).op for _, name in sorted(definition.control_ret.items())]
        return Function(signature.name, inputs, outputs, targets, False, graph, definition, size)


def newest(items: dict[Any, Any], older: int) -> list[Any]:
    """The keys but for the first `older`, without going through those."""
    return list(itertools.islice(reversed(items), max(len(items) - older, 0)))[::-1]


def graph_being_built() -> Graph | None:
    """Where ops go, or None if they run at once."""
    return defaults.graph


class Graph:
    building_function = False

    def __init__(self, library: Library | None = None) -> None:
        self.library = Library() if library is None else library
        self.finalized = False
        self._nodes: dict[str, Any] = {}  # an Operation, or its NodeDef and origin until it is one
        # Programs fetch "Add_1:0" after an "add", since TensorFlow counts without regard to case.
        self._folded: set[str] = set()
        self._name_counts: dict[str, int] = {}
        self._scopes: set[str] = set()
        self._scope = ""  # empty, or ends in "/"
        self._controls: tuple[Operation, ...] = ()
        self._device = ""
        self._collections: dict[str, list[Any]] = {}

    @classmethod
    def from_graph_def(cls, graph_def: Any, confinement: Confinement | None = None) -> Graph:
        """It keeps `graph_def`, which must not change afterwards."""
        graph, confinement = cls(), confinement or Confinement()
        graph.library.add(graph_def.library, confinement)
        graph.add_nodes(
            graph_def.node, Origin(graph_def.versions.producer, confinement=confinement)
        )
        return graph

    def as_graph_def(self, from_version: int | None = None, add_shapes: bool = False) -> Any:
        from tenfold.core.function_defs import LibraryWriter

        graph_def = protos.GraphDef(versions={"producer": PRODUCER})
        graph_def.library.function.extend(self.library.definitions.values())
        writer = LibraryWriter(graph_def.library, self.library)
        for operation in self.get_operations()[from_version:]:
            node = writer.node_def(operation)
            if add_shapes and operation.outputs:
                shapes = [tensor.shape.as_proto() for tensor in operation.outputs]
                node.attr["_output_shapes"].CopyFrom(protos.AttrValue(list={"shape": shapes}))
            graph_def.node.append(node)
        return graph_def

    def as_default(self) -> AbstractContextManager[Graph]:
        return defaults.using("graph", self)

    def finalize(self) -> None:
        self.finalized = True

    def _require_open(self) -> None:
        if self.finalized:
            raise RuntimeError("Graph is finalized and cannot be modified.")

    def add_nodes(self, node_defs: Iterable[Any], origin: Origin = VERBATIM) -> None:
        """Adds all of them or, if a name is taken, none."""
        self._require_open()
        added: dict[str, Any] = {}
        for node_def in node_defs:
            name = origin.prefix + node_def.name
            if name in added or name in self._nodes:
                raise errors.InvalidArgumentError.of(f"two nodes are named '{name}'")
            added[name] = node_def, origin
        self._nodes.update(added)

    def remove_nodes(self, names: Iterable[str]) -> None:
        """Takes back nodes that nothing uses yet."""
        for name in names:
            del self._nodes[name]
        self.forget_edges()

    def __contains__(self, name: str) -> bool:
        return name in self._nodes

    def unique_name(self, name: str) -> str:
        """`name` within the current scope, numbered if it is taken. "scope/" names a scope's op."""
        if name.endswith("/") and name[:-1] not in self._nodes:
            return name[:-1]
        chosen = name = name[:-1] if name.endswith("/") else self._scope + name
        while chosen in self._nodes or chosen in self._scopes or chosen.lower() in self._folded:
            self._name_counts[name] = count = self._name_counts.get(name, 0) + 1
            chosen = f"{name}_{count}"
        return chosen

    @contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """A name that ends in "/" is entered as it is, and an empty one leaves every scope."""
        before = self._scope
        if name and not name.endswith("/"):
            self._scopes.add(name := self.unique_name(name))
            name += "/"
        self._scope = name or ""
        try:
            yield self._scope
        finally:
            self._scope = before

    def get_name_scope(self) -> str:
        return self._scope[:-1]

    @contextmanager
    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> Iterator[None]:
        """Ops made within this run after `control_inputs`. None lifts the outer dependencies."""
        before = self._controls
        items = map(self.as_graph_element, control_inputs or ())
        added = [item if isinstance(item, Operation) else item.op for item in items]
        self._controls = () if control_inputs is None else (*before, *added)
        try:
            yield
        finally:
            self._controls = before

    def gradient_override_map(self, op_type_map: dict[str, str]) -> AbstractContextManager[Any]:
        """Ops of these types that are made within this use the gradients registered so."""
        return defaults.using("gradient_names", {**defaults.gradient_names, **op_type_map})

    @contextmanager
    def device(self, device_name_or_function: Any) -> Iterator[None]:
        """Ops made within this ask for a device. Open parts are the outer scope's."""
        from tenfold.base.device_names import DeviceSpec

        before, asked = self._device, device_name_or_function
        if not isinstance(asked, str | DeviceSpec | None):
            raise NotImplementedError("Tenfold names a node's device by a string, not a function")
        asked = DeviceSpec.from_string(asked) if isinstance(asked, str) else asked
        outer = DeviceSpec.from_string(before)
        self._device = "" if asked is None else outer.make_merged_spec(asked).to_string()
        try:
            yield
        finally:
            self._device = before

    def add_to_collection(self, name: str, value: Any) -> None:
        self._require_open()
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names or ()):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: str) -> list[Any]:
        return self._collections.setdefault(name, [])

    def get_collection(self, name: str, scope: str | None = None) -> list[Any]:
        """`scope` is a regular expression for the start of the items' names."""
        items = self._collections.get(name, [])
        if scope is None:
            return list(items)
        return [item for item in items if hasattr(item, "name") and re.match(scope, item.name)]

    def get_all_collection_keys(self) -> list[str]:
        return list(self._collections)

    @property
    def collections(self) -> list[str]:
        return self.get_all_collection_keys()

    def clear_collection(self, name: str) -> None:
        self._require_open()
        self._collections.pop(name, None)

    def add_operation(
        self,
        op: Op,
        inputs: Sequence[SymbolicTensor],
        attrs: dict[str, Any],
        name: str | None = None,
        control_inputs: Sequence[Operation] = (),
    ) -> Operation:
        """`attrs` are complete, as from `Op.complete`."""
        self._require_open()
        operation = Operation(self, self.unique_name(name or op.name), op.name)
        if not self.building_function:
            self._folded.add(operation.name.lower())
        operation.inputs = list(inputs)
        operation.control_inputs = list(dict.fromkeys([*control_inputs, *self._controls]))
        operation.attrs, operation.definition, operation.device = attrs, op, self._device
        if op.name in defaults.gradient_names:
            if self.building_function:
                raise NotImplementedError(
                    "gradient_override_map does not reach into functions, branches and loops: "
                    "use tf.custom_gradient"
                )
            operation.gradient_name = defaults.gradient_names[op.name]
        self._nodes[operation.name] = operation
        return operation

    def add(self, type: str, *inputs: SymbolicTensor, name: str = "", **attrs: Any) -> Operation:
        op = registry.get(type)
        return self.add_operation(op, inputs, op.complete(attrs), name)

    def placeholder(self, dtype: DType, name: str = "") -> SymbolicTensor:
        return self.add("Placeholder", name=name, dtype=dtype).output(0)

    def get_operation_by_name(self, name: str) -> Operation:
        if (node := self._nodes.get(name)) is None:
            raise KeyError(f"The name {name!r} refers to an Operation not in the graph.")
        if type(node) is not Operation:
            node = self._decoded(name)
        return node

    def _decoded(self, name: str) -> Operation:
        with _lock:  # two threads must not each get a node of their own
            if type(node := self._nodes[name]) is tuple:
                node = self._nodes[name] = Operation(self, name, node[0].op, *node)
        return node

    def get_operations(self) -> list[Operation]:
        return [self.get_operation_by_name(name) for name in self._nodes]

    def _added_after(self, count: int) -> list[Operation]:
        return list(map(self.get_operation_by_name, newest(self._nodes, count)))

    @cached_property
    def _edges(self) -> Edges:
        from tenfold.core.edges import Edges

        return Edges(self._added_after)

    def forget_edges(self) -> None:
        """For one who has changed a node's inputs."""
        vars(self).pop("_edges", None)

    def consumers(self, operation: Operation, index: int) -> list[tuple[Operation, int]]:
        """The nodes that read an output, each with the place of that input. Or `CONTROL` edges."""
        return [(x.reader, x.place) for x in self._edges.leaving(operation) if x.output == index]

    def resolve(self, reference: str) -> SymbolicTensor:
        """The tensor `node`, `node:index` or, in a function, `node:argument:index`."""
        name, *place = reference.split(":")
        try:
            operation = self.get_operation_by_name(name)
            index = int(place[-1]) if place else 0
        except (KeyError, ValueError):
            raise errors.InvalidArgumentError.of(f"the graph has no tensor '{reference}'") from None
        return operation.output(index + (operation.first_output_of(place[0]) if place[1:] else 0))

    def get_tensor_by_name(self, name: str) -> SymbolicTensor:
        if not isinstance(name, str):
            raise TypeError(f"a tensor's name is a string, not a {type(name).__name__}")
        node, _, index = name.partition(":")
        if not index.isdecimal():
            raise ValueError(f"{name!r} is not a tensor's name, which is <op_name>:<output_index>")
        if node not in self._nodes:
            raise KeyError(f"The name {name!r} refers to a Tensor which does not exist.")
        operation = self.get_operation_by_name(node)
        if operation.definition is not None and int(index) >= len(operation.output_types):
            raise KeyError(
                f"The name {name!r} refers to a Tensor which does not exist: "
                f"'{node}' has {len(operation.output_types)} outputs."
            )
        return operation.output(int(index))

    def as_graph_element(
        self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True
    ) -> Any:
        """The tensor or operation that `obj` is, names or stands for."""
        if hasattr(obj, "_as_graph_element"):
            obj = obj._as_graph_element()
        if isinstance(obj, bytes):
            obj = obj.decode()
        if isinstance(obj, str):
            if ":" in obj and not allow_tensor:
                raise ValueError(f"{obj!r} names a tensor, but an operation is needed")
            names_tensor = ":" in obj or not allow_operation
            return self.get_tensor_by_name(obj) if names_tensor else self.get_operation_by_name(obj)
        kinds: Any = (SymbolicTensor,) * allow_tensor + (Operation,) * allow_operation
        if not isinstance(obj, kinds):
            raise TypeError(f"a {type(obj).__name__} cannot be used here as an element of a graph")
        if obj.graph is not self:
            raise ValueError(f"{obj!r} is not an element of this graph.")
        return obj


_global_graph = Graph()


def get_default_graph() -> Graph:
    """The graph being built, or else the process's own."""
    return _global_graph if defaults.graph is None else defaults.graph


def reset_default_graph() -> None:
    global _global_graph
    if "graph" in vars(defaults):
        raise AssertionError("the default graph cannot be reset inside `Graph.as_default()`")
    _global_graph = Graph()
    build_by_default(defaults.graph is not None)


def build_by_default(enabled: bool) -> None:
    """Chooses whether ops outside any graph join the process's graph, or run at once."""
    type(defaults).graph = _global_graph if enabled else None


def outermost_graph() -> Graph | None:
    """The graph around every function being traced, or None if that is eager execution."""
    graph = defaults.graph
    while graph is not None and graph.building_function:
        graph = graph.outer_graph
    return graph
