"""Describing a new node."""

from __future__ import annotations

from typing import Any

from tenfold.base import protos, tensor_protos
from tenfold.capi.buffers import parse
from tenfold.capi.handles import objects
from tenfold.capi.headers.c_api import header
from tenfold.capi.native import Pointer, read_bytes
from tenfold.capi.shapes import as_shape, read_shape
from tenfold.capi.tensors import CTensor
from tenfold.core.editing.graph import EditableGraph
from tenfold.core.editing.nodes import NodeBuilder
from tenfold.core.operation import Operation, SymbolicTensor

_NEW = """TF_OperationDescription* TF_NewOperation%s(TF_Graph* graph, const char* type,
    const char* name)"""
_FINISH = "TF_Operation* TF_FinishOperation%s(TF_OperationDescription* node, TF_Status* status)"

# By the end of a function's name: the C type, and the field of an AttrValue.
NUMBERS = {
    "Int": ("int64_t", "i"),
    "Float": ("float", "f"),
    "Bool": ("unsigned char", "b"),
    "Type": ("TF_DataType", "type"),
}


@header(_NEW % "")
@header(_NEW % "Locked")
def new_operation(graph: EditableGraph, type: str, name: str) -> NodeBuilder:
    return NodeBuilder(graph, type, name)


@header(_FINISH % "", consumes="node")
@header(_FINISH % "Locked", consumes="node")
def finish_operation(node: NodeBuilder) -> Operation:
    return node.finish()


@header("void TF_SetDevice(TF_OperationDescription* node, const char* device)")
def set_device(node: NodeBuilder, device: str) -> None:
    node.node.device = device


def _unchecked(output: Pointer) -> SymbolicTensor:
    return SymbolicTensor(objects[output.oper], output.index)


@header("void TF_AddInput(TF_OperationDescription* node, TF_Output input)")
def add_input(node: NodeBuilder, input: Pointer) -> None:
    node.inputs.append(_unchecked(input))


@header("void TF_AddInputList(TF_OperationDescription* node, const TF_Output* inputs, int count)")
def add_input_list(node: NodeBuilder, inputs: list[Pointer]) -> None:
    node.inputs.append(list(map(_unchecked, inputs)))


@header("void TF_AddControlInput(TF_OperationDescription* node, TF_Operation* input)")
def add_control_input(node: NodeBuilder, input: Operation) -> None:
    node.control_inputs.append(input)


@header("void TF_ColocateWith(TF_OperationDescription* node, TF_Operation* other)")
def colocate_with(node: NodeBuilder, other: Operation) -> None:
    node.colocate_with(other)


_setter = header.family("void TF_SetAttr{}(TF_OperationDescription* node, const char* name, {})")


def _set(node: NodeBuilder, name: str, **field: Any) -> None:
    node.set_attr(name, protos.AttrValue(**field))


def _declare_number_setters(kind: str, c_type: str, field: str) -> None:
    @_setter(kind, f"{c_type} value")
    def set_one(node: NodeBuilder, name: str, value: float) -> None:
        _set(node, name, **{field: value})

    @_setter(f"{kind}List", f"const {c_type}* values, int count")
    def set_list(node: NodeBuilder, name: str, values: list[float]) -> None:
        _set(node, name, list={field: values})


for _kind, (_c_type, _field) in NUMBERS.items():
    _declare_number_setters(_kind, _c_type, _field)


@_setter("String", "const void* value, size_t size")
def set_string(node: NodeBuilder, name: str, value: bytes) -> None:
    _set(node, name, s=value)


@_setter("StringList", "const void* const* values, const size_t* sizes, int count")
def set_strings(node: NodeBuilder, name: str, values: list[Pointer], sizes: list[int]) -> None:
    _set(node, name, list={"s": map(read_bytes, values, sizes)})


@_setter("Placeholder", "const char* placeholder")
def set_placeholder(node: NodeBuilder, name: str, placeholder: str) -> None:
    _set(node, name, placeholder=placeholder)


@_setter("FuncName", "const char* value, size_t size")
def set_function_name(node: NodeBuilder, name: str, value: bytes) -> None:
    _set(node, name, func={"name": value})


@_setter("Shape", "const int64_t* dims, int rank")
def set_shape(node: NodeBuilder, name: str, dims: list[int] | None) -> None:
    _set(node, name, shape=as_shape(dims).as_proto())


def shapes_value(dims: Pointer, ranks: list[int]) -> Any:
    shapes = [read_shape(dims[place], rank).as_proto() for place, rank in enumerate(ranks)]
    return protos.AttrValue(list={"shape": shapes})


@_setter("ShapeList", "const int64_t* const* dims, const int* ranks, int count")
def set_shapes(node: NodeBuilder, name: str, dims: Pointer, ranks: list[int]) -> None:
    node.set_attr(name, shapes_value(dims, ranks))


@_setter("TensorShapeProto", "const void* value, size_t size, TF_Status* status")
def set_shape_proto(node: NodeBuilder, name: str, value: bytes) -> None:
    _set(node, name, shape=parse(value, protos.TensorShapeProto))


@_setter(
    "TensorShapeProtoList",
    "const void* const* values, const size_t* sizes, int count, TF_Status* status",
)
def set_shape_protos(node: NodeBuilder, name: str, values: list[Pointer], sizes: list[int]) -> None:
    shapes = [parse(data, protos.TensorShapeProto) for data in map(read_bytes, values, sizes)]
    _set(node, name, list={"shape": shapes})


def _proto(tensor: CTensor) -> Any:
    return tensor_protos.from_array(tensor.live(), tensor.dtype)


@_setter("Tensor", "TF_Tensor* value, TF_Status* status")
def set_tensor(node: NodeBuilder, name: str, value: CTensor) -> None:
    _set(node, name, tensor=_proto(value))


@_setter("TensorList", "TF_Tensor* const* values, int count, TF_Status* status")
def set_tensors(node: NodeBuilder, name: str, values: list[CTensor]) -> None:
    _set(node, name, list={"tensor": map(_proto, values)})


@_setter("ValueProto", "const void* value, size_t size, TF_Status* status")
def set_value_proto(node: NodeBuilder, name: str, value: bytes) -> None:
    node.set_attr(name, parse(value, protos.AttrValue))
