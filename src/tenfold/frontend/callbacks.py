"""Ops that call Python. Each holds its callable and is in no registry, so no file can name one."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.defaults import defaults, eagerly
from tenfold.core.dispatch import dispatch
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import Op
from tenfold.core.tensor import EagerTensor, to_tensor
from tenfold.frontend import nest
from tenfold.frontend.autodiff.tape import GradientTape
from tenfold.frontend.specs import TensorSpec, TypeSpec, compose, decompose

# From dense eager tensors to dense eager tensors.
Flat = Callable[[list[Any]], list[Any]]

_ERRORS: dict[Any, Any] = {
    (ValueError, TypeError): errors.InvalidArgumentError,
    StopIteration: errors.OutOfRangeError,
    MemoryError: errors.ResourceExhaustedError,
    NotImplementedError: errors.UnimplementedError,
}


class _Callback(Op):
    def __init__(self, type: str, flat: Flat) -> None:
        def run(arrays: list[Any], *, Tin: Sequence[DType]) -> list[Any]:
            with eagerly():
                return [x._value for x in reporting(flat, list(map(EagerTensor, arrays, Tin)))]

        signature = "input: *Tin -> output: *Tout"
        super().__init__(type, signature, run, {"token": "python"}, host=True, stateful=True)
        self.flat = flat


def reporting(flat: Flat, tensors: list[Any]) -> list[Any]:
    try:
        return flat(tensors)
    except errors.OpError:
        raise
    except Exception as problem:
        kinds = (kind for caught, kind in _ERRORS.items() if isinstance(problem, caught))
        error = next(kinds, errors.UnknownError).of(f"{type(problem).__name__}: {problem}")
        raise error.with_traceback(problem.__traceback__) from None


def _add(type: str, flat: Flat, inputs: Sequence[Any], types: Sequence[DType], name: Any) -> Any:
    return dispatch(_Callback(type, flat), [list(inputs)], {"Tout": types}, name)[0]


def _specs(Tout: Any) -> list[TypeSpec]:
    listed = Tout if isinstance(Tout, list | tuple) else [] if Tout is None else [Tout]
    return [x if isinstance(x, TypeSpec) else TensorSpec(TensorShape(None), x) for x in listed]


def _listed(results: Any, count: int) -> Sequence[Any]:
    if not count:
        return []
    if not isinstance(results, list | tuple) or (count == 1 and len(results) != 1):
        results = [results]
    if len(results) != count:
        raise ValueError(f"the function returned {len(results)} values, but Tout has {count}")
    return results


def _delivered(outputs: list[Any], Tout: Any) -> Any:
    return outputs if isinstance(Tout, list | tuple) else outputs[0] if outputs else None


def _as_decorator(operation: Callable[..., Any], Tout: Any, **options: Any) -> Callable[..., Any]:
    def decorate(func: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(func)
        def call(*args: Any, **kwargs: Any) -> Any:
            def unpacked(*leaves: Any) -> Any:
                given = nest.with_leaves((args, kwargs), leaves)
                return func(*given[0], **given[1])

            return operation(unpacked, nest.flatten((args, kwargs)), Tout, **options)

        return call

    return decorate


def _require_inputs(inp: Any) -> None:
    if not isinstance(inp, list | tuple):
        raise TypeError(f"inp must be a list of tensors, not {inp!r:.80}")


def py_function(func: Any = None, inp: Any = None, Tout: Any = None, name: Any = None) -> Any:
    """Calls `func` on eager tensors whenever the graph runs. Without `inp`, it is a decorator."""
    if inp is None:
        decorate = _as_decorator(py_function, Tout, name=name)
        return decorate if func is None else decorate(func)
    _require_inputs(inp)
    gives = _specs(Tout)
    takes, inputs = decompose([to_tensor(x) if nest.is_nested(x) else x for x in inp])

    def flat(tensors: list[Any]) -> list[Any]:
        results = _listed(func(*compose(takes, tensors)), len(gives))
        return [
            x for spec, item in zip(gives, results, strict=True) for x in spec.split(item, True)
        ]

    if defaults.graph is None:
        outputs = reporting(flat, inputs)
    else:
        types = [part.dtype for spec in gives for part in spec.components()]
        outputs = _add("EagerPyFunc", flat, inputs, types, name)
    return _delivered(compose(gives, outputs), Tout)


def numpy_function(
    func: Any = None, inp: Any = None, Tout: Any = None, stateful: bool = True, name: Any = None
) -> Any:
    """Calls `func` on NumPy arrays whenever the graph runs. Without `inp`, it is a decorator."""
    if inp is None:
        decorate = _as_decorator(numpy_function, Tout, name=name)
        return decorate if func is None else decorate(func)
    _require_inputs(inp)
    types = [spec.dtype for spec in _specs(Tout)]

    def flat(tensors: list[Any]) -> list[Any]:
        arrays = [x.numpy() if x.dtype is dtypes.string else np.array(x) for x in tensors]
        results = _listed(func(*arrays), len(types))
        outputs = [to_tensor(x if isinstance(x, str | bytes) else np.asarray(x)) for x in results]
        for place, (output, dtype) in enumerate(zip(outputs, types, strict=True)):
            if output.dtype is not dtype and not is_eager:
                raise ValueError(f"result {place} is {output.dtype.name}, but Tout is {dtype.name}")
        return outputs

    inputs = list(map(to_tensor, inp))
    if is_eager := defaults.graph is None:
        return _delivered(flat(inputs), Tout)
    return _delivered(_add("PyFunc", flat, inputs, types, name), Tout)


not_differentiable("PyFunc")


@gradient("EagerPyFunc")
def _py_function_gradient(call: Call, *upstream: Any) -> Any:
    """Runs the function again under a tape."""
    assert isinstance(call.op, _Callback)
    forward, count = call.op.flat, len(call.inputs)
    places = [n for n, x in enumerate(call.inputs) if x.dtype.is_floating or x.dtype.is_complex]
    ends = [n for n, x in enumerate(call.outputs) if x.dtype.is_floating or x.dtype.is_complex]

    def backward(tensors: list[Any]) -> list[Any]:
        sources = [tensors[place] for place in places]
        with GradientTape() as tape:
            tape.watch(sources)
            outputs = forward(tensors[:count])
        found = tape.gradient([outputs[end] for end in ends], sources, tensors[count:])
        pairs = zip(sources, found, strict=True)
        return [ops.ZerosLike(x) if grad is None else to_tensor(grad) for x, grad in pairs]

    inputs = [*call.inputs, *(upstream[end] for end in ends)]
    types = [call.inputs[place].dtype for place in places]
    found = dict(zip(places, _add("EagerPyFunc", backward, inputs, types, None), strict=True))
    for place, grad in found.items():
        if defaults.graph is not None:
            grad.set_shape(call.inputs[place].shape)
    return [found.get(place) for place in range(count)]
