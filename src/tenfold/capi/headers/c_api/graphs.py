"""Graphs, and the handles of their nodes, which last as long as they do."""

from __future__ import annotations

from typing import Any

from tenfold.base import protos
from tenfold.capi import calls
from tenfold.capi.buffers import buffer_of, fill, parse
from tenfold.capi.handles import Handle, lend, objects, own, release
from tenfold.capi.headers.c_api import header
from tenfold.capi.native import Pointer, refuse, write_items
from tenfold.capi.shapes import as_dims, as_shape
from tenfold.capi.tensors import CTensor
from tenfold.core.editing.graph import EditableGraph, output_of
from tenfold.core.graph import PRODUCER, Graph
from tenfold.core.op_defs import signature_of
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.runtime.graph_session import constant_value

_handles: dict[Graph, Handle] = {}


def own_graph(graph: EditableGraph) -> Handle:
    return _handles.setdefault(graph, own(graph))


def release_graph(graph: EditableGraph) -> None:
    release(_handles.pop(graph))


def node_handle(operation: Operation) -> Handle:
    return lend(operation, _handles[operation.graph])


def as_output(tensor: SymbolicTensor) -> tuple[Handle, int]:
    """What cffi stores as a `TF_Output`."""
    return node_handle(tensor.op), tensor.value_index


def write_outputs(pointer: Pointer, tensors: list[SymbolicTensor]) -> None:
    write_items(pointer, len(tensors), map(as_output, tensors))


def tensor_at(output: Pointer) -> SymbolicTensor:
    return output_of(objects[output.oper], output.index)


calls.READERS["SymbolicTensor"] = tensor_at
calls.WRITERS.update(SymbolicTensor=as_output, Operation=node_handle)


@header("TF_Graph* TF_NewGraph(void)")
def new_graph() -> Handle:
    return own_graph(EditableGraph())


@header("void TF_DeleteGraph(TF_Graph* graph)")
def delete_graph(graph: EditableGraph | None) -> None:
    if graph is not None:
        graph.delete(lambda: release_graph(graph))


@header("TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name)")
def operation_by_name(graph: EditableGraph, name: str) -> Operation | None:
    with graph.lock:
        return graph.get_operation_by_name(name) if name in graph else None


@header("TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position)")
def next_operation(graph: EditableGraph, position: Pointer) -> Operation | None:
    if position[0] >= len(graph.operations):
        return None
    position[0] += 1
    return graph.operations[position[0] - 1]


@header("void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* result, TF_Status* status)")
def to_graph_def(graph: EditableGraph, result: Pointer) -> None:
    fill(result, graph.as_graph_def())


@header("void TF_GraphGetOpDef(TF_Graph* graph, const char* name, TF_Buffer* result, TF_Status*)")
def get_op_def(graph: EditableGraph, name: str, result: Pointer) -> None:
    fill(result, signature_of(name, graph.library))


@header("void TF_GraphVersions(TF_Graph* graph, TF_Buffer* result, TF_Status* status)")
def versions(result: Pointer) -> None:
    fill(result, protos.VersionDef(producer=PRODUCER))


@header("""void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims,
    const int rank, TF_Status* status)""")
def set_tensor_shape(graph: EditableGraph, output: SymbolicTensor, dims: list[int] | None) -> None:
    graph.refine_shape(output, as_shape(dims))


@header("int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status*)", failed=-1)
def tensor_rank(graph: EditableGraph, output: SymbolicTensor) -> int:
    graph.require_own([output])
    return -1 if output.shape.rank is None else output.shape.rank


@header("""void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int rank,
    TF_Status* status)""")
def tensor_shape(graph: EditableGraph, output: SymbolicTensor, dims: Pointer, rank: int) -> None:
    if rank != tensor_rank(graph, output):
        raise refuse(f"{output.name} has the shape {output.shape}, whose rank is not {rank}")
    if rank > 0:
        write_items(dims, rank, as_dims(output.shape))


@header("""unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output,
    TF_Tensor** result, TF_Status* status)""")
def try_evaluate_constant(graph: EditableGraph, output: SymbolicTensor, result: Pointer) -> bool:
    result[0] = 0
    with graph.lock:
        if (value := constant_value(output)) is not None:
            result[0] = own(CTensor(value, output.dtype))
    return value is not None


@header("""void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
    TF_Output* x, int nx, TF_Output* dx, TF_Status* status, TF_Output* dy)""")
def add_gradients_with_prefix(
    graph: EditableGraph,
    prefix: str | None,
    y: list[SymbolicTensor],
    x: list[SymbolicTensor],
    dx: Pointer,
    dy: Pointer,
) -> None:
    from tenfold.frontend.autodiff.editing import add_gradients

    seeds = [tensor_at(dx[place]) for place in range(len(y))] if dx else None
    write_outputs(dy, add_gradients(graph, y, x, seeds, prefix))


@header("""void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx,
    TF_Output* dx, TF_Status* status, TF_Output* dy)""")
def add_unnamed_gradients(
    graph: EditableGraph, y: list[SymbolicTensor], x: list[SymbolicTensor], dx: Pointer, dy: Pointer
) -> None:
    add_gradients_with_prefix(graph, None, y, x, dx, dy)


@header("void TF_UpdateEdge(TF_Graph* graph, TF_Output source, TF_Input target, TF_Status* status)")
def update_edge(graph: EditableGraph, source: SymbolicTensor, target: Pointer) -> None:
    graph.set_input(objects[target.oper], target.index, source)


@header("""void TF_AddWhileInputHack(TF_Graph* graph, TF_Output source, TF_Operation* node,
    TF_Status* status)""")
def add_while_input(graph: EditableGraph, source: SymbolicTensor, node: Operation) -> None:
    graph.add_loop_input(node, source)


@header("void TF_AddOperationControlInput(TF_Graph* graph, TF_Operation* node, TF_Operation* more)")
def add_control_input(graph: EditableGraph, node: Operation, more: Operation) -> None:
    graph.set_control_inputs(node, [*node.control_inputs, more])


@header("void TF_RemoveAllControlInputs(TF_Graph* graph, TF_Operation* node)")
def remove_control_inputs(graph: EditableGraph, node: Operation) -> None:
    graph.set_control_inputs(node, [])


@header("""void TF_SetAttr(TF_Graph* graph, TF_Operation* node, const char* name, TF_Buffer* value,
    TF_Status* status)""")
def set_attr(graph: EditableGraph, node: Operation, name: str, value: bytes) -> None:
    graph.set_attr(node, name, parse(value, protos.AttrValue))


@header("void TF_ClearAttr(TF_Graph* graph, TF_Operation* node, const char* name, TF_Status*)")
def clear_attr(graph: EditableGraph, node: Operation, name: str) -> None:
    graph.set_attr(node, name, None)


@header("void TF_SetFullType(TF_Graph* graph, TF_Operation* node, const TF_Buffer* type)")
def set_full_type(graph: EditableGraph, node: Operation, type: bytes) -> None:
    with graph.editing_node(node) as node_def:
        node_def.experimental_type.CopyFrom(parse(type, protos.FullTypeDef))


@header("void TF_SetRequestedDevice(TF_Graph* graph, TF_Operation* node, const char* device)")
def set_requested_device(graph: EditableGraph, node: Operation, device: str) -> None:
    with graph.editing_node(node) as node_def:
        node_def.device = device


@header("void TF_SetRequireShapeInferenceFns(TF_Graph* graph, bool require)")
def require_shape_functions() -> None:
    """Shapes follow from an op's lowering, so no op lacks such a function."""


@header("TF_Buffer* TF_GetHandleShapeAndType(TF_Graph* graph, TF_Output output)")
def get_handle_data(graph: EditableGraph, output: SymbolicTensor) -> Pointer | None:
    data: Any = graph.held_types(output)
    return None if data is None else buffer_of(data)


@header("""void TF_SetHandleShapeAndType(TF_Graph* graph, TF_Output output, const void* data,
    size_t size, TF_Status* status)""")
def set_handle_data(graph: EditableGraph, output: SymbolicTensor, data: bytes) -> None:
    graph.set_held_types(output, parse(data, protos.CppShapeInferenceResult.HandleData))
