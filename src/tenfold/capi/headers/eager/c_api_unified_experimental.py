"""eager/c_api_unified_experimental.h

An execution context is a `Trace` or an eager context. An eager context and an eager tensor have
the same handles here as in eager/c_api.h.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.capi.declarations import Header
from tenfold.capi.handles import Handle, objects, own, release
from tenfold.capi.headers.eager.c_api import contexts
from tenfold.capi.native import Pointer, item_at, read_items, refuse
from tenfold.capi.shapes import read_shape
from tenfold.core.functions import Function
from tenfold.core.tensor import EagerTensor, Tensor
from tenfold.frontend.op_builder import OpBuilder, Trace
from tenfold.runtime.contexts.context import Context

_ENGINES = ("graphdef", "mlir")  # both give the same trace

header = Header("eager/c_api_unified_experimental.h", includes="eager/c_api.h")
header.handles("""
    TF_ExecutionContext TF_AbstractTensor TF_AbstractOp TF_AbstractFunction TF_OutputList
""")
header.declare("typedef struct TF_Shape { int num_dims; int64_t* dim_sizes; } TF_Shape;")
header.deleter("void TF_DeleteAbstractOp(TF_AbstractOp* op)")
header.deleter("void TF_DeleteAbstractFunction(TF_AbstractFunction* function)")
header.deleter("void TF_DeleteOutputList(TF_OutputList* outputs)")
header.glue(
    "void TF_DeleteAbstractTensor(TF_AbstractTensor* tensor)", "TFE_DeleteTensorHandle(tensor);"
)
header("""TF_ExecutionContext* TF_NewEagerExecutionContext(TFE_ContextOptions* options,
    TF_Status* status)""")(contexts.new_context)


@dataclass
class AbstractOp:
    context: Context | Trace
    builder: OpBuilder | None = None

    def typed(self) -> OpBuilder:
        if self.builder is None:
            raise errors.FailedPreconditionError.of("the op's type must be set first")
        return self.builder


@dataclass
class OutputList:
    """The tensors in it are the caller's."""

    handles: list[Handle] = field(default_factory=list)
    expected: int = -1


def _require(item: Any, kind: type, what: str) -> Any:
    if not isinstance(item, kind):
        raise refuse(f"this needs {what}")
    return item


@header("void TF_SetTracingImplementation(const char* name, TF_Status* status)")
def set_tracing_implementation(name: str) -> None:
    if name not in _ENGINES:
        raise refuse(
            f"No tracing engine factory has been registered with the key '{name}' "
            f"(available: {', '.join(_ENGINES)})"
        )


@header("TF_ExecutionContext* TF_CreateFunction(const char* name, TF_Status* status)")
def create_function(name: str) -> Trace:
    return Trace(name)


@header("void TF_DeleteExecutionContext(TF_ExecutionContext* context)")
def delete_context(context: Handle) -> None:
    if isinstance(found := objects.get(context), contexts.CContext):
        contexts.delete_context(found)
    else:
        release(context)


@header("""TF_AbstractTensor* TF_AddFunctionParameter(TF_ExecutionContext* trace, TF_DataType type,
    TF_Shape shape, TF_Status* status)""")
def add_parameter(trace: Any, type: DType, shape: Pointer) -> Tensor:
    found = read_shape(shape.dim_sizes, shape.num_dims)
    return _require(trace, Trace, "a tracing context").add_parameter(type, found)


@header("""TF_AbstractFunction* TF_FinalizeFunction(TF_ExecutionContext* trace,
    TF_OutputList* outputs, TF_Status* status)""")
def finalize(trace: Handle, outputs: OutputList) -> Function:
    found = _require(objects[trace], Trace, "a tracing context")
    release(trace)
    return found.finalize([objects[handle] for handle in outputs.handles])


@header("""void TF_ExecutionContextRegisterFunction(TF_ExecutionContext* context,
    TF_AbstractFunction* function, TF_Status* status)""")
def register_function(context: Any, function: Function) -> None:
    if isinstance(context, Trace):
        raise errors.UnimplementedError.of("a tracing context has no functions")
    context.functions.add(function)


@header("TF_AbstractOp* TF_NewAbstractOp(TF_ExecutionContext* context)")
def new_op(context: Any) -> AbstractOp:
    return AbstractOp(context)


@header("void TF_AbstractOpSetOpType(TF_AbstractOp* op, const char* const type, TF_Status* status)")
def set_op_type(op: AbstractOp, type: str) -> None:
    if not isinstance(op.context, Trace):
        op.builder = OpBuilder(type, op.context)
    elif op.builder is not None and op.builder.name is not None:
        raise errors.FailedPreconditionError.of("a traced op that has a name keeps its type")
    else:
        op.builder = OpBuilder(type, trace=op.context)


@header("void TF_AbstractOpSetOpName(TF_AbstractOp* op, const char* const name, TF_Status* status)")
def set_op_name(op: AbstractOp, name: str) -> None:
    _require(op.context, Trace, "an op of a tracing context")
    if op.typed().name is not None:
        raise errors.FailedPreconditionError.of("the op already has a name")
    op.typed().name = name


@header("""void TF_AbstractOpSetAttrType(TF_AbstractOp* op, const char* const name,
    TF_DataType value, TF_Status* status)""")
def set_attr_type(op: AbstractOp, name: str, value: DType) -> None:
    op.typed().set_attr(name, value)


@header("""void TF_ExecuteOperation(TF_AbstractOp* op, int count, TF_AbstractTensor* const* inputs,
    TF_OutputList* outputs, TF_Status* status)""")
def execute(op: AbstractOp, count: int, inputs: Pointer, outputs: OutputList) -> None:
    if outputs.expected < 0:
        raise refuse("the number of outputs must be set first, with TF_OutputListSetNumOutputs")
    builder = op.typed()
    try:
        for handle in read_items(inputs, count):
            builder.add_input(objects[handle])
        outputs.handles = list(map(own, builder.execute(outputs.expected)))
    finally:
        builder.inputs = []


@header("TF_OutputList* TF_NewOutputList(void)")
def new_output_list() -> OutputList:
    return OutputList()


@header("void TF_OutputListSetNumOutputs(TF_OutputList* outputs, int count, TF_Status* status)")
def set_output_count(outputs: OutputList, count: int) -> None:
    outputs.expected, outputs.handles = count, [0] * count


@header("int TF_OutputListNumOutputs(TF_OutputList* outputs)")
def output_count(outputs: OutputList) -> int:
    return len(outputs.handles)


@header("TF_AbstractTensor* TF_OutputListGet(TF_OutputList* outputs, int index)")
def output_at(outputs: OutputList, index: int) -> Handle:
    return item_at(outputs.handles, index, "output")


@header("void TF_OutputListPushBack(TF_OutputList* outputs, TF_AbstractTensor* tensor, TF_Status*)")
def push_back(outputs: OutputList, tensor: Handle) -> None:
    outputs.handles.append(tensor)


@header("""TF_AbstractTensor* TF_CreateAbstractTensorFromEagerTensor(TFE_TensorHandle* tensor,
    TF_Status* status)""")
@header("TFE_TensorHandle* TF_AbstractTensorGetEagerTensor(TF_AbstractTensor* tensor, TF_Status*)")
def eager_tensor(tensor: Handle) -> Handle:
    _require(objects[tensor], EagerTensor, "an eager tensor")
    return tensor


@header("TFE_Context* TF_ExecutionContextGetTFEContext(TF_ExecutionContext* context, TF_Status*)")
def eager_context(context: Handle) -> Handle:
    _require(objects[context], Context, "an eager context")
    return context
