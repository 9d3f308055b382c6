"""experimental/grappler/grappler.h"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tenfold.base import errors, protos, tensor_protos
from tenfold.capi.buffers import fill, parse
from tenfold.capi.declarations import Header
from tenfold.capi.headers.c_api.attributes import pack
from tenfold.capi.native import Pointer, encoded, ffi, read_items, write_items
from tenfold.capi.plugins.tables import declare_tables
from tenfold.core.graph import Graph, Library
from tenfold.core.inference.facts import NOTHING
from tenfold.core.op_defs import signature_of
from tenfold.core.operation import SymbolicTensor
from tenfold.runtime.graph_items import GraphItem

_FLAGS = """
    disable_model_pruning implementation_selector function_optimization common_subgraph_elimination
    arithmetic_optimization debug_stripper constant_folding shape_optimization auto_mixed_precision
    auto_mixed_precision_onednn_bfloat16 auto_mixed_precision_mkl pin_to_host_optimization
    layout_optimizer remapping loop_optimization dependency_optimization auto_parallel
    memory_optimization scoped_allocator_optimization
"""
_TABLES = {
    "TP_OptimizerConfigs": (
        "TP_OPTIMIZER_CONFIGS", "\n".join(f"TF_TriState {flag};" for flag in _FLAGS.split())
    ),
    "TP_Optimizer": ("TP_OPTIMIZER", """
        void* (*create_func)(void);
        void (*optimize_func)(void*, const TF_Buffer*, const TF_GrapplerItem*, TF_Buffer* result,
            TF_Status*);
        void (*destroy_func)(void*);
    """),
    "TP_OptimizerRegistrationParams": ("TP_OPTIMIZER_REGISTRATION_PARAMS", """
        int32_t major_version; int32_t minor_version; int32_t patch_version;
        const char* device_type; TP_OptimizerConfigs* optimizer_configs; TP_Optimizer* optimizer;
    """),
}  # fmt: skip

header = Header("experimental/grappler/grappler.h", includes="c_api.h")
header.handles("TF_GrapplerItem TF_GraphProperties TF_FunctionLibraryDefinition")
header.declare("""
    #define GO_MAJOR 0
    #define GO_MINOR 0
    #define GO_PATCH 1
    typedef enum TF_TriState { TF_TriState_Default, TF_TriState_Off, TF_TriState_On } TF_TriState;
""")
declare_tables(header, _TABLES)
header.verbatim(
    "TF_CAPI_EXPORT extern void TF_InitGraph(TP_OptimizerRegistrationParams*, TF_Status*);"
)
header.deleter("void TF_DeleteGraphProperties(TF_GraphProperties* properties)")
header.deleter("void TF_DeleteFunctionLibraryDefinition(TF_FunctionLibraryDefinition* library)")


def _declare_names(title: str, field: str) -> None:
    @header(f"""void TF_Get{title}ListSize(const TF_GrapplerItem* item, int* count, size_t* room,
        TF_Status* status)""")
    def get_sizes(item: GraphItem, count: Pointer, room: Pointer) -> None:
        names = list(map(encoded, getattr(item, field)))
        count[0], room[0] = len(names), sum(map(len, names))

    @header(f"""void TF_Get{title}List(const TF_GrapplerItem* item, char** starts, size_t* sizes,
        int capacity, void* storage, size_t room, TF_Status* status)""")
    def get_names(
        item: GraphItem, starts: Pointer, sizes: Pointer, capacity: int, storage: Pointer, room: int
    ) -> None:
        names = list(map(encoded, getattr(item, field)[: max(capacity, 0)]))
        pack(names, starts, ffi.cast("char*", storage), room)
        write_items(sizes, capacity, map(len, names))


_declare_names("NodesToPreserve", "preserved")
_declare_names("FetchNodes", "fetches")


@dataclass
class Properties:
    item: GraphItem
    graph: Graph | None = None  # once shapes have been asked for
    with_values: Sequence[str] = ()

    def tensors(self, name: str, side: str) -> list[SymbolicTensor]:
        if self.graph is None or name not in self.graph:
            return []
        return getattr(self.graph.get_operation_by_name(name), side)

    def described(self, tensor: SymbolicTensor, side: str) -> Any:
        found = protos.OpInfo.TensorProperties(shape=tensor.shape.as_proto())
        try:
            found.dtype = tensor.dtype.as_datatype_enum
        except errors.NotFoundError:  # of an op that we lack, which the optimizer may yet replace
            return found
        if side in self.with_values and tensor.facts.value is not None:
            found.value.CopyFrom(tensor_protos.from_array(tensor.facts.value))
        return found


@header("TF_GraphProperties* TF_NewGraphProperties(const TF_GrapplerItem* item)")
def new_properties(item: GraphItem) -> Properties:
    return Properties(item)


@header("""void TF_InferStatically(TF_GraphProperties* properties, TF_Bool trusts_feeds,
    TF_Bool aggressive, TF_Bool input_values, TF_Bool output_values, TF_Status* status)""")
def infer(
    properties: Properties, trusts_feeds: bool, input_values: bool, output_values: bool
) -> None:
    properties.graph = graph = properties.item.graph()
    properties.with_values = ["inputs"] * input_values + ["outputs"] * output_values
    for name in () if trusts_feeds else properties.item.feeds:
        graph.resolve(name).facts = NOTHING


def _declare_properties(title: str, side: str) -> None:
    @header(f"""void TF_Get{title}PropertiesListSize(TF_GraphProperties* properties,
        const char* name, int* count, TF_Status* status)""")
    def get_count(properties: Properties, name: str, count: Pointer) -> None:
        count[0] = len(properties.tensors(name, side))

    @header(f"""void TF_Get{title}PropertiesList(TF_GraphProperties* properties, const char* name,
        TF_Buffer** buffers, int capacity, TF_Status* status)""")
    def get_list(properties: Properties, name: str, buffers: Pointer, capacity: int) -> None:
        tensors = properties.tensors(name, side)
        for buffer, tensor in zip(read_items(buffers, capacity), tensors, strict=False):
            fill(buffer, properties.described(tensor, side))


_declare_properties("Input", "inputs")
_declare_properties("Output", "outputs")


@header("""TF_FunctionLibraryDefinition* TF_NewFunctionLibraryDefinition(const TF_Buffer* graph_def,
    TF_Status* status)""")
def new_library(graph_def: bytes) -> Library:
    library = Library()
    library.add(parse(graph_def, protos.GraphDef).library)
    return library


@header("""void TF_LookUpOpDef(TF_FunctionLibraryDefinition* library, const char* name,
    TF_Buffer* result, TF_Status* status)""")
def look_up(library: Library, name: str, result: Pointer) -> None:
    fill(result, signature_of(name, library))
