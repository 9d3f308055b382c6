"""Asking a node for its attributes."""

from __future__ import annotations

from typing import Any

from tenfold.capi.buffers import buffer_of, fill
from tenfold.capi.handles import own
from tenfold.capi.headers.c_api import header
from tenfold.capi.headers.c_api.building import NUMBERS
from tenfold.capi.native import Pointer, encoded, ffi, item_at, refuse, write_items
from tenfold.capi.tensors import CTensor
from tenfold.core.editing.attributes import attr_items, attr_metadata, attr_names, attr_value
from tenfold.core.operation import Operation

# In the order of TF_AttrType.
ATTR_TYPES = ["string", "int", "float", "bool", "type", "shape", "tensor", "placeholder", "func"]


@header("""TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* node, const char* name,
    TF_Status* status)""")
def metadata(node: Operation, name: str) -> tuple[int, ...]:
    kind, count, total = attr_metadata(node, name)
    sizes = [-1 if size is None else size for size in (count, total)]
    return count is not None, sizes[0], ATTR_TYPES.index(kind or "string"), sizes[1]


@header("int TF_OperationGetNumAttrs(TF_Operation* node)")
def attr_count(node: Operation) -> int:
    return len(attr_names(node))


@header("int TF_OperationGetAttrNameLength(TF_Operation* node, int index)", failed=-1)
def name_length(node: Operation, index: int) -> int:
    return len(encoded(item_at(attr_names(node), index, "attribute")))


@header("void TF_OperationGetAttrName(TF_Operation* node, int index, char* result, TF_Status*)")
def attr_name(node: Operation, index: int, result: Pointer) -> None:
    name = encoded(item_at(attr_names(node), index, "attribute"))
    ffi.memmove(result, name, len(name))


_getter = header.family(
    "void TF_OperationGetAttr{}(TF_Operation* node, const char* name, {}, TF_Status* status)"
)


def _one(node: Operation, name: str, kind: str) -> Any:
    return attr_items(node, name, kind, is_list=False)[0]


def _several(node: Operation, name: str, kind: str, capacity: int) -> list[Any]:
    return attr_items(node, name, kind, is_list=True)[: max(capacity, 0)]


def _declare_number_getters(kind: str, c_type: str) -> None:
    @_getter(kind, f"{c_type}* result")
    def get_one(node: Operation, name: str, result: Pointer) -> None:
        result[0] = _one(node, name, kind.lower())

    @_getter(f"{kind}List", f"{c_type}* result, int capacity")
    def get_list(node: Operation, name: str, result: Pointer, capacity: int) -> None:
        write_items(result, capacity, _several(node, name, kind.lower(), capacity))


for _kind, (_c_type, _) in NUMBERS.items():
    _declare_number_getters(_kind, _c_type)


def pack(items: list[Any], starts: Pointer, storage: Pointer, room: int) -> None:
    """Lays strings or lists of numbers end to end in `storage`, and notes where each starts."""
    if (needed := sum(map(len, items))) > room:
        raise refuse(f"the storage has room for {room} items, but {needed} are needed")
    for place, item in enumerate(items):
        starts[place] = storage
        if item:
            storage[0 : len(item)] = item
            storage += len(item)


@_getter("String", "void* result, size_t capacity")
def get_string(node: Operation, name: str, result: Pointer, capacity: int) -> None:
    text = _one(node, name, "string")
    ffi.memmove(result, text, min(len(text), capacity))


@_getter("StringList", "void** starts, size_t* sizes, int capacity, void* storage, size_t room")
def get_strings(
    node: Operation,
    name: str,
    starts: Pointer,
    sizes: Pointer,
    capacity: int,
    storage: Pointer,
    room: int,
) -> None:
    texts = _several(node, name, "string", capacity)
    pack(texts, starts, ffi.cast("char*", storage), room)
    write_items(sizes, capacity, map(len, texts))


def _dims(shape: Any) -> list[int]:
    return [dim.size for dim in shape.dim]


@_getter("Shape", "int64_t* result, int rank")
def get_shape(node: Operation, name: str, result: Pointer, rank: int) -> None:
    write_items(result, rank, _dims(_one(node, name, "shape")))


@_getter("ShapeList", "int64_t** starts, int* ranks, int capacity, int64_t* storage, int room")
def get_shapes(
    node: Operation,
    name: str,
    starts: Pointer,
    ranks: Pointer,
    capacity: int,
    storage: Pointer,
    room: int,
) -> None:
    shapes = _several(node, name, "shape", capacity)
    pack(list(map(_dims, shapes)), starts, storage, room)
    write_items(ranks, capacity, [-1 if x.unknown_rank else len(x.dim) for x in shapes])


@_getter("TensorShapeProto", "TF_Buffer* result")
def get_shape_proto(node: Operation, name: str, result: Pointer) -> None:
    fill(result, _one(node, name, "shape"))


@_getter("TensorShapeProtoList", "TF_Buffer** result, int capacity")
def get_shape_protos(node: Operation, name: str, result: Pointer, capacity: int) -> None:
    write_items(result, capacity, map(buffer_of, _several(node, name, "shape", capacity)))


@_getter("Tensor", "TF_Tensor** result")
def get_tensor(node: Operation, name: str, result: Pointer) -> None:
    result[0] = 0
    result[0] = own(CTensor.of_proto(_one(node, name, "tensor")))


@_getter("TensorList", "TF_Tensor** result, int capacity")
def get_tensors(node: Operation, name: str, result: Pointer, capacity: int) -> None:
    tensors = list(map(CTensor.of_proto, _several(node, name, "tensor", capacity)))
    write_items(result, capacity, map(own, tensors))


@_getter("ValueProto", "TF_Buffer* result")
def get_value_proto(node: Operation, name: str, result: Pointer) -> None:
    fill(result, attr_value(node, name))
