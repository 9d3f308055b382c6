"""ops.h"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from tenfold.base import protos
from tenfold.base.shapes import TensorShape
from tenfold.capi import libraries
from tenfold.capi.declarations import Header
from tenfold.capi.native import Pointer, item_at, refuse
from tenfold.capi.plugins.kernels import Node
from tenfold.capi.plugins.ops import OpBuilder, ShapeContext
from tenfold.core.editing.attributes import attr_items

header = Header("ops.h", includes="tf_datatype.h tf_status.h")
header.handles("""
    TF_DimensionHandle TF_OpDefinitionBuilder TF_ShapeHandle TF_ShapeInferenceContext
""")
header.deleter("void TF_DeleteOpDefinitionBuilder(TF_OpDefinitionBuilder* builder)")
header.deleter("void TF_DeleteShapeHandle(TF_ShapeHandle* handle)")
header.deleter("void TF_DeleteDimensionHandle(TF_DimensionHandle* handle)")


@header("TF_OpDefinitionBuilder* TF_NewOpDefinitionBuilder(const char* name)")
def new_builder(name: str) -> OpBuilder:
    return OpBuilder(protos.OpDef(name=name))


@header(
    "void TF_RegisterOpDefinition(TF_OpDefinitionBuilder* builder, TF_Status* status)",
    consumes="builder",
)
def register(builder: OpBuilder) -> None:
    libraries.define(builder.register)


_setter = header.family("void TF_OpDefinitionBuilder{}(TF_OpDefinitionBuilder* builder, {})")


def _declare_adder(kind: str) -> None:
    @_setter(f"Add{kind}", "const char* spec")
    def add(builder: OpBuilder, spec: str) -> None:
        getattr(builder, f"{kind.lower()}s").append(spec)


def _declare_flag(field: str) -> None:
    @_setter(f"Set{field.title().replace('_', '')}", "bool value")
    def set_flag(builder: OpBuilder, value: bool) -> None:
        setattr(builder.definition, field, value)


for _kind in "Attr", "Input", "Output":
    _declare_adder(_kind)
for _field in "is_commutative", "is_aggregate", "is_stateful", "allows_uninitialized_input":
    _declare_flag(_field)


@_setter("Deprecated", "int version, const char* explanation")
def deprecate(builder: OpBuilder, version: int, explanation: str) -> None:
    builder.definition.deprecation.version = version
    builder.definition.deprecation.explanation = explanation


@_setter("SetShapeInferenceFunction", "void (*infer)(TF_ShapeInferenceContext*, TF_Status*)")
def set_shape_function(builder: OpBuilder, infer: Pointer) -> None:
    builder.infer = infer


@dataclass
class ShapeBox:
    shape: TensorShape


@dataclass
class SizeBox:
    size: int | None = None


@header("TF_ShapeHandle* TF_NewShapeHandle(void)")
def new_shape() -> ShapeBox:
    return ShapeBox(TensorShape(None))


@header("TF_DimensionHandle* TF_NewDimensionHandle(void)")
def new_size() -> SizeBox:
    return SizeBox()


@header("int TF_DimensionHandleValueKnown(TF_DimensionHandle* box)")
def is_known(box: SizeBox) -> bool:
    return box.size is not None


@header("int64_t TF_DimensionHandleValue(TF_DimensionHandle* box)", failed=-1)
def size_of(box: SizeBox) -> int | None:
    return box.size


_method = header.family("{} TF_ShapeInferenceContext{}(TF_ShapeInferenceContext* context, {})")


@_method("int64_t", "NumInputs", "")
def input_count(context: ShapeContext) -> int:
    return len(context.inputs)


@_method("void", "GetInput", "int index, TF_ShapeHandle* result, TF_Status*")
def get_input(context: ShapeContext, index: int, result: ShapeBox) -> None:
    result.shape = item_at(context.inputs, index, "input")


@_method("void", "SetOutput", "int index, TF_ShapeHandle* box, TF_Status*")
def set_output(context: ShapeContext, index: int, box: ShapeBox) -> None:
    item_at(context.outputs, index, "output")
    context.outputs[index] = box.shape


@_method("void", "SetUnknownShape", "TF_Status*")
def set_unknown(context: ShapeContext) -> None:
    context.outputs = [TensorShape(None)] * len(context.outputs)


@_method("TF_ShapeHandle*", "Scalar", "")
def scalar() -> ShapeBox:
    return ShapeBox(TensorShape(()))


@_method("TF_ShapeHandle*", "VectorFromSize", "size_t size")
def vector(size: int) -> ShapeBox:
    return ShapeBox(TensorShape([size if size < 2**63 else None]))  # -1 is unknown


@_method("void", "_GetAttrType", "const char* name, TF_DataType* result, TF_Status*")
def attr_type(context: ShapeContext, name: str, result: Pointer) -> None:
    node = Node(context.op, context.attrs, context.op.name).having(name)
    (result[0],) = attr_items(node, name, "type", is_list=False)


@_method("int64_t", "Rank", "TF_ShapeHandle* box", failed=-1)
def rank_of(box: ShapeBox) -> int | None:
    return box.shape.rank


@_method("int", "RankKnown", "TF_ShapeHandle* box")
def has_rank(box: ShapeBox) -> bool:
    return box.shape.rank is not None


def _declare_rank_check(name: str, check: Callable[[TensorShape, int], TensorShape]) -> None:
    @_method("void", name, "TF_ShapeHandle* box, int64_t rank, TF_ShapeHandle* result, TF_Status*")
    def with_rank(box: ShapeBox, rank: int, result: ShapeBox) -> None:
        if rank > 254 and check is TensorShape.with_rank:
            raise refuse(f"no tensor has the rank {rank}")
        result.shape = check(box.shape, rank)


_declare_rank_check("WithRank", TensorShape.with_rank)
_declare_rank_check("WithRankAtLeast", TensorShape.with_rank_at_least)
_declare_rank_check("WithRankAtMost", TensorShape.with_rank_at_most)


@_method("void", "Dim", "TF_ShapeHandle* box, int64_t axis, TF_DimensionHandle* result")
def dim(box: ShapeBox, axis: int, result: SizeBox) -> None:
    rank = box.shape.rank or 0
    result.size = box.shape[axis] if -rank <= axis < rank else None


@_method(
    "void",
    "Subshape",
    "TF_ShapeHandle* box, int64_t start, int64_t end, TF_ShapeHandle* result, TF_Status*",
)
def subshape(box: ShapeBox, start: int, end: int, result: ShapeBox) -> None:
    if (rank := box.shape.rank) is None:
        result.shape = box.shape
        return
    first, last = (min(x, rank) + (rank if x < 0 else 0) for x in (start, end))
    if not 0 <= first <= last:
        raise refuse(f"the shape {box.shape} has no axes from {start} to {end}")
    result.shape = box.shape[first:last]


@_method(
    "void",
    "ConcatenateShapes",
    "TF_ShapeHandle* first, TF_ShapeHandle* second, TF_ShapeHandle* result, TF_Status*",
)
def concatenate(first: ShapeBox, second: ShapeBox, result: ShapeBox) -> None:
    result.shape = first.shape.concatenate(second.shape)
