"""Functions and while loops. A `TF_Function` is a `FunctionDef` of its own."""

from __future__ import annotations

import copy
from typing import Any

from tenfold.base import protos
from tenfold.capi.buffers import fill, parse
from tenfold.capi.handles import Handle, keep, objects, own
from tenfold.capi.headers.c_api import graphs, header
from tenfold.capi.native import Pointer, ffi, read_items, read_text, refuse, write_items
from tenfold.core.editing.functions import add_function, graph_to_function
from tenfold.core.editing.graph import EditableGraph
from tenfold.core.editing.loops import LoopBuilder
from tenfold.core.operation import Operation, SymbolicTensor

_TO_FUNCTION = """TF_Function* TF_GraphToFunction%s(const TF_Graph* graph, const char* name,
    unsigned char append_hash, int nbody, const TF_Operation* const* body, int ninputs,
    const TF_Output* inputs, int noutputs, const TF_Output* outputs,
    const char* const* output_names, %s const TF_FunctionOptions* options,
    const char* description, TF_Status* status)"""
_CONTROLS = "int ncontrols, const TF_Operation* const* controls, const char* const* control_names,"

_loops: dict[Handle, LoopBuilder] = {}  # by the handle of the condition's graph

header.deleter("void TF_DeleteFunction(TF_Function* function)")


def _nodes(pointer: Pointer, count: int) -> list[Operation]:
    return [objects[handle] for handle in read_items(pointer, count)]


def _tensors(pointer: Pointer, count: int) -> list[SymbolicTensor]:
    return list(map(graphs.tensor_at, read_items(pointer, count)))


def _names(pointer: Pointer, count: int) -> list[str] | None:
    return list(map(read_text, read_items(pointer, count))) if pointer else None


@header(_TO_FUNCTION % ("", ""))
@header(_TO_FUNCTION % ("WithControlOutputs", _CONTROLS))
def to_function(
    graph: EditableGraph,
    name: str,
    append_hash: bool,
    nbody: int,
    body: Pointer,
    ninputs: int,
    inputs: Pointer,
    noutputs: int,
    outputs: Pointer,
    output_names: Pointer,
    description: str | None,
    ncontrols: int = 0,
    controls: Pointer = None,
    control_names: Pointer = None,
) -> Any:
    return graph_to_function(
        graph,
        name,
        _tensors(inputs, ninputs),
        _tensors(outputs, noutputs),
        None if nbody == -1 else _nodes(body, nbody),
        _names(output_names, noutputs),
        _nodes(controls, ncontrols),
        _names(control_names, ncontrols),
        description or "",
        append_hash,
    )


@header("const char* TF_FunctionName(TF_Function* function)")
def function_name(function: Any) -> str:
    return function.signature.name


@header("void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* result, TF_Status*)")
def to_function_def(function: Any, result: Pointer) -> None:
    fill(result, function)


@header("TF_Function* TF_FunctionImportFunctionDef(const void* data, size_t size, TF_Status*)")
def import_function_def(data: bytes) -> Any:
    return parse(data, protos.FunctionDef)


@header("""void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name,
    const void* value, size_t size, TF_Status* status)""")
def set_function_attr(function: Any, name: str, value: bytes) -> None:
    parsed = parse(value, protos.AttrValue)
    function.attr[name].CopyFrom(parsed)


@header("""void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name,
    TF_Buffer* result, TF_Status* status)""")
def get_function_attr(function: Any, name: str, result: Pointer) -> None:
    if name not in function.attr:
        raise refuse(f"Function '{function.signature.name}' has no attr named '{name}'.")
    fill(result, function.attr[name])


@header("""void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function,
    const TF_Function* gradient, TF_Status* status)""")
def copy_function(graph: EditableGraph, function: Any, gradient: Any | None) -> None:
    add_function(graph, function, gradient)


@header("int TF_GraphNumFunctions(TF_Graph* graph)")
def function_count(graph: EditableGraph) -> int:
    return len(graph.library.definitions)


@header("int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** result, int capacity, TF_Status*)")
def get_functions(graph: EditableGraph, result: Pointer, capacity: int) -> int:
    found = list(graph.library.definitions.values())
    return write_items(result, capacity, map(own, map(copy.deepcopy, found)))


@header("TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int count, TF_Status*)")
def new_while(graph: EditableGraph, inputs: list[SymbolicTensor]) -> tuple[Any, ...]:
    loop, count = LoopBuilder(graph, inputs), len(inputs)
    condition, body = graphs.own_graph(loop.condition.graph), graphs.own_graph(loop.body.graph)
    _loops[condition] = loop
    unset = 0, -1
    outputs = [*map(graphs.as_output, loop.condition.inputs + loop.body.inputs), *[unset] * count]
    array = keep(condition, (), lambda: ffi.new("TF_Output[]", outputs))
    return count, condition, array, unset, body, array + count, array + 2 * count, ffi.NULL


@header("void TF_FinishWhile(const TF_WhileParams* loop, TF_Status* status, TF_Output* result)")
def finish_while(loop: Pointer, result: Pointer) -> None:
    try:
        outputs = [loop.cond_output, *read_items(loop.body_outputs, loop.ninputs)]
        if not loop.name or not all(output.oper for output in outputs):
            raise refuse("a loop needs its name, its condition and every output of its body")
        test, *updates = map(graphs.tensor_at, outputs)
        results = _loops[loop.cond_graph].finish(read_text(loop.name), test, updates)
        graphs.write_outputs(result, results)
    finally:
        abort_while(loop)


@header("void TF_AbortWhile(const TF_WhileParams* loop)")
def abort_while(loop: Pointer) -> None:
    if (builder := _loops.pop(loop.cond_graph, None)) is None:
        raise refuse("the loop was never started, or has already ended")
    graphs.release_graph(builder.condition.graph)
    graphs.release_graph(builder.body.graph)
