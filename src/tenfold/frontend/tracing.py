"""Traces Python callables into graph functions."""

from __future__ import annotations

import itertools
import re
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.base.frames import users_line
from tenfold.core import registry
from tenfold.core.calling import ops
from tenfold.core.defaults import Defaults, defaults
from tenfold.core.dispatch import dispatch
from tenfold.core.functions import Function, functions_in
from tenfold.core.graph import Graph, outermost_graph
from tenfold.core.inference import inherit
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.core.registry import Op
from tenfold.core.resources import VariableCell
from tenfold.frontend import nest
from tenfold.frontend.bound import captured
from tenfold.frontend.specs import TensorSpec, TypeSpec, decompose

# Stateful ops that change nothing. They wait for earlier effects, and run only if they are needed.
_READS = re.compile("ReadVariableOp|ResourceGather.*|VariableShape|LookupTable(Find|Size).*")
# Stateful ops whose state no other node can see.
_UNORDERED = re.compile("Random.*|.*TruncatedNormal|Multinomial")
_numbers = itertools.count(1)


class _Status(Defaults):
    tracing = False


_status = _Status()


def _key(tensor: Any) -> int:
    """Several eager tensors may be handles of one resource."""
    is_object = not isinstance(tensor, SymbolicTensor) and not tensor.dtype.is_numpy_compatible
    return id(tensor._value if is_object else tensor)


class FuncGraph(Graph):
    """The body of a function. What it uses from outside becomes its last inputs."""

    building_function = True

    def __init__(self, name: str, outer: Graph | None = None) -> None:
        super().__init__()
        self.name = name
        self.outer_graph = defaults.graph if outer is None else outer
        self.inputs: list[SymbolicTensor] = []
        self.outputs: list[SymbolicTensor] = []
        self.stateful = False
        self.may_create_variables: bool | None = None  # None: as the graph around it says
        self.created_variables = False
        self.examples: list[Any] = []  # the arguments of the call that is being traced
        self._captures: dict[int, tuple[Any, SymbolicTensor]] = {}
        self._constants: dict[int, tuple[weakref.ref[Any], SymbolicTensor]] = {}
        self._effect: list[Operation] = []  # the latest, if there is one
        self._reads: list[Operation] = []  # since then

    @property
    def captures(self) -> list[tuple[Any, SymbolicTensor]]:
        """Each tensor from outside, with the placeholder that stands for it."""
        return list(self._captures.values())

    @property
    def external_captures(self) -> list[Any]:
        return [outside for outside, _ in self._captures.values()]

    @property
    def internal_captures(self) -> list[SymbolicTensor]:
        return [inside for _, inside in self._captures.values()]

    def add_operation(
        self,
        op: Op,
        inputs: Sequence[SymbolicTensor],
        attrs: dict[str, Any],
        name: str | None = None,
        control_inputs: Sequence[Operation] = (),
    ) -> Operation:
        stateful = op.stateful and op.name != "Placeholder"
        stateful = stateful or any(function.stateful for function in functions_in(op, attrs))
        self.stateful |= stateful
        is_ordered = stateful and not _UNORDERED.fullmatch(op.name)
        reads = is_ordered and _READS.fullmatch(op.name)
        if is_ordered:
            control_inputs = [*control_inputs, *self._effect, *(() if reads else self._reads)]
        operation = super().add_operation(op, inputs, attrs, name, control_inputs)
        operation.made_at = users_line()
        if reads:
            self._reads.append(operation)
        elif is_ordered:
            self._effect, self._reads = [operation], []
        return operation

    @contextmanager
    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> Iterator[None]:
        """Only this graph's own ops count: effects outside it, and on variables, are in order."""
        items = [x for x in control_inputs or () if isinstance(x, Operation | SymbolicTensor)]
        own = None if control_inputs is None else [x for x in items if x.graph is self]
        with super().control_dependencies(own):
            yield

    def variable_created(self, variable: Any) -> None:
        if self.may_create_variables is None and isinstance(self.outer_graph, FuncGraph):
            self.outer_graph.variable_created(variable)
        elif self.may_create_variables is False:
            raise ValueError(
                f"A tf.function may create variables only on its first call, but {variable.name} "
                "is made again. Create it once, outside the function or behind a check."
            )
        self.created_variables = True

    def example(self, argument: SymbolicTensor) -> Any:
        """The argument's value in the call that is being traced, or None."""
        return dict(zip(map(id, self.inputs), self.examples, strict=False)).get(id(argument))

    def _source(self, type: str, name: str, **attrs: Any) -> SymbolicTensor:
        with self.control_dependencies(None):
            return self.add(type, name=name, **attrs).output(0)

    def argument(self, spec: TensorSpec, name: str = "") -> SymbolicTensor:
        """A new input, which comes before every capture."""
        label = re.sub(r"[^\w./-]", "_", spec.name or name or "placeholder", flags=re.ASCII)
        self.inputs.append(self._source("Placeholder", label, dtype=spec.dtype, shape=spec.shape))
        return self.inputs[-1]

    def capture(self, tensor: Any, name: str | None = None) -> SymbolicTensor:
        """What stands here for an eager tensor, or for a tensor of this graph or one around it."""
        if isinstance(tensor, SymbolicTensor):
            if tensor.graph is self:
                return tensor
            self._require_visible(tensor)
        elif tensor.dtype.is_numpy_compatible:
            return self._constant(tensor, name)
        return self._input_for(tensor, name)

    def inputs_for(self, captures: Sequence[Any]) -> list[SymbolicTensor]:
        """The inputs of a closed graph that is called with `captures`, its own among them."""
        return [*self.inputs, *map(self._input_for, captures)]

    def _input_for(self, tensor: Any, name: str | None = None) -> SymbolicTensor:
        if (key := _key(tensor)) not in self._captures:
            is_symbolic = isinstance(tensor, SymbolicTensor)
            cell = getattr(tensor, "cell", None) if is_symbolic else tensor._value
            label = name or ("resource" if tensor.dtype is dtypes.resource else "captured")
            inside: Any = self._source(
                "Placeholder", label, dtype=tensor.dtype.base_dtype, shape=tensor.shape
            )
            inherit(inside, tensor, value=True)
            if isinstance(cell, VariableCell):
                inside.cell = cell
            inside.captured = tensor
            self._captures[key] = tensor, inside
        return self._captures[key][1]

    def _require_visible(self, tensor: SymbolicTensor) -> None:
        graph = self.outer_graph
        while graph is not tensor.graph:
            if graph is None:
                raise errors.InaccessibleTensorError(
                    f"{tensor!r} is out of scope and cannot be used here: it was made in another "
                    "function, branch or loop. Return it from there instead."
                )
            graph = getattr(graph, "outer_graph", None)

    def _constant(self, tensor: Any, name: str | None) -> SymbolicTensor:
        known = self._constants.get(id(tensor))
        if known is None or known[0]() is not tensor:
            value = np.asarray(tensor._value)
            made = self._source("Const", name or "", value=value, dtype=tensor.dtype)
            known = self._constants[id(tensor)] = weakref.ref(tensor), made
        return known[1]

    def _promote_constants(self) -> None:
        """An eager tensor that outlives the trace may be watched by a tape, or be an asset's path.

        It therefore becomes an input. Literals are gone by now, and stay constants.
        """
        for key, (reference, inside) in self._constants.items():
            tensor, node = reference(), inside.op
            if tensor is None or hasattr(tensor, "_is_literal"):
                continue
            if tensor.dtype.is_integer or tensor.dtype.is_bool:
                continue
            node.type, node.definition = "Placeholder", registry.find("Placeholder")
            node.attrs = {"dtype": tensor.dtype, "shape": tensor.shape}
            self._captures[key] = tensor, inside
        self._constants.clear()

    @contextmanager
    def tracing(self) -> Iterator[None]:
        """Ops join this graph, unseen by the tapes around it: those will see the call."""
        with self.as_default(), defaults.using("recorders", ()), _status.using("tracing", True):
            yield

    def close(self, outputs: Sequence[Any]) -> None:
        """Ends the trace. After this, `captures` is complete."""
        self.outputs = [self.capture(tensor) for tensor in outputs]
        self._promote_constants()
        self.examples = []

    def function(self, inputs: Sequence[SymbolicTensor] | None = None) -> Function:
        """The closed graph as a function: of its arguments and then its captures, by default."""
        if inputs is None:
            inputs = [*self.inputs, *self.internal_captures]
        name = re.sub(r"\W", "_", f"__inference_{self.name}_{next(_numbers)}", flags=re.ASCII)
        return Function(name, list(inputs), list(self.outputs), list(self._effect), graph=self)


def shared_captures(graphs: Sequence[FuncGraph]) -> list[Any]:
    """What any of the closed graphs takes from outside."""
    return list({_key(x): x for graph in graphs for x in graph.external_captures}.values())


@dataclass
class Traced:
    """`function` takes the arguments' components and then `captures`, eager or symbolic."""

    function: Function
    graph: FuncGraph
    captures: list[Any]
    structured_outputs: Any  # a nest of specs and Nones


def placeholders(graph: FuncGraph, specs: Any, name: str = "") -> Any:
    """The nest with a symbolic value for each spec. Other leaves stay as they are."""

    def stand_in(leaf: Any) -> Any:
        if not isinstance(leaf, TypeSpec):
            return leaf
        return leaf.join(iter([graph.argument(part, name) for part in leaf.components()]))

    return nest.map_leaves(stand_in, specs)


def trace(
    python_function: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: dict[str, Any] | None = None,
    *,
    name: str = "function",
    graph: FuncGraph | None = None,
) -> Traced:
    """Calls `python_function` with a placeholder for each spec in its nested arguments."""
    graph = FuncGraph(name) if graph is None else graph
    with graph.tracing():
        positional, keywords = placeholders(graph, (tuple(args), kwargs or {}))
        specs, outputs = decompose(python_function(*positional, **keywords))
        outputs = [ops.Identity(x) if x.dtype.is_numpy_compatible else x for x in outputs]
    graph.close(outputs)
    return Traced(graph.function(), graph, graph.external_captures, specs)


def op_running(type: str, functions: Sequence[Function]) -> str:
    """The name of the `If`, `Case` or `While` for these functions, which may be stateless."""
    return type if any(function.stateful for function in functions) else f"Stateless{type}"


def apply_functional(type: str, inputs: Sequence[Any], name: str | None, **attrs: Any) -> list[Any]:
    """The outputs of an op that runs functions, whose last input and only output are lists."""
    op = registry.get(type)
    if (graph := defaults.graph) is not None and not graph.building_function:
        inputs = [*inputs[:-1], [captured(graph, tensor) for tensor in inputs[-1]]]
    return list(dispatch(op, inputs, attrs, name)[0])


def call(function: Function, inputs: Sequence[Any], name: str | None = None) -> list[Any]:
    """Calls `function` as an op, which joins the graph being built and which tapes see."""
    type = "StatefulPartitionedCall" if function.stateful else "PartitionedCall"
    types = [tensor.dtype.base_dtype for tensor in function.outputs]
    outputs = apply_functional(type, [list(inputs)], name, f=function, Tout=types)
    for output, inside in zip(outputs, function.outputs, strict=True):
        if isinstance(output, SymbolicTensor):
            output.hint_shape(inside.shape)
    return outputs


@contextmanager
def init_scope() -> Iterator[None]:
    """Lifts ops out of the functions being traced, control dependencies and the sight of tapes."""
    graph = outermost_graph()
    unordered = nullcontext() if graph is None else graph.control_dependencies(None)
    with defaults.using("graph", graph), defaults.using("recorders", ()), unordered:
        yield


def inside_function() -> bool:
    """Whether a function is being traced, even if `init_scope` has been entered since."""
    return _status.tracing
