"""The choice between interpreting a program and compiling it."""

from __future__ import annotations

import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tenfold.base.forking import renewed
from tenfold.compiler import cache as disk
from tenfold.compiler.fingerprint import fingerprint
from tenfold.compiler.mode import asked_mode
from tenfold.prims.contraction import multiplications
from tenfold.prims.interpreter import QUIET, Interpreter
from tenfold.prims.ir import Kind
from tenfold.prims.program import NO_UPDATES, Program, Updates
from tenfold.runtime.devices import Device

if TYPE_CHECKING:
    from tenfold.compiler.backend import InPlace
    from tenfold.compiler.executable import Executable

# Estimates, in seconds.
_START_LLVM = 0.1
_A_PROGRAM = 0.01
_A_NODE = 0.0003
_A_HEAVY_KERNEL = 0.03
_LOAD_A_PROGRAM = 0.001
_LOAD_A_BYTE = 1.5e-9  # of weights, which must be laid out even when the code is on disk
_INTERPRET_A_BYTE = 3e-10
_INTERPRET_A_PRODUCT = 3e-11
# A program that is called twice is nearly always called far more, so waiting longer would not pay.
_PATIENCE = 0.25
# Set by a caller who would rather wait for the compiler now than in some later call.
IS_WARMING = ContextVar("is_warming", default=False)


def compile_mode() -> str:
    mode = asked_mode()
    return "always" if mode == "auto" and Routine.is_deterministic else mode


class Routine:
    """A program whose last `weights` parameters are given by `bind`, and the others to `run`.

    It is interpreted until that has cost a good part of what compiling would.
    """

    started_llvm = False
    is_deterministic = False  # whether like calls must always take the same way, for the same bits

    def __init__(
        self, program: Program, weights: int, device: Device, updates: Updates = NO_UPDATES
    ) -> None:
        self.program, self.device, self._updates = program, device, updates
        self.run_in_place: InPlace | None = None
        self.run: Callable[..., list[Any]] = self._interpret_or_compile
        self.executable: Executable | None = None
        self._weight_count = weights
        self._weights: Sequence[Any] = ()
        self._mode = "always" if device.always_compiles else compile_mode()
        self._spent = self._preparing = 0.0
        self._lock = renewed(threading.Lock())

    def compile_at_once(self) -> None:
        self._spent = float("inf")

    @property
    def is_cheap_to_replace(self) -> bool:
        """Whether it has no code yet, or preparing weights has cost more than compiling again."""
        if Routine.is_deterministic:
            return False
        return self.executable is None or self._preparing > self._cost + _START_LLVM

    def bind(self, weights: Sequence[Any]) -> None:
        self._weights = weights
        self.run, self.run_in_place = self._interpret_or_compile, None  # until they are prepared

    @cached_property
    def _interpreter(self) -> Interpreter:
        return Interpreter(self.program)

    def interpret(self, *inputs: Any) -> list[Any]:
        return QUIET.copy().run(self._interpreter, *map(np.asarray, (*inputs, *self._weights)))

    @cached_property
    def _identity(self) -> tuple[str, list[Any]]:
        return fingerprint(self.program, self._weight_count)

    @cached_property
    def _cost(self) -> float:
        """About how long it would take to have the program compiled and ready."""
        nodes = [node for node in self.program.all_nodes() if node.primitive is not None]
        heavy = {
            (node.primitive, *[operand.shape for operand in node.inputs])
            for node in nodes
            if node.primitive.kind is Kind.CONTRACTION
        }
        data = [
            *self.program.params[len(self.program.params) - self._weight_count :],
            *self._identity[1],
        ]
        loading = _LOAD_A_PROGRAM + _LOAD_A_BYTE * sum(value.nbytes for value in data)
        if disk.may_hold(self._identity[0]):
            return loading
        return loading + _A_PROGRAM + _A_NODE * len(nodes) + _A_HEAVY_KERNEL * len(heavy)

    def _is_due(self) -> bool:
        if self._mode != "auto":
            return self._mode == "always"
        if IS_WARMING.get():
            return True
        starting = _START_LLVM * (not Routine.started_llvm)
        if self._spent:
            return self._spent >= _PATIENCE * (self._cost + starting)
        # The first result never waits for the compiler, but code that is on disk may be quicker.
        interpreting = _INTERPRET_A_BYTE * sum(
            node.nbytes for node in self.program.nodes if node.inputs
        )
        interpreting += _INTERPRET_A_PRODUCT * sum(map(multiplications, self.program.nodes))
        return (
            interpreting > starting
            and disk.may_hold(self._identity[0])
            and interpreting > starting + self._cost
        )

    def _interpret_or_compile(self, *inputs: Any) -> list[Any]:
        # While one thread compiles, the others carry on interpreting.
        if self._is_due() and self._lock.acquire(blocking=self.device.always_compiles):
            try:
                run = self._compiled()
            finally:
                self._lock.release()
            if run is not None:
                return run(*inputs)
        began = time.perf_counter()
        results = self.interpret(*inputs)
        self._spent += time.perf_counter() - began
        return results

    def _compiled(self) -> Callable[..., list[Any]] | None:
        from tenfold.compiler.executable import load_or_compile

        (digest, constants), weights = self._identity, self._weights
        if self.executable is None:
            backend, Routine.started_llvm = self.device.backend(), True
            try:
                self.executable = load_or_compile(
                    self.program, self._weight_count, digest, constants, backend, self._updates
                )
            except Exception as problem:
                if self._mode == "always":
                    raise
                warnings.warn(
                    f"Tenfold failed to compile a program, and interprets it: {problem!r:.500}",
                    stacklevel=2,
                )
                self._mode = "never"
                return None
        began = time.perf_counter()
        with np.errstate(all="ignore"):
            run = self.executable.bind([*weights, *(x.array for x in constants)], self.interpret)
        self._preparing += time.perf_counter() - began
        self.run, self.run_in_place = run, getattr(run, "in_place", None)
        if self._weights is not weights:  # they changed meanwhile
            self.run, self.run_in_place = self._interpret_or_compile, None
        return run
