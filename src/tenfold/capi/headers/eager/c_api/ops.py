"""Building and running an op. The functions that `drafts` wraps have private names here."""

from __future__ import annotations

from typing import Any

from tenfold.base import dtypes, protos
from tenfold.capi import calls
from tenfold.capi.handles import Handle, lend, objects, own, release
from tenfold.capi.headers.c_api.attributes import ATTR_TYPES
from tenfold.capi.headers.c_api.building import NUMBERS, shapes_value
from tenfold.capi.headers.eager.c_api import header
from tenfold.capi.native import Pointer, item_at, lib, read_bytes, refuse
from tenfold.capi.shapes import as_shape
from tenfold.capi.tensors import CTensor
from tenfold.core.tensor import EagerTensor
from tenfold.frontend.op_builder import OpBuilder
from tenfold.runtime.contexts.context import Context
from tenfold.runtime.contexts.executors import Cancellation


class COp(OpBuilder):
    """Most setters have no status, so what they refuse is reported when the op is run."""

    context: Any
    cancellation: Cancellation | None = None
    refused: Exception | None = None
    loans: Handle = 0  # owns the handles of inputs that were lent

    def set_later(self, name: str, value: Any, kind: str = "") -> None:
        """`kind` is that of `NUMBERS`, if `value` is a number or a list as C gives it."""
        try:
            if convert := _FROM_NUMBER.get(kind):
                value = list(map(convert, value)) if type(value) is list else convert(value)
            # An empty list cannot say what it is a list of.
            is_empty = type(value) is list and not value
            self.set_attr(name, protos.AttrValue(list={}) if is_empty else value)
        except Exception as problem:
            self.refused = self.refused or problem.with_traceback(None)

    def run(self, capacity: int) -> list[Any]:
        if self.refused is not None:
            raise self.refused.with_traceback(None)
        if self.loans:
            self.end_loans()
        if self.cancellation is None:
            return self.execute(capacity)
        with self.cancellation.scope():
            return self.execute(capacity)

    def end_loans(self) -> None:
        release(self.loans)
        self.loans = 0


def op_at(handle: Handle) -> COp:
    if handle not in objects:
        lib.tenfold_hand_over(handle)
    return objects[handle]


calls.READERS["COp"] = op_at
_FROM_NUMBER: dict[str, Any] = {"Bool": bool, "Type": dtypes.from_enum}

header.deleter("void tenfold_delete_op(TFE_Op* op)")


@header("TFE_Op* tenfold_new_op(TFE_Context* context, const char* name, TF_Status* status)")
def new_op(context: Context, name: str) -> COp:
    return COp(name, context)


@header("const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status)")
def op_name(op: COp) -> str:
    return op.type


@header("TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status)")
def op_context(op: COp) -> Handle:
    return op.context.handle


@header("void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status)")
def set_device(op: COp, device: str | None) -> None:
    op.set_device(device or "")


@header("const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status)")
def op_device(op: COp) -> str:
    return op.device


@header("void tenfold_add_input(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status)")
def add_input(op: COp, input: EagerTensor) -> None:
    op.add_input(input)


@header("void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status*)")
def add_input_list(op: COp, inputs: list[EagerTensor]) -> None:
    op.add_input_list(inputs)


@header("int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status)", failed=-1)
def input_count(op: COp) -> int:
    return len(op.inputs)


@header("TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status)")
def flat_input(op: Handle, index: int) -> Handle:
    found = op_at(op)
    found.loans = lend(COp, op)
    return lend(item_at(found.inputs, index, "input"), found.loans)


@header("int TFE_OpGetInputLength(TFE_Op* op, const char* name, TF_Status* status)", failed=-1)
def input_length(op: COp, name: str) -> int:
    return op.input_length(name)


@header("int TFE_OpGetOutputLength(TFE_Op* op, const char* name, TF_Status* status)", failed=-1)
def output_length(op: COp, name: str) -> int:
    return op.output_length(name)


@header("""TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* name, unsigned char* is_list,
    TF_Status* status)""")
def attr_type(op: COp, name: str, is_list: Pointer) -> int:
    attr = op.declared(name)
    is_list[0] = attr.is_list
    return ATTR_TYPES.index(attr.kind.name)


@header("""TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* type,
    const char* name, unsigned char* is_list, TF_Status* status)""")
def attr_type_by_name(context: Context, type: str, name: str, is_list: Pointer) -> int:
    return attr_type(COp(type, context), name, is_list)


_setter = header.family("void TFE_OpSetAttr{}(TFE_Op* op, const char* name, {})")


def _declare_number_setters(kind: str, c_type: str) -> None:
    @header(f"void tenfold_set_{kind}(TFE_Op* op, const char* name, {c_type} value)")
    def set_one(op: COp, name: str, value: float) -> None:
        op.set_later(name, value, kind)

    @_setter(f"{kind}List", f"const {c_type}* values, int count")
    def set_list(op: COp, name: str, values: list[float]) -> None:
        op.set_later(name, list(values), kind)


for _kind, (_c_type, _) in NUMBERS.items():
    _declare_number_setters(_kind, _c_type)


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


@_setter("String", "const void* value, size_t size")
def set_string(op: COp, name: str, value: bytes) -> None:
    op.set_later(name, _text(value))


@_setter("StringList", "const void* const* values, const size_t* sizes, int count")
def set_strings(op: COp, name: str, values: list[Pointer], sizes: list[int]) -> None:
    op.set_later(name, [_text(data) for data in map(read_bytes, values, sizes)])


@_setter("Shape", "const int64_t* dims, const int rank, TF_Status* status")
def set_shape(op: COp, name: str, dims: list[int] | None) -> None:
    op.set_attr(name, as_shape(dims))


@_setter("ShapeList", "const int64_t** dims, const int* ranks, int count, TF_Status* status")
def set_shapes(op: COp, name: str, dims: Pointer, ranks: list[int]) -> None:
    op.set_attr(name, shapes_value(dims, ranks))


@_setter("Tensor", "TF_Tensor* value, TF_Status* status")
def set_tensor(op: COp, name: str, value: CTensor) -> None:
    op.set_attr(name, value.snapshot())


@_setter("FunctionName", "const char* value, size_t size")
def set_function_name(op: COp, name: str, value: bytes) -> None:
    op.set_later(name, protos.AttrValue(func={"name": value}))


@_setter("Function", "const TFE_Op* value")
def set_function(op: COp, name: str, value: COp) -> None:
    op.set_later(name, protos.AttrValue(func=value.attrs_proto()))


@_setter("FunctionList", "const TFE_Op** values, int count")
def set_functions(op: COp, name: str, values: list[COp]) -> None:
    op.set_later(name, protos.AttrValue(list={"func": [each.attrs_proto() for each in values]}))


@header("void tenfold_execute(TFE_Op* op, TFE_TensorHandle** results, int* count, TF_Status*)")
def execute(op: COp, results: Pointer, count: Pointer) -> None:
    if not count:
        raise refuse("the number of results is NULL")
    outputs = op.run(count[0] if results else 0)
    for place, output in enumerate(outputs):
        results[place] = own(output)
    count[0] = len(outputs)
