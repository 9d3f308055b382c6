"""Adding gradients to an editable graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold.base import errors
from tenfold.core.backprop import CustomOp, apply_rule, call_of, dense, differentiate
from tenfold.core.editing.graph import EditableGraph, Loop, refuse
from tenfold.core.function_defs import unused_name
from tenfold.core.gradients import Call
from tenfold.core.operation import SymbolicTensor


def _loop_call(graph: EditableGraph, loop: Loop) -> Call:
    """A loop of TensorFlow 1's nodes has the gradient of a `While` that runs it again."""

    def rule(call: Call, *upstream: Any) -> Any:
        operations = [*loop.condition.operations(), *loop.body.operations()]
        for operation in operations:
            if (op := operation.definition) is None or op.stateful or op.name in ("Merge", "Exit"):
                raise errors.UnimplementedError.of(
                    f"a loop with the {operation.type} '{operation.name}' has no gradient"
                )
        types = tuple(tensor.dtype for tensor in loop.outputs)
        again = graph.add("While", *loop.inputs, T=types, cond=loop.condition, body=loop.body)
        whole = call_of(again)
        whole.wanted = call.wanted
        return apply_rule(whole, upstream)

    return Call(CustomOp(rule), {}, loop.inputs, loop.outputs, ())


def add_gradients(
    graph: EditableGraph,
    targets: Sequence[SymbolicTensor],
    sources: Sequence[SymbolicTensor],
    seeds: Sequence[SymbolicTensor] | None = None,
    prefix: str | None = None,
) -> list[SymbolicTensor]:
    """The gradient of the sum of `targets` for each of `sources`, in a scope that is new."""
    graph.require_own([*targets, *sources, *(seeds or ())])

    def history(tensor: SymbolicTensor) -> Call:
        loop = graph.loops.get(tensor.op)
        return call_of(tensor.op) if loop is None else _loop_call(graph, loop)

    with graph.changing(), graph.as_default():
        taken = graph.taken_names()
        if prefix in taken:
            raise refuse(f"the prefix '{prefix}' is already in use in the graph")
        with graph.name_scope(f"{prefix or unused_name('gradients', taken)}/"):
            try:
                found = differentiate(history, targets, seeds or [None] * len(targets), sources)
            except LookupError as problem:
                raise errors.NotFoundError.of(str(problem)) from None
            for source, gradient in zip(sources, found, strict=True):
                if gradient is None:
                    raise refuse(f"no gradient reaches {source.name} from the targets")
            return list(map(dense, found))
