"""A region's entry point: a CPython function of a frame and the input and output arrays.

A call then costs no more than one of a builtin. It returns a `Status`.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from tenfold.compiler.cpu import (
    groups,
    product,
)
from tenfold.compiler.cpu.kernel import (
    FRAME,
    Slot,
    Status,
    clocked,
    count_from,
    entry,
)
from tenfold.compiler.cpu.module import NEEDING_FINITE, Module
from tenfold.compiler.cpu.pool import idling
from tenfold.compiler.cpu.teams import Callee, Member, Team
from tenfold.compiler.elements import LINE, Buffer, Start, View
from tenfold.compiler.groups import Group
from tenfold.compiler.llvm.builder import Builder, Reg, literal
from tenfold.compiler.memory import lifetimes, plan_arena
from tenfold.compiler.nests import Nest
from tenfold.compiler.overwrites import find_overwrites
from tenfold.compiler.passes.rewriting import disabled_passes
from tenfold.compiler.profile import KernelNote, describe
from tenfold.compiler.schedule import Branch, Loop, Scheduler, all_steps, kernels_in
from tenfold.prims.ir import TensorType
from tenfold.prims.program import Program, Updates

IMPORTS = (
    "PyErr_CheckSignals",
    "PyEval_RestoreThread",
    "PyEval_SaveThread",
    "PyLong_FromLongLong",
)
_ARRAY_DATA = object.__basicsize__  # an ndarray's address comes first after the object's header
_HOLD_GIL_CYCLES = 50_000  # shorter work is not worth waking another Python thread for
_BRIEF_CYCLES = 30_000  # less than it costs to take a call's data to another core and back
_POLL_CYCLES = 100_000_000
_UNKNOWN_TRIPS = _POLL_CYCLES


class Entry(NamedTuple):
    """What a caller needs to know of one region's code."""

    name: str
    inputs: int
    outputs: list[TensorType]
    arena_bytes: int
    scratch_bytes: int
    kernels: list[KernelNote]
    overwrites: dict[int, int]  # inputs, by the output that may be the same array


def _may_fail(nest: Nest) -> bool:
    return nest.anchor.primitive in NEEDING_FINITE


class EntryPoint:
    """Schedules a region, and writes the function that runs its kernels into a module."""

    def __init__(self, module: Module, program: Program, inputs: int, updates: Updates) -> None:
        self.module, self.program, self.inputs, self.updates = module, program, inputs, updates
        nests = Scheduler(lambda node: True, product.in_memory).region(program, updates)
        self.steps = groups.CacheGrouper(module.target)(nests)
        groups.keep_private(self.steps)
        self.room = Buffer(0, offset=plan_arena(lifetimes(self.steps), LINE))  # for teams
        self.kernels = {step: module.kernel(step) for step in kernels_in(self.steps)}
        self.numbers = {nest: number for number, nest in enumerate(self.kernels)}
        self.b = Builder()

    def _place(self, buffer: Buffer, offset: int) -> tuple[int, int]:
        """A place as an entry of the frame and an offset. The frame has the weights last."""
        argument = buffer.argument
        if argument is None:
            return Slot.ARENA, buffer.offset + offset
        if argument >= len(self.program.params):
            argument += self.inputs - len(self.program.params)
        elif argument >= self.inputs:
            argument += len(self.program.outputs)
        return Slot.ARGUMENTS + argument, offset

    def _cycles(self, steps: Sequence[Any], loops: bool = True) -> float:
        total = 0.0
        for step in steps:
            if isinstance(step, Nest | Group):
                total += 10 + self.kernels[step][0].cycles
            elif isinstance(step, Branch):
                total += max(self._cycles(branch, loops) for branch in step.branches)
            elif loops:
                trips = _UNKNOWN_TRIPS if step.trips is None else step.trips
                total += trips * (10 + self._cycles(step.test) + self._cycles(step.body))
        return total

    def write(self, name: str) -> Entry:
        b, cycles = self.b, self._cycles(self.steps)
        self.is_brief = cycles < _BRIEF_CYCLES

        def data_of(position: int) -> str:
            array = entry(b, Reg("%arrays", "ptr"), position, "ptr")
            return f"load ptr, {b.offset(array, _ARRAY_DATA)}"

        b.line(f"{FRAME.text} = {data_of(0)}")
        for position in range(self.inputs + len(self.program.outputs)):
            b.store(b.emit(data_of(1 + position), "ptr"), self._slot(Slot.ARGUMENTS + position), 8)
        b.store(literal(Status.FINE, "i64"), self._slot(Slot.STATUS), 8)
        self.patience = b.alloca("i64") if cycles > _POLL_CYCLES else None
        if self.patience is not None:
            b.store(b.index(_POLL_CYCLES), self.patience, 8)
        self.python = b.call("PyEval_SaveThread", "ptr") if cycles > _HOLD_GIL_CYCLES else None
        mode = b.call(Reg("@swap_mode", "ptr"), "i32", literal(0, "i32"))
        self._run_steps()
        b.call(Reg("@swap_mode", "ptr"), "i32", mode)
        if self.python is not None:
            b.call("PyEval_RestoreThread", "void", self.python)
        status = b.load(self._slot(Slot.STATUS), "i64", align=8)
        result = b.alloca("ptr")
        b.store(Reg("null", "ptr"), result, 8)
        with b.when(b.compare("icmp ne", status, Status.INTERRUPTED)):
            b.store(b.call("PyLong_FromLongLong", "ptr", status), result, 8)
        b.line(f"ret {b.load(result, 'ptr', align=8)}")

        self.module.declarations |= b.declarations
        self.module.lines.append(
            f"define ptr @{name}(ptr %self, ptr %arrays, i64 %count) #0 {{\n{b.body()}\n}}"
        )
        scratch = max([0, *(kernel.scratch_bytes for kernel, _ in self.kernels.values())])
        notes = [describe(nest) for nest in self.kernels] if self.module.timed else []
        outputs = [output.type for output in self.program.outputs]
        arena = self.room.offset + self.room.nbytes
        return Entry(name, self.inputs, outputs, arena, scratch, notes, self.overwrites)

    def _run_steps(self) -> None:
        b, params, check = self.b, len(self.program.params), self.updates.check
        self.overwrites, first = find_overwrites(self.steps, self.updates, params, _may_fail)
        # A signal's handler may look at the inputs while a long loop runs.
        if self.patience is not None and any(isinstance(x, Loop) for x in all_steps(self.steps)):
            self.overwrites = {}
        if not self.overwrites:
            return self._steps(self.steps)
        self._steps(self.steps[:first])
        fine = b.compare("icmp eq", b.load(self._slot(Slot.STATUS), "i64", align=8), Status.FINE)
        if check is not None:
            holds = b.load(
                self._address(View.dense(self.program.outputs[check], params + check).start), "i8"
            )
            fine = b.binary("and", fine, b.compare("icmp ne", holds, 0))
        with b.when(fine):
            self._steps(self.steps[first:])

    def _slot(self, slot: int) -> Reg:
        return self.b.offset(FRAME, int(slot), "i64")

    def _address(self, start: Start, b: Builder | None = None) -> Reg:
        b, (slot, offset) = b or self.b, self._place(*start)
        return b.offset(b.load(b.offset(FRAME, int(slot), "i64"), "ptr", align=8), offset)

    def _steps(self, steps: Sequence[Any]) -> None:
        for step in steps:
            if isinstance(step, Nest) and self._may_copy_to_itself(step):
                source, target = (
                    self._address(step.reader.views[step.root].start),
                    self._address(step.view.start),
                )
                with self.b.when(self.b.compare("icmp ne", source, target)):
                    self._launch(step)
            elif isinstance(step, Nest | Group):
                self._launch(step)
            elif isinstance(step, Branch):
                self._branch(step)
            elif (team := self._team(step)) is not None:
                self._launch_team(team)
            elif step.trips != 0:
                self._loop(step)

    def _may_copy_to_itself(self, nest: Nest) -> bool:
        output = (nest.view.buffer.argument or 0) - len(self.program.params)
        source = self.overwrites.get(output)
        return source is not None and nest.copies and nest.root is self.program.params[source]

    def _callee(self, nest: Nest | Group, team: Team | None = None) -> Callee:
        places = [(team and team.place(start)) or self._place(*start) for start in nest.starts]
        operands = self.module.table([word for place in places for word in place])
        clock = self.numbers[nest] if self.module.timed else None
        return Callee(self.kernels[nest][1], operands, clock)

    def _launch(self, nest: Nest | Group) -> None:
        b, tasks = self.b, self.kernels[nest][0].tasks
        function, operands, clock = self._callee(nest)
        with clocked(b, clock):
            if tasks == 1:
                b.call(function, "void", FRAME, operands, b.index(0), b.index(0))
            elif self.module.target.threads == 1 or self.is_brief:  # tasks are blocks for the cache
                with b.loop(0, tasks) as task:
                    b.call(function, "void", FRAME, operands, task, b.index(0))
            else:
                self._fork(function, operands, tasks)

    def _fork(self, function: Reg, operands: Reg, tasks: int) -> None:
        b = self.b
        fork, pool = (b.load(self._slot(slot), "ptr", align=8) for slot in (Slot.FORK, Slot.POOL))
        b.call(fork, "void", pool, function, FRAME, operands, b.index(tasks))

    def _team(self, loop: Loop) -> Team | None:
        nests = [step for step in loop.body if isinstance(step, Nest) and not _may_fail(step)]
        is_plain = len(nests) == len(loop.body)
        is_short = loop.trips and self._cycles([loop]) < _POLL_CYCLES
        if self.is_brief or not (is_plain and is_short) or "teams" in disabled_passes():
            return None
        words = Slot.ARGUMENTS + len(self.program.params) + len(self.program.outputs)
        team = Team(loop, {nest: self.kernels[nest][0] for nest in nests}, words)
        return team if team.pays else None

    def _launch_team(self, team: Team) -> None:
        if (idle := idling(self.module.target)) not in self.module.lines:
            self.module.lines.append(idle)
        callees = {nest: self._callee(nest, team) for nest in team.kernels}
        function = self.module.function(Member(team, callees, self._address).write())
        self.room.nbytes = max(self.room.nbytes, team.nbytes)
        team.open(self.b, room := self._address((self.room, 0)))
        self._fork(function, room, team.size)
        self._poll(literal(1, "i1"), self._cycles([team.loop]))

    def _branch(self, step: Branch) -> None:
        b = self.b
        chosen = b.intrinsic(
            "umin", b.load(self._address(step.index.start), "i32"), len(step.branches) - 1
        )
        for position, steps in enumerate(step.branches):
            with b.when(b.compare("icmp eq", chosen, position)):
                self._steps(steps)

    def _loop(self, step: Loop) -> None:
        b = self.b

        def iteration(count: Reg) -> tuple[Reg, list[Reg]]:
            for view, start in step.counters:
                b.store(count_from(b, start, count, view), self._address(view.start))
            count = b.binary("add", count, 1)
            if step.trips is None:
                self._steps(step.test)
                going_on = b.compare("icmp ne", b.load(self._address(step.going_on.start), "i8"), 0)
            else:
                going_on = b.compare("icmp slt", count, step.trips)
            with b.when(going_on) if step.trips is None else nullcontext():
                self._steps(step.body)
            own = self._cycles(step.test + step.body, loops=False)  # inner loops count their own
            return self._poll(going_on, 10 + own), [count]

        b.repeat([b.index(0)], iteration)

    def _poll(self, going_on: Reg, cycles: float) -> Reg:
        """Lets Python handle signals now and then, and ends the loop if a handler raised."""
        b = self.b
        if self.patience is None or self.python is None:
            return going_on
        left = b.binary("sub", b.load(self.patience, "i64", align=8), int(cycles))
        b.store(left, self.patience, 8)
        with b.when(b.compare("icmp slt", left, 0)):
            b.store(b.index(_POLL_CYCLES), self.patience, 8)
            b.call("PyEval_RestoreThread", "void", self.python)
            raised = b.call("PyErr_CheckSignals", "i32")
            b.call("PyEval_SaveThread", "ptr")
            with b.when(b.compare("icmp ne", raised, 0)):
                b.store(literal(Status.INTERRUPTED, "i64"), self._slot(Slot.STATUS), 8)
        status = b.load(self._slot(Slot.STATUS), "i64", align=8)
        return b.binary("and", going_on, b.compare("icmp eq", status, Status.FINE))
