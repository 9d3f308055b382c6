"""Runs functions: signatures, session runs, loop bodies and single eager ops alike."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.core import file_policy
from tenfold.core.functions import Function
from tenfold.core.resources import Resources
from tenfold.prims import Structure
from tenfold.prims.ir import substituting
from tenfold.prims.tracing import current_trace
from tenfold.runtime.devices import Device, current_device
from tenfold.runtime.inlining import confinements_of
from tenfold.runtime.plan import Plan, Step, unwrap, wrap
from tenfold.runtime.routine import Routine, compile_mode
from tenfold.runtime.stage import Env, Reads, Shortcut, Stage, Stale, run_step

# A place in a plan is traced at once for this many shapes, and later only for shapes that recur.
FREE_SPECIALIZATIONS = 8
MAX_SPECIALIZATIONS = 64
_RECURRENCES = 3


class Site:
    """The stages that start at one position of a plan, by what they were traced for."""

    def __init__(self, plan: Plan, position: int, device: Device) -> None:
        self.plan = plan
        self.position = position
        self.device = device
        self.stages: dict[tuple[int, Hashable], Stage] = {}
        self.reads: tuple[Reads, ...] = ()  # nearly always one
        self.latest: Stage | None = None
        self._sightings: dict[Hashable, int] = {}
        self._is_alone = False  # whether the step joins no program, whatever the shapes

    def find(self, env: Env) -> Stage | None:
        for number, reads in enumerate(self.reads):
            if (stage := self.stages.get((number, reads.key(env)))) is not None:
                return stage
        return None

    def __call__(self, env: Env) -> int:
        if self._is_alone:
            run_step(self.plan, self.position, env)
            return self.position + 1
        stage = self.stages.get((0, self.reads[0].key(env))) if self.reads else None
        if stage is not None or (self.reads[1:] and (stage := self.find(env)) is not None):
            try:
                return stage(env)
            except Stale:
                self.stages.clear()
        if self.latest is not None and not self._worth_tracing(self.latest.reads.key(env)):
            return self._one_by_one(env, max(self.latest.end, self.position + 1))
        self.latest = stage = Stage(self.plan, self.position, env, self.device)
        first = self.plan.steps[self.position]
        if stage.end == stage.start and not first.op.function_attrs:
            self._is_alone = any(isinstance(item, Structure) for item in first.pick(env))
        for step in self.plan.steps[self.position : stage.end + 1]:
            if step.guess is not None:
                step.guess.listeners.add(self.stages.clear)
        if stage.reads not in self.reads:
            self.reads += (stage.reads,)
        self.stages[self.reads.index(stage.reads), stage.reads.key(env)] = stage
        return stage(env)

    def _one_by_one(self, env: Env, end: int) -> int:
        with substituting(self._substitutes):
            for position in range(self.position, end):
                run_step(self.plan, position, env)
        return end

    @cached_property
    def _substitutes(self) -> Any:
        if self.device.always_compiles or compile_mode() == "never":
            return {}
        from tenfold.runtime.changing_shapes import SUBSTITUTES

        return SUBSTITUTES

    def _worth_tracing(self, key: Hashable) -> bool:
        if len(self.stages) < FREE_SPECIALIZATIONS:
            return True
        if Routine.is_deterministic:
            if len(self.stages) >= MAX_SPECIALIZATIONS:
                self.stages.pop(next(iter(self.stages)), None)
            return True
        if len(self._sightings) > 16 * MAX_SPECIALIZATIONS:
            self._sightings.clear()
        self._sightings[key] = sightings = self._sightings.get(key, 0) + 1
        if len(self.stages) < MAX_SPECIALIZATIONS:
            return sightings >= _RECURRENCES
        # When full, only a shape that has become far more common than the rest gets in.
        if sightings < MAX_SPECIALIZATIONS:
            return False
        self._sightings.clear()
        self.stages.pop(next(iter(self.stages)), None)
        return True


class Runner:
    """Calls a function on arrays. `captures` are values for its last inputs, the same every call.

    Nodes keep state, such as a random stream, in `resources`, under `identity` and their name.
    """

    plan_type = Plan

    def __init__(
        self,
        function: Function,
        resources: Resources,
        captures: Sequence[Any] = (),
        identity: Hashable = None,
    ) -> None:
        self.function = function
        self._resources = resources
        self.captures = captures
        self._identity = identity
        self._sites: dict[Device, list[Any]] = {}
        self._callees: list[Function] = []

    @cached_property
    def plan(self) -> Plan:
        def callee(function: Function, identity: Hashable) -> Callable[..., list[Any]]:
            self._callees.append(function)
            return type(self)(function, resources, identity=identity).on_values

        resources = self._resources
        with np.errstate(all="ignore"):
            return self.plan_type(self.function, self.captures, resources, self._identity, callee)

    @cached_property
    def has_foreign_captures(self) -> bool:
        """Whether a custom device keeps any of them, and so has a say in every call."""
        return any(hasattr(value, "keeper") for value in self.captures)

    @cached_property
    def over_rows(self) -> Any:
        """The function as dataset ops call it: on many elements at once."""
        from tenfold.runtime.rows import RowRunner

        return RowRunner(self)

    def running(self, function: Function, kind: type[Runner] | None = None) -> Runner:
        """A runner with this one's captures and state, for a variant of its function."""
        return (kind or type(self))(function, self._resources, self.captures, self._identity)

    def _sites_on(self, device: Device) -> list[Any]:
        if device not in self._sites:
            plan = self.plan
            sites = [
                _host_site(step, position + 1) if step.op.host else Site(plan, position, device)
                for position, step in enumerate(plan.steps)
            ]
            self._sites[device] = list(map(device.watch, sites, plan.steps))
        return self._sites[device]

    @cached_property
    def _may_take_paths(self) -> bool:
        """Whether it takes strings, and has nodes from a file that may read them as paths."""
        plan = self.plan
        if not any(x.dtype.base_dtype is dtypes.string for x in self.function.inputs[: plan.arity]):
            return False
        # A `FunctionCall` runs a loaded function whose nodes cannot be seen from here.
        if any(step.op.confinement or step.op.name == "FunctionCall" for step in plan.steps):
            return True
        return bool(confinements_of(self._callees))

    def __call__(self, *arguments: Any) -> list[Any]:
        with np.errstate(all="ignore"):
            if self._may_take_paths:
                with file_policy.passing(arguments):
                    return self._run(arguments)
            return self._run(arguments)

    def _run(self, arguments: Iterable[Any]) -> list[Any]:
        plan, sites = self.plan, self._sites_on(current_device())
        env = [*arguments, *plan.initial]
        position, end = 0, len(sites)
        while position < end:
            position = sites[position](env)
        return [env[slot] for slot in plan.outputs]

    def shortcut(self, arrays: list[Any], places: Sequence[int]) -> Shortcut | None:
        """A quicker way to make calls like the last, whose arguments are `arrays` at `places`."""
        sites = self._sites_on(current_device())
        if not sites or not isinstance(sites[0], Site):
            return None
        if (latest := sites[0].latest) is None or latest.end < len(sites):
            return None
        stage = sites[0].find([arrays[place] for place in places])
        return None if stage is None else stage.shortcut(places, len(arrays))

    def whole_stage(self, arguments: Sequence[Any]) -> Stage | None:
        """The stage that has been traced for such arguments, if it is all of the function."""
        sites = self._sites_on(current_device())
        if not sites or not isinstance(sites[0], Site):
            return None
        stage = sites[0].find([*arguments, *self.plan.initial])
        return stage if stage is not None and stage.end == len(sites) else None

    def on_values(self, *values: Any) -> list[Any]:
        """The function as lowerings see it: it joins the current trace, or else runs."""
        if len(values) != self.plan.arity:
            raise ValueError(
                f"{self.function.name} takes {self.plan.arity} inputs, not {len(values)}"
            )
        if current_trace() is not None:
            return self.plan.lower(values)
        return list(map(wrap, self._run(map(unwrap, values))))


def _host_site(step: Step, following: int) -> Callable[[Env], int]:
    compute, pick, outputs, dead = step.compute, step.pick, step.outputs, step.dead

    def run(env: Env) -> int:
        env[outputs] = compute(pick(env))
        for slot in dead:
            env[slot] = None
        return following

    return run
