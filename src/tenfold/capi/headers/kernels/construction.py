"""What a kernel may ask while it makes its state."""

from __future__ import annotations

from tenfold.capi.buffers import buffer_of
from tenfold.capi.handles import Handle, keep_text, objects
from tenfold.capi.headers.c_api import attributes
from tenfold.capi.headers.kernels import header
from tenfold.capi.native import Pointer, encoded, write_items
from tenfold.capi.plugins.kernels import Node, Run
from tenfold.capi.status import Status
from tenfold.core.editing.attributes import attr_items

# By the name in a function: the type in C, and in an OpDef.
_NUMBERS = {
    "Type": ("TF_DataType", "type"),
    "Int32": ("int32_t", "int"),
    "Int64": ("int64_t", "int"),
    "Float": ("float", "float"),
    "Bool": ("TF_Bool", "bool"),
}


def string_view(text: str, owner: Handle) -> tuple[Pointer, int]:
    return keep_text(text, owner), len(encoded(text))


@header("void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction* work, TF_Status* status)")
@header("void TF_OpKernelContext_Failure(TF_OpKernelContext* work, TF_Status* status)")
def fail(work: Node | Run, status: Status) -> None:
    work.failure = work.failure or status.error()


@header("TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction* node)")
def node_name(node: Handle) -> tuple[Pointer, int]:
    return string_view(objects[node].name, node)


@header("TF_Buffer* TF_OpKernelConstruction_GetNodeDef(TF_OpKernelConstruction* node, TF_Status*)")
def node_def(node: Node) -> Pointer:
    return buffer_of(node.node_def)


_method = header.family(
    "{} TF_OpKernelConstruction_{}(TF_OpKernelConstruction* node, const char* name, {}, "
    "TF_Status* status)"
)


@_method("bool", "HasAttr", "")
def has_attr(node: Node, name: str) -> bool:
    return name in node.attrs


@_method("void", "GetAttrSize", "int32_t* count, int32_t* total")
def attr_size(node: Node, name: str, count: Pointer, total: Pointer) -> None:
    count[0] = total[0] = -1
    _, count[0], _, total[0] = attributes.metadata(node, name)


def _declare_number_getters(suffix: str, c_type: str, kind: str) -> None:
    @_method("void", f"GetAttr{suffix}", f"{c_type}* result")
    def get_one(node: Node, name: str, result: Pointer) -> None:
        (result[0],) = attr_items(node.having(name), name, kind, is_list=False)

    @_method("void", f"GetAttr{suffix}List", f"{c_type}* result, int capacity")
    def get_list(node: Node, name: str, result: Pointer, capacity: int) -> None:
        write_items(result, capacity, attr_items(node.having(name), name, kind, is_list=True))


for _suffix, _types in _NUMBERS.items():
    _declare_number_getters(_suffix, *_types)


@_method("void", "GetAttrString", "char* result, size_t capacity")
def get_string(node: Node, name: str, result: Pointer, capacity: int) -> None:
    attributes.get_string(node.having(name), name, result, capacity)


_method(
    "void",
    "GetAttrStringList",
    "char** starts, size_t* sizes, int capacity, void* storage, size_t room",
)(attributes.get_strings)
_method("void", "GetAttrTensor", "TF_Tensor** result")(attributes.get_tensor)
_method("void", "GetAttrTensorList", "TF_Tensor** result, int capacity")(attributes.get_tensors)


@_method("TF_Buffer*", "GetAttrFunction", "")
def get_function(node: Node, name: str) -> Pointer:
    return buffer_of(*attr_items(node.having(name), name, "func", is_list=False))
