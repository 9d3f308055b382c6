"""Lists of devices. A `TF_DeviceList` is a list of `DeviceSpec`s."""

from __future__ import annotations

import os

from tenfold.base.device_names import DeviceSpec
from tenfold.capi.headers.c_api import header
from tenfold.capi.headers.c_api.sessions import Session
from tenfold.capi.native import item_at
from tenfold.runtime.contexts.plugged import every_device

_NOMINAL_MEMORY = 256 << 20  # what TensorFlow reports for a processor, whatever it has

header.deleter("void TF_DeleteDeviceList(TF_DeviceList* devices)")


@header("TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status)")
@header("TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession* session, TF_Status*)")
def list_devices(session: Session) -> list[DeviceSpec]:
    return every_device(session.runtime.context)


@header("int TF_DeviceListCount(const TF_DeviceList* devices)")
def device_count(devices: list[DeviceSpec]) -> int:
    return len(devices)


_property = header.family(
    "{} TF_DeviceList{}(const TF_DeviceList* devices, int index, TF_Status* status)"
)


@_property("const char*", "Name")
def device_name(devices: list[DeviceSpec], index: int) -> str:
    return item_at(devices, index, "device").to_string()


@_property("const char*", "Type")
def device_type(devices: list[DeviceSpec], index: int) -> str:
    return str(item_at(devices, index, "device").device_type)


@_property("int64_t", "MemoryBytes", failed=-1)
def device_memory(devices: list[DeviceSpec], index: int) -> int:
    item_at(devices, index, "device")
    return _NOMINAL_MEMORY


@_property("uint64_t", "Incarnation")
def device_incarnation(devices: list[DeviceSpec], index: int) -> int:
    """Tells a device from the one of that name in another process. It is never zero."""
    return hash((device_name(devices, index), os.getpid())) % 2**63 + 1
