"""The gradients of calls and branches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from tenfold.base import dtypes
from tenfold.core import registry
from tenfold.core.backprop import call_of, dense, differentiate, filled, graph_history, zeros_for
from tenfold.core.calling import ops
from tenfold.core.defaults import defaults
from tenfold.core.file_policy import passing_nothing
from tenfold.core.functions import Function
from tenfold.core.gradients import Call, gradient
from tenfold.core.resources import Resources
from tenfold.core.tensor import EagerTensor
from tenfold.frontend import tracing
from tenfold.frontend.autodiff import residuals
from tenfold.frontend.autodiff.replay import BackwardGraph
from tenfold.frontend.specs import TensorSpec, compose, decompose
from tenfold.runtime import eager
from tenfold.runtime.driver import Runner
from tenfold.runtime.eager import RESOURCES

# For eager calls: by forward function, then by which gradients are given and which are wanted.
_backward: WeakKeyDictionary[Function, dict[Any, Any]] = WeakKeyDictionary()
_forward: WeakKeyDictionary[Runner, Runner] = WeakKeyDictionary()


def recorded_call(runner: Runner, arguments: Sequence[Any], captures: Sequence[Any]) -> list[Any]:
    """Calls a function at once, and tells the recorders. Its outputs end with any residuals."""
    inputs, recorders = [*arguments, *captures], defaults.recorders
    for recorder in recorders:
        recorder.function_called(inputs)
    followed = any(recorder.follows(inputs) for recorder in recorders)
    if followed and (forward := residuals.with_residuals(runner.function)) is not runner.function:
        if runner not in _forward:
            _forward[runner] = runner.running(forward)
        runner = _forward[runner]
    types = [tensor.dtype.base_dtype for tensor in runner.function.outputs]
    outputs = list(map(EagerTensor, eager.call(runner, [x._value for x in arguments]), types))
    for recorder in recorders if followed else ():
        recorder.record(registry.find("PartitionedCall"), {"f": runner.function}, inputs, outputs)
    return outputs


def extended(call: Call, upstream: Sequence[Any]) -> tuple[Call, list[Any]]:
    """The call of a node once it returns its residuals, and a dense gradient or None for each."""
    if type(call.outputs[0]) is EagerTensor:
        function = call.attrs.get("f")
        if function is None or residuals.with_residuals(function) is not function:
            raise LookupError(f"a raw {call.op.name} op has a gradient only inside a tf.function")
        return call, list(map(dense, upstream))
    residuals.extend(operation := call.outputs[0].op)
    whole = call_of(operation)
    whole.wanted = [*call.wanted, *[False] * (len(whole.inputs) - len(call.inputs))]
    return whole, [*map(dense, upstream), *[None] * (len(whole.outputs) - len(upstream))]


def _differentiated(
    forward: Function, given: Sequence[bool], wanted: Sequence[bool], like: Sequence[Any]
) -> tuple[BackwardGraph, list[Any]]:
    """A graph whose arguments are the inputs, the outputs and the given gradients of the outputs.

    They have the shapes of `like`. With it comes a gradient or None for each input.
    """
    stand_ins: dict[int, Any] = {}
    graph = BackwardGraph(forward, lambda tensor: stand_ins.get(id(tensor)))
    targets = [tensor for tensor, has in zip(forward.outputs, given, strict=True) if has]
    sources = [tensor for tensor, needs in zip(forward.inputs, wanted, strict=True) if needs]
    with graph.tracing():
        arguments = [graph.argument(TensorSpec(shape, dtype)) for shape, dtype in like]
        for tensor, argument in zip([*forward.inputs, *forward.outputs], arguments, strict=False):
            stand_ins.setdefault(id(tensor), argument)
        seeds = arguments[len(arguments) - len(targets) :]
        found = iter(differentiate(graph_history(), targets, seeds, sources))
    return graph, [next(found) if needs else None for needs in wanted]


def _signature(tensors: Sequence[Any]) -> list[Any]:
    return [(tensor.shape, tensor.dtype.base_dtype) for tensor in tensors]


def _backward_function(
    forward: Function, given: Sequence[bool], wanted: Sequence[bool], like: Sequence[Any]
) -> tracing.Traced:
    graph, gradients = _differentiated(forward, given, wanted, like)
    with graph.tracing():
        specs, outputs = decompose(gradients)
    graph.close(outputs)
    return tracing.Traced(graph.function(), graph, graph.external_captures, specs)


def _eager_backward(
    forward: Function, upstream: Sequence[Any], wanted: Sequence[bool]
) -> tuple[tracing.Traced, Runner]:
    """It is traced once, for all the shapes that `forward` takes."""
    types = tuple(None if g is None else g.dtype for g in upstream)
    cache = _backward.setdefault(forward, {})
    if (key := (types, tuple(wanted))) not in cache:
        like = _signature([*forward.inputs, *forward.outputs])
        pairs = zip(forward.outputs, types, strict=True)
        like += [(x.shape if x.dtype is dtype else None, dtype) for x, dtype in pairs if dtype]
        traced = _backward_function(forward, [g is not None for g in upstream], wanted, like)
        captures = [tensor._value for tensor in traced.captures]
        cache[key] = traced, Runner(traced.function, Resources(RESOURCES), captures)
    return cache[key]


@gradient(" ".join(residuals.CALLS), raw=True)
def call_gradient(call: Call, *raw: Any) -> list[Any]:
    call, upstream = extended(call, raw)
    forward = call.attrs["f"]
    arguments = [*call.inputs, *call.outputs, *(g for g in upstream if g is not None)]
    if defaults.graph is None:
        backward, runner = _eager_backward(forward, upstream, call.wanted)
        with passing_nothing():  # the arguments include what a model captured or computed
            results = recorded_call(runner, arguments, backward.captures)
    else:
        given = [g is not None for g in upstream]
        backward = _backward_function(forward, given, call.wanted, _signature(arguments))
        inputs = [*arguments, *backward.captures]
        results = tracing.call(backward.function, inputs) if backward.function.outputs else []
    return compose(backward.structured_outputs, results)


def saved_gradient(
    function: Function, gives: Any, captures: Sequence[Any], call: Call, upstream: Sequence[Any]
) -> list[Any]:
    """Applies a SavedModel's custom gradient, whose results have the specs `gives`."""
    seeds = []
    for param, g, output in zip(function.inputs, upstream, call.outputs, strict=False):
        # The function takes a gradient for a handle or a string too, and does not use it.
        unused = output.dtype in (dtypes.resource, dtypes.string)
        seeds.append(ops.FakeParam(dtype=param.dtype, shape=[]) if unused else filled(g, output))
    return list(compose(gives, tracing.call(function, [*seeds, *captures])))


@gradient(" ".join(residuals.IFS + residuals.CASES), raw=True)
def branch_gradient(call: Call, *raw: Any) -> list[Any]:
    call, upstream = extended(call, raw)
    (choice, *inputs), wanted = call.inputs, call.wanted[1:]
    arguments = [*inputs, *call.outputs, *(g for g in upstream if g is not None)]
    given, like = [g is not None for g in upstream], _signature(arguments)
    backward = [_differentiated(f, given, wanted, like) for f in residuals.branches_of(call.attrs)]
    types = {n: g.dtype for _, found in backward for n, g in enumerate(found) if g is not None}
    if not types:
        return [None] * len(call.inputs)
    for graph, found in backward:
        with graph.tracing():
            outputs = [
                zeros_for(graph.inputs[n], dtype) if found[n] is None else dense(found[n])
                for n, dtype in types.items()
            ]
        graph.close(outputs)
    captures = tracing.shared_captures([graph for graph, _ in backward])
    functions = [graph.function(graph.inputs_for(captures)) for graph, _ in backward]
    results = tracing.apply_functional(
        tracing.op_running(call.op.name.removeprefix("Stateless"), functions),
        [choice, [*arguments, *captures]],
        None,
        Tout=list(types.values()),
        **residuals.as_branches(call.attrs, functions),
    )
    gradients = dict(zip(types, results, strict=True))
    return [None, *(shaped_like(gradients.get(n), x) for n, x in enumerate(inputs))]


def shaped_like(gradient: Any, tensor: Any) -> Any:
    """The gradient, with what is known of its tensor's shape."""
    if (
        gradient is not None
        and type(gradient) is not EagerTensor
        and gradient.dtype is tensor.dtype
    ):
        gradient.shape = tensor.shape
    return gradient
