"""Importing a GraphDef."""

from __future__ import annotations

from typing import Any

from tenfold.base import protos
from tenfold.capi.buffers import parse
from tenfold.capi.handles import Handle, keep, keep_text, objects
from tenfold.capi.headers.c_api import header
from tenfold.capi.headers.c_api.graphs import as_output, node_handle, tensor_at, write_outputs
from tenfold.capi.native import Pointer, ffi, refuse
from tenfold.core.edges import CONTROL
from tenfold.core.editing.graph import EditableGraph
from tenfold.core.editing.imports import Imported, ImportOptions, import_graph
from tenfold.core.operation import Operation

_IMPORT = "TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options"

header.deleter("void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options)")
header.deleter("void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results)")
# Its buffer holds the address of a C++ object.
header.unimplemented(f"""TF_ImportGraphDefResults*
    TF_GraphImportGraphDefWithResultsNoSerialization({_IMPORT}, TF_Status* status);""")


@header("TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void)")
def new_options() -> ImportOptions:
    return ImportOptions()


_option = header.family("void TF_ImportGraphDefOptions{}(TF_ImportGraphDefOptions* options, {})")


@_option("SetPrefix", "const char* prefix")
def set_prefix(options: ImportOptions, prefix: str) -> None:
    options.prefix = prefix


@_option("SetDefaultDevice", "const char* device")
def set_default_device(options: ImportOptions, device: str) -> None:
    options.default_device = device


@_option("SetUniquifyNames", "unsigned char enabled")
def set_uniquify_names(options: ImportOptions, enabled: bool) -> None:
    options.uniquify_names = enabled


@_option("SetUniquifyPrefix", "unsigned char enabled")
def set_uniquify_prefix(options: ImportOptions, enabled: bool) -> None:
    options.uniquify_prefix = enabled


@_option("AddInputMapping", "const char* name, int index, TF_Output replacement")
def add_input_mapping(options: ImportOptions, name: str, index: int, replacement: Pointer) -> None:
    if (index == CONTROL) != (replacement.index == CONTROL):
        raise refuse(f"the mapping of '{name}' is between a control edge and a tensor")
    found = objects[replacement.oper] if index == CONTROL else tensor_at(replacement)
    options.input_map[name, index] = found


@_option("RemapControlDependency", "const char* name, TF_Operation* replacement")
def remap_control_dependency(options: ImportOptions, name: str, replacement: Operation) -> None:
    options.input_map[name, CONTROL] = replacement


@_option("AddControlDependency", "TF_Operation* node")
def add_control_dependency(options: ImportOptions, node: Operation) -> None:
    options.control_dependencies.append(node)


@_option("AddReturnOutput", "const char* name, int index")
def add_return_output(options: ImportOptions, name: str, index: int) -> None:
    options.return_outputs.append((name, index))


@_option("AddReturnOperation", "const char* name")
def add_return_operation(options: ImportOptions, name: str) -> None:
    options.return_operations.append(name)


@header("int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options)")
def return_output_count(options: ImportOptions) -> int:
    return len(options.return_outputs)


@header("int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options)")
def return_operation_count(options: ImportOptions) -> int:
    return len(options.return_operations)


@header(f"TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults({_IMPORT}, TF_Status*)")
@header(f"void TF_GraphImportGraphDef({_IMPORT}, TF_Status* status)")
def import_graph_def(graph: EditableGraph, graph_def: bytes, options: ImportOptions) -> Imported:
    return import_graph(graph, parse(graph_def, protos.GraphDef), options)


@header(f"""void TF_GraphImportGraphDefWithReturnOutputs({_IMPORT}, TF_Output* result, int count,
    TF_Status* status)""")
def import_with_outputs(
    graph: EditableGraph, graph_def: bytes, options: ImportOptions, result: Pointer, count: int
) -> None:
    if count != len(options.return_outputs) or (count and not result):
        raise refuse(f"the options ask for {len(options.return_outputs)} outputs, not {count}")
    write_outputs(result, import_graph_def(graph, graph_def, options).outputs)


_results = header.family(
    "void TF_ImportGraphDefResults{}(TF_ImportGraphDefResults* results, int* count, {})"
)


def _give(results: Handle, count: Pointer, array: Pointer, items: list[Any]) -> None:
    """Points `array` at the items, which last as long as `results`."""
    c_type = ffi.getctype(ffi.typeof(array).item.item, "[]")
    count[0], array[0] = len(items), keep(results, (c_type,), lambda: ffi.new(c_type, items))


@_results("ReturnOutputs", "TF_Output** outputs")
def returned_outputs(results: Handle, count: Pointer, outputs: Pointer) -> None:
    _give(results, count, outputs, list(map(as_output, objects[results].outputs)))


@_results("ReturnOperations", "TF_Operation*** nodes")
def returned_operations(results: Handle, count: Pointer, nodes: Pointer) -> None:
    _give(results, count, nodes, list(map(node_handle, objects[results].operations)))


@_results("MissingUnusedInputMappings", "const char*** names, int** indices")
def unused_mappings(results: Handle, count: Pointer, names: Pointer, indices: Pointer) -> None:
    places = objects[results].unused_mappings
    _give(results, count, names, [keep_text(name, results) for name, _ in places])
    _give(results, count, indices, [index for _, index in places])
