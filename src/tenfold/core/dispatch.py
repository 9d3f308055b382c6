"""The one call behind every op: it joins the graph being built, or runs at once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.core.attributes import REQUIRED
from tenfold.core.defaults import defaults
from tenfold.core.graph import Graph, graph_being_built
from tenfold.core.operation import SymbolicTensor
from tenfold.core.registry import Arg, Op, argument_places
from tenfold.core.tensor import EagerTensor, Tensor, to_tensor

Kernel = Callable[..., Sequence[Any]]  # from the inputs' values to the outputs'
Executor = Callable[[Op, dict[str, Any]], Kernel]
_executor: Executor


def install_executor(executor: Executor) -> None:
    """Sets what runs eager ops: from an op and its attributes to a kernel."""
    global _executor
    _executor = executor


class _Misfit(Exception):
    """Inputs that do not agree with each other, or with the op."""


def _items(arg: Arg, value: Any) -> list[Any]:
    """The argument's items, with variables read."""
    items = value if arg.is_list else [value]
    return [to_tensor(item) if hasattr(type(item), "__tf_tensor__") else item for item in items]


def _convert(op: Op, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    """The inputs as a flat list of tensors. Sets the attributes that they imply."""
    grouped = [_items(arg, value) for arg, value in zip(op.inputs, inputs, strict=True)]
    # A tensor decides a type attribute before any Python value can.
    for arg, items in zip(op.inputs, grouped, strict=True):
        if isinstance(arg.type, str) and not arg.is_mixed:
            for item in items:
                if isinstance(item, Tensor):
                    attrs.setdefault(arg.type, item.dtype.base_dtype)
    tensors = []
    for arg, items in zip(op.inputs, grouped, strict=True):
        if arg.number and attrs.setdefault(arg.number, len(items)) != len(items):
            raise _Misfit(f"{arg.name} has {len(items)} items, but needs {attrs[arg.number]}")
        converted = [_convert_one(op, arg, item, attrs) for item in items]
        if arg.is_mixed:
            attrs[str(arg.type)] = tuple(tensor.dtype.base_dtype for tensor in converted)
        tensors += converted
    return tensors


def _convert_one(op: Op, arg: Arg, value: Any, attrs: dict[str, Any]) -> Any:
    if arg.is_mixed:
        return to_tensor(value)
    dtype = arg.type if isinstance(arg.type, DType) else attrs.get(arg.type)
    if dtype is None:
        fallback = op.attrs[str(arg.type)].fallback
        is_typed = fallback is REQUIRED or isinstance(value, np.ndarray | np.generic)
        tensor = to_tensor(value, hint=None if is_typed else fallback)
        attrs[str(arg.type)] = tensor.dtype.base_dtype
        return tensor
    if isinstance(value, Tensor) and value.dtype.base_dtype is not dtype:
        raise _Misfit(f"{arg.name} must be a {dtype.name} tensor, but is {value.dtype.name}")
    return to_tensor(value, dtype)


def in_graph(graph: Graph, tensor: Any, name: str | None = None) -> SymbolicTensor:
    """A tensor of `graph`. A function's graph captures any other, but a literal is a constant."""
    is_symbolic = isinstance(tensor, SymbolicTensor)
    if is_symbolic and tensor.graph is graph:
        return tensor
    if hasattr(graph, "capture") and not hasattr(tensor, "_is_literal"):
        return graph.capture(tensor)
    if is_symbolic:
        raise ValueError(f"{tensor!r} belongs to another graph")
    return constant_in(graph, tensor, name)


def constant_in(graph: Graph, tensor: EagerTensor, name: str | None = None) -> SymbolicTensor:
    """A constant with an eager tensor's value."""
    value = np.asarray(tensor._value)
    return graph.add("Const", name=name or "", value=value, dtype=tensor.dtype).output(0)


def kernel_of(op: Op, attrs: dict[str, Any]) -> Kernel:
    return _executor(op, attrs)


def _refusal(op: Op, problem: Exception) -> Exception:
    kind = errors.InvalidArgumentError.of if graph_being_built() is None else TypeError
    return kind(f"{op.name}: {problem}")


def prepare(
    op: Op, inputs: Sequence[Any], given: Mapping[str, Any]
) -> tuple[dict[str, Any], list[Any]]:
    """All of the op's attributes, and its inputs as a flat list of tensors."""
    try:
        attrs = {key: op.attrs[key].accept(value) for key, value in given.items()}
    except ValueError as problem:
        raise _refusal(op, problem) from None
    try:
        tensors = _convert(op, inputs, attrs)
    except _Misfit as problem:
        raise _refusal(op, problem) from None
    try:
        return op.complete(attrs), tensors
    except ValueError as problem:
        raise _refusal(op, problem) from None


def apply(op: Op, attrs: dict[str, Any], tensors: list[Any], name: str | None = None) -> list[Any]:
    """The flat list of outputs for what `prepare` gives. In a graph, with none, the operation."""
    graph, operation = graph_being_built(), None
    outputs: list[Any]
    if graph is None:
        for tensor in tensors:
            if type(tensor) is not EagerTensor:
                raise errors.InaccessibleTensorError(f"{tensor!r} is used outside its graph")
        values = _executor(op, attrs)(*[tensor._value for tensor in tensors])
        outputs = list(map(EagerTensor, values, op.output_types(attrs)))
    else:
        operation = graph.add_operation(op, [in_graph(graph, x) for x in tensors], attrs, name)
        operation.infer()
        outputs = operation.outputs
    for recorder in defaults.recorders:
        recorder.record(op, attrs, tensors, outputs)
    return outputs if op.outputs or operation is None else [operation]


def dispatch(
    op: Op, inputs: Sequence[Any], given: Mapping[str, Any], name: str | None = None
) -> list[Any]:
    """One result for each output argument. `inputs` has an item, or a list, for each input one."""
    attrs, tensors = prepare(op, inputs, given)
    outputs = apply(op, attrs, tensors, name)
    if not op.outputs:
        return outputs
    return [outputs[place] for place in argument_places(op.outputs, attrs)]
