"""While loops, built from a graph of the condition and a graph of the body."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold.base import dtypes
from tenfold.core.editing.graph import BUILT, EditableGraph, Loop, is_built, refuse
from tenfold.core.editing.imports import ImportOptions, import_graph
from tenfold.core.function_defs import unused_name
from tenfold.core.functions import Function
from tenfold.core.operation import SymbolicTensor


class _Part:
    """A scratch graph, with an input for each loop variable."""

    def __init__(self, name: str, values: Sequence[SymbolicTensor]) -> None:
        self.graph = graph = EditableGraph()
        with graph.changing():
            self.inputs = [
                graph.placeholder(value.dtype.base_dtype, f"{name}_input{place}")
                for place, value in enumerate(values)
            ]

    def copy(
        self,
        graph: EditableGraph,
        scope: str,
        values: Sequence[SymbolicTensor],
        outputs: Sequence[SymbolicTensor],
    ) -> list[SymbolicTensor]:
        """What `outputs` become in `graph`, where `values` stand for the inputs."""
        self.graph.require_own(outputs)
        options = ImportOptions(prefix=scope)
        options.input_map.update(zip([(x.op.name, 0) for x in self.inputs], values, strict=True))
        options.return_outputs = [(tensor.op.name, tensor.value_index) for tensor in outputs]
        # A constant is in the loop, and runs in each iteration, only if it waits for the loop.
        options.control_dependencies = [values[0].op]
        origin = BUILT if all(map(is_built, self.graph.operations)) else None
        return import_graph(graph, self.graph.as_graph_def(), options, origin).outputs

    def function(self, name: str, outputs: Sequence[SymbolicTensor]) -> Function:
        return Function(name, self.inputs, outputs, graph=self.graph)


class LoopBuilder:
    """Add nodes that read their `inputs` to the graphs of `condition` and `body`, and `finish`."""

    def __init__(self, graph: EditableGraph, inputs: Sequence[SymbolicTensor]) -> None:
        if not inputs:
            raise refuse("a loop needs at least one variable")
        graph.require_own(inputs)
        self.graph, self.inputs = graph, list(inputs)
        self.condition, self.body = _Part("cond", inputs), _Part("body", inputs)

    def finish(
        self, name: str, test: SymbolicTensor, updates: Sequence[SymbolicTensor]
    ) -> list[SymbolicTensor]:
        """Adds the loop, in the manner of TensorFlow 1, and gives the variables' last values."""
        types = [tensor.dtype.base_dtype for tensor in self.inputs]
        if test.dtype is not dtypes.bool or test.shape.rank not in (0, None):
            raise refuse(f"a loop's condition must be one bool, not {test!r}")
        if (found := [tensor.dtype for tensor in updates]) != types:
            raise refuse(f"a loop's body gives {found} for variables of {types}")
        graph = self.graph
        name = unused_name(name, graph.taken_names())

        def each(kind: str, *operands: Sequence[SymbolicTensor], **attrs: Any) -> list[Any]:
            rows = zip(types, *operands, strict=True)
            return [graph.add(kind, *xs, name=f"{name}/{kind}", T=T, **attrs) for T, *xs in rows]

        with graph.changing():
            entered = [x.output(0) for x in each("Enter", self.inputs, frame_name=name)]
            merges = each("Merge", entered, entered, N=2)
            current = [merge.output(0) for merge in merges]
            (holds,) = self.condition.copy(graph, f"{name}/cond", current, [test])
            goes_on = graph.add("LoopCond", holds, name=f"{name}/LoopCond").output(0)
            switches = each("Switch", current, [goes_on] * len(types))
            inside = [x.output(0) for x in each("Identity", [x.output(1) for x in switches])]
            following = each(
                "NextIteration", self.body.copy(graph, f"{name}/body", inside, updates)
            )
            for merge, back in zip(merges, following, strict=True):
                merge.inputs[1] = back.output(0)
            exits = each("Exit", [switch.output(0) for switch in switches])
        results = [operation.output(0) for operation in exits]
        parts = self.condition.function("cond", [test]), self.body.function("body", updates)
        graph.loops.update(dict.fromkeys(exits, Loop(self.inputs, results, *parts)))
        return results
