"""Which devices an op can run on, in the terms of TensorFlow's registry of kernels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from tenfold.base import errors, protos
from tenfold.core import registry
from tenfold.core.op_defs import op_def
from tenfold.core.registry import Op
from tenfold.runtime.contexts.context import current_context

# Native plugins' kernels by op. Each has a `KernelDef` as its `definition`.
_plugged: dict[str, list[Any]] = {}


def add_kernel(kernel: Any) -> None:
    """It may come before its op."""
    name = kernel.definition.op
    op = registry.find_declared(name) if kernel.definition.device_type == "CPU" else None
    if op is not None and op.declared is None:
        raise errors.UnimplementedError.of(f"Tenfold compiles {name}, so it takes no CPU kernel")
    _plugged.setdefault(name, []).append(kernel)


def _fits(definition: Any, attrs: Mapping[str, Any]) -> bool:
    for limit in definition.constraint:
        value = attrs.get(limit.name, ())
        types = {x.as_datatype_enum for x in (value if isinstance(value, tuple) else [value])}
        if not types.issubset(limit.allowed_values.list.type):
            return False
    return not definition.label


def plugged_kernel(name: str, attrs: Mapping[str, Any], device_type: str) -> Any:
    """The one of the highest priority among those that fit, or None."""
    found = [x for x in _plugged.get(name, ()) if x.definition.device_type == device_type]
    found = [kernel for kernel in found if _fits(kernel.definition, attrs)]
    found.sort(key=lambda kernel: -kernel.definition.priority)
    if found[1:] and found[0].definition.priority == found[1].definition.priority:
        raise errors.InvalidArgumentError.of(f"Two {device_type} kernels for {name} fit equally")
    return found[0] if found else None


def device_types(op: Op) -> list[str]:
    """A lowering serves every device that is present. A host op runs on the processor."""
    if op.declared is not None:
        return []
    present = dict.fromkeys(str(device.device_type) for device in current_context().list_devices())
    return ["CPU"] if op.host else list(present)


def kernel_list(ops: Iterable[Op]) -> Any:
    """A `KernelList` with one kernel for each op and type of device, and those of plugins."""
    kernels = protos.KernelList()
    for op in ops:
        limited = [x for x in op_def(op).attr if x.allowed_values.list.type]
        limits = [{"name": attr.name, "allowed_values": attr.allowed_values} for attr in limited]
        for kind in device_types(op):
            kernels.kernel.add(op=op.name, device_type=kind, constraint=limits)
        kernels.kernel.extend(kernel.definition for kernel in _plugged.get(op.name, ()))
    return kernels


def check_can_run(name: str, attrs: Mapping[str, Any], device_type: str) -> None:
    """Raises NotFoundError unless the op runs on such a device with these of its attributes."""
    op = registry.get(name)
    if plugged_kernel(name, attrs, device_type) is not None:
        return
    try:
        if device_type not in (kinds := device_types(op)):
            raise ValueError(f"it runs on {' and '.join(kinds)}" if kinds else "no kernel fits")
        for key in attrs.keys() & op.attrs.keys():
            op.attrs[key].check(key, attrs[key])
    except (ValueError, TypeError) as problem:
        raise errors.NotFoundError.of(f"{name} cannot run on a {device_type}: {problem}") from None
