"""A SavedModel's signatures as functions of arrays. Nothing else in the server runs a model."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Protocol

import numpy as np

from tenfold.base import dtypes
from tenfold.core.file_policy import passing_nothing
from tenfold.frontend.concrete import ConcreteFunction
from tenfold.frontend.routes import Route
from tenfold.ops._pipeline.functions import Touch
from tenfold.runtime.driver import MAX_SPECIALIZATIONS
from tenfold.runtime.inlining import operations_of
from tenfold.runtime.rows import touch_of
from tenfold.saving.graph_model import GraphModel
from tenfold.saving.meta_graph import MetaGraph

Arrays = dict[str, np.ndarray]


class Function(Protocol):
    is_repeatable: bool  # whether an extra call would change nothing
    is_bounded: bool  # whether it has no loop, and opens no file

    def __call__(self, inputs: Arrays, shapes: Hashable, /) -> Arrays:
        """`inputs` are in the order of their names, and `shapes` stands for theirs."""


# Restores a model. What it returns makes the function of a signature's key.
Runtime = Callable[[MetaGraph], Callable[[str], Function]]


def on_tenfold(meta_graph: MetaGraph) -> Callable[[str], Function]:
    signatures = GraphModel(meta_graph).initialize().signatures
    return lambda key: _Function(signatures[key])


class _Function:
    """As in Serving, the ops decide which shapes fit, whatever the signature declares."""

    def __init__(self, function: ConcreteFunction) -> None:
        function.runner.plan  # noqa: B018  (raises now if an op is missing)
        operations = operations_of([function.function])
        self.is_repeatable = Touch.WRITES not in map(touch_of, operations)
        self.is_bounded = not any(
            op.effects or op.name.endswith(("While", "Dataset", "For"))
            for op in filter(None, (operation.definition for operation in operations))
        )
        specs = function.structured_input_signature[1]
        places = list(range(len(specs)))
        self._route = lru_cache(MAX_SPECIALIZATIONS)(lambda _: Route(function, places))
        self._takes_strings = any(spec.dtype is dtypes.string for spec in specs.values())

    def __call__(self, inputs: Arrays, shapes: Hashable, /) -> Arrays:
        if not self._takes_strings:
            return self._run(inputs, shapes)
        with passing_nothing():  # they come from strangers, so they give no right to any file
            return self._run(inputs, shapes)

    def _run(self, inputs: Arrays, shapes: Hashable) -> Arrays:
        route, arrays = self._route(shapes), [*inputs.values()]
        if route.shortcut is None or (results := route.shortcut(*arrays)) is None:
            results = route.run(arrays)
        tensors = route.pack(results)
        return {name: np.asarray(x) for name, x in tensors.items() if x is not None}
