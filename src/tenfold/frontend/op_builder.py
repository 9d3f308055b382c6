"""Builds an op piece by piece. It then runs or joins a trace, and tapes see it either way."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self

import numpy as np

from tenfold.base import errors, protos
from tenfold.base.device_names import parse_device
from tenfold.base.dtypes import DType
from tenfold.core import registry
from tenfold.core.attributes import KINDS, Attr, Func, attribute
from tenfold.core.defaults import SCOPE, defaults
from tenfold.core.dispatch import Kernel, apply, kernel_of
from tenfold.core.functions import Function
from tenfold.core.operation import SymbolicTensor
from tenfold.core.registry import Arg, Op
from tenfold.core.tensor import EagerTensor, Tensor
from tenfold.frontend import tracing
from tenfold.frontend.autodiff.calls import recorded_call
from tenfold.frontend.specs import TensorSpec
from tenfold.runtime.contexts.context import Context, current_context, device_scope

_invalid = errors.InvalidArgumentError.of
_MAX_KERNELS = 4096
_kernels: dict[Hashable, tuple[Kernel, list[DType]] | None] = {}


class Trace:
    """A function that is being built. Unlike `tf.function`, it captures nothing."""

    def __init__(self, name: str) -> None:
        self.graph = tracing.FuncGraph(name)

    def add_parameter(self, dtype: DType, shape: Any = None) -> SymbolicTensor:
        self.require_own([])
        return self.graph.argument(TensorSpec(shape, dtype))

    def require_own(self, tensors: Sequence[Tensor]) -> None:
        if self.graph.finalized:
            raise errors.FailedPreconditionError.of(f"The trace {self.graph.name} has ended")
        for tensor in tensors:
            if not isinstance(tensor, SymbolicTensor) or tensor.graph is not self.graph:
                raise _invalid(f"The trace {self.graph.name} cannot capture {tensor!r:.200}")

    def finalize(self, outputs: Sequence[Tensor]) -> Function:
        """Ends the trace. The function has its name, and can be added to a library."""
        self.require_own(outputs)
        self.graph.close(outputs)
        self.graph.finalize()
        function = self.graph.function()
        function.name = self.graph.name
        return function


class OpBuilder:
    """An op, or a function in the context's library. Of two values for an attribute, the first
    stays. With a `trace` it joins that; otherwise it goes where the thread's other ops do.
    """

    def __init__(
        self,
        type: str,
        context: Context | None = None,
        *,
        trace: Trace | None = None,
        name: str | None = None,
    ) -> None:
        self.context, self.trace, self.name = context or current_context(), trace, name
        self.reset(type)

    def reset(self, type: str, device: str = "") -> None:
        """Starts again, as another op."""
        op = None if type in self.context.functions else registry.find(type)
        if op is None and type not in self.context.functions:
            raise errors.NotFoundError.of(f"There is no op or function {type!r:.200}")
        self.type, self.op = type, op
        self.attrs: dict[str, Any] = {}
        self.inputs: list[Any] = []
        self._coming = list(op.inputs) if op else []  # while inputs can be told apart
        self.set_device(device)

    def set_device(self, device: str) -> Self:
        """An empty name leaves it to the thread's scope, and to the inputs."""
        self.device = device and parse_device(device).to_string()
        return self

    def add_input(self, tensor: Tensor) -> Self:
        """One more input. The items of a list may come so too, but then imply no attributes."""
        self._append([tensor])
        if self._coming and self._coming[0].is_list:
            self._coming = []
        elif self._coming and isinstance(attr := self._coming.pop(0).type, str):
            self.attrs.setdefault(attr, tensor.dtype.base_dtype)
        return self

    def add_input_list(self, tensors: Sequence[Tensor]) -> Self:
        if self._coming and not self._coming[0].is_list:
            raise _invalid(f"The input {self._coming[0].name} of {self.type} is not a list")
        self._append(tensors)
        if not self._coming:
            return self
        arg, types = self._coming.pop(0), tuple(tensor.dtype.base_dtype for tensor in tensors)
        if arg.number:
            self.attrs.setdefault(arg.number, len(types))
        if isinstance(arg.type, str) and (types or arg.is_mixed):
            self.attrs.setdefault(arg.type, types if arg.is_mixed else types[0])
        return self

    def _append(self, tensors: Sequence[Tensor]) -> None:
        for tensor in tensors:
            if not isinstance(tensor, Tensor):
                raise _invalid(f"The inputs of {self.type} must be tensors, not {tensor!r:.200}")
        if self.trace is not None:
            self.trace.require_own(tensors)
        self.inputs += tensors

    def declared(self, name: str) -> Attr:
        """The attribute's kind, and whether it is a list."""
        if self.op is None or name not in self.op.attrs:
            raise _invalid(f"{self.type} has no attribute {name!r}")
        return self.op.attrs[name]

    def set_attr(self, name: str, value: Any) -> Self:
        """Takes a Python value or an `AttrValue`. One that the op lacks is kept, to no effect."""
        if name in self.attrs:
            return self
        if self.op is not None and name in self.op.attrs:
            attr = self.op.attrs[name]
            try:
                if isinstance(value, protos.AttrValue):
                    value = attr.decode(value)
                value = attr.accept(np.asarray(value) if type(value) is EagerTensor else value)
            except (TypeError, ValueError) as problem:
                raise _invalid(f"The attribute {name} of {self.type}: {problem}") from None
        self.attrs[name] = value
        return self

    def add_attrs(self, attrs: Mapping[str, Any]) -> Self:
        """Forwards the `attrs` of another builder, or of an `OpCall`."""
        for name, value in attrs.items():
            if value is not None:
                self.set_attr(name, value)
        return self

    def attrs_proto(self) -> Any:
        """The attributes that have been set, as a `NameAttrList`."""
        return attrs_proto(self.type, self.op, self.attrs)

    def input_length(self, name: str) -> int:
        """How many tensors the input argument of this name takes."""
        return self._length(self.op.inputs if self.op else [], name)

    def output_length(self, name: str) -> int:
        return self._length(self.op.outputs if self.op else [], name)

    def _length(self, arguments: Sequence[Arg], name: str) -> int:
        if (arg := next((each for each in arguments if each.name == name), None)) is None:
            raise _invalid(f"{self.type} has no argument {name!r}")
        if not arg.is_list:
            return 1
        if (counter := arg.number or str(arg.type)) not in self.attrs:
            raise _invalid(f"The length of {name} needs the attribute {counter} of {self.type}")
        return self.attrs[counter] if arg.number else len(self.attrs[counter])

    def execute(self, max_outputs: int | None = None) -> list[Any]:
        """The outputs. Whatever happens, the inputs are cleared and the attributes stay."""
        plain = self.plain_kernel()
        inputs, self.inputs = self.inputs, []
        self._coming = list(self.op.inputs) if self.op else []
        if plain is not None and (max_outputs is None or len(plain[1]) <= max_outputs):
            return list(map(EagerTensor, plain[0](*[x._value for x in inputs]), plain[1]))
        if not self.device and self.trace is None and self.context is current_context():
            return self._execute(inputs, max_outputs)
        with ExitStack() as stack:
            if self.context is not current_context():
                stack.enter_context(self.context.scope())
            if self.trace is not None:
                self.trace.require_own([])
                stack.enter_context(self.trace.graph.as_default())
            if self.device:
                stack.enter_context(device_scope(self.device))
            return self._execute(inputs, max_outputs)

    def plain_kernel(self) -> tuple[Kernel, list[DType]] | None:
        """The kernel and the outputs' dtypes, if the op needs nothing of a context or a scope."""
        if self.op is None or self.device or self.trace or not self.context.is_usual:
            return None
        if defaults.graph is not None or defaults.recorders or SCOPE.asked is not None:
            return None
        key: tuple[Any, ...] = (self.op, *self.attrs.items())
        for tensor in self.inputs:
            if type(tensor) is not EagerTensor or getattr(tensor._value, "home", None):
                return None
            key += (id(tensor.dtype),)
        try:
            return _kernels[key]
        except TypeError:  # an attribute is a tensor or a message
            return None
        except KeyError:
            if len(_kernels) >= _MAX_KERNELS:
                _kernels.clear()
            return _kernels.setdefault(key, self._find_kernel(self.op))

    def _find_kernel(self, op: Op) -> tuple[Kernel, list[DType]] | None:
        has_own_state = op.stateful and not op.name.endswith("VariableOp")
        if has_own_state or op.function_attrs or op.is_plugin or "context" in op.keywords:
            return None
        try:
            attrs = op.complete(self.attrs)
            self._check(self.inputs, op.input_types(attrs), 0, None)
        except (ValueError, errors.InvalidArgumentError):
            return None  # `execute` reports it
        return kernel_of(op, attrs), op.output_types(attrs)

    def _execute(self, inputs: list[Any], max_outputs: int | None) -> list[Any]:
        if (op := self.op) is None:
            runner = self.context.functions.runner(self.attrs_proto() if self.attrs else self.type)
            function = runner.function
            takes = [tensor.dtype for tensor in function.inputs]
            self._check(inputs, takes, len(function.outputs), max_outputs)
            if defaults.graph is not None:
                return tracing.call(function, inputs, self.name)
            return recorded_call(runner, inputs, [])[: len(function.outputs)]
        try:
            attrs = op.complete(self._with_functions(op))
            count = len(op.output_types(attrs))
            self._check(inputs, op.input_types(attrs), count, max_outputs)
            return apply(op, attrs, inputs, self.name)[:count]
        except ValueError as problem:
            raise _invalid(f"{self.type}: {problem}") from None

    def _check(
        self, inputs: list[Any], takes: Sequence[DType], count: int, max_outputs: int | None
    ) -> None:
        if len(inputs) != len(takes):
            raise _invalid(f"{self.type} takes {len(takes)} inputs, but has {len(inputs)}")
        for number, (tensor, dtype) in enumerate(zip(inputs, takes, strict=True)):
            if (found := tensor.dtype.base_dtype) is not dtype.base_dtype:
                raise _invalid(f"Input #{number} of {self.type} is {found.name}, not {dtype.name}")
            if defaults.graph is None and type(tensor) is not EagerTensor:
                raise _invalid(f"Input #{number} of {self.type} is traced, and has no value")
        if max_outputs is not None and count > max_outputs:
            raise _invalid(f"{self.type} has {count} outputs, but there is room for {max_outputs}")

    def _with_functions(self, op: Op) -> dict[str, Any]:
        attrs = dict(self.attrs)
        for name in attrs.keys() & op.function_attrs:
            value, is_list = attrs[name], op.attrs[name].is_list
            attrs[name] = tuple(map(self._function, value)) if is_list else self._function(value)
        return attrs

    def _function(self, value: Any) -> Function:
        """A function attribute may be a concrete function, or name one in the library."""
        if isinstance(function := getattr(value, "function", value), Function):
            return function
        return self.context.functions.runner(value).function


def attrs_proto(type: str, op: Op | None, attrs: Mapping[str, Any]) -> Any:
    """A `NameAttrList` for the attributes of a builder, or of an `OpCall`."""
    encoded = {}
    for name, value in attrs.items():
        if isinstance(value, protos.AttrValue):
            encoded[name] = value
        elif op is None or name not in op.attrs:
            guessed = attribute(value.decode() if isinstance(value, bytes) else value)
            encoded[name] = guessed.encode(guessed.fallback)
        elif value is not None:
            attr = op.attrs[name]
            if attr.kind is KINDS[Func]:
                value = list(map(_named, value)) if attr.is_list else _named(value)
            encoded[name] = attr.encode(value)
    return protos.NameAttrList(name=type, attr=encoded)


def _named(function: Any) -> Any:
    return protos.NameAttrList(name=function) if isinstance(function, str) else function
