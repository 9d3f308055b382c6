"""Nests guarded tasks into `If` nodes.

Tasks that test one predicate first share a conditional, unless a path between them leaves it. A
value that is used after its conditional, as gradients do, leaves in an optional.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core import registry
from tenfold.core.functions import Function
from tenfold.core.graph import Graph
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.core.registry import Op
from tenfold.ops.v1_control_flow import BRANCH, UNWRAP
from tenfold.runtime.v1.liveness import DEAD, LIVE, Decision, Guard, predicates_of

_NOWHERE = Graph()
# Stateful, but of no consequence when nothing uses their result.
_HARMLESS = {"Placeholder", "PlaceholderV2", "ReadVariableOp"}


def node(op: str | Op, name: str, inputs: Sequence[SymbolicTensor] = (), **attrs: Any) -> Operation:
    """An operation that no graph lists. Its type attributes may be references."""
    definition = registry.get(op) if isinstance(op, str) else op
    operation = Operation(_NOWHERE, name, definition.name)
    operation.definition, operation.attrs = definition, definition.complete(attrs)
    operation.inputs, operation.control_inputs = list(inputs), []
    return operation


def dtype_of(tensor: SymbolicTensor) -> DType:
    # An op that we lack is reported when a run needs it, with the others, and not here.
    return tensor.dtype if tensor.op.is_known else dtypes.variant


def retyped(tensor: SymbolicTensor, dtype: DType) -> SymbolicTensor:
    """Declares whether the tensor enters or leaves a part as a reference or as a value."""
    return node("Identity", tensor.op.name, [tensor], T=dtype).output(0)


class Output(NamedTuple):
    task: Task
    place: int

    @property
    def dtype(self) -> DType:
        return dtype_of(self.task.operation.output(self.place))


class Held(NamedTuple):
    """A task's output in some block. It is in an optional if the task may not have run."""

    tensor: SymbolicTensor
    optional: bool = False


@dataclass(eq=False)
class Task:
    """An operation, and when it runs. One that is `given` is a constant or a parameter."""

    operation: Operation
    inputs: Sequence[Output] = ()
    after: Sequence[Task] = ()
    guard: Guard = LIVE
    given: bool = False
    merges: bool = False

    @cached_property
    def reads(self) -> list[Task]:
        return [output.task for output in (*self.inputs, *predicates_of(self.guard))]

    @property
    def is_constant(self) -> bool:
        return self.operation.type == "Const"


def _has_effects(operation: Operation) -> bool:
    if operation.callee is not None:
        return True
    if (op := operation.definition) is None:
        return False
    if op.name == "While" and operation.attrs["body"].part:
        return bool(operation.attrs["body"].targets or operation.attrs["cond"].targets)
    return bool(op.function_attrs) or (op.stateful and op.name not in _HARMLESS)


def _clusters(guards: Mapping[Task, Guard]) -> list[tuple[Output | None, list[Task]]]:
    """The tasks in groups by their first predicate, each group after those that it needs."""
    keys = {task: getattr(guard, "predicate", None) for task, guard in guards.items()}
    # Each task goes as late as it can, which is with the merge that it leads to.
    depths = dict.fromkeys(guards, 0)
    for task in reversed(depths):
        for need in (*task.reads, *task.after):
            if need in depths:
                depths[need] = max(depths[need], depths[task] + (keys[need] != keys[task]))
    groups: dict[tuple[int, Output | None], list[Task]] = {}
    for task in sorted(guards, key=lambda task: -depths[task]):
        groups.setdefault((depths[task], keys[task]), []).append(task)
    return [(predicate, tasks) for (_, predicate), tasks in groups.items()]


class Block:
    """The operations of one function: a branch of `owner`, or else an outermost one."""

    def __init__(self, owner: Conditional | None = None) -> None:
        self.owner = owner
        self.inputs: list[SymbolicTensor] = []
        self.outputs: list[SymbolicTensor] = []
        self.targets: list[Operation] = []
        self.placed: dict[Task, Operation | Conditional] = {}

    def fill(self, guards: dict[Task, Guard]) -> None:
        """Adds these tasks, which are in order. Their guards are what is left to decide here."""
        live = {task: guard for task, guard in guards.items() if guard is not DEAD}
        for predicate, tasks in _clusters(live):
            if predicate is None:
                for task in tasks:
                    self.placed[task] = self._operation(task, live[task])
            else:
                conditional = Conditional(self, predicate, {task: live[task] for task in tasks})
                self.placed.update(dict.fromkeys(tasks, conditional))

    def _operation(self, task: Task, choice: Any) -> Operation:
        operation, inputs = task.operation, task.inputs
        if task.merges:
            index = node("Const", "", value=np.array(choice, np.int32), dtype=dtypes.int32)
            tensors = [self.tensor(inputs[choice]), index.output(0)]
            operation = node("IdentityN", operation.name, T=operation.output_types)
        else:
            tensors = [self.tensor(output) for output in inputs]
        operation = operation.rewired(tensors, self.completing(task.after))
        if _has_effects(operation):
            self.targets.append(operation)
        return operation

    def completing(self, tasks: Iterable[Task]) -> list[Operation]:
        """What to wait for. Tasks that are not here are dead, or done before this block starts."""
        places = dict.fromkeys(self.placed[task] for task in tasks if task in self.placed)
        return [x.operation if isinstance(x, Conditional) else x for x in places]

    def held(self, output: Output) -> Held:
        place = self.placed.get(output.task)
        if isinstance(place, Conditional):
            return place.result(output)
        if place is not None:
            return Held(place.output(output.place))
        if self.owner is None or output.task.is_constant:
            return Held(output.task.operation.output(output.place))
        position, optional = self.owner.argument(output)
        return Held(self.inputs[position], optional)

    def tensor(self, output: Output) -> SymbolicTensor:
        """The value, for something that only runs if it exists."""
        tensor, optional = self.held(output)
        name = output.task.operation.name
        return node(UNWRAP, name, [tensor], T=output.dtype).output(0) if optional else tensor


class Conditional:
    """An `If` whose arguments and results grow as values are found to cross it."""

    def __init__(self, outside: Block, predicate: Output, guards: dict[Task, Guard]) -> None:
        self._outside = outside
        self._arguments: dict[Output, tuple[int, bool]] = {}
        self._results: dict[Output, Held] = {}
        self._branches = [Block(self), Block(self)]
        name = next(reversed(guards)).operation.name
        if_false, if_true = (
            Function(name, block.inputs, block.outputs, block.targets, part=True)
            for block in self._branches
        )
        attrs = {"else_branch": if_false, "then_branch": if_true}
        self.operation = node(BRANCH, name, [outside.tensor(predicate)], Tin=[], Tout=[], **attrs)
        self.operation.output_types = self.operation.attrs["Tout"]
        self.operation.control_inputs = outside.completing(x for task in guards for x in task.after)
        for side, block in enumerate(self._branches):
            block.fill({x: g.sides[side] for x, g in guards.items() if isinstance(g, Decision)})
        if if_false.targets or if_true.targets:
            outside.targets.append(self.operation)

    def argument(self, output: Output) -> tuple[int, bool]:
        """Its position, and whether it is in an optional."""
        if output not in self._arguments:
            tensor, optional = self._outside.held(output)
            self._arguments[output] = len(self._arguments), optional
            self.operation.inputs.append(tensor)
            self.operation.attrs["Tin"].append(
                dtype := dtypes.variant if optional else output.dtype
            )
            for block in self._branches:
                block.inputs.append(node("Placeholder", "", dtype=dtype).output(0))
        return self._arguments[output]

    def result(self, output: Output) -> Held:
        if output not in self._results:
            sides = [
                block.held(output)
                if output.task in block.placed
                else Held(node("OptionalNone", "").output(0), True)
                for block in self._branches
            ]
            optional = any(side.optional for side in sides)
            for block, (tensor, wrapped) in zip(self._branches, sides, strict=True):
                if optional and not wrapped:
                    tensor = node(
                        "OptionalFromValue", "", [tensor], Toutput_types=[output.dtype]
                    ).output(0)
                block.outputs.append(tensor)
            self.operation.attrs["Tout"].append(dtypes.variant if optional else output.dtype)
            self._results[output] = Held(self.operation.output(len(self._results)), optional)
        return self._results[output]
