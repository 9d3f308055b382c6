"""The functions of c_api_experimental.h that are about ops, graphs and sessions."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tenfold.base import errors, protos
from tenfold.base.dtypes import DType
from tenfold.capi.buffers import buffer_of
from tenfold.capi.headers.c_api.deprecated import find_nodes, find_tensors
from tenfold.capi.headers.c_api.sessions import Session
from tenfold.capi.headers.c_api_experimental import header
from tenfold.capi.native import Pointer, allocated_copy, item_at
from tenfold.capi.tensors import CTensor
from tenfold.core import registry
from tenfold.core.editing.functions import remove_function
from tenfold.core.editing.graph import EditableGraph
from tenfold.core.editing.imports import ImportOptions
from tenfold.core.op_defs import op_def
from tenfold.runtime.graph_session import check_types
from tenfold.runtime.kernels import check_can_run

header.deleter("void TF_DeleteAttrBuilder(TF_AttrBuilder* builder)")
header.unimplemented("""
    void TF_EnableXLACompilation(TF_SessionOptions* options, unsigned char enable);
    unsigned char TF_SetXlaEnableLazyCompilation(unsigned char enable);
    unsigned char TF_SetTfXlaCpuGlobalJit(unsigned char enable);
    void TF_SetXlaAutoJitMode(const char* mode);
    unsigned char TF_GetXlaAutoJitEnabled(void);
    void TF_SetXlaMinClusterSize(int size);
    unsigned char TF_GetXlaConstantFoldingDisabled(void);
    void TF_SetXlaConstantFoldingDisabled(unsigned char disabled);
""")


@header("void TF_InitMain(const char* usage, int* count, char*** arguments)")
def init_main() -> None:
    """The first call of any function starts the library, and it has no flags."""


@header("int TF_PickUnusedPortOrDie(void)", failed=-1)
def pick_unused_port() -> int:
    import socket

    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@header("void TF_MakeInternalErrorStatus(TF_Status* status, const char* message)")
def make_internal_error(message: str) -> None:
    raise errors.InternalError.of(message)


@header("TF_Buffer* TF_CreateConfig(unsigned char jit, unsigned char grows, unsigned int cpus)")
def create_config(jit: bool, grows: bool, cpus: int) -> Pointer:
    config = protos.ConfigProto(device_count={"CPU": cpus}, inter_op_parallelism_threads=1)
    config.graph_options.optimizer_options.global_jit_level = 1 if jit else -1
    config.gpu_options.allow_growth = grows
    return buffer_of(config)


@header("TF_Buffer* TF_CreateRunOptions(unsigned char traces)")
def create_run_options(traces: bool) -> Pointer:
    return buffer_of(protos.RunOptions(trace_level="FULL_TRACE" if traces else "NO_TRACE"))


@header("char* TF_FunctionDebugString(TF_Function* message, size_t* size)")
def debug_string(message: Any, size: Pointer) -> Pointer:
    size[0] = len(text := str(message).encode())
    return allocated_copy(text)


@header("const char* TF_GraphDebugString(TF_Graph* graph, size_t* size)")
def graph_debug_string(graph: EditableGraph, size: Pointer) -> Pointer:
    return debug_string(graph.as_graph_def(), size)


@header("void TF_GraphRemoveFunction(TF_Graph* graph, const char* name, TF_Status* status)")
def graph_remove_function(graph: EditableGraph, name: str) -> None:
    remove_function(graph, name)


@header("""void TF_ImportGraphDefOptionsSetValidateColocationConstraints(
    TF_ImportGraphDefOptions* options, unsigned char enabled)""")
def set_validate_colocation(options: ImportOptions, enabled: bool) -> None:
    options.validate_colocation = enabled


@header("TF_Tensor* TF_DequeueNamedTensor(TF_Session* session, int number, TF_Status* status)")
def dequeue(session: Session, number: int) -> CTensor:
    fetches = find_tensors(session, [f"fifo_queue_dequeue_{number}"])
    return CTensor(session.runtime.run({}, fetches)[0], fetches[0].dtype)


@header("void TF_EnqueueNamedTensor(TF_Session* session, int number, TF_Tensor* value, TF_Status*)")
def enqueue(session: Session, number: int, value: CTensor) -> None:
    (feed,) = find_tensors(session, [f"arg_tensor_enqueue_{number}"])
    check_types([feed], [value.dtype])
    targets = find_nodes(session, [f"fifo_queue_enqueue_{number}"])
    session.runtime.run({feed: value.live()}, [], targets)


@header("int TF_OpIsStateful(const char* name, TF_Status* status)")
def is_stateful(name: str) -> int:
    return op_def(registry.get(name)).is_stateful


@header("const char* TF_GetNumberAttrForOpListInput(const char* name, int index, TF_Status*)")
def number_attr(name: str, index: int) -> str:
    if not (number := item_at(registry.get(name).inputs, index, "input").number):
        raise errors.NotFoundError.of(f"no attribute counts the input {index} of {name}")
    return number


@dataclass
class AttrBuilder:
    op: str
    attrs: dict[str, Any] = field(default_factory=dict)


@header("TF_AttrBuilder* TF_NewAttrBuilder(const char* name)")
def new_attr_builder(name: str) -> AttrBuilder:
    return AttrBuilder(name)


@header("void TF_AttrBuilderSetType(TF_AttrBuilder* builder, const char* name, TF_DataType value)")
def set_type(builder: AttrBuilder, name: str, value: DType) -> None:
    builder.attrs.setdefault(name, value)


@header("""void TF_AttrBuilderSetTypeList(TF_AttrBuilder* builder, const char* name,
    const TF_DataType* values, int count)""")
def set_types(builder: AttrBuilder, name: str, values: list[DType]) -> None:
    builder.attrs.setdefault(name, tuple(values))


@header("""void TF_AttrBuilderCheckCanRunOnDevice(TF_AttrBuilder* builder, const char* device_type,
    TF_Status* status)""")
def can_run_on_device(builder: AttrBuilder, device_type: str) -> None:
    check_can_run(builder.op, builder.attrs, device_type)
