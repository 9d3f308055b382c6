"""Types of device that plugins add. Each context gets custom devices of its own from them."""

from __future__ import annotations

import re
import threading
import warnings
from collections.abc import Callable, Iterable

from tenfold.base import errors, plugins
from tenfold.base.device_names import ENTRY_POINTS, PLUGGED, DeviceSpec, local, plugged_types
from tenfold.base.forking import renewed
from tenfold.runtime.contexts.context import Context
from tenfold.runtime.contexts.custom import CustomDevice
from tenfold.runtime.contexts.device_set import DeviceSet
from tenfold.runtime.devices import PLACEMENT

TYPE_NAME = re.compile(r"[A-Z][A-Z_]*")
_starting = renewed(threading.RLock())


def register_devices(device_type: str, make: Callable[[], Iterable[CustomDevice]]) -> None:
    """A context that first needs this type calls `make`, and numbers the devices from 0."""
    if not TYPE_NAME.fullmatch(device_type):
        raise errors.InvalidArgumentError.of(
            f"A type of device is capitals and underscores, not {device_type!r}"
        )
    is_ours = device_type in ("CPU", "CUSTOM") or (device_type == "GPU" and PLACEMENT.card)
    if is_ours or device_type in PLUGGED:
        raise errors.AlreadyExistsError.of(f"There already are devices of the type {device_type}")
    PLUGGED[device_type] = make


def start_devices(context: DeviceSet, kind: str) -> list[DeviceSpec]:
    """The context's devices of a plugin's type. If one cannot be started, then none is."""
    if (make := plugins.find(ENTRY_POINTS, kind, PLUGGED)) is None:
        return []
    with _starting:
        if kind not in context.plugged:
            started: list[DeviceSpec] = []
            try:
                for index, device in enumerate(list(make())):
                    context.register_device(device, local(kind, index).to_string())
                    started.append(local(kind, index))
            except Exception as problem:
                for each in started:
                    context.custom_devices.pop(each.to_string()).close()
                raise errors.FailedPreconditionError.of(
                    f"The plugin for {kind} devices failed to start them: {problem!r}"
                ) from problem
            context.plugged[kind] = started
    return context.plugged[kind]


def listed(context: Context, kind: str | None) -> list[DeviceSpec]:
    """Plugins' devices of one type or of all, where one that is broken does not hide the rest."""
    if kind is not None:
        return start_devices(context, kind)
    found = []
    for each in plugged_types():
        try:
            found += start_devices(context, each)
        except errors.OpError as problem:
            warnings.warn(problem.message, stacklevel=4)
    return found


def every_device(context: Context) -> list[DeviceSpec]:
    return context.list_devices() + listed(context, None)
