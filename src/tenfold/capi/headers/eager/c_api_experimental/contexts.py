"""More of a context's settings and functions, and forwarding an op's attributes."""

from __future__ import annotations

import copy
from typing import Any

from tenfold.base import errors, protos
from tenfold.base.device_names import local
from tenfold.capi.buffers import fill, parse
from tenfold.capi.handles import Handle
from tenfold.capi.headers.eager.c_api import contexts
from tenfold.capi.headers.eager.c_api.ops import COp, op_at
from tenfold.capi.headers.eager.c_api_experimental import header
from tenfold.capi.native import Pointer, refuse
from tenfold.runtime.contexts.context import Context

_SWITCHES = {
    "SoftDevicePlacement": "soft_placement",
    "LogDevicePlacement": "log_placement",
    "RunEagerOpAsFunction": "ops_as_functions",
    "JitCompileRewrite": "jit_compile_rewrite",
}
_TASK = local("CPU").replace(device_type=None, device_index=None).to_string()

header("void TFE_ContextEnableGraphCollection(TFE_Context* context)")(contexts.enable_run_metadata)
header("void TFE_ContextDisableGraphCollection(TFE_Context* context)")(
    contexts.disable_run_metadata
)


def _declare_switch(name: str, setting: str) -> None:
    @header(f"void TFE_ContextSet{name}(TFE_Context* context, unsigned char on, TF_Status* status)")
    def switch(context: Context, on: bool) -> None:
        context.configure(**{setting: on})


for _name, _setting in _SWITCHES.items():
    _declare_switch(_name, _setting)


@header("""void TFE_SetLogicalCpuDevices(TFE_Context* context, int count, const char* task,
    TF_Status* status)""")
def set_logical_cpus(context: Context, count: int, task: str | None) -> None:
    if task and task != _TASK:
        raise refuse(f"this process is {_TASK}, not {task}")
    context.configure(cpu_devices=count)


@header("void TFE_HostAddressSpace(TFE_Context* context, TF_Buffer* result)")
def host_address_space(result: Pointer) -> None:
    fill(result, _TASK.encode())


@header("uint64_t TFE_GetContextId(TFE_Context* context)")
def context_id() -> int:
    """Only a context that is part of one of TensorFlow's clusters has a number."""
    return 0


def _definition(context: Context, name: str) -> Any:
    if (found := context.functions.find(name)) is None:
        raise errors.NotFoundError.of(f"There is no function {name}")
    return found


@header("TF_Function* TFE_ContextGetFunction(TFE_Context* context, const char* name, TF_Status*)")
def get_function(context: Context, name: str) -> Any:
    return copy.deepcopy(_definition(context, name))


@header("""void TFE_ContextGetFunctionDef(TFE_Context* context, const char* name, TF_Buffer* result,
    TF_Status* status)""")
def get_function_def(context: Context, name: str, result: Pointer) -> None:
    fill(result, _definition(context, name))


@header("""void TFE_ContextGetGraphDebugInfo(TFE_Context* context, const char* name,
    TF_Buffer* result, TF_Status* status)""")
def get_debug_info(context: Context, name: str, result: Pointer) -> None:
    """It is made of Python's stack frames, and a function that C gives has none."""
    _definition(context, name)
    fill(result, protos.GraphDebugInfo())


@header("void TFE_OpReset(TFE_Op* op, const char* type, const char* device, TF_Status* status)")
def reset(op: COp, type: str, device: str | None) -> None:
    op.end_loans()
    op.refused = op.cancellation = None
    op.reset(type, device or "")


@header("const TFE_OpAttrs* TFE_OpGetAttrs(const TFE_Op* op)")
def attrs_of(op: Handle) -> Handle:
    op_at(op)
    return op


@header("void TFE_OpAddAttrs(TFE_Op* op, const TFE_OpAttrs* other)")
def add_attrs(op: COp, other: COp) -> None:
    for name, value in list(other.attrs.items()):
        if value is not None:
            op.set_later(name, value)


@header("void TFE_OpAttrsSerialize(const TFE_OpAttrs* op, TF_Buffer* result, TF_Status* status)")
def serialize_attrs(op: COp, result: Pointer) -> None:
    fill(result, op.attrs_proto())


@header("""void TFE_OpSetAttrValueProto(const TFE_Op* op, const char* name, const void* data,
    size_t size, TF_Status* status)""")
def set_value_proto(op: COp, name: str, data: bytes) -> None:
    op.set_attr(name, parse(data, protos.AttrValue))
