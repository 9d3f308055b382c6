"""Loops that run a given number of times, whose state is known only once the body is traced."""

from collections.abc import Sequence
from typing import Any

from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.frontend import tracing
from tenfold.frontend.specs import TensorSpec

_SCALAR = TensorSpec([], dtypes.int32)


def begin(graph: tracing.FuncGraph) -> tuple[Any, Any]:
    """A body's first arguments: how many iterations are done, and how many there are."""
    return graph.argument(_SCALAR, "done"), graph.argument(_SCALAR, "count")


def run(
    graph: tracing.FuncGraph, count: Any, initial: Sequence[Any], outputs: Sequence[Any]
) -> list[Any]:
    """The final values of the body's other arguments, which it replaces by `outputs`."""
    with graph.tracing():
        graph.close([graph.inputs[0] + 1, graph.inputs[1], *outputs])
    graph.outputs += graph.internal_captures
    body = graph.function()
    specs = [TensorSpec(tensor.shape, tensor.dtype) for tensor in body.inputs]
    cond = tracing.trace(lambda done, count, *_: done < count, specs, name=f"{graph.name}_cond")
    results = tracing.apply_functional(
        tracing.op_running("While", [body]),
        [[ops.Identity(0), count, *initial, *graph.external_captures]],
        None,
        cond=cond.function,
        body=body,
        output_shapes=[spec.shape for spec in specs],
    )
    return results[2 : 2 + len(initial)]
