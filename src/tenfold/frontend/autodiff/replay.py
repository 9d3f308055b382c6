"""Computes tensors of one graph again in another."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tenfold.base import dtypes
from tenfold.core.backprop import call_of
from tenfold.core.calling import ops
from tenfold.core.defaults import defaults
from tenfold.core.functions import Function
from tenfold.core.graph import Graph
from tenfold.core.inference import static_value
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.frontend.tracing import FuncGraph

# A loop that may end early reserves its lists only for a bound up to this.
_MAX_LOOSE_BOUND = 1024

# From a tensor to what stands for it, or to None if it must be computed again.
Recall = Callable[[SymbolicTensor], Any]


def replay(graph: Graph, tensor: SymbolicTensor, recall: Recall, known: dict[int, Any]) -> Any:
    """`tensor`, computed in `graph`. `known` has the copies so far, by the original's id."""
    pending = [tensor]
    while pending:
        if id(wanted := pending[-1]) in known:
            pending.pop()
        elif (recalled := recall(wanted)) is not None:
            known[id(wanted)] = recalled
        elif missing := [x for x in wanted.op.inputs if id(x) not in known]:
            pending += missing
        else:
            _copy(graph, wanted.op, known)
    return known[id(tensor)]


def _copy(graph: Graph, operation: Operation, known: dict[int, Any]) -> None:
    attrs, op = operation.attrs, call_of(operation).op  # A custom gradient comes along.
    assert operation.definition is not None
    with graph.control_dependencies(None):
        copy = graph.add_operation(op, [known[id(x)] for x in operation.inputs], attrs)
    copy.definition = op
    for original, tensor in zip(operation.outputs, copy.outputs, strict=True):
        tensor.shape = original.shape
        known.setdefault(id(original), tensor)


def graph_of(function: Function) -> Graph:
    return function.graph or [*function.inputs, *function.outputs][0].graph


class BackwardGraph(FuncGraph):
    """The graph of a function's gradient, in which the function's own tensors can be used."""

    def __init__(self, forward: Function, recall: Recall) -> None:
        super().__init__(f"backward_{forward.name.removeprefix('__inference_')}")
        self._forward: Any = graph_of(forward)
        self._recall = recall
        self._known: dict[int, Any] = {}

    def _recalls(self, graph: Graph) -> bool:
        """Whether it is the forward graph or, at a higher order, what that differentiates."""
        forward = self._forward
        return graph is forward or (isinstance(forward, BackwardGraph) and forward._recalls(graph))

    def capture(self, tensor: Any, name: str | None = None) -> SymbolicTensor:
        if isinstance(tensor, SymbolicTensor) and tensor.graph is not self:
            if self._recalls(tensor.graph):
                own = tensor if tensor.graph is self._forward else self._forward.capture(tensor)
                with self.tracing():
                    return replay(self, own, self._recall, self._known)
            if isinstance(self.outer_graph, BackwardGraph):
                tensor = self.outer_graph.capture(tensor)
        return super().capture(tensor, name)


def origin(tensor: SymbolicTensor) -> SymbolicTensor:
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor


def invariant_slots(body: Function) -> set[int]:
    """The places of the carried values that a loop's body hands on unchanged."""
    pairs = enumerate(zip(body.inputs, body.outputs, strict=True))
    return {slot for slot, (before, after) in pairs if origin(after) is before}


class _Varies(Exception):
    """A tensor of a loop is not the same in every iteration."""


def _before_loop(loop: Operation, function: Function, tensor: SymbolicTensor) -> Any:
    """A tensor of the loop's test or body, computed outside it."""
    invariant = invariant_slots(loop.attrs["body"])
    given = {id(function.inputs[slot]): loop.inputs[slot] for slot in invariant}

    def recall(wanted: SymbolicTensor) -> Any:
        op = wanted.op.definition
        if id(wanted) not in given and (op is None or op.stateful or op.function_attrs):
            raise _Varies
        return given.get(id(wanted))

    return replay(defaults.graph, tensor, recall, {})


def _conjuncts(test: SymbolicTensor) -> list[SymbolicTensor]:
    if test.op.type in ("Identity", "Squeeze", "ToBool", "LogicalAnd"):
        return [term for operand in test.op.inputs for term in _conjuncts(operand)]
    return [test]


def _limit(loop: Operation, test: SymbolicTensor) -> Any:
    """How many times `i < n` can hold, if the body adds a positive constant to `i`."""
    cond, body = loop.attrs["cond"], loop.attrs["body"]
    if test.op.type != "Less" or test.op.inputs[0].dtype not in (dtypes.int32, dtypes.int64):
        raise _Varies
    index, limit = test.op.inputs
    slot = next((n for n, param in enumerate(cond.inputs) if param is origin(index)), None)
    if slot is None or (update := origin(body.outputs[slot]).op).type not in ("Add", "AddV2"):
        raise _Varies
    if origin(update.inputs[0]) is not body.inputs[slot]:
        raise _Varies
    step = static_value(_before_loop(loop, body, update.inputs[1]))
    if step is None or step.size != 1 or step.item() < 1:
        raise _Varies
    distance = ops.Sub(_before_loop(loop, cond, limit), loop.inputs[slot])
    count = distance if step.item() == 1 else ops.FloorDiv(distance - 1, step.item()) + 1
    return ops.Reshape(ops.Cast(ops.Maximum(count, 0), DstT=dtypes.int32), [])


def iteration_bound(loop: Operation) -> Any:
    """An int32 scalar in the graph being built, which the loop's count cannot pass. Or None."""
    tests, limits = _conjuncts(loop.attrs["cond"].outputs[0]), []
    for test in tests:
        try:
            limits.append(_limit(loop, test))
        except _Varies:
            continue
    if len(limits) < len(tests):
        values = zip(limits, map(static_value, limits), strict=True)
        limits = [x for x, value in values if value is not None and value <= _MAX_LOOSE_BOUND]
    bound = limits.pop() if limits else None
    for limit in limits:
        bound = ops.Minimum(bound, limit)
    return bound
