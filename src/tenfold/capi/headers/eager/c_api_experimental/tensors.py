"""The memory and the device of a tensor handle."""

from __future__ import annotations

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.base.device_names import parse_device
from tenfold.base.dtypes import DType
from tenfold.capi.handles import Handle, keep_text, objects
from tenfold.capi.headers.eager.c_api import tensors
from tenfold.capi.headers.eager.c_api_experimental import header
from tenfold.capi.native import Pointer, ffi, read_items, refuse
from tenfold.capi.tensors import CTensor, Memory
from tenfold.core.tensor import EagerTensor
from tenfold.runtime.contexts.held import Foreign

header("""TFE_TensorHandle* TFE_NewTensorHandleFromTensor(TFE_Context* context, TF_Tensor* tensor,
    TF_Status* status)""")(tensors.new_handle)


@header("""TF_Tensor* TFE_AllocateHostTensor(TFE_Context* context, TF_DataType type,
    const int64_t* dims, int rank, TF_Status* status)""")
def allocate_host_tensor(type: DType, dims: list[int]) -> CTensor:
    return CTensor.empty(type, dims)


@header("""TFE_TensorHandle* TFE_NewTensorHandleFromDeviceMemory(TFE_Context* context,
    const char* device, TF_DataType type, const int64_t* dims, int rank, void* data, size_t size,
    void (*deallocator)(void* data, size_t size, void* arg), void* arg, TF_Status* status)""")
def from_device_memory(
    context: Handle,
    device: str,
    type: int,
    dims: Pointer,
    rank: int,
    data: Pointer,
    size: int,
    deallocator: Pointer,
    arg: Pointer,
) -> EagerTensor:
    memory = Memory.adopted(data, size, deallocator, arg)
    if parse_device(device).device_type != "CPU":
        raise refuse(f"only a CPU's memory can be taken, not that of {device!r}")
    view = CTensor.over(memory, dtypes.from_enum(type), read_items(dims, rank))
    value = np.require(view.live(), requirements="A")
    return tensors.copy(EagerTensor(value, view.dtype), objects[context], device)


@header("void* TFE_TensorHandleDevicePointer(TFE_TensorHandle* tensor, TF_Status* status)")
def device_pointer(tensor: EagerTensor) -> Pointer:
    if type(value := tensor._value) is Foreign and hasattr(value.payload, "pointer"):
        return value.payload.pointer
    if not tensor.dtype.size:
        raise refuse(f"a {tensor.dtype.name} tensor is not one block of memory")
    if parse_device(tensor.device).device_type != "CPU":
        raise errors.UnimplementedError.of("only a tensor on a CPU has an address")
    if "_compact" not in (kept := tensor.__dict__):
        kept.setdefault("_compact", np.ascontiguousarray(tensors.host_value(tensor)))
    return ffi.cast("void*", kept["_compact"].ctypes.data)


@header("size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle* tensor, TF_Status* status)")
def memory_size(tensor: EagerTensor) -> int:
    if type(tensor._value) is Foreign:
        raise refuse(f"only {tensor.device} knows how its tensors are stored")
    return tensors.element_count(tensor) * tensor.dtype.size


@header("const char* TFE_TensorHandleDeviceType(TFE_TensorHandle* tensor, TF_Status* status)")
def device_type(tensor: EagerTensor) -> Pointer:
    return keep_text(str(parse_device(tensor.device).device_type), 0)


@header("int TFE_TensorHandleDeviceID(TFE_TensorHandle* tensor, TF_Status* status)", failed=-1)
def device_index(tensor: EagerTensor) -> int:
    return parse_device(tensor.device).device_index or 0


@header("void TFE_TensorHandleGetStatus(TFE_TensorHandle* tensor, TF_Status* status)")
def handle_status(tensor: EagerTensor) -> None:
    """As in TensorFlow, it is OK even if the op that makes the tensor has failed."""
