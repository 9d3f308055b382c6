"""Makes calls, branches and loops return what their gradients cannot compute again.

A backward function repeats the pure work of its forward function, which costs nothing once both are
inlined. *Residuals* are the rest: reads of variables, random numbers, and the results of nested
functions. They become further outputs, so they are differentiable like any others.
"""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from tenfold.base import dtypes
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.defaults import defaults
from tenfold.core.functions import Function
from tenfold.core.graph import Graph
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.frontend.autodiff.replay import graph_of, invariant_slots, iteration_bound, origin

CALLS = ("PartitionedCall", "StatefulPartitionedCall")
IFS = ("If", "StatelessIf")
CASES = ("Case", "StatelessCase")
LOOPS = ("While", "StatelessWhile")
# A loop keeps their results too: no later pass could merge a repeat with the original.
_PRODUCTS = ("MatMul", "BatchMatMulV2", "Einsum", "Conv2D")

_numbers = itertools.count(1)
_extended: WeakKeyDictionary[Function, Function | None] = WeakKeyDictionary()


@dataclass
class Saved:
    """Where a loop keeps the values that its body had. Tensors are known by their ids."""

    counter: int  # the slot that counts iterations
    lists: dict[int, int] = field(default_factory=dict)  # slots with an item for each iteration
    inputs: dict[int, int] = field(default_factory=dict)  # slots whose initial value will do
    outputs: dict[int, int] = field(default_factory=dict)  # slots whose final value will do


SAVED: WeakKeyDictionary[Function, Saved] = WeakKeyDictionary()  # by body


@contextmanager
def _adding_to(graph: Graph) -> Iterator[None]:
    with graph.as_default(), graph.control_dependencies(None), defaults.using("recorders", ()):
        yield


def _derived(function: Function, inputs: Sequence[Any], outputs: Sequence[Any]) -> Function:
    """The function with further inputs and outputs."""
    derived = replace(
        function,
        name=f"{function.name}_forward_{next(_numbers)}",
        inputs=[*function.inputs, *inputs],
        outputs=[*function.outputs, *outputs],
        definition=None,
    )
    derived.stateful = function.stateful
    return derived


def _is_repeatable(operation: Operation) -> bool:
    if (op := operation.definition) is None:
        return operation.callee is None
    return not (op.stateful or op.function_attrs or "context" in op.keywords)


def _residuals(function: Function) -> list[SymbolicTensor]:
    found = []
    for operation in function.operations():
        if not _is_repeatable(operation):
            extend(operation)
            found += operation.outputs
    return found


def _not_returned(function: Function) -> list[SymbolicTensor]:
    returned = set(map(id, function.outputs))
    return [tensor for tensor in _residuals(function) if id(tensor) not in returned]


def with_residuals(function: Function) -> Function:
    """The function, returning its residuals after its outputs."""
    if function not in _extended:
        missing = _not_returned(function)
        _extended[function] = _derived(function, (), missing) if missing else None
    return _extended[function] or function


def _rewrite(
    operation: Operation, inputs: Sequence[Any], shapes: Sequence[TensorShape], **attrs: Any
) -> None:
    """Gives a node further inputs, and further outputs with these shapes."""
    shapes = [*(tensor.shape for tensor in operation.outputs), *shapes]
    if operation.attrs.get("output_shapes"):
        attrs["output_shapes"] = tuple(shapes)
    operation.inputs = [*operation.inputs, *inputs]
    operation.graph.forget_edges()
    operation.control_inputs = operation.control_inputs  # decoded while there is still a source
    operation.attrs, operation.source = operation.attrs | attrs, None
    del operation.output_types
    vars(operation).pop("callee", None)
    for tensor, shape in zip(operation.outputs, shapes, strict=True):
        tensor.shape = shape


def _types(tensors: Sequence[Any]) -> tuple[dtypes.DType, ...]:
    return tuple(tensor.dtype.base_dtype for tensor in tensors)


def branches_of(attrs: dict[str, Any]) -> Sequence[Function]:
    return (
        attrs["branches"] if "branches" in attrs else (attrs["then_branch"], attrs["else_branch"])
    )


def as_branches(attrs: dict[str, Any], functions: Sequence[Function]) -> dict[str, Any]:
    """Attributes that put `functions` in the places of the branches in `attrs`."""
    if "branches" in attrs:
        return {"branches": tuple(functions)}
    return {"then_branch": functions[0], "else_branch": functions[1]}


def _extend_call(operation: Operation) -> None:
    function = operation.attrs["f"]
    if (extended := with_residuals(function)) is not function:
        shapes = [tensor.shape for tensor in extended.outputs[len(function.outputs) :]]
        _rewrite(operation, (), shapes, f=extended, Tout=_types(extended.outputs))


def _extend_branches(operation: Operation) -> None:
    branches = branches_of(operation.attrs)
    residuals = [(branch, x) for branch in branches for x in _not_returned(branch)]
    if not residuals:
        return
    extended = []
    for branch in branches:
        with _adding_to(graph_of(branch)):
            outputs = [
                x if owner is branch else ops.FakeParam(dtype=x.dtype.base_dtype, shape=x.shape)
                for owner, x in residuals
            ]
        extended.append(_derived(branch, (), outputs))
    attrs = as_branches(operation.attrs, extended)
    shapes = [x.shape for _, x in residuals]
    _rewrite(operation, (), shapes, Tout=_types(extended[0].outputs), **attrs)


def _fixed_list(body: Function, slot: int, readers: dict[int, list[Operation]]) -> list[Any]:
    """The versions of a carried list whose items the body only sets, or else nothing."""
    versions = [body.outputs[slot]]
    while versions[-1] is not body.inputs[slot]:
        operation = versions[-1].op
        grows = operation.attrs.get("resize_if_index_out_of_bounds")
        if grows or operation.type not in ("Identity", "TensorListSetItem"):
            return []
        versions.append(operation.inputs[0])
    users = [user for version in versions for user in readers.get(id(version), ())]
    return versions if all(map(_is_repeatable, users)) else []


def _is_steady_read(tensor: Any, handles: Container[int]) -> bool:
    read = tensor.op.type == "ReadVariableOp" and id(origin(tensor.op.inputs[0])) in handles
    return read and tensor.shape.is_fully_defined()


def _choose(cond: Function, body: Function, saved: Saved) -> tuple[list[Any], list[Any]]:
    """The body's tensors to keep from every iteration, and those that are the same in each."""
    each = _residuals(body)
    each += [op.outputs[0] for op in body.operations() if op.type in _PRODUCTS]
    readers: dict[int, list[Operation]] = {}
    for operation in body.operations():
        for tensor in operation.inputs if operation.type != "Identity" else ():
            readers.setdefault(id(tensor), []).append(operation)
    invariant = invariant_slots(body)
    unwritten = set() if cond.targets else {id(body.inputs[slot]) for slot in invariant}
    for operation in body.operations():
        if operation.type not in ("ReadVariableOp", "Identity"):
            unwritten -= {id(origin(tensor)) for tensor in operation.inputs}
    for slot, param in enumerate(body.inputs):
        if slot in invariant:
            saved.inputs[id(param)] = slot
        elif param.dtype is dtypes.variant and (versions := _fixed_list(body, slot, readers)):
            # Gradients ask a list only for its length, so only what is read from it is kept.
            own = set(map(id, versions))
            saved.inputs.update(dict.fromkeys(own, slot))
            read = [
                x for key in map(id, versions) for op in readers.get(key, ()) for x in op.outputs
            ]
            each += [tensor for tensor in read if id(tensor) not in own]
        else:
            each.append(param)
    each = list({id(tensor): tensor for tensor in each}.values())
    steady = [tensor for tensor in each if _is_steady_read(tensor, unwritten)]
    return [tensor for tensor in each if not _is_steady_read(tensor, unwritten)], steady


def _params(function: Function, likes: Sequence[Any]) -> list[Any]:
    with _adding_to(graph := graph_of(function)):
        return [graph.add("Placeholder", dtype=x.dtype, shape=x.shape).output(0) for x in likes]


def _extend_loop(operation: Operation) -> None:
    cond, body = operation.attrs["cond"], operation.attrs["body"]
    if body in SAVED:
        return
    saved = Saved(len(body.inputs))
    each, steady = _choose(cond, body, saved)
    with _adding_to(operation.graph):
        # A list of a fixed length is one buffer in a compiled loop. One that grows cannot be.
        bound = iteration_bound(operation)
        make = ops.EmptyTensorList if bound is None else ops.TensorListReserve
        size = -1 if bound is None else bound
        lists = [make(-1, size, element_dtype=x.dtype.base_dtype) for x in each]
        blanks = [ops.FakeParam(dtype=x.dtype, shape=x.shape) for x in steady]
        initial = [ops.Identity(0), *lists, *blanks]
    counter, *params = _params(body, initial)
    with _adding_to(graph_of(body)):
        outputs = [ops.AddV2(counter, 1)]
        for param, x in zip(params, each, strict=False):
            grown = ops.TensorListPushBack(param, x) if bound is None else None
            outputs.append(ops.TensorListSetItem(param, counter, x) if grown is None else grown)
    for slot, x in enumerate(each, saved.counter + 1):
        saved.lists[id(x)] = slot
    for slot, param in enumerate(params, saved.counter + 1):
        saved.inputs[id(param)] = slot
    for slot, x in enumerate(steady, saved.counter + 1 + len(each)):
        saved.outputs[id(x)] = slot
    body = _derived(body, [counter, *params], [*outputs, *steady])
    cond = _derived(cond, _params(cond, initial), ())
    SAVED[body] = saved
    shapes = [tensor.shape for tensor in initial]
    types = (*operation.attrs["T"], *_types(initial))
    _rewrite(operation, initial, shapes, cond=cond, body=body, T=types)


def extend(operation: Operation) -> None:
    """Makes a node that runs functions return their residuals too. It is safe to repeat."""
    if operation.type in CALLS:
        _extend_call(operation)
    elif operation.type in IFS + CASES:
        _extend_branches(operation)
    elif operation.type in LOOPS:
        _extend_loop(operation)
