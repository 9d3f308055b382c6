"""The parts of a dataset's function, and the ways in which each takes a block of elements."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes, errors
from tenfold.core.registry import Op
from tenfold.ops._pipeline.blocks import Block, Column, Row, joined, uniform
from tenfold.ops._pipeline.each import Each
from tenfold.ops._pipeline.functions import Outcome
from tenfold.ops._pipeline.stacking import RULES, on_columns
from tenfold.prims.tracing import Trace, current_trace, tracing
from tenfold.runtime.any_size import resized
from tenfold.runtime.driver import FREE_SPECIALIZATIONS, MAX_SPECIALIZATIONS, Runner
from tenfold.runtime.eager import one_node
from tenfold.runtime.routine import Routine
from tenfold.runtime.stage import run_step

RESIZE = "ResizeBilinear"  # a segment by itself, since shapes mostly vary only before it
_MEASURES = ("Shape", "ShapeN", "Size", "Rank")
_LIGHT = (*_MEASURES, "Cast", "ExpandDims", "Reshape", "Squeeze")  # no quicker when compiled
_FEWEST = 4  # elements in a loop or a stack
_SHORT = 8  # steps
_SMALL_BYTES = 1 << 16
_LOOP_ROWS = 1024
_LOOP_BYTES = 1 << 20


class Segment:
    """One host op, or a run of other ops. It reads the slots `inputs`, and fills `outputs`."""

    def __init__(self, runner: Runner, start: int, end: int) -> None:
        plan = runner.plan
        self.steps = steps = plan.steps[start:end]
        made = [slot for step in steps for slot in range(step.outputs.start, step.outputs.stop)]
        read = {slot for step in steps for slot in step.inputs}
        self.inputs = sorted(read - {*made, *plan.constants})
        self.outputs = [slot for slot in made if plan.last_use[slot] >= end]
        self.dead = [slot for step in steps for slot in step.dead]
        self._blank = [None] * plan.arity + plan.initial

        self._plan = part = copy.copy(plan)
        part.steps, part.outputs = steps, self.outputs
        part.arity, part.initial = len(self._blank), []
        part.last_use = {slot: position - start for slot, position in plan.last_use.items()}
        self.runner = runner.running(runner.function)
        self.runner.plan = part
        self._each = Each(self._on_row)
        self.draws = any("context" in x.op.keywords or x.op.function_attrs for x in steps)
        self._is_light = all(x.op.host or x.op.name in _LIGHT for x in steps)
        self._has_rules = all(x.op.name in RULES for x in steps)
        self._loops: dict[Hashable, _Loop] = {}
        self._whole, self._start = runner, start
        self._steady: dict[int, Any] = dict.fromkeys(self.inputs if steps[1:] else ())
        self._met: set[Hashable] = set()  # the shapes of rows, up to a point
        self._seen: list[Any] = []  # their shapes in the last single element
        self.parts: list[Segment] = []  # which run in its place, once its inputs' shapes vary

    def note(self, shapes_of: Callable[[int], set[Any]]) -> None:
        """Cuts the steps that see changing shapes from those that can still be compiled."""
        steady = {slot: shapes_of(slot) | (seen or set()) for slot, seen in self._steady.items()}
        self._steady = {slot: shapes for slot, shapes in steady.items() if len(shapes) == 1}
        if len(self._steady) == len(steady):
            return
        changing, marks = steady.keys() - self._steady, []
        for step in self.steps:
            marks.append(not changing.isdisjoint(step.inputs))
            if marks[-1] and step.op.name not in _MEASURES:
                changing.update(range(step.outputs.start, step.outputs.stop))
        if cuts := [n for n in range(1, len(marks)) if marks[n] != marks[n - 1]]:
            self.parts, self._steady = cut(self._whole, self._start, [0, *cuts], len(marks)), {}

    def advance(self, env: list[Any]) -> None:
        """Takes one element through it."""
        if self._steady and self._seen != (
            seen := [getattr(env[x], "shape", ()) for x in self._steady]
        ):
            self._seen = seen
            self.note(lambda slot: {getattr(env[slot], "shape", ())})
        if self.parts:
            for part in self.parts:
                part.advance(env)
            return
        results = self._on_row([env[slot] for slot in self.inputs])
        for slot in self.dead:
            env[slot] = None
        for slot, result in zip(self.outputs, results, strict=True):
            env[slot] = result

    def _env(self, inputs: Sequence[Any], blank: list[Any]) -> list[Any]:
        env = blank.copy()
        for slot, item in zip(self.inputs, inputs, strict=True):
            env[slot] = item
        return env

    def _on_row(self, row: Row) -> Row:
        env, step = self._env(row, self._blank), self.steps[0]
        if step.op.name == RESIZE and self.outputs:
            images, size = step.pick(env)
            if (result := resized(images, size, step.attrs)) is not None:
                return [result]
        if len(self.steps) == 1 and step.op.name == "ExpandDims" and self.outputs:
            image, axis = step.pick(env)  # as before each resizing of one image
            if type(image) is np.ndarray and axis.tolist() == 0:
                return [image[None]]
        if not self._is_light and not self._is_restless(row):
            return self.runner._run(env)
        for position in range(len(self.steps)):
            run_step(self._plan, position, env)
        return [env[slot] for slot in self.outputs]

    def _is_restless(self, row: Row) -> bool:
        """Whether the row is small, and has had more shapes than there can be programs."""
        if self.draws or len(self.steps) > _SHORT or Routine.is_deterministic:
            return False
        if len(self._met) > MAX_SPECIALIZATIONS:
            return sum(getattr(item, "nbytes", 0) for item in row) < _SMALL_BYTES
        self._met.add(tuple([getattr(item, "shape", ()) for item in row]))
        return False

    def lowered(self, inputs: Sequence[Any]) -> list[Any]:
        constants = self._plan.constants
        return self._plan.lower(
            self._env(inputs, list(map(constants.get, range(len(self._blank)))))
        )

    def _by_rules(self, count: int, inputs: list[Any], varies: list[bool]) -> Block | None:
        if count < _FEWEST or not self._has_rules:
            return None
        env, varying = self._env(inputs, self._blank), set(itertools.compress(self.inputs, varies))
        for step in self.steps:
            operands, own = step.pick(env), [slot in varying for slot in step.inputs]
            if (columns := on_columns(step, count, operands, own)) is None:
                return None
            env[step.outputs] = columns
            varying.update(range(step.outputs.start, step.outputs.stop))
        return Block(count, [env[slot] for slot in self.outputs])

    def _in_loop(self, count: int, inputs: list[Any], varies: list[bool]) -> Any:
        pairs = zip(inputs, varies, strict=True)
        key = *varies, *[getattr(x, "shape", ())[own:] for x, own in pairs]
        if key not in self._loops and len(self._loops) < FREE_SPECIALIZATIONS:
            self._loops[key] = _Loop(self, inputs, varies)
        return self._loops[key](count, inputs) if key in self._loops else None

    def __call__(self, count: int, inputs: list[Any], varies: list[bool], threads: int) -> Outcome:
        pairs = list(zip(inputs, varies, strict=True))
        done: list[Block] = []
        start = 0
        if count >= _FEWEST and not self.steps[0].op.host:
            stacks: list[Any] = [uniform(x) if own else x for x, own in pairs]
            while start < count and not any(stack is None for stack in stacks):
                rest = [x[start:] if own else x for x, own in zip(stacks, varies, strict=True)]
                try:
                    columns = self._in_loop(count - start, rest, varies)
                except errors.OpError:
                    break  # nothing has changed, and each element can now fail by itself
                if not columns:
                    break
                done.append(Block(len(columns[0]), columns))
                start += done[-1].count
        failures: dict[int, errors.OpError] = {}
        if not start and (block := self._by_rules(count, inputs, varies)) is not None:
            return block, failures
        if start < count:
            rest = [x[start:] if own else [x] * (count - start) for x, own in pairs]
            rows = Block(count - start, rest).rows()
            results, failed = self._each(rows, 1 if self.draws else threads)
            done += [results] if results.count else []
            failures = {start + number: error for number, error in failed.items()}
        return joined(done) if done else Block(0, []), failures


def cut(runner: Runner, offset: int, starts: list[int], end: int) -> list[Segment]:
    return [Segment(runner, offset + a, offset + b) for a, b in itertools.pairwise([*starts, end])]


class _Loop:
    """A segment for up to `capacity` elements of given shapes, as one program."""

    def __init__(self, segment: Segment, inputs: list[Any], varies: list[bool]) -> None:
        self._segment, self._varies = segment, varies
        examples = [x[0, ...] if own else x for x, own in zip(inputs, varies, strict=True)]
        trace, self.capacity = Trace(), 0
        try:
            with tracing(trace):
                rows = [p.Value(x.dtype, x.shape) if hasattr(x, "ndim") else x for x in examples]
                trace.examples.update(
                    (row, x)
                    for row, x, own in zip(rows, examples, varies, strict=True)
                    if not own and type(row) is p.Value
                )
                self._types = segment.lowered(rows)
        except (p.Untraceable, errors.OpError):
            return
        carried = [*itertools.compress(rows, varies), *self._types]
        if not all(type(x) is p.Value and not x.dtype.hasobject for x in carried):
            return
        most = min(_LOOP_BYTES // max(sum(x.nbytes for x in carried), 1), _LOOP_ROWS)
        self.capacity = 1 << most.bit_length() - 1 if most >= _FEWEST else 0
        op = Op("Rows", "args: *Tin -> output: *Tout", self._lower, {}, host=False, stateful=True)
        types = {"Tin": len(inputs) + 1, "Tout": len(self._types)}
        runner = one_node(op, {name: (dtypes.variant,) * count for name, count in types.items()})
        self._runner = runner.running(runner.function, type(segment.runner))
        self._runner.plan.lock = segment.runner.plan.lock

    def _lower(self, operands: list[Any]) -> list[Any]:
        if current_trace() is None:
            raise ValueError("an element was refused")
        count, *inputs = operands

        def step(row: p.Value, *columns: p.Value) -> list[p.Value]:
            pairs = zip(inputs, self._varies, strict=True)
            results = self._segment.lowered([p.gather(x, row) if own else x for x, own in pairs])
            return [
                row + 1,
                *[p.scatter(*pair, row) for pair in zip(columns, results, strict=True)],
            ]

        columns = [p.zeros((self.capacity, *x.shape), x.dtype) for x in self._types]
        return p.while_loop(lambda row, *_: row < count, step, [p.constant(0, np.int32), *columns])[
            1:
        ]

    def __call__(self, count: int, inputs: list[Any]) -> list[Column] | None:
        """The results for as many of the first elements as it has room for."""
        count = min(count, capacity := self.capacity)
        if count < _FEWEST:
            return None
        pairs = zip(inputs, self._varies, strict=True)
        padded = [_filled(x, capacity) if own else x for x, own in pairs]
        columns = self._runner(np.array(count, np.int32), *padded)
        return [x[:count] if 2 * count > capacity else x[:count].copy() for x in columns]


def _filled(column: np.ndarray, capacity: int) -> np.ndarray:
    if len(column) >= capacity:
        return column[:capacity]
    room = np.empty((capacity, *column.shape[1:]), column.dtype)
    room[: len(column)] = column
    return room
