"""Graph functions that are called as Python functions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from inspect import Signature
from typing import Any

from numpy import ndarray

from tenfold.base import dtypes, errors, protos
from tenfold.core.defaults import defaults
from tenfold.core.functions import Function
from tenfold.core.graph import Graph
from tenfold.core.operation import SymbolicTensor
from tenfold.core.tensor import EagerTensor
from tenfold.frontend import nest
from tenfold.frontend.binding import Arguments, bind, show, show_arguments
from tenfold.frontend.bound import add_bound_node
from tenfold.frontend.specs import Mismatch, TensorSpec, TypeSpec
from tenfold.runtime import eager
from tenfold.runtime.driver import Runner
from tenfold.runtime.inlining import confinements_of
from tenfold.runtime.stage import Shortcut

_MAX_ROUTES = 1024
_MAX_KEY = 256  # items, past which nested arguments take the long way
_FLAGS = frozenset({bool, int, str, type(None)})  # Python values that select a route
_UNSEEN: Any = object()


class Route:
    """The function that a call goes to, and where among the call's arrays its inputs are."""

    def __init__(self, function: ConcreteFunction, places: list[int]) -> None:
        self.function, self.places, self.pack = function, places, function._pack
        self.shortcut: Shortcut | None = None

    def run(self, arrays: list[Any]) -> list[Any]:
        runner = self.function.runner
        arguments = [arrays[place] for place in self.places]
        if eager.is_routed(()) or runner.has_foreign_captures:
            return eager.call(runner, arguments)
        results = runner(*arguments)
        self.shortcut = runner.shortcut(arrays, self.places)
        return results


def components(structure: Any) -> list[TensorSpec]:
    specs = [leaf for leaf in nest.flatten(structure) if isinstance(leaf, TypeSpec)]
    return [component for spec in specs for component in spec.components()]


def _describe(values: Iterable[Any], key: list[Any], arrays: list[Any]) -> bool:
    """Adds to a route's key and to its arrays. False if a value is not plain enough for one."""
    for value in values:
        if (kind := type(value)) is EagerTensor and value.dtype.is_numpy_compatible:
            if type(array := value._value) is not ndarray and hasattr(array, "home"):
                return False
        elif kind is ndarray and value.dtype.kind in "biufc":
            array = value.copy()  # a result or a variable may keep it
        elif kind in _FLAGS:
            key += kind, value
            continue
        elif kind in (tuple, list, dict) and len(key) + len(value) < _MAX_KEY:
            key += kind, tuple(value) if kind is dict else len(value)
            if not _describe(value.values() if kind is dict else value, key, arrays):
                return False
            continue
        elif (own := getattr(value, "_route_key", None)) is not None:  # such as an iterator
            key.append(own)
            arrays.append(value._handle._value)
            continue
        else:
            return False
        arrays.append(array)
        key += array.dtype, array.shape
    return True


def _filled(value: Any, arrays: list[Any], tensors: list[Any]) -> Any:
    """What `_describe` has walked, with a new tensor for each array. They join `tensors`."""
    if type(value) is dict:
        return {key: _filled(item, arrays, tensors) for key, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)([_filled(item, arrays, tensors) for item in value])
    if hasattr(value, "_route_key"):
        tensors.append(value._handle)
    elif type(value) not in _FLAGS:
        array = arrays[len(tensors)]
        tensors.append(value := EagerTensor(array, dtypes.from_numpy(array.dtype)))
    return value


class GraphCallable:
    """Checks the arguments of a call once for each set of names, dtypes and shapes."""

    recipe: Callable[[], GraphCallable] | None = None  # finds it in a copy of its loaded model

    def __reduce__(self) -> tuple[Any, ...]:
        if self.recipe is None:
            raise TypeError("a traced function cannot be pickled: save it, and pickle what loads")
        return operator.call, (self.recipe,)

    def __init__(self) -> None:
        self._routes: dict[Hashable, Route | None] = {}

    def _select(self, arguments: Arguments) -> tuple[ConcreteFunction, list[Any]]:
        """The function for these arguments, and its flat inputs."""
        raise NotImplementedError

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if defaults.graph or defaults.recorders or defaults.mode:
            return self._call_checked((args, kwargs))
        if len(kwargs) == 1 and not args:  # the usual signature, whose call may take microseconds
            for name, value in kwargs.items():
                if type(value) is EagerTensor and type(array := value._value) is ndarray:
                    route = self._routes.get((name, array.dtype, array.shape))
                    if route and route.shortcut and (results := route.shortcut(array)) is not None:
                        return route.pack(results)
        key: list[Any] = [*kwargs]
        arrays: list[Any] = []
        if not _describe((*args, *kwargs.values()), key, arrays):
            return self._call_checked((args, kwargs))
        if (route := self._routes.get(tuple(key), _UNSEEN)) is _UNSEEN:
            return self._first_call(tuple(key), (args, kwargs), arrays)
        if route is None:
            return self._call_checked((args, kwargs))
        if route.shortcut is None or (results := route.shortcut(*arrays)) is None:
            results = route.run(arrays)
        return route.pack(results)

    def _first_call(self, key: Hashable, arguments: Arguments, arrays: list[Any]) -> Any:
        if (route := self._learn_route(key, arguments, arrays)) is None:
            return self._call_checked(arguments)
        return route.pack(route.run(arrays))

    def _learn_route(self, key: Hashable, arguments: Arguments, arrays: list[Any]) -> Route | None:
        """None if the arrays cannot be handed on as they are."""
        route = None
        try:
            tensors: list[Any] = []
            function, inputs = self._select(_filled(arguments, arrays, tensors))
        except (TypeError, ValueError, errors.InvalidArgumentError):
            pass  # they may still fit once they are converted
        else:
            places = {id(tensor): place for place, tensor in enumerate(tensors)}
            native = all(array.dtype.isnative for array in arrays if type(array) is ndarray)
            if native and all(id(tensor) in places for tensor in inputs):
                route = Route(function, [places[id(tensor)] for tensor in inputs])
        if len(self._routes) >= _MAX_ROUTES:
            self._routes.clear()
        self._routes[key] = route
        return route

    def _call_checked(self, arguments: Arguments) -> Any:
        function, inputs = self._select(arguments)
        if len(inputs) != len(function._input_specs):
            raise TypeError("a function is called with values, not with specs")
        return function._call_flat(inputs)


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
        return _with_shapes(self.function.inputs, self._input_specs)

    @property
    def outputs(self) -> list[Any]:
        return _with_shapes(self.function.outputs, self._output_specs)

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

    def _allow_constants(self, inputs: Sequence[Any]) -> None:
        """A path that is fixed while a graph is built is passed in too, though no run feeds it."""
        if strings := [tensor for tensor in inputs if tensor.dtype is dtypes.string]:
            from tenfold.core.inference import static_value

            values = [x._value if type(x) is EagerTensor else static_value(x) for x in strings]
            if known := [value for value in values if value is not None]:
                for confinement in confinements_of([self.function]):
                    confinement.allow(known)

    def _call_flat(self, inputs: Sequence[Any]) -> Any:
        if defaults.graph is not None:
            self._allow_constants(inputs)
        # A function that was cut out of a graph finds its variables in its own runner's resources.
        is_whole = self.function.graph is not None
        is_watched = defaults.recorders or (defaults.graph and defaults.graph.building_function)
        if is_watched and not is_whole and self._standalone is not self:
            return self._standalone._call_flat(inputs)
        if (graph := defaults.graph) is not None and is_whole:
            from tenfold.frontend.tracing import call

            outputs = call(self.function, [*inputs, *self.captured_inputs])
            return self._assemble(_with_shapes(outputs, self._output_specs))
        if graph is not None:
            runner, specs = self.runner, self._output_specs
            types = [tensor.dtype.base_dtype for tensor in runner.function.outputs]
            outputs = add_bound_node(graph, "FunctionCall", runner.on_values, inputs, types)
            return self._assemble(_with_shapes(outputs, specs))
        for tensor in inputs:
            if type(tensor) is not EagerTensor:
                raise errors.InaccessibleTensorError(f"{tensor!r} is used outside its graph")
        if defaults.recorders and is_whole:
            from tenfold.frontend.autodiff.calls import recorded_call

            return self._assemble(recorded_call(self.runner, inputs, self.captured_inputs))
        return self._pack(eager.call(self.runner, [tensor._value for tensor in inputs]))

    def _assemble(self, tensors: Any) -> Any:
        remaining = iter(tensors)
        return nest.map_leaves(
            lambda leaf: leaf.join(remaining) if isinstance(leaf, TypeSpec) else leaf,
            self.structured_outputs,
        )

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
        return lambda arrays: self._assemble(map(EagerTensor, arrays, types))


def _with_shapes(tensors: Sequence[Any], specs: Sequence[TensorSpec]) -> list[Any]:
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
