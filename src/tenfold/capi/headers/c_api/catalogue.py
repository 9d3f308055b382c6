"""What the library says of itself: its version, ops, kernels and API definitions."""

from __future__ import annotations

from tenfold.api.version import VERSION
from tenfold.base import protos
from tenfold.capi.buffers import buffer_of, parse
from tenfold.capi.headers.c_api import header
from tenfold.capi.native import Pointer, refuse
from tenfold.capi.tensors import CTensor
from tenfold.core import registry
from tenfold.core.op_defs import ApiDefMap, op_list
from tenfold.runtime.kernels import kernel_list

header.deleter("void TF_DeleteApiDefMap(TF_ApiDefMap* definitions)")
header.unimplemented("""
    TF_Server* TF_NewServer(const void* proto, size_t size, TF_Status* status);
    void TF_ServerStart(TF_Server* server, TF_Status* status);
    void TF_ServerStop(TF_Server* server, TF_Status* status);
    void TF_ServerJoin(TF_Server* server, TF_Status* status);
    const char* TF_ServerTarget(TF_Server* server);
    void TF_DeleteServer(TF_Server* server);
""")


@header("const char* TF_Version(void)")
def version() -> str:
    return VERSION


@header("void TF_RegisterLogListener(void (*listener)(const char*))")
def register_log_listener(listener: Pointer) -> None:
    from tenfold.ops.formatting import PRINT_LISTENERS

    PRINT_LISTENERS.append(listener)


@header("void TF_TensorFromProto(const TF_Buffer* data, TF_Tensor* target, TF_Status* status)")
def tensor_from_proto(data: bytes, target: CTensor) -> None:
    tensor = CTensor.of_proto(parse(data, protos.TensorProto))
    if not tensor.dtype.is_numpy_compatible:
        raise refuse(f"a {tensor.dtype.name} tensor cannot be read from a TensorProto")
    target.place(tensor.exposed(), tensor.dtype, tensor.shape)


@header("TF_Buffer* TF_GetAllOpList(void)")
def all_ops() -> Pointer:
    return buffer_of(op_list(registry.all_ops().values()))


@header("TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status)")
def all_kernels() -> Pointer:
    return buffer_of(kernel_list(registry.all_ops().values()))


@header("TF_Buffer* TF_GetRegisteredKernelsForOp(const char* name, TF_Status* status)")
def kernels_for_op(name: str) -> Pointer:
    return buffer_of(kernel_list(filter(None, [registry.find(name)])))


@header("TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer* ops, TF_Status* status)")
def new_api_def_map(ops: bytes) -> ApiDefMap:
    return ApiDefMap(parse(ops, protos.OpList))


@header("void TF_ApiDefMapPut(TF_ApiDefMap* definitions, const char* text, size_t, TF_Status*)")
def put_api_defs(definitions: ApiDefMap, text: bytes) -> None:
    definitions.put(text.decode())


@header(
    "TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap* definitions, const char* name, size_t, TF_Status*)"
)
def get_api_def(definitions: ApiDefMap, name: bytes) -> Pointer | None:
    found = definitions.get(name.decode())
    return None if found is None else buffer_of(found)
