"""Stages: runs of a plan's steps, traced into one program for given shapes."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tenfold.base import errors
from tenfold.base.forking import held_over_fork
from tenfold.core.defaults import SCOPE
from tenfold.prims import Cell, Structure, Untraceable, Value, constant
from tenfold.prims.control import Layout, flatten, unflatten
from tenfold.prims.interpreter import QUIET, picker
from tenfold.prims.ir import RemoteArray, parameter
from tenfold.prims.program import Program, Updates
from tenfold.prims.tracing import SOUND, Trace, tracing
from tenfold.runtime.devices import PLACEMENT, Device
from tenfold.runtime.plan import Plan
from tenfold.runtime.routine import Routine

Env = list[Any]
# From arrays to results, or to None if the call must take the long way after all.
Shortcut = Callable[..., list[Any] | None]
ARRAYS = (np.ndarray, RemoteArray)
_MAX_WRITTEN = 4096  # cells in one stage, since tracing copies the record of them at every step
# Variables that others change so often, within so many calls, are passed like inputs.
_RESTLESS_CHANGES, _RESTLESS_CALLS = 3, 24


# A child that was forked while new values replaced old ones in place would have half of each.
_OVERWRITING = held_over_fork(threading.Lock())


class Stale(Exception):
    """A variable no longer has the type that the stage was traced for."""


class Reads(NamedTuple):
    """The slots that a stage depends on."""

    arrays: tuple[int, ...]  # for their types
    guarded: tuple[int, ...]  # for their values too
    objects: tuple[int, ...]  # resources, for their identity, and structures

    def key(self, env: Env) -> Hashable:
        key: list[Any] = []
        for slot in self.arrays:
            array = env[slot]
            key += array.shape, array.dtype
        for slot in self.guarded:
            key.append(np.asarray(env[slot]).tobytes())
        if self.objects:
            leaves, layout = flatten([env[slot] for slot in self.objects])
            key += layout, *[leaf.type for leaf in leaves]
        return tuple(key)


def run_step(plan: Plan, position: int, env: Env) -> None:
    step = plan.steps[position]
    if step.touches_cells:
        with plan.lock:
            env[step.outputs] = step.compute(step.pick(env))
    else:
        env[step.outputs] = step.compute(step.pick(env))
    for slot in step.dead:
        env[slot] = None


class _Tracer:
    """Lowers steps until one needs what only running the others can tell."""

    def __init__(self, plan: Plan, env: Env) -> None:
        self.plan = plan
        self.env = env
        self.trace = Trace()
        self.inputs: dict[int, Any] = {}  # by slot: what the stage takes from the environment
        self.made: dict[int, Any] = {}

    def _operand(self, slot: int, takes_structures: bool) -> Any:
        for known in (self.made, self.plan.constants):
            if slot in known:
                return known[slot]
        item = self.env[slot]
        # One op on a list is cheap as it is; in a program it would copy all of the list.
        if isinstance(item, Structure) and not takes_structures:
            raise Untraceable
        if slot not in self.inputs:
            if isinstance(item, ARRAYS):
                self.inputs[slot] = parameter(item.dtype, item.shape)
                self.trace.examples[self.inputs[slot]] = item
            else:
                leaves, layout = flatten([item])
                (self.inputs[slot],) = unflatten([Value(*leaf.type) for leaf in leaves], layout)
        return self.inputs[slot]

    def advance(self, start: int) -> int:
        """The position of the first step that is not in the trace."""
        with tracing(self.trace):
            for position in range(start, len(self.plan.steps)):
                step, written = self.plan.steps[position], dict(self.trace.written)
                if len(written) > _MAX_WRITTEN:
                    return position
                try:
                    if step.op.host and any(slot not in self.made for slot in self._variable(step)):
                        raise Untraceable
                    control = bool(step.op.function_attrs)
                    operands = [self._operand(slot, control) for slot in step.inputs]
                    results = step.lower_hopefully(operands)
                except (Untraceable, errors.OpError):
                    # An error may be in an untaken branch. If not, running the step raises it.
                    self.trace.written = written
                    return position
                self.made.update(enumerate(results, step.outputs.start))
        return len(self.plan.steps)

    def _variable(self, step: Any) -> list[int]:
        return [slot for slot in step.inputs if slot not in self.plan.constants]


class Stage:
    """Steps from `start` to `end` as a program. With none, it runs the step at `start` by itself.

    The program's parameters are its inputs, the cells that may change, then its weights: those that
    it only reads. Its outputs are the live values, the cells' new values, then its soundness.
    """

    def __init__(self, plan: Plan, start: int, env: Env, device: Device) -> None:
        tracer = _Tracer(plan, env)
        self.plan, self.start, self.end = plan, start, tracer.advance(start)
        trace, inputs = tracer.trace, tracer.inputs
        trace.examples.clear()  # or the caller's arrays would live until the next collection
        arrays = tuple(slot for slot, item in inputs.items() if type(item) is Value)
        objects = tuple(slot for slot in inputs if slot not in arrays)
        guarded = tuple(slot for slot in arrays if inputs[slot] in trace.guarded)
        self.reads = Reads(arrays, guarded, objects)
        self._pick = picker(arrays)
        self._dead = [
            slot for step in plan.steps[start : self.end] for slot in step.dead if slot in inputs
        ]

        live = {slot: x for slot, x in tracer.made.items() if plan.last_use[slot] >= self.end}
        self._known = {
            s: x.array for s, x in live.items() if type(x) is Value and x.array is not None
        }
        self.slots = [
            s for s in dict.fromkeys([*plan.outputs, *live]) if s in live and s not in self._known
        ]
        outputs, layout = flatten([live[slot] for slot in self.slots])
        self._layout: Layout | None = None if all(kind is Value for kind, *_ in layout) else layout

        sound = trace.written.pop(SOUND, None)
        self._checks = sound is not None
        self._written = list(trace.written)
        # Weights are prepared on the host, so a value on the device is passed like an input.
        self._device = device
        changing = {*trace.written, *plan.assigned, *plan.restless}
        self._updated = [c for c in trace.cells if c in changing or device.holds(c.array)]
        self._weights = sorted(
            trace.cells.keys() - self._updated, key=lambda c: trace.cells[c].serial
        )
        self._types = {cell: value.type for cell, value in trace.cells.items()}
        params = flatten([inputs[slot] for slot in arrays + objects])[0]
        places = {cell: place for place, cell in enumerate(self._updated, len(params))}
        pairs = tuple(
            (position, places[cell])
            for position, (cell, value) in enumerate(trace.written.items(), len(outputs))
            if self._types.get(cell) == value.type
        )
        self._first_written = len(outputs)
        params += [trace.cells[cell] for cell in self._updated + self._weights]
        outputs += [*trace.written.values(), *([sound] if sound is not None else [])]
        updates = Updates(pairs, len(outputs) - 1 if pairs and self._checks else None)
        self.routine = Routine(Program(params, outputs), len(self._weights), device, updates)
        if plan.compiles_at_once:
            self.routine.compile_at_once()
        self._epoch = -1
        self._bound: list[Any] | None = None
        self._rebound_at: deque[int] = deque(maxlen=_RESTLESS_CHANGES)
        self._calls = 0

    def _load(self, cells: Sequence[Cell], privately: bool = False) -> list[Any]:
        arrays = [c.private if privately and c.private is not None else c.array for c in cells]
        for cell, array in zip(cells, arrays, strict=True):
            if array is None or (array.dtype, array.shape) != self._types[cell]:
                raise Stale
        return arrays

    def _refresh(self) -> None:
        epoch = Cell.epoch
        bound = self._bound
        if bound is None or any(
            c.array is not a for c, a in zip(self._weights, bound, strict=True)
        ):
            with Cell.lock:  # or another thread could bind older weights over these
                weights = self._load(self._weights)
                if any(map(self._device.holds, weights)) or (bound and self._is_restless()):
                    pairs = zip(self._weights, bound or weights, strict=True)
                    self.plan.restless.update(c for c, old in pairs if c.array is not old)
                    raise Stale
                self.routine.bind(weights)
                self._bound = weights
        self._epoch = epoch

    def _is_restless(self) -> bool:
        """Whether its weights change every few calls, so that preparing them is a waste."""
        moments = self._rebound_at
        moments.append(self._calls)
        often = len(moments) == _RESTLESS_CHANGES and moments[-1] - moments[0] <= _RESTLESS_CALLS
        return often and self.routine.is_cheap_to_replace

    def shortcut(self, places: Sequence[int], count: int) -> Shortcut | None:
        """The whole call in one step, if this stage is all of it and only needs arguments' types.

        The plan's arguments are at `places` among the shortcut's `count`.
        """
        plan, routine, checks, device = self.plan, self.routine, self._checks, self._device
        whole = self.start == 0 and self.end == len(plan.steps)
        if not whole or any(self.reads[1:]):
            return None
        order = [places[slot] for slot in self.reads.arrays]
        pick = None if order == list(range(count)) else picker(order)

        def update(*arrays: Any) -> list[Any] | None:
            if SCOPE.asked or PLACEMENT.default is not device:
                return None
            env = [*[arrays[place] for place in places], *plan.initial]
            try:
                QUIET.copy().run(self, env)
            except Stale:
                return None
            return [env[slot] for slot in plan.outputs]

        def call(*arrays: Any) -> list[Any] | None:
            # This is `current_device()` only where it is quick: in a scope, calls go the long way.
            if self._epoch != Cell.epoch or SCOPE.asked or PLACEMENT.default is not device:
                return None
            self._calls += 1
            results = routine.run(*(pick(arrays) if pick else arrays))
            return None if checks and not results.pop() else results

        is_plain = self.slots == plan.outputs and not (
            self._written or self._updated or self._layout
        )
        # A guess that fails replaces the stage, which only the long way would notice.
        return call if is_plain else None if any(x.guess for x in plan.steps) else update

    @cached_property
    def is_pure(self) -> bool:
        """Whether it takes and gives only arrays, and touches no state."""
        return not (self._types or self._written or self._layout or self.reads.objects)

    def pure_function(self, run: Shortcut | None = None) -> Shortcut:
        """A pure stage that is all of its plan, as a function of the plan's arguments.

        `run` stands in for the routine.
        """
        routine, pick, checks, outputs = self.routine, self._pick, self._checks, self.plan.outputs
        is_ordered, known, slots = self.slots == outputs, self._known, self.slots
        if run and is_ordered and not checks and self.reads.arrays == (*range(self.plan.arity),):
            return run

        def call(*arrays: Any) -> list[Any] | None:
            results: Any = (run or routine.run)(*pick(arrays))
            if checks and not results.pop():
                return None
            if is_ordered:
                return results
            found = known | dict(zip(slots, results, strict=True))
            return [found[slot] for slot in outputs]

        return call

    def __call__(self, env: Env) -> int:
        """Runs the stage, and returns the position of the next step."""
        if self.end == self.start:
            run_step(self.plan, self.start, env)
            return self.start + 1
        if self.is_pure and self._bound is not None:
            self._leave(self.routine.run(*self._pick(env)), env)
        elif self._written:
            with self.plan.lock:
                self._run(env)
        else:
            self._run(env)
        return self.end

    def _run(self, env: Env) -> None:
        if self._epoch != Cell.epoch:
            self._refresh()
        self._calls += 1
        arguments = self._pick(env)
        if self.reads.objects:
            leaves = flatten([env[slot] for slot in self.reads.objects])[0]
            arguments = [*arguments, *(leaf.array for leaf in leaves)]
        is_private = self.plan.lock is not Cell.lock  # then it must not wait for that of others
        in_place = None if is_private else self.routine.run_in_place
        if self._updated:
            arguments = [*arguments, *self._load(self._updated, in_place is not None)]
        results: list[Any] | None
        if in_place is None:
            results = self.routine.run(*arguments)
        else:
            spare = [None] * self._first_written + [cell.private for cell in self._written]
            with _OVERWRITING:
                results = in_place(arguments, spare)
        self._leave(results, env, in_place is not None)

    def _leave(self, results: list[Any] | None, env: Env, are_unseen: bool = False) -> None:
        if results is None or (self._checks and not results.pop()):
            # Nothing has been stored yet, so the steps can run again to say what is wrong.
            for position in range(self.start, self.end):
                run_step(self.plan, position, env)
            return
        for cell in reversed(self._written):
            if are_unseen:
                cell.keep(results.pop())
            elif self.plan.lock is not Cell.lock:
                cell.array = results.pop()
            else:
                cell.store(self._device.place(results.pop()))
        if self._layout is not None:
            results = self._assembled(results, self._layout)
        for slot, result in zip(self.slots, results, strict=True):
            env[slot] = result
        for slot, array in self._known.items():
            env[slot] = array
        for slot in self._dead:
            env[slot] = None

    @staticmethod
    def _assembled(arrays: list[Any], layout: Layout) -> list[Any]:
        items, start = [], 0
        for entry in layout:
            inner = arrays[start : (start := start + entry[1])]
            items += inner if entry[0] is Value else unflatten(list(map(constant, inner)), (entry,))
        return items
