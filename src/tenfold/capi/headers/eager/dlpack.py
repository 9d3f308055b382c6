"""eager/dlpack.h. TensorFlow's functions are C++, so each has that name too."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.base.device_names import parse_device
from tenfold.capi.declarations import Header
from tenfold.capi.handles import own, release
from tenfold.capi.headers.eager.c_api.tensors import copy, host_value
from tenfold.capi.native import Pointer, allocate, ffi, lib, read_items, refuse
from tenfold.capi.tensors import CTensor, Memory, bytes_needed
from tenfold.core.tensor import EagerTensor
from tenfold.runtime.contexts.context import Context

_CPU = 1
# DLPack's code for a type, by its name without the number of bits.
_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
_NAMES = """int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 bfloat16
    complex64 complex128 bool"""
_LAYOUTS = {
    dtype: (_CODES[re.sub(r"\d", "", dtype.name)], dtype.size * 8, 1)
    for dtype in map(dtypes.as_dtype, _NAMES.split())
}

header = Header("eager/dlpack.h", includes="eager/c_api.h")
header.declare("""
    /* The layout of DLPack's DLManagedTensor, under a name that does not clash with dlpack.h. */
    typedef struct TF_DLManagedTensor {
      void* data;
      int32_t device_type, device_id, ndim;
      uint8_t code, bits;
      uint16_t lanes;
      int64_t* shape;
      int64_t* strides;
      uint64_t byte_offset;
      uintptr_t manager_ctx;
      void (*deleter)(struct TF_DLManagedTensor* self);
    } TF_DLManagedTensor;
""")


def _declare(prototype: str, mangled: str) -> Any:
    name = re.findall(r"(\w+)\(", prototype)[0]
    header.verbatim(f"#ifdef __cplusplus\nnamespace tensorflow {{ {prototype}; }}\n#endif")
    return header(prototype, aliases=f"_ZN10tensorflow{len(name)}{name}E{mangled}")


def _device(tensor: EagerTensor) -> tuple[int, int]:
    if (device := parse_device(tensor.device)).device_type != "CPU":
        raise refuse(f"only a tensor on a CPU can be exchanged, not one on {tensor.device}")
    return _CPU, device.device_index or 0


@_declare(
    "void* TFE_GetDLDevice(TFE_TensorHandle* tensor, TF_Status* status)",
    "P16TFE_TensorHandleP10TSL_Status",
)
def dl_device(tensor: EagerTensor) -> Pointer:
    found, pair = _device(tensor), allocate("int32_t", 2)
    pair[0:2] = found
    return pair


@header("void tenfold_delete_exported(TF_DLManagedTensor* managed)")
def delete_exported(managed: Pointer) -> None:
    release(managed.manager_ctx)


@_declare(
    "void* TFE_HandleToDLPack(TFE_TensorHandle* tensor, TF_Status* status)",
    "P16TFE_TensorHandleP10TSL_Status",
)
def to_dlpack(tensor: EagerTensor) -> Pointer:
    if tensor.dtype not in _LAYOUTS:
        raise refuse(f"DLPack has no {tensor.dtype.name}")
    # The consumer cannot be told that memory is read-only.
    device, array = _device(tensor), np.require(host_value(tensor), requirements=["C", "W"])
    sizes = ffi.new("int64_t[]", [*array.shape, *(x // array.itemsize for x in array.strides)])
    fields = ffi.cast("void*", array.ctypes.data), *device, array.ndim, *_LAYOUTS[tensor.dtype]
    managed = ffi.new("TF_DLManagedTensor*", (*fields, sizes, sizes + array.ndim))
    managed.manager_ctx, managed.deleter = own((managed, array, sizes)), lib.tenfold_delete_exported
    return managed


@_declare("void TFE_CallDLManagedTensorDeleter(void* given)", "Pv")
def call_deleter(given: Pointer) -> None:
    if (managed := ffi.cast("TF_DLManagedTensor*", given)) and managed.deleter:
        managed.deleter(managed)


def _is_compact(shape: list[int], strides: list[int]) -> bool:
    step = 1
    for size, stride in zip(shape[::-1], strides[::-1], strict=True):
        if size != 1 and stride != step:
            return 0 in shape
        step *= size
    return True


@_declare(
    "TFE_TensorHandle* TFE_HandleFromDLPack(void* given, TF_Status* status, TFE_Context* context)",
    "PvP10TSL_StatusP11TFE_Context",
)
def from_dlpack(given: Pointer, context: Context) -> EagerTensor:
    """A tensor that is refused stays the caller's."""
    if not (managed := ffi.cast("TF_DLManagedTensor*", given)) or managed.device_type != _CPU:
        raise refuse("only a DLPack tensor on the CPU can be taken")
    layout = managed.code, managed.bits, managed.lanes
    if (dtype := next((x for x in _LAYOUTS if _LAYOUTS[x] == layout), None)) is None:
        raise refuse(f"no dtype has DLPack's code, bits and lanes {layout}")
    size = bytes_needed(dtype, shape := read_items(managed.shape, managed.ndim))
    if managed.strides and not _is_compact(shape, read_items(managed.strides, managed.ndim)):
        raise refuse("a DLPack tensor's elements must be in row-major order, without gaps")
    if size and not managed.data:
        raise refuse("a tensor's data is NULL")
    device = context.find_device(parse_device(f"CPU:{managed.device_id}")).to_string()
    start = ffi.cast("char*", managed.data) + managed.byte_offset
    view = CTensor.over(Memory(start, size, lambda: call_deleter(managed)), dtype, shape)
    return copy(EagerTensor(np.require(view.live(), requirements="A"), dtype), context, device)
