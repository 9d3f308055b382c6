"""Static shapes and values of symbolic tensors, derived from the ops' lowerings.

Nothing is claimed that a run can contradict, and operands that might fit are never refused.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tenfold.base import errors
from tenfold.base.shapes import TensorShape
from tenfold.core.inference import rules
from tenfold.core.inference.derivation import apply_rule, derive
from tenfold.core.inference.facts import NOTHING, Facts
from tenfold.core.tensor import EagerTensor

if TYPE_CHECKING:
    from tenfold.core.operation import Operation, SymbolicTensor


_SIZES = {"Rank", "Shape", "Size"}
_FOLDED = {
    *("Cast", "CheckNumericsV2", "Concat", "ConcatV2", "Equal", "Fill", "Identity", "NotEqual"),
    *("Pack", "Range", "Split", "StopGradient", "StridedSlice", "Unpack"),
}


def is_computed(tensor: Any) -> bool:
    """Whether its value takes ops that TensorFlow does not fold while it builds a graph."""
    pending, seen = [tensor], set()
    while pending:
        if isinstance(tensor := pending.pop(), EagerTensor) or (op := tensor.op) in seen:
            continue
        seen.add(op)
        if op.inputs and op.type not in _FOLDED | _SIZES:
            return True
        if op.type not in _SIZES:
            pending += op.inputs or ([tensor.captured] if hasattr(tensor, "captured") else [])
    return False


def facts_of(tensor: Any) -> Facts:
    if isinstance(tensor, EagerTensor):
        return rules.of_constant(tensor._value, tensor.dtype)
    return getattr(tensor, "facts", NOTHING)


def static_value(tensor: Any) -> np.ndarray | None:
    """An eager tensor's elements, or a symbolic one's if they are known. Do not change them."""
    if isinstance(tensor, EagerTensor):
        try:
            return np.asarray(tensor._value) if tensor.dtype.is_numpy_compatible else None
        except errors.UnimplementedError:  # its device, such as a parallel one, has no one value
            return None
    return facts_of(tensor).value


def static_shape(tensor: Any) -> TensorShape:
    """The shape that a vector of sizes spells, as far as they are known."""
    return facts_of(tensor).as_shape()


def inherit(placeholder: SymbolicTensor, source: Any, *, value: bool = False) -> None:
    """Tells a function's input the shape of the variable or list elements of what it stands for.

    With `value`, the input is a capture, so all else that is known of `source` holds for it too.
    """
    facts = facts_of(source)
    placeholder.facts = facts if value else placeholder.facts._replace(held=facts.held)


def infer(operation: Operation) -> None:
    """Gives a new op's outputs their facts, or takes it out of its graph and raises ValueError."""
    try:
        _record(operation, _results(operation, [x.facts for x in operation.inputs]))
    except ValueError as problem:
        # TensorFlow would not know a computed axis, and the op may be in a branch that never runs.
        vaguer = [x.facts.without_value() if is_computed(x) else x.facts for x in operation.inputs]
        if found := _or_nothing(_results, operation, vaguer):
            return _record(operation, found)
        operation.graph.remove_nodes([operation.name])
        shapes = ", ".join(str(x.shape) for x in operation.inputs)
        raise ValueError(
            f"{operation.type} '{operation.name}': {problem} (the inputs' shapes are {shapes})"
        ) from None


def infer_lazily(tensor: SymbolicTensor) -> Facts:
    """Infers all that `tensor` depends on. A node that does not fit is left for a run to refuse."""
    stack, entered = [tensor.op], set()
    while stack:
        operation = stack[-1]
        inputs = _or_nothing(_deciding_inputs, operation)
        if operation not in entered:
            entered.add(operation)
            stack += [x.op for x in inputs if x.inferred is None and x.op not in entered]
            continue
        stack.pop()
        # An input that has no facts by now is in a cycle.
        found = _or_nothing(_results, operation, [x.inferred or NOTHING for x in inputs])
        _record(operation, found)
    return tensor.inferred or NOTHING


def _or_nothing(function: Callable[..., Sequence[Any]], *arguments: Any) -> Sequence[Any]:
    try:
        return function(*arguments)
    except (ValueError, LookupError, TypeError, errors.OpError, RecursionError):
        return ()


def _deciding_inputs(operation: Operation) -> Sequence[SymbolicTensor]:
    if operation.type in ("NextIteration", "RefNextIteration") or operation.definition is None:
        return ()
    return operation.inputs


def _results(operation: Operation, inputs: list[Facts]) -> Sequence[Facts]:
    if (op := operation.definition) is None:
        return () if operation.callee is None else rules.results_of(operation.callee)
    if not op.outputs:
        return ()
    if (rule := rules.RULES.get(op.name)) is not None:
        return apply_rule(rule, op, operation.attrs, inputs)
    return derive(op, operation.attrs, inputs)


def _record(operation: Operation, found: Sequence[Facts]) -> None:
    for index in {*range(len(found)), *operation.used_outputs}:
        if (tensor := operation.output(index)).inferred is not None:
            continue
        facts = found[index] if index < len(found) else NOTHING
        if not facts.shape.is_fully_defined():
            hint = tensor.declared_shape
            if hint and facts.shape.is_compatible_with(hint):
                facts = facts._replace(shape=facts.shape.merge_with(hint))
        tensor.inferred = facts
