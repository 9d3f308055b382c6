"""Calls of a concrete function that a graph or a tape must see."""

from collections.abc import Sequence
from typing import Any

from tenfold.base import dtypes
from tenfold.core.defaults import defaults
from tenfold.core.inference import static_value
from tenfold.core.tensor import EagerTensor
from tenfold.frontend import tracing
from tenfold.frontend.autodiff.calls import recorded_call
from tenfold.frontend.bound import add_bound_node
from tenfold.frontend.concrete import ConcreteFunction, with_shapes
from tenfold.frontend.specs import compose
from tenfold.runtime.inlining import confinements_of


def _allow_constants(called: ConcreteFunction, inputs: Sequence[Any]) -> None:
    """A path that is fixed while a graph is built is passed in too, though no run feeds it."""
    strings = [tensor for tensor in inputs if tensor.dtype is dtypes.string]
    values = [x._value if type(x) is EagerTensor else static_value(x) for x in strings]
    if known := [value for value in values if value is not None]:
        for confinement in confinements_of([called.function]):
            confinement.allow(known)


def watched_call(called: ConcreteFunction, inputs: Sequence[Any]) -> Any:
    """The nested results, from the flat inputs."""
    graph, function = defaults.graph, called.function
    if graph is not None:
        _allow_constants(called, inputs)
    if function.graph is not None:
        if graph is None:
            outputs = recorded_call(called.runner, inputs, called.captured_inputs)
        else:
            outputs = tracing.call(function, [*inputs, *called.captured_inputs])
    # The others were cut out of a graph, and find their variables in their own runner's resources.
    elif (defaults.recorders or graph.building_function) and called._standalone is not called:
        return called._standalone._call_flat(inputs)
    elif graph is None:
        return called._call_at_once(inputs)
    else:
        types = [tensor.dtype.base_dtype for tensor in function.outputs]
        outputs = add_bound_node(graph, "FunctionCall", called.runner.on_values, inputs, types)
    return compose(called.structured_outputs, with_shapes(outputs, called._output_specs))
