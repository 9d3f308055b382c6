"""The gradient of a loop: another loop, which visits the iterations from the last to the first."""

from __future__ import annotations

from typing import Any

from tenfold.core.backprop import add, dense, differentiate, find_paths, graph_history, zeros_for
from tenfold.core.calling import ops
from tenfold.core.functions import Function
from tenfold.core.gradients import Call, gradient
from tenfold.frontend.autodiff import counting, residuals
from tenfold.frontend.autodiff.calls import extended, shaped_like
from tenfold.frontend.autodiff.replay import BackwardGraph, invariant_slots
from tenfold.frontend.specs import TensorSpec


def _active_slots(body: Function, given: set[int], wanted: set[int]) -> list[int]:
    """The carried values that lie between a wanted input and an output that has a gradient."""
    history, slots = graph_history(), range(len(body.inputs))
    while True:
        ancestors = find_paths(history, [body.outputs[n] for n in given], ()).ancestors
        if not (more := {n for n in slots if id(body.inputs[n]) in ancestors} - given):
            break
        given = given | more
    while True:
        live = find_paths(history, body.outputs, [body.inputs[n] for n in wanted]).descendants
        if not (more := {n for n in slots if id(body.outputs[n]) in live} - wanted):
            return sorted(given & wanted)
        wanted = wanted | more


def _backward_graph(call: Call) -> BackwardGraph:
    """An empty body, in which the forward body's tensors have the values of one iteration."""
    body = call.attrs["body"]
    saved = residuals.SAVED[body]

    def recall(tensor: Any) -> Any:
        if tensor is body.inputs[saved.counter]:
            return index
        if (key := id(tensor)) in saved.lists:
            items = call.outputs[saved.lists[key]]
            item = ops.TensorListGetItem(items, index, -1, element_dtype=tensor.dtype.base_dtype)
            item.shape = tensor.shape
            return item
        if key in saved.inputs:
            return graph.capture(call.inputs[saved.inputs[key]])
        return graph.capture(call.outputs[saved.outputs[key]]) if key in saved.outputs else None

    graph = BackwardGraph(body, recall)
    with graph.tracing():
        done, count = counting.begin(graph)
        index = count - done - 1
    return graph


@gradient(" ".join(residuals.LOOPS), raw=True)
def loop_gradient(call: Call, *raw: Any) -> list[Any]:
    size = len(call.inputs)
    call, upstream = extended(call, raw)
    body = call.attrs["body"]
    given = {n for n, g in enumerate(upstream) if g is not None}
    active = _active_slots(body, given, {n for n, needs in enumerate(call.wanted) if needs})
    invariant = invariant_slots(body)
    carried = [n for n in active if n not in invariant]
    summed = [n for n in active if n in invariant]
    if not carried:
        return [g if n in invariant else None for n, g in enumerate(upstream[:size])]

    graph = _backward_graph(call)
    params = [body.inputs[n] for n in carried + summed]
    with graph.tracing():
        seeds = [graph.argument(TensorSpec(x.shape, x.dtype)) for x in params[: len(carried)]]
        targets = [body.outputs[n] for n in carried]
        found = list(map(dense, differentiate(graph_history(), targets, seeds, params)))
        steps = {n: g for n, g in zip(summed, found[len(carried) :], strict=True) if g is not None}
        totals = [graph.argument(TensorSpec(g.shape, g.dtype)) for g in steps.values()]
        pairs = zip(params, found[: len(carried)], strict=False)
        outputs = [zeros_for(param) if g is None else g for param, g in pairs]
        outputs += map(add, totals, steps.values())
    initial = [zeros_for(call.outputs[n]) if upstream[n] is None else upstream[n] for n in carried]
    initial += [zeros_for(call.inputs[n], g.dtype) for n, g in steps.items()]
    final = counting.run(graph, call.outputs[residuals.SAVED[body].counter], initial, outputs)
    results = dict(zip([*carried, *steps], final, strict=True))
    gradients = [shaped_like(results.get(n), call.inputs[n]) for n in range(size)]
    return [add(g, upstream[n]) if n in invariant else g for n, g in enumerate(gradients)]
