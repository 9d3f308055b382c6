"""`wrap_function`: a graph that is built once, and the functions that can be cut out of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tenfold.core.dispatch import in_graph
from tenfold.core.graph import Graph
from tenfold.core.operation import Operation
from tenfold.core.resources import Resources
from tenfold.core.tensor import to_tensor
from tenfold.frontend import nest
from tenfold.frontend.concrete import ConcreteFunction
from tenfold.frontend.pruning import prune
from tenfold.frontend.specs import TensorSpec


class WrappedFunction(ConcreteFunction):
    """A function from `feeds` to `fetches`. Those cut from one graph share its variables."""

    def __init__(
        self, graph: Graph, resources: Resources, feeds: Any, fetches: Any, name: str | None
    ) -> None:
        cut = prune(graph, resources, feeds, fetches, name)
        super().__init__(
            cut.name, lambda: cut.runner, cut.structured_input_signature, cut.structured_outputs
        )
        self._graph = graph
        self._resources = resources

    @property
    def graph(self) -> Graph:
        return self._graph

    def prune(self, feeds: Any, fetches: Any, name: str | None = None) -> WrappedFunction:
        """The function from the tensors `feeds` to `fetches`. Both may be nested, and names."""
        return WrappedFunction(self._graph, self._resources, feeds, fetches, name)


def wrap_function(
    fn: Callable[..., Any], signature: Sequence[Any], name: str | None = None
) -> WrappedFunction:
    """Calls `fn` once in a new graph, with a placeholder for each `TensorSpec` in `signature`."""
    graph = Graph()
    feeds: list[Any] = []

    def argument(spec: Any) -> Any:
        if not isinstance(spec, TensorSpec):
            return spec
        label = spec.name or f"args_{len(feeds)}"
        made = graph.add("Placeholder", name=label, dtype=spec.dtype, shape=spec.shape)
        feeds.append(made.output(0))
        return feeds[-1]

    def fetch(item: Any) -> Any:
        if item is None:
            return graph.add("NoOp")
        return item if isinstance(item, Operation) else in_graph(graph, to_tensor(item))

    with graph.as_default():
        fetches = nest.map_leaves(fetch, fn(*nest.map_leaves(argument, signature)))
    return WrappedFunction(graph, Resources(), feeds, fetches, name or "wrapped_function")
