"""Variables that are nodes of a graph. Their values are in whichever session runs it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tenfold.base import dtypes, protos
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.defaults import defaults
from tenfold.core.dispatch import in_graph
from tenfold.core.graph import Graph, Operation, SymbolicTensor, outermost_graph
from tenfold.core.tensor import to_tensor
from tenfold.frontend.variable import Variable, VariableAggregation, VariableSynchronization

# The collections that hold variables, which files keep as `VariableDef`s.
VARIABLE_COLLECTIONS = {
    "global_step",
    "local_variables",
    "metric_variables",
    "model_variables",
    "moving_average_variables",
    "trainable_variables",
    "variables",
}


class GraphVariable(Variable):
    """The variable that a `VariableDef` describes: a resource or, if imported, a reference."""

    def __init__(self, graph: Graph, definition: Any, prefix: str = "") -> None:
        self.graph, self._definition, self._prefix = graph, definition, prefix
        handle = graph.resolve(prefix + definition.variable_name)
        self.op = handle.op
        dtype, shape = self.op.attrs["dtype"], self.op.attrs["shape"]
        self._refer_to(handle, self.op.name, dtype, shape, definition.trainable)

    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other

    __hash__ = object.__hash__

    def _named(self, name: str) -> SymbolicTensor:
        return self.graph.resolve(self._prefix + name)

    @property
    def is_resource(self) -> bool:
        return self._definition.is_resource

    @property
    def initializer(self) -> Operation:
        return self._named(self._definition.initializer_name).op

    @property
    def initial_value(self) -> SymbolicTensor:
        return self.initializer.inputs[1]

    @property
    def key(self) -> str:
        """Its name in a checkpoint, which the parts of a partitioned variable share."""
        whole = self._definition.save_slice_info_def.full_name
        return whole or self.op.name.removeprefix(self._prefix)

    @property
    def extent(self) -> str:
        """Which part of a partitioned variable it is, as the checkpoint ops spell that."""
        if not (part := self._definition.save_slice_info_def).full_name:
            return ""
        runs = [f"{a},{n}" for a, n in zip(part.var_offset, part.var_shape, strict=True)]
        return f"{' '.join(map(str, part.full_shape))} {':'.join(runs)}"

    def to_proto(self) -> Any:
        definition = protos.VariableDef()
        definition.CopyFrom(self._definition)
        for field in ("variable_name", "initializer_name", "snapshot_name", "initial_value_name"):
            if name := getattr(definition, field):
                setattr(definition, field, self._prefix + name)
        return definition

    def _as_graph_element(self) -> SymbolicTensor:
        return self._named(self._definition.snapshot_name)

    def read_value(self) -> Any:
        if self.is_resource and defaults.graph is not None:
            return super().read_value()
        return self._as_graph_element()

    def initialized_value(self) -> Any:
        """The value, or the initial one if there is none yet."""
        from tenfold.frontend.control_flow import cond

        return cond(self.is_initialized(), self.read_value, lambda: self.initial_value)

    def is_initialized(self, name: str | None = None) -> Any:
        if self.is_resource:
            return super().is_initialized(name)
        return ops.IsVariableInitialized(self._handle, name=name)

    def sparse_read(self, indices: Any, name: str | None = None) -> Any:
        if self.is_resource:
            return super().sparse_read(indices, name)
        return ops.GatherV2(self.read_value(), indices, 0, name=name)

    def eval(self, session: Any = None) -> Any:
        return self._as_graph_element().eval(session=session)

    def load(self, value: Any, session: Any = None) -> None:
        """Sets the value in a session, and adds nothing to the graph."""
        self.initializer.run({self.initial_value: value}, session)

    def _update(self, op: str, *inputs: Any, read_value: bool = True, **attrs: Any) -> Any:
        with (defaults.graph or self.graph).as_default():
            if self.is_resource:
                return super()._update(op, *inputs, read_value=read_value, **attrs)
            plain = op.removeprefix("Resource").removesuffix("VariableOp")
            return getattr(ops, plain)(self._handle, *inputs, **attrs)


@contextmanager
def outside_functions() -> Iterator[Graph | None]:
    """Enters the graph around all functions, free of control dependencies. None is eager."""
    if (graph := outermost_graph()) is None:
        yield None
        return
    with graph.as_default(), graph.control_dependencies(None):
        yield graph


def make_variable(
    initial_value: Any = None,
    trainable: bool | None = None,
    validate_shape: bool = True,
    name: str | None = None,
    dtype: Any = None,
    constraint: Any = None,
    shape: Any = None,
    collections: Iterable[str] | None = None,
    synchronization: Any = VariableSynchronization.AUTO,
    aggregation: Any = VariableAggregation.NONE,
) -> Any:
    """A variable in its graph's collections or, where there is no graph, an eager one."""
    if initial_value is None:
        raise ValueError("A variable needs an `initial_value`.")
    with outside_functions() as graph:
        if graph is None:
            return Variable(
                initial_value, trainable, name=name, dtype=dtype, constraint=constraint, shape=shape
            )
        if trainable is None:
            trainable = synchronization is not VariableSynchronization.ON_READ
        with graph.name_scope(name or "Variable") as scope:
            with graph.name_scope("Initializer"):
                value = initial_value() if callable(initial_value) else initial_value
                wanted = None if dtype is None else dtypes.as_dtype(dtype)
                value = in_graph(graph, to_tensor(value, wanted))
            if shape is None:
                shape = value.shape if validate_shape else None
            value.shape.assert_is_compatible_with(shape := TensorShape(shape))
            kind = value.dtype.base_dtype
            handle = ops.VarHandleOp(dtype=kind, shape=shape, shared_name=scope[:-1], name=scope)
            definition = protos.VariableDef(
                variable_name=handle.name,
                initial_value_name=value.name,
                initializer_name=ops.AssignVariableOp(handle, value, name="Assign").name,
                snapshot_name=ops.ReadVariableOp(
                    handle, dtype=kind, name="Read/ReadVariableOp"
                ).name,
                is_resource=True,
                trainable=trainable,
            )
        variable = GraphVariable(graph, definition)
        variable._configure(constraint, synchronization, aggregation)
        keys = ["variables"] if collections is None else list(collections)
        for key in dict.fromkeys(keys + ["trainable_variables"] * trainable):
            graph.add_to_collection(key, variable)
        return variable
