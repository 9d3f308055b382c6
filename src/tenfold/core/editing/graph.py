"""A graph that keeps its nodes in order, knows their consumers, and may change while it is used."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

from tenfold.base import errors, protos
from tenfold.base.forking import renewed
from tenfold.base.shapes import TensorShape
from tenfold.core.functions import Function
from tenfold.core.graph import PRODUCER, Graph, Library, newest
from tenfold.core.operation import Operation, Origin, SymbolicTensor

# Of nodes that the program itself described, which no policy for files confines.
BUILT = Origin(PRODUCER, confinement=None)


class Loop(NamedTuple):
    """What a loop's nodes were made from, which its gradient needs."""

    inputs: Sequence[SymbolicTensor]
    outputs: Sequence[SymbolicTensor]
    condition: Function
    body: Function


class User(Protocol):
    def before_edit(self, operation: Operation) -> None: ...


def refuse(message: str) -> errors.OpError:
    return errors.InvalidArgumentError.of(message)


def is_built(operation: Operation) -> bool:
    return operation.source is None or operation.origin is BUILT


def output_of(operation: Operation, index: int) -> SymbolicTensor:
    """An output that is known to exist. Of an op that we lack, any may."""
    if index < 0 or (operation.is_known and index >= len(operation.output_types)):
        raise errors.OutOfRangeError.of(f"'{operation.name}' has no output {index}")
    return operation.output(index)


class EditableGraph(Graph):
    """Nodes are added within `changing()`. `version` counts the changes."""

    def __init__(self, library: Library | None = None) -> None:
        super().__init__(library)
        self.lock = renewed(threading.RLock())
        self.version = 0
        self.operations: list[Operation] = []
        self.positions: dict[Operation, int] = {}
        self.function_gradients: dict[str, str] = {}
        self.handle_data: dict[SymbolicTensor, Any] = {}
        self.loops: dict[Operation, Loop] = {}  # by each of their Exit nodes
        self._users: list[User] = []
        self._when_unused: Callable[[], object] | None = None

    @contextmanager
    def changing(self) -> Iterator[None]:
        """What is added within this is kept only if all of it succeeds."""
        with self.lock:
            nodes, functions = len(self._nodes), len(self.library.definitions)
            try:
                yield
            except BaseException:
                self.remove_nodes(newest(self._nodes, nodes))
                for name in newest(self.library.definitions, functions):
                    self.library.remove(name)
                del self.operations[nodes:]
                for operation in newest(self.positions, nodes):
                    del self.positions[operation]
                raise
            for name in newest(self._nodes, len(self.operations)):
                self.operations.append(operation := self.get_operation_by_name(name))
                self.positions[operation] = len(self.positions)
            self.version += 1

    def require_own(self, items: Iterable[Operation | SymbolicTensor]) -> None:
        for item in items:
            if item.graph is not self:
                raise refuse(f"'{item.name}' belongs to another graph")

    def taken_names(self) -> set[str]:
        """Those of the nodes, and of the scopes that they are in."""
        parts = (name.split("/") for name in self._nodes)
        return {scope for each in parts for scope in itertools.accumulate(each, "{}/{}".format)}

    def adopt(self, operations: Sequence[Operation]) -> None:
        """Adds copies of another graph's nodes. Their edges join this graph's nodes, by name."""
        with self.changing():
            twins = {operation.name: operation.rewired((), ()) for operation in operations}
            self._nodes.update(twins)
            find = self.get_operation_by_name
            for operation, twin in zip(operations, twins.values(), strict=True):
                twin.graph = self
                twin.inputs = [self.counterpart(tensor) for tensor in operation.inputs]
                twin.control_inputs = [find(other.name) for other in operation.control_inputs]

    def counterpart(self, tensor: SymbolicTensor) -> SymbolicTensor:
        return self.get_operation_by_name(tensor.op.name).output(tensor.value_index)

    def as_graph_def(self, from_version: int | None = None, add_shapes: bool = False) -> Any:
        with self.lock:
            graph_def = super().as_graph_def(from_version, add_shapes)
            for name, gradient in self.function_gradients.items():
                graph_def.library.gradient.add(function_name=name, gradient_func=gradient)
            return graph_def

    def _added_after(self, count: int) -> list[Operation]:
        return self.operations[count:]  # not those of a change that may yet fail

    def consumers(self, operation: Operation, index: int) -> list[tuple[Operation, int]]:
        with self.lock:
            return super().consumers(operation, index)

    def refine_shape(self, tensor: SymbolicTensor, shape: TensorShape) -> None:
        self.require_own([tensor])
        with self.lock:
            if not tensor.shape.is_compatible_with(shape):
                raise refuse(f"{tensor.name} has the shape {tensor.shape}, which is not {shape}")
            tensor.set_shape(shape)

    @contextmanager
    def _editing(self, operation: Operation) -> Iterator[None]:
        self.require_own([operation])
        with self.lock:
            for user in self._users:
                user.before_edit(operation)
            with self._edges.rewiring(operation):
                yield
            self._forget_values(operation)
            self.version += 1

    def _forget_values(self, changed: Operation) -> None:
        """Static values that followed from a node may not hold once it has changed."""
        pending = [changed]
        while pending:
            operation, knew = pending.pop(), False
            for tensor in operation.used_outputs.values():
                if (facts := tensor.inferred) and not (facts.value is facts.partial is None):
                    tensor.facts, knew = facts.without_value(), True
            if knew or operation is changed:
                pending += [edge.reader for edge in self._edges.leaving(operation)]

    def set_input(self, operation: Operation, place: int, tensor: SymbolicTensor) -> None:
        self.require_own([tensor])
        if not 0 <= place < len(operation.inputs):
            raise errors.OutOfRangeError.of(f"'{operation.name}' has no input {place}")
        old = operation.inputs[place]
        is_alike = tensor.dtype.base_dtype is old.dtype.base_dtype
        if not is_alike or not tensor.shape.is_compatible_with(old.shape):
            raise refuse(f"{tensor!r} cannot take the place of {old!r}")
        with self._editing(operation):
            operation.inputs = [*operation.inputs[:place], tensor, *operation.inputs[place + 1 :]]

    def add_loop_input(self, operation: Operation, tensor: SymbolicTensor) -> None:
        """The caller also sets the attributes that count a `While`'s inputs."""
        self.require_own([tensor])
        if operation.type not in ("While", "StatelessWhile"):
            raise errors.InternalError.of(f"'{operation.name}' is not a While")
        with self._editing(operation):
            operation.inputs = [*operation.inputs, tensor]

    def set_control_inputs(self, operation: Operation, others: Sequence[Operation]) -> None:
        self.require_own(others)
        with self._editing(operation):
            operation.control_inputs = list(dict.fromkeys(others))

    @contextmanager
    def editing_node(self, operation: Operation) -> Iterator[Any]:
        """Gives the node's `NodeDef`, whose attributes, device and full type may be changed."""
        with self._editing(operation):
            yield (node := operation.node_def)
            operation.origin = BUILT if is_built(operation) else operation.origin
            operation.source = node
            for derived in ("attrs", "callee", "device", "output_types"):
                vars(operation).pop(derived, None)

    def set_attr(self, operation: Operation, name: str, value: Any | None) -> None:
        """Sets an attribute to an `AttrValue`, or with None removes it."""
        with self.editing_node(operation) as node:
            if value is not None:
                node.attr[name].CopyFrom(value)
            elif name in node.attr:
                del node.attr[name]
        if name[:1] != "_":
            for tensor in operation.used_outputs.values():
                tensor.inferred = None

    def held_types(self, tensor: SymbolicTensor) -> Any | None:
        """The `HandleData` of a resource or a variant, if there is any."""
        if tensor.op.type == "VarHandleOp" and tensor not in self.handle_data:
            attrs = tensor.op.attrs
            held = {"shape": attrs["shape"].as_proto(), "dtype": attrs["dtype"].as_datatype_enum}
            return protos.CppShapeInferenceResult.HandleData(is_set=True, shape_and_type=[held])
        return self.handle_data.get(tensor)

    def set_held_types(self, tensor: SymbolicTensor, data: Any) -> None:
        self.require_own([tensor])
        self.handle_data[tensor] = data
        if len(data.shape_and_type) == 1:
            tensor.facts = tensor.facts._replace(held=TensorShape(data.shape_and_type[0].shape))

    def add_user(self, user: User) -> None:
        with self.lock:
            self._users.append(user)

    def remove_user(self, user: User) -> None:
        with self.lock:
            self._users.remove(user)
            if self._when_unused is not None:
                self.delete(self._when_unused)

    def delete(self, then: Callable[[], object] = lambda: None) -> None:
        """Empties the graph and calls `then`: now, or when its last user has gone."""
        with self.lock:
            self._when_unused = then if self._users else None
            if not self._users:
                then()
                # Nodes are in cycles, so their constants would wait for Python's collector.
                for operation in self.operations:
                    vars(operation).clear()
                vars(self).update(vars(EditableGraph()))
                self.forget_edges()
