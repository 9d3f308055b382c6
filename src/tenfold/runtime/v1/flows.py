"""Finds the TensorArrays whose flow can carry their elements, so that loops over them compile.

That holds when the handle and the flow reach nothing but the array's own ops, and every write's
flow is passed on. Any other array, such as one with a gradient, keeps its elements in its handle.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from tenfold.core.functions import Function
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.ops.tensor_array_flows import CARRIED

_WRITES = {"TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3"}
_PASSING = {"Identity", "Enter", "Exit", "NextIteration", "Switch", "Merge"}


def _ports(operation: Operation) -> tuple[set[int], list[SymbolicTensor]]:
    """The places of the op's inputs, and its outputs, that may be an array's handle or flow."""
    kind, count = operation.type, len(operation.inputs)
    if kind == "TensorArrayV3":
        return set(), operation.outputs
    if kind in CARRIED and count:
        return {0, count - 1}, operation.outputs if kind in _WRITES else []
    if kind in _PASSING and count:
        places = set(range(count)) if kind == "Merge" else {0}
        return places, operation.outputs if kind == "Switch" else [operation.output(0)]
    return set(), []


def _ops_of(
    array: Operation,
    readers: dict[SymbolicTensor, list[tuple[Operation, int]]],
    outside: set[SymbolicTensor],
) -> list[Operation]:
    """Every op that the array passes through, or none if it escapes."""
    found = [array]
    seen = {array}
    for operation in found:
        places, outputs = _ports(operation)
        if operation.type in _WRITES and not readers[outputs[0]]:
            return []
        for tensor in (*outputs, *(operation.inputs[place] for place in places)):
            if tensor in outside or tensor not in _ports(tensor.op)[1]:
                return []
            if any(place not in _ports(reader)[0] for reader, place in readers[tensor]):
                return []
            neighbours = {tensor.op, *(reader for reader, _ in readers[tensor])} - seen
            seen |= neighbours
            found += neighbours
    return found if sum(op.type == "TensorArrayV3" for op in found) == 1 else []


def carried_arrays(
    function: Function, operations: Collection[Operation]
) -> dict[Operation, Operation]:
    """For each op on such an array, the one to run instead."""
    arrays = [operation for operation in operations if operation.type == "TensorArrayV3"]
    readers = defaultdict(list)
    for operation in operations if arrays else ():
        for place, tensor in enumerate(operation.inputs):
            readers[tensor].append((operation, place))
    outside = {*function.inputs, *function.outputs}
    twins = {}
    for array in arrays:
        for operation in _ops_of(array, readers, outside):
            if operation.type in CARRIED:
                twins[operation] = twin = operation.rewired((), ())
                twin.definition = CARRIED[operation.type]
    return twins
