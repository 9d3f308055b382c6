"""The functions of a SavedModel: which traces are saved, and how signatures wrap them."""

from __future__ import annotations

import itertools
import keyword
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from inspect import Parameter, Signature
from typing import Any

from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tape import variables_behind
from tenfold.core.tensor import to_tensor
from tenfold.frontend import nest, structures, tracking
from tenfold.frontend.concrete import ConcreteFunction
from tenfold.frontend.function import function
from tenfold.frontend.specs import TensorSpec, TypeSpec, components
from tenfold.saving.signatures import Signatures
from tenfold.strategies.modes import SAVING, entered

_OWN_DEFAULT = "_default_save_signature"
DEFAULT_KEY = "serving_default"


def is_concrete(value: Any) -> bool:
    return isinstance(value, ConcreteFunction)


def traces_of(item: Any) -> list[Any]:
    """Those that a file can describe. A function with an input signature is traced if need be."""
    if is_concrete(item):
        return [item]
    traces = []
    for trace in item.concrete_functions:
        try:
            structures.encode(trace.structured_input_signature)
        except TypeError as problem:
            warnings.warn(f"a trace of {trace.name} is not saved: {problem}", stacklevel=1)
        else:
            traces.append(_undistributed(item, trace))
    return list(dict.fromkeys(traces))


def _undistributed(item: Any, trace: Any) -> Any:
    """The trace, or else one for the same arguments that knows nothing of other replicas."""
    if not hasattr(trace, "mode"):
        return trace
    variables = variables_behind(trace.captured_inputs)
    if trace.mode is None and not any(hasattr(each, "distribute_strategy") for each in variables):
        return trace
    args, kwargs = trace.structured_input_signature
    with entered(SAVING):
        return item.get_concrete_function(*args, **kwargs)


def function_spec(item: Any) -> Any:
    """How Python callers pass arguments, or None for a function that takes only flat inputs."""
    traces = traces_of(item)
    parameters = traces[0]._parameters if traces else Signature()
    if parameters is None:
        if is_concrete(item):
            return None
        kinds = {"args": Parameter.VAR_POSITIONAL, "kwargs": Parameter.VAR_KEYWORD}
        parameters = Signature([Parameter(name, kind) for name, kind in kinds.items()])
    fixed = None if is_concrete(item) else getattr(item, "input_signature", None)
    return structures.encode_parameters(parameters, fixed)


def flat_parameters(trace: Any) -> tuple[list[str], int]:
    """The name of each dense input, and how many of them may come by position."""
    is_loaded = trace._keywords and trace.function.definition is not None
    names = list(trace._keywords) if is_loaded else _input_names(trace)
    return names, len(names) if trace._positional is None else trace._positional


def _input_names(trace: Any) -> list[str]:
    """An input has its spec's name or else its parameter's, with a number if that is taken."""
    args, kwargs = trace.structured_input_signature
    every = (trace._parameters or Signature()).parameters.values()
    labels = [each.name for each in every if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    labels += [f"args_{number}" for number in range(len(args))]
    names: dict[str, None] = {}
    numbers: dict[str, Iterator[int]] = defaultdict(itertools.count)
    for label, value in [*zip(labels, args, strict=False), *sorted(kwargs.items())]:
        for stem in [part.name or label for part in components(value)]:
            choices = (f"{stem}_{number}" if number else stem for number in numbers[stem])
            names[next(name for name in choices if name not in names)] = None
    return list(names)


def _sole_trace(item: Any) -> Any:
    if is_concrete(item):
        return item
    has_signature = getattr(item, "input_signature", None) is not None
    return traces_of(item)[0] if tracking.is_function(item) and has_signature else None


def _named_outputs(outputs: Any) -> dict[str, Any]:
    if hasattr(outputs, "_asdict"):
        return outputs._asdict()
    if isinstance(outputs, Mapping):
        return dict(outputs)
    listed = outputs if isinstance(outputs, list | tuple) else [outputs]
    return {f"output_{number}": output for number, output in enumerate(listed)}


def _check(key: str, trace: Any) -> None:
    if any(spec.dtype is dtypes.resource for spec in trace._input_specs):
        raise ValueError(f"The signature {key!r} takes a variable, but may take only tensors")
    for name, output in _named_outputs(trace.structured_outputs).items():
        if not isinstance(name, str) or not isinstance(output, TypeSpec):
            raise ValueError(
                f"The signature {key!r} must return a tensor, a list of tensors or a dict of "
                f"tensors by name, but its output {name!r} is {output!r}"
            )


def _signature(key: str, item: Any) -> Any:
    """A function that takes dense tensors by keyword, and returns a dict."""
    if (trace := _sole_trace(item)) is None:
        raise ValueError(
            f"The signature {key!r} must be a concrete function or a tf.function with an "
            f"input_signature, but is {item!r:.80}"
        )
    _check(key, trace)
    names, _ = flat_parameters(trace)

    def signature_wrapper(**inputs: Any) -> dict[str, Any]:
        return _named_outputs(trace._call_flat([inputs[name] for name in names]))

    pairs = zip(names, trace._input_specs, strict=True)
    specs = {name: TensorSpec(spec.shape, spec.dtype, name) for name, spec in pairs}
    wrapper = function(signature_wrapper, autograph=False).get_concrete_function(**specs)
    wrapper.structured_input_signature = (), specs
    wrapper._keywords, wrapper._positional = sorted(names), int(len(names) == 1)
    wrapper._parameters = None
    if all(name.isidentifier() and not keyword.iskeyword(name) for name in names):
        wrapper._parameters = Signature(
            [Parameter(k, Parameter.KEYWORD_ONLY) for k in sorted(names)]
        )
    return wrapper


def _default_signature(children: Mapping[str, Any]) -> Any:
    """The one function that could be a signature, if there is exactly one."""
    if _OWN_DEFAULT in children:
        if is_concrete(chosen := children[_OWN_DEFAULT]):
            return chosen
        return next(iter(traces_of(chosen)), None)
    fit = []
    for trace in filter(None, map(_sole_trace, children.values())):
        with suppress(ValueError):
            _check(DEFAULT_KEY, trace)
            fit += [trace] if nest.flatten(trace.structured_outputs) else []
    return fit[0] if len(fit) == 1 else None


def signatures_of(root: Any, given: Any) -> Signatures:
    children = tracking.children(root, tracking.SAVED_MODEL, cache={})
    if given is None and (own := getattr(root, _OWN_DEFAULT, None)) is not None:
        # A Keras model makes it on demand, and for several arguments makes one that cannot run.
        with suppress(TypeError):
            children[_OWN_DEFAULT] = own if is_concrete(own) else own.get_concrete_function()
    loaded = children.get("signatures")
    if loaded is not None and not isinstance(loaded, Signatures):
        raise ValueError(
            "The attribute `signatures` is reserved for a SavedModel's own. Rename it, and pass "
            "signatures to tf.saved_model.save"
        )
    if given is None:
        given = loaded or _default_signature(children) or {}
    if not isinstance(given, Mapping):
        given = {DEFAULT_KEY: given}
    made = {key: _signature(key, item) for key, item in given.items()}
    return Signatures({key: lambda key=key: made[key] for key in made})


def state_functions(item: Any, state: Mapping[str, Any]) -> tuple[Any, Any]:
    """The concrete functions with which a loader saves and restores the object's own tensors."""
    names = sorted(state)
    specs = {name: TensorSpec(None, to_tensor(state[name]).dtype) for name in names}

    def save() -> dict[str, Any]:
        return dict(item._serialize_to_tensors())

    def restore(restored_tensors: Mapping[str, Any]) -> int:
        item._restore_from_tensors(restored_tensors)
        return 1

    def save_parts(checkpoint_key: Any) -> list[dict[str, Any]]:
        tensors = save()
        return [
            {"name": ops.Add(checkpoint_key, name), "slice_spec": "", "tensor": tensors[name]}
            for name in names
        ]

    def restore_parts(*restored_tensors: Any) -> int:
        return restore(dict(zip(names, restored_tensors, strict=True)))

    def traced(body: Any, *arguments: Any) -> Any:
        return function(body, autograph=False).get_concrete_function(*arguments)

    if item._saveable_name:
        key = TensorSpec([], dtypes.string)
        return traced(save_parts, key), traced(restore_parts, *specs.values())
    return traced(save), traced(restore, specs)
