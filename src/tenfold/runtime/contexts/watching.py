"""Runs functions one op at a time for an observer, and the two devices that are built on that."""

from __future__ import annotations

import contextvars
import linecache
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TextIO
from weakref import WeakKeyDictionary

import numpy as np

from tenfold.base import dtypes, errors, protos
from tenfold.base.frames import users_line
from tenfold.core.tensor import EagerTensor
from tenfold.prims.ir import RemoteArray
from tenfold.runtime.contexts.custom import CustomDevice, OpCall
from tenfold.runtime.contexts.routing import FunctionKernel
from tenfold.runtime.driver import Runner
from tenfold.runtime.plan import Plan, Step
from tenfold.runtime.stage import run_step


class FinishedOp(NamedTuple):
    """An op that has run. Its operands are arrays, or the objects behind resources and variants."""

    type: str
    name: str  # of its node, or empty for an eager op
    inputs: Sequence[Any]
    outputs: Sequence[Any]
    source: tuple[str, int] | None  # the file and line that made it, or that called its function

    @property
    def label(self) -> str:
        return f"{self.type} '{self.name}'" if self.name else self.type


Observer = Callable[[FinishedOp], object]
_observer = contextvars.ContextVar[Observer]("observer")


def _fetched(values: Iterable[Any]) -> list[Any]:
    return [np.asarray(x) if isinstance(x, RemoteArray) else x for x in values]


class _UnfoldedPlan(Plan):
    def _folded(self, step: Step) -> Sequence[Any] | None:
        return None if step.inputs else super()._folded(step)

    def _mark_deaths(self) -> None:
        super()._mark_deaths()
        # An output that nothing reads is still shown, so it lasts until the call ends.
        for step in self.steps:
            step.dead = [slot for slot in step.dead if slot in step.inputs]


class _Stepper(Runner):
    """Nothing is fused or folded. It shares the state of the runner that it stands in for."""

    plan_type = _UnfoldedPlan

    def _run(self, arguments: Iterable[Any]) -> list[Any]:
        plan, observer = self.plan, _observer.get(None)
        env = [*arguments, *plan.initial]
        for position, step in enumerate(plan.steps):
            inputs = step.pick(env)
            run_step(plan, position, env)
            if observer is not None:
                source = plan.made_at.get(step.name) or users_line()
                operands = _fetched(inputs), _fetched(env[step.outputs])
                observer(FinishedOp(step.op.name, step.name, *operands, source))
        return [env[slot] for slot in plan.outputs]


_steppers: WeakKeyDictionary[Runner, Runner] = WeakKeyDictionary()


def watched(call: OpCall, observer: Observer) -> list[EagerTensor]:
    kernel = call.kernel
    if isinstance(kernel, FunctionKernel):
        if (runner := kernel.runner) not in _steppers:
            _steppers[runner] = runner.running(runner.function, _Stepper)
        kernel = FunctionKernel(_steppers[runner])

    def observed(*values: Any) -> Sequence[Any]:
        token = _observer.set(observer)
        try:
            results = kernel(*values)
        finally:
            _observer.reset(token)
        observer(FinishedOp(call.type, "", _fetched(values), _fetched(results), users_line()))
        return results

    return call._replace(kernel=observed).run(at_once=True)


def _described(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return "handle"
    return f"{dtypes.from_numpy(value.dtype).name}{list(value.shape)}"


class LoggingDevice(CustomDevice):
    """Writes a line for each op, those in functions too, to `file` or else to standard error."""

    def __init__(self, file: TextIO | None = None) -> None:
        self.file = file

    def execute(self, call: OpCall) -> Sequence[EagerTensor]:
        return call.watch(self._log)

    def _log(self, op: FinishedOp) -> None:
        takes, gives = (", ".join(map(_described, side)) for side in (op.inputs, op.outputs))
        place = "  # {}:{}".format(*op.source) if op.source else ""
        print(f"{op.label}({takes}) -> {gives or 'nothing'}{place}", file=self.file or sys.stderr)


def _nans(value: Any) -> int:
    is_numbers = isinstance(value, np.ndarray) and value.dtype.kind in "fcV"  # V: bfloat16
    return int(np.count_nonzero(value != value)) if is_numbers else 0


class FirstNanDevice(CustomDevice):
    """Raises `InvalidArgumentError` at the first op that gives a NaN, in functions too."""

    def execute(self, call: OpCall) -> Sequence[EagerTensor]:
        return call.watch(self._check)

    def _check(self, op: FinishedOp) -> None:
        for number, output in enumerate(op.outputs):
            if count := _nans(output):
                raise _report(op, f"{count} of the {output.size} elements of output {number}")


def _report(op: FinishedOp, extent: str) -> errors.OpError:
    lines = [f"{op.label} gave NaN in {extent}"]
    if op.source is not None:
        lines.append('  File "{}", line {}'.format(*op.source))
        lines += [f"    {text}" for text in [linecache.getline(*op.source).strip()] if text]
    for number, value in enumerate(op.inputs):
        note = ", which already has NaN" if _nans(value) else ""
        lines.append(f"  input {number} is {_described(value)}{note}")
    # With a node, the loops and branches around the op add nothing to the message.
    return errors.InvalidArgumentError(
        protos.NodeDef(name=op.name, op=op.type), None, "\n".join(lines)
    )
