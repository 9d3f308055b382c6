"""Graph functions that are called as Python functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from inspect import Signature
from typing import Any

from tenfold.base import errors, protos
from tenfold.core.defaults import defaults
from tenfold.core.functions import Function
from tenfold.core.graph import Graph
from tenfold.core.operation import SymbolicTensor
from tenfold.core.tensor import EagerTensor
from tenfold.frontend import nest
from tenfold.frontend.binding import Arguments, bind, show, show_arguments
from tenfold.frontend.routes import GraphCallable
from tenfold.frontend.specs import Mismatch, TensorSpec, TypeSpec, components, compose
from tenfold.runtime import eager
from tenfold.runtime.driver import Runner


class ConcreteFunction(GraphCallable):
    """One graph function. Its inputs and outputs are the components of two nests of specs.

    `make_runner` is called on first use. A call may follow `structured_input_signature`, through
    the Python function's `parameters` if they are known. Or it may give the flat inputs, by the
    names in `keywords` and, for the first `positional` of them (None: all), by position.
    """

    def __init__(
        self,
        name: str,
        make_runner: Callable[[], Runner],
        structured_input_signature: Arguments,
        structured_outputs: Any,
        *,
        parameters: Signature | None = None,
        keywords: Sequence[str] | None = None,
        positional: int | None = None,
    ) -> None:
        super().__init__()
        self.name = name
        self.structured_input_signature = structured_input_signature
        self.structured_outputs = structured_outputs
        self._make_runner = make_runner
        self._parameters = parameters
        self._keywords = keywords
        self._positional = positional

    @cached_property
    def runner(self) -> Runner:
        return self._make_runner()

    @cached_property
    def function(self) -> Function:
        return self.runner.function

    @cached_property
    def captured_inputs(self) -> list[Any]:
        """The tensors and handles that every call passes after the arguments."""
        values = self.runner.captures
        inputs = self.function.inputs[len(self.function.inputs) - len(values) :]
        return [EagerTensor(value, x.dtype) for value, x in zip(values, inputs, strict=True)]

    @property
    def variables(self) -> tuple[Any, ...]:
        """The variables that it captured."""
        from tenfold.core.tape import variables_behind

        return tuple(variables_behind(self.captured_inputs))

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def function_def(self) -> Any:
        from tenfold.core.function_defs import LibraryWriter

        writer = LibraryWriter(protos.FunctionDefLibrary())
        writer.add(self.function)
        return writer.library.function[-1]

    @cached_property
    def _input_specs(self) -> list[TensorSpec]:
        return components(self.structured_input_signature)

    @cached_property
    def _output_specs(self) -> list[TensorSpec]:
        return components(self.structured_outputs)

    @property
    def inputs(self) -> list[Any]:
        """The graph's tensors for the arguments, then for what the function captured."""
        return with_shapes(self.function.inputs, self._input_specs)

    @property
    def outputs(self) -> list[Any]:
        return with_shapes(self.function.outputs, self._output_specs)

    @property
    def graph(self) -> Graph:
        if (function := self.function).graph is not None:
            return function.graph
        parts: list[Any] = [*function.inputs, *function.outputs, *function.targets]
        return parts[0].graph if parts else Graph()

    @property
    def output_shapes(self) -> Any:
        return nest.map_leaves(lambda spec: spec and spec.shape, self.structured_outputs)

    @property
    def output_dtypes(self) -> Any:
        return nest.map_leaves(lambda spec: spec and spec.dtype, self.structured_outputs)

    def pretty_printed_signature(self, verbose: bool = True) -> str:
        takes = show_arguments(self.structured_input_signature)
        gives = show(self.structured_outputs)
        if verbose:  # Keras prints all but the first line.
            return f"{self.name}\n  takes {takes}\n  gives {gives}"
        return f"{self.name}{takes} -> {gives}"

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.pretty_printed_signature(verbose=False)}>"

    def _select(self, arguments: Arguments) -> tuple[ConcreteFunction, list[Any]]:
        problems = []
        for attempt in self._bind_structured, self._bind_flat:
            try:
                return self, attempt(arguments)
            except TypeError as problem:
                problems.append(problem)
        # TensorFlow notices a wrong name in Python, but a wrong dtype or shape only in its runtime.
        mismatch = next((p for p in problems if isinstance(p, Mismatch)), None)
        message = (
            f"{self.name}: {mismatch or problems[0]}. "
            f"It takes {show_arguments(self.structured_input_signature)}, "
            f"and was given {show_arguments(arguments)}."
        )
        raise TypeError(message) if mismatch is None else errors.InvalidArgumentError.of(message)

    def _bind_structured(self, arguments: Arguments) -> list[Any]:
        return bind(self.structured_input_signature, arguments, self._parameters, convert=True)

    def _bind_flat(self, arguments: Arguments) -> list[Any]:
        (args, kwargs), specs = arguments, self._input_specs
        names = self._keywords or [spec.name or f"#{n}" for n, spec in enumerate(specs)]
        allowed = len(specs) if self._positional is None else self._positional
        if len(args) > allowed or sorted(kwargs) != sorted(names[len(args) :]):
            raise TypeError(f"the flat inputs are {list(names)}")
        values = [*args, *(kwargs[name] for name in names[len(args) :])]
        inputs = []
        for name, spec, value in zip(names, specs, values, strict=False):
            inputs += bind(((), {name: spec}), ((), {name: value}), None, convert=True)
        return inputs

    @cached_property
    def _standalone(self) -> ConcreteFunction:
        """The same function with its variables as captures, if it can be had so."""
        from tenfold.frontend.detaching import detached

        if self.function.graph is not None or (runner := detached(self.runner)) is None:
            return self
        takes, gives = self.structured_input_signature, self.structured_outputs
        return ConcreteFunction(self.name, lambda: runner, takes, gives)

    def _call_flat(self, inputs: Sequence[Any]) -> Any:
        if defaults.graph is None:
            for tensor in inputs:
                if type(tensor) is not EagerTensor:
                    raise errors.InaccessibleTensorError(f"{tensor!r} is used outside its graph")
            if not defaults.recorders:
                return self._call_at_once(inputs)
        from tenfold.frontend.watched_calls import watched_call

        return watched_call(self, inputs)

    def _call_at_once(self, inputs: Sequence[Any]) -> Any:
        return self._pack(eager.call(self.runner, [tensor._value for tensor in inputs]))

    @cached_property
    def _pack(self) -> Callable[[list[Any]], Any]:
        """From the runner's results to what the caller gets."""
        structure, types = self.structured_outputs, [spec.dtype for spec in self._output_specs]
        if type(structure) is TensorSpec:
            only = structure.dtype
            return lambda arrays: EagerTensor(arrays[0], only)
        if isinstance(structure, TypeSpec):
            return lambda arrays: structure.join(map(EagerTensor, arrays, types))
        if type(structure) in (list, tuple) and all(type(x) is TensorSpec for x in structure):
            return lambda arrays: type(structure)(map(EagerTensor, arrays, types))
        if type(structure) is dict and all(type(x) is TensorSpec for x in structure.values()):
            keys = sorted(structure)
            if len(keys) == 1:  # the usual signature, whose call may take only microseconds
                (key,), (dtype,) = keys, types
                return lambda arrays: {key: EagerTensor(arrays[0], dtype)}
            return lambda arrays: dict(zip(keys, map(EagerTensor, arrays, types), strict=False))
        return lambda arrays: compose(structure, map(EagerTensor, arrays, types))


def with_shapes(tensors: Sequence[Any], specs: Sequence[TensorSpec]) -> list[Any]:
    for tensor, spec in zip(tensors, specs, strict=False):
        if isinstance(tensor, SymbolicTensor):
            tensor.hint_shape(spec.shape)
    return list(tensors)


class PolymorphicFunction(GraphCallable):
    """The traces of one Python function. A call goes to the first that takes its arguments."""

    def __init__(self, name: str, concrete_functions: Sequence[ConcreteFunction]) -> None:
        super().__init__()
        self.name = name
        self._concrete = list(concrete_functions)

    def __repr__(self) -> str:
        return f"<tf.function {self.name} with {len(self._concrete)} traces>"

    def _list_all_concrete_functions(self) -> list[ConcreteFunction]:
        """A function with an input signature is traced if it has not been."""
        if getattr(self, "input_signature", None) is not None and not self._concrete:
            self.get_concrete_function()
        return list(self._concrete)

    concrete_functions = property(_list_all_concrete_functions)

    def _trackable_children(self, save_type: str = "", **kwargs: Any) -> dict[str, Any]:
        return {f"trace_{n}": trace for n, trace in enumerate(self.concrete_functions)}

    def pretty_printed_concrete_signatures(self, verbose: bool = True) -> str:
        return "\n\n".join(f.pretty_printed_signature(verbose) for f in self._concrete)

    def get_concrete_function(self, /, *args: Any, **kwargs: Any) -> ConcreteFunction:
        if not args and not kwargs and len(self._concrete) == 1:
            return self._concrete[0]
        return self._select((args, kwargs))[0]

    def _select(self, arguments: Arguments) -> tuple[ConcreteFunction, list[Any]]:
        problems = {}
        for convert in False, True:
            for function in self._concrete:
                expected = function.structured_input_signature
                try:
                    return function, bind(expected, arguments, function._parameters, convert)
                except TypeError as problem:
                    problems[function] = f"\n  {show_arguments(expected)}: {problem}"
        options = "".join(problems.values()) or " nothing"
        raise ValueError(
            f"Could not find matching concrete function of {self.name} for "
            f"{show_arguments(arguments)}. It was saved for:{options}"
        )
