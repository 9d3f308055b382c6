"""Asking a node for its names and edges."""

from __future__ import annotations

from tenfold.base.dtypes import DType
from tenfold.capi.buffers import fill
from tenfold.capi.handles import objects
from tenfold.capi.headers.c_api import header
from tenfold.capi.headers.c_api.graphs import as_output, node_handle
from tenfold.capi.native import Pointer, item_at, write_items
from tenfold.core.edges import CONTROL
from tenfold.core.editing.attributes import argument_length, input_types
from tenfold.core.operation import Operation, SymbolicTensor


@header("const char* TF_OperationName(TF_Operation* node)")
def name(node: Operation) -> str:
    return node.name


@header("const char* TF_OperationOpType(TF_Operation* node)")
def op_type(node: Operation) -> str:
    return node.type


@header("const char* TF_OperationDevice(TF_Operation* node)")
def device(node: Operation) -> str:
    return node.device


@header("void TF_OperationToNodeDef(TF_Operation* node, TF_Buffer* result, TF_Status* status)")
def to_node_def(node: Operation, result: Pointer) -> None:
    fill(result, node.node_def)


@header("int TF_OperationNumOutputs(TF_Operation* node)")
def output_count(node: Operation) -> int:
    return len(node.output_types)


@header("TF_DataType TF_OperationOutputType(TF_Output output)")
def output_type(output: SymbolicTensor) -> DType:
    return output.dtype


@header(
    "int TF_OperationOutputListLength(TF_Operation* node, const char* name, TF_Status*)", failed=-1
)
def output_length(node: Operation, name: str) -> int:
    return argument_length(node, name, of_outputs=True)


@header("int TF_OperationNumInputs(TF_Operation* node)")
def input_count(node: Operation) -> int:
    return len(node.inputs)


@header("TF_DataType TF_OperationInputType(TF_Input input)")
def input_type(input: Pointer) -> DType:
    return item_at(input_types(objects[input.oper]), input.index, "input")


@header(
    "int TF_OperationInputListLength(TF_Operation* node, const char* name, TF_Status*)", failed=-1
)
def input_length(node: Operation, name: str) -> int:
    return argument_length(node, name, of_outputs=False)


@header("TF_Output TF_OperationInput(TF_Input input)", failed=(0, -1))
def input_source(input: Pointer) -> SymbolicTensor:
    return item_at(objects[input.oper].inputs, input.index, "input")


@header("void TF_OperationAllInputs(TF_Operation* node, TF_Output* result, int capacity)")
def all_inputs(node: Operation, result: Pointer, capacity: int) -> None:
    write_items(result, capacity, map(as_output, node.inputs))


def _consumers(node: Operation, index: int) -> list[tuple[int, int]]:
    found = node.graph.consumers(node, index)
    return [(node_handle(reader), place) for reader, place in found]


@header("int TF_OperationOutputNumConsumers(TF_Output output)")
def consumer_count(output: SymbolicTensor) -> int:
    return len(_consumers(output.op, output.value_index))


# These three give the whole count, whatever fits.


@header("int TF_OperationOutputConsumers(TF_Output output, TF_Input* result, int capacity)")
def consumers(output: SymbolicTensor, result: Pointer, capacity: int) -> int:
    write_items(result, capacity, found := _consumers(output.op, output.value_index))
    return len(found)


@header("int TF_OperationGetControlInputs(TF_Operation* node, TF_Operation** result, int capacity)")
def control_inputs(node: Operation, result: Pointer, capacity: int) -> int:
    write_items(result, capacity, map(node_handle, found := dict.fromkeys(node.control_inputs)))
    return len(found)


@header(
    "int TF_OperationGetControlOutputs(TF_Operation* node, TF_Operation** result, int capacity)"
)
def control_outputs(node: Operation, result: Pointer, capacity: int) -> int:
    write_items(result, capacity, found := dict(_consumers(node, CONTROL)))
    return len(found)


@header("int TF_OperationNumControlInputs(TF_Operation* node)")
def control_input_count(node: Operation) -> int:
    return control_inputs(node, None, 0)


@header("int TF_OperationNumControlOutputs(TF_Operation* node)")
def control_output_count(node: Operation) -> int:
    return control_outputs(node, None, 0)
