"""Custom gradients, as a SavedModel has them: functions that `IdentityN` nodes ask for by name.

A node that asks for a name which the file does not register refuses to be differentiated.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tenfold.base import dtypes, errors, protos
from tenfold.core.backprop import CustomOp, call_of, dense, unsaved_gradient
from tenfold.core.function_defs import LibraryWriter
from tenfold.core.functions import Function
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.frontend import structures, tracing
from tenfold.frontend.autodiff.replay import replay
from tenfold.frontend.specs import TensorSpec

# A gradient may have custom gradients of its own, without end.
_ORDERS = 2


class _GradientGraph(tracing.FuncGraph):
    """It captures the tensors that the file has, and computes again those that it leaves out."""

    def __init__(self, forward: Function, written: Sequence[Function]) -> None:
        super().__init__("custom_gradient", forward.graph)
        self.owners = {id(f.graph): f for f in [*written, forward]}
        self._present: dict[Function, dict[Operation, None]] = {}
        self._known: dict[int, Any] = {}

    def _recall(self, tensor: SymbolicTensor) -> Any:
        if (owner := self.owners.get(id(tensor.graph))) is not None:
            if owner not in self._present:
                self._present[owner] = owner.operations()
            computed = tensor.op in self._present[owner] and tensor.op.type != "Const"
            if computed or any(tensor is x for x in owner.inputs):
                return self._input_for(tensor)
        if tensor.op.type == "Const" or (owner is not None and tensor.op.type != "Placeholder"):
            return None
        raise errors.InaccessibleTensorError(f"{tensor!r} is in no saved function")

    def capture(self, tensor: Any, name: str | None = None) -> SymbolicTensor:
        if isinstance(tensor, SymbolicTensor) and tensor.graph is not self:
            with self.tracing():
                return replay(self, tensor, self._recall, self._known)
        return super().capture(tensor, name)


def _seed_spec(forward: Function, tensor: Any) -> TensorSpec:
    """The gradient of a variable's handle has the variable's type."""
    if tensor.dtype is not dtypes.resource:
        return TensorSpec(tensor.shape, tensor.dtype.base_dtype)
    if (cell := getattr(tensor, "cell", None)) is not None:
        return TensorSpec(None, cell.dtype)
    arguments = forward.definition.signature.input_arg if forward.definition else ()
    types = [x.dtype for arg in arguments if arg.name == tensor.op.name for x in arg.handle_data]
    return TensorSpec(None, dtypes.from_enum(types[0]) if types else dtypes.float32)


class GradientWriter:
    """`bind(name, tensor)` gives the object graph's node for an eager tensor."""

    def __init__(self, proto: Any, bind: Callable[[str, Any], int]) -> None:
        self._library = proto.graph_def.library
        self._objects = proto.object_graph_def
        self._bind = bind
        self._definitions: dict[Function, Any] = {}

    def add_all(self, writer: LibraryWriter) -> None:
        """Saves the custom gradients in the functions that `writer` wrote."""
        for order in range(_ORDERS):
            by_name = {f.signature.name: f for f in self._library.function}
            written = {function: by_name[name] for function, name in writer.names.items()}
            self._definitions |= written
            # Gradients get their own copies of what they call: TensorFlow cannot load a cycle.
            writer = LibraryWriter(self._library)
            for function, definition in written.items():
                for node in definition.node_def:
                    if node.op == "IdentityN" and "_gradient_op_type" in node.attr:
                        self._add(writer, function, node, required=order == 0)

    def _add(self, writer: LibraryWriter, forward: Function, node: Any, required: bool) -> None:
        if forward.graph is None:
            return
        call = call_of(forward.graph.get_operation_by_name(node.name))
        if not isinstance(op := call.op, CustomOp) or op.rule is unsaved_gradient:
            return
        call.wanted = [True] * len(call.inputs)
        specs = [_seed_spec(forward, tensor) for tensor in call.inputs]
        graph = _GradientGraph(forward, list(self._definitions))

        def gradient(*upstream: Any) -> list[Any]:
            found = map(dense, op.rule(call, *upstream))
            return [graph.capture(g) if isinstance(g, SymbolicTensor) else g for g in found]

        try:
            traced = tracing.trace(gradient, specs, graph=graph)
            bound = [self._node_of(graph, tensor) for tensor in traced.captures]
        except Exception as problem:
            if not required or isinstance(problem, errors.InaccessibleTensorError):
                return
            raise ValueError(
                f"Error when tracing gradients for SavedModel: a custom gradient in {forward.name} "
                f"raised {type(problem).__name__}: {problem}\nMend it, or save with "
                "tf.saved_model.SaveOptions(experimental_custom_gradients=False)."
            ) from problem
        name = writer.add(traced.function)
        saved = protos.SavedConcreteFunction(
            bound_inputs=bound,
            canonicalized_input_signature=structures.encode(((None, *specs), {})),
            output_signature=structures.encode(traced.structured_outputs),
        )
        self._objects.concrete_functions[name].CopyFrom(saved)
        asked = f"CustomGradient-{len(self._library.registered_gradients)}"
        self._library.registered_gradients.add(gradient_func=name, registered_op_type=asked)
        node.attr["_gradient_op_type"].s = asked.encode()

    def _node_of(self, graph: _GradientGraph, tensor: Any) -> int:
        if not isinstance(tensor, SymbolicTensor):
            return self._bind(graph.name, tensor)
        owner = graph.owners[id(tensor.graph)]
        signature = self._definitions[owner].signature
        pairs = zip(owner.inputs, signature.input_arg, strict=True)
        name = next((f"{arg.name}:0" for x, arg in pairs if x is tensor), tensor.name)
        self._objects.nodes.add(captured_tensor={"name": name, "concrete_function": signature.name})
        return len(self._objects.nodes) - 1
