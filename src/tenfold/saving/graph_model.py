"""A meta graph as a model, in the manner of TensorFlow 1: signatures name tensors of one graph."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors, protos
from tenfold.base.shapes import TensorShape
from tenfold.core.file_policy import passing_nothing
from tenfold.core.functions import Function
from tenfold.core.graph import Graph
from tenfold.core.resources import Resources
from tenfold.frontend import nest, structures
from tenfold.frontend.composite import SPARSE_PARTS, SparseTensor
from tenfold.frontend.concrete import ConcreteFunction
from tenfold.frontend.pruning import flat_elements, prune, spec_of
from tenfold.frontend.specs import TensorSpec
from tenfold.frontend.tracking import CHECKPOINT, AutoTrackable
from tenfold.frontend.variable import Variable
from tenfold.runtime.driver import Runner
from tenfold.saving.meta_graph import MetaGraph
from tenfold.saving.signatures import Signatures


class GraphModel(AutoTrackable):
    """What `tf.saved_model.load` gives for a file with no object graph."""

    def __init__(self, meta_graph: MetaGraph) -> None:
        self._meta_graph = meta_graph
        self._resources = Resources()
        graph_def = meta_graph.graph_def_with_assets()
        self.graph = Graph.from_graph_def(graph_def, meta_graph.confinement)

    def __reduce__(self) -> tuple[Any, ...]:
        """The graph and the present state, so that a copy needs only the assets from the folder."""
        state = {k: v for k, v in vars(self).items() if k not in ("graph", "signatures")}
        return GraphModel, (self._meta_graph,), state

    @passing_nothing()
    def initialize(self) -> GraphModel:
        """Restores the variables, and runs the init op or else what one would usually hold."""
        proto = self._meta_graph.proto
        if not proto.HasField("saver_def") and (saved := self._variable_defs("variables")):
            from tenfold.frontend.graph_variable import GraphVariable
            from tenfold.saving.saver import Saver

            with self.graph.as_default():
                saver = Saver([GraphVariable(self.graph, each, "") for each in saved])
            proto.saver_def.CopyFrom(saver.saver_def)
        self._meta_graph.initialize(self._run)
        if self._meta_graph.init_op is None:
            names = [each.initializer_name for each in self._variable_defs("local_variables")]
            for name in names + self._meta_graph.collection("table_initializer"):
                self._run(name, self._meta_graph.asset_feeds())
        return self

    def _run(self, target: str, feeds: dict[str, np.ndarray]) -> None:
        resolve = self.graph.resolve
        function = Function(target, list(map(resolve, feeds)), [], [resolve(target).op])
        Runner(function, self._resources)(*feeds.values())

    def prune(self, feeds: Any, fetches: Any, name: str | None = None) -> ConcreteFunction:
        """The function from `feeds` to `fetches`: nests of tensors, operations or their names."""
        function = prune(self.graph, self._resources, feeds, fetches, name)
        function.recipe = partial(self.prune, feeds, fetches, name)
        return function

    @cached_property
    def signatures(self) -> Mapping[str, ConcreteFunction]:
        return Signatures(
            {key: partial(self._signature, key) for key in self._meta_graph.signatures}
        )

    def _element(self, info: Any) -> Any:
        """What a `TensorInfo` names: a dense, sparse or ragged tensor, or an operation."""
        resolve = self.graph.resolve
        if info.HasField("coo_sparse"):
            names = [getattr(info.coo_sparse, f"{part}_tensor_name") for part in SPARSE_PARTS]
            return SparseTensor(*map(resolve, names))
        if info.HasField("composite_tensor"):
            spec = structures.decode_type_spec(info.composite_tensor.type_spec)
            return spec.join(map(self._element, info.composite_tensor.components))
        tensor = resolve(info.name)
        if not info.dtype and tensor.op.definition is not None and not tensor.op.output_types:
            return tensor.op
        if tensor.op.definition is None and info.dtype and not tensor.op.callee:
            # An op that we lack can still be fed, or be named in the error of a call.
            tensor.op.output_types = [dtypes.from_enum(info.dtype)] * (tensor.value_index + 1)
        # Old files leave a shape out, which reads as a scalar's.
        if info.tensor_shape.dim:
            tensor.hint_shape(TensorShape(info.tensor_shape))
        return tensor

    def _signature(self, key: str) -> ConcreteFunction:
        definition = self._meta_graph.signatures[key]
        inputs: dict[str, Any] = {}
        for name, info in sorted(definition.inputs.items()):
            tensors = flat_elements(element := self._element(info))
            if isinstance(element, SparseTensor):
                names = [f"{name}_{part}" for part in SPARSE_PARTS]
            elif info.HasField("composite_tensor"):
                names = [f"{name}_component_{number}" for number in range(len(tensors))]
            else:
                names = [name]
            inputs.update(zip(names, tensors, strict=True))
        outputs = {name: self._element(info) for name, info in sorted(definition.outputs.items())}
        function = self.between(key, inputs, outputs)
        function.recipe = partial(self._signature, key)
        return function

    def between(
        self, key: str, inputs: dict[str, Any], outputs: dict[str, Any]
    ) -> ConcreteFunction:
        """A signature: it takes tensors of the graph by these keywords, and gives a dict."""
        function = Function.cut(key, flat_elements(inputs), flat_elements(outputs))
        specs = {name: TensorSpec.from_tensor(inputs[name], name) for name in sorted(inputs)}
        runner = Runner(function, self._resources)
        try:
            gives = nest.map_leaves(spec_of, outputs)
        except errors.NotFoundError:
            runner.plan  # noqa: B018  (its error lists every op that we lack, not only this one)
            raise
        positional = int(len(inputs) == 1)
        return ConcreteFunction(key, lambda: runner, ((), specs), gives, positional=positional)

    def _trackable_children(self, save_type: str = CHECKPOINT, **kwargs: Any) -> dict[str, Any]:
        own = {"signatures": self.signatures, "variables": self.variables}
        return own | super()._trackable_children(save_type, **kwargs)

    def _variable_defs(self, collection: str) -> list[Any]:
        return [
            protos.parse(data, protos.VariableDef, source=self._meta_graph.directory)
            for data in self._meta_graph.collection(collection)
        ]

    @cached_property
    def variables(self) -> list[Variable]:
        saved = self._variable_defs("variables") + self._variable_defs("local_variables")
        names = list(dict.fromkeys(each.variable_name for each in saved))
        # Old files do not mark a variable as trainable, but only list it as such.
        trainable = {each.variable_name for each in self._variable_defs("trainable_variables")}
        handles = Function("variables", [], list(map(self.graph.resolve, names)), part=True)
        cells = zip(names, Runner(handles, self._resources)(), strict=True)
        return [Variable._of(cell, name in trainable) for name, cell in cells]
