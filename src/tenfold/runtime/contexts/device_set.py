"""A context's devices: which there are, and which of them a name asks for."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

from tenfold.base import errors
from tenfold.base.device_names import PLUGGED, DeviceSpec, local, parse_device
from tenfold.base.forking import renewed
from tenfold.runtime.devices import PLACEMENT

if TYPE_CHECKING:
    from tenfold.runtime.contexts.custom import CustomDevice


def _unsatisfied(asked: DeviceSpec, reason: str) -> errors.OpError:
    return errors.InvalidArgumentError.of(
        f"Could not satisfy device specification '{asked.to_string()}': {reason}"
    )


class DeviceSet:
    """The part of a `Context` that knows its logical CPUs, the GPU, and custom devices."""

    cpu_devices = 1
    soft_placement = True

    def __init__(self) -> None:
        self.custom_devices: dict[str, CustomDevice] = {}
        self.plugged: dict[str, list[DeviceSpec]] = {}  # those of them that plugins add, by type
        self._lock = renewed(threading.Lock())

    def close(self) -> None:
        self.plugged.clear()
        while self.custom_devices:
            self.custom_devices.popitem()[1].close()

    def list_devices(self) -> list[DeviceSpec]:
        """The physical ones. All are local, since processes meet only in collectives."""
        return self.devices_of("CPU") + [local("GPU")] * (PLACEMENT.gpu is not None)

    def devices_of(self, kind: str) -> list[DeviceSpec]:
        """Those of one type. A plugin's devices are started when they are first asked for."""
        if kind in self.plugged:
            return self.plugged[kind]
        if kind == "CPU":
            return [local(kind, index) for index in range(self.cpu_devices)]
        if kind == "GPU" and kind not in PLUGGED:
            return [local(kind)] * (PLACEMENT.gpu is not None)
        from tenfold.runtime.contexts.plugged import start_devices

        return start_devices(self, kind)

    def find_device(self, asked: DeviceSpec) -> DeviceSpec:
        """Where an op that asks for this runs."""
        kind, index = asked.device_type, asked.device_index or 0
        usual = "GPU" if PLACEMENT.default.always_compiles else "CPU"
        kind = usual if kind is None else kind.upper()
        if asked.job not in (None, "localhost") or asked.replica or asked.task:
            raise _unsatisfied(asked, "this process is /job:localhost/replica:0/task:0")
        if kind == "CPU" and index < self.cpu_devices:
            return local(kind, index)
        if (kind, index) != ("GPU", 0):
            reason = "there are " + ", ".join(x.to_string() for x in self.list_devices())
        elif PLACEMENT.gpu is not None:
            return local(kind)
        elif PLACEMENT.gpu_visible:
            reason = PLACEMENT.why_no_gpu
        else:
            reason = "it was hidden by set_visible_devices"
        if self.soft_placement:
            return local(kind if kind == "CPU" else usual)
        raise _unsatisfied(asked, reason)

    def register_device(self: Any, device: CustomDevice, name: str | None = None) -> str:
        """Names a custom device, by default the next `CUSTOM:n`. A refused one is closed."""
        try:
            with self._lock:
                name = self._free_name(name)
                device.name, device.context = name, self
                self.custom_devices[name] = device
        except errors.OpError:
            device.close()
            raise
        return name

    def _free_name(self, name: str | None) -> str:
        if name is None:
            numbers = range(len(self.custom_devices) + 1)
            names = (local("CUSTOM", number).to_string() for number in numbers)
            return next(each for each in names if each not in self.custom_devices)
        if not (spec := parse_device(name)).is_complete:
            raise errors.InvalidArgumentError.of(
                f"The custom device {name!r} needs a job, a replica, a task, a type and an index"
            )
        if spec in self.list_devices() or spec.to_string() in self.custom_devices:
            raise errors.AlreadyExistsError.of(f"There already is a device {name!r}")
        return spec.to_string()

    def custom_device(self, asked: DeviceSpec) -> CustomDevice | None:
        if (kind := asked.device_type) is None:
            return None
        name = local(kind).make_merged_spec(asked).to_string()
        if name not in self.custom_devices and (kind in PLUGGED or kind not in ("CPU", "GPU")):
            self.devices_of(kind)
        return self.custom_devices.get(name)
