"""The quick way to call a graph function: arguments like those of an earlier call go unchecked."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from tenfold.base import dtypes, errors
from tenfold.core.defaults import defaults
from tenfold.core.tensor import EagerTensor
from tenfold.frontend.binding import Arguments
from tenfold.runtime import eager
from tenfold.runtime.stage import Shortcut

if TYPE_CHECKING:
    from tenfold.frontend.concrete import ConcreteFunction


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
