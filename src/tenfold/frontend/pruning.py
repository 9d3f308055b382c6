"""Cuts a callable function out of a graph, between any of its tensors."""

from typing import Any

from tenfold.core.functions import Function
from tenfold.core.graph import Graph
from tenfold.core.operation import Operation
from tenfold.core.resources import Resources
from tenfold.frontend import nest
from tenfold.frontend.binding import Arguments
from tenfold.frontend.composite import RaggedTensor, SparseTensor
from tenfold.frontend.concrete import ConcreteFunction
from tenfold.frontend.specs import (
    TensorSpec,
    TypeSpec,
    composite_spec,
)
from tenfold.runtime.driver import Runner


def spec_of(element: Any) -> TypeSpec | None:
    """The spec of a dense, sparse or ragged tensor. An operation has none."""
    if isinstance(element, Operation):
        return None
    if (spec := composite_spec(element)) is not None:
        return spec
    return TensorSpec(element.declared_shape, element.dtype.base_dtype, element.op.name)


def flat_elements(elements: Any) -> list[Any]:
    """The dense tensors and the operations in a nest."""
    flat: list[Any] = []
    for leaf in nest.flatten(elements):
        spec = spec_of(leaf)
        flat += [leaf] if spec is None or type(spec) is TensorSpec else spec.split(leaf, False)
    return flat


def prune(
    graph: Graph, resources: Resources, feeds: Any, fetches: Any, name: str | None = None
) -> ConcreteFunction:
    """The function from `feeds` to `fetches`: nests of tensors, operations or their names.

    It takes the feeds by position, in their nest or flat, and gives None for each operation.
    """

    def element(item: Any, allow_operation: bool = True) -> Any:
        if isinstance(item, SparseTensor | RaggedTensor):
            return item
        return graph.as_graph_element(item, allow_operation=allow_operation)

    feeds = nest.map_leaves(lambda item: element(item, allow_operation=False), feeds)
    fetches = nest.map_leaves(element, fetches)
    function = Function.cut(name or "pruned", flat_elements(feeds), flat_elements(fetches))
    takes: Arguments = (nest.map_leaves(spec_of, feeds),), {}
    gives = nest.map_leaves(spec_of, fetches)
    return ConcreteFunction(function.name, lambda: Runner(function, resources), takes, gives)
