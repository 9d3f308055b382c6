"""Reads a graph with switches, merges and frames into tasks, and each frame into a `While`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.core.functions import Function
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.ops.v1_control_flow import DEAD_END
from tenfold.runtime.pruning import BACK_EDGES, postorder
from tenfold.runtime.v1.branches import Block, Output, Task, dtype_of, node, retyped
from tenfold.runtime.v1.flows import carried_arrays
from tenfold.runtime.v1.liveness import DEAD, LIVE, Guard, Guards

_FORWARDING = {"Identity", "StopGradient", "PlaceholderWithDefault", "NextIteration", "LoopCond"}


class Edge(NamedTuple):
    """What an edge brings: a value unless it is a control edge, and tasks to wait for."""

    value: Any
    guard: Guard = LIVE
    after: tuple[Task, ...] = ()

    @property
    def tasks(self) -> tuple[Task, ...]:
        return self.after if self.value is None else (*self.after, self.value.task)


@dataclass(eq=False)
class Frame:
    """A loop, or with no parent, the function itself."""

    name: str
    parent: Frame | None = None
    members: list[Operation] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    entering: dict[Operation, Edge] = field(default_factory=dict)  # by Enter, as seen outside
    # By parameter: its first value, and the tensor that is its next, or None if it never changes.
    state: dict[Task, tuple[Output, SymbolicTensor | None]] = field(default_factory=dict)
    tests: list[Edge] = field(default_factory=list)
    exits: dict[Task, Edge] = field(default_factory=dict)  # by parameter

    def __repr__(self) -> str:
        return f"the loop '{self.name}'" if self.parent else "no loop"

    def unsupported(self, problem: str) -> errors.OpError:
        return errors.UnimplementedError.of(f"cannot run {self!r}: {problem}")


def _kind(operation: Operation) -> str:
    return operation.type.removeprefix("Ref")


def _frames(needs: dict[Operation, list[Operation]], root: Frame) -> dict[Operation, Frame]:
    """The frame of each operation. An Enter and an Exit are in the loop's."""
    homes: dict[Operation, Frame] = {}
    seen_from: dict[Operation, Frame] = {}
    children: dict[tuple[Frame, str], Frame] = {}
    for operation, needed in needs.items():
        frame, *others = dict.fromkeys([seen_from[need] for need in needed] or [root])
        if others:
            raise operation.refuse(f"it has inputs both in {frame!r} and in {others[0]!r}")
        if _kind(operation) == "Enter":
            name = operation.attrs["frame_name"]
            frame = children.setdefault((frame, name), Frame(name, frame))
        homes[operation] = seen_from[operation] = frame
        if _kind(operation) in ("Exit", "NextIteration") and frame.parent is None:
            raise operation.refuse("it is in no loop")
        if _kind(operation) == "Exit" and frame.parent is not None:
            seen_from[operation] = frame = frame.parent
        frame.members.append(operation)
    return homes


def _ordered(tasks: Iterable[Task]) -> tuple[Task, ...]:
    return tuple(dict.fromkeys(task for task in tasks if not task.given))


class _Reader:
    def __init__(self, function: Function, needs: dict[Operation, list[Operation]]) -> None:
        self.guards = Guards()
        self.root = Frame(function.name)
        self.homes = _frames(needs, self.root)
        self.carried = carried_arrays(function, needs)
        self.completions: dict[Operation, Edge] = {}
        self.fed = {
            tensor: Edge(
                Output(Task(retyped(tensor, dtype_of(tensor).base_dtype).op, given=True), 0)
            )
            for tensor in function.inputs
        }
        self.forwarded: dict[SymbolicTensor, Edge] = {}
        self.tasks: dict[Operation, Task] = {}

        def before(item: Any) -> list[Any]:
            if isinstance(item, Frame):
                return item.members
            return [*needs[item], self.homes[item]] if _kind(item) == "Exit" else needs[item]

        for item in postorder(list(needs), before):
            if isinstance(item, Frame):
                self.close(item)
            else:
                self.read(item, self.homes[item])

    def edge(self, tensor: SymbolicTensor) -> Edge:
        if (edge := self.fed.get(tensor) or self.forwarded.get(tensor)) is not None:
            return edge
        if (task := self.tasks.get(tensor.op)) is None:
            if _kind(tensor.op) == "Enter":
                raise self.homes[tensor.op].unsupported(f"'{tensor.name}' goes to no Merge")
            raise tensor.op.refuse(f"it has no output {tensor.value_index}")
        return Edge(Output(task, tensor.value_index), self.completions[tensor.op].guard)

    def joined(self, inputs: Sequence[Edge], controls: Sequence[Edge] = ()) -> Edge:
        """The guard and the waits of something that has these edges."""
        edges = [*inputs, *controls]
        guard: Guard = LIVE
        for edge in edges:
            guard = self.guards.where(guard, edge.guard)
        return Edge(None, guard, _ordered(task for edge in edges for task in edge.after))

    def read(self, operation: Operation, frame: Frame) -> None:
        kind, done = _kind(operation), self.completions
        controls = [done[op] for op in operation.control_inputs if op in done]
        if kind in _FORWARDING or kind in ("Switch", "Merge", "Enter", "Exit"):
            count = len(operation.definition.input_types(operation.attrs))  # type: ignore[union-attr]
            if len(operation.inputs) != count:
                raise operation.refuse(f"it needs {count} inputs, but has {len(operation.inputs)}")
        if kind == "Merge":
            return self.merge(operation, frame, controls)
        inputs = [self.edge(tensor) for tensor in operation.inputs]
        _, guard, after = self.joined(inputs, controls)
        if kind == "Const":
            inputs = [Edge(Output(Task(operation.rewired((), ()), given=True), 0))]
        if kind in ("NoOp", "ControlTrigger"):
            done[operation] = Edge(None, guard if kind == "NoOp" else LIVE, after)
        elif kind in _FORWARDING or kind in ("Const", "Switch", "Enter", "Exit"):
            self.forward(operation, frame, Edge(inputs[0].value, guard, after), inputs)
        else:
            task = Task(
                self.carried.get(operation, operation), [x.value for x in inputs], after, guard
            )
            self.add(operation, frame, task)

    def add(self, operation: Operation, frame: Frame, task: Task) -> None:
        frame.tasks.append(task)
        self.tasks[operation] = task
        self.completions[operation] = Edge(None, self.guards.where(LIVE, task.guard), (task,))

    def hand_on(self, operation: Operation, edge: Edge) -> None:
        self.forwarded[operation.output(0)] = edge
        self.completions[operation] = Edge(None, edge.guard, _ordered(edge.tasks))

    def forward(self, operation: Operation, frame: Frame, edge: Edge, inputs: list[Edge]) -> None:
        """These ops compute nothing, so what reads them reads their input instead."""
        kind = _kind(operation)
        if kind == "Enter":
            frame.entering[operation] = edge
            if not operation.attrs["is_constant"]:
                self.completions[operation] = Edge(None)
                return
            value = edge.value
            edge = Edge(value) if value.task.is_constant else _parameter(frame, value, value.dtype)
        elif kind == "Exit":
            if edge.value.task not in frame.exits:
                raise frame.unsupported(f"'{operation.name}' is not one of its variables")
            edge = frame.exits[edge.value.task]
        elif kind == "LoopCond":
            frame.tests.append(edge)
        self.hand_on(operation, edge)
        if kind == "Switch":
            for side in (0, 1):
                guard = self.guards.where(edge.guard, self.taken(operation, inputs[1].value, side))
                self.forwarded[operation.output(side)] = edge._replace(guard=guard)

    def taken(self, switch: Operation, predicate: Output, side: int) -> Guard:
        if switch.inputs[1].op.type == "LoopCond":
            return LIVE  # one side is in the body, and the other after the loop
        if predicate.task.is_constant:
            if (value := predicate.task.operation.attrs["value"]).shape:
                raise switch.refuse(f"the predicate must be a scalar, not {list(value.shape)}")
            return LIVE if bool(value) == side else DEAD
        return self.guards.decide(predicate, *((DEAD, LIVE) if side else (LIVE, DEAD)))

    def merge(self, operation: Operation, frame: Frame, controls: list[Edge]) -> None:
        back = [tensor for tensor in operation.inputs if tensor.op.type in BACK_EDGES]
        first = [tensor for tensor in operation.inputs if tensor not in back]
        if not back:
            inputs = [self.edge(tensor) for tensor in first]
            guard = self.guards.first_live([edge.guard for edge in inputs])
            after = self.joined(inputs, controls).after
            task = Task(operation, [edge.value for edge in inputs], after, guard, merges=True)
            return self.add(operation, frame, task)
        if len(back) != 1 or len(first) != 1 or first[0].op not in frame.entering:
            raise frame.unsupported(f"'{operation.name}' needs one Enter and one NextIteration")
        start = frame.entering[first[0].op].value
        edge = _parameter(frame, start, operation.output_types[0], back[0])
        self.hand_on(operation, edge._replace(after=self.joined(controls).after))

    def close(self, frame: Frame) -> None:
        """Makes the loop a task of its parent."""
        if len(frame.tests) != 1:
            raise frame.unsupported(f"it has {len(frame.tests)} LoopCond nodes, not one")
        params = [task.operation.output(0) for task in frame.state]
        types = [tensor.dtype for tensor in params]
        test = [self.definite(frame, frame.tests[0], frame.name)]
        steps = [
            Edge(Output(task, 0)) if x is None else self.definite(frame, self.edge(x), x.name)
            for task, (_, x) in frame.state.items()
        ]
        in_test = _needed(test, set())
        # The test has run by the time of the body, which only repeats what it takes values from.
        in_body = _needed(steps, in_test)
        for task in _ordered(in_body & in_test):
            op = task.operation.definition
            if op is not None and op.stateful and op.name != "ReadVariableOp":
                raise frame.unsupported(f"its test and its body share '{task.operation.name}'")
        cond = _function(frame, in_test, params, test, [test[0].value.dtype.base_dtype])
        body = _function(frame, in_body, params, steps, types)
        _, guard, after = self.joined(list(frame.entering.values()))
        loop = node("While", frame.name, T=types, cond=cond, body=body)
        task = Task(loop, [start for start, _ in frame.state.values()], after, guard)
        assert frame.parent is not None
        frame.parent.tasks.append(task)
        frame.exits = {x: Edge(Output(task, i), guard) for i, x in enumerate(frame.state)}

    def definite(self, frame: Frame, edge: Edge, name: str) -> Edge:
        """The edge as a result, which it is an error to lack."""
        if edge.guard == LIVE:
            return edge
        dtype, otherwise = edge.value.dtype, self.guards.opposite(edge.guard)
        failure = Task(node(DEAD_END, name, dtype=dtype), guard=otherwise)
        choice = self.guards.first_live([edge.guard, otherwise])
        inputs = [edge.value, Output(failure, 0)]
        merge = Task(node("Merge", name, T=dtype, N=2), inputs, edge.after, choice, merges=True)
        frame.tasks += [failure, merge]
        return Edge(Output(merge, 0))


def _parameter(
    frame: Frame, start: Output, dtype: DType, following: SymbolicTensor | None = None
) -> Edge:
    task = Task(node("Placeholder", "", dtype=dtype), given=True)
    frame.state[task] = start, following
    return Edge(Output(task, 0))


def _needed(results: Sequence[Edge], finished: set[Task]) -> set[Task]:
    def needs(reads: Sequence[Task], after: Sequence[Task]) -> list[Task]:
        return [*reads, *(task for task in after if task not in finished)]

    roots = [task for edge in results for task in needs([edge.value.task], edge.after)]
    return set(postorder(roots, lambda task: needs(task.reads, task.after)))


def _function(
    frame: Frame,
    tasks: set[Task],
    inputs: Sequence[SymbolicTensor],
    results: Sequence[Edge],
    types: Sequence[DType],
    waits: Sequence[Edge] = (),
) -> Function:
    block = Block()
    block.fill({task: task.guard for task in frame.tasks if task in tasks})
    outputs = [retyped(block.tensor(x.value), t) for x, t in zip(results, types, strict=True)]
    awaited = block.completing(task for edge in (*results, *waits) for task in edge.after)
    return Function(frame.name, inputs, outputs, block.targets + awaited, frame.parent is not None)


def structured(function: Function, needs: dict[Operation, list[Operation]]) -> Function:
    """The same function with no TensorFlow 1 control flow. `needs` is as from `pruned`."""
    reader = _Reader(function, needs)
    root, targets = reader.root, [op for op in function.targets if op in needs]
    for operation in (*(x.op for x in function.outputs if x not in reader.fed), *targets):
        home = reader.homes[operation]
        if (home.parent if _kind(operation) == "Exit" else home) is not root:
            raise operation.refuse(f"it cannot be fetched, because it is inside {home!r}")
    results = [reader.definite(root, reader.edge(x), x.name) for x in function.outputs]
    types = [edge.value.dtype.base_dtype for edge in results]
    waits = [reader.completions[op] for op in targets]
    return _function(root, set(root.tasks), function.inputs, results, types, waits)
