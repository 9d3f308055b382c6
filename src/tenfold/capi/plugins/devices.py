"""The devices of `SE_InitPlugin`: their memory and copies, under a custom device each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.capi import status
from tenfold.capi.native import Pointer, ffi, lib, read_text
from tenfold.capi.plugins import tables
from tenfold.capi.plugins.kernels import HOST, PLATFORMS, Instance, Node, Site, stays_on_host
from tenfold.capi.tensors import CTensor, Memory, bytes_needed
from tenfold.core.tensor import EagerTensor
from tenfold.runtime.contexts.custom import CustomDevice, OpCall
from tenfold.runtime.contexts.held import content
from tenfold.runtime.contexts.plugged import TYPE_NAME, register_devices
from tenfold.runtime.kernels import plugged_kernel

_PLATFORM_FUNCTIONS = """
    get_device_count create_device destroy_device create_device_fns destroy_device_fns
    create_stream_executor destroy_stream_executor create_timer_fns destroy_timer_fns
"""
_EXECUTOR_FUNCTIONS = """
    allocate deallocate host_memory_allocate host_memory_deallocate get_allocator_stats
    device_memory_usage create_stream destroy_stream create_stream_dependency get_stream_status
    create_event destroy_event get_event_status record_event wait_for_event memcpy_dtoh memcpy_htod
    sync_memcpy_dtoh sync_memcpy_htod block_host_for_event synchronize_all_activity host_callback
"""
_UNIFIED_FUNCTIONS = "unified_memory_allocate unified_memory_deallocate"
_COPIES = ("_EagerConst", "Identity")
_MAX_INSTANCES = 4096


class DeviceMemory(Memory):
    """Its pointer means something only to the plugin."""

    def __init__(self, card: Card, size: int) -> None:
        super().__init__(ffi.NULL, size, None)
        self.card = card
        self.base = base = ffi.new("SP_DeviceMemoryBase*", [ffi.sizeof("SP_DeviceMemoryBase")])
        if size:
            card.executor.allocate(card.device, size, 0, base)
            if not base.opaque:
                raise errors.ResourceExhaustedError.of(f"{card} cannot allocate {size} bytes")
            self.pointer = base.opaque
            self.when_unused(lambda: card.executor.deallocate(card.device, base))

    @property
    def __array_interface__(self) -> dict[str, Any]:
        raise errors.FailedPreconditionError.of(f"the tensor is in the memory of {self.card}")


class Card(Site):
    """One device with one stream, which every context shares."""

    def __init__(self, platform: Pointer, functions: Pointer, executor: Pointer, ordinal: int):
        self.type, self.ordinal, self.executor = read_text(platform.type), ordinal, executor
        self.device = tables.new_table("SP_Device")
        params = tables.new_table("SE_CreateDeviceParams", ordinal=ordinal, device=self.device)
        status.call(functions.create_device, platform, params)
        tables.check(self.device)
        status.call(executor.create_stream, self.device, stream := ffi.new("SP_Stream*"))
        self._stream = stream[0]

    def __str__(self) -> str:
        return f"{self.type}:{self.ordinal}"

    def stream(self) -> Pointer:
        return self._stream

    def wait(self) -> None:
        executor, device = self.executor, self.device
        if executor.block_host_until_done:
            return status.call(executor.block_host_until_done, device, self._stream)
        status.call(executor.create_event, device, event := ffi.new("SP_Event*"))
        try:
            status.call(executor.record_event, device, self._stream, event[0])
            status.call(executor.block_host_for_event, device, event[0])
            state = executor.get_event_status(device, event[0])
        finally:
            executor.destroy_event(device, event[0])
        if state not in (lib.SE_EVENT_PENDING, lib.SE_EVENT_COMPLETE):
            raise errors.InternalError.of(f"an event of {self} ended in the state {state}")

    def empty(self, dtype: DType, shape: Sequence[int]) -> CTensor:
        return CTensor.over(DeviceMemory(self, bytes_needed(dtype, shape)), dtype, shape)

    @contextmanager
    def _staging(self, size: int) -> Iterator[Pointer]:
        """A copy on the stream needs host memory from the plugin."""
        if not (pointer := self.executor.host_memory_allocate(self.device, size)):
            raise errors.ResourceExhaustedError.of(f"{self} has no {size} bytes of host memory")
        try:
            yield pointer
        finally:
            self.executor.host_memory_deallocate(self.device, pointer)

    def placed(self, tensor: CTensor, on_host: bool) -> CTensor:
        if stays_on_host(tensor.dtype) or on_host != isinstance(tensor.memory, DeviceMemory):
            return tensor
        copy = (HOST if on_host else self).empty(tensor.dtype, tensor.shape)
        source: Any = tensor.exposed()
        target: Any = copy.exposed()
        if size := target.size:
            where = self.device, self._stream
            with self._staging(size) as staged:
                if on_host:
                    status.call(self.executor.memcpy_dtoh, *where, staged, source.base, size)
                    self.wait()
                    ffi.memmove(target.pointer, staged, size)
                else:
                    ffi.memmove(staged, source.pointer, size)
                    status.call(self.executor.memcpy_htod, *where, target.base, staged, size)
                    self.wait()
        return copy


class PluggedDevice(CustomDevice):
    """Runs the ops that have a kernel for its type. The others, and functions, run on the host."""

    is_optional = True

    def __init__(self, card: Card) -> None:
        self.card = card
        self._instances: dict[bytes, Instance] = {}

    def copy_to(self, tensor: EagerTensor) -> EagerTensor:
        if self.holds(tensor) or stays_on_host(tensor.dtype):
            return tensor
        placed = self.card.placed(CTensor(content(tensor._value), tensor.dtype), on_host=False)
        return self.wrap(placed, tensor.dtype)

    def copy_from(self, tensor: EagerTensor, device: str) -> EagerTensor:
        return EagerTensor(self.card.value(self.unwrap(tensor)), tensor.dtype)

    def execute(self, call: OpCall) -> Sequence[EagerTensor]:
        op, attrs = call.op, call.attrs
        types = op.input_types(attrs) + op.output_types(attrs)
        # Variables and lists are ours, and a kernel has no way into them.
        if op.function_attrs or not all(dtype.is_numpy_compatible for dtype in types):
            return call.run()
        if (kernel := plugged_kernel(op.name, attrs, self.card.type)) is not None:
            return self._launch(kernel, call)
        if op.name in _COPIES:
            return [self.copy_to(call.inputs[0])]
        if call.device and not self.context.soft_placement:
            raise errors.InvalidArgumentError.of(
                f"Could not satisfy device specification '{self.name}': it has no kernel for "
                f"{op.name} with these attributes"
            )
        return call.run()

    def _launch(self, kernel: Any, call: OpCall) -> list[EagerTensor]:
        key = Node(call.op, call.attrs, "").node_def.SerializeToString(deterministic=True)
        if (instance := self._instances.get(key)) is None:
            if len(self._instances) >= _MAX_INSTANCES:
                self._instances.clear()
            instance = Instance(kernel, self.card, call.op, call.attrs, call.type)
            self._instances[key] = instance
        inputs = [self.unwrap(x) if self.holds(x) else content(x._value) for x in call.inputs]
        return [
            self.wrap(x, x.dtype)
            if isinstance(x.memory, DeviceMemory)
            else EagerTensor(x.snapshot(), x.dtype)
            for x in instance.run(inputs)
        ]

    def close(self) -> None:
        self._instances.clear()


def _executor(platform: Pointer, functions: Pointer) -> Pointer:
    device_functions = tables.new_table("SP_DeviceFns")
    params = tables.new_table("SE_CreateDeviceFnsParams", device_fns=device_functions)
    status.call(functions.create_device_fns, platform, params)
    tables.check(device_functions)
    executor = tables.new_table("SP_StreamExecutor")
    params = tables.new_table("SE_CreateStreamExecutorParams", stream_executor=executor)
    status.call(functions.create_stream_executor, platform, params)
    unified = _UNIFIED_FUNCTIONS if platform.supports_unified_memory else ""
    tables.check(executor, _EXECUTOR_FUNCTIONS + unified)
    return executor


def initialize(entry: Pointer) -> None:
    platform, functions = tables.new_table("SP_Platform"), tables.new_table("SP_PlatformFns")
    params = tables.new_params(
        "SE_PlatformRegistrationParams", platform=platform, platform_fns=functions
    )
    status.call(ffi.cast("void (*)(SE_PlatformRegistrationParams*, uintptr_t)", entry), params)
    tables.check(params, "destroy_platform destroy_platform_fns")
    tables.check(platform, "name type")
    tables.check(functions, _PLATFORM_FUNCTIONS)
    for field in "name", "type":
        if not TYPE_NAME.fullmatch(text := read_text(getattr(platform, field))):
            raise tables.rejection(
                f"SP_Platform's {field} {text!r} is not capitals and underscores"
            )
    executor = _executor(platform, functions)
    status.call(functions.get_device_count, platform, count := ffi.new("int*"))
    cards = [Card(platform, functions, executor, ordinal) for ordinal in range(count[0])]
    register_devices(kind := read_text(platform.type), lambda: map(PluggedDevice, cards))
    PLATFORMS[kind] = list(cards)
