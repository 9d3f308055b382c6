"""Revives the object graph of a TensorFlow 2 SavedModel. An object is made when it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors, limits
from tenfold.base.shapes import TensorShape
from tenfold.core.defaults import defaults, eagerly
from tenfold.core.file_policy import passing_nothing
from tenfold.core.graph import Graph
from tenfold.core.resources import Resources, VariableCell
from tenfold.core.tensor import EagerTensor, to_tensor
from tenfold.frontend import structures
from tenfold.frontend.concrete import ConcreteFunction, PolymorphicFunction
from tenfold.frontend.resources import Asset
from tenfold.frontend.routes import GraphCallable
from tenfold.frontend.specs import components
from tenfold.frontend.variable import Variable
from tenfold.runtime.driver import Runner
from tenfold.runtime.inlining import operations_of
from tenfold.runtime.plan import unsupported
from tenfold.saving import loaded
from tenfold.saving.formats import explaining_pointers
from tenfold.saving.meta_graph import MetaGraph
from tenfold.saving.signatures import Signatures
from tenfold.storage.bundle import open_checkpoint, reading_many, stored_objects
from tenfold.storage.reader import CheckpointReader


class _Reviver:
    def __init__(self, meta_graph: MetaGraph) -> None:
        self.meta_graph = meta_graph
        self.nodes = meta_graph.proto.object_graph_def.nodes
        self.graph = Graph.from_graph_def(meta_graph.proto.graph_def, meta_graph.confinement)
        self.resources = Resources()
        self._is_distributed = getattr(defaults.mode, "strategy", None) is not None
        self._objects: dict[int, Any] = {}
        self._handles: dict[int, Any] = {}
        self._tables: set[int] = set()  # those whose contents are in the checkpoint
        self._unready: dict[int, Callable[[], None]] = {}
        for saved in meta_graph.proto.graph_def.library.registered_gradients:
            rule = partial(self._custom_gradient, saved.gradient_func)
            self.graph.library.gradients[saved.registered_op_type] = rule

    def __reduce__(self) -> tuple[Any, ...]:
        """The graph and the present state, so that a copy needs only the assets from the folder."""
        made = list(self._objects.items())
        state = {name: getattr(self, name) for name in ("resources", "_handles", "_tables")}
        state["_objects"] = {number: x for number, x in made if isinstance(x, Variable)}
        return _Reviver, (self.meta_graph,), state | {"_unready": self._unready}

    def _node(self, number: int) -> Any:
        if not 0 <= number < len(self.nodes):
            raise self._damaged(f"it refers to object {number}, but has {len(self.nodes)}")
        return self.nodes[number]

    def _damaged(self, reason: str) -> errors.OpError:
        return errors.DataLossError.of(f"{self.meta_graph.directory} is damaged: {reason}")

    def _children(self, number: int) -> dict[str, int]:
        return {child.local_name: child.node_id for child in self._node(number).children}

    def get(self, number: int, name: str = "", depth: int = 0) -> Any:
        if number not in self._objects:
            item = self._revive(number, name, depth)
            if isinstance(item, GraphCallable):
                item.recipe = partial(self.get, number, name)
            self._objects.setdefault(number, item)
        return self._objects[number]

    def _trace(self, number: int, name: str, place: int) -> ConcreteFunction:
        return self.get(number, name).concrete_functions[place]

    def _revive(self, number: int, name: str, depth: int) -> Any:
        node = self._node(number)
        kind = node.WhichOneof("kind")
        saved = getattr(node, kind or "user_object")
        match kind:
            case "variable":
                dtype, shape = dtypes.from_enum(saved.dtype), TensorShape(saved.shape)
                cell = VariableCell(saved.name or "Variable", dtype, shape)
                return Variable._of(cell, saved.trainable)
            case "constant":
                attrs = self.graph.resolve(saved.operation).op.attrs
                return EagerTensor(attrs["value"], attrs["dtype"])
            case "asset":
                assets, place = self.meta_graph.proto.asset_file_def, saved.asset_file_def_index
                if not 0 <= place < len(assets):
                    raise self._damaged(f"it refers to asset {place}, but has {len(assets)}")
                return Asset(self.meta_graph.asset_path(assets[place]))
            case "function":
                parameters = structures.decode_parameters(saved.function_spec)
                traces = [
                    self._concrete(trace, name, parameters=parameters)
                    for trace in saved.concrete_functions
                ]
                for place, each in enumerate(traces):
                    each.recipe = partial(self._trace, number, name, place)
                function: Any = PolymorphicFunction(name, traces)
                function.input_signature = structures.decode(saved.function_spec.input_signature)
                return function
            case "bare_concrete_function":
                return self._concrete(
                    saved.concrete_function_name,
                    name,
                    parameters=structures.decode_parameters(saved.function_spec),
                    keywords=list(saved.argument_keywords),
                    positional=saved.allowed_positional_arguments,
                )
        return self._container(number, node.user_object.identifier, depth + 1)

    def _container(self, number: int, identifier: str, depth: int) -> Any:
        limits.SAVED_DEPTH.check(depth, self.meta_graph.directory)
        children = self._children(number)
        # Lists and dicts are recorded before they are filled, since they may hold themselves.
        if identifier == "trackable_dict_wrapper":
            items = self._objects[number] = {}
            items.update((name, self.get(child, name, depth)) for name, child in children.items())
            return items
        if identifier in ("trackable_list_wrapper", "trackable_tuple_wrapper"):
            places = {int(name): child for name, child in children.items() if name.isdecimal()}
            length = max(places, default=-1) + 1
            limits.SAVED_LIST.check(length, self.meta_graph.directory)
            elements = self._objects[number] = [None] * length
            for place, child in places.items():
                elements[place] = self.get(child, depth=depth)
            return elements
        lazy: Any = {name: partial(self.get, child, name) for name, child in children.items()}
        if identifier == "signature_map":
            return Signatures(lazy)
        return self._object(number, lazy)

    def _object(self, number: int, children: dict[str, Any]) -> loaded.LoadedObject:
        node, later = self._node(number), partial(partial, self.get)
        saved = loaded.Saved(
            children,
            {x.local_name for x in node.children if self._is_function(x.node_id)},
            lambda: EagerTensor(self._handle(number), dtypes.resource),
            later(number),
            node.user_object,
        )
        for slot in node.slot_variables:
            variable, value = slot.original_variable_node_id, slot.slot_variable_node_id
            saved.slots.append((later(variable), slot.slot_name, later(value)))
        for name, pair in node.saveable_objects.items():
            saved.saveables[name] = later(pair.save_function), later(pair.restore_function)
        if node.HasField("resource"):
            return (loaded.LoadedTable if number in self._tables else loaded.LoadedResource)(saved)
        if "__call__" in children:
            return loaded.LoadedCallable(saved)
        return (loaded.LoadedOptimizer if saved.slots else loaded.LoadedObject)(saved)

    def _is_function(self, number: int) -> bool:
        return self._node(number).WhichOneof("kind") in ("function", "bare_concrete_function")

    def _concrete(self, trace: str, name: str, **calling: Any) -> ConcreteFunction:
        traces = self.meta_graph.proto.object_graph_def.concrete_functions
        if trace not in traces:
            raise self._damaged(f"it does not describe the function {trace}")
        saved = traces[trace]

        def make_runner() -> Runner:
            captures = [self._capture(number) for number in saved.bound_inputs]
            self.meta_graph.confinement.distrust(captures)
            # Two tables may have been saved under one name, and are two all the same.
            resources = Resources() if name == "_create_resource" else self.resources
            function = self.graph.library[trace]
            with suppress(errors.UnimplementedError):  # a call says which kind of value we lack
                arity, results = len(components(takes)) + len(captures), len(components(gives))
                if len(function.inputs) != arity or len(function.outputs) < results:
                    raise self._damaged(f"the function {trace} does not fit its description")
            return Runner(function, resources, captures, identity=trace)

        takes = structures.decode(saved.canonicalized_input_signature)
        gives = structures.decode(saved.output_signature)
        kind = ConcreteFunction
        if self._is_distributed:
            from tenfold.strategies.loaded import ReplicatedFunction as kind
        return kind(name or trace, make_runner, takes, gives, **calling)

    def _custom_gradient(self, trace: str, call: Any, *upstream: Any) -> list[Any]:
        from tenfold.frontend.autodiff.calls import saved_gradient

        def captured(number: int) -> Any:
            if (node := self._node(number)).HasField("captured_tensor"):
                forward: Any = self.graph.library[node.captured_tensor.concrete_function]
                return forward.graph.resolve(node.captured_tensor.name)
            item = self.get(number)
            return item.handle if hasattr(item, "handle") else to_tensor(item)

        saved = self.meta_graph.proto.object_graph_def.concrete_functions[trace]
        captures = list(map(captured, saved.bound_inputs))
        gives = structures.decode(saved.output_signature)
        return saved_gradient(self.graph.library[trace], gives, captures, call, upstream)

    def _capture(self, number: int) -> Any:
        if (kind := self._node(number).WhichOneof("kind")) == "resource":
            return self._handle(number)
        if kind not in ("variable", "constant", "asset"):
            raise errors.UnimplementedError.of(f"a function captures a {kind}, which is no tensor")
        item = self.get(number)
        return item._cell if kind == "variable" else to_tensor(item)._value

    def _handle(self, number: int) -> Any:
        if (prepare := self._unready.pop(number, None)) is not None:
            try:
                prepare()
            except BaseException:
                self._unready[number] = prepare
                raise
        if number not in self._handles:
            with eagerly():
                self._handles[number] = self.get(number)._create_resource()._value
        return self._handles[number]

    def _runs_here(self, number: int) -> bool:
        """Whether we have every op with which a resource is made and filled."""
        children, library = self._children(number), self.graph.library
        names: list[str] = []
        for role in {"_create_resource", "_initialize"} & children.keys():
            node = self._node(children[role])
            bare = node.bare_concrete_function.concrete_function_name
            names += [bare] if bare else node.function.concrete_functions
        return not unsupported(operations_of([library[name] for name in names]))

    def _counterparts(self, stored: Any) -> Iterator[tuple[int, Any]]:
        """Each object with the checkpoint's record of it, which has the same path from the root."""
        places, queue = {0: 0}, [0]
        for number in queue:
            ours, theirs = self._node(number), stored[places[number]]
            yield number, theirs
            by_name = {child.local_name: child.node_id for child in theirs.children}
            for child in ours.children:
                if child.node_id not in places and child.local_name in by_name:
                    places[child.node_id] = by_name[child.local_name]
                    queue.append(child.node_id)
        # An optimizer's slots are no children: they are found by their variable and their name.
        for number in queue:
            slots = {
                (slot.original_variable_node_id, slot.slot_name): slot.slot_variable_node_id
                for slot in stored[places[number]].slot_variables
            }
            for slot in self.nodes[number].slot_variables:
                key = places.get(slot.original_variable_node_id), slot.slot_name
                if key in slots:
                    yield slot.slot_variable_node_id, stored[slots[key]]

    @reading_many()
    def restore(self) -> None:
        reader = open_checkpoint(self.meta_graph.checkpoint_prefix)
        others = {}
        for number, record in self._counterparts(stored_objects(reader)):
            keys = {entry.name: entry.checkpoint_key for entry in record.attributes}
            if "VARIABLE_VALUE" in keys and self.nodes[number].HasField("variable"):
                _restore_variable(self.get(number)._cell, reader, keys["VARIABLE_VALUE"])
                if self._is_distributed:
                    self._objects[number] = _in_strategy(
                        self.get(number), self.nodes[number].variable
                    )
            elif keys and (self.nodes[number].saveable_objects or "table" in keys):
                others[number] = keys
                if "table" in keys and self.nodes[number].HasField("resource"):
                    self._tables.add(number)
        resources = [n for n, node in enumerate(self.nodes) if node.HasField("resource")]
        for number in dict.fromkeys([*resources, *others]):
            self._unready[number] = partial(self._prepare, number, reader, others.get(number, {}))
        for number in list(self._unready):
            # One that needs an op that we lack fails later, and only in the calls that use it.
            if self._runs_here(number) and number in self._unready:
                self._unready.pop(number)()

    @passing_nothing()
    def _prepare(self, number: int, reader: CheckpointReader, keys: dict[str, str]) -> None:
        """Fills a table or the like: from the checkpoint, and then by its initializer."""
        node = self.nodes[number]
        with eagerly():
            for name, saveable in node.saveable_objects.items() if keys else ():
                restore = self.get(saveable.restore_function)
                if name == loaded.OWN_TENSORS:
                    restore({part: reader.read(key) for part, key in keys.items()})
                elif name in keys:
                    parts = self.get(saveable.save_function)(keys[name])
                    restore(*[reader.read(part["name"].numpy().decode()) for part in parts])
            # Before version 2.4, a table's contents were saved with no function to restore them.
            if number in self._tables and not node.saveable_objects:
                parts = {part: reader.read(keys["table"] + part) for part in ("-keys", "-values")}
                self.get(number)._restore_from_tensors(parts)
            if node.HasField("resource") and "_initialize" in self._children(number):
                self.get(number)._initialize()


def _in_strategy(variable: Variable, saved: Any) -> Variable:
    """The variable made anew, so that the strategy of this scope has a say."""
    kept = {key: getattr(saved, key) for key in ("trainable", "synchronization", "aggregation")}
    made = Variable(variable, name=saved.name, shape=variable.shape, **kept)
    return made._restore_from_tensors(variable._serialize_to_tensors())


def _restore_variable(cell: VariableCell, reader: CheckpointReader, key: str) -> None:
    array: np.ndarray = reader.read(key)
    dtype = reader.entries[key].dtype
    if dtype is not cell.dtype or not cell.shape.is_compatible_with(array.shape):
        raise errors.DataLossError.of(
            f"{reader.prefix} belongs to another model: it holds {dtype.name} {array.shape} "
            f"for {cell.name}, which is {cell.dtype.name} {cell.shape}"
        )
    cell.array = array


def revive(meta_graph: MetaGraph) -> Any:
    """The root object, with its variables and tables restored."""
    reviver = _Reviver(meta_graph)
    with explaining_pointers(meta_graph.checkpoint_prefix):
        reviver.restore()
    if not isinstance(root := reviver.get(0), loaded.LoadedObject):
        raise reviver._damaged(f"its root is a {type(root).__name__}")
    return root
