"""Every op as a Python function: `ops.MatMul(a, b, transpose_a=True)`.

Inputs go by position or by their `tf.raw_ops` names, and attributes by keyword; None stands for an
attribute's default. The result is a tensor or a list, or a named tuple of them.
"""

from __future__ import annotations

import keyword
from collections import namedtuple
from collections.abc import Callable, Hashable
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
from numpy import ndarray

from tenfold.base.dtypes import DType
from tenfold.core import registry
from tenfold.core.attributes import REQUIRED
from tenfold.core.defaults import SCOPE, defaults
from tenfold.core.dispatch import apply, kernel_of, prepare
from tenfold.core.literals import is_sizes
from tenfold.core.registry import Op, argument_places
from tenfold.core.tensor import EagerTensor, to_tensor

# TensorFlow's Python functions call these arguments by other names than the ops do.
_AS_AXIS = ("dim", "reduction_indices", "split_dim", "squeeze_dims")
_RENAMED = {
    ("ReduceJoin", "reduction_indices"): "reduction_indices",
    ("Select", "t"): "x",
    ("Select", "e"): "y",
    ("SobolSample", "dim"): "dim",
    ("SparseSplit", "split_dim"): "split_dim",
    ("Where", "input"): "condition",
}


def spelled(op: Op, name: str) -> str:
    """What Python callers call an input or an attribute."""
    usual = "axis" if name in _AS_AXIS else f"{name}_" if keyword.iskeyword(name) else name
    return _RENAMED.get((op.name, name), usual)


# What an eager call works out from its attributes and its inputs' types: all the attributes, the
# kernel, the inputs' and outputs' dtypes, and the output arguments' places unless it is one tensor.
_Ready = tuple[dict[str, Any], Any, list[DType], list[DType], Any]

_MAX_READY = 4096
_ready: dict[Hashable, _Ready] = {}
# For the shapes too: the attributes, the code that the kernel would choose, and the output's dtype.
_direct: dict[Hashable, tuple[dict[str, Any], Any, DType] | None] = {}
_ABSENT: Any = object()
_SCALARS = frozenset((float, bool, str, bytes))
_INT32 = range(-(2**31), 2**31)
_UNKNOWN: Any = []
_value_of = attrgetter("_value")


def forget() -> None:
    _ready.clear()
    _direct.clear()


def _kind(value: Any) -> Any:
    """What decides the dtype of an input that is not a tensor. Unhashable if that is not simple."""
    kind = type(value)
    if kind in _SCALARS or (kind is int and value in _INT32):
        return kind
    if kind is list or kind is tuple:
        if is_sizes(value):
            return list, not value
        if type(value[0]) in (str, bytes) and {*map(type, value)} <= {str, bytes}:
            return list, str
    elif kind is np.ndarray:
        return kind, value.dtype, not value.size
    elif hasattr(kind, "_should_act_as_resource_variable"):
        return kind, value.dtype
    return _UNKNOWN


def function_of(op: Op) -> Callable[..., Any]:
    names = [spelled(op, arg.name) for arg in op.inputs]
    attr_names = {key: name for name in op.attrs for key in (name, spelled(op, name))}
    required = {key for key, name in attr_names.items() if op.attrs[name].fallback is REQUIRED}
    required -= {name for arg in op.inputs for name in (arg.type, arg.number)}
    results: Any = namedtuple(op.name, [arg.name for arg in op.outputs], rename=True)  # type: ignore[misc]
    arity, lists = len(names), [arg.is_list for arg in op.inputs]
    has_lists, is_single = any(lists), [arg.is_list for arg in op.outputs] == [False]

    def grouped(outputs: list[Any], places: list[Any]) -> Any:
        if len(places) > 1:
            return results(*[outputs[place] for place in places])
        return outputs[places[0]] if places else outputs[0] if outputs else None

    def in_full(inputs: Any, given: dict[str, Any], name: str | None, key: Hashable = None) -> Any:
        if unknown := given.keys() - attr_names.keys():
            raise TypeError(f"{op!r} has no argument {min(unknown)!r}")
        chosen = {attr_names[k]: v for k, v in given.items() if v is not None or k in required}
        attrs, tensors = prepare(op, inputs, chosen)
        outputs, places = apply(op, attrs, tensors, name), argument_places(op.outputs, attrs)
        if key is not None:
            if len(_ready) >= _MAX_READY:
                _ready.clear()
            types = op.input_types(attrs), op.output_types(attrs)
            _ready[key] = attrs, kernel_of(op, attrs), *types, None if is_single else places
        return grouped(outputs, places)

    def call(*inputs: Any, name: str | None = None, **given: Any) -> Any:
        if len(inputs) != arity:
            if len(inputs) > arity or not given.keys() >= {*names[len(inputs) :]}:
                raise TypeError(f"{op!r} needs each of its {arity} inputs once")
            inputs += tuple(map(given.pop, names[len(inputs) :]))
        if defaults.graph is not None:
            return in_full(inputs, given, name)

        tensors: Any = inputs
        parts: list[Any] = [op]
        if has_lists:
            rows = [list(x) if many else [x] for x, many in zip(inputs, lists, strict=True)]
            inputs = tuple(x if many else x[0] for x, many in zip(rows, lists, strict=True))
            tensors = list(chain.from_iterable(rows))
            parts += map(len, rows)
        converts = False
        for item in tensors:
            if type(item) is EagerTensor:
                parts.append(id(item.dtype))
            else:
                parts.append(_kind(item))
                converts = True
        key: tuple[Any, ...] = tuple(parts)
        if given:
            for label, value in given.items():
                kind = type(value)
                key += label, kind, tuple(value) if kind is list else value
        try:
            attrs, kernel, input_types, output_types, places = _ready[key]
        except (KeyError, TypeError) as missing:
            kernel, is_hashable = None, isinstance(missing, KeyError)
        if kernel is None:
            return in_full(inputs, given, name, key if is_hashable else None)

        if converts:
            tensors = list(map(to_tensor, tensors, input_types))
        values = kernel(*map(_value_of, tensors))
        if places is None:
            outputs = [EagerTensor(values[0], output_types[0])]
        else:
            outputs = list(map(EagerTensor, values, output_types))
        for recorder in defaults.recorders:
            recorder.record(op, attrs, list(tensors), outputs)
        return outputs[0] if places is None else grouped(outputs, places)

    is_simple = is_single and not has_lists and arity in (1, 2) and not (op.stateful or op.host)
    function = _directly(op, call) if is_simple else call
    function.__name__ = function.__qualname__ = op.name
    return function


def _directly(op: Op, general: Callable[..., Any]) -> Callable[..., Any]:
    """Most calls have one or two eager tensors, and at most flags. They take one lookup."""
    is_pair = len(op.inputs) == 2

    def call(
        x: Any = _ABSENT, y: Any = _ABSENT, /, *more: Any, name: Any = None, **given: Any
    ) -> Any:
        key: Any = None
        other = y if is_pair or y is not _ABSENT else x
        if type(x) is type(other) is EagerTensor and defaults.graph is SCOPE.asked is None:
            a, b = x._value, other._value
            if type(a) is type(b) is ndarray:
                key = op, x.dtype.as_datatype_enum, other.dtype.as_datatype_enum, a.shape, b.shape
                for flag in given.items():
                    key = (key, flag) if key and type(flag[1]) is bool else None
                if (found := _direct.get(key)) and not more and is_pair is (y is not _ABSENT):
                    attrs, code, dtype = found
                    if (values := code(a, b) if is_pair else code(a)) is not None:
                        output = EagerTensor(values[0], dtype)
                        for recorder in defaults.recorders:
                            recorder.record(op, attrs, [x, y] if is_pair else [x], [output])
                        return output
        inputs = (x, y, *more) if y is not _ABSENT else (x,) if x is not _ABSENT else ()
        output = general(*inputs, name=name, **given)
        if key and key not in _direct and len(inputs) == len(op.inputs):
            if len(_direct) >= _MAX_READY:
                _direct.clear()
            _direct[key] = _learn(op, inputs, given, output.dtype)
        return output

    return call


def _learn(op: Op, inputs: Any, flags: dict[str, Any], dtype: DType) -> Any:
    if not flags.keys() <= op.attrs.keys():
        return None
    attrs = prepare(op, inputs, flags)[0]
    code_for = getattr(kernel_of(op, attrs), "code_for", None)
    return (
        (attrs, code, dtype) if code_for and (code := code_for(*map(_value_of, inputs))) else None
    )


class _Ops:
    def __getattr__(self, name: str) -> Callable[..., Any]:
        if not name[:1].isupper() or (op := registry.find(name)) is None:
            raise AttributeError(f"Tenfold has no op {name!r}")
        return vars(self).setdefault(name, function_of(op))


ops = _Ops()
