"""`Session`: each choice of feeds and fetches cuts a function out of a graph."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.core.defaults import defaults
from tenfold.core.functions import Function
from tenfold.core.graph import Graph, get_default_graph
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.core.resources import Resources
from tenfold.core.tensor import EagerTensor, to_tensor
from tenfold.runtime.driver import Runner
from tenfold.runtime.plan import Plan
from tenfold.runtime.session_values import joined, parts

_QUICKLY_COPIED = 2048  # bytes
_LEAVES = frozenset({str, SymbolicTensor, Operation})


def leaves_of(nest: Any) -> list[Any]:
    """The items of nested lists, tuples and mappings, in the order that they are written."""
    if isinstance(nest, Mapping):
        nest = list(nest.values())
    if not isinstance(nest, list | tuple):
        return [nest]
    return [leaf for item in nest for leaf in leaves_of(item)]


def nested_like(nest: Any, leaves: Iterator[Any]) -> Any:
    """`nest` with `leaves` in place of its own."""
    kind: Any = type(nest)
    if isinstance(nest, Mapping):
        pairs = [(key, nested_like(item, leaves)) for key, item in nest.items()]
        return (
            kind(nest.default_factory, pairs) if hasattr(nest, "default_factory") else kind(pairs)
        )
    if not isinstance(nest, list | tuple):
        return next(leaves)
    items = [nested_like(item, leaves) for item in nest]
    return kind(*items) if hasattr(nest, "_fields") else kind(items)


def may_keep_feeds(plan: Plan) -> bool:
    """Only a run that changes state can hold on to a feed, which the caller may then change."""
    return any(
        step.op.function_attrs or (step.op.stateful and step.op.name != "ReadVariableOp")
        for step in plan.steps
    )


def lent(array: np.ndarray) -> np.ndarray:
    """A caller's array, in a form that no kernel takes for weights that will stay as they are."""
    if array.nbytes <= _QUICKLY_COPIED:
        return array.copy()
    exports_buffer = array.dtype.isbuiltin == 1 and not array.dtype.hasobject
    return np.asarray(array.data) if exports_buffer else array.view()


def _feeder(tensor: SymbolicTensor, copy: bool) -> Callable[[Any], np.ndarray]:
    dtype, shape = tensor.dtype.base_dtype, tensor.declared_shape
    if not dtype.is_numpy_compatible:
        raise ValueError(f"Tensor {tensor.name} cannot be fed: it is a {dtype.name}")
    numpy_dtype = dtype.numpy
    accepted = None

    def convert(value: Any) -> np.ndarray:
        nonlocal accepted
        if type(value) is not np.ndarray:
            if isinstance(value, SymbolicTensor):
                raise TypeError(f"The value of a feed cannot be a tf.Tensor, as {value!r} is")
            if type(value) is int and dtype.is_integer and not dtype.min <= value <= dtype.max:
                raise TypeError(f"{value} does not fit the {dtype.name} tensor {tensor.name}")
        if dtype is dtypes.string:
            array = to_tensor(np.array(value, object), dtype)._value
        elif copy:
            array = np.array(value, numpy_dtype, order="C")
        else:
            array = lent(np.asarray(value, numpy_dtype, order="C"))
        if array.shape != accepted:
            if not shape.is_compatible_with(array.shape):
                raise ValueError(
                    f"Cannot feed value of shape {array.shape} for Tensor {tensor.name}, "
                    f"which has shape {shape}"
                )
            accepted = array.shape
        return array

    return convert


def _element(graph: Graph, fetch: Any) -> Any:
    try:
        element = graph.as_graph_element(fetch)
    except KeyError as problem:
        raise ValueError(f"Cannot fetch {fetch!r}: {problem.args[0]}") from None
    if isinstance(element, SymbolicTensor) and not element.dtype.base_dtype.is_numpy_compatible:
        raise ValueError(f"Cannot fetch {element.name}: a {element.dtype.name} has no NumPy value")
    return element


def _fed_tensor(graph: Graph, key: Any) -> SymbolicTensor:
    try:
        return graph.as_graph_element(key, allow_operation=False)
    except (KeyError, ValueError, TypeError) as problem:
        raise TypeError(f"Cannot interpret feed_dict key as Tensor: {problem.args[0]}") from None


class _Call:
    """Everything about a run that its feeds' keys and its fetches decide."""

    def __init__(
        self, graph: Graph, resources: Resources, fetches: Sequence[Any], keys: Sequence[Any]
    ) -> None:
        elements = [_element(graph, fetch) for fetch in fetches]
        # Of two keys for one tensor, the later wins.
        places = {_fed_tensor(graph, key): place for place, key in enumerate(keys)}
        self._runner = Runner(Function.cut("run", list(places), elements), resources)
        self._blanks = [i for i, element in enumerate(elements) if isinstance(element, Operation)]
        may_keep = may_keep_feeds(self._runner.plan)
        self._feeders = [(_feeder(x, may_keep), place) for x, place in places.items()]

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        results = self._runner(*[feed(values[place]) for feed, place in self._feeders])
        fetched: list[Any] = [
            np.array(x, order="C") if x.shape else np.asarray(x)[()] for x in results
        ]
        for place in self._blanks:
            fetched.insert(place, None)
        return fetched


class Session:
    """Runs parts of a graph, and holds its variables and tables. Threads may share one.

    `config` is accepted for its advice on threads and devices, which changes no result.
    """

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        if target:
            raise NotImplementedError(f"a session runs in this process, not at {target!r}")
        if graph is not None and not isinstance(graph, Graph):
            raise TypeError(f"graph must be a tf.Graph, not a {type(graph).__name__}")
        self.graph = get_default_graph() if graph is None else graph
        self._resources: Resources | None = Resources()
        self._calls: dict[Hashable, _Call] = {}
        self._entered = ExitStack()

    @property
    def graph_def(self) -> Any:
        return self.graph.as_graph_def(add_shapes=False)

    def as_default(self) -> AbstractContextManager[Session]:
        return defaults.using("session", self)

    def __enter__(self) -> Session:
        self._entered.enter_context(self.graph.as_default())
        return self._entered.enter_context(self.as_default())

    def __exit__(self, *exception: object) -> None:
        self.close()
        self._entered.close()

    def close(self) -> None:
        self._resources = None
        self._calls = {}

    def _call(self, fetches: tuple[Any, ...], keys: tuple[Any, ...]) -> _Call:
        if (call := self._calls.get((fetches, keys))) is None:
            if (resources := self._resources) is None:
                raise RuntimeError("Attempted to use a closed Session.")
            call = self._calls[fetches, keys] = _Call(self.graph, resources, fetches, keys)
        return call

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        """The values of `fetches`, nested as they are: arrays for tensors, None for operations.

        A key of `feed_dict` is any tensor or its name, or a tuple of keys with a value for each.
        """
        if options is not None and options.timeout_in_ms:
            raise NotImplementedError("a run cannot be given a timeout")
        keys, values = (tuple(feed_dict), list(feed_dict.values())) if feed_dict else ((), [])
        if not _LEAVES.issuperset(map(type, keys)):
            pairs = [pair for key, value in feed_dict.items() for pair in _paired(key, value)]
            keys, values = tuple(key for key, _ in pairs), [value for _, value in pairs]
        if type(fetches) in _LEAVES:
            return self._call((fetches,), keys)(values)[0]
        if type(fetches) is list and _LEAVES.issuperset(map(type, fetches)):
            return self._call(tuple(fetches), keys)(values)
        arrays = iter(self._call(_dense_parts(fetches), keys)(values))
        return nested_like(fetches, (joined(leaf, arrays) for leaf in leaves_of(fetches)))

    def make_callable(self, fetches: Any, feed_list: Sequence[Any] = ()) -> Callable[..., Any]:
        """`run` with these fetches, as a function of the values for `feed_list`."""
        keys = tuple(feed_list or ())
        self._call(_dense_parts(fetches), _dense_parts(keys))
        return lambda *values: self.run(fetches, dict(zip(keys, values, strict=True)))


def _dense_parts(nest: Any) -> tuple[Any, ...]:
    found = (part for leaf in leaves_of(nest) for part in parts(leaf, leaf))
    return tuple(part for part in found if type(part) is not EagerTensor)


def _paired(key: Any, value: Any) -> list[tuple[Any, Any]]:
    if not isinstance(key, tuple):
        return list(zip(parts(key, key), parts(key, value), strict=True))
    return [pair for each in zip(key, value, strict=True) for pair in _paired(*each)]


class InteractiveSession(Session):
    """A session that is the default one until it is closed."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        if graph is not None:
            self._entered.enter_context(graph.as_default())
        self._entered.enter_context(self.as_default())

    def close(self) -> None:
        super().close()
        self._entered.close()


def get_default_session() -> Session | None:
    return defaults.session
