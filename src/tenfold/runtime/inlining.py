"""Turns a function into one flat, pruned and ordered list of nodes, with its calls inlined."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import errors, limits
from tenfold.base.dtypes import DType
from tenfold.core.file_policy import Confinement
from tenfold.core.functions import Function, functions_in
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.core.registry import Op
from tenfold.runtime.guesses import SPARSE_SEGMENTS
from tenfold.runtime.pruning import postorder, pruned

OPTIMIZERS: dict[str, Any] = {}  # `optimizers` fills it, and is imported only if there are any
ASKED_OPTIMIZERS = "TENFOLD_OPTIMIZERS"

# They hand on their inputs, references too, and only matter for the order that they impose.
_FORWARDING = {"Identity", "IdentityN", "RefIdentity", "StopGradient", "Snapshot", "NoOp"}
_TENSORFLOW_1 = {"TensorArrayV3", "LoopCond"} | {
    prefix + name
    for name in ("Switch", "Merge", "Enter", "Exit", "NextIteration")
    for prefix in ("", "Ref")
}


@dataclass(eq=False)
class Node:
    """An operation at one call site. Without an operation, it hands on its inputs."""

    operation: Operation | None
    name: str = ""
    inputs: Sequence[Source] = ()
    after: Sequence[Node] = ()
    phase: int = field(default=0, repr=False)
    substitute: Op | None = None  # runs in place of the operation's own op

    @property
    def op(self) -> Op | None:
        return self.substitute or (self.operation.definition if self.operation else None)

    @property
    def type(self) -> str:
        return self.operation.type if self.operation else ""

    def needs(self) -> list[Node]:
        return [node for node, _ in self.inputs] + list(self.after)


Source = tuple[Node, int]


def _optimized(function: Function) -> Function:
    """It is decided once, so that all plans of a function agree."""
    if not function.is_settled and (OPTIMIZERS or os.environ.get(ASKED_OPTIMIZERS)):
        from tenfold.runtime.optimizers import optimized

        if (found := optimized(function)) is not function:
            function.optimized = found
    function.is_settled = True
    return function.optimized or function


def _inline(
    function: Function, arguments: Sequence[Source], after: Sequence[Node], scope: str, depth: int
) -> tuple[list[Source], list[Node]]:
    """The sources of the function's outputs, and the nodes of its targets."""
    limits.CALL_DEPTH.check(depth, f"a call of {function.name}")
    if len(arguments) != len(function.inputs):
        raise errors.InvalidArgumentError.of(
            f"{function.name} takes {len(function.inputs)} inputs, but is given {len(arguments)}"
        )
    function = function if function.part else _optimized(function)
    operations = pruned(function)
    if not function.part and any(operation.type in _TENSORFLOW_1 for operation in operations):
        from tenfold.runtime.v1.frames import structured

        function = structured(function, operations)
        operations = pruned(function)
    if function.definition is None:  # a library checks its own
        limits.NODES.check(sum(x.callee.size for x in operations if x.callee), function.name)
    sources = dict(zip(function.inputs, arguments, strict=True))
    nodes: dict[Operation, Node] = {}
    returned: dict[Operation, list[Source]] = {}

    def source(tensor: SymbolicTensor) -> Source:
        if tensor in sources:
            return sources[tensor]
        if tensor.op in returned:
            if tensor.value_index >= len(returned[tensor.op]):
                raise tensor.op.refuse(f"it has no output {tensor.value_index}")
            return returned[tensor.op][tensor.value_index]
        return nodes[tensor.op], tensor.value_index

    for operation in operations:
        name = scope + operation.name
        inputs = [source(tensor) for tensor in operation.inputs]
        before = [*after, *(nodes[op] for op in operation.control_inputs if op in nodes)]
        if (callee := operation.callee) is not None:
            outputs, targets = _inline(callee, inputs, before, f"{name}/", depth + 1)
            # A call's effects happen even if only one of its outputs is used.
            effects = [Node(None, after=targets + before)]
            returned[operation] = [(Node(None, name, [output], effects), 0) for output in outputs]
            nodes[operation] = Node(None, name, outputs, effects)
        else:
            kept = None if operation.type in _FORWARDING else operation
            nodes[operation] = Node(kept, name, inputs, before)
    targets = [nodes[op] for op in function.targets if op in nodes]
    return [source(tensor) for tensor in function.outputs], targets


def _origin(source: Source) -> Source:
    while source[0].operation is None and 0 <= source[1] < len(source[0].inputs):
        source = source[0].inputs[source[1]]
    return source


def _gathers_rows(node: Node) -> bool:
    if node.type not in ("Gather", "GatherV2", "ResourceGather") or node.operation is None:
        return False
    if node.type == "GatherV2":
        axis = _origin(node.inputs[-1])[0].operation
        if axis is None or axis.type != "Const" or not np.array_equal(axis.attrs["value"], 0):
            return False
    return not node.operation.attrs.get("batch_dims")


def _keep_repeats(x: p.Value, *, out_idx: DType) -> tuple[p.Value, p.Value]:
    if x.rank != 1:
        raise p.ShapeError(f"unique expects a 1D vector, but got shape {list(x.shape)}")
    return x, p.iota(x.size, out_idx.numpy)


def _drop_uniques(nodes: list[Node], results: Sequence[Source]) -> None:
    """An embedding lookup fetches each distinct row once, which only pays across a network."""
    if not (uniques := [node for node in nodes if node.type == "Unique"]):
        return
    readers: dict[Source, list[tuple[Node, int]]] = {}
    for node in [*(node for node in nodes if node.operation), Node(None, inputs=results)]:
        for place, source in enumerate(node.inputs):
            readers.setdefault(_origin(source), []).append((node, place))
    for unique in uniques:
        match readers.get((unique, 0)), readers.get((unique, 1)):
            case [(gather, 1)], [(segments, 1)] if (
                segments.type in SPARSE_SEGMENTS
                and readers.get((gather, 0)) == [(segments, 0)]
                and _gathers_rows(gather)
                and unique.op is not None
            ):
                unique.substitute = unique.op.lowered_by(_keep_repeats)


def _delay(nodes: list[Node]) -> None:
    """Phases count down to 0, and the odd ones are the host's."""
    for node in reversed(nodes):
        if (op := node.op) is not None:
            node.phase += node.phase % 2 != op.host
        for need in node.needs():
            need.phase = max(need.phase, node.phase)


def _hasten_host_ops(nodes: list[Node]) -> None:
    """Takes those that need no `Where` out of the way of those that may yet join a program."""
    first = max(node.phase for node in nodes)
    earliest: dict[Node, int] = {}
    masked: set[Node] = set()
    for node in nodes:
        needs = node.needs()
        phase = min((earliest.get(need, first) for need in needs), default=first)
        if node.type == "Where" or not masked.isdisjoint(needs):
            masked.add(node)
        if (op := node.op) is not None:
            phase -= phase % 2 != op.host
            if op.host and node not in masked:
                node.phase = phase
        earliest[node] = phase


def _schedule(nodes: list[Node]) -> list[Node]:
    """Gathers host ops into few runs, since each run ends a program.

    Every node goes as late as it can, which keeps work on weights in the program that uses them.
    """
    _delay(nodes)
    if any(node.type == "Where" for node in nodes):
        _hasten_host_ops(nodes)
        _delay(nodes)
    return sorted(nodes, key=lambda node: -node.phase)


def flatten(function: Function) -> tuple[Node, list[Node], list[Source]]:
    """A node whose outputs are the arguments, the nodes to run in order, and the results."""
    arguments = Node(None)
    given = [(arguments, index) for index in range(len(function.inputs))]
    outputs, targets = _inline(function, given, (), "", 0)
    nodes = postorder([node for node, _ in outputs] + targets, Node.needs)
    members = [node for node in nodes if node.type.startswith("Collective") and node.op]
    if len({node.operation.device for node in members if node.operation}) > 1:
        from tenfold.runtime.collectives.placed import split_collectives

        split_collectives(nodes, members)
        nodes = postorder(nodes, Node.needs)
    _drop_uniques(nodes, outputs)
    return arguments, _schedule([node for node in nodes if node is not arguments]), outputs


def confinements_of(functions: Iterable[Function]) -> set[Confinement]:
    """Those of the nodes from files that these functions may run to read a file."""
    ops = [operation.definition for operation in operations_of(functions)]
    return {op.confinement for op in ops if op is not None and op.confinement is not None}


def operations_of(functions: Iterable[Function]) -> list[Operation]:
    """Every operation that these functions may run, those in loops and branches too."""
    pending = list(functions)
    seen = set(pending)
    found: dict[Operation, None] = {}
    while pending:
        for node in flatten(pending.pop())[1]:
            if (operation := node.operation) is None:
                continue
            found[operation] = None
            if (op := operation.definition) is not None and op.function_attrs:
                inner = set(functions_in(op, operation.attrs)) - seen
                seen |= inner
                pending += inner
    return list(found)
