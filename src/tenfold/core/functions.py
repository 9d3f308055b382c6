"""Functions: what is traced, called, differentiated and planned, as a cut through a graph."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tenfold.base import errors
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.core.registry import Op

if TYPE_CHECKING:
    from tenfold.core.graph import Graph


@dataclass(eq=False)
class Function:
    """What must run to compute `outputs`, and to complete `targets`, when `inputs` are given.

    A `part` is a branch or a loop cut out of another function. Its nodes keep the state that they
    have there, and references pass in and out of it unread.
    """

    name: str
    inputs: Sequence[SymbolicTensor]
    outputs: Sequence[SymbolicTensor]
    targets: Sequence[Operation] = ()
    part: bool = False
    graph: Graph | None = None  # if the function is all of one
    definition: Any = None  # the FunctionDef that it was read from
    size: int = 1  # of that definition, with every function that it calls written out
    is_settled: bool = field(default=False, init=False)  # graph optimizers have had their turn
    optimized: Function | None = field(default=None, init=False)  # if they changed it

    @classmethod
    def cut(cls, name: str, inputs: Sequence[SymbolicTensor], elements: Sequence[Any]) -> Function:
        """The one that returns the tensors among `elements`, and runs the operations."""
        outputs = [item for item in elements if isinstance(item, SymbolicTensor)]
        return cls(name, inputs, outputs, [x for x in elements if isinstance(x, Operation)])

    def operations(self) -> dict[Operation, None]:
        """The nodes that it needs, in the order of their graph."""
        fed = set(self.inputs)
        replaced = {tensor.op for tensor in fed if tensor.op.type.startswith("Placeholder")}
        pending = [*self.targets, *(tensor.op for tensor in self.outputs if tensor not in fed)]
        needed: set[Operation] = set()
        while pending:
            if (operation := pending.pop()) not in needed and operation not in replaced:
                needed.add(operation)
                pending += [tensor.op for tensor in operation.inputs if tensor not in fed]
                pending += operation.control_inputs
        ordered = next(iter(needed)).graph.get_operations() if needed else ()
        return dict.fromkeys(operation for operation in ordered if operation in needed)

    @cached_property
    def stateful(self) -> bool:
        """Whether a call may do more than compute its outputs from its inputs."""
        if self.definition is not None:
            return self.definition.signature.is_stateful or bool(self.targets)
        return getattr(self.graph, "stateful", True)


def functions_in(op: Op, attrs: dict[str, Any]) -> list[Function]:
    """The functions among the attributes of a node."""
    values = [attrs[name] for name in op.function_attrs if attrs[name] is not None]
    return [f for value in values for f in (value if isinstance(value, tuple) else [value])]


def instantiated(original: Any, attrs: Any) -> Any:
    """A copy of a `FunctionDef` that has these `AttrValue`s in place of its placeholders."""
    definition = copy.deepcopy(original)
    signature = definition.signature
    values = {x.name: x.default_value for x in signature.attr if x.HasField("default_value")}
    values.update(attrs)
    try:
        for arg in (*signature.input_arg, *signature.output_arg):
            arg.type = values[arg.type_attr].type if arg.type_attr else arg.type
        for value in (value for node in definition.node_def for value in node.attr.values()):
            if value.placeholder:
                value.CopyFrom(values[value.placeholder])
    except KeyError as missing:
        message = f"a call of {signature.name} lacks the attribute {missing}"
        raise errors.InvalidArgumentError.of(message) from None
    return definition


def with_effects(function: Function) -> Function:
    """One that names no control outputs runs each node that has state, as in TensorFlow 1."""
    if function.targets or not function.stateful or function.graph is None:
        return function
    operations = function.graph.get_operations()
    if any(operation.type in ("Switch", "RefSwitch") for operation in operations):
        return function  # a node in such a branch or loop cannot be a target
    return replace(function, targets=list(filter(_has_state, operations)))


def _has_state(operation: Operation) -> bool:
    if (called := operation.graph.library.definitions.get(operation.type)) is not None:
        return called.signature.is_stateful
    op = operation.definition
    return op is not None and op.stateful and not op.name.startswith("Placeholder")
