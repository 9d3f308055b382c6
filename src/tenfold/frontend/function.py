"""`tf.function`: a Python function, and the graphs that it has been traced into."""

from __future__ import annotations

import copy
import functools
import inspect
import threading
import types
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from tenfold.base.forking import renewed
from tenfold.core.defaults import defaults
from tenfold.core.operation import SymbolicTensor
from tenfold.core.resources import Resources
from tenfold.core.tensor import Tensor, to_tensor
from tenfold.frontend import autograph, nest
from tenfold.frontend.binding import Arguments, show_arguments
from tenfold.frontend.concrete import ConcreteFunction, PolymorphicFunction
from tenfold.frontend.specs import TensorSpec, TypeSpec, composite_spec
from tenfold.frontend.tracebacks import users_frames_only
from tenfold.frontend.tracing import FuncGraph, Traced, trace
from tenfold.runtime.driver import Runner
from tenfold.runtime.eager import RESOURCES

_functions: weakref.WeakSet[Function] = weakref.WeakSet()


class TracedFunction(ConcreteFunction):
    """One trace of a Python function."""

    def __init__(
        self, traced: Traced, takes: Arguments, parameters: inspect.Signature, jit_compile: bool
    ) -> None:
        function, captures = traced.function, traced.captures

        def make_runner() -> Runner:
            values = [tensor._value for tensor in captures]
            runner = Runner(function, Resources(RESOURCES), values)
            if jit_compile:
                from tenfold.runtime.contexts.context import current_context

                runner.plan.compiles_at_once = current_context().jit_compile_rewrite
            return runner

        keywords = [tensor.op.name for tensor in traced.graph.inputs]
        gives = traced.structured_outputs
        super().__init__(
            function.name, make_runner, takes, gives, parameters=parameters, keywords=keywords
        )
        self.function, self.captured_inputs, self.mode = function, captures, defaults.mode


class TraceType:
    """What an argument's `__tf_tracing_type__` gives. Calls whose types are equal share a trace."""

    def placeholder_value(self, placeholder_context: Any) -> Any:
        """What the function gets for that argument while it is traced."""
        raise NotImplementedError


class _Call:
    """The arguments of a call, taken apart into tensors and all else."""

    def __init__(self, bound: inspect.BoundArguments) -> None:
        self.tensors: list[Any] = []
        self.specs: list[TypeSpec] = []
        self.is_concrete = True  # no spec stands in for a value
        self._key: list[Any] = [defaults.mode]
        for name, value in bound.arguments.items():
            bound.arguments[name] = taken = self._take(value)
            if type(taken) is TensorSpec and taken.name is None:
                taken.name = name
        self.takes: Arguments = bound.args, bound.kwargs
        self.family: Hashable = tuple(self._key)  # calls that differ only in shapes share it
        self.shapes = tuple(spec.shape for spec in self.specs)

    def _take(self, value: Any) -> Any:
        if not nest.is_nested(value):
            return self._take_leaf(value)
        items = nest.children(value)
        self._key += type(value), frozenset(value) if isinstance(value, Mapping) else len(items)
        return nest.rebuilt(value, [self._take(item) for item in items])

    def _take_leaf(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic) and not isinstance(value, str):
            value = to_tensor(value)
        spec: TypeSpec | None
        if isinstance(value, Tensor):
            spec = TensorSpec.from_tensor(value)
            self.tensors.append(value)
        elif isinstance(value, TypeSpec):
            spec, self.is_concrete = copy.copy(value), False
        elif (spec := composite_spec(value)) is not None:
            self.tensors += spec.split(value, False)
        elif hasattr(type(value), "__tf_tracing_type__"):
            self._key.append(kind := value.__tf_tracing_type__(None))
            if not isinstance(kind, TraceType) or hasattr(kind, "to_tensors"):
                raise NotImplementedError(
                    f"the trace type of {type(value).__name__} has tensors: use an ExtensionType"
                )
            return kind.placeholder_value(None)
        else:
            self._key.append(_identity(value))
            return value
        self.specs.append(spec)
        self._key.append(spec.family())
        return spec


def _identity(value: Any) -> object:
    """What a trace is specialized on. The trace keeps the value, so its id stays its own."""
    if isinstance(value, float):
        return float, repr(value)
    try:
        hash(value)
    except TypeError:
        return id(value)
    return id(value) if hasattr(value, "__tf_tensor__") else (type(value), value)


def _covers(general: Sequence[Any], specific: Sequence[Any]) -> bool:
    return all(b.is_subtype_of(a) for a, b in zip(general, specific, strict=True))


def _parameters(python_function: Callable[..., Any]) -> inspect.Signature:
    if isinstance(python_function, Function):
        return python_function._parameters
    # A decorator's wrapper may take other arguments than what it wraps, unless it takes any.
    try:
        own = inspect.signature(python_function, follow_wrapped=False)
    except ValueError:
        return inspect.signature(lambda *args, **kwargs: None)
    kinds = [parameter.kind for parameter in own.parameters.values()]
    takes_any = kinds == [inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD]
    is_ours = getattr(python_function, "__globals__", {}).get("__name__", "").startswith("tenfold.")
    return inspect.signature(python_function) if takes_any and is_ours else own


class Function(PolymorphicFunction):
    """Traces `python_function` once for each kind of arguments, and then runs its graph."""

    runs_eagerly = False

    def __init__(
        self,
        python_function: Callable[..., Any],
        input_signature: Sequence[Any] | None = None,
        autograph: bool = True,
        jit_compile: bool | None = None,
        reduce_retracing: bool = False,
    ) -> None:
        if not callable(python_function):
            raise TypeError(f"tf.function takes a callable, not {python_function!r:.80}")
        if input_signature is not None and not (
            isinstance(input_signature, list | tuple)
            and all(isinstance(leaf, TypeSpec) for leaf in nest.flatten(input_signature))
        ):
            raise TypeError(f"input_signature must be a list of specs, not {input_signature!r:.80}")
        super().__init__(getattr(python_function, "__name__", "function"), [])
        functools.update_wrapper(self, python_function, updated=())
        self.input_signature = None if input_signature is None else tuple(input_signature)
        self._python_function = python_function
        self._options = autograph, jit_compile, reduce_retracing
        self._parameters = _parameters(python_function)
        self._instance: Callable[[], Any] | None = None  # of which this is a method
        self._methods: dict[int, Function] = {}
        self._traces: dict[Hashable, dict[Any, ConcreteFunction]] = {}
        self._declared: dict[Hashable, ConcreteFunction] = {}  # by the strategy's mode
        self._tracing_count = 0
        self._lock = renewed(threading.RLock())
        _functions.add(self)

    @staticmethod
    def run_eagerly(enabled: bool) -> None:
        Function.runs_eagerly = enabled
        for function in list(_functions):
            function._routes.clear()

    @property
    def python_function(self) -> Callable[..., Any]:
        if self._instance is None:
            return self._python_function
        return types.MethodType(self._python_function, self._instance())

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self.python_function, self.input_signature, *self._options)

    def __get__(self, instance: Any, owner: type | None = None) -> Function:
        """Each instance has traces of its own, which go when it does."""
        if instance is None or self._instance is not None:
            return self
        if (method := self._methods.get(key := id(instance))) is None:
            method = Function(self._python_function, self.input_signature, *self._options)
            method._parameters = _parameters(types.MethodType(self._python_function, instance))
            methods = self._methods
            method._instance = weakref.ref(instance, lambda _: methods.pop(key, None))
            method = methods.setdefault(key, method)
        # In `Model().step(x)` nothing else refers to the instance.
        bound = object.__new__(_Method)
        bound.__dict__, bound.__self__ = method.__dict__, instance
        return bound

    def experimental_get_tracing_count(self) -> int:
        """How often the Python function has been traced."""
        return self._tracing_count

    @users_frames_only
    def get_concrete_function(self, /, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """The trace for these arguments, of which tensors may be given as specs."""
        if self.input_signature is not None and not args and not kwargs:
            return self._declared_trace()
        return self._select((args, kwargs), exactly=True)[0]

    @users_frames_only
    def _call_checked(self, arguments: Arguments) -> Any:
        if self.runs_eagerly:
            return self.python_function(*arguments[0], **arguments[1])
        return super()._call_checked(arguments)

    @users_frames_only
    def _first_call(self, key: Hashable, arguments: Arguments, arrays: list[Any]) -> Any:
        # The long way traces, and reports what goes wrong in that.
        results = self._call_checked(arguments)
        if not self.runs_eagerly:
            self._learn_route(key, arguments, arrays)
        return results

    def _bind(self, arguments: Arguments) -> _Call:
        try:
            bound = self._parameters.bind(*arguments[0], **arguments[1])
        except TypeError as problem:
            raise TypeError(f"{self.name}{self._parameters}: {problem}") from None
        bound.apply_defaults()
        return _Call(bound)

    def _declared_trace(self) -> ConcreteFunction:
        if (mode := defaults.mode) not in self._declared:
            call = self._bind((self.input_signature or (), {}))
            self._declared[mode] = self._trace_for(call, True)
        return self._declared[mode]

    def _select(
        self, arguments: Arguments, exactly: bool = False
    ) -> tuple[ConcreteFunction, list[Any]]:
        if self.input_signature is None:
            call = self._bind(arguments)
            function = self._traces.get(call.family, {}).get(call.shapes)
            return function or self._trace_for(call, exactly), call.tensors
        function = self._declared_trace()
        try:
            return function, function._bind_structured(arguments)
        except TypeError as problem:
            raise TypeError(
                f"The arguments of {self.name} do not fit its input_signature: {problem}. "
                f"It takes {show_arguments(function.structured_input_signature)}."
            ) from None

    def _trace_for(self, call: _Call, exactly: bool) -> ConcreteFunction:
        with self._lock:
            family = self._traces.setdefault(call.family, {})
            best = call.shapes if call.shapes in family else None
            for shapes in () if exactly else family:
                if _covers(shapes, call.shapes) and (best is None or _covers(best, shapes)):
                    best = shapes
            if best is not None:
                return family[best]
            _, jit_compile, reduce_retracing = self._options
            for shapes in family if reduce_retracing and not exactly else ():
                for spec, shape in zip(call.specs, shapes, strict=True):
                    spec.shape = spec.shape.most_specific_compatible_shape(shape)
            traced = self._trace(call)
            function = TracedFunction(traced, call.takes, self._parameters, bool(jit_compile))
            # A trace that uses tensors of the graph around it is of no use in any other.
            if not any(isinstance(tensor, SymbolicTensor) for tensor in traced.captures):
                family[tuple(spec.shape for spec in call.specs)] = function
                self._concrete.append(function)
            return function

    def _trace(self, call: _Call) -> Traced:
        """A first trace that makes variables is followed by one that must find them made."""

        def body(*args: Any, **kwargs: Any) -> Any:
            with autograph.converting(self._options[0]):
                return autograph.converted(self.python_function)(*args, **kwargs)

        while True:
            graph = FuncGraph(self.name)
            graph.may_create_variables = not self._tracing_count
            graph.examples = list(call.tensors) if call.is_concrete else []
            traced = trace(body, *call.takes, graph=graph)
            self._tracing_count += 1
            if not graph.created_variables:
                return traced


class _Method(Function):
    """A view of an instance's function that keeps the instance alive."""

    __slots__ = ("__self__",)
    __self__: Any

    @property
    def __signature__(self) -> inspect.Signature:
        return self._parameters

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Method) and vars(other) is vars(self)

    def __hash__(self) -> int:
        return id(vars(self))


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_implements: Any = None,
    experimental_autograph_options: Any = None,
    experimental_attributes: Any = None,
    experimental_relax_shapes: bool | None = None,
    experimental_compile: bool | None = None,
    experimental_follow_type_hints: bool | None = None,
) -> Any:
    """Makes a Python function run as a compiled graph. It is also a decorator."""
    jit_compile = experimental_compile if jit_compile is None else jit_compile
    relaxes = bool(reduce_retracing or experimental_relax_shapes)

    def decorate(python_function: Callable[..., Any]) -> Function:
        return Function(python_function, input_signature, autograph, jit_compile, relaxes)

    return decorate if func is None else decorate(func)
