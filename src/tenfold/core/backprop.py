"""The backward walk, which serves tapes, `tf.gradients` and the gradients of functions alike."""

from __future__ import annotations

import copy
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.gradients import RAW, RULES, Call, IndexedSlices, Rule, find_rule
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.core.registry import Op

_NAMES = "bfloat16 float16 float32 float64 complex64 complex128 resource variant"
_BASES = [dtypes.as_dtype(name) for name in _NAMES.split()]
DIFFERENTIABLE = frozenset([*_BASES, *(dtype._as_ref for dtype in _BASES)])

# From a tensor to the call that made it, or to None if gradients go no further.
History = Callable[[Any], Call | None]


class CustomOp(Op):
    """An `IdentityN` that is in no registry, and brings its own gradient."""

    def __init__(self, rule: Rule) -> None:
        signature = "input: *T -> output: *T"
        super().__init__("IdentityN", signature, list, {}, host=False, stateful=False)
        self.rule = rule


def unsaved_gradient(call: Call, *upstream: Any) -> Any:
    raise LookupError(
        f"No gradient defined for operation '{call.outputs[0].op.name}' (op type: IdentityN): it "
        "has a custom gradient that was not saved with it. The model was saved as a bare graph or "
        "with experimental_custom_gradients=False, or the gradient uses tensors that it lacks."
    )


def call_of(operation: Operation) -> Call:
    if (op := operation.definition) is None:
        # An op that we lack is an error only if a gradient has to pass through it.
        lacking = Op(operation.type, "->", list, {}, host=True, stateful=True)
        return Call(lacking, {}, operation.inputs, operation.outputs, ())
    if operation.type == "IdentityN" and (source := operation.source) is not None:
        asked = source.attr.get("_gradient_op_type")
        if asked is not None:
            name = asked.s.decode()
            rule = operation.graph.library.gradients.get(name) or RULES.get(name)
            op = CustomOp(rule or unsaved_gradient)
    if operation.gradient_name is not None:
        op = copy.copy(op)
        op.name = operation.gradient_name
    return Call(op, operation.attrs, operation.inputs, operation.outputs, ())


def graph_history(stops: Container[int] = ()) -> History:
    """Follows every edge of a graph, but for the tensors whose ids are in `stops`."""
    return lambda tensor: None if id(tensor) in stops else call_of(tensor.op)


class Paths(NamedTuple):
    """What lies between some sources and some targets. Tensors are known by their ids."""

    calls: list[Call]  # each after those that it depends on
    ancestors: set[int]  # of the targets
    descendants: set[int]  # of the sources, among the ancestors


def find_paths(history: History, targets: Sequence[Any], sources: Sequence[Any]) -> Paths:
    calls, seen = [], set()
    live = {id(source) for source in sources if source.dtype in DIFFERENTIABLE}
    pending = list(targets)
    while pending:
        item = pending.pop()
        if type(item) is Call:
            item.wanted = [id(x) in live for x in item.inputs]
            if True in item.wanted and RULES.get(item.op.name, True) is not None:
                calls.append(item)
                live.update([id(x) for x in item.outputs if x.dtype in DIFFERENTIABLE])
        elif id(item) not in seen and item.dtype in DIFFERENTIABLE:
            seen.add(id(item))
            if (call := history(item)) is not None:
                if len(call.outputs) > 1:
                    seen.update(map(id, call.outputs))
                pending.append(call)
                pending += call.inputs
    return Paths(calls, seen, live)


def dense(gradient: Any) -> Any:
    return gradient.__tf_tensor__() if type(gradient) is IndexedSlices else gradient


def _is_one_item(items: Any) -> bool:
    """Whether a list is seen to be empty but for one tensor, as the gradient of a read is."""
    if not isinstance(items, SymbolicTensor) or items.op.type != "TensorListSetItem":
        return False
    blank, _, item = items.op.inputs
    return blank.op.type == "TensorListReserve" and item.dtype is not dtypes.variant


def _add_lists(a: Any, b: Any) -> Any:
    if not _is_one_item(b):
        return _add_lists(b, a) if _is_one_item(a) else ops.AddN([a, b])
    # Adding whole lists in each iteration would make a loop's gradient quadratic.
    _, index, item = b.op.inputs
    old = ops.TensorListGetItem(a, index, ops.Shape(item), element_dtype=item.dtype)
    return ops.TensorListSetItem(a, index, ops.AddV2(old, item))


def add(a: Any, b: Any) -> Any:
    """The sum of two dense gradients, either of which may be None."""
    if a is None or b is None:
        return b if a is None else a
    return _add_lists(a, b) if a.dtype is dtypes.variant else ops.AddV2(a, b)


def zeros_for(tensor: Any, dtype: Any = None) -> Any:
    """A zero gradient. That of a variable's handle has the variable's shape, and `dtype`."""
    if tensor.dtype is not dtypes.resource:
        return ops.ZerosLike(tensor)
    return ops.Fill(ops.VariableShape(tensor), ops.Cast(0, DstT=dtype))


def _joined(pieces: list[IndexedSlices]) -> IndexedSlices:
    if len(pieces) == 1:
        return pieces[0]
    indices = [piece.indices for piece in pieces]
    if len({index.dtype for index in indices}) > 1:
        indices = [ops.Cast(index, DstT=dtypes.int64) for index in indices]
    values = ops.ConcatV2([piece.values for piece in pieces], 0)
    return IndexedSlices(values, ops.ConcatV2(indices, 0), pieces[0].dense_shape)


class _Sums:
    """Dense gradients are added as they come, which frees them. Slices wait to be joined."""

    def __init__(self) -> None:
        self.dense: dict[int, Any] = {}
        self.slices: dict[int, list[IndexedSlices]] = {}

    def add(self, key: int, gradient: Any) -> None:
        if type(gradient) is IndexedSlices:
            self.slices.setdefault(key, []).append(gradient)
        else:
            self.dense[key] = add(self.dense[key], gradient) if key in self.dense else gradient

    def take(self, key: int) -> Any:
        total = self.dense.pop(key, None)
        if key not in self.slices:
            return total
        slices = _joined(self.slices.pop(key))
        return slices if total is None else add(total, dense(slices))


def filled(gradient: Any, output: Any) -> Any:
    """The output's gradient as a dense tensor: zeros if there is none."""
    if gradient is not None:
        return dense(gradient)
    return None if output.dtype in (dtypes.resource, dtypes.string) else ops.ZerosLike(output)


def apply_rule(call: Call, upstream: Sequence[Any]) -> Sequence[Any]:
    """The gradients of a call's inputs, from those of its outputs."""
    op = call.op
    rule = op.rule if type(op) is CustomOp else find_rule(op.name)
    if rule is None:
        return [None] * len(call.inputs)
    if type(op) is not CustomOp and rule not in RAW:
        upstream = list(map(filled, upstream, call.outputs))
    results = rule(call, *upstream)
    if not isinstance(results, list | tuple):
        results = (results,)
    if len(results) != len(call.inputs):
        raise ValueError(
            f"the gradient of {op.name} has {len(results)} results for {len(call.inputs)} inputs"
        )
    return results


def backpropagate(
    calls: list[Call], targets: Sequence[Any], seeds: Sequence[Any], sources: Sequence[Any]
) -> list[Any]:
    """A gradient or None for each source. A seed of None means ones. It uses up `calls`."""
    sums = _Sums()
    results = dict.fromkeys(map(id, sources))
    reached = {id(output) for call in calls for output in call.outputs} | results.keys()
    for target, seed in zip(targets, seeds, strict=True):
        if id(target) in reached and target.dtype in DIFFERENTIABLE:
            sums.add(id(target), ops.OnesLike(target) if seed is None else seed)
    while calls:
        call, upstream, flows = calls.pop(), [], False
        for output in call.outputs:
            upstream.append(total := sums.take(id(output)))
            if total is not None:
                flows = True
                if id(output) in results:
                    results[id(output)] = total
        if flows:
            gradients = apply_rule(call, upstream)
            for tensor, wanted, gradient in zip(call.inputs, call.wanted, gradients, strict=False):
                if wanted and gradient is not None:
                    sums.add(id(tensor), gradient)
    for key, total in results.items():
        if total is None:
            results[key] = sums.take(key)
    return [results[id(source)] for source in sources]


def differentiate(
    history: History, targets: Sequence[Any], seeds: Sequence[Any], sources: Sequence[Any]
) -> list[Any]:
    return backpropagate(find_paths(history, targets, sources).calls, targets, seeds, sources)
