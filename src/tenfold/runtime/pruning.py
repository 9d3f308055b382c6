"""What a function needs, in an order that it can run in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from tenfold.base import errors
from tenfold.core.functions import Function
from tenfold.core.operation import Operation, SymbolicTensor

BACK_EDGES = frozenset({"NextIteration", "RefNextIteration"})

T = TypeVar("T")


def postorder(roots: Iterable[T], needs: Callable[[T], Sequence[T]]) -> list[T]:
    """Everything that `roots` need, each after its needs. `needs` may add to a list of roots."""
    order: list[T] = []
    done: dict[T, bool] = {}
    for root in roots:
        stack = [(root, False)]
        while stack:
            item, expanded = stack.pop()
            if expanded:
                done[item] = True
                order.append(item)
            elif item not in done:
                done[item] = False
                stack.append((item, True))
                stack.extend([(need, False) for need in reversed(needs(item))])
            elif not done[item]:
                raise errors.InvalidArgumentError.of(f"the graph has a cycle through {item!r}")
    return order


def pruned(function: Function) -> dict[Operation, list[Operation]]:
    """The operations to run, each after those that it maps to. A loop's back edges are left out."""
    fed = set(function.inputs)
    # Feeding a placeholder completes it. Any other op still runs if something waits for it.
    replaced = {tensor.op for tensor in fed if tensor.op.type.startswith("Placeholder")}
    needs: dict[Operation, list[Operation]] = {}

    def needed(tensors: Sequence[SymbolicTensor], ops: Sequence[Operation]) -> list[Operation]:
        return [x.op for x in tensors if x not in fed] + [op for op in ops if op not in replaced]

    def visit(operation: Operation) -> list[Operation]:
        found = needed(operation.inputs, operation.control_inputs)
        if operation.type in ("Merge", "RefMerge"):
            roots.extend(op for op in found if op.type in BACK_EDGES)
            found = [op for op in found if op.type not in BACK_EDGES]
        needs[operation] = found
        return found

    roots = needed(function.outputs, function.targets)
    return {operation: needs[operation] for operation in postorder(roots, visit)}
