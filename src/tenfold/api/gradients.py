"""Gradients of graphs, and the top-level names that control gradients."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from tenfold.core import gradients as registered
from tenfold.core.backprop import differentiate, graph_history
from tenfold.core.calling import ops
from tenfold.core.defaults import defaults
from tenfold.core.dispatch import in_graph
from tenfold.core.tensor import EagerTensor, to_tensor
from tenfold.frontend.autodiff import jacobians
from tenfold.frontend.autodiff.tape import (
    UnconnectedGradients,
    differentiable_part,
    seeds_for,
    source_tensor,
    wants_zeros,
)


class AggregationMethod:
    """Ways to add up gradients, which `gradients` accepts. They give the same sums."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


def _listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = UnconnectedGradients.NONE,
) -> list[Any]:
    """The gradient of the sum of `ys` with respect to each of `xs`, in the graph being built."""
    zeros, ys, xs = wants_zeros(unconnected_gradients), _listed(ys), _listed(xs)
    if (graph := defaults.graph) is None:
        raise RuntimeError(
            "tf.gradients is not supported when eager execution is enabled. "
            "Use tf.GradientTape instead."
        )

    def known(value: Any) -> Any:
        tensor = source_tensor(value)
        keeps = type(tensor) is EagerTensor and not graph.building_function
        return tensor if keeps else in_graph(graph, tensor)

    with graph.name_scope(name) if name else nullcontext():
        targets = [in_graph(graph, to_tensor(differentiable_part(y))) for y in ys]
        seeds = seeds_for(targets, None if grad_ys is None else _listed(grad_ys))
        stops = [] if stop_gradients is None else list(map(known, _listed(stop_gradients)))
        history = graph_history(set(map(id, stops)))
        found = differentiate(history, targets, seeds, list(map(known, xs)))
        pairs = zip(found, xs, strict=True)
        return [ops.ZerosLike(x) if g is None and zeros else g for g, x in pairs]


def hessians(
    ys: Any,
    xs: Any,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    name: str = "hessians",
) -> list[Any]:
    """The second derivatives of the sum of `ys` with respect to each of `xs`, in a graph."""

    def hessian(slope: Any, x: Any) -> Any:
        slope, source = to_tensor(slope), in_graph(defaults.graph, source_tensor(x))

        def pullback(seed: Any) -> list[Any]:
            (found,) = differentiate(graph_history(), [slope], [seed], [source])
            return [ops.ZerosLike(slope) if found is None else found]

        return jacobians.jacobian(pullback, slope, [slope])[0]

    return list(map(hessian, gradients(ys, xs, name=name), _listed(xs)))


class RegisterGradient:
    """A decorator that makes `f(op, *upstream)` the gradient of an op that has none yet."""

    def __init__(self, op_type: str) -> None:
        if not isinstance(op_type, str):
            raise TypeError("op_type must be a string")
        self._op_type = op_type

    def __call__(self, f: Callable[..., Any]) -> Callable[..., Any]:
        return registered.gradient(self._op_type)(f)


def no_gradient(op_type: str) -> None:
    """Declares that gradients stop at an op that has none yet."""
    if not isinstance(op_type, str):
        raise TypeError("op_type must be a string")
    registered.not_differentiable(op_type)
