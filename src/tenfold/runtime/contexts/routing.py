"""The long way of an eager op: to its device, past the placement policy, onto its executor."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from numpy import ndarray

from tenfold.base import dtypes, errors
from tenfold.base.device_names import DeviceSpec, local, parse_device
from tenfold.base.dtypes import DType
from tenfold.core import registry
from tenfold.core.calling import ops
from tenfold.core.defaults import SCOPE, defaults
from tenfold.core.dispatch import Kernel
from tenfold.core.file_policy import carried, passing_nothing
from tenfold.core.registry import Op
from tenfold.core.resources import ANONYMOUS, VariableCell
from tenfold.core.tensor import HOST, EagerTensor, device_of
from tenfold.prims.ir import RemoteArray
from tenfold.runtime import eager
from tenfold.runtime.contexts.context import DEFAULT, Context, Mode, Policy, current_mode
from tenfold.runtime.contexts.executors import Executor, current_cancellation
from tenfold.runtime.contexts.held import Foreign, Pending, Placed, content
from tenfold.runtime.devices import PLACEMENT, Device
from tenfold.runtime.driver import Runner

# What `tf.constant` runs in a device's scope. No graph has it, so it is not registered.
EAGER_CONST = Op(
    "_EagerConst", "input: T -> output: T", lambda x: x, {}, host=False, stateful=False
)
_MAX_KERNELS = 4096
_uncaptured: WeakKeyDictionary[Runner, Runner] = WeakKeyDictionary()


def route(op: Op, attrs: dict[str, Any], kernel: Kernel, values: Sequence[Any]) -> list[Any]:
    """The values of the op's outputs. `kernel` computes them in the default context."""
    context = current_mode().context
    if context is not DEFAULT and ("context" in op.keywords or op.function_attrs):
        kernel = _own_kernel(context, op, attrs)
    return _route(op, attrs, kernel, values)


def _route(op: Op, attrs: dict[str, Any], kernel: Kernel, values: Sequence[Any]) -> list[Any]:
    mode = current_mode()
    if mode.custom is not None or Foreign in map(type, values):
        from tenfold.runtime.contexts.custom import intercept

        if (results := intercept(op, attrs, kernel, values, mode)) is not None:
            return results
    return run_physically(op, attrs, kernel, values)


class FunctionKernel:
    """A call as a custom device sees it: what the function captured is its last inputs."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner

    def __call__(self, *values: Any) -> list[Any]:
        runner = self.runner
        arity = len(values) - len(runner.captures)
        pairs = zip(values[arity:], runner.captures, strict=True)
        if all(type(own) is not Foreign and given is content(own) for given, own in pairs):
            return runner(*values[:arity])
        if runner not in _uncaptured:
            bare = runner.running(runner.function)
            bare.captures = ()
            _uncaptured[runner] = bare
        # A path that a model captured must not count as one that its caller gave.
        has_paths = any(x.dtype is dtypes.string for x in runner.function.inputs[arity:])
        with passing_nothing() if has_paths else nullcontext():
            return _uncaptured[runner](*values)


def route_call(runner: Runner, arguments: Sequence[Any]) -> list[Any]:
    """A function's call is routed as one op."""
    function, mode = runner.function, current_mode()
    if mode.context.collects_run_metadata:
        mode.context.functions_run.append(function)
    kernel: Kernel = runner
    if mode.custom is not None or runner.has_foreign_captures or Foreign in map(type, arguments):
        kernel, arguments = FunctionKernel(runner), [*arguments, *runner.captures]
    takes, gives = (
        tuple(tensor.dtype.base_dtype for tensor in tensors)
        for tensors in (function.inputs[: len(arguments)], function.outputs)
    )
    op = registry.get("StatefulPartitionedCall")
    return _route(op, op.complete({"f": function, "Tin": takes, "Tout": gives}), kernel, arguments)


def run_physically(
    op: Op, attrs: dict[str, Any], kernel: Kernel, values: Sequence[Any], at_once: bool = False
) -> list[Any]:
    mode = current_mode()
    context, executor = mode.context, mode.context.executor_in_use
    found = _pulled(op, values, context.find_device(mode.device))
    name = found.to_string()
    if (policy := context.thread_policy) is not Policy.SILENT and not op.function_attrs:
        _check_copies(op, attrs, values, name, policy)
    if context.log_placement:
        called = attrs["f"].name if op.name.endswith("PartitionedCall") else op.name
        print(f"Executing op {called} in device {name}", file=sys.stderr)
    if Foreign in map(type, values):
        values = [x.content(name) if type(x) is Foreign else x for x in values]
    inside = Mode(context, found, None, mode.cancellable, context.hardware(found))
    if executor is not None:
        if executor.is_async and not at_once and not _works_on_object(op, values):
            work = carried(partial(_compute, kernel, values, inside))
            return _submit(executor, work, op.output_types(attrs), name)
        executor.wait()
        executor.check()
    return _compute(kernel, values, inside)


def _works_on_object(op: Op, values: Sequence[Any]) -> bool:
    """Python reads tables and iterators itself, and expects their errors, so these do not queue."""
    if not op.host or not op.stateful:
        return False
    return any(not isinstance(x, ndarray | RemoteArray | VariableCell) for x in values)


def _pulled(op: Op, values: Sequence[Any], found: DeviceSpec) -> DeviceSpec:
    """An op goes to its variable. A function has many ops, and stays where it is."""
    for value in () if op.function_attrs else values:
        if isinstance(value, VariableCell):
            if value.home is not None:
                return DeviceSpec.from_string(value.home)
            return local(found.device_type)
    return found


def _check_copies(
    op: Op, attrs: dict[str, Any], values: Sequence[Any], device: str, policy: Policy
) -> None:
    for number, (value, dtype) in enumerate(zip(values, op.input_types(attrs), strict=True)):
        if not dtype.is_numpy_compatible or type(value) is Foreign or device_of(value) == device:
            continue
        problem = f"{op.name} runs on {device}, but its input #{number} is on {device_of(value)}"
        if policy is Policy.WARN:
            logging.getLogger("tensorflow").warning("%s, and is copied", problem)
        elif policy is Policy.EXPLICIT or dtype is not dtypes.int32:
            raise errors.InvalidArgumentError.of(
                f"Tensors on conflicting devices: {problem}. Copy it, or choose a silent policy."
            )


def _own_kernel(context: Context, op: Op, attrs: dict[str, Any]) -> Kernel:
    if eager.is_fresh(op, attrs):
        return eager.fresh_kernel(op, attrs, context.resources)
    if (key := (op, *attrs.values())) not in context.kernels:
        if len(context.kernels) >= _MAX_KERNELS:
            context.kernels.clear()
        context.kernels[key] = eager.one_node(op, attrs, context.resources)
    return context.kernels[key]


def _compute(kernel: Kernel, values: Sequence[Any], inside: Mode) -> list[Any]:
    if inside.cancellable and (cancellation := current_cancellation()) is not None:
        cancellation.check()
    values = list(map(content, values))
    hardware, name = inside.hardware(), inside.device.to_string()
    is_usual = hardware is PLACEMENT.default and not inside.context.ops_as_functions
    own = vars(SCOPE)
    before = own.copy()
    # A kernel that is entered again must not come back here.
    own.update(mode=inside, asked=None if is_usual else inside)
    try:
        results = kernel(*values)
    finally:
        own.clear()
        own.update(before)
    return [settled(result, hardware, name) for result in results]


def settled(value: Any, hardware: Device, name: str) -> Any:
    """A result as it is kept on the named device."""
    value = hardware.place(value)
    if name == HOST or hardware.always_compiles:
        return value
    if type(value) is ndarray:
        return Placed(value, name)
    if isinstance(value, VariableCell) and value.array is None and value.home is None:
        value.home = name
    return value


def _submit(
    executor: Executor, work: Callable[[], list[Any]], types: Sequence[DType], name: str
) -> list[Any]:
    results = executor.submit(work)
    # Tapes and traces know a resource by its identity, so it cannot be promised for later.
    if not all(dtype.is_numpy_compatible for dtype in types):
        return results.result()
    return [Pending(results, index, name) for index in range(len(types))]


def placed_constant(tensor: EagerTensor) -> EagerTensor:
    """A tensor that was just made from a value, on the device that the thread has asked for."""
    if (mode := current_mode()).custom is not None:
        (value,) = route(EAGER_CONST, {"T": tensor.dtype}, lambda x: [x], [tensor._value])
        return EagerTensor(value, tensor.dtype)
    if mode.device.device_type is None:
        return tensor
    return _moved(tensor, mode.context, mode.device)


def placed_literal(tensor: EagerTensor) -> EagerTensor:
    """A Python value belongs to no device, so a strict policy has nothing against it."""
    mode = current_mode()
    if mode.custom is not None:
        return mode.custom.literal(tensor)
    if SCOPE.asked is None or mode.context.thread_policy is Policy.SILENT:
        return tensor
    return _moved(tensor, mode.context, mode.device)


def _moved(tensor: EagerTensor, context: Context, device: DeviceSpec) -> EagerTensor:
    found, value = context.find_device(device), tensor._value
    name = found.to_string()
    value = value.content(name) if type(value) is Foreign else content(value)
    return EagerTensor(settled(value, context.hardware(found), name), tensor.dtype)


def copy_to_device(tensor: EagerTensor, device: str) -> EagerTensor:
    """The tensor on a device of the current context, whatever the policy. Tapes do not see it."""
    context, asked = current_mode().context, parse_device(device)
    if (custom := context.custom_device(asked)) is None:
        return _moved(tensor, context, asked)
    if custom.holds(tensor):
        return EagerTensor(tensor._value, tensor.dtype)
    with custom.working():
        return custom.copy_to(tensor)


def placed_variable(cell: VariableCell) -> Any:
    """What the handle of a new variable holds, on the device that the thread has asked for."""
    mode, value = current_mode(), EagerTensor(cell.array, cell.dtype)
    if mode.custom is None:
        found = mode.context.find_device(mode.device)
        cell.array = content(cell.array)
        cell.home = found.to_string() if found.device_index else None
        return cell
    with defaults.using("graph", None), defaults.using("recorders", ()):
        handle = ops.VarHandleOp(dtype=cell.dtype, shape=cell.shape, shared_name=ANONYMOUS)
        ops.AssignVariableOp(handle, value if mode.custom.holds(value) else placed_constant(value))
    handle._value.name, handle._value.serial = cell.name, cell.serial
    return handle._value
