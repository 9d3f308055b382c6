"""Functions that bring their own gradients."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from tenfold.core import tape as tapes
from tenfold.core.backprop import CustomOp, filled
from tenfold.core.calling import ops
from tenfold.core.defaults import defaults
from tenfold.core.dispatch import in_graph
from tenfold.core.gradients import Call, IndexedSlices
from tenfold.core.registry import Op
from tenfold.core.tensor import EagerTensor, Tensor, to_tensor
from tenfold.frontend import nest
from tenfold.frontend.autodiff.tape import GradientTape, is_variable


class _VariableWatcher(tapes.Recorder):
    def __init__(self) -> None:
        self.variables: dict[int, Any] = {}

    def record(
        self, op: Op, attrs: dict[str, Any], inputs: Sequence[Any], outputs: Sequence[Any]
    ) -> None:
        if op.function_attrs:
            self.function_called(inputs)

    def variable_accessed(self, variable: Any) -> None:
        if variable.trainable:
            self.variables[id(variable)] = variable


def _watching(function: Callable[[], Any]) -> tuple[Any, list[Any]]:
    """What the function returns, and the trainable variables that it reads."""
    tapes.start(watcher := _VariableWatcher())
    try:
        return function(), list(watcher.variables.values())
    finally:
        tapes.stop(watcher)


def _as_tensor(value: Any) -> Any:
    """None for an argument that is no tensor, such as a flag of the user's own class."""
    try:
        return to_tensor(value)
    except (TypeError, ValueError):
        return None


def _attach(rule: Callable[..., list[Any]], inputs: list[Any], outputs: list[Any]) -> list[Any]:
    """Copies of `outputs`, whose gradients reach `inputs` only through `rule(*upstream)`."""
    count = len(outputs)

    def gradient(call: Call, *upstream: Any) -> list[Any]:
        return [*[None] * count, *rule(*map(filled, upstream[:count], call.outputs))]

    op, operands = CustomOp(gradient), [*outputs, *inputs]
    attrs = {"T": tuple(tensor.dtype.base_dtype for tensor in operands)}
    if (graph := defaults.graph) is None:
        results: list[Any] = [EagerTensor(tensor._value, tensor.dtype) for tensor in outputs]
    else:
        operation = graph.add_operation(op, [in_graph(graph, x) for x in operands], attrs)
        operation.definition, results = op, operation.outputs
        for result, operand in zip(results, operands, strict=True):
            result.shape = operand.shape
    for recorder in defaults.recorders:
        recorder.record(op, attrs, operands, results)
    return results[:count]


def _takes_variables(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    return "variables" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _call_with_gradient(f: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    leaves = nest.flatten(args)
    (result, gradient), read = _watching(lambda: f(*args, **kwargs))
    given = {id(leaf.handle) for leaf in nest.flatten([args, kwargs]) if is_variable(leaf)}
    variables = [variable for variable in read if id(variable.handle) not in given]
    if variables and not _takes_variables(gradient):
        raise TypeError(
            "@tf.custom_gradient grad_fn must accept keyword argument 'variables', since function "
            f"uses variables: {[variable.name for variable in variables]}"
        )
    tensors = list(map(_as_tensor, leaves))

    def rule(*upstream: Any) -> list[Any]:
        if variables:
            found, for_variables = gradient(*upstream, variables=list(variables))
            if len(for_variables) != len(variables):
                raise ValueError("Must return gradient for each variable from @custom_gradient.")
        else:
            found, for_variables = gradient(*upstream), []
        if len(found := nest.flatten(found)) != len(leaves):
            raise ValueError(
                f"custom_gradient function expected to return {len(leaves)} gradients, "
                f"but returned {len(found)} instead."
            )
        pairs = zip([*found, *for_variables], [*tensors, *variables], strict=True)
        return [
            g if g is None or isinstance(g, Tensor | IndexedSlices) else to_tensor(g, hint=x.dtype)
            for g, x in pairs
            if x is not None
        ]

    inputs = [*(x for x in tensors if x is not None), *(v.handle for v in variables)]
    outputs = list(map(to_tensor, nest.flatten(result)))
    return nest.with_leaves(result, _attach(rule, inputs, outputs))


class _WithGradient:
    def __init__(self, function: Any) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function

    def __get__(self, instance: Any, owner: Any = None) -> _WithGradient:
        """A method is bound before it is called, so that `self` needs no gradient."""
        return self if instance is None else _WithGradient(self._function.__get__(instance, owner))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _call_with_gradient(self._function, args, kwargs)


def custom_gradient(f: Callable[..., Any] | None = None) -> Any:
    """Decorates a function that returns its result and a function for its gradient."""
    return custom_gradient if f is None else _WithGradient(f)


def recompute_grad(f: Callable[..., Any]) -> Any:
    """Wraps a function so that tapes keep only its inputs, and run it again for its gradient."""

    @custom_gradient
    def recomputed(*args: Any, **kwargs: Any) -> Any:
        recorders = defaults.recorders
        with defaults.using("recorders", ()):
            result, read = _watching(lambda: f(*args, **kwargs))
        for variable in read:
            for recorder in recorders:
                recorder.variable_accessed(variable)

        def gradient(*upstream: Any, variables: Sequence[Any] = ()) -> Any:
            with GradientTape() as tape:
                leaves = list(map(_fresh, nest.flatten(args)))
                sources = [*(x for x in leaves if isinstance(x, Tensor)), *variables]
                tape.watch(sources)
                again = f(*nest.with_leaves(args, leaves), **kwargs)
            found = iter(tape.gradient(again, sources, list(upstream), "zero"))
            gradients = [next(found) if isinstance(x, Tensor) else None for x in leaves]
            return (gradients, list(found)) if variables else gradients

        return result, gradient

    return functools.wraps(f)(lambda *args, **kwargs: recomputed(*args, **kwargs))


def _fresh(value: Any) -> Any:
    return ops.Identity(value) if isinstance(value, Tensor) or is_variable(value) else value


def grad_pass_through(f: Callable[..., Any]) -> Any:
    """Wraps a function so that its gradient is that of the identity."""

    @custom_gradient
    def passing(*args: Any, **kwargs: Any) -> Any:
        def gradient(*upstream: Any, variables: Sequence[Any] | None = None) -> Any:
            return upstream if variables is None else (upstream, [None] * len(variables))

        return f(*args, **kwargs), gradient

    return functools.wraps(f)(lambda *args, **kwargs: passing(*args, **kwargs))
