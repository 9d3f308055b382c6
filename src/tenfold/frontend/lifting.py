"""Computes a symbolic tensor at once, as a variable that is made in a function needs."""

from typing import Any

from tenfold.base import dtypes
from tenfold.core.defaults import eagerly
from tenfold.core.dispatch import apply
from tenfold.core.file_policy import passing_nothing
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.core.tensor import EagerTensor


def _sources(operation: Operation) -> list[Any]:
    if operation.type != "Placeholder":
        return operation.inputs
    graph: Any = operation.graph
    if (outside := getattr(operation.output(0), "captured", None)) is None:
        outside = graph.example(operation.output(0)) if graph.building_function else None
    if outside is None:
        raise ValueError(
            f"A variable's initial value cannot depend on {operation.name!r}, which has no value "
            "while the function is traced. Make the variable outside, or assign to it afterwards."
        )
    return [outside]


def _run(operation: Operation, inputs: list[EagerTensor]) -> list[EagerTensor]:
    if operation.type == "Placeholder":
        return inputs
    if operation.type == "Const":
        dtype: dtypes.DType = operation.attrs["dtype"]
        return [EagerTensor(operation.attrs["value"], dtype)]
    assert operation.definition is not None
    return apply(operation.definition, operation.attrs, inputs)


@passing_nothing()  # each node gets its inputs as arguments, though they come from the graph
def evaluated(tensor: SymbolicTensor) -> EagerTensor:
    """The tensor's value, from running eagerly the ops that it depends on."""
    done: dict[Operation, list[EagerTensor]] = {}

    def value(source: Any) -> EagerTensor:
        return done[source.op][source.value_index] if isinstance(source, SymbolicTensor) else source

    stack = [tensor.op]
    with eagerly():
        while stack:
            sources = _sources(operation := stack[-1])
            waiting = [x.op for x in sources if isinstance(x, SymbolicTensor) and x.op not in done]
            stack += waiting
            if not waiting and stack.pop() not in done:
                done[operation] = _run(operation, list(map(value, sources)))
    return value(tensor)
