"""Custom devices: Python objects that are handed the ops, and may keep tensors of their own."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, Self

from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.core.defaults import defaults
from tenfold.core.dispatch import Kernel
from tenfold.core.registry import Op
from tenfold.core.tensor import EagerTensor
from tenfold.runtime.contexts.context import Context, Mode, current_context, device_scope, using
from tenfold.runtime.contexts.held import Foreign
from tenfold.runtime.contexts.routing import run_physically


class OpCall(NamedTuple):
    """An op that is about to run. A function's call has the function as the attribute `f`."""

    op: Op
    attrs: dict[str, Any]
    inputs: Sequence[EagerTensor]
    device: str  # the custom device's name, or empty if the op only followed its inputs
    kernel: Kernel

    @property
    def type(self) -> str:
        return self.op.name

    def run(
        self, inputs: Sequence[EagerTensor] | None = None, *, at_once: bool = False
    ) -> list[EagerTensor]:
        """Runs it on the thread's physical device, with other inputs if they are given.

        `at_once` keeps it off an asynchronous executor.
        """
        values = [tensor._value for tensor in (self.inputs if inputs is None else inputs)]
        results = run_physically(self.op, self.attrs, self.kernel, values, at_once)
        return list(map(EagerTensor, results, self.op.output_types(self.attrs)))

    def watch(self, observer: Callable[[Any], object]) -> list[EagerTensor]:
        """Like `run`, but gives `observer` a `FinishedOp` for it, and for each op inside it."""
        from tenfold.runtime.contexts.watching import watched

        return watched(self, observer)


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.open: list[ExitStack] = []


_scopes = _Scopes()


class CustomDevice:
    """Gets the ops that run `with device:`, and those that follow its tensors.

    Its methods run outside its scope and unseen by tapes, so they may use any op.
    """

    name = ""  # until it is registered
    context: Context
    is_optional = False  # whether a node may ask for it, and then run where its function does

    def execute(self, call: OpCall) -> Sequence[EagerTensor]:
        """The op's outputs: ordinary tensors, or this device's. Inputs come as they were given."""
        return call.run()

    def copy_to(self, tensor: EagerTensor) -> EagerTensor:
        """An ordinary tensor as one of this device."""
        return self.wrap(tensor, tensor.dtype)

    def copy_from(self, tensor: EagerTensor, device: str) -> EagerTensor:
        """A tensor of this device as an ordinary one, for an op on `device` or for `numpy()`."""
        return self.unwrap(tensor)

    def pack(self, tensors: Sequence[EagerTensor]) -> EagerTensor:
        """Several tensors as one of this device."""
        raise errors.UnimplementedError.of(f"The device {self.name} does not pack tensors")

    def literal(self, tensor: EagerTensor) -> EagerTensor:
        """What stands for a Python value that an op in this device's scope is given."""
        return tensor

    def pins(self, call: OpCall) -> bool | None:
        """Whether an op with an input on this device runs here. None leaves it to the rules."""
        return None

    def shape(self, payload: Any) -> Sequence[int | None]:
        """The shape of a tensor of this device. It is asked for only when it is needed."""
        return payload.shape

    def summarize(self, payload: Any) -> str | None:
        """How a tensor's value is printed. With None, it is copied off for that."""
        return None

    def close(self) -> None:
        """Called when the context closes, or refuses the device's name."""

    def wrap(self, payload: Any, dtype: DType) -> EagerTensor:
        """A tensor of this device, which stands for any object."""
        return EagerTensor(Foreign(self.registered(), payload, dtype), dtype)

    def holds(self, tensor: EagerTensor) -> bool:
        return type(tensor._value) is Foreign and tensor._value.keeper is self

    def unwrap(self, tensor: EagerTensor) -> Any:
        """The object that `wrap` was given."""
        if not self.holds(tensor):
            raise errors.InvalidArgumentError.of(
                f"The tensor is on {tensor.device}, not on {self.name}"
            )
        return tensor._value.payload

    def registered(self) -> Self:
        """Itself, added to the current context if it is in none."""
        if not self.name:
            current_context().register_device(self)
        return self

    @contextmanager
    def working(self) -> Iterator[None]:
        """The state in which its methods are called."""
        with using(custom=None), defaults.using("recorders", ()), defaults.using("graph", None):
            yield

    def __enter__(self) -> Self:
        if self.registered().context is not current_context():
            raise errors.InvalidArgumentError.of(f"{self.name} belongs to another context")
        stack = ExitStack()
        stack.enter_context(device_scope(self.name))
        _scopes.open.append(stack)
        return self

    def __exit__(self, *exception: object) -> None:
        _scopes.open.pop().close()


def _chosen(call: OpCall, mode: Mode) -> CustomDevice | None:
    keepers = [getattr(tensor._value, "keeper", None) for tensor in call.inputs]
    first, *others = [*dict.fromkeys(filter(None, keepers))] or [None]
    if first is None:
        return mode.custom
    if others:
        raise errors.InvalidArgumentError.of(
            f"{call.type} has inputs on two custom devices, {first.name} and {others[0].name}"
        )
    if (pinned := first.pins(call)) is not None:
        return first if pinned else mode.custom
    for tensor, keeper in zip(call.inputs, keepers, strict=True):
        if tensor.dtype is dtypes.resource:
            return keeper or mode.custom
    return mode.custom or (first if mode.device.device_type is None else None)


def intercept(
    op: Op, attrs: dict[str, Any], kernel: Kernel, values: Sequence[Any], mode: Mode
) -> list[Any] | None:
    """The outputs' values, or None if the op is for a physical device after all."""
    inputs = list(map(EagerTensor, values, op.input_types(attrs)))
    call = OpCall(op, attrs, inputs, mode.custom.name if mode.custom else "", kernel)
    if (device := _chosen(call, mode)) is None:
        return None
    with device.working():
        outputs = list(device.execute(call))
    wanted, found = op.output_types(attrs), [getattr(x, "dtype", None) for x in outputs]
    if found != wanted or any(type(x) is not EagerTensor for x in outputs):
        raise errors.InternalError.of(
            f"{device.name} must give {op.name} tensors of {wanted}, not {outputs!r:.200}"
        )
    return [tensor._value for tensor in outputs]
