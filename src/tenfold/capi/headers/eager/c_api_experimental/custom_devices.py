"""Custom devices whose methods are C's."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from tenfold.base import dtypes, errors
from tenfold.capi.buffers import contents, delete_buffer
from tenfold.capi.handles import borrowed, objects, release
from tenfold.capi.headers.eager.c_api.ops import COp
from tenfold.capi.headers.eager.c_api_experimental import header
from tenfold.capi.native import Pointer, encoded, ffi, read_items, read_text, refuse
from tenfold.capi.status import checked
from tenfold.core.tensor import EagerTensor
from tenfold.runtime.contexts.context import Context
from tenfold.runtime.contexts.custom import CustomDevice, OpCall
from tenfold.runtime.contexts.held import Foreign
from tenfold.runtime.contexts.routing import FunctionKernel

_VERSION = 4


def _own_copy(table: Pointer, name: str) -> Pointer:
    """A table that is passed by value lasts no longer than the call."""
    if table.version != _VERSION:
        raise refuse(f"the {name} has version {table.version}, but must have {_VERSION}")
    return ffi.new(f"{name}*", table)


def _call(table: Pointer, method: str, *before: Any, after: Sequence[Any] = ()) -> Any:
    """Calls a method, whose status comes between the two groups of arguments."""
    if not (function := getattr(table, method)):
        raise errors.UnimplementedError.of(f"the custom device has no `{method}`")
    with checked() as status:
        return function(*before, status, *after)


class Payload:
    """What a device keeps for one tensor."""

    def __init__(self, pointer: Pointer, methods: Pointer) -> None:
        self.pointer, self.methods = pointer, methods

    @property
    def shape(self) -> list[int | None]:
        axes = range(_call(self.methods, "num_dims", self.pointer))
        sizes = [_call(self.methods, "dim", self.pointer, axis) for axis in axes]
        return [None if size < 0 else size for size in sizes]

    def __del__(self) -> None:
        if self.methods.deallocator:
            self.methods.deallocator(self.pointer)


class NativeDevice(CustomDevice):
    context: Any

    def __init__(self, table: Pointer, info: Pointer) -> None:
        self._table, self._info, self._is_closed = table, info, False

    def _call(self, method: str, *arguments: Any) -> Any:
        if self._is_closed:
            raise errors.FailedPreconditionError.of(f"{self.name} has been deleted")
        return _call(self._table, method, *arguments, after=[self._info])

    def _tensor(self, method: str, *arguments: Any) -> EagerTensor:
        if (tensor := release(self._call(method, self.context.handle, *arguments))) is None:
            raise errors.InternalError.of(f"`{method}` of {self.name} gave no tensor")
        return tensor

    def _op(self, call: OpCall) -> COp:
        name = call.attrs["f"].name if isinstance(call.kernel, FunctionKernel) else ""
        # The name alone does not say which instance of a function with attributes is meant.
        if (found := self.context.functions.find(name)) and not found.signature.attr:
            op = COp(name, self.context)
        else:
            op = COp(call.type, self.context).add_attrs(call.attrs)
        op.inputs, op.device = list(call.inputs), call.device
        return op

    def execute(self, call: OpCall) -> Sequence[EagerTensor]:
        room = len(call.op.output_types(call.attrs))
        count, outputs = ffi.new("int*", room), ffi.new("uintptr_t[]", room)
        with borrowed(self._op(call)) as op:
            self._call("execute", op, count, outputs)
        return list(map(release, read_items(outputs, min(count[0], room))))

    def copy_to(self, tensor: EagerTensor) -> EagerTensor:
        with borrowed(tensor) as handle:
            return self._tensor("copy_tensor_to_device", handle)

    def copy_from(self, tensor: EagerTensor, device: str) -> EagerTensor:
        with borrowed(tensor) as handle:
            return self._tensor("copy_tensor_from_device", handle, encoded(device))

    def pack(self, tensors: Sequence[EagerTensor]) -> EagerTensor:
        with ExitStack() as stack:
            handles = [stack.enter_context(borrowed(tensor)) for tensor in tensors]
            return self._tensor("pack", handles, len(handles))

    def pins(self, call: OpCall) -> bool | None:
        if not self._table.shall_pin_to_this_device:
            return None
        with borrowed(self._op(call)) as op:
            return bool(_call(self._table, "shall_pin_to_this_device", op))

    def summarize(self, payload: Payload) -> str | None:
        if not payload.methods.summarize:
            return None
        buffer = _call(payload.methods, "summarize", payload.pointer)
        text = contents(buffer)
        delete_buffer(buffer)
        return text.decode(errors="backslashreplace")

    def close(self) -> None:
        self._is_closed = True
        if self._table.delete_device:
            self._table.delete_device(self._info)


@header("""void TFE_RegisterCustomDevice(TFE_Context* context, TFE_CustomDevice table,
    const char* name, void* info, TF_Status* status)""")
def register(context: Context, table: Pointer, name: str | None, info: Pointer) -> None:
    context.register_device(NativeDevice(_own_copy(table, "TFE_CustomDevice"), info), name or "")


@header("bool TFE_IsCustomDevice(TFE_Context* context, const char* name)")
def is_custom(context: Context, name: str) -> bool:
    return isinstance(context.custom_devices.get(name), NativeDevice)


@header("""TFE_TensorHandle* TFE_NewCustomDeviceTensorHandle(TFE_Context* context,
    const char* device, TF_DataType type, void* data, TFE_CustomDeviceTensorHandle methods,
    TF_Status* status)""")
def new_handle(
    context: Context, device: Pointer, type: int, data: Pointer, methods: Pointer
) -> EagerTensor:
    # This comes first, since the deallocator must run even if the rest is refused.
    payload = Payload(data, _own_copy(methods, "TFE_CustomDeviceTensorHandleMethods"))
    if not is_custom(context, name := read_text(device)):
        raise refuse(f"{name} is not a custom device")
    return context.custom_devices[name].wrap(payload, dtypes.from_enum(type))


@header("""TFE_TensorHandle* TFE_CreatePackedTensorHandle(TFE_Context* context,
    TFE_TensorHandle** handles, int* count, TF_Status* status)""")
def pack(handles: Pointer, count: Pointer) -> EagerTensor:
    tensors = [objects[handle] for handle in read_items(handles, count[0])]
    for tensor in tensors:
        if type(tensor._value) is Foreign:
            return tensor._value.keeper.pack(tensors)
    raise errors.UnimplementedError.of("only a custom device packs tensors")
