"""Runs a dataset's function on a block of elements, a segment of its plan at a time.

A host op takes all the elements in one call if it can. The ops between host ops become one loop
over the elements, which is compiled like any program. What is left runs element by element, on
several threads if that is slow. A large element goes through all its segments at once. Every
node still sees the elements in order, so seeded random ops draw what they would otherwise.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.base import errors
from tenfold.base.forking import renewed
from tenfold.core.operation import Operation
from tenfold.core.resources import Resources
from tenfold.ops._pipeline.blocks import Block, Row, picked, shapes
from tenfold.ops._pipeline.each import Each
from tenfold.ops._pipeline.functions import Outcome, Touch
from tenfold.runtime.any_size import ONE_THREAD
from tenfold.runtime.devices import PLACEMENT, Device
from tenfold.runtime.driver import Runner
from tenfold.runtime.inlining import confinements_of, operations_of
from tenfold.runtime.segments import RESIZE, Segment, cut

# Stateful ops that only make a value, or check one. A static table counts among the captures.
_HARMLESS = re.compile(
    r"Random.*|.*TruncatedNormal|Multinomial|SampleDistortedBoundingBox.*|Assert|Placeholder"
    r"|ReadFile|MatchingFiles|DummySeedGenerator|DummyMemoryCache|LookupTable(Find|Size)V2"
    r"|(?!Reduce|Save|Python).*Dataset(V\d)?"
)
_READS = re.compile("ReadVariableOp|ResourceGather.*|VariableShape|VarHandleOp|.*HashTable.*")
_LARGE = 1 << 17  # bytes from which an element is best taken through all the steps while in cache


def touch_of(operation: Operation) -> Touch:
    op = operation.definition
    if op is None or not op.stateful or _HARMLESS.fullmatch(op.name):
        return Touch.NOTHING
    return Touch.READS if _READS.fullmatch(op.name) else Touch.WRITES


class _OnCpu(Runner):
    def _sites_on(self, device: Device) -> list[Any]:
        return super()._sites_on(PLACEMENT.cpu)


class _OnOneThread(Runner):
    """The threads share out elements, and leave the compiler's pool to the training step."""

    def _sites_on(self, device: Device) -> list[Any]:
        return super()._sites_on(ONE_THREAD)


class _Columns:
    """A plan's slots for a block. Each holds a column, or what all the elements share."""

    def __init__(self, env: list[Any], block: Block, threads: int, keeps: bool) -> None:
        """It `keeps` the slots that segments are done with, if those do not run in order."""
        self._env, self._threads, self._keeps = env, threads, keeps
        self._varying: set[int] = set()
        self.early: list[Segment] = []
        self.late: list[Segment] = []  # those that make large arrays, and all that follow from them
        self._numbers = np.arange(block.count)  # of the elements that have not failed
        self._failures: dict[int, errors.OpError] = {}
        for slot, column in enumerate(block.columns):
            if type(column) is list and all(item is column[0] for item in column):
                env[slot] = column[0]
            else:
                self._varying.add(slot)

    def advance(self, segment: Segment) -> None:
        env, varying, numbers = self._env, self._varying, self._numbers
        if not len(numbers):
            return
        segment.note(lambda slot: shapes(env[slot] if slot in varying else [env[slot]]))
        if segment.parts:
            for part in segment.parts:
                self.advance(part)
            return
        inputs = [env[slot] for slot in segment.inputs]
        varies = [slot in varying for slot in segment.inputs]
        results, failed = segment(len(numbers), inputs, varies, self._threads)
        for slot in () if self._keeps else segment.dead:
            env[slot] = None
            varying.discard(slot)
        firsts = [column[0] for column in results.columns if results.count]
        is_late = sum(getattr(item, "nbytes", 0) for item in firsts) > _LARGE or any(
            slot in earlier.outputs for earlier in self.late for slot in segment.inputs
        )
        (self.late if is_late else self.early).append(segment)
        self._store(segment.outputs, results, failed)

    def finish(self, each: Each, outputs: Sequence[int], is_batched: bool) -> None:
        """Gives `each` the whole environment of every element."""
        if len(self._numbers):
            rows = self.outcome(range(len(self._env)))[0].rows()
            self._store(outputs, *each(rows, self._threads, is_batched))

    def _store(self, slots: Sequence[int], results: Block, failed: dict[int, Any]) -> None:
        env, varying, numbers = self._env, self._varying, self._numbers
        if failed:
            self._failures |= {int(numbers[row]): error for row, error in failed.items()}
            kept = np.delete(np.arange(len(numbers)), list(failed))
            self._numbers = numbers[kept]
            for slot in varying:
                env[slot] = picked(env[slot], kept)
        for slot, column in zip(slots, results.columns, strict=bool(results.count)):
            env[slot] = column
            varying.add(slot)

    def outcome(self, slots: Sequence[int]) -> Outcome:
        env, count = self._env, len(self._numbers)
        columns = [env[slot] if slot in self._varying else [env[slot]] * count for slot in slots]
        return Block(count, columns), self._failures


class RowRunner:
    """What `Mapped` needs of a function."""

    def __init__(self, runner: Runner) -> None:
        operations, resources = operations_of([runner.function]), runner._resources
        self.name = runner.function.name
        self.touch = max(map(touch_of, operations), default=Touch.NOTHING)
        kind = _OnCpu if self.touch else _OnOneThread
        self._runner = kind(runner.function, Resources(resources.parent or resources))
        draws = [x.attrs for x in operations if x.definition and "context" in x.definition.keywords]
        self._is_seeded = any(attrs.get("seed") or attrs.get("seed2") for attrs in draws)
        # Elements that go through a graph from a file are judged one by one.
        self._is_whole = self.touch == Touch.WRITES or bool(confinements_of([runner.function]))
        self._order: tuple[list[Segment], list[Segment]] | None = None  # once elements are large
        self._each = Each(lambda row: self.one(*row), np.inf)
        self._each_late = Each(self._late, np.inf)
        if self.touch == Touch.NOTHING:
            # It writes only its own random streams, so it need not wait for a training step.
            self._runner.plan.lock = renewed(threading.RLock())

    def restarted(self) -> RowRunner:
        return RowRunner(self._runner) if self._is_seeded else self

    def one(self, *arguments: Any) -> list[Any]:
        if len(arguments) != (arity := self._runner.plan.arity):
            raise errors.InvalidArgumentError.of(f"it takes {arity} tensors, not {len(arguments)}")
        if self._is_whole:
            return self._runner(*arguments)
        env = [*arguments, *self._runner.plan.initial]
        with np.errstate(all="ignore"):
            for segment in self._segments:
                segment.advance(env)
        return [env[slot] for slot in self._runner.plan.outputs]

    @cached_property
    def _segments(self) -> list[Segment]:
        alone = [x.op.host or x.op.name == RESIZE for x in self._runner.plan.steps]
        starts = [n for n, own in enumerate(alone) if own or not n or alone[n - 1]]
        return cut(self._runner, 0, starts, len(alone))

    def _late(self, row: Row) -> Row:
        assert self._order is not None
        env = list(row)
        for segment in self._order[1]:
            segment.advance(env)
        return [env[slot] for slot in self._runner.plan.outputs]

    def many(self, block: Block, captures: Row, threads: int, is_batched: bool) -> Outcome:
        plan, order = self._runner.plan, self._order
        if self._is_whole or len(block.columns) + len(captures) != plan.arity:
            keeps_order = self._is_seeded and self.touch != Touch.WRITES
            rows: list[Row] = [(*row, *captures) for row in block.rows()]
            return self._each(rows, 1 if keeps_order else threads)
        columns = _Columns([*block.columns, *captures, *plan.initial], block, threads, bool(order))
        with np.errstate(all="ignore"):
            for segment in order[0] if order else self._segments:
                columns.advance(segment)
        if order:
            columns.finish(self._each_late, plan.outputs, is_batched)
        outcome = columns.outcome(plan.outputs)
        must_keep_order = self._is_seeded and any(segment.draws for segment in columns.late)
        if not order and columns.late and outcome[0].count and not must_keep_order:
            self._order = columns.early, columns.late
        return outcome
