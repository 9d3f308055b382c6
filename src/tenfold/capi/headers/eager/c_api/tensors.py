"""Tensor handles, which are `EagerTensor`s. A `TFE_TensorDebugInfo` is a tuple of sizes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold.base.dtypes import DType
from tenfold.capi.handles import keep_text
from tenfold.capi.headers.eager.c_api import header
from tenfold.capi.native import Pointer, item_at
from tenfold.capi.tensors import CTensor
from tenfold.core.tensor import EagerTensor
from tenfold.frontend.descriptions import device_dimensions
from tenfold.runtime.contexts.context import Context
from tenfold.runtime.contexts.held import content
from tenfold.runtime.contexts.routing import copy_to_device

Sizes = tuple[int, ...]

header.deleter("void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* sizes)")


def host_value(tensor: EagerTensor) -> Any:
    """An array in the host's memory, or a resource or a variant. It waits for a pending one."""
    value = content(tensor._value)
    return np.asarray(value) if tensor.dtype.is_numpy_compatible else value


@header("TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status)")
def new_handle(tensor: CTensor) -> EagerTensor:
    return EagerTensor(tensor.snapshot(), tensor.dtype)


@header("TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* tensor, TF_Status* status)")
def resolve(tensor: EagerTensor) -> CTensor:
    return CTensor(host_value(tensor), tensor.dtype)


@header("TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* tensor)")
def data_type(tensor: EagerTensor) -> DType:
    return tensor.dtype


@header("int TFE_TensorHandleNumDims(TFE_TensorHandle* tensor, TF_Status* status)", failed=-1)
def rank(tensor: EagerTensor) -> int:
    return tensor.ndim


@header("int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* tensor, TF_Status*)", failed=-1)
def element_count(tensor: EagerTensor) -> int:
    sizes = device_dimensions(tensor)
    return -1 if -1 in sizes else math.prod(sizes)


@header("int64_t TFE_TensorHandleDim(TFE_TensorHandle* tensor, int axis, TF_Status*)", failed=-1)
def dim(tensor: EagerTensor, axis: int) -> int:
    return item_at(device_dimensions(tensor), axis, "axis")


@header("const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* tensor, TF_Status* status)")
@header("const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* tensor, TF_Status*)")
def device_name(tensor: EagerTensor) -> Pointer:
    return keep_text(tensor.device, 0)  # in TensorFlow the name outlives the tensor


@header("TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* tensor, TF_Status*)")
def share(tensor: EagerTensor) -> EagerTensor:
    return tensor


@header("""TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* tensor,
    TFE_Context* context, const char* device, TF_Status* status)""")
def copy(tensor: EagerTensor, context: Context, device: str) -> EagerTensor:
    with context.scope():
        return copy_to_device(tensor, device)


@header(
    "TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* tensor, TF_Status*)"
)
def debug_info(tensor: EagerTensor) -> Sizes:
    return device_dimensions(tensor)


@header("int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* sizes)", failed=-1)
def rank_on_device(sizes: Sizes) -> int:
    return len(sizes)


@header("int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* sizes, int axis)", failed=-1)
def dim_on_device(sizes: Sizes, axis: int) -> int:
    return item_at(sizes, axis, "axis")
